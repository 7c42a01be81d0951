//===- Tma.cpp - Fill a slot with TMA -------------------------------------===//
//
// Iteration i uses mbarrier i % depth of its ring, in phase i / depth. Rings
// share no mbarriers, since their depths may differ.
//
//===----------------------------------------------------------------------===//

#include "Rewrite/Rewrite.h"
#include "smem/Models/Drains.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;
using namespace mlir::nvgpu;
using namespace smem;
using namespace smem::multibuffer;

static int64_t getLoadedBytes(Operation *load) {
  Value tile = cast<TmaAsyncLoadOp>(load).getDst();
  return getMemRefType(tile).getNumElements() * getElementBytes(tile);
}

SlotBarriers::SlotBarriers(RingBuilder &builder, Location ring, int64_t depth)
    : depth(depth) {
  group = MBarrierCreateOp::create(
      builder, NameLoc::get(builder.getStringAttr("mbarriers"), ring),
      builder.getType<MBarrierGroupType>(
          getWorkgroupSpace(builder.getContext()), depth));
  isLeader = builder.compare(arith::CmpIPredicate::eq, builder.getThreadIndex(),
                             builder.getIndex(0));
  builder.branch(isLeader, [&] {
    for (int64_t slot : llvm::seq(depth))
      MBarrierInitOp::create(builder, group, builder.getIndex(1),
                             builder.getIndex(slot), /*predicate=*/nullptr);
    createProxyFence(builder, builder.getLoc());
  });
}

void SlotBarriers::takeOver(ArrayRef<Operation *> loads,
                            Value iteration) const {
  RingBuilder builder(loads.front());
  Value slot = builder.getRemainder(iteration, depth);
  int64_t bytes = llvm::sum_of(llvm::map_range(loads, getLoadedBytes));
  MBarrierArriveExpectTxOp::create(
      builder, group, builder.getIndex(bytes), slot,
      cast<TmaAsyncLoadOp>(loads.front()).getPredicate());
  for (Operation *op : loads) {
    cast<TmaAsyncLoadOp>(op).getBarriersMutable().assign(group);
    cast<TmaAsyncLoadOp>(op).getMbarIdMutable().assign(slot);
  }
}

void SlotBarriers::wait(RingBuilder &builder, Value iteration) const {
  // The lowering tries again after so many nanoseconds.
  constexpr int64_t kPatience = 1'000'000;
  Value phase = builder.getRemainder(builder.divide(iteration, depth), 2);
  Value isOdd =
      builder.compare(arith::CmpIPredicate::ne, phase, builder.getIndex(0));
  Value slot = builder.getRemainder(iteration, depth);
  MBarrierTryWaitParityOp::create(builder, group, isOdd,
                                  builder.getIndex(kPatience), slot);
}

void SlotBarriers::invalidate(RingBuilder &builder) const {
  constexpr unsigned kSharedSpace = 3;
  builder.branch(isLeader, [&] {
    for (int64_t slot : llvm::seq(depth)) {
      Value address = MBarrierGetOp::create(builder, builder.getI32Type(),
                                            group, builder.getIndex(slot));
      NVVM::MBarrierInvalOp::create(
          builder,
          LLVM::IntToPtrOp::create(
              builder, builder.getType<LLVM::LLVMPointerType>(kSharedSpace),
              address));
    }
  });
}

void multibuffer::releaseMBarrier(const Fill &fill) {
  auto expectation = cast<MBarrierArriveExpectTxOp>(fill.expectation);
  RingBuilder builder(expectation);
  for (const FillWrite &write : fill.writes)
    expectation.getTxcountMutable().assign(
        builder.add(expectation.getTxcount(), -getLoadedBytes(write.op)));
}

Operation *multibuffer::getIdleArrival(Value mbarriers, Operation *loop) {
  auto arrivals = llvm::filter_to_vector(
      mbarriers.getUsers(), llvm::IsaPred<MBarrierArriveExpectTxOp>);
  bool isIdle = llvm::all_of(mbarriers.getUsers(), [&](Operation *user) {
    return isa<MBarrierInitOp, MBarrierGetOp>(user) ||
           (!isa<TmaAsyncLoadOp>(user) && loop->isAncestor(user));
  });
  return isIdle && arrivals.size() == 1 ? arrivals.front() : nullptr;
}
