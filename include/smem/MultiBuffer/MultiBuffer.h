//===- MultiBuffer.h - The deepest pipelines that fit -----------*- C++ -*-===//

#ifndef SMEM_MULTIBUFFER_MULTIBUFFER_H
#define SMEM_MULTIBUFFER_MULTIBUFFER_H

#include "smem/Analysis/Options.h"
#include "smem/Dialect/Names.h"

namespace smem::multibuffer {

struct Options {
  int64_t maxStages = 4;
  /// The resident blocks that the shared memory must leave room for.
  int64_t minBlocks = 1;
  /// The planner runs next, and will spill or refuse a kernel that fixed depths
  /// have made too large.
  bool isPlannedNext = false;
};

/// Gives rings to the buffers that the loops of kernels under `top` fill from
/// global memory, as deep as the planner finds room for with `planning`. Each
/// buffer that keeps one stage gets a remark. After an error, nothing has
/// changed.
LogicalResult multiBuffer(Operation *top, const AllocationOptions &planning,
                          const Options &options);

/// The dialects of the ops that it makes.
void insertDialects(mlir::DialectRegistry &registry);

} // namespace smem::multibuffer

#endif // SMEM_MULTIBUFFER_MULTIBUFFER_H
