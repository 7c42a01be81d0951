//===- Differences.cpp - Bounds of sums whose terms cancel ----------------===//

#include "Differences.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace smem;

std::optional<arith::CmpIPredicate> smem::getComparison(Operation *op) {
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return compare.getPredicate();
  if (auto compare = dyn_cast<index::CmpOp>(op))
    return arith::symbolizeCmpIPredicate(stringifyEnum(compare.getPred()));
  return std::nullopt;
}

static bool isWideInteger(Type type) {
  return type.isIndex() || type.isInteger(32) || type.isInteger(64);
}

namespace {

/// A constant, and values with their factors.
struct LinearSum {
  int64_t constant = 0;
  llvm::SmallMapVector<Value, int64_t, 4> factors;
};

class DifferenceFinder {
public:
  std::optional<int64_t> bound(LinearSum sum, Value value, int64_t factor) {
    if (!add(sum, value, factor))
      return std::nullopt;
    sum.factors.remove_if([](const auto &term) { return term.second == 0; });
    if (sum.factors.empty())
      return sum.constant;
    for (auto [term, times] : sum.factors) {
      LinearSum rest = sum;
      rest.factors.erase(term);
      if (auto found =
              times > 0 ? boundChoice(rest, term, times) : std::nullopt)
        return found;
    }
    return std::nullopt;
  }

private:
  /// Numbers stay so small that nothing here overflows.
  static bool isSmall(int64_t number) { return llvm::isInt<24>(number); }

  bool add(LinearSum &sum, AffineExpr expr, affine::AffineApplyOp op,
           int64_t factor) {
    if (auto constant = dyn_cast<AffineConstantExpr>(expr)) {
      if (!isSmall(constant.getValue()))
        return false;
      sum.constant += constant.getValue() * factor;
      return true;
    }
    if (auto dimension = dyn_cast<AffineDimExpr>(expr))
      return add(sum, op.getDimOperands()[dimension.getPosition()], factor);
    if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
      return add(sum, op.getSymbolOperands()[symbol.getPosition()], factor);
    auto binary = cast<AffineBinaryOpExpr>(expr);
    if (expr.getKind() == AffineExprKind::Add)
      return add(sum, binary.getLHS(), op, factor) &&
             add(sum, binary.getRHS(), op, factor);
    auto times = dyn_cast<AffineConstantExpr>(binary.getRHS());
    return expr.getKind() == AffineExprKind::Mul && times &&
           isSmall(times.getValue()) && isSmall(factor * times.getValue()) &&
           add(sum, binary.getLHS(), op, factor * times.getValue());
  }

  bool add(LinearSum &sum, Value value, int64_t factor) {
    if (--stepsLeft < 0 || !isSmall(factor) || !isWideInteger(value.getType()))
      return false;
    if (auto constant = getConstantIntValue(value);
        constant && isSmall(*constant)) {
      sum.constant += *constant * factor;
      return true;
    }
    Operation *op = value.getDefiningOp();
    if (isa_and_present<arith::AddIOp, arith::SubIOp, index::AddOp,
                        index::SubOp>(op))
      return add(sum, op->getOperand(0), factor) &&
             add(sum, op->getOperand(1),
                 isa<arith::AddIOp, index::AddOp>(op) ? factor : -factor);
    if (isa_and_present<arith::IndexCastOp, arith::ExtSIOp, index::CastSOp>(
            op) &&
        !value.getType().isInteger(32) &&
        isWideInteger(op->getOperand(0).getType()))
      return add(sum, op->getOperand(0), factor);
    if (auto apply = dyn_cast_if_present<affine::AffineApplyOp>(op)) {
      if (LinearSum longer = sum;
          add(longer, apply.getMap().getResult(0), apply, factor)) {
        sum = std::move(longer);
        return true;
      }
    }
    sum.factors[value] += factor;
    return true;
  }

  /// Of `rest` + `factor` * `value`, where `value` is one of two others.
  std::optional<int64_t> boundChoice(const LinearSum &rest, Value value,
                                     int64_t factor) {
    Operation *op = value.getDefiningOp();
    if (isa_and_present<arith::MinSIOp, arith::MinUIOp, index::MinSOp,
                        index::MinUOp>(op)) {
      // Without a sign, a negative constant is large.
      auto boundBy = [&](Value operand) {
        bool isLarge = isa<arith::MinUIOp, index::MinUOp>(op) &&
                       getConstantIntValue(operand).value_or(0) < 0;
        return isLarge ? std::nullopt : bound(rest, operand, factor);
      };
      auto first = boundBy(op->getOperand(0));
      auto second = boundBy(op->getOperand(1));
      return first && second ? std::min(first, second) : first ? first : second;
    }
    std::array<Value, 2> arms;
    if (auto select = dyn_cast_if_present<arith::SelectOp>(op)) {
      arms = {select.getTrueValue(), select.getFalseValue()};
    } else if (auto branch = dyn_cast_if_present<scf::IfOp>(op)) {
      unsigned number = cast<OpResult>(value).getResultNumber();
      arms = {branch.thenYield().getOperand(number),
              branch.elseYield().getOperand(number)};
    } else {
      return std::nullopt;
    }
    auto first = boundArm(rest, arms[0], factor, op->getOperand(0), true);
    auto second = boundArm(rest, arms[1], factor, op->getOperand(0), false);
    return first && second ? std::max(first, second) : std::nullopt;
  }

  /// Where `low` is at most `high`, adding their difference only raises a
  /// bound.
  std::optional<int64_t> boundArm(LinearSum rest, Value arm, int64_t factor,
                                  Value condition, bool holds) {
    using P = arith::CmpIPredicate;
    if (std::optional<int64_t> found = bound(rest, arm, factor))
      return found;
    Operation *op = condition.getDefiningOp();
    std::optional<P> predicate = op ? getComparison(op) : std::nullopt;
    if (!predicate || *predicate == P::eq || *predicate == P::ne)
      return std::nullopt;
    Value low = op->getOperand(0), high = op->getOperand(1);
    // Without a sign, a negative value is large, but an offset is not negative.
    if (llvm::is_contained({P::ult, P::ule, P::ugt, P::uge}, *predicate) &&
        (getConstantIntValue(low).value_or(0) < 0 ||
         getConstantIntValue(high).value_or(0) < 0 ||
         (low.getDefiningOp<arith::AddIOp>() == nullptr &&
          high.getDefiningOp<arith::AddIOp>() == nullptr)))
      return std::nullopt;
    if (llvm::is_contained({P::sgt, P::sge, P::ugt, P::uge}, *predicate) ==
        holds)
      std::swap(low, high);
    if (!add(rest, high, factor) || !add(rest, low, -factor))
      return std::nullopt;
    return bound(rest, arm, factor);
  }

  int stepsLeft = 256;
};

} // namespace

std::optional<int64_t> smem::boundDifference(Value value) {
  return DifferenceFinder().bound({}, value, 1);
}
