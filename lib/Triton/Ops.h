//===- Ops.h - Triton's ops, types and attributes, by name ------*- C++ -*-===//
//
// Nothing here needs a dialect, not even `cf` or `arith`, so it serves any
// version of Triton, whichever MLIR that was built on.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_TRITON_OPS_H
#define SMEM_LIB_TRITON_OPS_H

#include "smem/Models/Linkage.h"

namespace smem::triton {

// On the module.
inline constexpr llvm::StringLiteral kSharedAttr = "ttg.shared";
inline constexpr llvm::StringLiteral kNumWarpsAttr = "ttg.num-warps";
// On an op with a buffer. Triton always writes the first, the second only for
// scratch and not in 3.6, and the third never.
inline constexpr llvm::StringLiteral kAllocationOffset = "allocation.offset";
inline constexpr llvm::StringLiteral kAllocationSize = "allocation.size";
inline constexpr llvm::StringLiteral kAllocationAlignment =
    "allocation.alignment";

/// The bit for shared memory in the `addrSpace` of a `ttg.barrier`.
inline constexpr int32_t kLocalAddressSpace = 1;

// The ops that only a `WorkingCopy` has.
inline constexpr llvm::StringLiteral kScratchOp = "ttg.smem.scratch";
inline constexpr llvm::StringLiteral kStateOp = "ttg.smem.state";
inline constexpr llvm::StringLiteral kOpaqueOp = "ttg.smem.opaque";
inline constexpr llvm::StringLiteral kGroupsOp = "ttg.smem.groups";
/// On an op there that has lost regions for which `mayVaryByThread` held.
inline constexpr llvm::StringLiteral kVariesAttr = "smem.varies";

/// What an op is to us.
enum class OpKind {
  Unknown,
  /// Has no buffer, and gives all threads the same scalars.
  Plain,
  /// As Plain, but may have scratch, which it is done with when it ends.
  Scratch,
  InlineAssembly,
  /// A barrier that lets some warps run ahead of the others.
  ConditionalBarrier,

  Function,
  Call,
  Return,
  Branch,
  ConditionalBranch,
  WarpSpecialize,
  Partitions,
  /// The regions of a `warp_specialize`, side by side.
  Groups,

  Allocate,
  /// The bytes through which specialized warps learn what to run.
  State,
  /// The scratch of an unknown op.
  Opaque,
  Deallocate,
  /// A view of some elements, of all elements, and of the same bytes.
  Index,
  Subview,
  Rearrange,
  Reinterpret,
  Select,
  Load,
  Store,
  Update,
  TensorAllocate,
  TensorLoad,
  TensorStore,
  TensorWait,

  Barrier,
  ProxyFence,
  Copy,
  CopyCommit,
  CopyWait,
  Wgmma,
  WgmmaWait,
  MbarrierInit,
  MbarrierInvalidate,
  MbarrierArrive,
  MbarrierWait,
  TmaLoad,
  TmaStore,
  TmaStoreWait,
  Tcgen05Mma,
  Tcgen05Copy,
  Tcgen05Commit,
};

OpKind getKind(mlir::OperationName name);
inline OpKind getKind(Operation *op) { return getKind(op->getName()); }

inline bool isAllocation(OpKind kind) {
  return kind == OpKind::Allocate || kind == OpKind::TensorAllocate;
}

/// Whether there is an op, and it has one of the names.
template <typename... Names>
bool isNamed(Operation *op, Names... names) {
  return op && ((op->getName().getStringRef() == names) || ...);
}

/// Whether `op`, or any op within it, is of `kind`.
bool contains(Operation *op, OpKind kind);

Operation *createOp(mlir::OpBuilder &builder, Location loc, StringRef name,
                    ValueRange operands, mlir::TypeRange results,
                    ArrayRef<mlir::NamedAttribute> properties = {});
Value createConstant(mlir::OpBuilder &builder, Location loc,
                     mlir::TypedAttr value);

/// An integer or boolean attribute or property, if it fits 64 bits.
std::optional<int64_t> getInteger(Operation *op, StringRef name);
void setI32(Operation *op, StringRef name, int64_t value);
/// Empty if there is none.
StringRef getString(Operation *op, StringRef name);
ArrayRef<int32_t> getArray(Operation *op, StringRef name);

/// The value of an integer or boolean `arith.constant`.
std::optional<int64_t> getConstant(Value value);

/// Whether `op` is a barrier, fence, commit or wait with an inherent attribute
/// that no supported Triton has. It then orders nothing.
bool hasUnknownAttribute(Operation *op);

/// Whether `op` is a barrier that orders the shared memory of all its warps.
bool isSharedBarrier(Operation *op);
/// Whether threads that give `op` the same scalars may get different ones.
bool mayVaryByThread(Operation *op);

/// The groups of operands; none if their sizes do not add up.
SmallVector<ValueRange> getOperandGroups(Operation *op);

/// The op that holds the partitions of a `warp_specialize`; null if that is
/// malformed.
Operation *getPartitions(Operation *warpSpecialize);
/// Triton 3.6 has them on the outer op, and later versions on the inner one.
ValueRange getCaptures(Operation *warpSpecialize);

bool isMemDesc(Type type);
/// As in `2x64x64xf16`.
StringRef getShapeText(Type descriptor);
/// As in `swizzled_shared`.
StringRef getLayoutName(Type descriptor);
Type replaceElementType(Type descriptor, Type element);
/// Of a tensor or a descriptor of numbers, padding aside; otherwise 0.
int64_t getDataBytes(Type type);
/// The extent of a descriptor's first dimension.
std::optional<int64_t> getLeadingExtent(Type descriptor);
/// The allocation of which `view` has all elements, if any.
Value getWholeBuffer(Value view);
/// Whether another layout may keep elements in the padding of an allocation,
/// which a store leaves as it was.
bool mayUsePadding(Value buffer);
/// What Triton aligns a descriptor's layout to, if we know the layout.
std::optional<int64_t> getLayoutAlignment(Type descriptor);

/// What the buffer of `op` is for, in the words of a kernel's author.
std::string describeBuffer(Operation *op);
bool holdsPipelineStages(Value buffer);
/// The parameter that `address`, a pointer or a descriptor, is made from.
StringRef nameArray(Value address);
/// The parameter that the buffer of `op` is filled from or emptied into, or
/// else the variable whose value it holds. May be empty.
StringRef nameContents(Operation *op);

} // namespace smem::triton

#endif // SMEM_LIB_TRITON_OPS_H
