//===- Coloring.cpp - Start offsets, repaired by colouring ----------------===//
//
// Triton's allocator. From Gergov's start offsets, each round colours the graph
// of buffers that wrongly overlap, first fit and largest first, and lifts every
// buffer not of the first colour to the top of its neighbours in that graph.
//
//===----------------------------------------------------------------------===//

#include "Greedy/Fit.h"
#include "Greedy/StartOffsets.h"
#include "Strategy.h"

#include <algorithm>
#include <optional>

using namespace smem::solver;

using OverlapGraph = std::vector<std::vector<unsigned>>;

namespace {
/// The buffers that are live at one moment, which may overlap: a tree over all
/// buffers by offset, with the highest live end below each node.
class LiveBuffers {
public:
  LiveBuffers(const Instance &instance, const Offsets &offsets,
              std::vector<unsigned> buffers)
      : instance(instance), offsets(offsets), byOffset(std::move(buffers)),
        leaves(instance.size()) {
    sortByKey(byOffset, [&](unsigned i) { return offsets[i]; });
    while (numLeaves < byOffset.size())
      numLeaves *= 2;
    highestEnds.resize(2 * numLeaves);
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
  size_t numLeaves = 1;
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
