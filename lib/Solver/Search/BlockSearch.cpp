//===- BlockSearch.cpp - Search simpler problems in turn ------------------===//
//
// An attempt merges the items into blocks, and gives a short `LineSearch` the
// core, which is those that are live when the load is high. A short
// `EjectionSearch` adds the rest. If either fails, the next attempt leaves out
// some of the merges that are likely to be to blame.
//
//===----------------------------------------------------------------------===//

#include "Search/BlockSearch.h"

using namespace smem::solver;

/// Joins the sections between which none of these items ends or none starts.
static void joinSections(std::vector<Item> &items, unsigned numSections) {
  std::vector<bool> hasStart(numSections + 1);
  std::vector<bool> hasEnd(hasStart);
  for (const Item &item : items)
    hasStart[item.span.begin] = hasEnd[item.span.end] = true;
  Order joined;
  unsigned count = 0;
  bool isOpen = false;
  for (unsigned i = 0; i <= numSections; ++i) {
    count += hasEnd[i] && std::exchange(isOpen, false);
    joined.push_back(count);
    isOpen |= hasStart[i];
  }
  for (Item &item : items)
    item.span = {joined[item.span.begin], joined[item.span.end]};
}

/// The roots that have pins, or are live when the load is near its highest. If
/// those are most of them, it is all.
Order BlockSearch::chooseCore() {
  int64_t highest = items.getHighestLoad();
  double near =
      (0.94 - 0.06 * random.fraction()) * static_cast<double>(highest);
  Order roots = blocks->getRoots();
  Order chosen;
  for (unsigned root : roots) {
    const Item &item = blocks->getAll()[root];
    if (item.allowed.getPeriod() == kInfinity ||
        static_cast<double>(highestLoads.getHighest(item.span)) >= near)
      chosen.push_back(root);
  }
  return 2 * chosen.size() > roots.size() ? roots : chosen;
}

void BlockSearch::startCore(Budget &budget) {
  constexpr int64_t kStepsPerRoot = 5'000;
  ofAll.reset();
  blocks.emplace(items, limit, cuts);
  core = chooseCore();
  std::vector<Item> coreItems;
  for (unsigned i = 0; i < core.size(); ++i)
    coreItems.emplace_back(blocks->getAll()[core[i]]).index = i;
  joinSections(coreItems, items.getNumSections());
  ofCore.emplace(
      Items(std::move(coreItems), items.getGranule(), items.getPitches()),
      random, /*isComplete=*/false);
  budget.spend(blocks->getSteps() + size_t{200} * items.size());
  stepsLeft =
      kStepsPerRoot * static_cast<int64_t>(core.size()) * restarts.getLength();
}

void BlockSearch::startRest() {
  constexpr int64_t kStepsPerItem = 6'000;
  Offsets ofRoots = ofCore->getOffsets();
  std::vector<EjectionSearch::Placement> placements(core.size());
  for (unsigned i = 0; i < core.size(); ++i)
    placements[i] = {ofRoots[i], core[i]};
  ofAll.emplace(*blocks, random);
  ofAll->startFrom(std::move(placements));
  stepsLeft = kStepsPerItem * items.size() * restarts.getLength();
}

Offsets BlockSearch::expandCore() const {
  Offsets ofRoots = ofCore->getOffsets();
  Offsets ofBuffers(items.size());
  for (unsigned i = 0; i < core.size(); ++i)
    blocks->place(core[i], ofRoots[i], ofBuffers);
  return ofBuffers;
}

/// For each block, how likely it is that merging its stacks was a mistake. It
/// seldom is if the block allows any offset, or has no slack to do otherwise.
std::vector<double> BlockSearch::blameBlocks() const {
  constexpr double kLackingFactor = 500;
  constexpr double kSeldomFactor = 0.1;
  const std::vector<Item> &all = blocks->getAll();
  std::vector<double> blame(all.size());
  for (unsigned root : core)
    blame[root] = 1;
  for (unsigned i : ofCore->getLacking())
    blame[core[i]] = kLackingFactor;
  for (unsigned block = all.size() - 1; blocks->isBlock(block); --block) {
    for (const Order &stack : blocks->getStacks(block))
      for (unsigned member : stack)
        blame[member] = blame[block];
    if (all[block].isFree())
      blame[block] *= kSeldomFactor;
    if (items.getLoads()[blocks->getSeam(block)] == limit)
      blame[block] *= kSeldomFactor;
  }
  blame.erase(blame.begin(), blame.begin() + items.size());
  return blame;
}

void BlockSearch::chooseCuts() {
  constexpr unsigned kPercentFresh = 20;
  constexpr size_t kMaxDraws = 48;
  std::vector<double> sums = blameBlocks();
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  if (sums.empty() || sums.back() == 0 || random.chance(kPercentFresh)) {
    cuts.clear();
    restarts.advance();
    return;
  }
  for (size_t count = 1 + random.below(1 + random.below(kMaxDraws)); count > 0;
       --count) {
    auto drawn = std::upper_bound(sums.begin(), sums.end() - 1,
                                  random.fraction() * sums.back());
    cuts.push_back(blocks->getSeam(items.size() + (drawn - sums.begin())));
  }
}

Search::Outcome BlockSearch::run(int64_t newLimit, Budget &budget) {
  newLimit -= newLimit % items.getGranule();
  if (std::exchange(limit, newLimit) != newLimit)
    stepsLeft = 0;
  while (!budget.isSpent()) {
    if (stepsLeft <= 0)
      startCore(budget);
    int64_t steps = std::min(stepsLeft, budget.getRemaining());
    Budget share(steps);
    Outcome outcome =
        ofAll ? ofAll->run(limit, share) : ofCore->run(limit, share);
    budget.spend(steps - share.getRemaining());
    stepsLeft -= steps - share.getRemaining();
    if (outcome == Outcome::Found &&
        (ofAll || core.size() == blocks->getRoots().size())) {
      offsets = ofAll ? ofAll->getOffsets() : expandCore();
      return outcome;
    }
    if (outcome == Outcome::Found) {
      startRest();
    } else if (outcome == Outcome::Refuted || stepsLeft <= 0) {
      chooseCuts();
      stepsLeft = 0;
    }
  }
  return Outcome::Unknown;
}
