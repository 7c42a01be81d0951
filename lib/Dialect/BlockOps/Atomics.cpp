//===- Atomics.cpp - smem.atomic_rmw and smem.atomic_cas ------------------===//

#include "Exchange.h"

#include "smem/Dialect/SmemDialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace smem;

static int64_t getBytes(Value result) {
  return result.getType().getIntOrFloatBitWidth() / 8;
}

static void addResultScratch(Value result, SmallVectorImpl<Scratch> &scratch) {
  if (!result.use_empty())
    scratch.push_back({getBytes(result), getBytes(result)});
}

/// The first thread runs `update`, and the others load its result.
static void lowerAtomic(BlockBuilder &builder, Value scratch,
                        function_ref<Value()> update) {
  Value result = builder.op->getResult(0);
  Value slot, zero;
  if (scratch) {
    slot = builder.view(scratch, 0, getBytes(result), result.getType());
    zero = arith::ConstantIndexOp::create(builder, 0);
  }
  builder.unless(builder.getThread(), ~0U, [&] {
    Value old = update();
    if (slot)
      memref::StoreOp::create(builder, old, slot, zero);
  });
  if (!slot)
    return builder.op->erase();
  gpu::BarrierOp::create(builder);
  builder.finish(memref::LoadOp::create(builder, slot, zero).getResult());
}

BlockShape smem::AtomicRMWOp::getBlockShape() { return {}; }

Uniformity smem::AtomicRMWOp::getUniformity() {
  return Uniformity::FromOperands;
}

void smem::AtomicRMWOp::getScratch(SmallVectorImpl<Scratch> &scratch) {
  addResultScratch(getResult(), scratch);
}

void smem::AtomicRMWOp::attachScratch(OpBuilder &outerBuilder,
                                      ValueRange bytes) {
  BlockBuilder builder(outerBuilder, *this);
  lowerAtomic(builder, getOnly(bytes), [&]() -> Value {
    return memref::AtomicRMWOp::create(builder, getKind(), getValue(),
                                       getMemref(), getIndices());
  });
}

BlockShape AtomicCASOp::getBlockShape() { return {}; }

Uniformity AtomicCASOp::getUniformity() { return Uniformity::FromOperands; }

void AtomicCASOp::getScratch(SmallVectorImpl<Scratch> &scratch) {
  addResultScratch(getResult(), scratch);
}

void AtomicCASOp::attachScratch(OpBuilder &outerBuilder, ValueRange bytes) {
  BlockBuilder builder(outerBuilder, *this);
  lowerAtomic(builder, getOnly(bytes), [&]() -> Value {
    auto update =
        memref::GenericAtomicRMWOp::create(builder, getMemref(), getIndices());
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&update.getRegion().front());
    Value old = update.getCurrentValue();
    Value isEqual =
        builder.compare(arith::CmpIPredicate::eq, old, getExpected());
    memref::AtomicYieldOp::create(
        builder, builder.select(isEqual, {getValue()}, {old}).front());
    return update;
  });
}
