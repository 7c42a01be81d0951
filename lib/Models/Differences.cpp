//===- Differences.cpp - Bounds of sums whose terms cancel ----------------===//

#include "Differences.h"

#include "smem/Models/ThreadIds.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/SaveAndRestore.h"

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

/// Whether `value` is computed from nothing but ids, loop variables and
/// constants. Any other number may lose bits in a cast on purpose.
static bool isPosition(Value value, unsigned depth = 8) {
  Operation *op = value.getDefiningOp();
  if (!op) {
    auto loop =
        dyn_cast<LoopLikeOpInterface>(value.getParentBlock()->getParentOp());
    auto variables = loop ? loop.getLoopInductionVars() : std::nullopt;
    return variables && llvm::is_contained(*variables, value);
  }
  if (depth == 0 || !isPure(op) || op->getNumRegions() != 0)
    return false;
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    return isPosition(operand, depth - 1);
  });
}

namespace {

/// A constant, and values with their factors.
struct LinearSum {
  int64_t constant = 0;
  llvm::SmallMapVector<Value, int64_t, 4> factors;
};

using Bound = std::optional<int64_t>;

Bound getTighter(Bound a, Bound b) {
  return a && b ? std::min(a, b) : a ? a : b;
}
Bound getLooser(Bound a, Bound b) {
  return a && b ? std::max(a, b) : std::nullopt;
}

class DifferenceFinder {
public:
  explicit DifferenceFinder(GetRange getRange) : getRange(getRange) {}

  /// Of `sum` + `factor` * `value`.
  Bound bound(LinearSum sum, Value value, int64_t factor) {
    if (!add(sum, value, factor))
      return std::nullopt;
    sum.factors.remove_if([](const auto &term) { return term.second == 0; });
    if (wantsSign)
      sum.factors.remove_if([&](const auto &term) {
        return term.second < 0 && isNaturalTerm(term.first);
      });
    Bound best = boundByRanges(sum);
    for (auto [term, times] : sum.factors) {
      LinearSum rest = sum;
      rest.factors.erase(term);
      if (Bound found = boundChoice(rest, term, times))
        return getTighter(best, found);
    }
    return best;
  }

private:
  /// Numbers stay so small that nothing here overflows.
  static bool isSmall(int64_t number) { return llvm::isInt<24>(number); }

  /// Whether the signed and the unsigned order agree on `value`. Only an
  /// offset, which has no small bound and must cancel, is trusted not to wrap.
  bool hasNoSign(Value value) {
    ConstantIntRanges range = getRange(value);
    return range.smin().isNonNegative() ||
           (!isSmall(range.smax().getSExtValue()) && isNatural(value));
  }

  bool isNatural(Value value) {
    llvm::SaveAndRestore signOnly(wantsSign, true);
    return bound({}, value, -1).value_or(1) <= 0;
  }

  /// For the terms of a sum whose ranges do not show it.
  bool isNaturalTerm(Value value) {
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      auto loop =
          dyn_cast<LoopLikeOpInterface>(argument.getOwner()->getParentOp());
      if (!isa_and_present<affine::AffineForOp, scf::ForallOp, scf::ForOp,
                           scf::ParallelOp>(loop.getOperation()))
        return false;
      auto lowers = loop.getLoopLowerBounds();
      if (!lowers || argument.getArgNumber() >= lowers->size())
        return false;
      OpFoldResult lower = (*lowers)[argument.getArgNumber()];
      return isa<Value>(lower) ? isNatural(cast<Value>(lower))
                               : *getConstantIntValue(lower) >= 0;
    }
    Operation *op = value.getDefiningOp();
    if (isa<arith::MulIOp, index::MulOp>(op))
      return !wrapsAround(value) && isNatural(op->getOperand(0)) &&
             isNatural(op->getOperand(1));
    if (isa<arith::DivUIOp, arith::RemUIOp>(op))
      return hasNoSign(op->getOperand(0));
    if (isa<arith::MinUIOp>(op))
      return hasNoSign(op->getOperand(0)) || hasNoSign(op->getOperand(1));
    return getThreadRegister(value) ||
           isa<NVVM::BlockIdXOp, NVVM::BlockIdYOp, NVVM::BlockIdZOp,
               ROCDL::BlockIdXOp, ROCDL::BlockIdYOp, ROCDL::BlockIdZOp>(op);
  }

  /// A term with no bound on its other side could make a size wrap around.
  Bound boundByRanges(const LinearSum &sum) {
    int64_t total = sum.constant;
    for (auto [term, times] : sum.factors) {
      ConstantIntRanges range = getRange(term);
      int64_t near = range.smin().getSExtValue();
      int64_t far = range.smax().getSExtValue();
      if (times > 0)
        std::swap(near, far);
      if (!isSmall(near) || !isSmall(times) || !(wantsSign || isSmall(far)))
        return std::nullopt;
      total += near * times;
    }
    return total;
  }

