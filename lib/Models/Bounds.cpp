//===- Bounds.cpp - Upper bounds of sizes and indices ---------------------===//

#include "smem/Models/Sizes.h"

#include "Differences.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/Utils/InferIntRangeCommon.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace smem;

/// Upstream's range of `x mod m` is too narrow where x spans less than m and
/// crosses a multiple of it. Its range of a quotient divides by whatever the
/// divisor may be, zero too.
static bool hasUnsoundRange(AffineExpr whole, ValueRange symbols) {
  bool found = false;
  whole.walk([&](AffineExpr expr) {
    auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
    if (!binary ||
        llvm::is_contained({AffineExprKind::Add, AffineExprKind::Mul},
                           expr.getKind()))
      return;
    auto divisor = dyn_cast<AffineConstantExpr>(binary.getRHS());
    if (auto symbol = dyn_cast<AffineSymbolExpr>(binary.getRHS());
        symbol && expr.getKind() != AffineExprKind::Mod)
      found |=
          getConstantIntValue(symbols[symbol.getPosition()]).value_or(0) <= 0;
    else
      found |= expr.getKind() == AffineExprKind::Mod || !divisor ||
               divisor.getValue() <= 0;
  });
  return found;
}

/// Upstream's bound on a loop's result takes its trip count to be negative
/// where the lower bound exceeds the upper.
static bool hasUnsoundLoopBound(Value value) {
  auto loop = value.getDefiningOp<scf::ForOp>();
  if (!loop)
    return false;
  std::optional<int64_t> lower = getConstantIntValue(loop.getLowerBound());
  std::optional<int64_t> upper = getConstantIntValue(loop.getUpperBound());
  return !lower || !upper || *lower < 0 || *lower > *upper;
}

static ConstantIntRanges getFullRange(Value value) {
  return ConstantIntRanges::maxRange(
      ConstantIntRanges::getStorageBitwidth(value.getType()));
}

/// The values that are less than one of `other`, or with `orEqual` no greater.
static ConstantIntRanges getBelow(const ConstantIntRanges &other, bool isSigned,
                                  bool orEqual) {
  APInt limit = isSigned ? other.smax() : other.umax();
  APInt least = isSigned ? APInt::getSignedMinValue(limit.getBitWidth())
                         : APInt::getZero(limit.getBitWidth());
  return ConstantIntRanges::range(
      least, orEqual || limit == least ? limit : limit - 1, isSigned);
}

static ConstantIntRanges getAbove(const ConstantIntRanges &other, bool isSigned,
                                  bool orEqual) {
  APInt limit = isSigned ? other.smin() : other.umin();
  APInt most = isSigned ? APInt::getSignedMaxValue(limit.getBitWidth())
                        : APInt::getMaxValue(limit.getBitWidth());
  return ConstantIntRanges::range(orEqual || limit == most ? limit : limit + 1,
                                  most, isSigned);
}

namespace {

/// Finds the range of a value by its defining ops. In each arm of a select or a
/// branch, the condition narrows the values that it compares.
class RangeFinder {
public:
  explicit RangeFinder(BlockSize blockSize) : blockSize(blockSize) {}

  /// Follows the ops `depth` levels deep.
  ConstantIntRanges find(Value value, unsigned depth) {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    ConstantIntRanges range = infer(value, depth);
    known.try_emplace(value, range);
    return range;
  }

private:
  using Ranges = DenseMap<Value, ConstantIntRanges>;

