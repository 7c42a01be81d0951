//===- LowerBound.h - Bounds that need no search ----------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_LOWERBOUND_H
#define SMEM_LIB_SOLVER_LOWERBOUND_H

#include "Cliques.h"
#include "Instance.h"

namespace smem::solver {

struct LowerBound {
  int64_t bytes = 0;
  /// Buffers of the original problem, in increasing order.
  Clique heaviestClique;
};

/// Bounds the peak by pins and by cliques with their padding. The heaviest
/// clique is exact for lifetimes without gaps or explicit conflicts, and is
/// otherwise the best that a fixed amount of work finds.
LowerBound computeLowerBound(const Instance &instance);

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_LOWERBOUND_H
