//===- Subproblem.h - Some of a problem's buffers ---------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SUBPROBLEM_H
#define SMEM_LIB_SOLVER_SUBPROBLEM_H

#include "Support.h"

namespace smem::solver {

/// The sets of buffers that must share an offset.
DisjointSets getTies(const Problem &problem);

/// For each of the disjoint `subsets`, the problem of those buffers alone, in
/// that order, with the same capacity.
std::vector<Problem> getSubproblems(const Problem &problem,
                                    const std::vector<Order> &subsets);

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SUBPROBLEM_H
