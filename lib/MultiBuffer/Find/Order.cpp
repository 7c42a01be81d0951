//===- Order.cpp - Prove that the writes of a fill need no order ----------===//

#include "Find/Addresses.h"
#include "Find/Find.h"
#include "Transfers.h"
#include "smem/Models/Linkage.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

static bool hasBarrierBetween(Operation *first, Operation *last) {
  for (Operation *op = first; op != last; op = op->getNextNode())
    if (containsOp(op, isBlockBarrier))
      return true;
  return false;
}

/// Whether the ops of the body from `first` to `last` may wait for a copy.
static bool waitsWithin(Operation *first, Operation *last) {
  auto isWait = [](Operation *op) {
    SmallVector<AsyncEvent> events;
    if (auto async = dyn_cast<AsyncOpInterface>(op))
      async.getAsyncEvents(events);
    return isa<CallOpInterface>(op) ||
           llvm::any_of(events, [](const AsyncEvent &event) {
             return event.kind == AsyncEvent::Kind::WaitGroups;
           });
  };
  return llvm::any_of(
      llvm::make_range(first->getIterator(), ++last->getIterator()),
      [&](Operation &op) { return containsOp(&op, isWait); });
}

/// An asynchronous copy may land after any later write, so no later write may
/// reach its bytes.
MaybeObjection multibuffer::checkOrder(const LoopContext &context,
                                       FillAddresses &addresses, Fill &fill) {
  auto isAsync = [](const FillWrite &write) {
    return isa<AsyncOpInterface>(write.op) ||
           getWidestCopy(write) >= kMinCopyBytes;
  };
  Operation *start =
      context.getStatement(llvm::find_if(fill.writes, isAsync)->op);
  SmallVector<const FillWrite *> unordered;
  bool acrossThreads = false;
  Operation *previous = nullptr;
  for (const FillWrite &write : fill.writes) {
    Operation *statement = context.getStatement(write.op);
    if (containsOp(statement, isBlockBarrier))
      return Objection{"an op of the fill contains a barrier", statement};
    if (previous && previous != statement &&
        (hasBarrierBetween(previous, statement) || write.isCooperative)) {
      if (start->isBeforeInBlock(statement))
        acrossThreads |= hasBarrierBetween(previous, statement);
      else
        fill.afterBarrier.push_back(statement);
    }
    previous = statement;
    // One of two alternatives stands for both. So does a copy for a store that
    // has set its bytes just before.
    auto replaces = [&](const FillWrite *earlier) {
      return (insideMutuallyExclusiveRegions(earlier->op, write.op) ||
              (!isAsync(*earlier) && !write.isCooperative)) &&
             addresses.areAlike(*earlier, write);
    };
    if (statement->isBeforeInBlock(start))
      continue;
    if (!unordered.empty() && replaces(unordered.back()))
      unordered.pop_back();
    unordered.push_back(&write);
  }

  const FillWrite &last = fill.writes.back();
  bool runsOnce = unordered.size() == 1;
  for (Operation *op = getWithMask(last.op)->getParentOp(); op != context.loop;
       op = op->getParentOp())
    runsOnce &= isa<scf::IfOp>(op);
  // The author's own copies had no order to lose.
  bool isAuthors = llvm::all_of(unordered, [](const FillWrite *write) {
    return isa<amdgpu::GatherToLDSOp, nvgpu::DeviceAsyncCopyOp>(write->op);
  });
  if (runsOnce || (isAuthors && !waitsWithin(start, previous)) ||
      addresses.areDisjoint(unordered, acrossThreads))
    return std::nullopt;
  return Objection{
      std::string("the fill is not proven to write each byte only once, and "
                  "asynchronous copies land in any order") +
      (context.analysis.function.blockSize ? ""
                                           : "; declare known_block_size")};
}
