//===- Strategy.h - What every strategy works with --------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_STRATEGY_H
#define SMEM_LIB_SOLVER_STRATEGY_H

#include "Incumbent.h"
#include "Instance.h"
#include "smem/Solver/Solver.h"

namespace smem::solver {

/// A strategy leaves the incumbent with a placement. It may be given one that
/// has one already, so strategies compose by running in turn.
using Strategy = void(const Instance &, const Options &, Incumbent &);

Strategy runAuto;
Strategy runBestFit;
Strategy runColoring;
Strategy runExact;
Strategy runHillClimb;
Strategy runNoReuse;
Strategy runStorageGroups;

/// The steps of a `Budget` that the effort allows each worker of a strategy.
inline int64_t getSteps(const Options &options) {
  constexpr int64_t kStepsPerEffort = 4'000'000;
  return kStepsPerEffort * options.effort;
}

/// First fit takes much longer for a buffer than a skyline does. On a large
/// problem it wins only by filling padding, gaps and the space around pins.
bool canAffordFirstFit(const Instance &instance, const Options &options);

/// Searches the components that keep the incumbent's placement from its goal,
/// for about `getSteps` in each worker. Leaves alone those that are too large,
/// and returns whether it ended with steps to spare.
bool narrowGap(const Instance &instance, const Options &options,
               Incumbent &best);

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_STRATEGY_H
