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
// back over all that it did elsewhere.
//
//===----------------------------------------------------------------------===//

#include "Search/LineSearch.h"

using namespace smem::solver;
using Kind = Terrain::Change::Kind;

static constexpr int64_t kLineFailuresPerRestart = 30;

LineSearch::LineSearch(const Instance &instance, Random &random)
    : complete(instance.isLine()), random(random), terrain(instance),
      items(terrain.getItems()), preferences(terrain, random),
      restarts(kLineFailuresPerRestart), moves(terrain.getNumSections()),
      coverSteps(moves.size() + 1) {}

/// Collects the items that may be placed next, and how many cover each section.
LineSearch::Tops LineSearch::findCandidates(Span valley) {
  int64_t height = terrain.getHeight(valley.begin);
  Tops tops;
  candidates.clear();
  std::fill_n(&coverSteps[valley.begin], valley.size() + 1, 0);
  items.forEachWithin(valley, [&](unsigned i) {
    const Item &item = items[i];
    int64_t offset = item.getOffsetFrom(height);
    int64_t top = addSaturating(offset, item.size);
    tops.ofAny = std::min(tops.ofAny, top);
    steps += 2;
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

  double highest = 0;
  for (auto [item, slack] : candidates) {
    if (!items[item].span.overlaps({section, section + 1}))
      continue;
    steps += items.areAllFree() ? 2 : 24;
    double priority = preferences.getPriority(item, slack);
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
  std::optional<unsigned> chosen;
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
    if (!chosen || moves[begin].urgency > moves[*chosen].urgency)
      chosen = begin;
  }
  Span valley = {chosen.value_or(0), moves[chosen.value_or(0)].end};
  std::optional<unsigned> item = moves[valley.begin].item;
  Span changed = item ? items[*item].span : valley;
  forgetMoves(changed);
  reasons.push_back(item ? changed : terrain.widen(valley));
  return item ? terrain.place(*item) : terrain.raise(valley);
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
  Span changed = terrain.getChanges().back().span;
  terrain.undo();
  reasons.pop_back();
  forgetMoves(changed);
}

/// Blocks the last item whose placing is to blame. Fails if there is none.
bool LineSearch::backjump(Span cause) {
  while (!reasons.empty()) {
    Terrain::Change last = terrain.getChanges().back();
    bool isToBlame = last.span.overlaps(cause);
    if (isToBlame)
      cause.include(reasons.back());
    undo();
    if (isToBlame && last.kind == Kind::Place) {
      terrain.block(last.item);
      reasons.push_back(cause);
      return true;
    }
  }
  return false;
}

void LineSearch::restart(size_t depth) {
  while (reasons.size() > depth)
    undo();
  std::fill(moves.begin(), moves.end(), Move());
  preferences.redraw();
  steps += size_t{3} * items.size();
}

Search::Outcome LineSearch::run(int64_t limit, Budget &budget) {
  if (std::exchange(openLimit, std::nullopt) != limit) {
    restart(0);
    if (!terrain.setLimit(limit))
      return Outcome::Refuted;
  }
  while (items.getNumUnplaced() > 0) {
    budget.spend(std::exchange(steps, 0) + terrain.takeSteps());
    if (budget.isSpent()) {
      openLimit = limit;
      return Outcome::Unknown;
    }
    Verdict deadEnd = step();
    if (!deadEnd)
      continue;
    preferences.learn(*deadEnd);
    if (!backjump(deadEnd->cause))
      return Outcome::Refuted;
    // Most restarts keep some of the bottom, which is cheap and often right.
    if (restarts.isDue())
      restart(random.chance(90) ? random.below(reasons.size()) : 0);
  }
  return Outcome::Found;
}

Offsets LineSearch::getOffsets() const {
  Offsets offsets(items.size());
  for (unsigned i = 0; i < items.size(); ++i)
    offsets[items[i].buffer] = terrain.getOffsets()[i];
  return offsets;
}

int64_t LineSearch::getLowerBound() const {
  return addSaturating(terrain.getLimit(), items.getGranule());
}
