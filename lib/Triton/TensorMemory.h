//===- TensorMemory.h - Triton's buffers in tensor memory -------*- C++ -*-===//
//
// Offsets and sizes count columns here. A buffer of 64 lanes takes either the
// first or the second 16 lanes of each warp's 32.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_TRITON_TENSORMEMORY_H
#define SMEM_LIB_TRITON_TENSORMEMORY_H

#include "Ops.h"

#include "smem/Solver/Halves.h"

namespace smem::triton {

// On the module: the columns that a block allocates.
inline constexpr llvm::StringLiteral kTensorMemorySizeAttr =
    "ttg.tensor_memory_size";
// On a `tmem_alloc`. Triton writes the first two, and a probe the others.
inline constexpr llvm::StringLiteral kColumnAttr = "tensor_memory_col_offset";
inline constexpr llvm::StringLiteral kRowAttr = "tensor_memory_row_offset";
inline constexpr llvm::StringLiteral kColumnsAttr = "allocation.columns";
inline constexpr llvm::StringLiteral kLanesAttr = "allocation.lanes";

inline constexpr int64_t kAllLanes = 128;
inline constexpr int64_t kUpperRow = 16;
/// Triton's, for every buffer.
inline constexpr int64_t kColumnAlignment = 4;
/// An address has the row above these bits, and the column in them.
inline constexpr int64_t kColumnBits = 16;
inline constexpr int64_t kMaxColumns = (1 << kColumnBits) - 1;
/// The least that a block can allocate.
inline constexpr int64_t kMinColumns = 32;

struct TensorPlace {
  int64_t column = 0;
  int64_t columns = 0;
  solver::Half half = solver::Half::Both;

  int64_t getRow() const { return half == solver::Half::Upper ? kUpperRow : 0; }
  int64_t getAddress() const { return getRow() << kColumnBits | column; }
  bool overlaps(const TensorPlace &other) const {
    return meet(half, other.half) && column < other.column + other.columns &&
           other.column < column + columns;
  }
};

/// Reports an error if the attributes of a `tmem_alloc` describe no place
/// within an allocation of `columns`. They may be missing.
LogicalResult checkTensorPlace(Operation *allocation, int64_t columns);

/// Nothing if an attribute is missing.
std::optional<TensorPlace> getTensorPlace(Operation *allocation);
/// Where Triton had put a buffer that has a place.
TensorPlace getTritonPlace(Operation *allocation);

/// What a block must allocate for buffers that end at column `end`: a power of
/// two, or all columns. Beyond `limit`, nothing is rounded.
int64_t roundColumns(int64_t end, int64_t limit);

bool isInTensorMemory(Type type);

enum class TensorAccess { Load, Store };

/// What `op` starts, if it is a load, a store or an allocation with a value.
std::optional<TensorAccess> getStartedAccess(Operation *op);
/// What `op` waits for, if it is a `tmem_wait` in a form that we know.
std::optional<TensorAccess> getAwaitedAccess(Operation *op);
Operation *createTensorWait(mlir::OpBuilder &builder, Location loc,
                            TensorAccess access);

struct Accumulation {
  Value accumulator;
  /// An `i1`: whether the product is added to the old contents.
  Value accumulates;
  Value predicate;
};

/// Nothing unless `op` is a tcgen05 multiply in a form that we know.
std::optional<Accumulation> getAccumulation(Operation *op);

} // namespace smem::triton

#endif // SMEM_LIB_TRITON_TENSORMEMORY_H
