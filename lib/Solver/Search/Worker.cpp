//===- Worker.cpp - Searches that take turns on one component -------------===//

#include "Search/Worker.h"

#include "Search/BlockSearch.h"
#include "Search/GraphSearch.h"
#include "Search/OrderSearch.h"
#include "Search/TilingSearch.h"

using namespace smem::solver;

static bool canListPairs(const Instance &instance) {
  constexpr size_t kMaxClashes = size_t{1} << 22;
  return instance.getGraph() &&
         (!instance.hasShapes() ||
          instance.getEvents().size() * instance.size() <= kMaxClashes);
}

/// `OrderSearch` takes time and memory for each pair of movable buffers.
static bool hasPinsAndFewPairs(const Instance &instance) {
  constexpr size_t kMaxPairs = 4'000;
  if (instance.getPinned().empty() || !instance.getGraph())
    return false;
  size_t numEnds = 0;
  for (unsigned i : instance.getMovable())
    instance.getGraph()->forEach(
        i, [&](unsigned other) { numEnds += !instance[other].pinnedOffset; });
  return numEnds <= 2 * kMaxPairs;
}

Worker::Worker(const Instance &instance, unsigned seed, unsigned index)
    : instance(instance), index(index), random(seed, index) {
  // The complete searches soon decide a smaller problem.
  constexpr unsigned kMinSizeForLocalSearch = 24;
  if (TilingSearch::suits(instance))
    methods.push_back(
        {std::make_unique<TilingSearch>(instance, random, index == 1),
         /*tightShare=*/5});
  else if (instance.isLine() && instance.size() >= kMinSizeForLocalSearch)
    addLocalSearches();
  // Beside local searches, they get more while they may still decide it.
  int64_t share = items && instance.size() < 64 ? 6 : 1;
  if (instance.getProblem().conflicts.empty())
    methods.push_back(
        {std::make_unique<LineSearch>(items ? *items : Items(instance), random,
                                      instance.isLine()),
         share});
  if (!isComplete() && canListPairs(instance))
    methods.push_back({std::make_unique<GraphSearch>(instance, random)});
  // With pins, only one worker adds it, since tight problems need the rest.
  if ((!isComplete() || (index == 1 && hasPinsAndFewPairs(instance))) &&
      canListPairs(instance))
    methods.push_back({std::make_unique<OrderSearch>(instance), share});
}

/// `LineSearch` does well without pins and alignments. With them, ejections do
/// best, except where many items form blocks that have no slack and no pins.
void Worker::addLocalSearches() {
  if (!EjectionSearch::suits(items.emplace(instance)))
    return;
  int64_t load = items->getHighestLoad();
  maxTightLimit = addSaturating(load, load / 64);
  Blocks blocks(*items);
  bool hasBlocks = 16 * blocks.getNumBlocks() >= items->size();
  if (items->areAllFree()) {
    if (hasBlocks)
      methods.push_back({std::make_unique<BlockSearch>(*items, random),
                         /*tightShare=*/4});
    return;
  }
  bool hasPins = !instance.getPinned().empty();
  bool favorsBlocks = hasBlocks && !hasPins;
  int64_t blockShare = favorsBlocks ? 12 : hasPins ? 1 : 3;
  methods.push_back({std::make_unique<BlockSearch>(*items, random),
                     /*tightShare=*/blockShare, /*looseShare=*/1});
  methods.push_back(
      {std::make_unique<EjectionSearch>(std::move(blocks), random),
       /*tightShare=*/favorsBlocks ? 1 : 6, /*looseShare=*/6});
}

int64_t Worker::getFloor() const {
  int64_t lowest = kInfinity;
  for (const Method &method : methods)
    lowest = std::min(lowest, method.floor);
  return lowest;
}

bool Worker::isExhausted(const Progress &progress) const {
  const Goal &goal = progress.goal;
  return getFloor() >= progress.peak ||
         (goal.anyFit && getFloor() > goal.capacity);
}

void Worker::runRound(Progress &progress, Budget &budget) {
  while (!progress.goal.isMetBy(progress.peak) && !isExhausted(progress) &&
         !budget.isSpent()) {
    const Goal &goal = progress.goal;
    int64_t floor = std::max(goal.lowerBound, getFloor());
    if (floor <= goal.capacity && goal.capacity < progress.peak &&
        (goal.anyFit || index == 0))
      tryLimit(goal.capacity, progress, budget);
    else if (index == 0)
      // Most problems can reach their bound, and a tight limit prunes best.
      tryLimit(floor, progress, budget);
    else
      tryBelowPeak(floor, progress, budget);
  }
}

void Worker::tryBelowPeak(int64_t floor, Progress &progress, Budget &budget) {
  if (std::exchange(adoptedPeak, progress.peak) != progress.peak)
    for (const Method &method : methods)
      method.search->adopt(progress.offsets);
  stride = std::max<int64_t>(std::min(stride, (progress.peak - floor) / 2), 1);
  Search::Outcome outcome = tryLimit(progress.peak - stride, progress, budget);
  // With a stride of 1, a refutation proves the peak optimal.
  stride = outcome == Search::Outcome::Found ? 2 * stride : stride / 4;
}

/// Shares the budget among the methods that may still meet the limit.
Search::Outcome Worker::tryLimit(int64_t limit, Progress &progress,
                                 Budget &budget) {
  auto getShare = [&](const Method &method) -> int64_t {
    if (method.floor > limit)
      return 0;
    return limit <= maxTightLimit ? method.tightShare : method.looseShare;
  };
  int64_t sharesLeft = 0;
  for (const Method &method : methods)
    sharesLeft += getShare(method);
  for (Method &method : methods) {
    int64_t ownShares = getShare(method);
    if (ownShares == 0)
      continue;
    int64_t steps = budget.getRemaining() / sharesLeft * ownShares;
    sharesLeft -= ownShares;
    Budget share(steps);
    Search::Outcome outcome = method.search->run(limit, share);
    budget.spend(steps - share.getRemaining() + instance.size());
    if (outcome == Search::Outcome::Found) {
      progress.offsets = method.search->getOffsets();
      progress.peak = instance.getPeak(progress.offsets);
      return outcome;
    }
    if (outcome != Search::Outcome::Refuted)
      continue;
    method.floor = method.search->getLowerBound();
    if (method.search->isComplete()) {
      for (Method &other : methods)
        other.floor = std::max(other.floor, method.floor);
      progress.goal.lowerBound =
          std::max(progress.goal.lowerBound, method.floor);
      return outcome;
    }
  }
  return Search::Outcome::Unknown;
}
