//===- Intervals.cpp - Both bounds of an integer --------------------------===//
//
// The verifier must be able to prove each of these bounds again, so a new rule
// here needs one in Verify/CarvedViews.cpp.
//
//===----------------------------------------------------------------------===//

#include "Intervals.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace smem;

static constexpr unsigned kMaxIntervalDepth = 64;
static constexpr int64_t kMaxCounterValues = 16;

static ValueInterval joinIntervals(ValueInterval a, ValueInterval b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

/// For an operation whose extremes lie at those of its operands.
static ValueInterval spanCorners(ValueInterval a, ValueInterval b,
                                 int64_t (*overflows)(int64_t, int64_t,
                                                      int64_t &)) {
  std::array<int64_t, 4> corners;
  if (overflows(a.low, b.low, corners[0]) ||
      overflows(a.low, b.high, corners[1]) ||
      overflows(a.high, b.low, corners[2]) ||
      overflows(a.high, b.high, corners[3]))
    return {};
  return {*llvm::min_element(corners), *llvm::max_element(corners)};
}

static ValueInterval boundQuotient(ValueInterval a, ValueInterval b) {
  if (a.low < 0 || b.low <= 0)
    return {};
  return {a.low / b.high, a.high / b.low};
}

/// For a remainder that is never negative.
static ValueInterval boundRemainder(ValueInterval a, ValueInterval b) {
  if (b.low <= 0)
    return {};
  if (a.low >= 0 && a.isPoint() && b.isPoint())
    return {a.low % b.low, a.low % b.low};
  return {0, a.low >= 0 ? std::min(a.high, b.high - 1) : b.high - 1};
}

static ValueInterval boundPowerOfTwo(ValueInterval exponent) {
  if (exponent.low < 0 || exponent.high > 30)
    return {};
  return {int64_t(1) << exponent.low, int64_t(1) << exponent.high};
}

static ValueInterval boundBinary(Operation *op, ValueInterval a,
                                 ValueInterval b) {
  bool arePoints = a.isPoint() && b.isPoint();
  if (isa<arith::AddIOp, index::AddOp>(op))
    return spanCorners(a, b, llvm::AddOverflow<int64_t>);
  if (isa<arith::SubIOp, index::SubOp>(op))
    return spanCorners(a, b, llvm::SubOverflow<int64_t>);
  if (isa<arith::MulIOp, index::MulOp>(op))
    return spanCorners(a, b, llvm::MulOverflow<int64_t>);
  if (isa<arith::ShLIOp, index::ShlOp>(op))
    return spanCorners(a, boundPowerOfTwo(b), llvm::MulOverflow<int64_t>);
  if (isa<arith::DivUIOp, arith::DivSIOp, arith::FloorDivSIOp, index::DivUOp,
          index::DivSOp>(op))
    return boundQuotient(a, b);
  if (isa<arith::ShRUIOp, arith::ShRSIOp, index::ShrUOp, index::ShrSOp>(op))
    return boundQuotient(a, boundPowerOfTwo(b));
  if (isa<arith::RemUIOp, index::RemUOp>(op) ||
      (isa<arith::RemSIOp, index::RemSOp>(op) && a.low >= 0))
    return boundRemainder(a, b);
  if (isa<arith::AndIOp, index::AndOp>(op) && b.low >= 0)
    return {0, b.high};
  if (isa<arith::XOrIOp, index::XOrOp>(op) && arePoints)
    return {a.low ^ b.low, a.low ^ b.low};
  if (isa<arith::MinSIOp, index::MinSOp>(op))
    return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (isa<arith::MaxSIOp, index::MaxSOp>(op))
    return {std::max(a.low, b.low), std::max(a.high, b.high)};
  if (isa<arith::MinUIOp, index::MinUOp>(op) && b.low >= 0)
    return {0, b.high};
  if (auto comparison = dyn_cast<arith::CmpIOp>(op); comparison && arePoints) {
    bool holds = arith::applyCmpPredicate(comparison.getPredicate(),
                                          APInt(64, a.low, /*isSigned=*/true),
                                          APInt(64, b.low, /*isSigned=*/true));
    return holds ? ValueInterval{-1, -1} : ValueInterval{0, 0};
  }
  return {};
}

static ValueInterval boundLoopVariable(ValueInterval lower, ValueInterval upper,
                                       ValueInterval step) {
  if (lower.low < 0 || step.low <= 0)
    return {};
  if (upper.high <= lower.low)
    return {lower.low, lower.low};
  int64_t last = upper.high - 1;
  if (lower.isPoint() && step.isPoint())
    last -= (last - lower.low) % step.low;
  return {lower.low, last};
}

ValueInterval ValueIntervals::getThreadId(unsigned dimension) const {
  return blockSize ? ValueInterval{0, (*blockSize)[dimension] - 1}
                   : ValueInterval();
}

ValueInterval ValueIntervals::get(AffineExpr expr, ValueRange operands,
                                  unsigned dimensions) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return {constant.getValue(), constant.getValue()};
  if (auto dimension = dyn_cast<AffineDimExpr>(expr))
    return get(operands[dimension.getPosition()]);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return get(operands[dimensions + symbol.getPosition()]);
  auto binary = cast<AffineBinaryOpExpr>(expr);
  ValueInterval a = get(binary.getLHS(), operands, dimensions);
  ValueInterval b = get(binary.getRHS(), operands, dimensions);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return spanCorners(a, b, llvm::AddOverflow<int64_t>);
  case AffineExprKind::Mul:
    return spanCorners(a, b, llvm::MulOverflow<int64_t>);
  case AffineExprKind::Mod:
    return boundRemainder(a, b);
  case AffineExprKind::FloorDiv:
    return boundQuotient(a, b);
  default:
    return {};
  }
}

