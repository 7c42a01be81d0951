//===- Placement.h - Offsets for one function -------------------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_PLACEMENT_H
#define SMEM_ANALYSIS_PLACEMENT_H

#include "smem/Analysis/Allocation.h"
#include "smem/Analysis/Barriers.h"

namespace smem {

/// Places the local buffers of `function`. Its callees must be in `allocation`
/// and `orderings`, and it is entered in both. The frames of recursive calls
/// are left empty.
LogicalResult placeFunction(const ModuleAnalysis &module,
                            const Function &function,
                            const AllocationOptions &options,
                            PlacementGoal goal, Allocation &allocation,
                            CallOrderings &orderings);

} // namespace smem

#endif // SMEM_ANALYSIS_PLACEMENT_H
