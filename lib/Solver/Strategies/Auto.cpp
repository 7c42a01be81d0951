//===- Auto.cpp - The best of all strategies ------------------------------===//
//
// Each strategy runs as it would alone, so none can beat this one. They take
// turns, so none can keep another from meeting the goal, which ends them all.
//
//===----------------------------------------------------------------------===//

#include "LowerBound.h"
#include "Strategy.h"

using namespace smem::solver;

namespace {
/// Claims more steps than its task took, so that it gets ever fewer turns.
class Fading final : public Task {
public:
  explicit Fading(std::unique_ptr<Task> task) : task(std::move(task)) {}

  std::optional<int64_t> step() override {
    constexpr int64_t kMaxFactor = 8;
    std::optional<int64_t> steps = task->step();
    if (steps)
      *steps *= std::min(1 + numTurns++ / 4, kMaxFactor);
    return steps;
  }

private:
  std::unique_ptr<Task> task;
  int64_t numTurns = 0;
};
} // namespace

void smem::solver::runAuto(const Instance &instance, const Options &options,
                           Incumbent &best) {
  const Incumbent start = best.fork();
  // Most small problems are solved in less time than it takes to set this up.
  std::optional<Incumbent> ofHillClimb;
  std::unique_ptr<Task> climb;
  auto startClimb = [&] {
    climb = makeHillClimb(instance, options, ofHillClimb.emplace(start));
  };
  int64_t steps = getFirstFitSteps(instance);
  // With pins or padding, it is often the first to meet a capacity.
  bool climbsEarly =
      options.anyFit && isFirstFitCheap(instance) &&
      (!instance.getPinned().empty() || choosePitches(instance).size() > 1);
  if (climbsEarly) {
    startClimb();
    climb->step();
    if (best.isDone())
      return;
  }
  Incumbent ofExact = start;
  std::unique_ptr<Task> exact = startExact(instance, options, ofExact);
  if (!exact)
    return;
  if (!isFirstFitCheap(instance) &&
      (!isWorthFirstFit(instance) || steps > getSteps(options)))
    return exact->run(best);

  // A millisecond of search settles most small problems. With pins, setting it
  // up costs more than the first placements of all the others.
  constexpr int64_t kHeadStart = 400'000;
  constexpr unsigned kMinSizeToSearchLater = 64;
  bool isSmall = instance.getGraph() != nullptr;
  bool climbsFirst = isSmall ? !instance.getPinned().empty() &&
                                   instance.size() >= kMinSizeToSearchLater
                             : climbsEarly;
  int64_t exactDelay = climbsFirst ? (isSmall ? 4 : 1) * steps : 0;
  int64_t othersDelay = climbsFirst ? 0 : isSmall ? kHeadStart : steps;
  auto others = std::make_unique<Schedule>();
  for (Strategy *strategy :
       {runBestFit, runColoring, runStorageGroups, runNoReuse}) {
    auto runAlone = [&, strategy] {
      Incumbent own = start;
      strategy(instance, options, own);
    };
    // On a small problem, they are no more than a few turns of the search.
    others->add(std::make_unique<Once>(runAlone, isSmall ? 0 : steps), 1,
                /*delay=*/climbsEarly ? steps / 2 : 0);
  }
  if (!climb)
    startClimb();
  // On a small line, the searches soon overtake all but its first placements.
  if (instance.isLine() && isSmall)
    climb = std::make_unique<Fading>(std::move(climb));
  others->add(std::move(climb), 1);

  // `exact` has two workers, so the others get a third of the time.
  Schedule all;
  all.add(std::move(exact), 1, exactDelay);
  all.add(std::move(others), 1, othersDelay);
  all.run(best);
}
