//===- Asynchrony.cpp - Prove that a fill can be asynchronous -------------===//

#include "Find/Addresses.h"
#include "Find/Find.h"
#include "Transfers.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Counters.h"
#include "smem/Models/Linkage.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

//===--- Copies of views --------------------------------------------------===//

/// Stock tiling gives each thread the same subview of a tile's source and of
/// its buffer. If those cover the tile, we may choose how threads divide it.
static bool isDistributed(const LoopContext &context, FillAddresses &addresses,
                          const FillWrite &write, const ViewCopy &copy) {
  auto from = copy.source.getDefiningOp<memref::SubViewOp>();
  auto to = copy.target.getDefiningOp<memref::SubViewOp>();
  auto isSame = [](OpFoldResult a, OpFoldResult b) {
    return isEqualConstantIntOrValue(a, b) ||
           (isa<Value>(a) && isa<Value>(b) &&
            isComputedAlike(cast<Value>(a), cast<Value>(b)));
  };
  if (!from || !to || !to.getType().hasStaticShape() || !from.hasUnitStride() ||
      !to.hasUnitStride() || from.getStaticSizes() != to.getStaticSizes() ||
      !llvm::equal(from.getMixedOffsets(), to.getMixedOffsets(), isSame))
    return false;
  MemRefType whole = to.getSourceType();
  const UniformityInfo &uniformity = context.analysis.uniformity;
  return whole.hasStaticShape() && whole.isLastDimUnitStride() &&
         whole.getShape() == from.getSourceType().getShape() &&
         uniformity.isUniform(from.getSource()) &&
         uniformity.isUniform(to.getSource()) &&
         addresses.covers(write, whole.getNumElements() *
                                     getElementBytes(copy.target));
}

static void describeWrite(const LoopContext &context, FillAddresses &addresses,
                          bool isAlone, FillWrite &write) {
  if (std::optional<ViewCopy> copy = matchViewCopy(write.op)) {
    const UniformityInfo &uniformity = context.analysis.uniformity;
    write.isDistributed =
        isAlone && isDistributed(context, addresses, write, *copy);
    write.isCooperative = write.isDistributed || isa<CopyStartOp>(write.op) ||
                          (uniformity.isUniform(write.op->getBlock()) &&
                           uniformity.isUniform(copy->source) &&
                           uniformity.isUniform(copy->target));
  }
  write.alignment = addresses.getAlignment(write);
}

/// Stock promotion may clear a tile, and then copy all of it.
static void dropDeadWrites(const LoopContext &context, FillAddresses &addresses,
                           Fill &fill) {
  FillWrite last = fill.writes.back();
  describeWrite(context, addresses, /*isAlone=*/true, last);
  if (!last.isCooperative || last.op->getBlock() != context.getBody())
    return;
  auto isDead = [&, whole = getCopied(last).target](const FillWrite &write) {
    return isa<linalg::FillOp>(write.op) && write.target == whole;
  };
  for (const FillWrite &write : fill.writes)
    if (isDead(write))
      fill.deadWrites.push_back(write.op);
  llvm::erase_if(fill.writes, isDead);
}

ViewCopy multibuffer::getCopied(const FillWrite &write) {
  ViewCopy copy = *matchViewCopy(write.op);
  return write.isDistributed ? copy.getWhole() : copy;
}

//===--- cp.async ---------------------------------------------------------===//

/// The bytes of the widest copy that can stand for storing `data`. 0 if that is
/// not loaded.
static int64_t getWidestRun(const BoxAccess &store, Value data,
                            int64_t alignment) {
  if (auto both = getAlternatives(data))
    return std::max(getWidestRun(store, both->first, alignment),
                    getWidestRun(store, both->second, alignment));
  std::optional<BoxAccess> load = matchSource(store, data);
  return load ? getCopyBytes(*load, store, alignment) : 0;
}

