//===- GraphSearch.cpp - Complete search on a conflict graph --------------===//
//
// Of the placements within the limit, the search looks only for one with the
// least sum of offsets. There, no buffer can move down, so each rests on the
// bottom or on a neighbour, apart from padding and pins in the way. It can thus
// be built from the bottom up: a buffer on the lowest floor either is placed on
// that floor, or is postponed until a neighbour raises its floor.
//
// A state is a dead end if some clique's unplaced buffers do not fit between
// their least offsets and the limit, or if a postponed buffer would fit on its
// floor anyway. Whenever the unplaced buffers fall apart into components, each
// is solved once, on its own.
//
//===----------------------------------------------------------------------===//

#include "Search/GraphSearch.h"

#include "Cliques.h"

#include <algorithm>
#include <numeric>
#include <tuple>

using namespace smem::solver;

//===----------------------------------------------------------------------===//
// Setting up
//===----------------------------------------------------------------------===//

static constexpr int64_t kGraphFailuresPerRestart = 64;

/// How far the offset of a buffer must be above that of a neighbour below it.
/// Without shapes, that is the neighbour's size.
class GraphSearch::Lifts {
public:
  explicit Lifts(const Instance &instance) : instance(instance) {
    if (!instance.hasShapes())
      return;
    lifts.resize(size_t{instance.size()} * instance.size());
    for (auto [a, b, bytesA, bytesB] : instance.getClashes()) {
      require(a, b, bytesA.end - bytesB.begin);
      require(b, a, bytesB.end - bytesA.begin);
      exact &= bytesA.begin == 0 && bytesB.begin == 0;
    }
  }

  int64_t get(unsigned below, unsigned above) const {
    return lifts.empty() ? instance[below].size : lifts[getIndex(below, above)];
  }
  bool areExact() const { return exact; }

private:
  /// What lies above must have the higher offset, or it could not come later.
  void require(size_t below, size_t above, int64_t lift) {
    int64_t &known = lifts[getIndex(below, above)];
    known = std::max<int64_t>({known, lift, 1});
  }
  size_t getIndex(size_t below, size_t above) const {
    return below * instance.size() + above;
  }

  const Instance &instance;
  std::vector<int64_t> lifts;
  bool exact = true;
};

GraphSearch::GraphSearch(const Instance &instance, Random &random)
    : random(random), items(instance.size()), pins(instance.getPinned()),
      pitches(choosePitches(instance)), restarts(kGraphFailuresPerRestart),
      unplaced(instance.getMovable()) {
  Lifts lifts(instance);
  complete = lifts.areExact();
  addNeighbors(instance, lifts);
  for (unsigned i = 0; i < instance.size(); ++i) {
    Item &item = items[i];
    item.size = instance[i].size;
    item.alignment = instance[i].alignment;
    item.state = instance[i].pinnedOffset ? State::Pinned : State::Ready;
    item.least = item.floor = instance[i].pinnedOffset.value_or(fit(item, 0));
    item.twinClass = i;
  }
  if (!instance.hasShapes())
    addTwins(instance);
  addCliques(instance, lifts);
}

void GraphSearch::addNeighbors(const Instance &instance, const Lifts &lifts) {
  Offsets offsets = instance.getInitialOffsets();
  for (unsigned i : unplaced) {
    Item &item = items[i];
    instance.getGraph()->forEach(i, [&](unsigned other) {
      int64_t above = lifts.get(i, other);
      int64_t below = lifts.get(other, i);
      if (instance[other].pinnedOffset)
        item.obstacles.push_back(
            {offsets[other] - above, offsets[other] + below});
      else
        item.neighbors.push_back({other, above, below});
    });
    std::sort(item.obstacles.begin(), item.obstacles.end(),
              [](ByteRange a, ByteRange b) { return a.begin < b.begin; });
  }
}

void GraphSearch::addTwins(const Instance &instance) {
  BitMatrix closed = *instance.getGraph();
  for (unsigned i : unplaced)
    closed.set(i, i);
  for (unsigned i : unplaced) {
    Item &item = items[i];
    for (const Neighbor &neighbor : item.neighbors) {
      unsigned other = neighbor.item;
      if (other < i && items[other].size == item.size &&
          items[other].alignment == item.alignment &&
          std::equal(closed[i], closed[i] + closed.getNumWords(),
                     closed[other])) {
        item.twinClass = other;
        break;
      }
    }
  }
}

