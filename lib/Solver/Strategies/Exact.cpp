//===- Exact.cpp - Lower the peak until search proves it ------------------===//

#include "Greedy/Portfolio.h"
#include "Greedy/Skyline.h"
#include "Search/Narrowing.h"
#include "Strategy.h"

using namespace smem::solver;

/// A search ends the work on each component that is small enough for one. The
/// others get only skylines, before it and with all the work that it leaves.
static void solveLarge(const Instance &instance, const Options &options,
                       Incumbent &best) {
  constexpr int64_t kMaxRoundsFirst = 32;
  constexpr int64_t kMaxRoundsToGetNear = 8;
  Skylines skylines(instance, options, best);
  int64_t rounds =
      getSteps(options) / static_cast<int64_t>(Skyline::getCost(instance));
  skylines.run(std::clamp<int64_t>(rounds, 1, kMaxRoundsFirst));
  while (options.effort > 0 && skylines.getNumRounds() < kMaxRoundsToGetNear &&
         !best.isNearBound() && !best.isDone())
    skylines.run(1);
  // A skyline takes lifetimes whole, which on a line loses nothing.
  if (!best.isNearBound() &&
      (!instance.isLine() || canAffordFirstFit(instance, options)))
    tryOrders(instance, best);
  if (options.effort > 0 && !best.isDone() &&
      narrowGap(instance, options, getSteps(options), best))
    skylines.run(rounds - skylines.getNumRounds());
}

void smem::solver::runExact(const Instance &instance, const Options &options,
                            Incumbent &best) {
  if (!instance.getGraph()) {
    solveLarge(instance, options, best);
    return;
  }
  tryOrders(instance, best);
  if (options.effort > 0 && !best.isDone())
    narrowGap(instance, options, getSteps(options), best);
}