int64_t multibuffer::getWidestCopy(const FillWrite &write) {
  if (isa<nvgpu::DeviceAsyncCopyOp>(write.op))
    return kMaxCopyBytes;
  if (matchViewCopy(write.op))
    return getCopied(write).getCopyBytes(write.alignment);
  std::optional<BoxAccess> store = matchStore(write.op);
  return store ? getWidestRun(*store, store->data, write.alignment) : 0;
}

Objection multibuffer::objectToNoCopy(Operation *write) {
  return {"an op is no plain copy of numbers from global memory, in a form "
          "that can be made asynchronous",
          write};
}

static MaybeObjection checkCpAsync(const Fill &fill) {
  const FillWrite *widest = &fill.writes.back();
  for (const FillWrite &write : fill.writes) {
    auto isCommit = llvm::IsaPred<nvgpu::DeviceAsyncCreateGroupOp>;
    if (!llvm::all_of(write.op->getUsers(), isCommit))
      return Objection{"the result of an op goes elsewhere than to "
                       "nvgpu.device_async_create_group",
                       write.op};
    if (isa<AsyncOpInterface>(write.op) && getWidestCopy(write) == 0)
      return objectToNoCopy(write.op);
    if (getWidestCopy(write) > getWidestCopy(*widest))
      widest = &write;
  }
  if (getWidestCopy(*widest) == 0)
    return objectToNoCopy(widest->op);
  if (getWidestCopy(*widest) < kMinCopyBytes)
    return Objection{"an op is not proven to write aligned runs of 4 bytes, "
                     "and cp.async copies no fewer",
                     widest->op};
  return std::nullopt;
}

//===--- What is stored ---------------------------------------------------===//

/// The rewriting repeats the loads and branches behind `data` at its store. So
/// they must be of this iteration, and do nothing else.
static bool canRepeat(const LoopContext &context, const BoxAccess &store,
                      Value data) {
  auto both = getAlternatives(data);
  if (!context.isInside(data))
    return !both && !matchSource(store, data);
  Operation *op = data.getDefiningOp();
  if (!op)
    return data.getParentBlock() != context.getBody() ||
           cast<BlockArgument>(data).getArgNumber() == 0;
  if (isa<vector::ExtractOp, vector::ShapeCastOp>(op))
    return canRepeat(context, store, op->getOperand(0));
  auto writes = [&](Operation *nested) {
    return llvm::any_of(context.dependences.getAccesses(nested),
                        std::mem_fn(&MemoryAccess::writes));
  };
  return !both ||
         (!containsOp(op, writes) && canRepeat(context, store, both->first) &&
          canRepeat(context, store, both->second));
}

MaybeObjection multibuffer::planCopies(const LoopContext &context, Fill &fill) {
  for (const FillWrite &write : fill.writes)
    if (auto type = dyn_cast<MemRefType>(write.target.getType());
        !type || !type.isStrided())
      return objectToNoCopy(write.op);
  if (isa<nvgpu::TmaAsyncLoadOp>(fill.writes.front().op))
    return planTma(context, fill);
  if (!context.engine.hasCpAsync && context.engine.ldsLoadBytes == 0)
    return Objection{"the target has no asynchronous copies to shared memory, "
                     "or the module's targets have different ones"};
  for (const FillWrite &write : fill.writes)
    if (std::optional<BoxAccess> store = matchStore(write.op);
        store && !canRepeat(context, *store, store->data))
      return Objection{"an op stores a value that is loaded or chosen before "
                       "its iteration, or by a branch that also writes",
                       write.op};
  FillAddresses addresses(context.analysis, context.getBody(), fill.root);
  dropDeadWrites(context, addresses, fill);
  for (FillWrite &write : fill.writes)
    describeWrite(context, addresses, fill.writes.size() == 1, write);
  if (MaybeObjection objection = context.engine.hasCpAsync
                                     ? checkCpAsync(fill)
                                     : planLdsLoads(context, addresses, fill))
    return objection;
  return checkOrder(context, addresses, fill);
}