  ConstantIntRanges infer(Value value, unsigned depth) {
    auto getExtent = [&](gpu::Dimension dimension) {
      return APInt(IndexType::kInternalStorageBitWidth,
                   (*blockSize)[static_cast<size_t>(dimension)]);
    };
    if (auto size = value.getDefiningOp<gpu::BlockDimOp>(); size && blockSize)
      return ConstantIntRanges::constant(getExtent(size.getDimension()));
    if (auto id = value.getDefiningOp<gpu::ThreadIdOp>(); id && blockSize)
      return ConstantIntRanges::fromUnsigned(
          APInt::getZero(IndexType::kInternalStorageBitWidth),
          getExtent(id.getDimension()) - 1);

    ConstantIntRanges range = getFullRange(value);
    Operation *op = value.getDefiningOp();
    auto isInteger = [](Type type) { return type.isIntOrIndex(); };
    if (!op || depth-- == 0 || !llvm::all_of(op->getOperandTypes(), isInteger))
      return range;
    if (auto select = dyn_cast<arith::SelectOp>(op))
      return findChoice(select.getCondition(), select.getTrueValue(),
                        select.getFalseValue(), depth);
    if (auto branch = dyn_cast<scf::IfOp>(op)) {
      unsigned number = cast<OpResult>(value).getResultNumber();
      return findChoice(branch.getCondition(),
                        branch.thenYield().getOperand(number),
                        branch.elseYield().getOperand(number), depth);
    }
    if (isa<affine::AffineApplyOp, affine::AffineMaxOp, affine::AffineMinOp>(
            op))
      return findAffine(op, depth);
    if (auto described = dyn_cast<InferIntRangeInterface>(op))
      described.inferResultRanges(findOperands(op, depth),
                                  [&](Value result, const auto &inferred) {
                                    if (result == value)
                                      range = inferred;
                                  });
    return range;
  }

  SmallVector<ConstantIntRanges> findOperands(Operation *op, unsigned depth) {
    return llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return find(operand, depth); });
  }

  ConstantIntRanges findAffine(Operation *op, unsigned depth) {
    AffineMap map = cast<AffineMapAttr>(*op->getInherentAttr("map")).getValue();
    SmallVector<ConstantIntRanges> all = findOperands(op, depth);
    unsigned numDims = map.getNumDims();
    auto combine = isa<affine::AffineMinOp>(op) ? intrange::inferMinS
                                                : intrange::inferMaxS;
    std::optional<ConstantIntRanges> range;
    for (AffineExpr expr : map.getResults()) {
      ConstantIntRanges next =
          hasUnsoundRange(expr, op->getOperands().drop_front(numDims))
              ? getFullRange(op->getResult(0))
              : intrange::inferAffineExpr(expr,
                                          ArrayRef(all).take_front(numDims),
                                          ArrayRef(all).drop_front(numDims));
      range = range ? combine({*range, next}) : next;
    }
    return range.value_or(getFullRange(op->getResult(0)));
  }

  ConstantIntRanges findChoice(Value condition, Value ifTrue, Value ifFalse,
                               unsigned depth) {
    ConstantIntRanges first = findIf(condition, true, ifTrue, depth);
    return first.rangeUnion(findIf(condition, false, ifFalse, depth));
  }

  /// The range of `value` where `condition` equals `holds`.
  ConstantIntRanges findIf(Value condition, bool holds, Value value,
                           unsigned depth) {
    if (armsLeft == 0)
      return find(value, depth);
    --armsLeft;
    Ranges inner = assumed;
    assume(condition, holds, depth, inner);
    llvm::SaveAndRestore outerKnown(known, inner);
    llvm::SaveAndRestore outerAssumed(assumed, inner);
    return find(value, depth);
  }

  void assume(Value condition, bool holds, unsigned depth, Ranges &into) {
    Operation *op = condition.getDefiningOp();
    if (!op || depth == 0 || armsLeft == 0)
      return;
    if (holds ? isa<arith::AndIOp>(op) : isa<arith::OrIOp>(op)) {
      --armsLeft;
      for (Value operand : op->getOperands())
        assume(operand, holds, depth - 1, into);
    } else if (isa<arith::XOrIOp>(op) &&
               matchPattern(op->getOperand(1), m_One())) {
      assume(op->getOperand(0), !holds, depth - 1, into);
    } else if (std::optional<arith::CmpIPredicate> predicate =
                   getComparison(op)) {
      assumeOrder(holds ? *predicate : arith::invertPredicate(*predicate),
                  op->getOperand(0), op->getOperand(1), depth, into);
    }
  }

  void assumeOrder(arith::CmpIPredicate predicate, Value low, Value high,
                   unsigned depth, Ranges &into) {
    using P = arith::CmpIPredicate;
    if (predicate == P::ne)
      return;
    if (llvm::is_contained({P::sgt, P::sge, P::ugt, P::uge}, predicate))
      std::swap(low, high);
    ConstantIntRanges lows = find(low, depth), highs = find(high, depth);
    bool isSigned =
        llvm::is_contained({P::slt, P::sle, P::sgt, P::sge}, predicate);
    bool orEqual =
        llvm::is_contained({P::sle, P::sge, P::ule, P::uge}, predicate);
    bool isSame = predicate == P::eq;
    narrow(low, isSame ? highs : getBelow(highs, isSigned, orEqual), depth,
           into);
    narrow(high, isSame ? lows : getAbove(lows, isSigned, orEqual), depth,
           into);
  }

  /// Also narrows the source of a cast that keeps the number.
  void narrow(Value value, const ConstantIntRanges &allowed, unsigned depth,
              Ranges &into) {
    auto earlier = into.find(value);
    ConstantIntRanges range = allowed.intersection(
        earlier == into.end() ? find(value, depth) : earlier->second);
    if (range.smin().sgt(range.smax()) || range.umin().ugt(range.umax()))
      return;
    into.insert_or_assign(value, range);
    Operation *op = value.getDefiningOp();
    bool isSigned = isa_and_present<arith::ExtSIOp, arith::IndexCastOp>(op);
    if (depth == 0 ||
        (!isSigned &&
         !isa_and_present<arith::ExtUIOp, arith::IndexCastUIOp>(op)))
      return;
    Value source = op->getOperand(0);
    unsigned width = ConstantIntRanges::getStorageBitwidth(source.getType());
    const APInt &least = isSigned ? range.smin() : range.umin();
    const APInt &most = isSigned ? range.smax() : range.umax();
    auto fits = [&](const APInt &number) {
      return isSigned ? number.isSignedIntN(width) : number.isIntN(width);
    };
    if (width <= least.getBitWidth() && fits(least) && fits(most))
      narrow(source,
             ConstantIntRanges::range(least.trunc(width), most.trunc(width),
                                      isSigned),
             depth - 1, into);
  }

  BlockSize blockSize;
  /// What the conditions around the current arm say, and that with all that has
  /// been found under them.
  Ranges assumed, known;
  /// Each arm is searched afresh, so only this many are narrowed.
  unsigned armsLeft = 64;
};

} // namespace

