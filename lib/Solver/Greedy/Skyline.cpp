//===- Skyline.cpp - Fill the valleys of a skyline ------------------------===//

#include "Greedy/Skyline.h"

#include "Greedy/Fit.h"

#include <array>
#include <cmath>

using namespace smem::solver;

static std::vector<SpanTree::Entry> getHulls(const Instance &instance) {
  std::vector<SpanTree::Entry> entries;
  entries.reserve(instance.size());
  for (unsigned i = 0; i < instance.size(); ++i)
    if (Span hull = instance.getHullSpan(i); hull.size() > 0)
      entries.push_back({hull, i});
  return entries;
}

/// Whether the hulls of the lifetimes are all that there is to respect.
static bool isPlain(const Instance &instance) {
  return instance.isLine() && instance.getPinned().empty();
}

Skyline::Skyline(const Instance &instance)
    : instance(instance), waiting(getHulls(instance)) {
  extents.reserve(waiting.getEntries().size());
  for (auto [span, buffer] : waiting.getEntries())
    extents.push_back({instance[buffer].size, instance[buffer].alignment});
}

size_t Skyline::getCost(const Instance &instance) {
  return size_t{200} * instance.size() +
         (isPlain(instance) ? 0 : getPlacingCost(instance));
}

void Skyline::start(unsigned style, unsigned seed) {
  // A section weighs a quarter when its load is this share below the highest.
  constexpr std::array kScales = {0.02, 0.1, 1000.0, 0.05, 0.002, 0.3, 0.008};
  double scale = kScales[style % kScales.size()] *
                 (1 + Random(seed, style).fraction() / 4);
  prefersLarge = style % 4 == 3;

  std::vector<int64_t> loads = instance.getLoads();
  int64_t highest = 1;
  for (int64_t load : loads)
    highest = std::max(highest, load);
  weights.clear();
  for (int64_t load : loads) {
    double distance = 1 + static_cast<double>(highest - load) /
                              (scale * static_cast<double>(highest));
    weights.push_back(1 / (distance * distance));
  }
}

std::vector<double> Skyline::getPriorities() const {
  std::vector<double> before(weights.size() + 1);
  std::partial_sum(weights.begin(), weights.end(), before.begin() + 1);
  std::vector<double> priorities;
  priorities.reserve(extents.size());
  for (size_t i = 0; i < extents.size(); ++i) {
    Span span = waiting.getEntries()[i].span;
    double bulk = std::sqrt(std::sqrt(static_cast<double>(extents[i].size)));
    // Otherwise size only breaks ties.
    priorities.push_back((before[span.end] - before[span.begin]) *
                         (prefersLarge ? bulk : 1 + bulk * 1e-9));
  }
  return priorities;
}

namespace {
/// A skyline as two stacks that meet at the segment in hand. Valleys do not
/// depend on each other, so the nearest will do, which keeps memory accesses
/// close together.
class Segments {
public:
  struct Segment {
    Span span;
    int64_t height;
  };

  explicit Segments(unsigned numSections) : right({{{0, numSections}, 0}}) {}

  /// Takes out a longest level stretch that is lower than both its neighbours.
  Segment takeValley() {
    while (true) {
      Segment segment = pop(right);
      while (getHeight(right) == segment.height)
        segment.span.end = pop(right).span.end;
      while (getHeight(left) == segment.height)
        segment.span.begin = pop(left).span.begin;
      if (getHeight(left) < segment.height) {
        right.push_back(segment);
        right.push_back(pop(left));
      } else if (getHeight(right) < segment.height) {
        left.push_back(segment);
      } else {
        return segment;
      }
    }
  }

  /// The lower of the neighbours of what was taken out.
  int64_t getRim() const { return std::min(getHeight(left), getHeight(right)); }

  /// Puts back a part of what was taken out, the rightmost first.
  void put(Span span, int64_t height) {
    if (span.size() > 0)
      right.push_back({span, height});
  }

private:
  using Side = std::vector<Segment>;

  static int64_t getHeight(const Side &side) {
    return side.empty() ? kInfinity : side.back().height;
  }
  static Segment pop(Side &side) {
    Segment nearest = side.back();
    side.pop_back();
    return nearest;
  }

  Side left;
  Side right;
};
} // namespace

Offsets Skyline::fillValleys() {
  waiting.reset(getPriorities());
  Offsets offsets(extents.size());
  Segments skyline(instance.getNumSections());
  for (size_t numWaiting = offsets.size(); numWaiting > 0;) {
    auto [valley, height] = skyline.takeValley();
    std::optional<unsigned> found = waiting.findBest(valley, valley);
    if (!found) {
      skyline.put(valley, skyline.getRim());
      continue;
    }
    waiting.remove(*found);
    --numWaiting;
    Span span = waiting.getEntries()[*found].span;
    offsets[*found] = alignUp(height, extents[*found].alignment);
    skyline.put({span.end, valley.end}, height);
    skyline.put(span, offsets[*found] + extents[*found].size);
    skyline.put({valley.begin, span.begin}, height);
  }
  return offsets;
}

/// Doubles the weight of the highest sections, and adds less to lower ones.
void Skyline::learn(const Offsets &offsets, int64_t goal) {
  // A segment tree, whose second half is the sections.
  size_t numSections = weights.size();
  std::vector<int64_t> excess(2 * numSections);
  int64_t worst = 1;
  for (size_t i = 0; i < offsets.size(); ++i) {
    int64_t over = offsets[i] + extents[i].size - goal;
    if (over <= 0)
      continue;
    worst = std::max(worst, over);
    forEachTreeNode(
        waiting.getEntries()[i].span, numSections,
        [&](size_t node) { excess[node] = std::max(excess[node], over); });
  }
  for (size_t node = 2; node < excess.size(); ++node)
    excess[node] = std::max(excess[node], excess[node / 2]);
  for (size_t i = 0; i < numSections; ++i)
    weights[i] *= 1 + static_cast<double>(excess[numSections + i]) /
                          static_cast<double>(worst);
}

Offsets Skyline::place(int64_t goal) {
  Offsets byEntry = fillValleys();
  learn(byEntry, goal);
  Offsets offsets = instance.getInitialOffsets();
  for (size_t i = 0; i < byEntry.size(); ++i)
    offsets[waiting.getEntries()[i].buffer] = byEntry[i];
  if (isPlain(instance))
    return offsets;
  // First fit knows the rest of the model, and the skyline lends it an order.
  Order order = instance.getMovable();
  sortByKey(order, [&](unsigned i) { return offsets[i]; });
  return placeInOrder(instance, order);
}
