//===- Convert.cpp - smem.indices and smem.convert_layout -----------------===//

#include "Exchange.h"

#include "smem/Dialect/SmemDialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace smem;

BlockShape IndicesOp::getBlockShape() {
  return getNeededShape(expandVerified(getLayout(), getTile()));
}

void IndicesOp::getScratch(SmallVectorImpl<Scratch> &) {}

void IndicesOp::attachScratch(OpBuilder &outerBuilder, ValueRange) {
  BlockBuilder builder(outerBuilder, *this);
  TileLayout layout = expandVerified(getLayout(), getTile());
  LinearMap dimension =
      LinearMap::fromMask(getDimensionMask(getTile(), getDim()));
  LinearMap byHolder = dimension.locateAfter(layout.getHolders());
  SmallVector<int64_t> byRegister;
  for (uint32_t number : llvm::seq(layout.registers.getNumInputs()))
    byRegister.push_back(dimension.locate(layout.registers(number)));

  Value first =
      builder.toIndex(builder.apply(byHolder, builder.getHolder(layout)));
  Value firsts = vector::BroadcastOp::create(builder, getType(), first);
  Value steps = arith::ConstantOp::create(
      builder, builder.getIndexVectorAttr(byRegister));
  builder.finish(builder.apply<arith::AddIOp>(firsts, steps));
}

static Exchange getExchange(ConvertLayoutOp op) {
  return {op, expandVerified(op.getFrom(), op.getTile()),
          expandVerified(op.getTo(), op.getTile()), op.getSource()};
}

BlockShape ConvertLayoutOp::getBlockShape() {
  return getNeededShape(expandVerified(getFrom(), getTile()));
}

void ConvertLayoutOp::getScratch(SmallVectorImpl<Scratch> &scratch) {
  addScratch(getExchange(*this), scratch);
}

void ConvertLayoutOp::attachScratch(OpBuilder &outerBuilder, ValueRange bytes) {
  BlockBuilder builder(outerBuilder, *this);
  Share share =
      Share::split(builder, expandVerified(getFrom(), getTile()), getSource());
  share = getExchange(*this).apply(builder, share, getOnly(bytes));
  builder.finish(
      share.join(builder, expandVerified(getTo(), getTile()).registers));
}
