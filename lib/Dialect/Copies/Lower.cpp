//===- Lower.cpp - Lower the moves between two memories -------------------===//

#include "smem/Dialect/BlockBuilder.h"
#include "smem/Dialect/Copies.h"
#include "smem/Dialect/SmemDialect.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace smem;

static MemRefType getType(Value memref) {
  return cast<MemRefType>(memref.getType());
}

static bool isShared(Value memref) {
  return nvgpu::NVGPUDialect::hasSharedMemoryAddressSpace(getType(memref));
}

//===--- By the threads of a block ----------------------------------------===//

/// 0 for an element that cannot be part of a wider access.
static int64_t getElementBytes(Value memref) {
  Type element = getType(memref).getElementType();
  return JoinOp::isJoinable(element) ? element.getIntOrFloatBitWidth() / 8 : 0;
}

/// The elements of one access.
static int64_t getRun(CopyStartOp op) {
  constexpr int64_t kMaxBytes = 16;
  MemRefType type = op.getSource().getType();
  int64_t bytes = getElementBytes(op.getSource());
  if (bytes == 0 || type.getRank() == 0 || !type.getLayout().isIdentity() ||
      !op.getTarget().getType().getLayout().isIdentity())
    return 1;
  auto promised = static_cast<int64_t>(op.getAlignment().value_or(1));
  return std::gcd(type.getShape().back(),
                  std::max<int64_t>(std::min(promised, kMaxBytes) / bytes, 1));
}

/// The wait has the same types as the start, so it comes to the same answer.
static bool mayUseCpAsync(Value source, Value target) {
  return isShared(target) && !isShared(source) &&
         getType(source).getRank() != 0 &&
         getType(source).isLastDimUnitStride() &&
         getType(target).isLastDimUnitStride();
}

static void moveRun(BlockBuilder &builder, CopyStartOp op, ValueRange indices,
                    int64_t run, bool hasCpAsync) {
  Value source = op.getSource();
  Value target = op.getTarget();
  int64_t bytes = run * getElementBytes(source);
  if (hasCpAsync && bytes >= 4 && mayUseCpAsync(source, target)) {
    nvgpu::DeviceAsyncCopyOp::create(
        builder, nvgpu::DeviceAsyncTokenType::get(op.getContext()), target,
        indices, source, indices, builder.getIndexAttr(run),
        /*srcElements=*/nullptr, /*bypassL1=*/nullptr);
  } else if (run == 1) {
    Value element = memref::LoadOp::create(builder, source, indices);
    memref::StoreOp::create(builder, element, target, indices);
  } else {
    auto type = VectorType::get(run, getType(source).getElementType());
    llvm::Align alignment(bytes);
    Value elements = vector::LoadOp::create(builder, type, source, indices,
                                            /*nontemporal=*/false, alignment);
    vector::StoreOp::create(builder, elements, target, indices,
                            /*nontemporal=*/false, alignment);
  }
}

static void startTogether(CopyStartOp op, bool hasCpAsync) {
  OpBuilder outer(op);
  BlockBuilder builder(outer, op);
  auto getIndex = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, value);
  };
  MemRefType type = op.getSource().getType();
  int64_t run = getRun(op);
  std::optional<ThreadGroup> group = getThreadGroup(op);
  Value first = builder.toIndex(builder.getThread());
  Value threads =
      group ? getIndex(group->count) : builder.toIndex(builder.getNumThreads());
  Value count = getIndex(type.getNumElements() / run);
  auto loop = scf::ForOp::create(builder, first, count, threads);
  builder.setInsertionPointToStart(loop.getBody());
  Value rest =
      builder.apply<arith::MulIOp>(loop.getInductionVar(), getIndex(run));
  SmallVector<Value> indices(type.getRank());
  for (auto [index, size] :
       llvm::reverse(llvm::zip(indices, type.getShape()))) {
    Value extent = getIndex(std::max<int64_t>(size, 1));
    index = builder.apply<arith::RemUIOp>(rest, extent);
    rest = builder.apply<arith::DivUIOp>(rest, extent);
  }
  moveRun(builder, op, indices, run, hasCpAsync);
}