std::optional<int64_t> smem::getUpperBound(Value value, BlockSize blockSize) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return constant;

  // Value bounds know affine ops and loops; integer ranges know the rest of
  // `arith`, such as `minui` and `remui`.
  constexpr unsigned kDepth = 256;
  std::optional<int64_t> bound;
  RangeFinder ranges(blockSize);
  auto getRange = [&](Value next) { return ranges.find(next, kDepth); };
  llvm::APInt highest = getRange(value).smax();
  // The range of a 32-bit type says nothing about a size.
  if (!highest.isMaxSignedValue() &&
      (highest.getBitWidth() < 32 ||
       highest.slt(std::numeric_limits<int32_t>::max())))
    bound = highest.trySExtValue();
  auto tighten = [&](std::optional<int64_t> other) {
    if (other && *other < bound.value_or(std::numeric_limits<int32_t>::max()))
      bound = other;
  };
  tighten(boundDifference(value, getRange));
  if (!value.getType().isIndex())
    return bound;
  // Their time grows with the cube of the number of values.
  constexpr unsigned kMaxValues = 32;
  unsigned numValues = 0;
  auto stops = [&](Value next, std::optional<int64_t>,
                   ValueBoundsConstraintSet &) {
    return ++numValues > kMaxValues || hasUnsoundLoopBound(next);
  };
  FailureOr<int64_t> above = ValueBoundsConstraintSet::computeConstantBound(
      presburger::BoundType::UB, value, stops);
  if (succeeded(above))
    tighten(llvm::checkedSub<int64_t>(*above, 1));
  return bound;
}
