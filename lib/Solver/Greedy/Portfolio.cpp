//===- Portfolio.cpp - The best of many greedy placements -----------------===//

#include "Greedy/Portfolio.h"

#include "Greedy/Fit.h"

#include <tuple>

using namespace smem::solver;

/// Strictest first, and then with the least padding, so that the most padding
/// ends up on top, where it is free.
static Order orderByAlignment(const Instance &instance) {
  return instance.getMovableBy([&](unsigned i) {
    const Buffer &buffer = instance[i];
    int64_t padding = alignUp(buffer.size, buffer.alignment) - buffer.size;
    return std::tuple(padding > 0, -buffer.alignment, padding, -buffer.size);
  });
}

/// How many buffers each one conflicts with. For a large instance, an estimate:
/// its explicit conflicts and the starts and ends during its lifetime.
static std::vector<int64_t> countConflicts(const Instance &instance) {
  std::vector<int64_t> counts(instance.size());
  if (const BitMatrix *graph = instance.getGraph()) {
    for (unsigned i : instance.getMovable())
      graph->forEach(i, [&](unsigned) { ++counts[i]; });
    return counts;
  }
  int64_t position = 0;
  for (const Event &event : instance.getEvents()) {
    counts[event.buffer] += event.isStart ? -position : position;
    ++position;
  }
  for (unsigned i : instance.getMovable())
    counts[i] += static_cast<int64_t>(instance.getListedConflicts(i).size());
  return counts;
}

/// Most conflicts first: a long-lived buffer at the bottom splits no hole.
static Order orderByConflicts(const Instance &instance) {
  std::vector<int64_t> counts = countConflicts(instance);
  return instance.getMovableBy(
      [&](unsigned i) { return std::pair(-counts[i], -instance[i].size); });
}

/// Earliest first, which is optimal for equal sizes on a line.
static Order orderByStart(const Instance &instance) {
  return instance.getMovableBy([&](unsigned i) {
    const Buffer &buffer = instance[i];
    return std::pair(buffer.lifetime.empty() ? kInfinity
                                             : getHull(buffer).lower,
                     -buffer.size);
  });
}

void smem::solver::tryOrders(const Instance &instance, Incumbent &best) {
  for (auto *getOrder :
       {orderBySize, orderByAlignment, orderByConflicts, orderByStart}) {
    if (best.isDone())
      return;
    best.offer(placeInOrder(instance, getOrder(instance), Fit::First, &best));
  }
}

std::optional<int64_t> Skylines::step() {
  constexpr int64_t kMaxStepsForTwo = 64'000'000;
  if (roundsLeft-- == 0)
    return std::nullopt;
  const Goal &goal = best.getGoal();
  std::array<Offsets, kNumWorkers> placements;
  auto runPass = [&](unsigned worker) {
    std::optional<Skyline> &skyline = skylines[worker];
    if (!skyline)
      skyline.emplace(instance, Random(options.seed, worker));
    if (passesLeft == 0)
      skyline->start(nextStyle + worker);
    placements[worker] = skyline->place(goal.lowerBound);
    return goal.isMetBy(instance.getPeak(placements[worker]));
  };
  auto steps = static_cast<int64_t>(Skyline::getCost(instance));
  // A second pass over this many buffers gains less than repairs do, and there
  // is no time to learn.
  if (steps > kMaxStepsForTwo) {
    runPass(0);
    best.offer(std::move(placements[0]));
    ++nextStyle;
    return steps;
  }
  unsigned numWorkers = runWorkers(options.threads, steps, runPass);
  for (unsigned worker = 0; worker < numWorkers; ++worker)
    best.offer(std::move(placements[worker]));

  // Later styles learn for longer.
  constexpr unsigned kMinPasses = 2;
  constexpr unsigned kMaxPasses = 24;
  if (passesLeft == 0) {
    passesLeft = std::min(kMinPasses + 2 * nextStyle, kMaxPasses);
    nextStyle += kNumWorkers;
  }
  --passesLeft;
  return steps;
}
