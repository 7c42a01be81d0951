//===- Ownership.cpp - Which thread accesses a byte -----------------------===//

#include "smem/Analysis/Ownership.h"

#include "Limits.h"

using namespace mlir;
using namespace smem;

using Dimension = Footprint::Dimension;

/// The digit of the thread id `id`, if all the `others` either stay within its
/// stride or move by whole periods.
static std::optional<ThreadDigit> getDigit(Dimension id,
                                           ArrayRef<Dimension> others,
                                           int64_t start, int64_t runBytes) {
  if (id.stride <= 0)
    return std::nullopt;
  int64_t period = id.stride * id.extent;
  int64_t inside = llvm::mod(start, id.stride);
  int64_t end = inside + runBytes;
  for (auto [extent, stride] : others) {
    if (stride % period == 0)
      continue;
    if (stride < 0)
      return std::nullopt;
    end += (extent - 1) * stride;
  }
  if (end > id.stride)
    return std::nullopt;
  return ThreadDigit{id.stride, period, start - inside};
}

std::optional<Ownership> smem::findOwnership(const FunctionAnalysis &analysis,
                                             const Access &access) {
  const Node &node = analysis.graph[access.node];
  if (access.kind != Access::Kind::Plain || !access.value || node.group ||
      node.inParallel || !analysis.function.blockSize ||
      access.alias >= analysis.uses.buffers.size())
    return std::nullopt;
  std::optional<Footprint> footprint =
      analysis.model.getFootprint(node.op, access.value);
  if (!footprint ||
      analysis.uses.aliases.getOwnAlias(footprint->root) != access.alias)
    return std::nullopt;
  Indices &indices = analysis.indices;
  Index start = indices.getStart(*footprint);
  if (!start.isKnown)
    return std::nullopt;

  SmallVector<Dimension> dimensions;
  int64_t points = 1;
  for (auto [number, factor] : start.terms) {
    const IndexAlgebra::Atom &atom = indices.getAlgebra().getAtom(number);
    if (atom.kind != IndexAlgebra::Kind::Variable ||
        (points *= atom.high + 1) > kMaxPoints)
      return std::nullopt;
    dimensions.push_back({atom.high + 1, factor});
  }
  llvm::append_range(dimensions, footprint->dimensions);

  Ownership digits;
  for (unsigned axis = 0; axis < 3; ++axis) {
    ArrayRef<Index::Term> id = indices.getThreadId(axis).terms;
    if (id.empty())
      continue;
    const auto *term = llvm::find_if(
        start.terms, [&](Index::Term term) { return term.atom == id[0].atom; });
    if (term == start.terms.end())
      return std::nullopt;
    size_t position = term - start.terms.begin();
    SmallVector<Dimension> others = dimensions;
    others.erase(others.begin() + position);
    std::optional<ThreadDigit> digit = getDigit(
        dimensions[position], others, start.constant, footprint->runBytes);
    if (!digit)
      return std::nullopt;
    digits.push_back(*digit);
  }
  return digits;
}
