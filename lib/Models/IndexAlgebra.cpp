//===- IndexAlgebra.cpp - Integers that cannot wrap -----------------------===//

#include "smem/Models/IndexAlgebra.h"

#include "llvm/ADT/SetVector.h"

using namespace smem;

static bool isSmall(int64_t value) { return llvm::isInt<32>(value); }

static void addSources(Index &index, const Index &a, const Index &b) {
  index.threadIds = a.threadIds | b.threadIds;
  index.iterations = a.iterations | b.iterations;
}

static Index withSources(Index index, const Index &a, const Index &b) {
  addSources(index, a, b);
  return index;
}

Index IndexAlgebra::narrow(Index index, int64_t low, int64_t high) const {
  index.low = std::max(index.low, low);
  index.high = std::min(index.high, high);
  return index;
}

Index IndexAlgebra::makeVariable(int64_t extent) {
  if (extent < 1 || !isSmall(extent))
    return {};
  return makeAtom({Kind::Variable, {}, {}, 0, extent - 1});
}

Index IndexAlgebra::makeAtom(Atom atom) {
  if (!isSmall(atom.low) || !isSmall(atom.high))
    return {};
  unsigned number = atoms.size();
  if (atom.kind != Kind::Variable) {
    if (atom.low == atom.high)
      return withSources(atom.low, atom.lhs, atom.rhs);
    std::vector<int64_t> key = {static_cast<int64_t>(atom.kind), atom.low,
                                atom.high};
    for (const Index *operand : {&atom.lhs, &atom.rhs}) {
      llvm::append_values(key, operand->constant, operand->terms.size());
      for (Index::Term term : operand->terms)
        llvm::append_values(key, term.atom, term.factor);
    }
    number = uniqueAtoms.try_emplace(std::move(key), number).first->second;
  }
  Index result = withSources(0, atom.lhs, atom.rhs);
  result.terms = {{number, 1}};
  result.low = atom.low;
  result.high = atom.high;
  if (number == atoms.size())
    atoms.push_back(std::move(atom));
  return result;
}

Index IndexAlgebra::add(const Index &a, const Index &b, int64_t factor) const {
  constexpr size_t kMaxTerms = 32;
  if (!a.isKnown || !b.isKnown || !isSmall(factor))
    return {};
  Index sum = a.constant + factor * b.constant;
  addSources(sum, a, b);
  sum.terms.append(a.terms);
  for (Index::Term term : b.terms) {
    auto *place = llvm::partition_point(
        sum.terms, [&](Index::Term other) { return other.atom < term.atom; });
    if (place == sum.terms.end() || place->atom != term.atom)
      place = sum.terms.insert(place, {term.atom, 0});
    if ((place->factor += factor * term.factor) == 0)
      sum.terms.erase(place);
  }
  if (!sum.isKnown || sum.terms.size() > kMaxTerms)
    return {};
  for (auto [atom, multiple] : sum.terms) {
    if (!isSmall(multiple))
      return {};
    int64_t x = multiple * atoms[atom].low;
    int64_t y = multiple * atoms[atom].high;
    if (!llvm::isInt<48>(x) || !llvm::isInt<48>(y))
      return {};
    sum.low += std::min(x, y);
    sum.high += std::max(x, y);
  }
  auto [low, high] = std::minmax({factor * b.low, factor * b.high});
  sum.low = std::max(sum.low, a.low + low);
  sum.high = std::min(sum.high, a.high + high);
  if (!isSmall(sum.low) || !isSmall(sum.high))
    return {};
  return sum;
}