unsigned GraphSearch::addLoads(const Buffer &buffer) {
  for (int64_t pitch : pitches)
    memberLoads.push_back(PaddedLoad::get(buffer, pitch));
  return memberLoads.size() - pitches.size();
}

/// Any set of cliques is sound. A dense graph has too many, so this keeps the
/// heaviest of those that a fixed amount of work finds.
void GraphSearch::addCliques(const Instance &instance, const Lifts &lifts) {
  constexpr int64_t kStepsPerItem = 16384;
  std::vector<Clique> found;
  std::vector<int64_t> weights;
  Budget enumeration(kStepsPerItem * instance.size());
  forEachMaximalClique(instance, 0, enumeration, [&](const Clique &clique) {
    enumeration.spend(32);
    found.push_back(clique);
    weights.push_back(0);
    for (unsigned member : clique)
      weights.back() += items[member].size;
    return 0;
  });

  std::vector<unsigned> order(found.size());
  std::iota(order.begin(), order.end(), 0);
  sortByKey(order, [&](unsigned i) { return -weights[i]; });
  order.resize(std::min(order.size(), 2 * items.size()));
  std::vector<unsigned> wholeLoads;
  wholeLoads.reserve(items.size());
  for (const Buffer &buffer : instance.getProblem().buffers)
    wholeLoads.push_back(addLoads(buffer));
  for (unsigned i = 0; i < order.size(); ++i) {
    const Clique &clique = found[order[i]];
    for (unsigned member : clique) {
      // A member counts for the least by which it lifts another.
      Buffer least = {items[member].size, items[member].alignment};
      for (size_t k = 0; instance.hasShapes() && k < clique.size(); ++k)
        if (clique[k] != member)
          least.size = std::min(least.size, lifts.get(member, clique[k]));
      bool isWhole = least.size == items[member].size;
      items[member].cliques.push_back(
          {i, isWhole ? wholeLoads[member] : addLoads(least)});
    }
  }
  cliques.resize(order.size());
  cliqueLoads.resize(order.size() * pitches.size());
}

//===----------------------------------------------------------------------===//
// Changing the state
//===----------------------------------------------------------------------===//

/// The lowest offset from `height` on that is aligned and clear of pins.
int64_t GraphSearch::fit(const Item &item, int64_t height) {
  int64_t offset = alignUp(height, item.alignment);
  budget.spend(item.obstacles.size());
  for (ByteRange obstacle : item.obstacles)
    if (obstacle.end > offset && obstacle.begin < offset)
      offset = alignUp(obstacle.end, item.alignment);
  return offset;
}

bool GraphSearch::isUnplaced(unsigned item) const {
  return items[item].state != State::Placed;
}

void GraphSearch::change(unsigned item, State state, int64_t floor) {
  trail.push_back({item, items[item].state, items[item].floor});
  items[item].state = state;
  items[item].floor = floor;
}

void GraphSearch::undo(size_t trailSize) {
  for (; trail.size() > trailSize; trail.pop_back()) {
    items[trail.back().item].state = trail.back().state;
    items[trail.back().item].floor = trail.back().floor;
  }
}

void GraphSearch::place(unsigned item) {
  int64_t offset = items[item].floor;
  change(item, State::Placed, offset);
  budget.spend(2 * items[item].neighbors.size());
  for (auto [other, above, below] : items[item].neighbors)
    if (isUnplaced(other) && items[other].floor < offset + above)
      change(other, State::Ready, fit(items[other], offset + above));
}

/// Postpones the group's first item, and its twins, which would fare no better.
void GraphSearch::postpone(Group group) {
  unsigned twinClass = items[unplaced[group.begin]].twinClass;
  for (unsigned i = group.begin; i < group.end; ++i)
    if (items[unplaced[i]].twinClass == twinClass)
      change(unplaced[i], State::Postponed, items[unplaced[i]].floor);
}

//===----------------------------------------------------------------------===//
// Finding dead ends
//===----------------------------------------------------------------------===//

bool GraphSearch::isWithinLimit(int64_t top) {
  if (top > limit)
    leastExcess = std::min(leastExcess, top);
  return top <= limit;
}

uint64_t GraphSearch::getKey(Group group) const {
  uint64_t key = 0;
  for (unsigned i = group.begin; i < group.end; ++i)
    key += DeadEnds::getKeyPart(unplaced[i]);
  return key;
}

bool GraphSearch::isKnownDeadEnd(Group group) {
  budget.spend(group.end - group.begin);
  std::optional<int64_t> top =
      deadEnds.find(getKey(group), limit, [&](DeadEnds::Floor floor) {
        budget.spend(1);
        return isUnplaced(floor.buffer) &&
               items[floor.buffer].floor >= floor.height;
      });
  return top && !isWithinLimit(*top);
}