  /// Whether the range of `value` says more than that it has 32 bits.
  bool isLimited(Value value) {
    ConstantIntRanges range = getRange(value);
    return range.smin().getSExtValue() > INT32_MIN &&
           range.smax().getSExtValue() < INT32_MAX;
  }

  /// Arithmetic that overflows on limited operands is meant to, as in a hash.
  bool wrapsAround(Value value) {
    Operation *op = value.getDefiningOp();
    return op && op->getNumOperands() != 0 && value.getType().isInteger(32) &&
           !isLimited(value) &&
           llvm::all_of(op->getOperands(), [&](Value operand) {
             return isWideInteger(operand.getType()) && isLimited(operand);
           });
  }

  /// Whether `op` is a cast whose result is the same number as its operand.
  bool keepsNumber(Operation *op) {
    bool isSigned = isa<arith::IndexCastOp, arith::ExtSIOp, index::CastSOp>(op);
    if (!(isSigned ||
          isa<arith::IndexCastUIOp, arith::ExtUIOp, index::CastUOp>(op)) ||
        !isWideInteger(op->getOperand(0).getType()))
      return false;
    Value source = op->getOperand(0);
    if (op->getResult(0).getType().isInteger(32))
      return wantsSign && isPosition(source);
    return isSigned || hasNoSign(source);
  }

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
    Operation *op = wrapsAround(value) ? nullptr : value.getDefiningOp();
    if (isa_and_present<arith::AddIOp, arith::SubIOp, index::AddOp,
                        index::SubOp>(op))
      return add(sum, op->getOperand(0), factor) &&
             add(sum, op->getOperand(1),
                 isa<arith::AddIOp, index::AddOp>(op) ? factor : -factor);
    if (isa_and_present<arith::MulIOp, index::MulOp>(op))
      for (unsigned side : {0, 1})
        if (auto times = getConstantIntValue(op->getOperand(side));
            times && isSmall(*times))
          return add(sum, op->getOperand(1 - side), factor * *times);
    if (isa_and_present<arith::ShLIOp, index::ShlOp>(op))
      if (auto bits = getConstantIntValue(op->getOperand(1));
          bits && *bits >= 0 && *bits < 24)
        return add(sum, op->getOperand(0), factor * (int64_t(1) << *bits));
    if (op && keepsNumber(op))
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
  Bound boundChoice(const LinearSum &rest, Value value, int64_t factor) {
    Operation *op = value.getDefiningOp();
    bool isUnsigned = isa_and_present<arith::MinUIOp, index::MinUOp>(op);
    bool isMin =
        isUnsigned || isa_and_present<arith::MinSIOp, index::MinSOp>(op);
    if (isMin || isa_and_present<arith::MaxSIOp, index::MaxSOp>(op)) {
      bool eitherServes = isMin == (factor > 0);
      auto boundBy = [&](Value operand) {
        return eitherServes && isUnsigned && !hasNoSign(operand)
                   ? std::nullopt
                   : bound(rest, operand, factor);
      };
      Bound first = boundBy(op->getOperand(0));
      Bound second = boundBy(op->getOperand(1));
      return eitherServes ? getTighter(first, second)
                          : getLooser(first, second);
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
    return getLooser(first, second);
  }

  /// Where `low` is at most `high`, adding their difference only raises a
  /// bound.
  Bound boundArm(LinearSum rest, Value arm, int64_t factor, Value condition,
                 bool holds) {
    using P = arith::CmpIPredicate;
    Bound plain = bound(rest, arm, factor);
    Operation *op = condition.getDefiningOp();
    std::optional<P> predicate = op ? getComparison(op) : std::nullopt;
    if (!predicate || *predicate == P::eq || *predicate == P::ne)
      return plain;
    Value low = op->getOperand(0), high = op->getOperand(1);
    // The condition may be a test for overflow, so it is no more than a last
    // resort unless its operands are limited.
    if (!isWideInteger(low.getType()) ||
        (plain && !(isLimited(low) && isLimited(high))))
      return plain;
    if (llvm::is_contained({P::sgt, P::sge, P::ugt, P::uge}, *predicate) ==
        holds)
      std::swap(low, high);
    bool isUnsigned =
        llvm::is_contained({P::ult, P::ule, P::ugt, P::uge}, *predicate);
    if ((isUnsigned && !hasNoSign(high)) ||
        !add(rest, high, std::abs(factor)) ||
        !add(rest, low, -std::abs(factor)))
      return plain;
    return getTighter(plain, bound(rest, arm, factor));
  }

  GetRange getRange;
  bool wantsSign = false;
  int stepsLeft = 256;
};

} // namespace

std::optional<int64_t> smem::boundDifference(Value value, GetRange getRange) {
  return DifferenceFinder(getRange).bound({}, value, 1);
}
