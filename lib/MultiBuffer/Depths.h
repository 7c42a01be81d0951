//===- Depths.h - Choose the stages of each ring ----------------*- C++ -*-===//

#ifndef SMEM_LIB_MULTIBUFFER_DEPTHS_H
#define SMEM_LIB_MULTIBUFFER_DEPTHS_H

#include "smem/Dialect/Names.h"

namespace smem::multibuffer {

using Depths = SmallVector<int64_t>;

struct DepthRange {
  int64_t least;
  int64_t most;
  /// What each stage after the first keeps in flight, and what it takes.
  int64_t tileBytes;
  int64_t slotBytes;
  /// Rings of different nests are never live together. These do not fall.
  unsigned nest;
};

/// What the planner makes of some depths.
struct Trial {
  bool fits;
  /// How far its lower bound lies above the budget.
  int64_t excess;
};

/// The depths that keep the most bytes in flight, and that `measure` finds to
/// fit. Among equals, the most even ones, since waits end copies in order. If
/// nothing fits, the least.
Depths chooseDepths(ArrayRef<DepthRange> ranges,
                    function_ref<Trial(const Depths &)> measure);

} // namespace smem::multibuffer

#endif // SMEM_LIB_MULTIBUFFER_DEPTHS_H
