//===- SymbolicIndices.cpp - Indices of values known at run time ----------===//

#include "SymbolicIndices.h"

#include "Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace smem;

using AtomKind = IndexAlgebra::Kind;

//===--- Reading ----------------------------------------------------------===//

Index SymbolicIndices::makeSymbol(Value value, int64_t low, int64_t high) {
  Index variable = getAlgebra().makeVariable(high - low + 1);
  symbols[variable.terms.front().atom] = value;
  return getAlgebra().add(variable, low);
}

Index SymbolicIndices::makeSymbol(Value value) {
  if (std::optional<ThreadRegister> id = getThreadRegister(value);
      id && id->kind == ThreadRegister::ThreadId) {
    Index &known = threadIdSymbols[id->dimension];
    return known.isKnown ? known : known = makeSymbol(nullptr, 0, kMaxSymbol);
  }
  if (value.getType().isInteger(1))
    return makeSymbol(value, 0, 1);
  return makeSymbol(value, isIdOrSize(value) ? 0 : -kMaxSymbol, kMaxSymbol);
}

Index SymbolicIndices::readCounter(Value value, Counter counter) {
  IndexAlgebra &algebra = getAlgebra();
  Entry entry = getEntry(counter.loop.getBody());
  if (!getIteration(entry))
    return {};
  Index lower = get(counter.loop.getLowerBound());
  Index step = get(counter.loop.getStep());
  Index end = isa<BlockArgument>(value) ? entry.variables.front()
                                        : get(counter.loop.getUpperBound());
  Index length = algebra.add(end, lower, -1);
  Index done =
      algebra.floorDiv(algebra.add(length, algebra.add(step, -1)), step);
  done = algebra.narrow(algebra.select(algebra.less(done, 0), 0, done), 0,
                        std::max<int64_t>(done.high, 0));
  Index position =
      algebra.mod(done, static_cast<int64_t>(counter.cycle.size()));
  Index sum = 0;
  for (auto [index, element] : llvm::enumerate(counter.cycle))
    sum = algebra.select(algebra.equal(position, static_cast<int64_t>(index)),
                         element, sum);
  return algebra.add(sum, done, counter.increment);
}

Index SymbolicIndices::lessUnsigned(const Index &a, const Index &b) {
  IndexAlgebra &algebra = getAlgebra();
  Index isLarge = algebra.less(b, 0);
  return algebra.select(algebra.equal(algebra.less(a, 0), isLarge),
                        algebra.less(a, b), isLarge);
}

/// `Indices` reads these ops only on natural numbers. What a division makes of
/// a negative one is left open.
Index SymbolicIndices::readEitherSign(Operation *op) {
  using namespace arith;
  IndexAlgebra &algebra = getAlgebra();
  if (!isa_and_present<ArithDialect>(op->getDialect()) ||
      op->getNumOperands() == 0 || op->getOperand(0).getType().isInteger(1))
    return {};
  Value result = op->getResult(0);
  Index a = get(op->getOperand(0));
  Index b = get(op->getOperands().back());
  if (isa<IndexCastOp, IndexCastUIOp, TruncIOp>(op) &&
      result.getType().isInteger(1))
    return algebra.mod(a, 2);
  if (isa<MinUIOp, MaxUIOp>(op))
    return algebra.select(
        isa<MinUIOp>(op) ? lessUnsigned(a, b) : lessUnsigned(b, a), a, b);
  if (auto comparison = dyn_cast<CmpIOp>(op)) {
    CmpIPredicate predicate = comparison.getPredicate();
    if (predicate == CmpIPredicate::ugt || predicate == CmpIPredicate::ule)
      std::swap(a, b);
    if (predicate == CmpIPredicate::ult || predicate == CmpIPredicate::ugt)
      return lessUnsigned(a, b);
    if (predicate == CmpIPredicate::ule || predicate == CmpIPredicate::uge)
      return algebra.negate(lessUnsigned(a, b));
    return {};
  }
  int64_t by = b.getConstant().value_or(0);
  if (by < 2)
    return {};
  if (isa<AndIOp>(op))
    return llvm::isPowerOf2_64(by + 1) ? algebra.mod(a, by + 1) : Index();
  if (isa<RemSIOp, RemUIOp>(op))
    return algebra.select(
        algebra.less(a, 0),
        makeSymbol(result, isa<RemSIOp>(op) ? 1 - by : 0, by - 1),
        algebra.mod(a, b));
  return {};
}

Index SymbolicIndices::refine(Value value, Index index) {
  // A comparison of a symbol with such a constant must not fold.
  if (std::abs(index.getConstant().value_or(0)) > kMaxSymbol / 16)
    return makeSymbol(value);
  if (index.isKnown)
    return index;
  if (std::optional<Counter> counter = getCounter(value))
    index = readCounter(value, *counter);
  else if (Operation *op = value.getDefiningOp())
    index = readEitherSign(op);
  return index.isKnown && fits(index, value.getType()) ? index
                                                       : makeSymbol(value);
}

//===--- Evaluating -------------------------------------------------------===//

/// With a constant for each condition, a select is linear.
Linear IndexEvaluator::makeVariable(const IndexAlgebra::Atom &atom) {
  Linear variable = cases.makeVariable(atom.low, atom.high);
  if (atom.low == 0 && atom.high == 1)
    return cases.isNegative(variable - 1) ? 0 : 1;
  return variable;
}

Linear IndexEvaluator::evaluateVariable(unsigned number) {
  const IndexAlgebra::Atom &atom = indices.getAlgebra().getAtom(number);
  Value value = indices.getSymbol(number);
  Operation *owner = value ? value.getParentBlock()->getParentOp() : nullptr;
  for (; owner && scope->findAncestorOpInBlock(*owner);
       owner = owner->getParentOp())
    if (!isa<scf::IfOp>(owner))
      return makeVariable(atom);
  auto [entry, isNew] = shared.symbols.try_emplace(number);
  if (isNew)
    entry->second = makeVariable(atom);
  return entry->second;
}

Linear IndexEvaluator::evaluateAtom(unsigned number) {
  const IndexAlgebra::Atom &atom = indices.getAlgebra().getAtom(number);
  if (atom.kind == AtomKind::Variable)
    return evaluateVariable(number);
  Linear a = evaluate(atom.lhs);
  std::optional<int64_t> x = a.getConstant();
  if (atom.kind == AtomKind::Less)
    return cases.isNegative(a) ? 1 : 0;
  if (x == 0 && (atom.kind == AtomKind::Multiply || atom.kind == AtomKind::And))
    return 0;
  Linear b = evaluate(atom.rhs);
  std::optional<int64_t> y = b.getConstant();
  if (atom.kind == AtomKind::FloorDiv)
    return cases.floorDiv(a, *y);
  if (atom.kind == AtomKind::Multiply && (x || y))
    return x ? b * *x : a * *y;
  if (atom.kind != AtomKind::Multiply && x && y)
    return atom.kind == AtomKind::And  ? *x & *y
           : atom.kind == AtomKind::Or ? *x | *y
                                       : *x ^ *y;
  auto [entry, isNew] = shared.nonlinear.try_emplace({atom.kind, a, b});
  if (isNew)
    entry->second = makeVariable(atom);
  return entry->second;
}

Linear IndexEvaluator::evaluate(const Index &index) {
  Linear sum = index.constant;
  for (auto [atom, factor] : index.terms) {
    auto known = atoms.find(atom);
    if (known == atoms.end())
      known = atoms.emplace(atom, evaluateAtom(atom)).first;
    sum = sum + known->second * factor;
  }
  return sum;
}
