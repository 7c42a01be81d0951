//===- Repair.h - Place the top of a placement anew -------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_GREEDY_REPAIR_H
#define SMEM_LIB_SOLVER_GREEDY_REPAIR_H

#include "Greedy/Valleys.h"
#include "Strategy.h"
#include "Workers.h"

#include <array>

namespace smem::solver {

/// Only a few buffers of a large problem lie near its peak. Each round takes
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
  /// What one worker places anew, and what it has learned about cuts.
  struct Patch {
    int64_t tooLow = -1;
    int64_t tooHigh = 0;
    std::optional<Valleys> valleys = {};
    /// Whether it has more bands to fill, and may still reach the peak or less.
    bool isOpen = false;
    /// The highest end among its buffers, once they are all placed.
    int64_t peak = kInfinity;
  };
  std::vector<SpanTree::Entry> findTop(int64_t height) const;
  Offsets findFloors(std::vector<SpanTree::Entry> &top, int64_t height) const;
  int64_t chooseCut(Random &random) const;
  size_t startPatch(unsigned worker, bool isThorough);
  size_t continuePatch(unsigned worker);
  void keepBestPatch();
  void readPlacement();
  int64_t spend(int64_t steps) {
    spent += steps;
    return steps;
  }

  const Instance &instance;
  const Options &options;
  Incumbent &best;
  std::array<Random, kNumWorkers> randoms;
  std::array<std::unique_ptr<TimelinePlacer>, kNumWorkers> lifters;
  std::array<Patch, kNumWorkers> patches;
  int64_t spent = 0;
  bool wasThorough = false;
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
