//===- Coloring.cpp - Start offsets, repaired by colouring ----------------===//
//
// Triton's allocator. From Gergov's start offsets, each round colours the graph
// of buffers that wrongly overlap, first fit and largest first, and lifts every
// buffer not of the first colour to the top of its neighbours in that graph.
//
//===----------------------------------------------------------------------===//

#include "Greedy/Fit.h"
#include "Greedy/SpanTree.h"
#include "Strategy.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>

using namespace smem::solver;

static constexpr Span kAllTime = {0, ~0U};

namespace {
/// The skyline of the start offsets is a set of ledges, each a span of time at
/// a height. The lowest ledge takes the first buffer that overlaps it and no
/// other ledge, or is dropped if there is none. A ledge that takes a buffer
/// gives way to up to three:
///
///                 ---------              on top
///                 | buffer|
///         -----------------              before
///                 ------------------     after
class Ledges {
public:
  explicit Ledges(Budget &budget) : budget(budget) { add(0, kAllTime); }

  void add(int64_t height, Span span) {
    ledges.emplace(height, span);
    cover(span, 1);
  }

  /// Of ledges at one height, the oldest goes first.
  std::pair<int64_t, Span> takeLowest() {
    std::pair<int64_t, Span> lowest = *ledges.begin();
    ledges.erase(ledges.begin());
    cover(lowest.second, -1);
    return lowest;
  }

  /// Visits each longest span without a ledge that overlaps `span`.
  template <typename Fn>
  void forEachGap(Span span, Fn visit) const {
    for (auto step = std::prev(depths.upper_bound(span.begin));
         step->first < span.end; ++step)
      if (step->second == 0)
        visit(Span{step->first, std::next(step)->first});
  }

private:
  using Depths = std::map<unsigned, int>;

  Depths::iterator split(unsigned time) {
    auto step = std::prev(depths.upper_bound(time));
    return depths.try_emplace(step, time, step->second);
  }

  void cover(Span span, int change) {
    auto first = split(span.begin);
    auto last = split(span.end);
    for (auto step = first; step != last; ++step) {
      step->second += change;
      budget.spend(1);
    }
    for (auto step : {first, last})
      if (step != depths.begin() && std::prev(step)->second == step->second)
        depths.erase(step);
  }

  std::multimap<int64_t, Span> ledges;
  /// How many ledges there are from each time to the next. Neighbours differ,
  /// and the last entry only marks the end.
  Depths depths = {{kAllTime.begin, 0}, {kAllTime.end, -1}};
  Budget &budget;
};
} // namespace

/// The hulls, with each time replaced by its rank. Sections would not do, since
/// the ledges tell apart times that no two lifetimes do.
static std::vector<SpanTree::Entry> rankHulls(const Instance &instance,
                                              const Order &order) {
  std::vector<Span> hulls(instance.size());
  unsigned rank = 0;
  std::optional<int64_t> previous;
  for (const Event &event : instance.getEvents()) {
    rank += std::exchange(previous, event.time) != event.time;
    if (!event.isStart)
      hulls[event.buffer].end = rank;
    else if (event.interval == 0)
      hulls[event.buffer].begin = rank;
  }
  std::vector<SpanTree::Entry> entries;
  for (unsigned i = 0; i < order.size(); ++i)
    if (hulls[order[i]].size() > 0)
      entries.push_back({hulls[order[i]], i});
  return entries;
}

/// Stacks the buffers of `order` on a skyline, preferring earlier ones. It sees
/// only the hulls of lifetimes, and even those may overlap in the result.
/// Buffers without a lifetime, or left when the budget is spent, stay at 0.
static Offsets computeStartOffsets(const Instance &instance, const Order &order,
                                   Budget &budget) {
  SpanTree waiting(rankHulls(instance, order));
  std::vector<double> priorities;
  for (SpanTree::Entry entry : waiting.getEntries())
    priorities.push_back(static_cast<double>(order.size() - entry.buffer));
  size_t numWaiting = priorities.size();
  waiting.reset(std::move(priorities));

  Offsets offsets = instance.getInitialOffsets();
  Ledges skyline(budget);
  // Every waiting buffer overlaps some ledge, so the ledges outlast them.
  while (numWaiting > 0 && !budget.isSpent()) {
    auto [height, ledge] = skyline.takeLowest();
    std::optional<unsigned> found;
    size_t numVisits = waiting.getNumVisits();
    skyline.forEachGap(ledge, [&, ledge = ledge](Span gap) {
      found = waiting.findBest(gap, ledge, found);
    });
    budget.spend(waiting.getNumVisits() - numVisits);
    if (!found)
      continue;
    waiting.remove(*found);
    --numWaiting;

    auto [hull, rank] = waiting.getEntries()[*found];
    const Buffer &buffer = instance[order[rank]];
    int64_t offset = alignUp(height, buffer.alignment);
    offsets[order[rank]] = offset;
    skyline.add(offset + buffer.size, {std::max(ledge.begin, hull.begin),
                                       std::min(ledge.end, hull.end)});
    if (ledge.begin < hull.begin)
      skyline.add(height, {ledge.begin, hull.end});
    if (hull.end < ledge.end)
      skyline.add(height, {hull.begin, ledge.end});
  }
  return offsets;
}

using OverlapGraph = std::vector<std::vector<unsigned>>;

