//===- Placement.h - Offsets for one function -------------------*- C++ -*-===//

#ifndef SMEM_LIB_PLANNER_PLACEMENT_H
#define SMEM_LIB_PLANNER_PLACEMENT_H

#include "smem/Models/Unplanned.h"
#include "smem/Planner/Barriers.h"
#include "smem/Planner/Planner.h"

namespace smem {

/// Places the local buffers of `function`. Its callees must be in `allocation`
/// and `summaries`, and it is entered in both. The frames of recursive calls
/// are left empty.
LogicalResult placeFunction(const ModuleAnalysis &module,
                            const Function &function,
                            const AllocationOptions &options,
                            PlacementGoal goal, Allocation &allocation,
                            CallSummaries &summaries);

/// A root with a limit.
struct LimitedRoot {
  const Function &function;
  AllocationOptions options;
  Surroundings &surroundings;

  MemoryLayout layOut(int64_t size) const {
    return surroundings.layOut(function.op, size, options.target);
  }
  bool fits(int64_t size) const {
    return layOut(size).fits(*options.getLimit());
  }
};

/// Fails with the error that `DoesNotFit` reads.
LogicalResult checkFit(const ModuleAnalysis &module,
                       const AllocationOptions &options,
                       const Allocation &allocation, const LimitedRoot &root);

} // namespace smem

#endif // SMEM_LIB_PLANNER_PLACEMENT_H
