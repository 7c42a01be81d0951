//===- Barriers.cpp - Remove what the new barrier makes needless ----------===//
//
// An author's barrier may order any memory, and not only the tiles. It goes if
// no access between it and the barrier before conflicts with one between it and
// the barrier after. Those may be in the previous and in the next iteration.
//
//===----------------------------------------------------------------------===//

#include "Dependences.h"
#include "Rewrite/Rewrite.h"
#include "smem/Dialect/OpForms.h"
#include "smem/Models/Drains.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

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
        body(loop.op->getRegion(0).front()), ignored(loop.added) {
    // All threads pass these just before the new barrier.
    for (Operation *op = loop.barrier->getPrevNode();
         isa_and_present<NVVM::FenceProxyOp>(op); op = op->getPrevNode())
      ignored.insert(op);
  }

  void removeMBarriers();
  void removeWaits();
  void moveProxyFences();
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
  /// These are in no interval.
  DenseSet<Operation *> ignored;
};

} // namespace

/// Some barriers order shared memory alone, and so cannot stand for others.
bool SyncRemover::ordersAll(Operation *op) const {
  return op == loop.barrier ||
         (isPlainBarrier(op) &&
          !isa<amdgpu::LDSBarrierOp, ROCDL::SBarrierOp>(op) &&
          (!isa<gpu::BarrierOp>(op) || isGpuBarrierFor(op, "global")));
}

void SyncRemover::add(Operation *statement, Interval &interval) {
  if (ignored.contains(statement))
    return;
  statement->walk([&](Operation *op) {
    if (isArithmetic(op) || isPlainBarrier(op) || ignored.contains(op))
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
    if (!isPlainBarrier(&op))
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

/// Whether `op` only commits or waits for copies, and for nothing else.
static bool isOnlyForCopies(Operation *op) {
  if (auto counters = dyn_cast<amdgpu::MemoryCounterWaitOp>(op))
    return getInherentAttributes(op).size() == 1 && counters.getLoad();
  return !isa_and_present<ROCDL::ROCDLDialect>(op->getDialect());
}

/// The author's commits and waits go if all copies of the loop have moved. The
/// new wait ends those from before the loop, so it must come in time for them.
/// On AMD it then also stands for a wait with other counters.
void SyncRemover::removeWaits() {
  bool hasNewWait = false, hasCopies = false;
  SmallVector<Operation *> waits;
  for (Operation &statement : body) {
    if (ignored.contains(&statement)) {
      hasNewWait |= !getCopyEvents(&statement).empty();
      continue;
    }
    statement.walk([&](Operation *op) {
      SmallVector<AsyncEvent, 0> events = getCopyEvents(op);
      hasCopies |= isa<CallOpInterface>(op) || model.isUnknown(op) ||
                   llvm::any_of(events, std::mem_fn(&AsyncEvent::buffer));
      if (!events.empty())
        waits.push_back(op);
    });
  }
  if (!hasNewWait || hasCopies)
    return;
  ignored.insert_range(waits);
  auto isEarly = [&](Operation *op) {
    return body.findAncestorOpInBlock(*op)->isBeforeInBlock(loop.barrier);
  };
  if (!waits.empty() && isEarly(waits.front())) {
    Interval between;
    for (Operation *op = body.findAncestorOpInBlock(*waits.front());
         op != loop.barrier; op = op->getNextNode())
      add(op, between);
    if (!between.isEmpty())
      return;
  }
  for (Operation *op : llvm::reverse(waits)) {
    if (!op->use_empty() || !(isEarly(op) || isOnlyForCopies(op)))
      continue;
    // Without its wait, this would be no barrier that we can remove.
    if (Operation *next = op->getNextNode();
        isa<ROCDL::SBarrierOp>(next) && isPlainBarrier(next))
      next->erase();
    op->erase();
  }
}

/// An mbarrier whose loads have all moved still shows the other threads what
/// its one thread has done before arriving.
void SyncRemover::removeMBarriers() {
  SmallVector<std::pair<Value, Operation *>> idle;
  for (Value mbarriers : loop.authorsMBarriers) {
    if (Operation *arrival = getIdleArrival(mbarriers, loop.op)) {
      idle.emplace_back(mbarriers, body.findAncestorOpInBlock(*arrival));
      ignored.insert_range(mbarriers.getUsers());
    }
  }
  llvm::erase_if(idle, [&](auto entry) {
    Interval before = getBefore(entry.second->getNextNode());
    return llvm::any_of(entry.first.getUsers(), [&](Operation *user) {
      return isa<nvgpu::MBarrierTryWaitParityOp>(user) &&
             (user->getBlock() != &body || conflict(before, getAfter(user)));
    });
  });
  for (Value mbarriers : llvm::make_first_range(idle)) {
    eraseUsers(mbarriers);
    mbarriers.getDefiningOp()->erase();
  }
}

/// A fence that showed a fill to wgmma can follow the new wait instead.
void SyncRemover::moveProxyFences() {
  Interval between;
  for (Operation *op = loop.barrier->getPrevNode(); op && between.isEmpty();) {
    Operation *current = std::exchange(op, op->getPrevNode());
    if (!isa<NVVM::FenceProxyOp>(current) || ignored.contains(current)) {
      add(current, between);
    } else if (Operation *last = loop.barrier->getPrevNode();
               last != current && last->getName() == current->getName() &&
               last->getAttrDictionary() == current->getAttrDictionary()) {
      current->erase();
    } else {
      current->moveBefore(loop.barrier);
    }
  }
}

void multibuffer::removeNeedlessSync(Operation *kernel,
                                     const PipelinedLoop &loop) {
  SyncRemover(kernel, loop).removeMBarriers();
  SyncRemover(kernel, loop).removeWaits();
  SyncRemover(kernel, loop).moveProxyFences();
  SyncRemover(kernel, loop).removeBarriers();
}