namespace {
/// The buffers that are live at one moment, which may overlap: a tree over all
/// buffers by offset, with the highest live end below each node.
class LiveBuffers {
public:
  LiveBuffers(const Instance &instance, const Offsets &offsets,
              std::vector<unsigned> buffers)
      : instance(instance), offsets(offsets), byOffset(std::move(buffers)),
        leaves(instance.size()), numLeaves(countLeaves(byOffset.size())),
        highestEnds(2 * numLeaves) {
    sortByKey(byOffset, [&](unsigned i) { return offsets[i]; });
    for (size_t i = 0; i < byOffset.size(); ++i)
      leaves[byOffset[i]] = numLeaves + i;
  }

  void setLive(unsigned buffer, bool isLive) {
    size_t node = leaves[buffer];
    highestEnds[node] = isLive ? offsets[buffer] + instance[buffer].size : 0;
    for (node /= 2; node > 0; node /= 2)
      highestEnds[node] =
          std::max(highestEnds[2 * node], highestEnds[2 * node + 1]);
  }

  template <typename Fn>
  void forEachOverlap(unsigned buffer, Fn visit) const {
    descend(1, numLeaves,
            {offsets[buffer], offsets[buffer] + instance[buffer].size}, visit);
  }

private:
  template <typename Fn>
  void descend(size_t node, size_t width, ByteRange range, Fn &visit) const {
    if (highestEnds[node] <= range.begin)
      return;
    unsigned lowest = byOffset[node * width - numLeaves];
    if (offsets[lowest] >= range.end)
      return;
    if (width == 1) {
      visit(lowest);
      return;
    }
    descend(2 * node, width / 2, range, visit);
    descend(2 * node + 1, width / 2, range, visit);
  }

  const Instance &instance;
  const Offsets &offsets;
  std::vector<unsigned> byOffset;
  std::vector<size_t> leaves;
  size_t numLeaves;
  std::vector<int64_t> highestEnds;
};
} // namespace

/// The conflicting buffers that overlap. Incomplete if the budget is spent.
static OverlapGraph findOverlaps(const Instance &instance,
                                 const std::vector<unsigned> &order,
                                 const Offsets &offsets, Budget &budget) {
  constexpr size_t kStepsPerOverlap = 8;
  constexpr size_t kStepsPerEvent = 16;
  OverlapGraph overlaps(instance.size());
  auto connect = [&](unsigned a, unsigned b) {
    budget.spend(kStepsPerOverlap);
    // Of two pins, only the envelopes can overlap.
    if (instance[a].pinnedOffset && instance[b].pinnedOffset)
      return;
    overlaps[a].push_back(b);
    overlaps[b].push_back(a);
  };
  LiveBuffers live(instance, offsets, order);
  for (const Event &event : instance.getEvents()) {
    if (budget.isSpent())
      return overlaps;
    budget.spend(kStepsPerEvent);
    if (event.isStart)
      live.forEachOverlap(event.buffer,
                          [&](unsigned i) { connect(event.buffer, i); });
    live.setLive(event.buffer, event.isStart);
  }
  budget.spend(instance.size() + instance.getProblem().conflicts.size());
  for (auto [a, b] : instance.getProblem().conflicts)
    if (std::max(offsets[a], offsets[b]) <
        std::min(offsets[a] + instance[a].size, offsets[b] + instance[b].size))
      connect(a, b);
  return overlaps;
}

/// One round. Only the first colour stays, so the others need no telling apart.
/// Fails if an offset would overflow.
static bool liftOverlapping(const Instance &instance,
                            const std::vector<unsigned> &order,
                            const OverlapGraph &overlaps, Offsets &offsets) {
  std::vector<bool> hasFirstColor(instance.size());
  for (unsigned buffer : order) {
    int64_t top = 0;
    bool isFirstColorTaken = false;
    for (unsigned other : overlaps[buffer]) {
      top = std::max(top, offsets[other] + instance[other].size);
      isFirstColorTaken |= hasFirstColor[other];
    }
    hasFirstColor[buffer] = !isFirstColorTaken;
    if (!isFirstColorTaken)
      continue;
    offsets[buffer] = alignUp(top, instance[buffer].alignment);
    if (addSaturating(offsets[buffer], instance[buffer].size) == kInfinity)
      return false;
  }
  return true;
}

static std::optional<Offsets> color(const Instance &instance,
                                    const std::vector<unsigned> &movable) {
  constexpr size_t kBaseSteps = size_t{1} << 22;
  Budget budget(
      static_cast<int64_t>(kBaseSteps + 512 * instance.getEvents().size() +
                           32 * instance.getProblem().conflicts.size()));
  Offsets offsets = computeStartOffsets(instance, movable, budget);

  // Pins do not overlap each other, so in front they all get the first colour.
  std::vector<unsigned> order = instance.getPinned();
  order.insert(order.end(), movable.begin(), movable.end());
  while (true) {
    OverlapGraph overlaps = findOverlaps(instance, order, offsets, budget);
    if (budget.isSpent())
      return std::nullopt;
    if (std::all_of(overlaps.begin(), overlaps.end(),
                    [](const auto &neighbors) { return neighbors.empty(); }))
      return offsets;
    if (!liftOverlapping(instance, order, overlaps, offsets))
      return std::nullopt;
  }
}

void smem::solver::runColoring(const Instance &instance, const Options &,
                               Incumbent &best) {
  std::vector<unsigned> order = orderBySize(instance);
  // The rounds can take quadratic work and more, which first fit cannot.
  std::optional<Offsets> offsets = color(instance, order);
  best.offer(offsets ? std::move(*offsets)
                     : placeInOrder(instance, order, Fit::First, &best));
}
