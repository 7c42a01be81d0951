//===- Terrain.cpp - A placement that grows from the bottom ---------------===//

#include "Search/Terrain.h"

#include "Search/Stacks.h"

using namespace smem::solver;
using Kind = Terrain::Change::Kind;
using Verdict = Terrain::Verdict;

Terrain::Terrain(Items unplaced)
    : items(std::move(unplaced)), headroom(items),
      heights(items.getNumSections()), walls(heights.size() + 1),
      loads(heights), numCrossing(walls.size()), blocked(1, items.size()),
      offsets(items.size()), loadSteps(walls) {
  for (unsigned i = 0; i < items.size(); ++i)
    addLoad(i, 1);
  grids = Grid::makeAll(items);
  for (size_t i = 0; i < walls.size(); ++i)
    walls[i] = numCrossing[i] > 0 ? 0 : kInfinity;
}

bool Terrain::setLimit(int64_t newLimit) {
  limit = newLimit;
  return *std::max_element(loads.begin(), loads.end()) <= limit &&
         headroom.setLimit(limit, steps);
}

//===----------------------------------------------------------------------===//
// Changes
//===----------------------------------------------------------------------===//

void Terrain::record(Kind kind, unsigned item, Span span) {
  changes.push_back({kind, item, span, heights[span.begin], walls[span.begin],
                     walls[span.end], toggled.size()});
  steps += 16 + span.size() * (2 + grids.size()) / 2;
}

void Terrain::addLoad(unsigned item, int sign) {
  auto add = [sign](auto &values, Span span, auto amount) {
    auto *data = values.data();
    for (size_t i = span.begin; i < span.end; ++i)
      data[i] += sign * amount;
  };
  Span span = items[item].span;
  add(loads, span, items[item].size);
  add(numCrossing, {span.begin + 1, span.end}, 1);
  for (Grid &grid : grids)
    grid.add(span, sign * grid.getLines(item));
}

void Terrain::toggleBlocked(unsigned item) {
  toggled.push_back(item);
  blocked.flip(0, item);
}

void Terrain::unblockNeighbors(unsigned item) {
  const Item &placed = items[item];
  blocked.forEach(0, [&](unsigned other) {
    // Right on top of an item of the same span, the two could change places,
    // and that order is ruled out already.
    bool isSymmetric = items[other].span == placed.span && placed.isFree() &&
                       items[other].isFree();
    if (items[other].span.overlaps(placed.span) && !isSymmetric)
      toggleBlocked(other);
  });
}

void Terrain::place(unsigned item) {
  Span span = items[item].span;
  record(Kind::Place, item, span);
  offsets[item] = items[item].allowed.getFrom(heights[span.begin]);
  int64_t top = offsets[item] + items[item].size;
  items.setPlaced(item);
  if (items[item].pin >= 0)
    headroom.setPlaced(items[item]);
  addLoad(item, -1);
  std::fill_n(&heights[span.begin], span.size(), top);
  for (unsigned i = span.begin + 1; i < span.end; ++i)
    walls[i] = numCrossing[i] > 0 ? top : kInfinity;
  unblockNeighbors(item);
  updateWalls(span);
}

void Terrain::block(unsigned item) {
  const Item &model = items[item];
  record(Kind::Block, item, model.span);
  items.forEachWithSpan(model.span, [&](unsigned i) {
    if (!isBlocked(i) && items[i].size == model.size &&
        items[i].allowed == model.allowed)
      toggleBlocked(i);
  });
}

void Terrain::raise(Span valley) {
  record(Kind::Raise, 0, valley);
  int64_t rim = std::min(walls[valley.begin], walls[valley.end]);
  std::fill_n(&heights[valley.begin], valley.size(), rim);
  std::fill_n(&walls[valley.begin + 1], valley.size() - 1, rim);
  updateWalls(valley);
}

void Terrain::undo() {
  const Change &change = changes.back();
  Span span = change.span;
  for (; toggled.size() > change.numToggled; toggled.pop_back())
    blocked.flip(0, toggled.back());
  std::fill_n(&heights[span.begin], span.size(), change.height);
  std::fill_n(&walls[span.begin + 1], span.size() - 1, change.height);
  walls[span.begin] = change.leftWall;
  walls[span.end] = change.rightWall;
  if (change.kind == Kind::Place) {
    items.setUnplaced(change.item);
    if (items[change.item].pin >= 0)
      headroom.setUnplaced(items[change.item]);
    addLoad(change.item, 1);
  }
  changes.pop_back();
}

//===----------------------------------------------------------------------===//
// Walls
//===----------------------------------------------------------------------===//

