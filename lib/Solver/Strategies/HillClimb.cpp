//===- HillClimb.cpp - Improve the order of first fit by swaps ------------===//
//
// The method of Arm's Vela. The highest buffer is the bottleneck. It is so high
// because of its neighbours and of all that they rest on, so two of these swap
// their turns, and the new order is kept unless it is worse.
//
//===----------------------------------------------------------------------===//

#include "Greedy/Fit.h"
#include "SegmentTrees.h"
#include "Strategy.h"

#include <tuple>

using namespace smem::solver;

/// A buffer is as urgent as the highest load during its life, or as its
/// explicit conflicts are heavy.
static Order orderByUrgency(const Instance &instance) {
  MaxTree loads(instance.getLoads());
  std::vector<int64_t> urgencies(instance.size());
  for (auto [a, b] : instance.getProblem().conflicts) {
    urgencies[a] = addSaturating(urgencies[a], instance[b].size);
    urgencies[b] = addSaturating(urgencies[b], instance[a].size);
  }
  Order order = instance.getMovable();
  for (unsigned i : order)
    for (unsigned k = 0; k < instance[i].lifetime.size(); ++k)
      urgencies[i] =
          std::max(urgencies[i], loads.getHighest(instance.getSpan(i, k)));
  sortByKey(order, [&](unsigned i) {
    return std::tuple(-urgencies[i], ~getDuration(instance[i]),
                      instance.getHullSpan(i).begin, -instance[i].size);
  });
  return order;
}

namespace {
/// The movable buffers that caused the bottleneck of a placement.
class Suspects {
public:
  Suspects(const Instance &instance, const Offsets &offsets, Budget &budget)
      : instance(instance), offsets(offsets), budget(budget),
        byTop(instance.getMovable()), isSuspect(instance.size()) {
    sortByKey(byTop, [&](unsigned i) { return -getTop(i); });
    unsigned bottleneck = byTop.front();
    addWithSupports(bottleneck);
    for (unsigned i : byTop)
      if (instance.areInConflict(bottleneck, i))
        addWithSupports(i);
    for (unsigned i : all)
      if (i != bottleneck && !instance.areInConflict(bottleneck, i))
        distant.push_back(i);
  }

  /// Those that are no neighbours of the bottleneck leave the holes under it,
  /// so they get more than their share.
  BufferPair pickPair(Random &random) const {
    constexpr unsigned kPercentDistant = 30;
    bool isDistant = random.chance(kPercentDistant) && !distant.empty();
    unsigned first = pick(isDistant ? distant : all, random);
    unsigned second = pick(all, random);
    return {first, second == first ? all.back() : second};
  }

  /// Also from the neighbours of the distant ones, for when each cure only
  /// moves the bottleneck nearby.
  BufferPair pickWiderPair(Random &random) {
    if (wider.empty()) {
      budget.spend(byTop.size() * distant.size());
      std::copy_if(
          byTop.begin(), byTop.end(), std::back_inserter(wider),
          [&](unsigned i) { return isSuspect[i] || isNearDistant(i); });
    }
    unsigned first = pick(wider, random);
    return {first, pick(wider, random)};
  }

private:
  static unsigned pick(const Order &from, Random &random) {
    return from[random.below(from.size())];
  }
  int64_t getTop(unsigned i) const { return offsets[i] + instance[i].size; }
  bool isNearDistant(unsigned buffer) const {
    return std::any_of(distant.begin(), distant.end(), [&](unsigned i) {
      return instance.areInConflict(buffer, i);
    });
  }

  void addWithSupports(unsigned buffer) {
    while (!isSuspect[buffer]) {
      isSuspect[buffer] = true;
      all.push_back(buffer);
      auto below =
          std::partition_point(byTop.begin(), byTop.end(), [&](unsigned i) {
            return getTop(i) > offsets[buffer];
          });
      auto support = std::find_if(below, byTop.end(), [&](unsigned i) {
        return instance.areInConflict(buffer, i);
      });
      budget.spend(support - below);
      if (support != byTop.end())
        buffer = *support;
    }
  }

  const Instance &instance;
  const Offsets &offsets;
  Budget &budget;
  /// The highest first.
  Order byTop;
  std::vector<bool> isSuspect;
  Order all;
  Order distant;
  Order wider;
};

class HillClimb final : public Task {
public:
  HillClimb(const Instance &instance, const Options &options, Incumbent &best)
      : instance(instance), options(options), best(best),
        random(options.seed, 0), budget(getSteps(options)) {}

  std::optional<int64_t> step() override {
    constexpr unsigned kIdleUntilContent = 500;
    if (peak == kInfinity) {
      tryOrder(orderByUrgency(instance));
      return std::exchange(placingSteps, 0);
    }
    // While the placement exceeds the capacity, it keeps trying.
    bool isContent =
        numIdle >= kIdleUntilContent && peak <= best.getGoal().capacity;
    budget.spend(getPlacingCost(instance));
    int64_t before = budget.getRemaining();
    if (isContent || budget.isSpent() || order.empty() ||
        numSwaps++ == options.maxIterations)
      return std::nullopt;
    trySwap();
    return before - budget.getRemaining() +
           static_cast<int64_t>(std::exchange(placingSteps, 0));
  }

private:
  void trySwap() {
    constexpr unsigned kIdleUntilWider = 50;
    if (!suspects)
      suspects.emplace(instance, offsets, budget);
    Order next = order;
    auto swapTurns = [&](BufferPair pair) {
      std::iter_swap(std::find(next.begin(), next.end(), pair.first),
                     std::find(next.begin(), next.end(), pair.second));
    };
    swapTurns(suspects->pickPair(random));
    if (++numIdle > kIdleUntilWider)
      swapTurns(suspects->pickWiderPair(random));
    tryOrder(std::move(next));
  }

  void tryOrder(Order next) {
    Offsets nextOffsets =
        placeInOrder(instance, next, Fit::First, &best, &placingSteps);
    int64_t nextPeak = instance.getPeak(nextOffsets);
    if (nextPeak > peak)
      return;
    if (nextPeak < peak)
      numIdle = 0;
    suspects.reset();
    order = std::move(next);
    offsets = std::move(nextOffsets);
    peak = nextPeak;
    best.offer(offsets);
  }

  const Instance &instance;
  const Options &options;
  Incumbent &best;
  Random random;
  Budget budget;
  /// The budget pays an estimate in advance. Turns are shared by the real work.
  size_t placingSteps = 0;
  Order order;
  Offsets offsets;
  int64_t peak = kInfinity;
  std::optional<Suspects> suspects;
  unsigned numSwaps = 0;
  unsigned numIdle = 0;
};
} // namespace

std::unique_ptr<Task> smem::solver::makeHillClimb(const Instance &instance,
                                                  const Options &options,
                                                  Incumbent &best) {
  return std::make_unique<HillClimb>(instance, options, best);
}

void smem::solver::runHillClimb(const Instance &instance,
                                const Options &options, Incumbent &best) {
  HillClimb(instance, options, best).run(best);
}
