//===- Rewrite.h - The parts of a loop's rewriting --------------*- C++ -*-===//
//
// MLIR's `multiBuffer` gives every use in an iteration the same slot, and its
// loop pipeliner wants constant stages for whole statements, which it must be
// able to predicate one by one. A fill here may be a part of a statement, and
// needs a slot of its own. So neither is used.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_MULTIBUFFER_REWRITE_REWRITE_H
#define SMEM_LIB_MULTIBUFFER_REWRITE_REWRITE_H

#include "Fills.h"
#include "Rewrite/RingBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace smem::multibuffer {

//===--- Slots ------------------------------------------------------------===//

/// Where in a buffer of bytes a slot starts.
struct Slot {
  Value bytes;
  Value shift;
};

/// A new buffer of `count` slots.
Value allocateSlots(RingBuilder &builder, const Fill &fill, int64_t count);

/// Makes `statements`, which stand in one block, use `slot` for `root`.
void redirect(ArrayRef<Operation *> statements, const BufferRoot &root,
              mlir::MemRefType type, Slot slot);

/// Erases all that uses `value`, directly or not.
void eraseUsers(Value value);
/// Erases `buffer` if nothing but its deallocation is left of its uses.
void eraseIfUnused(Value buffer);

//===--- Asynchronous copies ----------------------------------------------===//

/// These replace `op`, a copy of the op of `write`, by asynchronous copies.
void convertToCpAsync(Operation *op, const FillWrite &write);
void convertToLdsLoads(Operation *op, const FillWrite &write,
                       CopyEngine engine);

/// LLVM counts the loads to LDS too, and waits for more of them if some stand
/// in a loop. Every thread runs `loop` exactly `count` times.
void unrollLoads(mlir::scf::ForOp loop, int64_t count);

/// A barrier that leaves the latest `pending` loads to LDS in flight.
Operation *createLdsBarrier(RingBuilder &builder, int64_t pending);

/// An mbarrier for each slot of a ring that TMA fills.
class SlotBarriers {
public:
  /// A barrier must follow.
  SlotBarriers(RingBuilder &builder, Location ring, int64_t depth);

  /// Makes `loads`, the copies of a fill's, signal that of `iteration`.
  void takeOver(ArrayRef<Operation *> loads, Value iteration) const;
  void wait(RingBuilder &builder, Value iteration) const;
  /// A barrier must come before.
  void invalidate(RingBuilder &builder) const;

private:
  int64_t depth;
  Value group;
  Value isLeader;
};

/// Takes the loads of `fill` out of what the author's mbarrier waits for.
void releaseMBarrier(const Fill &fill);
/// If no load is left to signal that mbarrier, and only `loop` uses it: the op
/// that arrives there.
Operation *getIdleArrival(Value mbarriers, Operation *loop);

//===--- Loops ------------------------------------------------------------===//

struct RingChoice {
  Fill fill;
  int64_t depth;
};

struct PipelinedLoop {
  mlir::scf::ForOp op;
  /// The new barrier of the body, and the waits and fills around it.
  Operation *barrier;
  DenseSet<Operation *> added;
  /// The barrier after the loop, if there is one. Else where one would go.
  Operation *end;
  /// Those that the TMA loads have signalled before.
  llvm::SetVector<Value> authorsMBarriers;
  /// The allocations of all rings.
  SmallVector<Value> slots;
  /// After so many iterations, all slots are in the same places again.
  int64_t period = 1;
};

/// Replaces `loop`. What it leaves unused is still to be erased.
PipelinedLoop pipelineLoop(Operation *loop, ArrayRef<RingChoice> choices,
                           CopyEngine engine);

/// Removes the barriers and waits that the new ones make needless.
void removeNeedlessSync(Operation *kernel, const PipelinedLoop &loop);

} // namespace smem::multibuffer

#endif // SMEM_LIB_MULTIBUFFER_REWRITE_REWRITE_H
