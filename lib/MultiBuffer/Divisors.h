//===- Divisors.h - The alignment of the addresses of a copy ----*- C++ -*-===//
//
// Block ids and arguments have no bounds, so `Indices` knows nothing of most
// global addresses, and it does not follow the bits of a swizzle. All results
// here are powers of two, up to `kMaxCopyBytes`. Unlike other divisors, those
// survive wrapping arithmetic.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_MULTIBUFFER_DIVISORS_H
#define SMEM_LIB_MULTIBUFFER_DIVISORS_H

#include "smem/Dialect/Names.h"

#include "mlir/IR/AffineMap.h"

namespace smem::multibuffer {

/// Of the element of `memref` at `map` of `operands`, or without a map at
/// `operands`. With none, of its first element.
int64_t getKnownAlignment(Value memref, ValueRange operands = {},
                          mlir::AffineMap map = {});

/// Of the distance in bytes that `steps` make, one for each dimension.
int64_t getStepAlignment(Value memref, ArrayRef<int64_t> steps);

} // namespace smem::multibuffer

#endif // SMEM_LIB_MULTIBUFFER_DIVISORS_H
