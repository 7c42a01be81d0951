//===- Cost.cpp - How long ops and copies take ----------------------------===//

#include "smem/Spaces/Cost.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Sizes.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/Affine/Analysis/LoopAnalysis.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/StringSwitch.h"

#include <cmath>

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

static constexpr double kUnknownExtent = 64;
static constexpr double kUnknownTripCount = 8;
static constexpr double kPicoseconds = 1000;

std::optional<Machine> Machine::getPreset(StringRef name) {
  return llvm::StringSwitch<std::optional<Machine>>(name)
      .Case("npu", Machine{1024, 32, 512, 20})
      .Case("dsp", Machine{64, 8, 64, 100})
      .Case("gpu", Machine{256, 16, 192, 500})
      .Default(std::nullopt);
}

Time Machine::getTime(const Work &work) const {
  Time fast = std::round(work.fastBytes / fastBandwidth * kPicoseconds);
  return std::max(std::round(work.flops / computeRate * kPicoseconds),
                  getSlowTime(work) + fast);
}

Time Machine::getSlowTime(const Work &work) const {
  return std::round(work.slowBytes / slowBandwidth * kPicoseconds);
}

Time Machine::getCopyTime(int64_t bytes) const {
  return std::round(copyLatency * kPicoseconds) +
         getSlowTime({0, static_cast<double>(bytes)});
}

static double countPoints(ArrayRef<int64_t> extents) {
  double count = 1;
  for (int64_t extent : extents)
    count *= ShapedType::isDynamic(extent) ? kUnknownExtent
                                           : static_cast<double>(extent);
  return count;
}

static double countElements(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped && shaped.hasRank() ? countPoints(shaped.getShape()) : 1;
}

double spaces::getBytes(Type type, Operation *scope) {
  auto layout = getElementLayout(getElementTypeOrSelf(type), scope);
  return countElements(type) * static_cast<double>(layout ? layout->size : 1);
}

static OpCost estimateLinalg(linalg::LinalgOp op) {
  OpCost cost;
  double points = countPoints(op.getStaticLoopRanges());
  for (Operation &nested : op.getBlock()->without_terminator())
    cost.flops += nested.hasTrait<OpTrait::ConstantLike>() ? 0 : points;
  for (OpOperand &operand : op->getOpOperands()) {
    Type type = operand.get().getType();
    bool isUpdated =
        op.isDpsInit(&operand) &&
        operand.getOperandNumber() < op.getBlock()->getNumArguments() &&
        !op.getBlock()->getArgument(operand.getOperandNumber()).use_empty();
    cost.bytes.push_back(isa<BaseMemRefType>(type)
                             ? getBytes(type, op) * (isUpdated ? 2 : 1)
                             : 0);
  }
  return cost;
}

/// What a load or a store moves, or null for an op on a whole view.
static Value getMovedValue(Operation *op) {
  if (isa<memref::LoadOp, memref::AtomicRMWOp, affine::AffineReadOpInterface>(
          op))
    return op->getResult(0);
  if (isa<memref::StoreOp, affine::AffineWriteOpInterface>(op))
    return op->getOperand(0);
  auto isData = [](Value value) {
    auto vector = dyn_cast<VectorType>(value.getType());
    return vector && !vector.getElementType().isIndex() &&
           !vector.getElementType().isInteger(1);
  };
  for (Value value : llvm::concat<Value>(op->getResults(), op->getOperands()))
    if (isData(value))
      return value;
  return nullptr;
}

static double countFlops(Operation *op) {
  if (auto product = dyn_cast<vector::ContractionOp>(op)) {
    SmallVector<int64_t> bounds;
    product.getIterationBounds(bounds);
    return 2 * countPoints(bounds);
  }
  if (!op->hasTrait<OpTrait::Elementwise>() || op->getNumResults() == 0 ||
      op->getResult(0).getType().isIndex())
    return 0;
  return countElements(op->getResult(0).getType());
}

OpCost spaces::estimateCost(Model &model, Operation *op) {
  OpCost cost;
  if (auto described = dyn_cast<CostOpInterface>(op))
    cost = described.getCost();
  else if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    cost = estimateLinalg(structured);
  else
    cost.flops = countFlops(op);
  cost.bytes.resize(op->getNumOperands());
  if (isa<CostOpInterface, linalg::LinalgOp>(op) ||
      llvm::none_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>))
    return cost;

  using Kind = BufferEffect::Kind;
  Value moved = getMovedValue(op);
  for (const BufferEffect &effect : model.getEffects(op).effects) {
    auto operand = llvm::find(op->getOperands(), effect.value);
    if (operand != op->getOperands().end() &&
        llvm::is_contained({Kind::Read, Kind::Write, Kind::Overwrite},
                           effect.kind))
      cost.bytes[operand.getIndex()] +=
          getBytes((moved ? moved : effect.value).getType(), op);
  }
  return cost;
}

bool spaces::isLeaf(Operation *op) {
  return op->getNumRegions() == 0 || isa<CostOpInterface, linalg::LinalgOp>(op);
}

/// A loop that starts at a thread's id is taken to start at 0.
static double estimateTripCount(LoopLikeOpInterface loop) {
  if (auto affine = dyn_cast<affine::AffineForOp>(*loop)) {
    std::optional<uint64_t> count = affine::getConstantTripCount(affine);
    return count ? static_cast<double>(*count) : kUnknownTripCount;
  }
  auto lowers = loop.getLoopLowerBounds();
  auto uppers = loop.getLoopUpperBounds();
  auto steps = loop.getLoopSteps();
  if (!lowers || !uppers || !steps)
    return kUnknownTripCount;
  double count = 1;
  for (auto [lower, upper, step] : llvm::zip(*lowers, *uppers, *steps)) {
    auto first = static_cast<double>(getConstantIntValue(lower).value_or(0));
    std::optional<int64_t> end = getConstantIntValue(upper);
    auto stride = static_cast<double>(getConstantIntValue(step).value_or(0));
    count *= end && stride > 0
                 ? std::max(0.0, std::ceil((static_cast<double>(*end) - first) /
                                           stride))
                 : kUnknownTripCount;
  }
  return count;
}

double spaces::estimateRuns(Region &region) {
  Operation *op = region.getParentOp();
  if (op->hasAttr(kFirstCallAttr))
    return 0;
  if (auto loop = dyn_cast<LoopLikeOpInterface>(op))
    return estimateTripCount(loop);
  return isa<scf::IfOp, scf::IndexSwitchOp, affine::AffineIfOp>(op)
             ? 1.0 / op->getNumRegions()
             : 1;
}

Work spaces::getWork(Model &model, Operation *op, const OpCost &cost,
                     double threads) {
  Work work{cost.flops * threads};
  for (auto [type, bytes] : llvm::zip(op->getOperandTypes(), cost.bytes)) {
    if (bytes == 0)
      continue;
    Attribute space = canonicalizeSpace(op->getContext(), getSpaceOf(type));
    if (!isPrivateSpace(space))
      (space == model.getSpace() ? work.fastBytes : work.slowBytes) +=
          bytes * threads;
  }
  return work;
}

double spaces::estimateThreads(Model &model, Operation *function) {
  constexpr double kUnknownThreads = 128;
  if (!model.hasThreads(function))
    return 1;
  auto size = model.getBlockSize(function);
  return size ? countPoints(*size) : kUnknownThreads;
}
