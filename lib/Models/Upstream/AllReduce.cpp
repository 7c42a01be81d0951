//===- AllReduce.cpp - gpu.all_reduce with planned scratch ----------------===//
//
// Each 32 threads reduce by shuffles, and leave their result in the scratch.
// After a barrier every thread combines those, in the same order.
//
//===----------------------------------------------------------------------===//

#include "Attach.h"

#include "smem/Dialect/BlockBuilder.h"
#include "smem/Models/Model.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace smem;

/// A wider warp counts as several.
static constexpr uint32_t kLanes = 32;
static constexpr int64_t kMaxThreads = 1024;

/// The others are left to the stock lowering, and to a buffer of their own.
static bool isPlannable(gpu::AllReduceOp op, Model &model) {
  Operation *parent = op->getParentOp();
  bool isReachedByAll =
      op.getUniform() || (model.isFunction(parent) && model.isKernel(parent) &&
                          op->getBlock()->isEntryBlock());
  Region &body = op.getBody();
  return isReachedByAll && isTileElement(op.getType()) &&
         !op->getParentOfType<ConcurrentOpInterface>() &&
         (op.getOp() || (body.hasOneBlock() &&
                         llvm::all_of(body.front(), [](Operation &nested) {
                           return isPlainArithmetic(&nested);
                         })));
}

static int64_t getElementBytes(gpu::AllReduceOp op) {
  return static_cast<int64_t>(llvm::PowerOf2Ceil(
      llvm::divideCeil(op.getType().getIntOrFloatBitWidth(), 8)));
}

static Value combine(BlockBuilder &builder, gpu::AllReduceOp op, Value lhs,
                     Value rhs) {
  if (!op.getOp())
    return builder.combine(op.getBody(), {lhs}, {rhs}).front();
  return vector::makeArithReduction(
      builder, op.getLoc(), gpu::convertReductionKind(*op.getOp()), lhs, rhs);
}

/// Only the first of each 32 threads gets the result. The last warp of a block
/// may be short.
static Value reduceInWarp(BlockBuilder &builder, gpu::AllReduceOp op,
                          Value thread, Value threads) {
  Value width = builder.getNumber(kLanes);
  Value value = op.getValue();
  for (uint32_t distance = 1; distance < kLanes; distance *= 2) {
    Value other = builder.shuffle(value, gpu::ShuffleMode::XOR,
                                  builder.getNumber(distance), width)[0];
    Value exists = builder.compare(
        arith::CmpIPredicate::ult,
        builder.apply<arith::XOrIOp>(thread, distance), threads);
    other = builder.select(exists, {other}, {value})[0];
    value = builder.select(exists, {combine(builder, op, value, other)},
                           {value})[0];
  }
  return value;
}

static void lower(BlockBuilder &builder, gpu::AllReduceOp op, Value scratch) {
  Value partials = builder.view(
      scratch, 0, cast<MemRefType>(scratch.getType()).getNumElements(),
      builder.getIntegerType(8 * getElementBytes(op)));
  Value thread = builder.getThread();
  Value threads = builder.getNumThreads();
  Value own = reduceInWarp(builder, op, thread, threads);
  builder.unless(thread, kLanes - 1, [&] {
    Value warp = builder.toIndex(builder.apply<arith::DivUIOp>(thread, kLanes));
    Value bits =
        builder.resize(builder.toInteger(own), 8 * getElementBytes(op));
    memref::StoreOp::create(builder, bits, partials, warp);
  });
  gpu::BarrierOp::create(builder);

  auto load = [&](Value warp) {
    return builder.fromInteger(
        memref::LoadOp::create(builder, partials, builder.toIndex(warp)),
        op.getType());
  };
  Value first = load(builder.getNumber(0));
  Value one = builder.getNumber(1);
  Value warps = builder.apply<arith::DivUIOp>(
      builder.apply<arith::AddIOp>(threads, kLanes - 1), kLanes);
  auto loop = scf::ForOp::create(builder, one, warps, one, first);
  builder.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(builder, combine(builder, op, loop.getRegionIterArg(0),
                                        load(loop.getInductionVar())));
  builder.finish(loop.getResults());
}

namespace {

struct AllReduceModel
    : ScratchOpInterface::ExternalModel<AllReduceModel, gpu::AllReduceOp> {
  void getScratch(Operation *op, SmallVectorImpl<Scratch> &scratch) const {
    auto reduction = cast<gpu::AllReduceOp>(op);
    Model model(getWorkgroupSpace(op->getContext()));
    Operation *function = model.getFunctionOf(op);
    if (!function || !isPlannable(reduction, model))
      return;
    auto size = model.getBlockSize(function);
    int64_t threads =
        size ? std::min(llvm::product_of(*size), kMaxThreads) : kMaxThreads;
    int64_t bytes = getElementBytes(reduction);
    scratch.push_back(
        {llvm::divideCeilSigned(threads, int64_t{kLanes}) * bytes, bytes});
  }

  void attachScratch(Operation *op, OpBuilder &outer, ValueRange bytes) const {
    BlockBuilder builder(outer, op);
    lower(builder, cast<gpu::AllReduceOp>(op), bytes.front());
  }
};

} // namespace

void upstream::attachAllReduceModel(MLIRContext *context) {
  gpu::AllReduceOp::attachInterface<AllReduceModel>(*context);
}
