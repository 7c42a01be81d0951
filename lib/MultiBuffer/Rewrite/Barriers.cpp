//===- Barriers.cpp - Remove what the new barrier makes needless ----------===//
//
// An author's barrier may order any memory, and not only the tiles. It goes if
// no access between it and the barrier before conflicts with one between it and
// the barrier after. Those may be in the previous and in the next iteration.
//
//===----------------------------------------------------------------------===//

#include "Dependences.h"
#include "Rewrite/Rewrite.h"
#include "smem/Dialect/Compatibility.h"
#include "smem/Models/Drains.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

namespace {

/// What the threads do between two barriers.
struct Interval {
  SmallVector<MemoryAccess> accesses;
  /// It may conflict with any access, as a wait or a signal does.
  bool isOpaque = false;

  bool isEmpty() const { return accesses.empty() && !isOpaque; }
};

class SyncRemover {
public:
  SyncRemover(Operation *kernel, const PipelinedLoop &loop)
      : model(getWorkgroupSpace(kernel->getContext())),
        dependences(model, kernel), kernel(kernel), loop(loop),
        body(loop.op->getRegion(0).front()) {}

  void removeWaits();
  void removeBarriers();

private:
  bool ordersAll(Operation *op) const;
  void add(Operation *statement, Interval &interval);
  Interval getBefore(Operation *op);
  Interval getAfter(Operation *op);
  Interval getAfterLoop();
  bool conflict(const Interval &a, const Interval &b);
  SmallVector<AsyncEvent, 0> getCopyEvents(Operation *op);

  Model model;
  Dependences dependences;
  Operation *kernel;
  const PipelinedLoop &loop;
  Block &body;
};

} // namespace

/// Some barriers order shared memory alone, and so cannot stand for others.
bool SyncRemover::ordersAll(Operation *op) const {
  return op == loop.barrier ||
         (isBlockBarrier(op) &&
          !isa<amdgpu::LDSBarrierOp, ROCDL::SBarrierOp>(op) &&
          (!isa<gpu::BarrierOp>(op) || isGpuBarrierFor(op, "global")));
}

void SyncRemover::add(Operation *statement, Interval &interval) {
  if (loop.added.contains(statement))
    return;
  statement->walk([&](Operation *op) {
    if (isArithmetic(op) || isBlockBarrier(op))
      return;
    OpEffects effects = model.getEffects(op);
    interval.isOpaque |= effects.sync != Sync::None || !effects.async.empty() ||
                         effects.polls || isa<CallOpInterface>(op) ||
                         model.isUnknown(op);
    for (const MemoryAccess &access : dependences.getAccesses(op))
      if (!access.value || !isPrivateSpace(getSpaceOf(access.value.getType())))
        interval.accesses.push_back(access);
  });
}

/// Anything may have come before the loop.
Interval SyncRemover::getBefore(Operation *op) {
  Interval interval;
  while ((op = op->getPrevNode()) && !ordersAll(op))
    add(op, interval);
  interval.isOpaque |= !op;
  return interval;
}

Interval SyncRemover::getAfter(Operation *op) {
  Interval interval;
  while (!ordersAll(op = op->getNextNode() ? op->getNextNode() : &body.front()))
    add(op, interval);
  return interval;
}

Interval SyncRemover::getAfterLoop() {
  Interval interval;
  Operation *op = loop.end;
  while (op->getNextNode() && !ordersAll(op))
    add(op = op->getNextNode(), interval);
  interval.isOpaque |= !ordersAll(op) && !model.isReturn(op);
  return interval;
}

bool SyncRemover::conflict(const Interval &a, const Interval &b) {
  if (a.isEmpty() || b.isEmpty())
    return false;
  return a.isOpaque || b.isOpaque ||
         llvm::any_of(a.accesses, [&](const MemoryAccess &one) {
           return llvm::any_of(b.accesses, [&](const MemoryAccess &other) {
             return (one.writes || other.writes) &&
                    dependences.mayOverlap(one.value, other.value);
           });
         });
}

void SyncRemover::removeBarriers() {
  bool isLastRemoved = false;
  for (Operation &op : llvm::make_early_inc_range(body)) {
    if (!isBlockBarrier(&op))
      continue;
    if (&op != loop.barrier && !conflict(getBefore(&op), getAfter(&op))) {
      op.erase();
      isLastRemoved = true;
    } else if (ordersAll(&op)) {
      isLastRemoved = false;
    }
  }
  // That one also stood between the last iteration and what follows.
  if (isLastRemoved && conflict(getBefore(&body.back()), getAfterLoop())) {
    OpBuilder builder(kernel->getContext());
    builder.setInsertionPointAfter(loop.end);
    gpu::BarrierOp::create(builder, loop.op->getLoc());
  }
}

SmallVector<AsyncEvent, 0> SyncRemover::getCopyEvents(Operation *op) {
  SmallVector<AsyncEvent, 0> events;
  if (auto async = dyn_cast<AsyncOpInterface>(op))
    async.getAsyncEvents(events);
  llvm::erase_if(events, [](const AsyncEvent &event) {
    return event.queue != kCopyQueue && event.queue != kAmdLoadQueue;
  });
  return events;
}

/// The author's commits and waits go if all copies of the loop have moved. The
/// new wait ends those from before the loop, so it must come in time for them.
void SyncRemover::removeWaits() {
  SmallVector<Operation *> found;
  bool hasNewWait = false, hasWaited = false, isPast = false;
  for (Operation &op : body) {
    isPast |= &op == loop.barrier;
    bool isOwn = loop.added.contains(&op);
    if (!isOwn && containsOp(&op, [&](Operation *nested) {
          SmallVector<AsyncEvent, 0> events = getCopyEvents(nested);
          return isa<CallOpInterface>(nested) || model.isUnknown(nested) ||
                 llvm::any_of(events, std::mem_fn(&AsyncEvent::buffer)) ||
                 (nested != &op && !events.empty());
        }))
      return;
    if (!getCopyEvents(&op).empty()) {
      hasNewWait |= isOwn;
      auto counters = dyn_cast<amdgpu::MemoryCounterWaitOp>(op);
      if (!isOwn && !(counters && counters.getDs())) {
        found.push_back(&op);
        hasWaited = true;
      }
    } else if (hasWaited && !isPast) {
      Interval between;
      add(&op, between);
      if (!between.accesses.empty())
        return;
    }
  }
  if (hasNewWait)
    for (Operation *op : llvm::reverse(found))
      if (op->use_empty())
        op->erase();
}

void multibuffer::removeNeedlessSync(Operation *kernel,
                                     const PipelinedLoop &loop) {
  SyncRemover(kernel, loop).removeWaits();
  SyncRemover(kernel, loop).removeBarriers();
}
