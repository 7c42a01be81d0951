//===- CaseSplitter.cpp - Prove a claim about integers --------------------===//

#include "CaseSplitter.h"

#include "Limits.h"

#include "mlir/Analysis/Presburger/IntegerRelation.h"
#include "mlir/Analysis/Presburger/Simplex.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace smem;

Linear Linear::operator+(const Linear &other) const {
  Linear sum = *this;
  sum.constant += other.constant;
  for (auto [variable, factor] : other.factors)
    if ((sum.factors[variable] += factor) == 0)
      sum.factors.erase(variable);
  return sum;
}

Linear Linear::operator*(int64_t factor) const {
  Linear product = constant * factor;
  if (factor != 0)
    for (auto [variable, own] : factors)
      product.factors[variable] = own * factor;
  return product;
}

CaseSplitter::Interval CaseSplitter::getInterval(const Linear &value) const {
  Interval sum{value.constant, value.constant};
  for (auto [variable, factor] : value.factors) {
    auto [from, to] = intervals[variable];
    if (factor < 0)
      std::swap(from, to);
    std::optional<int64_t> low = llvm::checkedMulAdd(factor, from, sum.low);
    std::optional<int64_t> high = llvm::checkedMulAdd(factor, to, sum.high);
    if (!low || !high)
      return {INT64_MIN, INT64_MAX};
    sum = {*low, *high};
  }
  return sum;
}

Linear CaseSplitter::addVariable(Interval bounds) {
  Linear variable;
  variable.factors[intervals.size()] = 1;
  intervals.push_back(bounds);
  return variable;
}

Linear CaseSplitter::makeVariable(int64_t low, int64_t high) {
  if (low == high)
    return low;
  Linear variable = addVariable({low, high});
  naturals.push_back(variable - low);
  naturals.push_back(Linear(high) - variable);
  return variable;
}

/// Whole multiples are taken out first, so `(3 q + 4) mod 3` is the constant 1.
Linear CaseSplitter::floorDiv(const Linear &dividend, int64_t divisor) {
  Linear whole = llvm::divideFloorSigned(dividend.constant, divisor);
  for (auto [variable, factor] : dividend.factors)
    if (factor % divisor == 0)
      whole.factors[variable] = factor / divisor;
  Linear rest = dividend - whole * divisor;
  auto [low, high] = getInterval(rest);
  Interval bounds{llvm::divideFloorSigned(low, divisor),
                  llvm::divideFloorSigned(high, divisor)};
  if (bounds.low == bounds.high)
    return whole + bounds.low;
  auto [entry, isNew] = quotients.try_emplace({rest, divisor});
  Linear &quotient = entry->second;
  if (isNew) {
    quotient = addVariable(bounds);
    Linear remainder = rest - quotient * divisor;
    naturals.push_back(remainder);
    naturals.push_back(Linear(divisor - 1) - remainder);
  }
  return whole + quotient;
}

/// Only the variables that constraints connect to those of `value` matter.
bool CaseSplitter::mayBeNatural(const Linear &value) const {
  std::map<unsigned, unsigned> columns;
  llvm::SetVector<const Linear *> rows;
  auto addRow = [&](const Linear &row) {
    rows.insert(&row);
    for (unsigned variable : llvm::make_first_range(row.factors))
      columns.try_emplace(variable, columns.size());
  };
  addRow(value);
  for (size_t before = 0; std::exchange(before, rows.size()) != rows.size();)
    for (const Linear &row : naturals)
      if (llvm::any_of(row.factors,
                       [&](auto term) { return columns.count(term.first); }))
        addRow(row);

  presburger::IntegerPolyhedron set(
      presburger::PresburgerSpace::getSetSpace(columns.size()));
  for (const Linear *row : rows) {
    SmallVector<int64_t> coefficients(columns.size());
    for (auto [variable, factor] : row->factors)
      coefficients[columns.at(variable)] = factor;
    coefficients.push_back(row->constant);
    set.addInequality(coefficients);
  }
  return !presburger::LexSimplex(set).findIntegerLexMin().isEmpty();
}

bool CaseSplitter::isNegative(const Linear &value) {
  if (auto [low, high] = getInterval(value); low >= 0 || high < 0)
    return high < 0;
  auto [entry, isNew] = signs.try_emplace(value);
  if (!isNew)
    return entry->second;
  Linear opposite = Linear(-1) - value;
  if (numChosen == choices.size()) {
    bool mayBeNegative = mayBeNatural(opposite);
    choices.push_back({mayBeNegative, mayBeNegative && mayBeNatural(value)});
  }
  entry->second = choices[numChosen++].isNegative;
  naturals.push_back(entry->second ? opposite : value);
  return entry->second;
}

bool CaseSplitter::holdsAlways(function_ref<bool()> claim) {
  choices.clear();
  for (size_t numCases = 0; numCases < kMaxCases; ++numCases) {
    numChosen = 0;
    intervals.clear();
    naturals.clear();
    signs.clear();
    quotients.clear();
    if (!claim())
      return false;
    while (!choices.empty() && !choices.back().hasOther)
      choices.pop_back();
    if (choices.empty())
      return true;
    choices.back() = {/*isNegative=*/false, /*hasOther=*/false};
  }
  return false;
}
