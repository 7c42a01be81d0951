//===- Array.h - The contents of a memref in global memory ------*- C++ -*-===//

#ifndef SMEM_RUNNER_ARRAY_H
#define SMEM_RUNNER_ARRAY_H

#include "smem/Dialect/Names.h"

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace smem {

/// The most that all arrays of one run may hold together.
inline constexpr int64_t kMaxArrayBytes = int64_t(1) << 30;

/// Laid out as its memref type says, gaps included.
struct Array {
  Type elementType;
  int64_t elementSize = 0;
  SmallVector<int64_t> shape;
  /// In elements, like `offset`.
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  std::vector<char> bytes;

  /// An array of zeros. Dynamic strides are packed, and a dynamic offset is 0.
  static llvm::Expected<Array> create(mlir::MemRefType type,
                                      ArrayRef<int64_t> shape);

  /// Integers get 0 to 15, and floats multiples of 1/8 from -2 to 2, so that
  /// short sums are exact in whatever order atomics make them.
  void fill(uint64_t seed);

  /// Fails unless `values` are integers or floats of the array's size.
  llvm::Error assign(mlir::DenseElementsAttr values);

  int64_t getNumElements() const;

  /// Where in `bytes` the element is that has this rank in row-major order.
  int64_t getPosition(int64_t element) const;
};

/// Reads a `.npy` file whose type and static sizes are those of `type`.
llvm::Expected<Array> readNpy(StringRef path, mlir::MemRefType type);

/// The same for the bytes of such a file.
llvm::Expected<Array> decodeNpy(StringRef file, mlir::MemRefType type);

/// The bytes of a `.npy` file that holds `array`.
llvm::Expected<std::string> encodeNpy(const Array &array);

} // namespace smem

#endif // SMEM_RUNNER_ARRAY_H
