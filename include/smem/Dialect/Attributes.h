//===- Attributes.h - The attributes that record a plan ---------*- C++ -*-===//
//
// docs/plan-format.md says where each one stands.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_DIALECT_ATTRIBUTES_H
#define SMEM_DIALECT_ATTRIBUTES_H

#include "smem/Dialect/Names.h"

namespace smem {

// On a buffer, or on a call for its callee's frame.
inline constexpr llvm::StringLiteral kOffsetAttr = "smem.offset";
inline constexpr llvm::StringLiteral kSizeAttr = "smem.size";
inline constexpr llvm::StringLiteral kPinnedOffsetAttr = "smem.pinned_offset";
// On an op with several buffers.
inline constexpr llvm::StringLiteral kOffsetsAttr = "smem.offsets";
inline constexpr llvm::StringLiteral kSizesAttr = "smem.sizes";
// On an allocation that outlives its function: its key in `smem.places`.
inline constexpr llvm::StringLiteral kNameAttr = "smem.name";
// On an allocation that is a piece of hand-carved memory: the number of its
// pool within the function, and the byte of the pool at which it started.
inline constexpr llvm::StringLiteral kCarvedAttr = "smem.carved";
inline constexpr int64_t kDynamicPool = 0;

// On a buffer of a re-planned Triton module: where Triton had put it.
inline constexpr llvm::StringLiteral kTritonOffsetAttr = "smem.triton_offset";

// On a function or a launch.
inline constexpr llvm::StringLiteral kArenaSizeAttr = "smem.arena_size";
inline constexpr llvm::StringLiteral kLowerBoundAttr = "smem.lower_bound";
inline constexpr llvm::StringLiteral kTargetAttr = "smem.target";
inline constexpr llvm::StringLiteral kCapacityAttr = "smem.capacity";
inline constexpr llvm::StringLiteral kSpaceAttr = "smem.space";
inline constexpr llvm::StringLiteral kPlacesAttr = "smem.places";
inline constexpr llvm::StringLiteral kLoweredAttr = "smem.lowered";

// On a barrier or a fence that was added for a reuse hazard.
inline constexpr llvm::StringLiteral kInsertedAttr = "smem.inserted";
// On the global or the allocation that is the arena of lowered code.
inline constexpr llvm::StringLiteral kArenaAttr = "smem.arena";

// Set by users on an unknown op, or on a function with no body: it is done with
// its buffers when it returns, and neither waits for other threads nor signals.
inline constexpr llvm::StringLiteral kSynchronousAttr = "smem.synchronous";
// On a function, or any op around it: its plan uses no proof about rings,
// consumers, edge tiles or parts of buffers. On an allocation: none about its
// edge tiles, parts or pieces.
inline constexpr llvm::StringLiteral kConservativeAttr = "smem.conservative";
// Set by users on an `scf.forall` or an op around it: for the name of each of
// their mapping attributes, "blocks" or "threads".
inline constexpr llvm::StringLiteral kMappingLevelsAttr = "smem.mapping_levels";

// Set by users for smem-assign-spaces: on a buffer, an op, and an argument.
inline constexpr llvm::StringLiteral kMemoryAttr = "smem.memory";
inline constexpr llvm::StringLiteral kSlowOperandsAttr = "smem.slow_operands";
inline constexpr llvm::StringLiteral kConstantAttr = "smem.constant";
// Set by it: on a function; on the allocations and copies of one of its
// buffers; on a workspace; and on a branch that only the first call takes.
inline constexpr llvm::StringLiteral kAssignmentAttr = "smem.assignment";
inline constexpr llvm::StringLiteral kBufferAttr = "smem.buffer";
inline constexpr llvm::StringLiteral kWorkspaceAttr = "smem.workspace";
inline constexpr llvm::StringLiteral kFirstCallAttr = "smem.first_call";

// Set by users for smem-multi-buffer, on a buffer.
inline constexpr llvm::StringLiteral kStagesAttr = "smem.stages";
inline constexpr int64_t kMaxStages = 32;
// Set by it, on a kernel.
inline constexpr llvm::StringLiteral kRingsAttr = "smem.rings";

// On the arguments that smem-plan-host adds.
inline constexpr llvm::StringLiteral kSlabAttr = "smem.slab";
inline constexpr llvm::StringLiteral kSlabAlignmentAttr = "smem.slab_alignment";
inline constexpr llvm::StringLiteral kSlabTableAttr = "smem.slab_table";

/// No size, offset or alignment may exceed this, so that sums of them stay far
/// from overflow.
inline constexpr int64_t kMaxBytes = int64_t(1) << 40;

/// Checks that `attribute` is one of the above, with a value of its kind.
LogicalResult
verifyPlanAttribute(mlir::NamedAttribute attribute,
                    function_ref<mlir::InFlightDiagnostic()> emitError);

/// An attribute of an argument, or of the op that makes `value`.
Attribute getBufferAttr(Value value, StringRef name);

/// Checks that `alignment` is a power of two of at most `kMaxBytes`.
LogicalResult
verifyAlignment(int64_t alignment,
                function_ref<mlir::InFlightDiagnostic()> emitError);

} // namespace smem

#endif // SMEM_DIALECT_ATTRIBUTES_H
