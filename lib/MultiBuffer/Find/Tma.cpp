//===- Tma.cpp - Prove that a fill by TMA has the plain form --------------===//

#include "Find/Find.h"
#include "Transfers.h"
#include "smem/Models/Counters.h"
#include "smem/Models/Drains.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

static bool isOnlyForLoads(Value group) {
  using namespace nvgpu;
  return group.getDefiningOp<MBarrierCreateOp>() &&
         llvm::all_of(group.getUsers(), [](Operation *user) {
           auto load = dyn_cast<TmaAsyncLoadOp>(user);
           return load ? !load.getMulticastMask()
                       : isa<MBarrierArriveExpectTxOp, MBarrierInitOp,
                             MBarrierTryWaitParityOp>(user) ||
                             isOnlyInvalidated(user);
         });
}

bool multibuffer::waitsForOwnLoads(Operation *op) {
  auto wait = dyn_cast<nvgpu::MBarrierTryWaitParityOp>(op);
  return wait && isOnlyForLoads(wait.getBarriers());
}

/// Whether every thread finds the same `value` in each iteration.
static bool isInvariant(const LoopContext &context, Value value) {
  if (!value || !context.isInside(value))
    return true;
  Operation *op = value.getDefiningOp();
  return op && op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isInvariant(context, operand);
         });
}

static bool areOtherConstants(Value a, Value b) {
  std::optional<int64_t> one = getConstantIntValue(a),
                         other = getConstantIntValue(b);
  return one && other && one != other;
}

/// The ring gets mbarriers of its own, which expect one arrival. So exactly one
/// thread must start the loads. That holds if each iteration waits for one
/// mbarrier with a count of 1, at which nothing else arrives.
MaybeObjection multibuffer::planTma(const LoopContext &context, Fill &fill) {
  using namespace nvgpu;
  auto first = cast<TmaAsyncLoadOp>(fill.writes.front().op);
  auto isOnBarrier = [&](auto op) {
    return op && op.getBarriers() == first.getBarriers() &&
           isComputedAlike(op.getMbarId(), first.getMbarId());
  };
  auto goesWithFirst = [&](auto op) {
    return isOnBarrier(op) && op->getBlock() == first->getBlock() &&
           op.getPredicate() == first.getPredicate();
  };
  bool isSimple =
      isOnlyForLoads(first.getBarriers()) &&
      !context.isInside(first.getBarriers()) &&
      isInvariant(context, first.getPredicate()) &&
      isAgreed(context.analysis.model, first.getMbarId(), [&](Value value) {
        return context.analysis.uniformity.isUniform(value);
      });
  for (const FillWrite &write : fill.writes)
    isSimple &= goesWithFirst(dyn_cast<TmaAsyncLoadOp>(write.op)) &&
                getMemRefType(write.target).hasStaticShape() &&
                getElementBytes(write.target) != 0;
  for (Operation *op = first->getParentOp(); op != context.loop;
       op = op->getParentOp())
    isSimple &= isa<scf::IfOp>(op) && isInvariant(context, op->getOperand(0));
  bool isWaitedFor = false;
  for (Operation *user : first.getBarriers().getUsers()) {
    if (auto init = dyn_cast<MBarrierInitOp>(user))
      isSimple &= isConstantIntValue(init.getCount(), 1);
    if (auto arrival = dyn_cast<MBarrierArriveExpectTxOp>(user);
        arrival && context.getStatement(user) &&
        !areOtherConstants(arrival.getMbarId(), first.getMbarId()))
      isSimple &=
          goesWithFirst(arrival) && !std::exchange(fill.expectation, user);
    isWaitedFor |= isOnBarrier(dyn_cast<MBarrierTryWaitParityOp>(user)) &&
                   user->getBlock() == context.getBody() &&
                   context.getStatement(first)->isBeforeInBlock(user) &&
                   user->isBeforeInBlock(fill.firstUse);
  }
  if (!isSimple || !isWaitedFor || !fill.expectation)
    return Objection{
        "an op is not part of the plain form of a fill by TMA, in which one "
        "thread announces the bytes and starts the loads, and all threads then "
        "wait for that mbarrier",
        first};
  auto isOtherWrite = [&](Operation *op) {
    return !isa<TmaAsyncLoadOp>(op) &&
           llvm::any_of(op->getOperands(),
                        [&](Value value) { return fill.root.holds(value); });
  };
  if (Operation *write = context.dependences.findWrite(
          context.loop, first.getDst(), isOtherWrite))
    return Objection{"an op writes a buffer that TMA fills", write};
  return std::nullopt;
}
