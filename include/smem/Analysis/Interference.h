//===- Interference.h - Which buffers may not overlap -----------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_INTERFERENCE_H
#define SMEM_ANALYSIS_INTERFERENCE_H

#include "smem/Analysis/Allocation.h"
#include "smem/Analysis/Liveness.h"

namespace smem {

/// The lifetimes and conflicts of a function's buffers, under their own
/// indices. Sizes are left 0, and so are the lifetimes of external buffers.
/// Without `hasGroupBarriers`, buffers do not share within a concurrent region.
solver::Problem buildInterference(const FunctionAnalysis &analysis,
                                  const Liveness &liveness,
                                  bool hasGroupBarriers);

/// When each buffer of `problem` may be live. That includes the times of the
/// merges for which the problem has conflicts.
std::vector<Lifetime> getLifetimes(const FunctionAnalysis &analysis,
                                   const Liveness &liveness,
                                   const solver::Problem &problem);

/// Sorts them, and joins those that meet or touch.
void mergeIntervals(Lifetime &lifetime);

/// Whether two sorted lists of intervals have a time in common.
bool meet(ArrayRef<solver::Interval> a, ArrayRef<solver::Interval> b);

} // namespace smem

#endif // SMEM_ANALYSIS_INTERFERENCE_H
