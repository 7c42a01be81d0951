//===- Coverage.cpp - The bytes that accesses reach -----------------------===//

#include "Coverage.h"

#include "Limits.h"

using namespace mlir;
using namespace smem;

using Dimension = Footprint::Dimension;

void Coverage::add(int64_t begin, int64_t bytes) {
  total += bytes;
  if (!runs.empty() && runs.back().second == begin)
    runs.back().second += bytes;
  else
    runs.emplace_back(begin, begin + bytes);
}

void Coverage::add(int64_t begin, ArrayRef<Dimension> dimensions,
                   int64_t bytes) {
  if (dimensions.empty())
    return add(begin, bytes);
  for (int64_t i = 0; i < dimensions.back().extent; ++i)
    add(begin + i * dimensions.back().stride, dimensions.drop_back(), bytes);
}

solver::ByteRange Coverage::getHull() const {
  if (runs.empty())
    return {};
  return {llvm::min_element(runs)->first,
          llvm::max_element(runs, llvm::less_second())->second};
}

void Coverage::intersect(const Coverage &bounds) {
  llvm::sort(runs);
  total = 0;
  int64_t end = INT64_MIN;
  for (auto [from, to] : std::exchange(runs, {})) {
    int64_t begin = std::max(from, end);
    end = std::max(end, to);
    auto bound = llvm::partition_point(
        bounds.runs, [&](const auto &run) { return run.second <= begin; });
    for (; bound != bounds.runs.end() && bound->first < to; ++bound) {
      int64_t first = std::max(begin, bound->first);
      if (int64_t bytes = std::min(to, bound->second) - first; bytes > 0)
        add(first, bytes);
    }
  }
}

bool Coverage::contains(const Coverage &needed) {
  if (needed.isEmpty() || total < needed.total)
    return false;
  intersect(needed);
  return total == needed.total;
}

SmallVector<const Index *> Sweep::getParts() const {
  SmallVector<const Index *> parts = {&start};
  for (const Index &condition : conditions)
    if (condition.low != 1)
      parts.push_back(&condition);
  return parts;
}

static bool holdsAll(const Sweep &sweep, IndexAlgebra::Evaluator evaluate) {
  return llvm::all_of(sweep.conditions, [&](const Index &condition) {
    return condition.low == 1 || evaluate(condition) == 1;
  });
}

static std::optional<int64_t> countPoints(ArrayRef<Dimension> dimensions) {
  int64_t points = 1;
  for (Dimension dimension : dimensions)
    if ((points *= dimension.extent) > kMaxPoints)
      return std::nullopt;
  return points;
}

SmallVector<unsigned>
Sweeper::getVariables(ArrayRef<const Index *> parts) const {
  return llvm::filter_to_vector(algebra.getSupport(parts), [&](unsigned atom) {
    return algebra.getAtom(atom).kind == IndexAlgebra::Kind::Variable;
  });
}

SmallVector<Dimension> Sweeper::getPoints(const Sweep &sweep,
                                          ArrayRef<const Index *> parts) const {
  auto all = llvm::to_vector(sweep.footprint->dimensions);
  for (unsigned variable : getVariables(parts))
    all.push_back({algebra.getAtom(variable).high + 1, 0});
  return all;
}

bool Sweeper::isSmall(const Sweep &sweep, int64_t limit) const {
  return countPoints(getPoints(sweep, sweep.getParts())).value_or(limit + 1) <=
         limit;
}

/// Pays for visiting all points of `dimensions`, if the budget allows.
bool Sweeper::afford(ArrayRef<Dimension> dimensions, size_t cost) {
  std::optional<int64_t> points = countPoints(dimensions);
  int64_t work = points.value_or(0) * static_cast<int64_t>(cost + 1);
  if (!points || work > budget)
    return false;
  budget -= work;
  return true;
}

bool Sweeper::add(const Sweep &sweep, Coverage &coverage) {
  if (sweep.team != Team::None)
    return addTeams(sweep, coverage);
  SmallVector<const Index *> parts = sweep.getParts();
  SmallVector<unsigned> support = algebra.getSupport(parts);
  if (parts.size() == 1 && getVariables(parts).size() == support.size())
    return addBox(sweep, coverage);
  if (!afford(getPoints(sweep, parts), support.size()))
    return false;
  algebra.enumerate(support, [&](IndexAlgebra::Evaluator evaluate) {
    if (holdsAll(sweep, evaluate))
      coverage.add(evaluate(sweep.start), sweep.footprint->dimensions,
                   sweep.footprint->runBytes);
  });
  return true;
}

/// For a linear address with no condition. A dense tiling becomes one run.
bool Sweeper::addBox(const Sweep &sweep, Coverage &coverage) {
  int64_t begin = sweep.start.constant;
  auto dimensions = sweep.footprint->dimensions;
  for (auto [atom, factor] : sweep.start.terms) {
    int64_t high = algebra.getAtom(atom).high;
    begin += std::min<int64_t>(factor, 0) * high;
    dimensions.push_back({high + 1, std::abs(factor)});
  }
  llvm::sort(dimensions,
             [](Dimension a, Dimension b) { return a.stride < b.stride; });
  int64_t bytes = sweep.footprint->runBytes;
  ArrayRef<Dimension> rest = dimensions;
  for (; !rest.empty() && rest[0].stride <= bytes; rest = rest.drop_front())
    bytes += (rest[0].extent - 1) * rest[0].stride;
  if (!rest.empty() && !afford(rest, 0))
    return false;
  coverage.add(begin, rest, bytes);
  return true;
}

/// The thread ids are the first variables, so each iteration visits the threads
/// in the order of their linear ids.
bool Sweeper::addTeams(const Sweep &sweep, Coverage &coverage) {
  bool isGather = sweep.team == Team::Gather;
  Index id = indices.getLinearThreadId();
  Index lanes = isGather ? indices.getWarpSize() : 0;
  if (!id.isKnown || !lanes.isKnown)
    return false;
  int64_t size = getTeamSize(sweep.team, lanes.constant);
  bool isWarpgroup = sweep.team == Team::Warpgroup;
  if (isWarpgroup && indices.getThreadId(0).high + 1 < size)
    return false;
  SmallVector<const Index *> parts = sweep.getParts();
  parts.push_back(&id);
  SmallVector<unsigned> support = algebra.getSupport(parts);
  if (!afford(getPoints(sweep, parts), support.size()))
    return false;

  int64_t first = 0;
  bool isComplete = false;
  algebra.enumerate(support, [&](IndexAlgebra::Evaluator evaluate) {
    int64_t thread = evaluate(id), start = evaluate(sweep.start);
    if (thread % size == 0) {
      first = start;
      isComplete = !isWarpgroup || thread == 0;
    }
    isComplete &= holdsAll(sweep, evaluate) && (isGather || start == first);
    if (isComplete && thread % size == size - 1)
      coverage.add(first, sweep.footprint->dimensions,
                   sweep.footprint->runBytes * (isGather ? size : 1));
  });
  return true;
}
