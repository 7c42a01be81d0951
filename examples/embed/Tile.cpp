//===- Tile.cpp - What the ops tell the planner, and their lowering -------===//

#include "Tile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include "TileDialect.cpp.inc"
#define GET_OP_CLASSES
#include "TileOps.cpp.inc"

using namespace mlir;
using namespace tile;

using smem::AsyncEvent;

static constexpr int64_t kThreads = 64;
static constexpr int64_t kElementBytes = 4;
static constexpr llvm::StringLiteral kQueue = "tile.copies";

void TileDialect::initialize() {
  addOperations<BroadcastOp, CopyOp, ReverseOp, WaitOp>();
}

//===--- An asynchronous copy ---------------------------------------------===//

/// Nothing has happened by the time that the op returns.
void CopyOp::getBufferEffects(SmallVectorImpl<smem::BufferEffect> &) {}

void CopyOp::getAsyncEvents(SmallVectorImpl<AsyncEvent> &events) {
  events.push_back({AsyncEvent::Kind::Read, kQueue, getSource()});
  events.push_back({AsyncEvent::Kind::Write, kQueue, getTarget()});
}

void WaitOp::getAsyncEvents(SmallVectorImpl<AsyncEvent> &events) {
  events.push_back({AsyncEvent::Kind::Commit, kQueue});
  events.push_back({AsyncEvent::Kind::WaitGroups, kQueue});
}

static Value getThread(ImplicitLocOpBuilder &builder) {
  return gpu::ThreadIdOp::create(builder, gpu::Dimension::x);
}

void tile::lowerCopies(Operation *top) {
  auto token = nvgpu::DeviceAsyncTokenType::get(top->getContext());
  top->walk([&](CopyOp copy) {
    ImplicitLocOpBuilder builder(copy.getLoc(), copy);
    Value thread = getThread(builder);
    nvgpu::DeviceAsyncCopyOp::create(builder, token, copy.getTarget(), thread,
                                     copy.getSource(), thread,
                                     builder.getIndexAttr(1), nullptr, nullptr);
    copy.erase();
  });
  top->walk([&](WaitOp wait) {
    ImplicitLocOpBuilder builder(wait.getLoc(), wait);
    Value group =
        nvgpu::DeviceAsyncCreateGroupOp::create(builder, token, ValueRange());
    nvgpu::DeviceAsyncWaitOp::create(builder, group, nullptr);
    wait.erase();
  });
}

//===--- Scratch, by interface and by callback ----------------------------===//

static Value viewAsFloats(ImplicitLocOpBuilder &builder, Value bytes) {
  auto type = cast<MemRefType>(bytes.getType());
  auto floats =
      type.clone({type.getNumElements() / kElementBytes}, builder.getF32Type());
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  return memref::ViewOp::create(builder, floats, bytes, zero, ValueRange());
}

/// The op orders its own accesses. The planner orders those around it.
static void replaceByLoad(ImplicitLocOpBuilder &builder, Operation *op,
                          Value floats, Value index) {
  gpu::BarrierOp::create(builder);
  op->replaceAllUsesWith(memref::LoadOp::create(builder, floats, index));
  op->erase();
}

void ReverseOp::getScratch(SmallVectorImpl<smem::Scratch> &scratch) {
  scratch.push_back({kThreads * kElementBytes});
}

void ReverseOp::attachScratch(OpBuilder &builder, ValueRange bytes) {
  ImplicitLocOpBuilder here(getLoc(), builder);
  Value floats = viewAsFloats(here, bytes.front());
  Value thread = getThread(here);
  memref::StoreOp::create(here, getValue(), floats, thread);
  Value last = arith::ConstantIndexOp::create(here, kThreads - 1);
  replaceByLoad(here, *this, floats, arith::SubIOp::create(here, last, thread));
}

static void lowerBroadcast(OpBuilder &outer, Operation *op, ValueRange bytes) {
  ImplicitLocOpBuilder builder(op->getLoc(), outer);
  Value floats = viewAsFloats(builder, bytes.front());
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value isFirst = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                        getThread(builder), zero);
  scf::IfOp::create(builder, isFirst, [&](OpBuilder &then, Location loc) {
    memref::StoreOp::create(then, loc, op->getOperand(0), floats, zero);
    scf::YieldOp::create(then, loc);
  });
  replaceByLoad(builder, op, floats, zero);
}

smem::ScratchCallbacks tile::getScratchCallbacks() {
  return {[](Operation *op, SmallVectorImpl<smem::Scratch> &scratch) {
            if (isa<BroadcastOp>(op))
              scratch.push_back({kElementBytes, /*alignment=*/kElementBytes});
          },
          lowerBroadcast};
}
