//===- Repair.h - Place the top of a placement anew -------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_GREEDY_REPAIR_H
#define SMEM_LIB_SOLVER_GREEDY_REPAIR_H

#include "Greedy/Valleys.h"
#include "Strategy.h"
#include "Workers.h"

#include <array>

namespace smem::solver {

/// Only a few buffers of a large problem lie near its peak. Each step takes
/// away those above a random height that are connected to the highest, and
/// places them with more care than a pass over all buffers can afford.
class Repair final : public Task {
public:
  static bool suits(const Instance &instance) {
    return instance.getProblem().conflicts.empty();
  }
  Repair(const Instance &instance, const Options &options, Incumbent &best);
  std::optional<int64_t> step() override;

private:
  /// New offsets for some buffers, and the highest end among them, with what
  /// was learned about cuts.
  struct Patch {
    int64_t tooLow = -1;
    int64_t tooHigh = 0;
    std::vector<std::pair<unsigned, int64_t>> moves = {};
    int64_t peak = kInfinity;
    int64_t steps = 0;
  };
  std::vector<SpanTree::Entry> findTop(int64_t height) const;
  Offsets findFloors(std::vector<SpanTree::Entry> &top, int64_t height) const;
  Patch makePatch(Random &random, TimelinePlacer *placer) const;

  const Instance &instance;
  const Options &options;
  Incumbent &best;
  std::array<Random, kNumWorkers> randoms;
  std::array<std::unique_ptr<TimelinePlacer>, kNumWorkers> lifters;
  /// The movable buffers that have a lifetime, by their first sections.
  std::vector<SpanTree::Entry> hulls;
  /// For each of those.
  Offsets sizes;
  Offsets offsets;
  int64_t peak = kInfinity;
  /// A cut at the first frees too many buffers, and one at the second too few
  /// to lower the peak.
  int64_t tooLow = -1;
  int64_t tooHigh = 0;
  /// The whole placement.
  Offsets placement;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_GREEDY_REPAIR_H