ValueInterval ValueIntervals::readResult(Operation *op) {
  if (auto id = dyn_cast<gpu::ThreadIdOp>(op))
    return getThreadId(static_cast<unsigned>(id.getDimension()));
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return get(apply.getMap().getResult(0), apply.getOperands(),
               apply.getMap().getNumDims());
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    ValueInterval condition = get(select.getCondition());
    if (condition.isPoint())
      return get(condition.low ? select.getTrueValue()
                               : select.getFalseValue());
    return joinIntervals(get(select.getTrueValue()),
                         get(select.getFalseValue()));
  }
  if (isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp, index::CastSOp>(
          op))
    return get(op->getOperand(0));
  if (isa<arith::IndexCastUIOp, arith::ExtUIOp, index::CastUOp>(op)) {
    if (op->getOperand(0).getType().isInteger(1))
      return {0, 1};
    ValueInterval source = get(op->getOperand(0));
    return source.low >= 0 ? source : ValueInterval();
  }
  if (op->getNumOperands() != 2)
    return {};
  return boundBinary(op, get(op->getOperand(0)), get(op->getOperand(1)));
}

/// Collects the values that the counter takes, until no new one follows.
ValueInterval ValueIntervals::readCounter(BlockArgument counter, Value first,
                                          Value next) {
  std::optional<int64_t> start = getConstantIntValue(first);
  if (followsCounter || !start)
    return {};
  SmallVector<int64_t> values = {*start};
  for (size_t done = 0; done < values.size(); ++done) {
    ValueIntervals iteration(blockSize);
    iteration.followsCounter = true;
    iteration.known[counter] = {values[done], values[done]};
    auto [low, high] = iteration.get(next);
    if (low < 0 || high > std::numeric_limits<int32_t>::max())
      return {};
    for (int64_t value = low; value <= high; ++value) {
      if (!llvm::is_contained(values, value))
        values.push_back(value);
      if (values.size() > kMaxCounterValues)
        return {};
    }
  }
  return {*llvm::min_element(values), *llvm::max_element(values)};
}

ValueInterval ValueIntervals::readArgument(BlockArgument argument) {
  Operation *op = argument.getOwner()->getParentOp();
  if (auto launch = dyn_cast<gpu::LaunchOp>(op)) {
    gpu::KernelDim3 ids = launch.getThreadIds();
    for (auto [dimension, id] :
         llvm::enumerate(std::array{ids.x, ids.y, ids.z}))
      if (argument == id)
        return getThreadId(dimension);
  }
  if (auto loop = dyn_cast<affine::AffineForOp>(op);
      loop && argument == loop.getInductionVar() &&
      loop.hasConstantLowerBound()) {
    auto point = [](int64_t value) { return ValueInterval{value, value}; };
    return boundLoopVariable(point(loop.getConstantLowerBound()),
                             loop.hasConstantUpperBound()
                                 ? point(loop.getConstantUpperBound())
                                 : ValueInterval(),
                             point(loop.getStepAsInt()));
  }
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop)
    return {};
  if (argument != loop.getInductionVar())
    return readCounter(argument, loop.getTiedLoopInit(argument)->get(),
                       loop.getTiedLoopYieldedValue(argument)->get());
  if (loop.getUnsignedCmp())
    return {};
  return boundLoopVariable(get(loop.getLowerBound()), get(loop.getUpperBound()),
                           get(loop.getStep()));
}

ValueInterval ValueIntervals::get(Value value) {
  Type type = value.getType();
  unsigned width = type.isInteger() ? type.getIntOrFloatBitWidth() : 64;
  if (!type.isIntOrIndex() || width == 0 || width > 64)
    return {};
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return {*constant, *constant};
  if (auto found = known.find(value); found != known.end())
    return found->second;
  // An integer that is wider than an interval has none, and neither has
  // anything that is computed from it.
  auto isTooWide = [](Type operand) {
    return operand.isInteger() && operand.getIntOrFloatBitWidth() > 64;
  };
  Operation *op = value.getDefiningOp();
  ValueInterval result;
  if (depth < kMaxIntervalDepth &&
      !(op && llvm::any_of(op->getOperandTypes(), isTooWide))) {
    ++depth;
    result = op ? readResult(op) : readArgument(cast<BlockArgument>(value));
    --depth;
  }
  // A result that may wrap around may be any value of its type.
  if (result.low < llvm::minIntN(width) || result.high > llvm::maxIntN(width))
    result = {llvm::minIntN(width), llvm::maxIntN(width)};
  return known[value] = result;
}
