//===- Words.cpp - Terms as functions of bits -----------------------------===//

#include "Words.h"

#include "smem/Models/Counters.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

/// Sums of a few such values do not overflow 32 bits.
static constexpr unsigned kSymbolBits = 30;
/// A product or a quotient with a wider operand is taken for a symbol.
static constexpr size_t kMaxFactorBits = 16;

TermId SymbolicTerms::refine(Value value, TermId id) {
  if ((*this)[id].kind != Term::Unknown || symbols.contains(id))
    return id;
  TermId leaf = getLeaf(Term::Unknown, symbols.size() + 1);
  symbols[leaf] = value;
  return leaf;
}

unsigned Words::getLoopDepth(TermId id) {
  unsigned depth = 0;
  for (TermId part : terms.getFormula(id)) {
    if (terms[part].kind == Term::LoopVariable &&
        terms[part].value > terms.getDepth(scope))
      depth = std::max<unsigned>(depth, terms[part].value);
    Value value = terms.getSymbol(part);
    for (Block *block = value ? value.getParentBlock() : nullptr;
         block && scope->findAncestorOpInBlock(*block->getParentOp());
         block = block->getParentOp()->getBlock())
      if (!isa<scf::IfOp>(block->getParentOp()))
        depth = std::max(depth, terms.getDepth(block));
  }
  return depth;
}

void Words::leave(unsigned depth) {
  for (auto entry = known.begin(); entry != known.end();)
    entry = getLoopDepth(entry->first) >= depth ? known.erase(entry)
                                                : std::next(entry);
}

/// A leaf that stands for no one value may differ even in one iteration.
bool Words::varies(TermId id) {
  return getLoopDepth(id) != 0 ||
         (terms[id].kind == Term::Unknown && !terms.getSymbol(id));
}

Word Words::makeUnknown(TermId id) {
  Term term = terms[id];
  Value value = terms.getSymbol(id);
  unsigned width = value && value.getType().isInteger()
                       ? value.getType().getIntOrFloatBitWidth()
                       : term.width;
  bool isNatural = value ? isIdOrSize(value)
                         : term.kind != Term::Unknown && !term.operands[0] &&
                               term.kind != Term::LoopVariable;
  auto make = [&] {
    return bits.makeWord(std::min(width, kSymbolBits) - isNatural, !isNatural);
  };
  if (varies(id)) {
    varyingWords.insert(bits.getNumWords());
    return make();
  }
  auto [entry, isNew] = shared.try_emplace(id);
  return isNew ? entry->second = make() : entry->second;
}

std::optional<Word> Words::computeCounter(Value value) {
  std::optional<Counter> counter = getCounter(value);
  if (!counter)
    return std::nullopt;
  LoopTerms loop = *terms.getLoop(counter->loop.getBody());
  int64_t step = Bits::getConstant(evaluate(loop.step)).value_or(0);
  if (step < 1)
    return std::nullopt;
  Word end = evaluate(isa<BlockArgument>(value) ? loop.variable : loop.upper);
  Word length = bits.subtract(end, evaluate(loop.lower));
  Word done =
      bits.divide(bits.add(length, Bits::makeConstant(step - 1)), step).first;
  done = bits.select(done.back(), {kFalse}, done);
  if (isTooCostly(Term::Mul, done, counter->increment))
    return std::nullopt;
  Word position = bits.divide(done, counter->cycle.size()).second;
  Word result = {kFalse};
  for (auto [index, element] : llvm::enumerate(counter->cycle))
    result = bits.select(bits.equal(position, Bits::makeConstant(index)),
                         Bits::makeConstant(element), result);
  result = bits.add(
      result, bits.multiply(done, Bits::makeConstant(counter->increment)));
  return value.getType().isIndex()
             ? result
             : Bits::wrap(result, value.getType().getIntOrFloatBitWidth(),
                          /*isSigned=*/true);
}

std::optional<Word> Words::divide(const Term &term, const Word &a,
                                  int64_t divisor) {
  auto negate = [&](const Word &word) { return bits.subtract({kFalse}, word); };
  Word natural = Bits::wrap(a, term.width, /*isSigned=*/false);
  switch (term.kind) {
  case Term::FloorDiv:
    return bits.divide(a, divisor).first;
  case Term::Mod:
    return bits.divide(a, divisor).second;
  case Term::DivU:
    return bits.divide(natural, divisor).first;
  case Term::RemU:
    return bits.divide(natural, divisor).second;
  case Term::CeilDiv:
  case Term::CeilDivU:
    return negate(
        bits.divide(negate(term.kind == Term::CeilDiv ? a : natural), divisor)
            .first);
  case Term::DivS:
  case Term::RemS: {
    auto [quotient, rest] =
        bits.divide(bits.select(a.back(), negate(a), a), divisor);
    const Word &size = term.kind == Term::DivS ? quotient : rest;
    return bits.select(a.back(), negate(size), size);
  }
  default:
    return std::nullopt;
  }
}

