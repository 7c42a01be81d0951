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

/// Synchronising ops that only some versions have, and so are known by name.
inline constexpr llvm::StringLiteral kBarrier0Name = "nvvm.barrier0";
inline constexpr llvm::StringLiteral kReducingBarrierName =
    "nvvm.barrier.reduction";
inline constexpr llvm::StringLiteral kSignallingStoreName =
    "nvvm.store.async.shared";

inline bool isBarrier0(Operation *op) {
  return op->getName().getStringRef() == kBarrier0Name;
}
/// If it has two operands, the first is the barrier's id.
inline bool isReducingBarrier(Operation *op) {
  return op->getName().getStringRef() == kReducingBarrierName;
}

/// The axis of a `rocdl.workgroup.dim` op, which is gone after MLIR 22.
std::optional<unsigned> getRocdlBlockDimAxis(Operation *op);

/// Where `gpu.func` and `gpu.launch` count their workgroup attributions. Its
/// accessor is renamed after MLIR 22.
inline constexpr llvm::StringLiteral kNumAttributionsAttr =
    "workgroup_attributions";

/// The workgroup attributions of a `gpu.func` or a `gpu.launch`. After MLIR 22,
/// the op's method of that name gives their number.
template <typename Op>
ArrayRef<mlir::BlockArgument> getWorkgroupBuffers(Op op) {
  return op.getBody()
      .getArguments()
      .drop_back(op.getPrivateAttributions().size())
      .take_back(op.getNumWorkgroupAttributions());
}

template <typename Patterns, typename Lowering>
using LowersMultiReductionsAtOnce =
    decltype(populateVectorMultiReductionLoweringPatterns(
        std::declval<Patterns &>(), std::declval<Lowering>()));

/// Adds the patterns that lower `vector.multi_reduction`, which come in three
/// sets after MLIR 22.
template <typename Patterns, typename Lowering>
void addMultiReductionPatterns(Patterns &patterns, Lowering lowering) {
  if constexpr (llvm::is_detected<LowersMultiReductionsAtOnce, Patterns,
                                  Lowering>::value) {
    populateVectorMultiReductionLoweringPatterns(patterns, lowering);
  } else {
    populateVectorMultiReductionReorderPatterns(patterns, lowering);
    populateVectorMultiReductionFlatteningPatterns(patterns, lowering);
    populateVectorMultiReductionUnrollingPatterns(patterns, lowering);
  }
}

/// Makes an `nvvm.barrier` for `threads` threads.
Operation *createNamedBarrier(OpBuilder &builder, Location loc, Value id,
                              Value threads);

/// Whether `nvvm.barrier` has the reduction that `makeBarriersParsable` is for.
bool hasAmbiguousBarrierSyntax();

} // namespace smem

#endif // SMEM_DIALECT_COMPATIBILITY_H
