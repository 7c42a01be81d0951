//===- Boxes.h - Elements of a memref as bytes ------------------*- C++ -*-===//

#ifndef SMEM_LIB_MODELS_BOXES_H
#define SMEM_LIB_MODELS_BOXES_H

#include "smem/Models/Footprints.h"

#include "mlir/IR/BuiltinTypes.h"

namespace smem {

/// Whether `value` is not negative, and so small that no product overflows.
bool isFactor(int64_t value);

/// The constant strides of a memref, in bytes.
struct Strides {
  int64_t elementBytes;
  SmallVector<int64_t> bytes;
};
std::optional<Strides> getStrides(Value memref, Operation *scope);

/// The box that a warp loads or stores with a matrix op of the `gpu` dialect.
std::optional<Footprint> getMatrix(Operation *op, Value buffer);

/// The bits of a scalar that fills whole bytes in a memref, or else 0.
unsigned getWholeBits(Type type);

/// A vector of sub-byte or padded elements is packed unlike a memref of them.
bool isPackedLikeMemref(mlir::VectorType vector, Value memref);

/// Whether `op` writes every element of `view`.
bool overwritesView(Model &model, Operation *op, Value view);

} // namespace smem

#endif // SMEM_LIB_MODELS_BOXES_H