Index IndexAlgebra::multiply(const Index &a, const Index &b) {
  if (!a.isKnown || !b.isKnown)
    return {};
  if (a.terms.empty())
    return withSources(add(0, b, a.constant), a, b);
  if (b.terms.empty())
    return withSources(add(0, a, b.constant), a, b);
  auto [low, high] = std::minmax(
      {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return makeAtom({Kind::Multiply, a, b, low, high});
}

Index IndexAlgebra::floorDiv(const Index &a, const Index &divisor) {
  int64_t by = divisor.getConstant().value_or(0);
  if (!a.isKnown || by < 1)
    return {};
  if (by == 1)
    return withSources(a, a, divisor);
  return makeAtom({Kind::FloorDiv, a, divisor,
                   llvm::divideFloorSigned(a.low, by),
                   llvm::divideFloorSigned(a.high, by)});
}

Index IndexAlgebra::mod(const Index &a, const Index &divisor) {
  int64_t by = divisor.getConstant().value_or(0);
  return narrow(add(a, floorDiv(a, divisor), -by), 0, by - 1);
}

Index IndexAlgebra::bitwise(Kind kind, const Index &a, const Index &b) {
  if (!a.isNatural() || !b.isNatural())
    return {};
  if (kind == Kind::And)
    for (auto [value, mask] : {std::pair(&a, &b), std::pair(&b, &a)})
      if (mask->terms.empty() && llvm::isPowerOf2_64(mask->constant + 1))
        return withSources(mod(*value, mask->constant + 1), a, b);
  if (a.terms.empty() && b.terms.empty() && kind != Kind::And)
    return withSources(kind == Kind::Or ? a.constant | b.constant
                                        : a.constant ^ b.constant,
                       a, b);
  int64_t high =
      kind == Kind::And
          ? std::min(a.high, b.high)
          : static_cast<int64_t>(llvm::NextPowerOf2(a.high | b.high)) - 1;
  return makeAtom({kind, a, b, 0, high});
}

Index IndexAlgebra::less(const Index &a, const Index &b) {
  Index difference = add(a, b, -1);
  if (!difference.isKnown)
    return {};
  return makeAtom({Kind::Less, difference, 0, difference.high < 0 ? 1 : 0,
                   difference.low < 0 ? 1 : 0});
}

Index IndexAlgebra::equal(const Index &a, const Index &b) {
  Index below = less(a, b);
  return narrow(negate(add(below, less(b, a))), 0, 1);
}

Index IndexAlgebra::select(const Index &condition, const Index &a,
                           const Index &b) {
  return narrow(add(b, multiply(condition, add(a, b, -1))),
                std::min(a.low, b.low), std::max(a.high, b.high));
}

SmallVector<unsigned>
IndexAlgebra::getSupport(ArrayRef<const Index *> indices) const {
  llvm::SmallSetVector<unsigned, 16> support;
  for (SmallVector<const Index *> stack(indices); !stack.empty();)
    for (Index::Term term : stack.pop_back_val()->terms)
      if (support.insert(term.atom))
        stack.append({&atoms[term.atom].lhs, &atoms[term.atom].rhs});
  SmallVector<unsigned> sorted(support.getArrayRef());
  llvm::sort(sorted);
  return sorted;
}

/// Wraps around rather than overflow on values that mean nothing.
static int64_t wrapProduct(int64_t a, int64_t b) {
  return static_cast<int32_t>(static_cast<uint64_t>(a) * b);
}

static int64_t apply(IndexAlgebra::Kind kind, int64_t a, int64_t b) {
  using Kind = IndexAlgebra::Kind;
  switch (kind) {
  case Kind::FloorDiv:
    return llvm::divideFloorSigned(a, b);
  case Kind::Multiply:
    return wrapProduct(a, b);
  case Kind::And:
    return a & b;
  case Kind::Or:
    return a | b;
  case Kind::Xor:
    return a ^ b;
  case Kind::Less:
    return a < b ? 1 : 0;
  case Kind::Variable:
    break;
  }
  llvm_unreachable("a variable has no operands");
}

void IndexAlgebra::enumerate(ArrayRef<unsigned> support,
                             function_ref<void(Evaluator)> visit) {
  values.resize(atoms.size());
  auto evaluate = [&](const Index &index) -> int64_t {
    int64_t sum = index.constant;
    for (auto [atom, factor] : index.terms)
      sum += wrapProduct(factor, values[atom]);
    return static_cast<int32_t>(sum);
  };
  SmallVector<unsigned> variables;
  SmallVector<unsigned> operations;
  for (unsigned atom : support) {
    values[atom] = 0;
    (atoms[atom].kind == Kind::Variable ? variables : operations)
        .push_back(atom);
  }
  auto advance = [&](unsigned variable) {
    int64_t &value = values[variable];
    value = value == atoms[variable].high ? 0 : value + 1;
    return value != 0;
  };
  do {
    for (unsigned atom : operations)
      values[atom] = apply(atoms[atom].kind, evaluate(atoms[atom].lhs),
                           evaluate(atoms[atom].rhs));
    visit(evaluate);
  } while (llvm::any_of(variables, advance));
}
