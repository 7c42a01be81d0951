//===- TileAccesses.cpp - Reads that see only what writes wrote -----------===//

#include "TileAccesses.h"

#include "Limits.h"

using namespace mlir;
using namespace smem;

//===--- Reading ----------------------------------------------------------===//

SmallVector<unsigned>
TileAccesses::getAddressVariables(const TileAccess &access) {
  SmallVector<unsigned> atoms;
  for (const Index &index : llvm::make_first_range(access.address))
    atoms.append(indices.getVariables(index));
  return atoms;
}

std::optional<TileAccess> TileAccesses::read(Operation *op,
                                             const CutFootprint &footprint,
                                             Block *scope, bool isWrite) {
  std::optional<TileIndices::Address> address = indices.getAddress(footprint);
  if (!address)
    return std::nullopt;
  TileAccess access{footprint, std::move(*address)};
  for (auto [number, dimension] : llvm::enumerate(footprint.dimensions)) {
    Value count = footprint.getCount(number);
    access.counts.push_back(count ? indices.get(count) : dimension.extent);
    if (!access.counts.back().isKnown)
      return std::nullopt;
  }
  if (footprint.predicate)
    access.conditions.push_back(indices.get(footprint.predicate));

  bool isSharedOut = false;
  Block *block = op->getBlock();
  for (; block != scope; block = block->getParentOp()->getBlock()) {
    Indices::Entry entry = indices.getEntry(block);
    access.conditions.push_back(entry.condition);
    access.positions.append(entry.iterations);
    isSharedOut |= entry.isSharedOut;
  }
  // The blocks around the scope say what a read may assume of the symbols.
  for (unsigned level = 0; !isWrite && level < kMaxWriteLevels &&
                           block->getParentOp() != analysis.function.op;
       ++level, block = block->getParentOp()->getBlock())
    access.conditions.push_back(indices.getEntry(block).condition);
  if (isWrite && !llvm::all_of(access.conditions, std::mem_fn(&Index::isKnown)))
    return std::nullopt;
  llvm::erase_if(access.conditions,
                 [](const Index &condition) { return !condition.isKnown; });
  std::reverse(access.conditions.begin(), access.conditions.end());

  // Any thread may get an iteration of a loop that is shared out.
  llvm::SmallSetVector<unsigned, 4> unknowns;
  for (Index::Term id : indices.getLinearThreadId().terms)
    if (isSharedOut)
      unknowns.insert(id.atom);
    else
      access.positions.push_back(id.atom);
  SmallVector<unsigned> variables = getAddressVariables(access);
  for (const Index &index :
       llvm::concat<const Index>(access.conditions, access.counts))
    variables.append(indices.getVariables(index));
  for (unsigned atom : variables)
    if (Value value = indices.getSymbol(atom);
        value && !analysis.uniformity.isUniform(value))
      unknowns.insert(atom);
  access.unknowns.assign(unknowns.begin(), unknowns.end());
  return access;
}

bool TileAccesses::isCutShort(const TileAccess &write) {
  SmallVector<unsigned> inAddress = getAddressVariables(write);
  auto isPosition = [&](unsigned atom) {
    return llvm::is_contained(write.positions, atom);
  };
  auto movesAddress = [&](unsigned atom) {
    return isPosition(atom) && llvm::is_contained(inAddress, atom);
  };
  auto choosesSlot = [&](const Index &index) {
    SmallVector<unsigned> variables = indices.getVariables(index);
    return !variables.empty() && llvm::none_of(variables, isPosition);
  };
  return !llvm::all_of(write.counts, std::mem_fn(&Index::getConstant)) ||
         llvm::any_of(llvm::make_first_range(write.address), choosesSlot) ||
         llvm::any_of(write.conditions, [&](const Index &condition) {
           SmallVector<unsigned> variables = indices.getVariables(condition);
           return llvm::any_of(variables, movesAddress) &&
                  !llvm::all_of(variables, isPosition);
         });
}

//===--- Proving ----------------------------------------------------------===//

