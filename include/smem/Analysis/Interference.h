//===- Interference.h - Which buffers may not overlap -----------*- C++ -*-===//
//
// Two buffers *interfere*, and so may not share bytes, in three cases:
//  - Their *lifetimes* intersect. A lifetime has the times of the nodes at
//    which the buffer is live, and a whole divergent region has one time.
//  - One may be held by a uniform phi that is live beside the other. The
//    buffers of such a phi do not interfere with each other, since it holds
//    only one.
//  - They are accessed in different regions of one concurrent op.
// The last two become explicit conflicts in the solver's problem. The inputs
// and outputs of a staging are exempt from all three.
//
// While only some parts of a buffer are live, it needs only the bytes from the
// first of them to the last. The solver calls that a *window*.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_ANALYSIS_INTERFERENCE_H
#define SMEM_ANALYSIS_INTERFERENCE_H

#include "smem/Analysis/Liveness.h"
#include "smem/Solver/Problem.h"
#include "smem/Target/Target.h"

namespace smem {

using Lifetime = std::vector<solver::Interval>;

/// Leads from what a function does to what the solver is asked.
struct Interference {
  /// Without `provesOverwrites`, only an allocation ends old contents. Without
  /// `hasGroupBarriers`, buffers do not share within a concurrent region.
  /// `target` counts beside those of the module for the size of a warp.
  explicit Interference(const FunctionAnalysis &analysis,
                        bool provesOverwrites = true,
                        bool hasGroupBarriers = true,
                        const Target *target = nullptr);

  /// When each buffer may be live. Unlike the lifetimes in `problem`, these
  /// include the times of uniform phis.
  std::vector<Lifetime> getLifetimes() const;

  /// `problem`, with windows for the times at which a buffer needs only some of
  /// its parts. Nothing if there are no such times.
  std::optional<solver::Problem> getProblemOfParts() const;

  const FunctionAnalysis &analysis;
  bool provesOverwrites;
  const Target *target;
  /// The nodes from which every byte of an alias is written before any is read.
  std::vector<AliasAtNode> overwrites;
  Liveness liveness;
  /// Buffers have their own indices. Frames and external buffers have size 0.
  solver::Problem problem;
};

/// Sorts the intervals, and joins those that intersect or adjoin.
void mergeIntervals(Lifetime &lifetime);

/// Whether two sorted lists of intervals have a time in common.
bool intersect(ArrayRef<solver::Interval> a, ArrayRef<solver::Interval> b);

} // namespace smem

#endif // SMEM_ANALYSIS_INTERFERENCE_H
