//===- Strategy.h - What every strategy works with --------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_STRATEGY_H
#define SMEM_LIB_SOLVER_STRATEGY_H

#include "Incumbent.h"
#include "Instance.h"
#include "Task.h"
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

/// Makes the first placements of `exact`, and returns the rest of that strategy
/// unless the incumbent is done.
std::unique_ptr<Task> startExact(const Instance &instance,
                                 const Options &options, Incumbent &best);
std::unique_ptr<Task> makeHillClimb(const Instance &instance,
                                    const Options &options, Incumbent &best);

/// Searches the components that keep the incumbent's placement from its goal,
/// unless they are too large.
std::unique_ptr<Task> makeNarrowing(const Instance &instance,
                                    const Options &options, Incumbent &best);

/// First fit takes much longer for a buffer than a skyline does. On a large
/// problem it wins only by filling padding, gaps and the space around pins.
bool isWorthFirstFit(const Instance &instance);
/// Whether a problem gets first fit whatever the effort.
inline bool isFirstFitCheap(const Instance &instance) {
  return instance.getMovable().size() <= 32'768;
}
/// The steps that one of the strategies that build on first fit is charged.
int64_t getFirstFitSteps(const Instance &instance);

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_STRATEGY_H
