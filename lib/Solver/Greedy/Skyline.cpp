//===- Skyline.cpp - Fill the valleys of a skyline ------------------------===//

#include "Greedy/Skyline.h"

#include "Greedy/Fit.h"
#include "Greedy/Segments.h"

#include <array>
#include <cmath>

using namespace smem::solver;

static std::vector<SpanTree::Entry> getHulls(const Instance &instance) {
  std::vector<SpanTree::Entry> entries;
  entries.reserve(instance.size());
  for (unsigned i : instance.getMovable())
    if (Span hull = instance.getHullSpan(i); hull.size() > 0)
      entries.push_back({hull, i});
  return entries;
}

/// Whether a pass ends with first fit, which lets buffers sink into gaps and
/// windows, and under what they were lifted over.
static bool isCompacted(const Instance &instance) {
  constexpr unsigned kMaxBuffers = 32'768;
  return instance.size() <= kMaxBuffers &&
         !(instance.isLine() && instance.getPinned().empty());
}

/// Whether some passes do without valleys, and find each buffer's floor by the
/// whole model, which takes many times as long.
static bool findsFloors(const Instance &instance) {
  constexpr unsigned kMaxBuffers = 8192;
  return instance.size() <= kMaxBuffers && !instance.isLine();
}

Skyline::Skyline(const Instance &instance)
    : instance(instance), waiting(getHulls(instance)) {
  extents.reserve(waiting.getEntries().size());
  for (auto [span, buffer] : waiting.getEntries())
    extents.push_back({instance[buffer].size, instance[buffer].alignment});
}

size_t Skyline::getCost(const Instance &instance) {
  if (findsFloors(instance))
    return 1024 * (instance.size() + instance.getEvents().size()) +
           64 * instance.getProblem().conflicts.size();
  return size_t{200} * instance.size() +
         (isCompacted(instance) ? getPlacingCost(instance)
                                : 8 * instance.getProblem().conflicts.size());
}

void Skyline::start(unsigned style, unsigned seed) {
  struct Style {
    /// A section weighs a quarter when its load is this share below the
    /// highest.
    double scale;
    bool keepsLevel = false;
    bool prefersLarge = false;
  };
  constexpr std::array<Style, 10> kStyles = {{{0.02},
                                              {0.02, true},
                                              {0.02, false, true},
                                              {0.02, true, true},
                                              {1000},
                                              {0.008, true},
                                              {0.1},
                                              {0.002},
                                              {0.3, false, true},
                                              {0.05, true}}};
  const Style &chosen = kStyles[style % kStyles.size()];
  keepsLevel = chosen.keepsLevel;
  prefersLarge = chosen.prefersLarge;
  double scale = chosen.scale * (1 + Random(seed, style).fraction() / 4);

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

static int64_t lift(TimelinePlacer &placer, unsigned buffer, int64_t height) {
  placer.start(buffer);
  int64_t offset = placer.findHole(height).first;
  placer.placeForConflicts(buffer, offset);
  return offset;
}

/// A tall buffer in a shallow valley turns the neighbour into a valley. If that
/// has less to spare, it is better to waste this one and stay level.
static bool shouldStayLevel(const Segments &skyline, Segments::Segment valley,
                            int64_t size, const Reach &reach, int64_t goal) {
  constexpr int64_t kMinOvershoot = 6;
  constexpr int64_t kSharesOfSlack = 100;
  int64_t depth = skyline.getRim() - valley.height;
  if (depth >= size / kMinOvershoot)
    return false;
  int64_t own = addSaturating(reach.getHighest(valley.span), depth);
  return depth <= (goal - own) / kSharesOfSlack &&
         own <= reach.getHighest(skyline.getRimSpan());
}

/// The placer, if any, lifts buffers over pins and explicit conflicts.
Offsets Skyline::fillValleys(int64_t goal, TimelinePlacer *placer) {
  waiting.reset(getPriorities());
  Offsets offsets(extents.size());
  Segments skyline(instance.getNumSections());
  std::optional<Reach> reach;
  if (keepsLevel)
    reach.emplace(instance.getLoads());
  for (size_t numWaiting = offsets.size(); numWaiting > 0;) {
    auto [valley, height] = skyline.takeValley();
    std::optional<unsigned> found = waiting.findBest(valley, valley);
    if (!found ||
        (reach && shouldStayLevel(skyline, {valley, height},
                                  extents[*found].size, *reach, goal))) {
      if (reach)
        reach->addWaste(valley, skyline.getRim() - height);
      skyline.put(valley, skyline.getRim());
      continue;
    }
    waiting.remove(*found);
    --numWaiting;
    auto [span, buffer] = waiting.getEntries()[*found];
    offsets[*found] = placer ? lift(*placer, buffer, height)
                             : alignUp(height, extents[*found].alignment);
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

Offsets Skyline::placeByFloors(int64_t goal) {
  const std::vector<SpanTree::Entry> &entries = waiting.getEntries();
  std::vector<double> byEntry = getPriorities();
  std::vector<double> priorities(instance.size());
  for (size_t i = 0; i < entries.size(); ++i)
    priorities[entries[i].buffer] = byEntry[i];
  Order order = instance.getMovableBy(
      [&](unsigned i) { return std::pair(-priorities[i], -instance[i].size); });
  Offsets offsets = placeLowestFirst(instance, order);
  Offsets ofEntries;
  for (const SpanTree::Entry &entry : entries)
    ofEntries.push_back(offsets[entry.buffer]);
  learn(ofEntries, goal);
  return offsets;
}

Offsets Skyline::place(int64_t goal) {
  if (findsFloors(instance) && !keepsLevel)
    return placeByFloors(goal);
  Offsets offsets = instance.getInitialOffsets();
  std::optional<TimelinePlacer> placer;
  if (!instance.getPinned().empty() ||
      !instance.getProblem().conflicts.empty()) {
    placer.emplace(instance);
    for (unsigned i : instance.getPinned())
      placer->place(i, offsets[i]);
  }
  Offsets byEntry = fillValleys(goal, placer ? &*placer : nullptr);
  learn(byEntry, goal);
  for (size_t i = 0; i < byEntry.size(); ++i)
    offsets[waiting.getEntries()[i].buffer] = byEntry[i];
  for (unsigned i : instance.getMovable())
    if (placer && instance.getHullSpan(i).size() == 0)
      offsets[i] = lift(*placer, i, 0);
  if (!isCompacted(instance))
    return offsets;
  Order order = instance.getMovableBy([&](unsigned i) { return offsets[i]; });
  return placeInOrder(instance, order, Fit::First, nullptr);
}
