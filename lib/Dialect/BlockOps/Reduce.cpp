//===- Reduce.cpp - smem.reduce -------------------------------------------===//
//
// Each warp reduces what it has. If the axis spans several warps or blocks, an
// exchange gives each warp all their results, and it reduces again.
//
//===----------------------------------------------------------------------===//

#include "Exchange.h"

#include "smem/Dialect/SmemDialect.h"

using namespace mlir;
using namespace smem;

/// The warps' results go to lanes that would hold copies, and then to
/// registers.
static Exchange getGathering(ReduceOp op, const TileLayout &layout) {
  uint32_t axis = getDimensionMask(op.getTile(), op.getAxis());
  uint32_t spread = axis & (layout.warps.getMask() | layout.blocks.getMask());
  TileLayout gathered = layout.without(axis);
  for (uint32_t bit : LinearMap::fromMask(spread)) {
    auto *lane = llvm::find(gathered.lanes, 0U);
    (lane != gathered.lanes.end() ? *lane : gathered.registers.emplace_back()) =
        bit;
  }
  return {op, layout.without(axis & ~spread), gathered, op.getInputs()};
}

static Share reduceInWarp(BlockBuilder &builder, ReduceOp op, Share share) {
  uint32_t axis = getDimensionMask(op.getTile(), op.getAxis());
  for (uint32_t bit :
       LinearMap::fromMask(share.layout.registers.getMask() & axis)) {
    Share half{share.layout.without(bit)};
    for (uint32_t number : llvm::seq(half.layout.registers.getNumInputs())) {
      uint32_t element = half.layout.registers(number);
      half.registers.push_back(builder.combine(
          op.getCombiner(), share.at(element), share.at(element ^ bit)));
    }
    share = std::move(half);
  }

  const LinearMap &lanes = share.layout.lanes;
  for (uint32_t distance : LinearMap::fromMask(lanes.locate(axis))) {
    SmallVector<Value> own;
    for (const Tuple &tuple : share.registers)
      own.append(tuple);
    Value offset = builder.getNumber(distance);
    SmallVector<Value> received =
        builder.shuffle(own, gpu::ShuffleMode::XOR, offset,
                        builder.getNumber(lanes.getNumInputs()));
    ArrayRef<Value> rest = received;
    for (Tuple &tuple : share.registers) {
      Tuple other(rest.take_front(tuple.size()));
      rest = rest.drop_front(tuple.size());
      tuple = builder.combine(op.getCombiner(), tuple, other);
    }
  }
  share.layout = share.layout.without(lanes.getMask() & axis);
  return share;
}

BlockShape ReduceOp::getBlockShape() {
  return getNeededShape(expandVerified(getLayout(), getTile()));
}

void ReduceOp::getScratch(SmallVectorImpl<Scratch> &scratch) {
  addScratch(getGathering(*this, expandVerified(getLayout(), getTile())),
             scratch);
}

void ReduceOp::attachScratch(OpBuilder &outerBuilder, ValueRange bytes) {
  BlockBuilder builder(outerBuilder, *this);
  TileLayout layout = expandVerified(getLayout(), getTile());
  Share share = Share::split(builder, layout, getInputs());
  share = reduceInWarp(builder, *this, std::move(share));
  share = getGathering(*this, layout).apply(builder, share, getOnly(bytes));
  share = reduceInWarp(builder, *this, std::move(share));
  builder.finish(share.join(builder, getBroadcast() ? layout.registers
                                                    : share.layout.registers));
}
