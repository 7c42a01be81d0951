//===- LineSearch.cpp - Complete search on a line of time -----------------===//
//
// Of the placements within the limit, the search looks only for those with the
// lowest centre of mass. There, no item can move down, so they can be built
// from the bottom up. What happens in one valley does not depend on the others,
// so each step takes the most urgent section of any valley. An item that lies
// in the valley and covers the section either is placed next, or is blocked
// until another one is placed under it. A valley with nothing to place is
// wasted.
//
// Every dead end has a cause, which is a span of sections. The search jumps
// back over all that it did elsewhere. A restart goes back to the deepest of
// the recent dead ends, and takes away only some of what lies around it, so
// that the hard spots of a problem are solved in turn and not all at once.
//
//===----------------------------------------------------------------------===//

#include "Search/LineSearch.h"

#include <cmath>

using namespace smem::solver;
using Kind = Terrain::Change::Kind;

static constexpr int64_t kLineFailuresPerRestart = 40;

LineSearch::LineSearch(Items unplaced, Random &random, bool isComplete)
    : complete(isComplete), random(random), terrain(std::move(unplaced)),
      items(terrain.getItems()), preferences(terrain, random),
      restarts(kLineFailuresPerRestart), moves(terrain.getNumSections()),
      deepest(items.size()), coverSteps(moves.size() + 1) {}

/// Collects the items that may be placed next, and how many cover each section.
LineSearch::Tops LineSearch::findCandidates(Span valley) {
  int64_t height = terrain.getHeight(valley.begin);
  const Headroom &headroom = terrain.getHeadroom();
  Tops tops;
  candidates.clear();
  std::fill_n(&coverSteps[valley.begin], valley.size() + 1, 0);
  items.forEachWithin(valley, [&](unsigned i) {
    const Item &item = items[i];
    int64_t offset = item.allowed.getFrom(height);
    int64_t top = addSaturating(offset, item.size);
    steps += 2;
    if (headroom.hasPins()) {
      steps += item.span.size() / 4;
      if ((item.pin >= 0 ? item.pin : top) > headroom.getRoof(item.span))
        return;
    }
    tops.ofAny = std::min(tops.ofAny, top);
    if (terrain.isBlocked(i))
      return;
    int64_t slack = 0;
    if (offset > height) {
      int64_t load = 0;
      for (unsigned s = item.span.begin; s < item.span.end; ++s)
        load = std::max(load, terrain.getLoad(s));
      steps += item.span.size() / 4;
      slack = terrain.getLimit() - height - load;
      if (offset - height > slack)
        return;
    }
    candidates.push_back({i, slack});
    tops.ofCandidates = std::min(tops.ofCandidates, top);
    ++coverSteps[item.span.begin];
    --coverSteps[item.span.end];
  });
  return tops;
}

Terrain::Verdict LineSearch::planMove(Span valley) {
  Tops tops = findCandidates(valley);
  int64_t rim =
      std::min(terrain.getWall(valley.begin), terrain.getWall(valley.end));
  // An item that fits in the bytes to be wasted could move down into them.
  if (candidates.empty() && tops.ofAny <= rim)
    return Terrain::DeadEnd{
        terrain.widen(valley),
        valley.begin + static_cast<unsigned>(random.below(valley.size()))};

  // A section that no candidate covers is wasted up to the rim or to a top.
  int64_t roomIfWasted = terrain.getLimit() - std::min(rim, tops.ofCandidates);
  int64_t room = terrain.getLimit() - terrain.getHeight(valley.begin);
  double perByte = 1 / static_cast<double>(room);
  Move move = {valley.end};
  unsigned section = 0;
  int numCovering = 0;
  for (unsigned s = valley.begin; s < valley.end; ++s) {
    numCovering += coverSteps[s];
    bool mayWaste = terrain.getLoad(s) <= roomIfWasted;
    if (numCovering == 0 && !mayWaste)
      return Terrain::DeadEnd{terrain.widen(valley), s};
    if (numCovering == 0)
      continue;
    double urgency = preferences.getUrgency(
        s, numCovering + mayWaste,
        static_cast<double>(room - terrain.getLoad(s)) * perByte);
    if (urgency > move.urgency) {
      move.urgency = urgency;
      section = s;
    }
  }
  steps += valley.size();

  // What the deepest dead end never got to should come sooner.
  constexpr double kLackingBonus = 1.5;
  double highest = 0;
  for (auto [item, slack] : candidates) {
    if (!items[item].span.overlaps({section, section + 1}))
      continue;
    steps += 2;
    double priority = preferences.getPriority(item, slack) *
                      (deepest.lacks(item) ? kLackingBonus : 1);
    if (priority > highest) {
      highest = priority;
      move.item = item;
    }
  }
  move.urgency = move.item ? move.urgency * preferences.getValleyWeight(room)
                           : std::numeric_limits<double>::infinity();
  moves[valley.begin] = move;
  return std::nullopt;
}

