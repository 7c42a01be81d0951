//===- Solver.cpp - Find offsets for a problem's buffers ------------------===//

#include "smem/Solver/Solver.h"

#include "Greedy/Fit.h"
#include "Instance.h"
#include "LowerBound.h"
#include "Strategy.h"

#include <algorithm>
#include <array>

using namespace smem::solver;

namespace {
struct NamedStrategy {
  std::string_view name;
  Strategy *run;
};
} // namespace

static constexpr std::array kStrategies = {
    NamedStrategy{"auto", runAuto},
    NamedStrategy{"exact", runExact},
    NamedStrategy{"coloring", runColoring},
    NamedStrategy{"best-fit", runBestFit},
    NamedStrategy{"hill-climb", runHillClimb},
    NamedStrategy{"storage-groups", runStorageGroups},
    NamedStrategy{"no-reuse", runNoReuse},
};

std::vector<std::string_view> smem::solver::getStrategyNames() {
  std::vector<std::string_view> names;
  names.reserve(kStrategies.size());
  for (const NamedStrategy &strategy : kStrategies)
    names.push_back(strategy.name);
  return names;
}

static Strategy *lookupStrategy(std::string_view name) {
  for (const NamedStrategy &strategy : kStrategies)
    if (strategy.name == name)
      return strategy.run;
  return nullptr;
}

static Error makeUnknownStrategyError(const std::string &name) {
  std::string message = "unknown strategy '" + name + "'; expected one of";
  std::string_view separator = ": ";
  for (const NamedStrategy &strategy : kStrategies) {
    message.append(separator).append(strategy.name);
    separator = ", ";
  }
  return {Error::Kind::UnknownStrategy, message, {}};
}

static Status getStatus(const Incumbent &best) {
  const Goal &goal = best.getGoal();
  if (goal.lowerBound > goal.capacity)
    return Status::Infeasible;
  if (best.getPeak() > goal.capacity)
    return Status::OutOfBudget;
  return best.getPeak() == goal.lowerBound ? Status::ProvenLeast
                                           : Status::Feasible;
}

/// Offers the hints, with the other buffers around them, as the one to beat.
static void offerHints(const Instance &instance, Incumbent &best) {
  auto hasHint = [&](unsigned i) { return instance[i].hint.has_value(); };
  const Order &movable = instance.getMovable();
  if (std::none_of(movable.begin(), movable.end(), hasHint))
    return;
  Order order = instance.getMovableBy(
      [&](unsigned i) { return std::pair(!hasHint(i), -instance[i].size); });
  best.offer(placeInOrder(instance, order, Fit::Hinted, &best));
}

std::variant<Solution, Error> smem::solver::solve(const Problem &problem,
                                                  const Options &options) {
  Strategy *strategy = lookupStrategy(options.strategy);
  if (!strategy)
    return makeUnknownStrategyError(options.strategy);
  if (auto error = checkProblem(problem))
    return *error;

  Instance instance(problem);
  LowerBound bound = computeLowerBound(instance);
  Incumbent best(instance, options, bound.bytes);
  // Hints could make buffers share, which `no-reuse` is there to rule out.
  if (strategy != runNoReuse)
    offerHints(instance, best);
  if (!best.isDone())
    strategy(instance, options, best);

  Offsets offsets(problem.buffers.size());
  for (unsigned i = 0; i < offsets.size(); ++i)
    offsets[i] = best.getOffsets()[instance.getHolder(i)];
  if (auto error = checkPlacement(problem, offsets))
    return *error;
  return Solution{getStatus(best), std::move(offsets), best.getPeak(),
                  best.getGoal().lowerBound, std::move(bound.heaviestClique)};
}
