//===- Planner.h - Offsets for a whole module -------------------*- C++ -*-===//

#ifndef SMEM_PLANNER_PLANNER_H
#define SMEM_PLANNER_PLANNER_H

#include "smem/Analysis/Allocation.h"
#include "smem/Analysis/Hazards.h"
#include "smem/Analysis/Interference.h"

namespace smem {

struct FunctionAllocation {
  /// For each local buffer, under its index.
  std::vector<Extent> extents;
  int64_t size = 0;
  int64_t lowerBound = 0;
  /// Buffers that are live together at the peak.
  std::vector<unsigned> peak;
  /// The smallest placement that was found.
  int64_t leastSize = 0;
  /// With `keepsProblems`: what the solver was asked, and when each buffer may
  /// be live, in the times of `DivergentRegions`.
  solver::Problem problem;
  std::vector<Lifetime> lifetimes;
  /// Buffers that stay at their existing offsets because they share bytes
  /// there, which we cannot prove safe.
  std::vector<solver::BufferPair> conflictingOverlaps;
};

using Allocation = DenseMap<const Function *, FunctionAllocation>;

/// What to ask of one function's placement.
struct PlacementGoal {
  /// Any size up to this is as good as the least, so buffers share no more than
  /// it takes.
  std::optional<int64_t> enough;
  /// Only the size is wanted, so no time goes into barriers. Callees
  /// ignore it, since their callers need to know their barriers.
  bool isSizeOnly = false;
  /// Buffers stay whole if their parts cost many barriers, and they take no
  /// more than half of the limit.
  bool sparesBarriers = false;
};
using Goals = function_ref<PlacementGoal(const Function &)>;

/// Places the buffers of all functions, whatever the limit.
FailureOr<Allocation> placeAll(const ModuleAnalysis &module,
                               const AllocationOptions &options, Goals getGoal);

/// Places the buffers of all functions in the fewest bytes, whatever the limit.
FailureOr<Allocation> placeSmallest(const ModuleAnalysis &module,
                                    const AllocationOptions &options,
                                    bool isSizeOnly = false);

/// Places the buffers of all functions for the objective.
FailureOr<Allocation> allocate(const ModuleAnalysis &module,
                               const AllocationOptions &options);

/// The buffers that are live at the peak of `roots`, and then those at the peak
/// of each frame among them, as a function and an index.
SmallVector<std::pair<const Function *, unsigned>>
getBuffersAtPeak(const ModuleAnalysis &module, const Allocation &allocation,
                 ArrayRef<const Function *> roots);

/// Why `buffer` lives beyond its last access; empty if it does not.
StringRef explainAssumption(const Buffer &buffer);

} // namespace smem

#endif // SMEM_PLANNER_PLANNER_H