/// Makes the most urgent move. The lowest level segment is always a valley.
Terrain::Verdict LineSearch::step() {
  unsigned numSections = terrain.getNumSections();
  steps += numSections / 3;
  // It stays near the last change and the last dead end.
  constexpr double kNearBonus = 2;
  Span lastChange = path.empty() ? Span() : terrain.widen(path.back().span);
  Span valley;
  double highest = -1;
  for (unsigned begin = 0, end = 1; begin < numSections; begin = end++) {
    while (end < numSections && terrain.continuesLevel(end))
      ++end;
    int64_t height = terrain.getHeight(begin);
    if (terrain.getWall(begin) <= height || terrain.getWall(end) <= height ||
        terrain.getLoad(begin) == 0)
      continue;
    if (moves[begin].end != end)
      if (Verdict deadEnd = planMove({begin, end}))
        return deadEnd;
    Span span = {begin, end};
    double urgency = moves[begin].urgency *
                     (span.overlaps(lastChange) ? kNearBonus : 1) *
                     (span.overlaps(lastCause) ? kNearBonus : 1);
    if (urgency > highest) {
      highest = urgency;
      valley = span;
    }
  }
  if (std::optional<unsigned> item = moves[valley.begin].item)
    apply({Kind::Place, *item, items[*item].span, items[*item].span});
  else
    apply({Kind::Raise, 0, valley, terrain.widen(valley)});
  return terrain.check();
}

void LineSearch::apply(Decision decision) {
  decision.progress = path.empty() ? 0 : path.back().progress;
  if (decision.kind == Kind::Place)
    decision.progress += std::sqrt(
        static_cast<double>(items[decision.item].size) * decision.span.size());
  path.push_back(decision);
  forgetMoves(decision.span);
  if (decision.kind == Kind::Place)
    terrain.place(decision.item);
  else if (decision.kind == Kind::Raise)
    terrain.raise(decision.span);
  else
    terrain.block(decision.item);
}

/// Forgets the moves of the level segments in and beside a span.
void LineSearch::forgetMoves(Span changed) {
  Span span = terrain.widen(changed);
  while (span.begin > 0 && terrain.continuesLevel(span.begin))
    --span.begin;
  for (unsigned s = span.begin; s < span.end; ++s)
    moves[s].end = 0;
}

void LineSearch::undo() {
  terrain.undo();
  forgetMoves(path.back().span);
  path.pop_back();
  deepest.numShared = std::min(deepest.numShared, path.size());
}

/// Blocks the last item whose placing is to blame. Fails if there is none.
bool LineSearch::backjump(Span cause) {
  while (!path.empty()) {
    Decision last = path.back();
    bool isToBlame = last.span.overlaps(cause);
    if (isToBlame)
      cause.include(last.reason);
    undo();
    if (isToBlame && last.kind == Kind::Place) {
      apply({Kind::Block, last.item, last.span, cause});
      return true;
    }
  }
  return false;
}

void LineSearch::undoTo(size_t depth) {
  while (path.size() > depth)
    undo();
  std::fill(moves.begin(), moves.end(), Move());
  preferences.redraw();
  steps += size_t{3} * items.size();
}

/// Repeats the deepest path, but from some decision on only what depends
/// neither on a random window of time nor on anything that was left out.
void LineSearch::restart() {
  constexpr unsigned kPercentFresh = 12;
  constexpr unsigned kPercentElsewhere = 20;
  constexpr unsigned kMaxReach = 36;
  deepest.age();
  const std::vector<Decision> &decisions = deepest.getDecisions();
  if (decisions.empty() || random.chance(kPercentFresh))
    return undoTo(0);
  size_t cut = random.below(decisions.size());
  auto centre = static_cast<unsigned>(random.chance(kPercentElsewhere)
                                          ? random.below(moves.size())
                                          : deepest.getSection());
  auto reach = static_cast<unsigned>(random.below(kMaxReach));
  Span window = {centre - std::min(centre, reach), centre + reach + 1};

  undoTo(std::min(cut, deepest.numShared));
  std::vector<char> isStale(moves.size());
  for (size_t i = path.size(); i < decisions.size(); ++i) {
    const Decision &decision = decisions[i];
    auto first = isStale.begin() + decision.reason.begin;
    auto last = isStale.begin() + decision.reason.end;
    if ((i >= cut && decision.reason.overlaps(window)) ||
        std::find(first, last, true) != last) {
      std::fill_n(&isStale[decision.span.begin], decision.span.size(), true);
      continue;
    }
    apply(decision);
    deepest.numShared += path.size() == i + 1;
  }
}

Search::Outcome LineSearch::run(int64_t limit, Budget &budget) {
  limit -= limit % items.getGranule();
  if (std::exchange(openLimit, std::nullopt) != limit) {
    undoTo(0);
    deepest = Deepest(items.size());
    restarts = Restarts(kLineFailuresPerRestart);
    if (!terrain.setLimit(limit))
      return Outcome::Refuted;
  }
  while (items.getNumUnplaced() > 0) {
    budget.spend(std::exchange(steps, 0) + terrain.takeSteps() +
                 preferences.takeSteps());
    if (budget.isSpent()) {
      openLimit = limit;
      return Outcome::Unknown;
    }
    Verdict deadEnd = step();
    if (!deadEnd)
      continue;
    preferences.learn(*deadEnd);
    deepest.offer(path, deadEnd->section);
    lastCause = deadEnd->cause;
    if (!backjump(deadEnd->cause))
      return Outcome::Refuted;
    if (restarts.isDue())
      restart();
  }
  return Outcome::Found;
}

Offsets LineSearch::getOffsets() const {
  Offsets offsets(items.size());
  for (unsigned i = 0; i < items.size(); ++i)
    offsets[items[i].index] = terrain.getOffsets()[i];
  return offsets;
}

Order LineSearch::getLacking() const {
  Order lacking;
  for (unsigned i = 0; i < items.size(); ++i)
    if (deepest.lacks(i))
      lacking.push_back(items[i].index);
  return lacking;
}

int64_t LineSearch::getLowerBound() const {
  return addSaturating(terrain.getLimit(), items.getGranule());
}
