//===- StartOffsets.h - Gergov's first guess at a placement -----*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_GREEDY_STARTOFFSETS_H
#define SMEM_LIB_SOLVER_GREEDY_STARTOFFSETS_H

#include "Instance.h"
#include "Support.h"

namespace smem::solver {

/// Stacks the buffers of `order` on a skyline, preferring earlier ones. It sees
/// only the hulls of lifetimes, and even those may overlap in the result.
/// Buffers without a lifetime, or left when the budget is spent, stay at 0.
Offsets computeStartOffsets(const Instance &instance, const Order &order,
                            Budget &budget);

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_GREEDY_STARTOFFSETS_H