static Linear evaluateAddress(const TileAccess &access,
                              IndexEvaluator &evaluator) {
  Linear sum;
  for (const auto &[index, stride] : access.address)
    sum = sum + evaluator.evaluate(index) * stride;
  return sum;
}

/// Looks for it in the dividends of the address.
SmallVector<unsigned, 2> TileAccesses::findChain(const TileAccess &write) {
  IndexAlgebra &algebra = indices.getAlgebra();
  SmallVector<const Index *> parts(
      llvm::make_pointer_range(llvm::make_first_range(write.address)));
  for (unsigned number : algebra.getSupport(parts)) {
    const IndexAlgebra::Atom &atom = algebra.getAtom(number);
    if (atom.kind != IndexAlgebra::Kind::FloorDiv)
      continue;
    SmallVector<Index::Term, 2> terms = atom.lhs.terms;
    llvm::sort(terms, [](Index::Term a, Index::Term b) {
      return std::pair(a.factor, a.atom) < std::pair(b.factor, b.atom);
    });
    SmallVector<unsigned, 2> chain;
    int64_t next = 0;
    for (auto [variable, factor] : terms)
      if (llvm::is_contained(write.positions, variable) &&
          (chain.empty() || factor == next)) {
        chain.push_back(variable);
        next = factor * getExtent(variable);
      }
    if (chain.size() > 1)
      return chain;
  }
  return {};
}

/// Carries what exceeds each position of the chain into the next.
void TileAccesses::splitChain(const TileAccess &write,
                              std::map<unsigned, Linear> &position) {
  for (size_t next = 1; next < write.chain.size(); ++next) {
    unsigned atom = write.chain[next - 1];
    Linear carry = cases.floorDiv(position[atom], getExtent(atom));
    position[atom] = position[atom] - carry * getExtent(atom);
    position[write.chain[next]] = carry;
  }
}

/// Steps each variable from 0, with the others at 0 and symbols large. Where
/// the address stops moving evenly, as that of `a[i / 32, i mod 32]` may at 32,
/// a digit ends.
SmallVector<TileAccess::Digit, 4>
TileAccesses::findDigits(const TileAccess &write, Block *scope) {
  constexpr int64_t kMaxProbes = 256;
  IndexEvaluator::Shared shared;
  IndexEvaluator zero(indices, cases, scope, shared);
  SmallVector<unsigned> variables = getAddressVariables(write);
  for (unsigned atom : variables)
    zero.bind(atom, indices.getSymbol(atom)
                        ? indices.getAlgebra().getAtom(atom).high
                        : 0);
  auto probe = [&](unsigned atom, int64_t value) {
    std::map<unsigned, Linear> position = {{atom, value}};
    splitChain(write, position);
    IndexEvaluator evaluator = zero;
    for (const auto &[variable, part] : position)
      evaluator.bind(variable, part);
    return evaluateAddress(write, evaluator).constant;
  };

  SmallVector<TileAccess::Digit, 4> digits;
  for (unsigned atom : write.positions) {
    bool isChain = llvm::is_contained(write.chain, atom);
    if (!llvm::is_contained(variables, atom) ||
        (isChain && atom != write.chain.front()))
      continue;
    int64_t origin = probe(atom, 0);
    int64_t high = getExtent(atom) - 1;
    if (isChain)
      high = llvm::product_of(llvm::map_range(
                 write.chain, [&](unsigned part) { return getExtent(part); })) -
             1;
    for (int64_t weight = 1; weight <= high; weight *= digits.back().extent) {
      int64_t stride = probe(atom, weight) - origin;
      int64_t extent = high / weight + 1;
      for (int64_t step = 2; step < extent && step <= kMaxProbes; ++step)
        if (probe(atom, step * weight) != origin + step * stride)
          extent = step;
      digits.push_back({atom, 0, weight, extent, stride});
    }
  }
  for (auto [number, dimension] : llvm::enumerate(write.footprint.dimensions))
    digits.push_back(
        {std::nullopt, number, 1, dimension.extent, dimension.stride});
  llvm::erase_if(digits, [](const TileAccess::Digit &digit) {
    return digit.stride == 0 || digit.extent == 1;
  });
  llvm::sort(digits, [](const auto &a, const auto &b) {
    auto getKey = [](const TileAccess::Digit &digit) {
      return std::tuple(-std::abs(digit.stride), digit.extent, digit.atom,
                        digit.dimension, digit.weight);
    };
    return getKey(a) < getKey(b);
  });
  return digits;
}