void GraphSearch::recordDeadEnd(Group group) {
  DeadEnds::Entry entry = {{}, leastExcess};
  entry.floors.reserve(group.end - group.begin);
  for (unsigned i = group.begin; i < group.end; ++i)
    entry.floors.push_back({unplaced[i], items[unplaced[i]].floor});
  budget.spend(64 + entry.floors.size());
  deadEnds.insert(getKey(group), std::move(entry));
}

/// Updates the level and the least offsets. Returns false at a dead end.
bool GraphSearch::propagate(Group group) {
  budget.spend(size_t{8} * (group.end - group.begin + pins.size()));
  level = kInfinity;
  for (unsigned i = group.begin; i < group.end; ++i)
    if (items[unplaced[i]].state == State::Ready)
      level = std::min(level, items[unplaced[i]].floor);
  if (level == kInfinity)
    return false;
  for (unsigned i = group.begin; i < group.end; ++i) {
    Item &item = items[unplaced[i]];
    item.least = std::max(item.floor, level);
  }
  for (unsigned i = group.begin; i < group.end; ++i) {
    Item &item = items[unplaced[i]];
    if (item.state == State::Postponed && !liftPostponed(item))
      return false;
    if (!isWithinLimit(addSaturating(item.least, item.size)))
      return false;
  }
  return checkCliques(group);
}

/// A postponed item must rest on a neighbour that is not placed yet, and some
/// such neighbour must keep it off its floor.
bool GraphSearch::liftPostponed(Item &item) {
  budget.spend(item.neighbors.size());
  bool isKeptOff = false;
  int64_t lowestTop = kInfinity;
  for (auto [other, above, below] : item.neighbors) {
    if (!isUnplaced(other))
      continue;
    isKeptOff |= items[other].least < item.floor + above;
    lowestTop = std::min(lowestTop, addSaturating(items[other].least, below));
  }
  if (!isKeptOff)
    return false;
  item.least = fit(item, std::max(lowestTop, item.floor + 1));
  return true;
}

/// For every height, the members of a clique that start at or above it must fit
/// between it and the limit.
bool GraphSearch::checkCliques(Group group) {
  scratch.assign(unplaced.data() + group.begin, unplaced.data() + group.end);
  scratch.insert(scratch.end(), pins.begin(), pins.end());
  sortByKey(scratch, [&](unsigned i) { return -items[i].least; });
  size_t numPitches = pitches.size();
  ++clock;
  for (unsigned i : scratch) {
    const Item &item = items[i];
    budget.spend(item.cliques.size() * (numPitches + 1));
    bool isCandidate = item.state == State::Ready && item.floor == level;
    for (auto [c, firstLoad] : item.cliques) {
      CliqueState &clique = cliques[c];
      PaddedLoad *loads = &cliqueLoads[c * numPitches];
      if (clique.visitedAt != clock) {
        clique = {clock, 0, 0, clique.numFailures};
        std::fill_n(loads, numPitches, PaddedLoad());
      }
      clique.numCandidates += isCandidate;
      for (size_t p = 0; p < numPitches; ++p) {
        loads[p].add(memberLoads[firstLoad + p]);
        clique.top =
            std::max(clique.top, loads[p].getTop(item.least, pitches[p]));
      }
      if (!isWithinLimit(clique.top)) {
        ++clique.numFailures;
        return false;
      }
    }
  }
  return true;
}

//===----------------------------------------------------------------------===//
// Branching
//===----------------------------------------------------------------------===//

/// The position of the item to branch on: one on the lowest floor, in the
/// clique that failed most and leaves the least choice, with many neighbours.
unsigned GraphSearch::choose(Group group) {
  unsigned best = group.begin;
  std::tuple<int64_t, int64_t, size_t, int64_t> bestScore = {-1, 0, 0, 0};
  for (unsigned i = group.begin; i < group.end; ++i) {
    const Item &item = items[unplaced[i]];
    if (item.state != State::Ready || item.floor != level)
      continue;
    budget.spend(2 * item.cliques.size());
    std::pair<int64_t, int64_t> urgency = {0, 0};
    for (Membership membership : item.cliques) {
      const CliqueState &clique = cliques[membership.clique];
      urgency = std::max(urgency, std::pair(64 * (clique.numFailures + 1) /
                                                clique.numCandidates,
                                            clique.top));
    }
    size_t noise = random.below(32);
    std::tuple score(urgency.first, urgency.second,
                     item.neighbors.size() * (64 + noise), item.size);
    if (score > bestScore) {
      bestScore = score;
      best = i;
    }
  }
  return best;
}

