//===- Exact.cpp - Lower the peak until search proves it ------------------===//

#include "Greedy/Fit.h"
#include "Greedy/Portfolio.h"
#include "Greedy/Repair.h"
#include "LowerBound.h"
#include "Strategy.h"

using namespace smem::solver;

bool smem::solver::isWorthFirstFit(const Instance &instance) {
  constexpr unsigned kMaxIfPlain = 65'536;
  return instance.size() <= kMaxIfPlain || !instance.isLine() ||
         !instance.getPinned().empty() || choosePitches(instance).size() > 1;
}

int64_t smem::solver::getFirstFitSteps(const Instance &instance) {
  return static_cast<int64_t>(instance.getGraph()
                                  ? getPlacingCost(instance)
                                  : 2'000 * instance.getMovable().size() +
                                        getPinningCost(instance));
}

namespace {
class Exact final : public Task {
public:
  Exact(const Instance &instance, const Options &options, Incumbent &best,
        std::unique_ptr<Skylines> skylines, int64_t pass);

  std::optional<int64_t> step() override {
    if (spent >= (best.isNearBound(1) ? steps : stepsToGetNear))
      return std::nullopt;
    std::optional<int64_t> taken = schedule.step();
    spent += taken.value_or(0);
    return taken;
  }

private:
  Incumbent &best;
  Schedule schedule;
  int64_t steps;
  int64_t stepsToGetNear;
  int64_t spent = 0;
};
} // namespace

/// A large instance comes with the skylines that made its first placement, and
/// the steps that they took.
Exact::Exact(const Instance &instance, const Options &options, Incumbent &best,
             std::unique_ptr<Skylines> skylines, int64_t pass)
    : best(best), steps(getSteps(options)), stepsToGetNear(steps) {
  if (options.effort == 0)
    return;
  if (!skylines) {
    // The searches for other problems than lines are slow beyond this size.
    constexpr unsigned kMinSizeForSkylines = 64;
    constexpr unsigned kMaxRounds = 64;
    if (!instance.isLine() && instance.size() >= kMinSizeForSkylines)
      schedule.add(
          std::make_unique<Skylines>(instance, options, best, kMaxRounds), 1);
    schedule.add(makeNarrowing(instance, options, best), 1);
    return;
  }

  // Only a very long first pass counts, or a low effort would allow no more.
  constexpr int64_t kFreeSteps = 16'000'000;
  spent = std::max<int64_t>(pass - kFreeSteps, 0);
  stepsToGetNear = std::max(steps, std::clamp(3 * steps, 4 * pass, 32 * pass));
  // The search is over at once if no component is small enough for it.
  schedule.add(makeNarrowing(instance, options, best), 4);
  schedule.add(std::move(skylines), 1, /*delay=*/pass / 2);
  if (Repair::suits(instance))
    schedule.add(std::make_unique<Repair>(instance, options, best), 3,
                 /*delay=*/pass);
  if (instance.isLine() && !isFirstFitCheap(instance) &&
      isWorthFirstFit(instance)) {
    auto fitIfFar = [&] {
      if (!best.isNearBound(2))
        tryOrders(instance, best);
    };
    schedule.add(std::make_unique<Once>(fitIfFar, 0), 1,
                 /*delay=*/getFirstFitSteps(instance) / 4);
  }
}

std::unique_ptr<Task> smem::solver::startExact(const Instance &instance,
                                               const Options &options,
                                               Incumbent &best) {
  std::unique_ptr<Skylines> skylines;
  int64_t pass = 0;
  if (!instance.getGraph()) {
    skylines = std::make_unique<Skylines>(instance, options, best);
    pass = skylines->step().value_or(0);
  }
  // A skyline takes lifetimes whole, so only on a line can first fit wait.
  if (!skylines || (!best.isNearBound(2) &&
                    (!instance.isLine() || isFirstFitCheap(instance))))
    tryOrders(instance, best);
  if (best.isDone())
    return nullptr;
  return std::make_unique<Exact>(instance, options, best, std::move(skylines),
                                 pass);
}

void smem::solver::runExact(const Instance &instance, const Options &options,
                            Incumbent &best) {
  if (std::unique_ptr<Task> rest = startExact(instance, options, best))
    rest->run(best);
}
