//===- Auto.cpp - The best of all strategies ------------------------------===//
//
// Each strategy runs as it would alone, so none can beat this one. The order
// only decides how soon the goal is met, which ends them all.
//
//===----------------------------------------------------------------------===//

#include "Strategy.h"

using namespace smem::solver;

void smem::solver::runAuto(const Instance &instance, const Options &options,
                           Incumbent &best) {
  const Incumbent start = best.fork();
  auto run = [&](Strategy *strategy, const Options &how) {
    if (best.isDone())
      return;
    Incumbent own = start;
    strategy(instance, how, own);
  };
  if (!canAffordFirstFit(instance, options))
    return run(runExact, options);

  // A short search settles most problems. A long one may never end.
  Options brief = options;
  brief.effort = std::min(options.effort, 1U);
  run(runExact, brief);
  for (Strategy *strategy :
       {runBestFit, runColoring, runStorageGroups, runNoReuse})
    run(strategy, options);
  if (options.effort > brief.effort) {
    run(runHillClimb, brief);
    run(runExact, options);
  }
  run(runHillClimb, options);
}
