//===- Find.h - The proofs that a fill may run ahead ------------*- C++ -*-===//

#ifndef SMEM_LIB_MULTIBUFFER_FIND_FIND_H
#define SMEM_LIB_MULTIBUFFER_FIND_FIND_H

#include "Dependences.h"
#include "Fills.h"
#include "Transfers.h"
#include "smem/Analysis/Liveness.h"

#include "mlir/Interfaces/LoopLikeInterface.h"

namespace smem::multibuffer {

/// A reason for a `Refusal`, with the op that it speaks of.
struct Objection {
  std::string reason;
  Operation *culprit = nullptr;
};
using MaybeObjection = std::optional<Objection>;

/// An `scf.for` or `affine.for` that all threads of a kernel run together.
struct LoopContext {
  const FunctionAnalysis &analysis;
  const Liveness &liveness;
  Dependences &dependences;
  CopyEngine engine;
  mlir::LoopLikeOpInterface loop;

  Block *getBody() const { return &loop->getRegion(0).front(); }
  /// The op of the body that is or holds `op`. Null outside the loop.
  Operation *getStatement(Operation *op) const {
    return getBody()->findAncestorOpInBlock(*op);
  }
  bool isInside(Value value) const {
    return loop->isAncestor(value.getParentBlock()->getParentOp());
  }
};

/// Describes the fill of a buffer, and proves that it may run ahead.
MaybeObjection readFill(const LoopContext &context, unsigned buffer,
                        std::optional<Fill> &fill);

/// Adds to `fill` the ops that its writes depend on, and proves that they give
/// the same results in an earlier iteration.
MaybeObjection addSlice(const LoopContext &context, Fill &fill);

/// Whether each iteration's fill writes the same bytes. It must have its slice,
/// which shows that no memory changes under it.
bool writesSameBytes(const LoopContext &context, const Fill &fill);

/// Proves that the target can make the writes of `fill` asynchronously, and
/// records how.
MaybeObjection planCopies(const LoopContext &context, Fill &fill);

//===--- The parts of `planCopies` ----------------------------------------===//

class FillAddresses;

MaybeObjection planTma(const LoopContext &context, Fill &fill);
/// Whether `op` waits for an mbarrier that only this block's TMA loads signal.
bool waitsForOwnLoads(Operation *op);

MaybeObjection planLdsLoads(const LoopContext &context,
                            FillAddresses &addresses, Fill &fill);

/// Some write of `fill` must be asynchronous.
MaybeObjection checkOrder(const LoopContext &context, FillAddresses &addresses,
                          Fill &fill);

/// For a write that copies a view: what all threads copy together.
ViewCopy getCopied(const FillWrite &write);
/// The bytes of the widest copy that can stand for a part of `write`. 0 if it
/// copies nothing from global memory.
int64_t getWidestCopy(const FillWrite &write);
Objection objectToNoCopy(Operation *write);

} // namespace smem::multibuffer

#endif // SMEM_LIB_MULTIBUFFER_FIND_FIND_H
