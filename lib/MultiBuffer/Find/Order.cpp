//===- Order.cpp - Prove that the writes of a fill need no order ----------===//

#include "Find/Addresses.h"
#include "Find/Find.h"
#include "Transfers.h"
#include "smem/Models/Linkage.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

/// Whether `statement` may order the accesses of different threads.
static bool maySynchronize(Model &model, Operation *statement) {
  return containsOp(statement, [&](Operation *op) {
    if (auto sync = dyn_cast<SyncOpInterface>(op))
      return sync.getSync() != Sync::ProxyFence;
    return isa<BlockOpInterface, CallOpInterface, gpu::AllReduceOp>(op) ||
           model.isUnknown(op);
  });
}

static bool hasBarrierBetween(Model &model, Operation *first, Operation *last) {
  for (Operation *op = first; op != last; op = op->getNextNode())
    if (maySynchronize(model, op))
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

static bool isAsynchronous(const FillWrite &write) {
  return isa<AsyncOpInterface>(write.op) ||
         getWidestCopy(write) >= kMinCopyBytes;
}

/// Keeps the barriers between the writes before `start`, the statement of the
/// first copy. Says whether one after it has ordered different threads.
static bool placeBarriers(const LoopContext &context, Operation *start,
                          Fill &fill) {
  bool losesBarrier = false;
  for (auto [before, write] :
       llvm::zip(fill.writes, llvm::drop_begin(fill.writes))) {
    Operation *previous = context.getStatement(before.op);
    Operation *statement = context.getStatement(write.op);
    bool hasBarrier =
        hasBarrierBetween(context.analysis.model, previous, statement);
    if (start->isBeforeInBlock(statement))
      losesBarrier |= hasBarrier;
    else if (hasBarrier || (write.isCooperative && previous != statement))
      fill.afterBarrier.push_back(statement);
  }
  return losesBarrier;
}

/// Leaves one of each set of `writes` that have the same bytes, and keep their
/// order all the same: as alternatives, or since the earlier is synchronous.
static SmallVector<const FillWrite *> dropTwins(FillAddresses &addresses,
                                                ArrayRef<FillWrite> writes) {
  SmallVector<SmallVector<const FillWrite *, 2>> sets;
  for (const FillWrite &write : writes) {
    auto precedes = [&](const FillWrite *earlier) {
      return (insideMutuallyExclusiveRegions(earlier->op, write.op) ||
              (!isAsynchronous(*earlier) && !write.isCooperative)) &&
             addresses.areAlike(*earlier, write);
    };
    auto *set = llvm::find_if(sets, [&](ArrayRef<const FillWrite *> twins) {
      return llvm::all_of(twins, precedes);
    });
    (set == sets.end() ? sets.emplace_back() : *set).push_back(&write);
  }
  return llvm::map_to_vector(sets, [](const auto &set) { return set.front(); });
}

static bool runsAtMostOnce(const LoopContext &context, const FillWrite &write) {
  Operation *op = getWithMask(write.op)->getParentOp();
  while (isa<scf::IfOp>(op))
    op = op->getParentOp();
  return op == context.loop;
}

/// An asynchronous copy may land after any later write, so no later write may
/// reach its bytes.
MaybeObjection multibuffer::checkOrder(const LoopContext &context,
                                       FillAddresses &addresses, Fill &fill) {
  for (const FillWrite &write : fill.writes)
    if (Operation *statement = context.getStatement(write.op);
        maySynchronize(context.analysis.model, statement))
      return Objection{"an op of the fill may synchronise threads", statement};
  Operation *start =
      context.getStatement(llvm::find_if(fill.writes, isAsynchronous)->op);
  bool acrossThreads = placeBarriers(context, start, fill);
  ArrayRef<FillWrite> later =
      ArrayRef(fill.writes).drop_until([&](const FillWrite &write) {
        return context.getStatement(write.op) == start;
      });

  // The author's own copies have no order to lose, unless they are waited for.
  auto isAuthors = [](const FillWrite &write) {
    return isa<amdgpu::GatherToLDSOp, nvgpu::DeviceAsyncCopyOp>(write.op);
  };
  if (llvm::all_of(later, isAuthors) &&
      !waitsWithin(start, context.getStatement(later.back().op)))
    return std::nullopt;
  SmallVector<const FillWrite *> distinct = dropTwins(addresses, later);
  if ((distinct.size() == 1 && runsAtMostOnce(context, *distinct.front())) ||
      addresses.areDisjoint(distinct, acrossThreads))
    return std::nullopt;
  return Objection{
      std::string("the fill is not proven to write each byte only once, and "
                  "asynchronous copies land in any order") +
      (context.analysis.function.blockSize ? ""
                                           : "; declare known_block_size")};
}
