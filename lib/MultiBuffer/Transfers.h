//===- Transfers.h - Ops that bring global data on chip ---------*- C++ -*-===//
//
// These read only the form of the IR, so they also serve the copies of a fill
// that the rewriting makes.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_MULTIBUFFER_TRANSFERS_H
#define SMEM_LIB_MULTIBUFFER_TRANSFERS_H

#include "smem/Dialect/Names.h"

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/BuiltinTypes.h"

namespace smem::multibuffer {

/// The sizes of one asynchronous copy, which must be aligned to its size.
inline constexpr int64_t kMinCopyBytes = 4, kMaxCopyBytes = 16;

inline mlir::MemRefType getMemRefType(Value memref) {
  return llvm::cast<mlir::MemRefType>(memref.getType());
}
/// 0 unless the elements are numbers of 1, 2, 4 or 8 bytes.
int64_t getElementBytes(Value memref);
bool hasAdjacentElements(Value memref);

/// Whether `value` has the type of a buffer in the workgroup space.
bool isInWorkgroup(Value value);
/// Whether `memref` is proven to lie in global memory.
bool isInGlobalMemory(Value memref);
/// The one workgroup operand of the op that makes `value`, if that op only
/// gives another view of it.
mlir::OpOperand *getViewed(Value value);

/// A load or a store of a box of elements.
struct BoxAccess {
  /// With its `vector.mask`.
  Operation *op;
  Value memref;
  /// The indices of the corner, or the operands of `map`.
  SmallVector<Value> operands;
  mlir::AffineMap map;
  /// What is loaded or stored. Its elements are those of the box, in order.
  Value data;
  Value mask;
  /// These have an entry for each dimension of the memref.
  SmallVector<int64_t> extents;
  SmallVector<bool> mayExceed;
  /// From the indices to the corner.
  SmallVector<int64_t> shift;
  /// Of the corner's address, as far as it is promised or proven.
  int64_t alignment = 1;

  /// Whether it accesses all of its box.
  bool isWhole() const { return !mask && !llvm::is_contained(mayExceed, true); }
};
std::optional<BoxAccess> matchStore(Operation *op);
/// The `vector.mask` around `op`, or else `op`.
Operation *getWithMask(Operation *op);

/// The load from global memory that gives `store` the value `data`.
std::optional<BoxAccess> matchSource(const BoxAccess &store, Value data);

/// How many elements in a row are adjacent in both boxes.
int64_t getCommonRun(const BoxAccess &load, const BoxAccess &store);

/// The bytes of one `cp.async`, if the store's rows have this alignment.
int64_t getCopyBytes(const BoxAccess &load, const BoxAccess &store,
                     int64_t alignment);

/// If `data` is chosen by an `scf.if`, or by a select of whole values: what it
/// is when the condition holds, and when it does not.
std::optional<std::pair<Value, Value>> getAlternatives(Value data);

/// A copy of all elements from one view to another.
struct ViewCopy {
  Value source;
  Value target;

  /// The subviews' sources, for a `FillWrite` that is distributed.
  ViewCopy getWhole() const;
  /// The bytes of one `cp.async`, if the target's rows have this alignment.
  int64_t getCopyBytes(int64_t alignment) const;
  /// Of each run of adjacent elements.
  int64_t getSourceAlignment() const;
};
/// Only for a copy from global memory.
std::optional<ViewCopy> matchViewCopy(Operation *op);

//===--- Loads to LDS -----------------------------------------------------===//

/// The lanes of the AMD chips that have them.
inline constexpr int64_t kWaveLanes = 64;

/// A thread's copy of adjacent elements, by a load and a store or as a view.
struct RunCopy {
  BoxAccess source;
  BoxAccess target;

  int64_t getNumElements() const { return target.extents.back(); }
};
std::optional<RunCopy> matchRunCopy(Operation *op);

/// The bytes that each lane loads at once, if the target has this `alignment`
/// and the chip's loads have up to `widest` bytes. 0 if no size will do.
int64_t getLdsLoadBytes(const RunCopy &copy, int64_t alignment, int64_t widest);
int64_t getLdsLoadBytes(const ViewCopy &copy, int64_t alignment,
                        int64_t widest);

} // namespace smem::multibuffer

#endif // SMEM_LIB_MULTIBUFFER_TRANSFERS_H