/// Moves the component of the group's first item to the front of the group.
GraphSearch::Group GraphSearch::takeComponent(Group group) {
  ++clock;
  scratch.assign(1, unplaced[group.begin]);
  items[scratch.front()].visitedAt = clock;
  size_t groupSize = group.end - group.begin;
  for (size_t i = 0; i < scratch.size() && scratch.size() < groupSize; ++i) {
    budget.spend(items[scratch[i]].neighbors.size());
    for (const Neighbor &neighbor : items[scratch[i]].neighbors) {
      unsigned other = neighbor.item;
      if (isUnplaced(other) && items[other].visitedAt != clock) {
        items[other].visitedAt = clock;
        scratch.push_back(other);
      }
    }
  }
  Group component = {group.begin, group.begin, /*isFresh=*/true};
  for (unsigned i = group.begin; i < group.end; ++i) {
    if (items[unplaced[i]].visitedAt != clock)
      continue;
    component.isFresh &= items[unplaced[i]].state == State::Ready;
    std::swap(unplaced[i], unplaced[component.end++]);
  }
  return component;
}

/// Places an item of a group that was just propagated. Returns false if that
/// is a dead end, and otherwise leaves the rest of the group propagated.
bool GraphSearch::decide(Group group) {
  std::swap(unplaced[group.begin], unplaced[choose(group)]);
  decisions.push_back({group, group.begin + 1, trail.size()});
  place(unplaced[group.begin]);
  Group rest = {group.begin + 1, group.end};
  return rest.begin == rest.end || (!isKnownDeadEnd(rest) && propagate(rest));
}

/// Places items until all are placed, which returns true, or a dead end. It
/// goes on beyond the budget, since the next run may have another limit, but
/// only so far: then it sets `isPaused`.
bool GraphSearch::descend() {
  constexpr int64_t kMaxOverdraft = 32'000'000;
  bool isPropagated = true;
  while (!decisions.empty()) {
    if (isPropagated && budget.getRemaining() < -kMaxOverdraft) {
      isPaused = true;
      return false;
    }
    Decision &last = decisions.back();
    if (last.solvedEnd == last.group.end) {
      decisions.pop_back();
      isPropagated = false;
      continue;
    }
    Group component = takeComponent({last.solvedEnd, last.group.end});
    last.solvedEnd = component.end;
    isPropagated &= component.end == last.group.end;
    if (!isPropagated && (isKnownDeadEnd(component) || !propagate(component)))
      return false;
    if (!decide(component))
      return false;
    isPropagated = true;
  }
  return true;
}

/// Turns the last decision into its opposite, and returns its group.
GraphSearch::Group GraphSearch::backtrack() {
  Decision last = decisions.back();
  decisions.pop_back();
  undo(last.trailSize);
  postpone(last.group);
  return last.group;
}

GraphSearch::Group GraphSearch::restart() {
  undo(0);
  decisions.clear();
  isPaused = false;
  leastExcess = kInfinity;
  for (CliqueState &clique : cliques)
    clique.numFailures -= clique.numFailures / 4;
  return {0, static_cast<unsigned>(unplaced.size())};
}

Search::Outcome GraphSearch::solve(Group group) {
  while (!budget.isSpent()) {
    bool resumes = std::exchange(isPaused, false);
    if (!resumes && !propagate(group)) {
      if (group.isFresh)
        recordDeadEnd(group);
    } else if ((resumes || decide(group)) && descend()) {
      return Outcome::Found;
    }
    if (isPaused)
      break;
    if (decisions.empty())
      return Outcome::Refuted;
    group = restarts.isDue() ? restart() : backtrack();
  }
  openGroup = group;
  return Outcome::Unknown;
}

Search::Outcome GraphSearch::run(int64_t newLimit, Budget &runBudget) {
  std::optional<Group> open = std::exchange(openGroup, std::nullopt);
  Group group = open && limit == newLimit ? *open : restart();
  limit = newLimit;
  budget = runBudget;
  Outcome outcome = solve(group);
  runBudget = budget;
  return outcome;
}

Offsets GraphSearch::getOffsets() const {
  Offsets offsets;
  offsets.reserve(items.size());
  for (const Item &item : items)
    offsets.push_back(item.floor);
  return offsets;
}
