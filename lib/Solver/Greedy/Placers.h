//===- Placers.h - Find holes among the placed buffers ----------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_GREEDY_PLACERS_H
#define SMEM_LIB_SOLVER_GREEDY_PLACERS_H

#include "Greedy/Fit.h"
#include "Greedy/Occupancy.h"
#include "Instance.h"

namespace smem::solver {

// A placer's `start(buffer)` begins a walk over the buffer's holes, and each
// `findHole(from)` returns the lowest from an offset on, which may not fall.
// Above all the buffer's neighbours, a hole's `last` is `kInfinity`.

/// Finds holes in a small instance without shapes, by one scan of all that is
/// placed.
class GraphPlacer {
public:
  explicit GraphPlacer(const Instance &instance)
      : instance(instance), graph(*instance.getGraph()) {
    placed.reserve(instance.size());
  }

  void start(unsigned next) {
    buffer = next;
    cursor = 0;
  }

  Hole findHole(int64_t from) {
    int64_t size = instance[buffer].size;
    int64_t alignment = instance[buffer].alignment;
    for (; cursor < placed.size(); ++cursor) {
      // Which buffers conflict is hard to predict, so only a hole branches.
      auto [range, other] = placed[cursor];
      int64_t mask = -int64_t{graph.test(buffer, other)};
      if ((range.begin & mask) - size >= from)
        if (Hole hole = {alignUp(from, alignment), range.begin - size};
            mask != 0 && hole.first <= hole.last)
          return hole;
      from = std::max(from, range.end & mask);
    }
    return {alignUp(from, alignment), kInfinity};
  }

  void place(unsigned index, int64_t offset) {
    auto above = std::partition_point(
        placed.begin(), placed.end(),
        [&](const Placed &other) { return other.range.begin <= offset; });
    placed.insert(above, {{offset, offset + instance[index].size}, index});
  }

  size_t getSteps() const { return getPlacingCost(instance); }

private:
  struct Placed {
    ByteRange range;
    unsigned buffer;
  };

  const Instance &instance;
  const BitMatrix &graph;
  /// By offset.
  std::vector<Placed> placed;
  unsigned buffer = 0;
  size_t cursor = 0;
};

/// Finds holes in a large instance, or in one with shapes.
class TimelinePlacer {
public:
  explicit TimelinePlacer(const Instance &instance)
      : instance(instance), occupancy(instance.getNumSections()),
        ranges(instance.size()) {}

  void start(unsigned buffer) {
    alignment = instance[buffer].alignment;
    obstacles.clear();
    collectListedBytes(buffer);
    if (!listed.getRanges().empty())
      obstacles.push_back({&listed.getRanges(), {0, instance[buffer].size}});
    for (unsigned k = 0; k < instance[buffer].lifetime.size(); ++k) {
      sets.clear();
      occupancy.collect(instance.getSpan(buffer, k), sets);
      for (const ByteSet *set : sets)
        obstacles.push_back({&set->getRanges(), instance.getBytes(buffer, k)});
    }
    allowance += kStepsPerInterval * (instance[buffer].lifetime.size() + 1) +
                 2 * listed.getRanges().size();
  }

  /// Lifts the buffer over the obstacles in turn, until all leave it alone.
  Hole findHole(int64_t from) {
    Hole hole = {alignUp(from, alignment), kInfinity};
    size_t numClear = 0;
    for (size_t i = 0; numClear < obstacles.size();) {
      if (allowance == 0)
        return getHoleAboveAll(hole.first);
      --allowance;
      ++numVisits;
      Obstacle &obstacle = obstacles[i];
      if (const ByteRange *next = obstacle.skipBelow(hole.first)) {
        int64_t last = next->begin - obstacle.own.end;
        if (last < hole.first) {
          hole = {alignUp(next->end - obstacle.own.begin, alignment),
                  kInfinity};
          numClear = 0;
          continue;
        }
        hole.last = std::min(hole.last, last);
      }
      ++numClear;
      i = i + 1 == obstacles.size() ? 0 : i + 1;
    }
    return hole;
  }

  void place(unsigned buffer, int64_t offset) {
    for (unsigned k = 0; k < instance[buffer].lifetime.size(); ++k) {
      ByteRange own = instance.getBytes(buffer, k);
      occupancy.insert(instance.getSpan(buffer, k),
                       {offset + own.begin, offset + own.end});
    }
    placeForConflicts(buffer, offset);
  }

  /// For a caller that keeps lifetimes apart by itself.
  void placeForConflicts(unsigned buffer, int64_t offset) {
    ranges[buffer] = {offset, offset + instance[buffer].size};
  }

  /// About how many steps of a `Budget` all calls have taken.
  size_t getSteps() const {
    return 40 * (instance.size() + instance.getEvents().size()) + 3 * numVisits;
  }

private:
  static constexpr size_t kStepsPerInterval = 512;

  /// Ranges of the arena that some of the buffer's own bytes must avoid.
  struct Obstacle {
    const std::vector<ByteRange> *taken;
    ByteRange own;
    size_t cursor = 0;

    /// The first range that is not below the buffer at `offset`, if any.
    const ByteRange *skipBelow(int64_t offset) {
      auto isBelow = [&](ByteRange range) {
        return range.end - own.begin <= offset;
      };
      const ByteRange *base = taken->data();
      size_t stride = 1;
      while (cursor + stride <= taken->size() &&
             isBelow(base[cursor + stride - 1])) {
        cursor += stride;
        stride *= 2;
      }
      size_t end = std::min(cursor + stride - 1, taken->size());
      cursor = std::partition_point(base + cursor, base + end, isBelow) - base;
      return cursor < taken->size() ? base + cursor : nullptr;
    }
  };

  void collectListedBytes(unsigned buffer) {
    scratch.clear();
    for (unsigned other : instance.getListedConflicts(buffer))
      if (ranges[other].end > 0)
        scratch.push_back(ranges[other]);
    // The union is the same in whichever order ties come.
    std::sort(scratch.begin(), scratch.end(),
              [](ByteRange a, ByteRange b) { return a.begin < b.begin; });
    listed = ByteSet();
    for (ByteRange range : scratch)
      listed.insert(range);
  }

  Hole getHoleAboveAll(int64_t top) const {
    for (const Obstacle &obstacle : obstacles)
      top = std::max(top, obstacle.taken->back().end);
    return {alignUp(top, alignment), kInfinity};
  }

  const Instance &instance;
  Occupancy occupancy;
  /// Empty for a buffer that is not placed yet.
  std::vector<ByteRange> ranges;
  /// Steps that may be spent on holes. What one buffer leaves, the next gets.
  size_t allowance = 0;
  size_t numVisits = 0;

  int64_t alignment = 1;
  ByteSet listed;
  std::vector<Obstacle> obstacles;
  std::vector<const ByteSet *> sets;
  std::vector<ByteRange> scratch;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_GREEDY_PLACERS_H
