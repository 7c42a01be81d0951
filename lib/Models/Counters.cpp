//===- Counters.cpp - Integers that loops carry ---------------------------===//

#include "smem/Models/Counters.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace smem;

static constexpr size_t kMaxCycle = 64;
static constexpr size_t kMaxCounterSources = 64;

using Constants = DenseMap<Value, APInt>;

/// The divisor, if `value` is the remainder of a loop variable that starts from
/// a natural number. It then repeats like a value that the loop carries.
static std::optional<int64_t> getModulus(scf::ForOp loop, Value value) {
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<arith::RemSIOp, arith::RemUIOp>(op) ||
      op->getOperand(0) != loop.getInductionVar() ||
      getConstantIntValue(loop.getLowerBound()).value_or(-1) < 0 ||
      getConstantIntValue(loop.getStep()).value_or(0) < 1)
    return std::nullopt;
  std::optional<int64_t> modulus = getConstantIntValue(op->getOperand(1));
  return modulus > 0 ? modulus : std::nullopt;
}

static Value getNext(scf::ForOp loop, BlockArgument argument) {
  return loop.getTiedLoopYieldedValue(argument)->get();
}

/// The arguments of `loop` from which later values of `first` are computed,
/// with their initial values. Nothing if any other variable goes into them.
static std::optional<Constants> findInitialValues(scf::ForOp loop,
                                                  BlockArgument first) {
  Constants initial;
  llvm::SetVector<Value> sources;
  sources.insert(first);
  for (size_t next = 0; next < sources.size(); ++next) {
    Value value = sources[next];
    if (next == kMaxCounterSources || !value.getType().isSignlessIntOrIndex())
      return std::nullopt;
    if (std::optional<int64_t> modulus = getModulus(loop, value)) {
      initial[value] =
          APInt(ConstantIntRanges::getStorageBitwidth(value.getType()),
                *getConstantIntValue(loop.getLowerBound()) % *modulus);
      continue;
    }
    if (Operation *op = value.getDefiningOp()) {
      if (!isa<InferIntRangeInterface>(op) || !isMemoryEffectFree(op) ||
          (op->getNumOperands() == 0 && !matchPattern(op, m_Constant())))
        return std::nullopt;
      sources.insert_range(op->getOperands());
      continue;
    }
    auto argument = cast<BlockArgument>(value);
    OpOperand *init = loop.getTiedLoopInit(argument);
    if (!init || !matchPattern(init->get(), m_ConstantInt(&initial[value])))
      return std::nullopt;
    sources.insert(getNext(loop, argument));
  }
  return initial;
}

/// Range inference is exact on constants and, unlike folding, changes no op.
static std::optional<APInt> evaluateConstant(Value value, Constants &known) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  auto op = value.getDefiningOp<InferIntRangeInterface>();
  SmallVector<ConstantIntRanges> operands;
  for (Value operand : op->getOperands()) {
    std::optional<APInt> constant = evaluateConstant(operand, known);
    if (!constant)
      return std::nullopt;
    operands.push_back(ConstantIntRanges::constant(*constant));
  }
  std::optional<APInt> constant;
  op.inferResultRanges(operands, [&](Value result, const auto &range) {
    if (result == value)
      constant = range.getConstantValue();
  });
  if (constant)
    known[value] = *constant;
  return constant;
}

static std::optional<int64_t> getIncrement(scf::ForOp loop,
                                           BlockArgument argument) {
  auto sum = getNext(loop, argument).getDefiningOp<arith::AddIOp>();
  if (!sum || sum.getLhs() != argument || argument.getType().isInteger(1))
    return std::nullopt;
  return getConstantIntValue(sum.getRhs());
}

std::optional<Counter> smem::getCounter(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  auto loop = dyn_cast<scf::ForOp>(argument ? argument.getOwner()->getParentOp()
                                            : value.getDefiningOp());
  if (!loop)
    return std::nullopt;
  if (!argument)
    argument = loop.getRegionIterArg(cast<OpResult>(value).getResultNumber());
  std::optional<Constants> initial = findInitialValues(loop, argument);
  if (!initial)
    return std::nullopt;

  Counter counter{loop};
  for (Constants state = *initial; counter.cycle.size() < kMaxCycle;) {
    const APInt &now = state.at(argument);
    if (!now.isSignedIntN(32))
      return std::nullopt;
    counter.cycle.push_back(now.getBitWidth() == 1 ? now.isOne()
                                                   : now.getSExtValue());
    if (std::optional<int64_t> increment = getIncrement(loop, argument)) {
      counter.increment = *increment;
      return counter;
    }
    Constants next;
    for (Value carried : llvm::make_first_range(*initial)) {
      if (std::optional<int64_t> modulus = getModulus(loop, carried)) {
        int64_t step = *getConstantIntValue(loop.getStep()) % *modulus;
        APInt sum = state.at(carried) + step;
        next[carried] = APInt(sum.getBitWidth(), sum.urem(*modulus));
        continue;
      }
      std::optional<APInt> yielded =
          evaluateConstant(getNext(loop, cast<BlockArgument>(carried)), state);
      if (!yielded)
        return std::nullopt;
      next[carried] = *yielded;
    }
    if (next == *initial)
      return counter;
    state = std::move(next);
  }
  return std::nullopt;
}

bool smem::isIdOrSize(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    return isa<gpu::LaunchOp>(argument.getOwner()->getParentOp()) &&
           argument.getOwner()->isEntryBlock();
  return isa<gpu::BlockDimOp, gpu::BlockIdOp, gpu::GridDimOp, gpu::ThreadIdOp,
             memref::DimOp>(value.getDefiningOp());
}

bool smem::isComputedAlike(Value a, Value b, unsigned depth) {
  if (isEqualConstantIntOrValue(a, b))
    return true;
  Operation *x = a.getDefiningOp(), *y = b.getDefiningOp();
  return x && y && depth != 0 && x->getNumResults() == 1 &&
         x->getNumOperands() != 0 && x->getNumRegions() == 0 &&
         isMemoryEffectFree(x) &&
         OperationEquivalence::isEquivalentTo(
             x, y,
             [&](Value one, Value other) {
               return success(isComputedAlike(one, other, depth - 1));
             },
             nullptr, OperationEquivalence::IgnoreLocations);
}
