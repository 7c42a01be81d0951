//===- Arithmetic.cpp - Check divisions and the steps of loops ------------===//

#include "CheckBuilder.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IntegerSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smem;
using namespace smem::execution;
using arith::CmpIPredicate;

/// An integer of `type`, or a vector of them.
static Value getSplat(CheckBuilder &builder, Type type, const APInt &value) {
  TypedAttr number = builder.getIntegerAttr(getElementTypeOrSelf(type), value);
  if (auto vector = dyn_cast<VectorType>(type))
    number = DenseElementsAttr::get(vector, number);
  return arith::ConstantOp::create(builder, number);
}

static unsigned getBits(Type type) {
  type = getElementTypeOrSelf(type);
  return type.isIndex() ? IndexType::kInternalStorageBitWidth
                        : type.getIntOrFloatBitWidth();
}

static Value compareWithZero(CheckBuilder &builder, CmpIPredicate how,
                             Value value) {
  Type type = value.getType();
  return builder.compare(
      how, value, getSplat(builder, type, APInt::getZero(getBits(type))));
}

static void requireOfAllLanes(CheckBuilder &builder, Value condition,
                              StringRef message) {
  if (isa<VectorType>(condition.getType()) && !matchPattern(condition, m_One()))
    condition = vector::ReductionOp::create(builder, vector::CombiningKind::AND,
                                            builder.flatten(condition));
  builder.require(condition, message);
}

static void checkDivision(Operation *op, bool isSigned) {
  CheckBuilder builder(op);
  Value divisor = op->getOperand(1);
  requireOfAllLanes(builder,
                    compareWithZero(builder, CmpIPredicate::ne, divisor),
                    "an integer is divided by zero");
  if (!isSigned)
    return;
  auto differs = [&](Value value, const APInt &number) {
    return builder.compare(CmpIPredicate::ne, value,
                           getSplat(builder, value.getType(), number));
  };
  unsigned bits = getBits(divisor.getType());
  requireOfAllLanes(
      builder,
      builder.either(differs(op->getOperand(0), APInt::getSignedMinValue(bits)),
                     differs(divisor, APInt::getAllOnes(bits))),
      "an integer division overflows: the smallest integer is divided by -1");
}

static void checkPower(math::IPowIOp op) {
  CheckBuilder builder(op);
  requireOfAllLanes(
      builder,
      builder.either(compareWithZero(builder, CmpIPredicate::ne, op.getLhs()),
                     compareWithZero(builder, CmpIPredicate::sge, op.getRhs())),
      "an integer is divided by zero: 0 is raised to a negative power");
}

void execution::addDivisionChecks(ModuleOp module) {
  for (Operation *op : jit::collectOps(module)) {
    if (isa<arith::CeilDivSIOp, arith::DivSIOp, arith::FloorDivSIOp,
            arith::RemSIOp, index::CeilDivSOp, index::DivSOp,
            index::FloorDivSOp, index::RemSOp, LLVM::SDivOp, LLVM::SRemOp>(op))
      checkDivision(op, /*isSigned=*/true);
    else if (isa<arith::CeilDivUIOp, arith::DivUIOp, arith::RemUIOp,
                 index::CeilDivUOp, index::DivUOp, index::RemUOp, LLVM::UDivOp,
                 LLVM::URemOp>(op))
      checkDivision(op, /*isSigned=*/false);
    else if (auto power = dyn_cast<math::IPowIOp>(op))
      checkPower(power);
  }
}

static void requirePositiveDivisor(CheckBuilder &builder, Value divisor) {
  builder.require(compareWithZero(builder, CmpIPredicate::sgt, divisor),
                  "an index is divided by zero or a negative number");
}

/// Inner divisions come first, since the divisor of an outer one may have them.
static void checkAffineDivisors(Operation *op, ArrayRef<AffineExpr> results,
                                unsigned numDims, ValueRange operands) {
  CheckBuilder builder(op);
  auto check = [&](AffineExpr expr) {
    if (!llvm::is_contained({AffineExprKind::CeilDiv, AffineExprKind::FloorDiv,
                             AffineExprKind::Mod},
                            expr.getKind()))
      return;
    AffineExpr divisor = cast<AffineBinaryOpExpr>(expr).getRHS();
    // Lowering refuses a constant that is not positive.
    if (isa<AffineConstantExpr>(divisor))
      return;
    if (Value value = affine::expandAffineExpr(
            builder, builder.getLoc(), divisor, operands.take_front(numDims),
            operands.drop_front(numDims)))
      requirePositiveDivisor(builder, value);
  };
  for (AffineExpr result : results)
    result.walk(check);
}

static void checkAffineDivisors(Operation *op) {
  using namespace affine;
  auto check = [&](AffineMap map, ValueRange operands) {
    checkAffineDivisors(op, map.getResults(), map.getNumDims(), operands);
  };
  llvm::TypeSwitch<Operation *>(op)
      .Case<AffineApplyOp, AffineMaxOp, AffineMinOp, AffineReadOpInterface,
            AffineWriteOpInterface>([&](auto mapped) {
        check(mapped.getAffineMap(), mapped.getMapOperands());
      })
      .Case([&](AffineForOp loop) {
        check(loop.getLowerBoundMap(), loop.getLowerBoundOperands());
        check(loop.getUpperBoundMap(), loop.getUpperBoundOperands());
      })
      .Case([&](AffineParallelOp loop) {
        check(loop.getLowerBoundsMap(), loop.getLowerBoundsOperands());
        check(loop.getUpperBoundsMap(), loop.getUpperBoundsOperands());
      })
      .Case([&](AffineIfOp branch) {
        IntegerSet set = branch.getIntegerSet();
        checkAffineDivisors(op, set.getConstraints(), set.getNumDims(),
                            branch.getOperands());
      })
      .Case([&](AffineDelinearizeIndexOp split) {
        CheckBuilder builder(op);
        for (OpFoldResult size : split.getEffectiveBasis())
          if (auto divisor = dyn_cast<Value>(size))
            requirePositiveDivisor(builder, divisor);
      });
}

/// A loop whose bounds are equal takes no step, as one over an empty dimension
/// in tiles of its size.
static void checkSteps(LoopLikeOpInterface loop) {
  auto plain = dyn_cast<scf::ForOp>(*loop);
  CmpIPredicate how =
      plain && plain.getUnsignedCmp() ? CmpIPredicate::ugt : CmpIPredicate::sgt;
  CheckBuilder builder(loop);
  SmallVector<OpFoldResult> lower = *loop.getLoopLowerBounds();
  SmallVector<OpFoldResult> upper = *loop.getLoopUpperBounds();
  SmallVector<OpFoldResult> steps = *loop.getLoopSteps();
  for (auto [first, end, step] : llvm::zip(lower, upper, steps)) {
    if (getConstantIntValue(step).value_or(0) > 0)
      continue;
    Value isEmpty =
        builder.areEqual(builder.getValue(first), builder.getValue(end));
    builder.require(
        builder.either(compareWithZero(builder, how, builder.getValue(step)),
                       isEmpty),
        "the step of this loop is zero or negative");
  }
}

void execution::addStepAndAffineChecks(ModuleOp module) {
  for (Operation *op : jit::collectOps(module)) {
    if (isa<scf::ForallOp, scf::ForOp, scf::ParallelOp>(op))
      checkSteps(cast<LoopLikeOpInterface>(op));
    checkAffineDivisors(op);
  }
}
