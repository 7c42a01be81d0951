//===- TileIndices.cpp - Symbolic indices of a whole block ----------------===//

#include "TileIndices.h"

#include "Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace smem;

SmallVector<unsigned> TileIndices::getVariables(const Index &index) {
  SmallVector<unsigned> atoms = getAlgebra().getSupport({&index});
  llvm::erase_if(atoms, [&](unsigned atom) {
    return getAlgebra().getAtom(atom).kind != IndexAlgebra::Kind::Variable;
  });
  return atoms;
}

/// A select is a product too, but with a condition.
bool TileIndices::hasProduct(const Index &index) {
  auto isCondition = [](const Index &factor) {
    return factor.low >= 0 && factor.high <= 1;
  };
  return llvm::any_of(getAlgebra().getSupport({&index}), [&](unsigned number) {
    const IndexAlgebra::Atom &atom = getAlgebra().getAtom(number);
    return atom.kind == IndexAlgebra::Kind::Multiply &&
           !isCondition(atom.lhs) && !isCondition(atom.rhs);
  });
}

/// Whether `index` is made of symbols, and only their range bounds it.
bool TileIndices::isLargeSymbol(const Index &index) {
  return index.high >= kMaxSymbol / 2 &&
         llvm::all_of(getVariables(index),
                      [&](unsigned atom) { return getSymbol(atom); });
}

/// So `n - 128 k` and `128 k + t` have a symbol in common.
Index TileIndices::getLargeMultiple(Value value, int64_t factor) {
  // A product of narrower integers may well wrap around.
  int64_t low =
      value.getType().isIndex() && get(value).isNatural() ? 0 : -kMaxSymbol;
  Index &multiple = multiples[{value, std::abs(factor)}];
  if (!multiple.isKnown)
    multiple = makeSymbol(value, low, kMaxSymbol);
  return getAlgebra().add(0, multiple, factor < 0 ? -1 : 1);
}

Index TileIndices::refine(Value value, Index index) {
  IndexAlgebra &algebra = getAlgebra();
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumOperands() == 0)
    return SymbolicIndices::refine(value, index);

  // A 64-bit size may well lose bits in a cast.
  Type source = op->getOperand(0).getType();
  bool narrows = op->getNumOperands() == 1 && value.getType().isInteger(32) &&
                 (source.isIndex() || source.isInteger(64));
  if (!index.isKnown && isa<arith::IndexCastUIOp, arith::ExtUIOp>(op)) {
    Index operand = get(op->getOperand(0));
    index =
        algebra.select(algebra.less(operand, 0), makeSymbol(value), operand);
    if (!fits(index, value.getType()))
      index = Index();
  }
  if (hasProduct(index) || (narrows && isLargeSymbol(index)))
    return makeSymbol(value);

  index = SymbolicIndices::refine(value, index);
  if (isa<arith::MinUIOp>(op) && !value.getType().isInteger(1))
    for (Value operand : op->getOperands())
      if (Index bound = get(operand); bound.isNatural())
        index = algebra.narrow(index, 0, bound.high);
  return index;
}

std::optional<TileIndices::Address>
TileIndices::getAddress(const Footprint &footprint) {
  // Products of a stride and an index stay far below 64 bits.
  constexpr int64_t kMaxStride = int64_t(1) << 20;
  Address address;
  Footprint part = footprint;
  SmallVector<std::pair<AffineExpr, int64_t>> parts = {{footprint.start, 1}};
  while (!parts.empty()) {
    auto [expr, stride] = parts.pop_back_val();
    auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
    auto factor = expr.getKind() == AffineExprKind::Mul
                      ? dyn_cast<AffineConstantExpr>(binary.getRHS())
                      : nullptr;
    if (expr.getKind() == AffineExprKind::Add) {
      parts.append({{binary.getLHS(), stride}, {binary.getRHS(), stride}});
    } else if (factor) {
      if (!llvm::isInt<32>(factor.getValue()) ||
          std::abs(stride * factor.getValue()) > kMaxStride)
        return std::nullopt;
      parts.emplace_back(binary.getLHS(), stride * factor.getValue());
    } else {
      part.start = expr;
      Index index = getStart(part);
      if (!index.isKnown || hasProduct(index))
        return std::nullopt;
      address.emplace_back(index, stride);
    }
  }
  return address;
}