/// Whether the guessed writer of `byte` exists and writes it.
bool TileAccesses::hasByte(const TileAccess &write, IndexEvaluator evaluator,
                           const Linear &byte) {
  for (unsigned atom : write.unknowns)
    evaluator.vary(atom);
  IndexEvaluator atOrigin = evaluator;
  std::map<unsigned, Linear> position;
  for (unsigned atom : write.positions)
    atOrigin.bind(atom, position[atom]);
  Linear rest = byte - evaluateAddress(write, atOrigin);

  // A digit with a negative stride is counted from its last value.
  for (const TileAccess::Digit &digit : *write.digits)
    if (digit.stride < 0)
      rest = rest - (digit.extent - 1) * digit.stride;
  SmallVector<Linear, 2> element(write.counts.size());
  for (const TileAccess::Digit &digit : *write.digits) {
    Linear steps = cases.floorDiv(rest, std::abs(digit.stride));
    rest = rest - steps * std::abs(digit.stride);
    if (digit.stride < 0)
      steps = Linear(digit.extent - 1) - steps;
    Linear &part =
        digit.atom ? position[*digit.atom] : element[digit.dimension];
    part = part + steps * digit.weight;
  }

  splitChain(write, position);

  auto isBelow = [&](const Linear &value, const Linear &end) {
    return !cases.isNegative(value) && cases.isNegative(value - end);
  };
  for (const auto &[atom, value] : position) {
    if (!isBelow(value, getExtent(atom)))
      return false;
    evaluator.bind(atom, value);
  }
  for (const Index &condition : write.conditions)
    if (!evaluator.holds(condition))
      return false;
  Linear start = evaluateAddress(write, evaluator);
  for (auto [index, count, dimension] :
       llvm::zip(element, write.counts, write.footprint.dimensions)) {
    if (!isBelow(index, dimension.extent) ||
        !isBelow(index, evaluator.evaluate(count)))
      return false;
    start = start + index * dimension.stride;
  }
  return isBelow(byte - start, write.footprint.runBytes);
}

bool TileAccesses::covers(ArrayRef<TileAccess *> writes, const TileAccess &read,
                          Block *scope, int64_t size) {
  for (TileAccess *write : writes) {
    if (write->digits)
      continue;
    write->chain = findChain(*write);
    write->digits = findDigits(*write, scope);
  }
  return cases.holdsAlways([&] {
    if (++numCases > kMaxEdgeCases)
      return false;
    IndexEvaluator::Shared shared;
    const IndexEvaluator fresh(indices, cases, scope, shared);
    IndexEvaluator atRead = fresh;
    for (unsigned atom :
         llvm::concat<const unsigned>(read.positions, read.unknowns))
      atRead.vary(atom);
    for (const Index &condition : read.conditions)
      if (!atRead.holds(condition))
        return true;
    Linear byte = evaluateAddress(read, atRead) +
                  cases.makeVariable(0, read.footprint.runBytes - 1);
    for (auto [count, dimension] :
         llvm::zip(read.counts, read.footprint.dimensions)) {
      Linear index = cases.makeVariable(0, dimension.extent - 1);
      if (!cases.isNegative(index - atRead.evaluate(count)))
        return true;
      byte = byte + index * dimension.stride;
    }
    return cases.isNegative(byte) || !cases.isNegative(byte - size) ||
           llvm::any_of(writes, [&](const TileAccess *write) {
             return hasByte(*write, fresh, byte);
           });
  });
}
