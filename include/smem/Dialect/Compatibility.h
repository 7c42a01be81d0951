//===- Compatibility.h - What depends on MLIR's version ---------*- C++ -*-===//
//
// Compilers pin a commit of LLVM, which may lie between two releases. So these
// ask what MLIR's classes and ops have, and not for its version.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_DIALECT_COMPATIBILITY_H
#define SMEM_DIALECT_COMPATIBILITY_H

#include "smem/Dialect/Interfaces.h"

#include "mlir/Interfaces/ControlFlowInterfaces.h"

namespace smem {

/// The block arguments or results that control brings values to.
ValueRange getSuccessorInputs(mlir::RegionBranchOpInterface op,
                              const mlir::RegionSuccessor &successor);

/// This op has no class after MLIR 22.
inline constexpr llvm::StringLiteral kBarrier0Name = "nvvm.barrier0";
inline bool isBarrier0(Operation *op) {
  return op->getName().getStringRef() == kBarrier0Name;
}

/// Makes an `nvvm.barrier` for `threads` threads.
Operation *createNamedBarrier(OpBuilder &builder, Location loc, Value id,
                              Value threads);

/// The attributes that belong to the definition of `op`: its properties, and
/// those whose names have no dialect as a prefix. By convention, a name that
/// starts with an underscore is a pass's mark.
SmallVector<mlir::NamedAttribute> getInherentAttributes(Operation *op);

/// For an upstream op that synchronises or is asynchronous: whether we know
/// what each of its inherent attributes means. If not, it may do less than its
/// name says, and must order nothing.
bool hasKnownForm(Operation *op);

/// Leaves what is safe to assume of an op without a known form. It ends no
/// access, and no wait ends those that it starts. Its events are those from
/// `first` on.
void weaken(SmallVectorImpl<AsyncEvent> &events, size_t first);
/// Such an op may still hold some threads until others arrive.
Sync weaken(Sync sync);

/// Whether `op` is a `gpu.barrier` at which all threads of the block wait, and
/// that orders their accesses to `space`, such as "workgroup" or "global".
bool isGpuBarrierFor(Operation *op, StringRef space);

} // namespace smem

#endif // SMEM_DIALECT_COMPATIBILITY_H
