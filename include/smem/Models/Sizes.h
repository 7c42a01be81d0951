//===- Sizes.h - The bytes that memrefs take --------------------*- C++ -*-===//

#ifndef SMEM_MODELS_SIZES_H
#define SMEM_MODELS_SIZES_H

#include "smem/Dialect/Names.h"

#include "mlir/IR/BuiltinTypes.h"

#include <array>

namespace smem {

/// That of a memref that declares none.
inline constexpr int64_t kDefaultBufferAlignment = 16;

struct ElementLayout {
  /// The distance between neighbours, as LLVM lays them out: an `i1` or `i4`
  /// takes a whole byte, and a `vector<3xf32>` 16.
  int64_t size;
  int64_t alignment;
};

/// Nothing for a type without a fixed size. `scope` gives the data layout.
std::optional<ElementLayout> getElementLayout(Type type, Operation *scope);

/// The extents of a block of threads, where they are known.
using BlockSize = std::optional<std::array<int64_t, 3>>;

/// The greatest value that an integer or index is proven to take.
std::optional<int64_t> getUpperBound(Value value, BlockSize blockSize = {});

/// The bytes from the base of a memref to the end of its last element, with
/// each dynamic size at its upper bound. Errors are reported at `loc`.
FailureOr<int64_t> getSpanInBytes(mlir::MemRefType type,
                                  ValueRange dynamicSizes, BlockSize blockSize,
                                  Operation *scope, Location loc);

} // namespace smem

#endif // SMEM_MODELS_SIZES_H
