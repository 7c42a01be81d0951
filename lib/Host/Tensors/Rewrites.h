//===- Rewrites.h - Rewrite ops on tensors to need less memory --*- C++ -*-===//
//
// Each rewrite keeps every result bit for bit, and touches only ops with static
// shapes. Any of them can raise the peak, so `reducePeak` has the planner
// judge.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_HOST_TENSORS_REWRITES_H
#define SMEM_LIB_HOST_TENSORS_REWRITES_H

#include "smem/Host/Host.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace smem::host {

/// The stock passes, after which every op writes into a given destination.
LogicalResult runBufferization(mlir::ModuleOp module);

/// Replaces the body of `module` by the rewritten one with the smallest slabs,
/// if there is any with smaller slabs than it has now.
void reducePeak(mlir::ModuleOp module, Options options);

// The rewrites, in the order in which they run.

/// Gives each user of an empty tensor, a fill or a broadcast constant its own,
/// made just before that user.
void rematerializeFills(mlir::ModuleOp module);
/// Fuses elementwise ops into their users, where that repeats no arithmetic.
void fuseElementwiseOps(mlir::ModuleOp module);
/// Divides each op, with its padding, its initial value and its elementwise
/// consumers, into tiles that take about `tileBytes`. Each tile of a result is
/// a tensor of its own, so it can take the place of tiles that were read
/// already.
/// Returns the number of tiles.
int64_t tileAndFuse(mlir::ModuleOp module, int64_t tileBytes);
/// Has elementwise ops write over an input that nothing reads later.
void computeInPlace(mlir::ModuleOp module);
/// Has ops write straight into the padded or concatenated form of their
/// results.
void writeIntoConsumers(mlir::ModuleOp module);

/// Whether `op` is a `linalg` op with one result, on tensors with static
/// shapes.
inline bool isRewritable(Operation *op) {
  auto structured = dyn_cast_if_present<mlir::linalg::LinalgOp>(op);
  return structured && structured.hasPureTensorSemantics() &&
         !structured.hasDynamicShape() && op->getNumResults() == 1 &&
         mlir::isMemoryEffectFree(op) &&
         !cast<mlir::RankedTensorType>(op->getResultTypes()[0]).getEncoding();
}

/// Whether it also computes each element of its result by itself.
inline bool isParallel(Operation *op) {
  if (!isRewritable(op))
    return false;
  auto structured = cast<mlir::linalg::LinalgOp>(op);
  return structured.getNumReductionLoops() == 0 &&
         structured.getIndexingMapsArray().back().isPermutation();
}

/// Whether `op` pads with a fixed value, and all its sizes are static.
inline bool isStaticPad(Operation *op) {
  auto pad = dyn_cast_if_present<mlir::tensor::PadOp>(op);
  auto isSize = [](int64_t size) { return size >= 0; };
  return pad && pad.getSourceType().hasStaticShape() &&
         pad.getResultType().hasStaticShape() &&
         llvm::all_of(pad.getStaticLow(), isSize) &&
         llvm::all_of(pad.getStaticHigh(), isSize) &&
         pad.getBody()->without_terminator().empty() &&
         pad.getConstantPaddingValue();
}

/// The ops of a kind, in order, so that the caller may replace them.
template <typename Op>
SmallVector<Op> collect(mlir::ModuleOp module) {
  SmallVector<Op> ops;
  module.walk([&](Op op) { ops.push_back(op); });
  return ops;
}

/// Applies `patterns`, folds, and erases unused ops.
void simplify(mlir::ModuleOp module, mlir::RewritePatternSet patterns);

} // namespace smem::host

#endif // SMEM_LIB_HOST_TENSORS_REWRITES_H
