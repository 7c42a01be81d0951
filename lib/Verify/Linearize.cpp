//===- Linearize.cpp - Accesses too large to enumerate --------------------===//

#include "Shapes.h"

#include "smem/Dialect/Attributes.h"

#include "llvm/Support/CheckedArithmetic.h"

#include <map>

using namespace smem;
using namespace smem::verify;

namespace {

/// Factors of counters that start at 0, by the counter's leaf. Leaf 0 stands
/// for the constant 1.
using Sum = std::map<TermId, int64_t>;

class Linearizer {
public:
  explicit Linearizer(Terms &terms) : terms(terms) {}

  void addCounter(TermId leaf, int64_t extent, Sum start, int64_t step) {
    extents[leaf] = extent;
    start[leaf] = step;
    sums[leaf] = std::move(start);
  }

  bool addLoop(const LoopTerms &loop) {
    std::optional<Sum> lower = get(loop.lower);
    Term upper = terms[loop.upper], step = terms[loop.step];
    std::optional<ByteRange> starts = lower ? getRange(*lower) : std::nullopt;
    if (!starts || upper.kind != Term::Constant || !isSmall(upper.value) ||
        step.kind != Term::Constant || step.value <= 0)
      return false;
    auto getTripCount = [&](int64_t start) {
      return llvm::divideCeilSigned(upper.value - start, step.value);
    };
    int64_t tripCount = getTripCount(starts->begin);
    addCounter(loop.variable, tripCount, *lower, step.value);
    return tripCount > 0 && tripCount == getTripCount(starts->end - 1);
  }

  std::optional<Shape> expand(Shape shape) {
    std::optional<Sum> start = get(shape.start);
    std::optional<ByteRange> range = start ? getRange(*start) : std::nullopt;
    if (!range)
      return std::nullopt;
    for (auto [leaf, extent] : extents)
      if (extent > 1)
        shape.dimensions.emplace_back(std::abs((*start)[leaf]), extent);
    llvm::sort(shape.dimensions);
    shape.start = terms.getConstant(range->begin);
    shape.scope = 0;
    return shape;
  }

private:
  static bool isSmall(int64_t value) {
    return value >= -kMaxBytes && value <= kMaxBytes;
  }

  std::optional<ByteRange> getRange(const Sum &sum) const {
    ByteRange range{0, 1};
    for (auto [leaf, factor] : sum) {
      auto reach = llvm::checkedMul(factor, leaf ? extents.at(leaf) - 1 : 1);
      if (!reach || !isSmall(*reach))
        return std::nullopt;
      range.begin += leaf ? std::min<int64_t>(*reach, 0) : *reach;
      range.end += leaf ? std::max<int64_t>(*reach, 0) : *reach;
    }
    return range;
  }

  std::optional<Sum> addMultiple(Sum sum, TermId id, int64_t times) const {
    auto found = sums.find(id);
    if (found == sums.end())
      return std::nullopt;
    for (auto [leaf, factor] : found->second) {
      auto total = llvm::checkedMulAdd(factor, times, sum[leaf]);
      if (!total || !isSmall(*total))
        return std::nullopt;
      sum[leaf] = *total;
    }
    return sum;
  }

  std::optional<Sum> compute(const Term &term) const {
    if (term.kind == Term::Constant && isSmall(term.value))
      return Sum{{0, term.value}};
    auto [a, b, unused] = term.operands;
    if (term.kind == Term::Mul && terms[a].kind == Term::Constant)
      std::swap(a, b);
    std::optional<Sum> first = addMultiple({}, a, 1);
    if (!first || term.kind == Term::CastS)
      return first;
    if (term.kind == Term::Add || term.kind == Term::Sub)
      return addMultiple(*first, b, term.kind == Term::Add ? 1 : -1);
    if (!b || terms[b].kind != Term::Constant)
      return std::nullopt;
    int64_t constant = terms[b].value;
    if (term.kind == Term::Mul)
      return addMultiple({}, a, constant);
    if (term.kind == Term::Shl && constant >= 0 && constant < 40)
      return addMultiple({}, a, int64_t(1) << constant);
    return std::nullopt;
  }

  std::optional<Sum> get(TermId root) {
    for (TermId id : terms.getFormula(root)) {
      if (sums.count(id))
        continue;
      // A sum only equals the term where that does not wrap around.
      std::optional<Sum> sum = compute(terms[id]);
      std::optional<ByteRange> range = sum ? getRange(*sum) : std::nullopt;
      if (!range || !llvm::isIntN(terms[id].width, range->begin) ||
          !llvm::isIntN(terms[id].width, range->end - 1))
        return std::nullopt;
      sums[id] = std::move(*sum);
    }
    return sums[root];
  }

  Terms &terms;
  std::map<TermId, Sum> sums;
  std::map<TermId, int64_t> extents;
};

} // namespace

std::optional<Shape> verify::linearize(Terms &terms, const Shape &shape,
                                       ArrayRef<Scope> scopes,
                                       const Threads &threads) {
  Linearizer linearizer(terms);
  for (auto [leaf, extent] : threads)
    linearizer.addCounter(leaf, extent, {}, 1);
  for (const Scope &scope : scopes)
    if (scope.kind != Scope::Loop || !linearizer.addLoop(scope.loop))
      return std::nullopt;
  return linearizer.expand(shape);
}
