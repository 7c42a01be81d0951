//===- Narrowing.h - Close the gap between peak and bound -------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_NARROWING_H
#define SMEM_LIB_SOLVER_SEARCH_NARROWING_H

#include "Incumbent.h"

namespace smem::solver {

/// Searches the components that keep the incumbent's placement from its goal,
/// for about `steps` in each lane. Leaves alone those that are too large, and
/// returns whether it ended with steps to spare.
bool narrowGap(const Instance &instance, const Options &options, int64_t steps,
               Incumbent &best);

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_NARROWING_H