/// It waits for all of the thread's copies. The author's own waits, which count
/// groups, then only end more than they must.
static void waitTogether(CopyWaitOp op, bool hasCpAsync) {
  if (!hasCpAsync || !mayUseCpAsync(op.getSource(), op.getTarget()))
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  NVVM::CpAsyncCommitGroupOp::create(builder);
  NVVM::CpAsyncWaitGroupOp::create(builder, 0);
}

//===--- By a copy engine -------------------------------------------------===//

static bool isContiguous(Value memref) {
  MemRefType type = getType(memref);
  return type.areTrailingDimsContiguous(type.getRank());
}

static Value makeTag(Value target, Location loc) {
  Region *region = target.getParentRegion();
  // Stock lowering frees no `alloca` of a loop's body before the return.
  auto isScope = [](Operation *op) {
    return op->hasTrait<OpTrait::IsIsolatedFromAbove>() ||
           isa<gpu::LaunchOp>(op) ||
           (op->hasTrait<OpTrait::AutomaticAllocationScope>() &&
            !isa<scf::ForOp, affine::AffineForOp>(op));
  };
  while (!isScope(region->getParentOp()))
    region = region->getParentRegion();
  auto builder = OpBuilder::atBlockBegin(&region->front());
  return memref::AllocaOp::create(builder, loc,
                                  MemRefType::get({1}, builder.getI32Type()));
}

static void lowerToDma(Operation *op, Value source, Value target, Value &tag) {
  if (!tag)
    tag = makeTag(target, op->getLoc());
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value count =
      arith::ConstantIndexOp::create(builder, getType(source).getNumElements());
  SmallVector<Value> origin(getType(source).getRank(), zero);
  if (isa<CopyStartOp>(op))
    memref::DmaStartOp::create(builder, source, origin, target, origin, count,
                               tag, zero);
  else
    memref::DmaWaitOp::create(builder, tag, zero, count);
}

static void lowerJoin(JoinOp op) {
  OpBuilder builder(op);
  // A cast of the first slice would reach past its end, which checks refuse.
  if (auto first = op.getSlices().front().getDefiningOp<memref::ViewOp>())
    return op.replaceAllUsesWith(
        memref::ViewOp::create(builder, op.getLoc(), op.getType(),
                               first.getSource(), first.getByteShift(),
                               ValueRange())
            .getResult());
  ArrayRef<int64_t> shape = op.getType().getShape();
  op.replaceAllUsesWith(
      memref::ReinterpretCastOp::create(builder, op.getLoc(), op.getType(),
                                        op.getSlices().front(), 0, shape,
                                        computeStrides(shape))
          .getResult());
}

bool smem::isCopyOrJoin(Operation *op) {
  return isa<CopyStartOp, CopyWaitOp, JoinOp>(op);
}

void smem::lowerCopies(ArrayRef<Operation *> ops, HostCopies style,
                       bool hasCpAsync) {
  // A tag for each target, since that is what a wait names.
  DenseMap<Value, Value> tags;
  for (Operation *op : ops) {
    if (auto join = dyn_cast<JoinOp>(op)) {
      lowerJoin(join);
      continue;
    }
    Value source = op->getOperand(0);
    Value target = op->getOperand(1);
    auto start = dyn_cast<CopyStartOp>(op);
    OpBuilder builder(op);
    if (start && (isShared(source) || isShared(target)))
      startTogether(start, hasCpAsync);
    else if (isShared(source) || isShared(target))
      waitTogether(cast<CopyWaitOp>(op), hasCpAsync);
    else if (style == HostCopies::Dma && isContiguous(source) &&
             isContiguous(target))
      lowerToDma(op, source, target, tags[target]);
    else if ((style == HostCopies::AtWait) == !start)
      memref::CopyOp::create(builder, op->getLoc(), source, target);
  }
  for (Operation *op : ops)
    op->erase();
}