/// An item can cross only at a height that both sides reach, each with items
/// that do not cross and with the bytes that it can afford to waste.
int64_t Terrain::findWall(unsigned section) {
  if (numCrossing[section] == 0)
    return kInfinity;
  unsigned before = section - 1;
  int64_t least = std::max({heights[before], heights[section], walls[section]});
  int64_t leftSlack = limit - heights[before] - loads[before];
  int64_t rightSlack = limit - heights[section] - loads[section];
  if (least - heights[before] <= leftSlack &&
      least - heights[section] <= rightSlack)
    return least;

  Stacks left(heights[before]);
  Stacks right(heights[section]);
  for (unsigned item : items.getEndingAt(section))
    if (items.isUnplaced(item))
      steps += left.add(items[item].size);
  items.forEach({section, section + 1}, getNumSections(),
                [&](unsigned item) { steps += right.add(items[item].size); });
  int64_t lowest = std::min({left.getCutoff(), right.getCutoff(), limit});
  for (const int64_t *leftTop = left.begin(), *rightTop = right.begin();
       leftTop != left.end() && rightTop != right.end();) {
    int64_t level = std::max({least, *leftTop, *rightTop});
    if (level - *leftTop > leftSlack)
      ++leftTop;
    else if (level - *rightTop > rightSlack)
      ++rightTop;
    else
      return std::max(least, std::min(lowest, level));
  }
  return std::max(least, lowest);
}

void Terrain::updateWalls(Span span) {
  for (unsigned side : {span.begin, span.end})
    walls[side] = findWall(side);
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

Verdict Terrain::check() {
  const Change &change = changes.back();
  Span span = change.span;
  if (Verdict deadEnd = checkGrids(span, heights[span.begin]))
    return deadEnd;
  if (Verdict deadEnd = checkCeilings(span, heights[span.begin]))
    return deadEnd;
  if (walls[span.begin] > change.leftWall)
    if (Verdict deadEnd = checkBasinsBeside(span.begin))
      return deadEnd;
  return walls[span.end] > change.rightWall ? checkBasinsBeside(span.end)
                                            : std::nullopt;
}

Verdict Terrain::checkGrids(Span span, int64_t top) {
  for (const Grid &grid : grids)
    if (std::optional<unsigned> section = grid.findOverload(span, top, limit))
      return DeadEnd{{*section, *section + 1}, *section};
  return std::nullopt;
}

Verdict Terrain::checkCeilings(Span span, int64_t top) {
  std::optional<unsigned> item = headroom.findBuried(span, top, steps);
  if (!item)
    return std::nullopt;
  unsigned section = std::max(span.begin, items[*item].span.begin);
  return DeadEnd{{section, section + 1}, section};
}

/// Only the items within a basin can lie below its rim. The others must fit
/// between the rim and the limit.
Verdict Terrain::checkBasin(Span basin, int64_t rim) {
  int64_t room = limit - rim;
  steps += basin.size();
  if (std::all_of(&loads[basin.begin], &loads[basin.begin] + basin.size(),
                  [&](int64_t load) { return load <= room; }))
    return std::nullopt;
  std::fill_n(&loadSteps[basin.begin], basin.size() + 1, 0);
  items.forEachWithin(basin, [&](unsigned i) {
    const Item &item = items[i];
    int64_t offset = item.allowed.getFrom(heights[item.span.begin]);
    int64_t below = std::clamp<int64_t>(rim - offset, 0, item.size);
    loadSteps[item.span.begin] += below;
    loadSteps[item.span.end] -= below;
    ++steps;
  });
  int64_t below = 0;
  for (unsigned i = basin.begin; i < basin.end; ++i) {
    below += loadSteps[i];
    if (loads[i] - below > room)
      return DeadEnd{widen(basin), i};
  }
  return std::nullopt;
}

/// Checks each basin, from the narrowest on, that has this wall for a side.
Verdict Terrain::checkBasinsBeside(unsigned section) {
  int64_t wall = walls[section];
  if (wall == kInfinity)
    return std::nullopt;
  int64_t rim = heights[section - 1];
  for (unsigned begin = section - 1; rim < wall; --begin) {
    if (walls[begin] <= rim)
      continue;
    rim = std::min(walls[begin], wall);
    if (Verdict deadEnd = checkBasin({begin, section}, rim))
      return deadEnd;
  }
  rim = heights[section];
  for (unsigned end = section + 1; rim < wall; ++end) {
    if (walls[end] <= rim)
      continue;
    rim = std::min(walls[end], wall);
    if (Verdict deadEnd = checkBasin({section, end}, rim))
      return deadEnd;
  }
  return std::nullopt;
}