/// Sign extension keeps the unsigned order, so comparisons need no width.
static Bit isLessUnsigned(Bits &bits, const Word &a, const Word &b) {
  return bits.differ(bits.less(a, b), bits.differ(a.back(), b.back()));
}

Bit Words::compare(const Term &term, const Word &a, const Word &b) {
  auto predicate = static_cast<arith::CmpIPredicate>(term.value);
  auto holdsFor = [&](int64_t x, int64_t y) {
    return arith::applyCmpPredicate(predicate, APInt(64, x, /*isSigned=*/true),
                                    APInt(64, y))
               ? kTrue
               : kFalse;
  };
  Bit isLess = holdsFor(-1, 0) == holdsFor(0, 1) ? bits.less(a, b)
                                                 : isLessUnsigned(bits, a, b);
  return bits.choose(bits.equal(a, b), holdsFor(0, 0),
                     bits.choose(isLess, holdsFor(0, 1), holdsFor(1, 0)));
}

std::optional<Word> Words::computeBinary(const Term &term, Word a, Word b) {
  auto bitwise = [&](Bit (Bits::*combine)(Bit, Bit)) {
    return bits.map(a, b, [&](Bit x, Bit y) { return (bits.*combine)(x, y); });
  };
  if (term.kind == Term::Mul && !Bits::getConstant(b) &&
      (Bits::getConstant(a) || a.size() < b.size()))
    std::swap(a, b);
  std::optional<int64_t> constant = Bits::getConstant(b);
  if (constant && isTooCostly(term.kind, a, *constant))
    return std::nullopt;
  switch (term.kind) {
  case Term::Add:
  case Term::Sub:
    return bits.add(a, b, term.kind == Term::Sub);
  case Term::Mul:
    return b.size() <= (constant ? kMaxFactorBits : 2)
               ? std::optional(bits.multiply(a, b))
               : std::nullopt;
  case Term::And:
    return bitwise(&Bits::both);
  case Term::Or:
    return bitwise(&Bits::either);
  case Term::Xor:
    return bitwise(&Bits::differ);
  case Term::MinS:
  case Term::MaxS:
    return bits.select(
        term.kind == Term::MinS ? bits.less(a, b) : bits.less(b, a), a, b);
  case Term::MinU:
  case Term::MaxU:
    return bits.select(term.kind == Term::MinU ? isLessUnsigned(bits, a, b)
                                               : isLessUnsigned(bits, b, a),
                       a, b);
  case Term::Compare:
    return Word{compare(term, a, b)};
  case Term::CastS:
    return a;
  case Term::CastU:
    return Bits::wrap(a, term.value, /*isSigned=*/false);
  case Term::Shl:
  case Term::ShrS:
  case Term::ShrU:
    if (!constant || *constant < 0 || *constant >= std::min(term.width, 62U))
      return std::nullopt;
    if (term.kind == Term::Shl)
      return bits.multiply(a, Bits::makeConstant(int64_t(1) << *constant));
    return bits
        .divide(Bits::wrap(a, term.width, term.kind == Term::ShrS),
                int64_t(1) << *constant)
        .first;
  default:
    return constant > 0 && b.size() <= kMaxFactorBits
               ? divide(term, a, *constant)
               : std::nullopt;
  }
}

Word Words::compute(TermId id) {
  Term term = terms[id];
  if (term.kind == Term::Constant)
    return Bits::makeConstant(term.value);
  auto [first, second, third] = term.operands;
  std::optional<Word> word;
  if (Value value = terms.getSymbol(id)) {
    word = computeCounter(value);
  } else if (term.kind == Term::Select) {
    Bit condition = holds(first);
    Word chosen = evaluate(second);
    word = bits.select(condition, chosen, evaluate(third));
  } else if (first) {
    Word a = evaluate(first);
    word = computeBinary(term, a, second ? evaluate(second) : a);
  }
  return word ? Bits::wrap(*word, term.width, /*isSigned=*/true)
              : makeUnknown(id);
}

Word Words::evaluate(TermId id) {
  if (auto found = known.find(id); found != known.end())
    return found->second;
  Word word = compute(id);
  return known[id] = word;
}

std::optional<Bit> Words::enter(const LoopTerms &loop) {
  Word lower = evaluate(loop.lower), upper = evaluate(loop.upper);
  int64_t step = Bits::getConstant(evaluate(loop.step)).value_or(0);
  if (step < 1)
    return std::nullopt;
  // Every value between the bounds has no more bits than they have.
  bool isSigned = lower.back() != kFalse;
  size_t width = std::max(lower.size(), upper.size()) - !isSigned;
  loopWords.insert(bits.getNumWords());
  Word variable = known[loop.variable] = bits.makeWord(width, isSigned);
  Word rest = bits.divide(bits.subtract(variable, lower), step).second;
  return bits.both(bits.both(bits.negate(bits.less(variable, lower)),
                             bits.less(variable, upper)),
                   bits.equal(rest, {kFalse}));
}
