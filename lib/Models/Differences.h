//===- Differences.h - Bounds of sums whose terms cancel --------*- C++ -*-===//

#ifndef SMEM_LIB_MODELS_DIFFERENCES_H
#define SMEM_LIB_MODELS_DIFFERENCES_H

#include "smem/Dialect/Names.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace smem {

/// The predicate of `op`, if it compares two integers.
std::optional<mlir::arith::CmpIPredicate> getComparison(Operation *op);

using GetRange = function_ref<mlir::ConstantIntRanges(Value)>;

/// An upper bound that holds because the unknown terms of `value` cancel, as in
/// `min(at + 128, n) - at` and `at + 128 <= n ? 128 : n - at`. Like MLIR's
/// value bounds, this takes it that no arithmetic of 32 bits or more wraps
/// around.
std::optional<int64_t> boundDifference(Value value, GetRange getRange);

} // namespace smem

#endif // SMEM_LIB_MODELS_DIFFERENCES_H
