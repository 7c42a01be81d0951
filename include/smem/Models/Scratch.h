//===- Scratch.h - The memory that ops need while they run ------*- C++ -*-===//

#ifndef SMEM_MODELS_SCRATCH_H
#define SMEM_MODELS_SCRATCH_H

#include "smem/Dialect/Interfaces.h"

#include <functional>

namespace smem {

/// The methods of `ScratchOpInterface`, for all ops that do not implement it.
/// They are called from any thread that runs a pass.
struct ScratchCallbacks {
  /// Must give the same answer in every pass.
  std::function<void(Operation *, SmallVectorImpl<Scratch> &)> getScratch;
  /// Only `smem-lower` needs this one.
  std::function<void(OpBuilder &, Operation *, ValueRange)> attachScratch;
};

/// Replaces any earlier ones. No pass may be running.
void setScratchCallbacks(mlir::MLIRContext &context,
                         ScratchCallbacks callbacks);

// These go through the op's interface, or else through the callbacks.

SmallVector<Scratch, 1> getScratch(Operation *op);
bool canAttachScratch(Operation *op);
void attachScratch(OpBuilder &builder, Operation *op, ValueRange bytes);

} // namespace smem

#endif // SMEM_MODELS_SCRATCH_H
