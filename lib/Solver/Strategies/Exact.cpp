//===- Exact.cpp - Lower the peak until search proves it ------------------===//

#include "Greedy/Portfolio.h"
#include "LowerBound.h"
#include "Strategy.h"

using namespace smem::solver;

bool smem::solver::canAffordFirstFit(const Instance &instance,
                                     const Options &options) {
  constexpr unsigned kAlwaysUpTo = 32'768;
  constexpr unsigned kMaxIfPlain = 65'536;
  constexpr int64_t kStepsPerBuffer = 2'000;
  if (instance.size() <= kAlwaysUpTo)
    return true;
  if (instance.size() > getSteps(options) / kStepsPerBuffer)
    return false;
  return instance.size() <= kMaxIfPlain || !instance.isLine() ||
         !instance.getPinned().empty() || choosePitches(instance).size() > 1;
}

static int64_t countAffordableRounds(const Instance &instance,
                                     const Options &options) {
  return getSteps(options) / static_cast<int64_t>(Skyline::getCost(instance));
}

/// A search ends the work on each component that is small enough for one. The
/// others get only skylines, before it and with all the work that it leaves.
static void solveLarge(const Instance &instance, const Options &options,
                       Incumbent &best) {
  constexpr int64_t kMaxRoundsFirst = 32;
  constexpr int64_t kMinRoundsToGetNear = 8;
  Skylines skylines(instance, options, best);
  skylines.run(1);
  // A large skyline takes lifetimes whole, which on a line loses nothing.
  if (!best.isNearBound() && !instance.isLine())
    tryOrders(instance, best);

  int64_t rounds = countAffordableRounds(instance, options);
  skylines.run(std::min(rounds, kMaxRoundsFirst) - 1);
  int64_t roundsToGetNear =
      std::clamp(3 * rounds, kMinRoundsToGetNear, kMaxRoundsFirst);
  while (options.effort > 0 && skylines.getNumRounds() < roundsToGetNear &&
         !best.isNearBound() && !best.isDone())
    skylines.run(1);
  if (!best.isNearBound() && instance.isLine() &&
      canAffordFirstFit(instance, options))
    tryOrders(instance, best);
  if (options.effort > 0 && !best.isDone() &&
      narrowGap(instance, options, best))
    skylines.run(rounds - skylines.getNumRounds());
}

static void solveSmall(const Instance &instance, const Options &options,
                       Incumbent &best) {
  // The searches for other problems than lines are slow beyond this size.
  constexpr unsigned kMinSizeForSkylines = 64;
  constexpr int64_t kMaxRounds = 64;
  tryOrders(instance, best);
  if (!instance.isLine() && instance.size() >= kMinSizeForSkylines)
    Skylines(instance, options, best)
        .run(
            std::min(countAffordableRounds(instance, options) / 4, kMaxRounds));
  if (options.effort > 0 && !best.isDone())
    narrowGap(instance, options, best);
}

void smem::solver::runExact(const Instance &instance, const Options &options,
                            Incumbent &best) {
  (instance.getGraph() ? solveSmall : solveLarge)(instance, options, best);
}
