//===- Auto.cpp - The best of all strategies ------------------------------===//
//
// Each strategy runs as it would alone, so none can beat this one. They take
// turns, so none can keep another from meeting the goal, which ends them all.
//
//===----------------------------------------------------------------------===//

#include "Strategy.h"

using namespace smem::solver;

void smem::solver::runAuto(const Instance &instance, const Options &options,
                           Incumbent &best) {
  const Incumbent start = best.fork();
  Incumbent ofExact = start;
  std::unique_ptr<Task> exact = startExact(instance, options, ofExact);
  if (!exact)
    return;
  int64_t steps = getFirstFitSteps(instance);
  if (!isFirstFitCheap(instance) &&
      (!isWorthFirstFit(instance) || steps > getSteps(options)))
    return exact->run(best);

  // A millisecond of search settles most small problems. With pins, setting it
  // up costs more than the first placements of all the others.
  constexpr int64_t kHeadStart = 400'000;
  constexpr unsigned kMinSizeToSearchLater = 64;
  int64_t exactDelay = 0;
  int64_t othersDelay = steps;
  if (instance.getGraph()) {
    bool searchesLater = !instance.getPinned().empty() &&
                         instance.size() >= kMinSizeToSearchLater;
    exactDelay = searchesLater ? steps : 0;
    othersDelay = searchesLater ? 0 : kHeadStart;
    steps = 0;
  }
  auto others = std::make_unique<Schedule>();
  for (Strategy *strategy :
       {runBestFit, runColoring, runStorageGroups, runNoReuse}) {
    auto runAlone = [&, strategy] {
      Incumbent own = start;
      strategy(instance, options, own);
    };
    others->add(std::make_unique<Once>(runAlone, steps), 1);
  }
  Incumbent ofHillClimb = start;
  others->add(makeHillClimb(instance, options, ofHillClimb), 1);

  // `exact` has two workers, so the others get about a third of the time.
  Schedule all;
  all.add(std::move(exact), 1, exactDelay);
  all.add(std::move(others), 1, othersDelay);
  all.run(best);
}
