//===- Precedences.cpp - Which item lies below which ----------------------===//

#include "Search/Precedences.h"

using namespace smem::solver;

/// The first index from `begin` to `end` whose value is not that at `begin`, or
/// else `end`.
static unsigned findChange(const uint16_t *values, unsigned begin,
                           unsigned end) {
  unsigned i = begin + 1;
  while (i < end && values[i] == values[begin])
    ++i;
  return i;
}

Precedences::Precedences(const std::vector<Item> &items, unsigned numSections,
                         int64_t limit)
    : items(items), limit(limit), border(items.size()), starts(border + 1),
      isLower(border + 1), isIn(border) {
  size_t numCells = numSections;
  for (unsigned i = 0; i < items.size(); ++i) {
    starts[i] = numCells - items[i].span.begin;
    numCells += items[i].span.size();
  }
  for (Side &side : sides) {
    side.next.assign(numCells, border);
    side.neighbors.resize(border);
    side.reach.resize(border + 1);
    side.isStale.resize(border + 1);
  }
  steps += numCells / 4 + 20 * items.size();
}

/// Makes two items neighbours in some sections.
void Precedences::join(unsigned lower, unsigned upper, Span span) {
  std::fill_n(getNext(kAbove, lower) + span.begin, span.size(), upper);
  std::fill_n(getNext(kBelow, upper) + span.begin, span.size(), lower);
  for (auto [side, item] : {std::pair(kAbove, lower), {kBelow, upper}})
    if (item != border && !std::exchange(sides[side].isStale[item], true))
      sides[side].rejoined.push_back(item);
  steps += 20 + span.size() / 2;
}

void Precedences::unlink(unsigned item) {
  const uint16_t *below = getNext(kBelow, item);
  const uint16_t *above = getNext(kAbove, item);
  Span span = items[item].span;
  for (unsigned begin = span.begin, end = 0; begin < span.end; begin = end) {
    end = findChange(above, begin, findChange(below, begin, span.end));
    join(below[begin], above[begin], {begin, end});
  }
}

/// Puts an item between those that `isLower` marks and the others.
void Precedences::link(unsigned item) {
  Span span = items[item].span;
  unsigned lower = border;
  auto getEnd = [&](unsigned i) {
    return i == border ? span.end : std::min(span.end, items[i].span.end);
  };
  for (unsigned begin = span.begin, end = 0; begin < span.end; begin = end) {
    if (getEnd(lower) <= begin)
      lower = border;
    unsigned upper = getNext(kAbove, lower)[begin];
    for (; isLower[upper]; upper = getNext(kAbove, lower)[begin], ++steps)
      lower = upper;
    end = findChange(getNext(kAbove, lower), begin, getEnd(lower));
    join(lower, item, {begin, end});
    join(item, upper, {begin, end});
  }
}

template <Precedences::Direction Near>
void Precedences::update(unsigned index) {
  Side &near = sides[Near];
  const Item &item = items[index];
  int64_t reach = 0;
  for (unsigned other : near.neighbors[index])
    reach = std::max(reach, near.reach[other]);
  if (Near == kBelow)
    reach = item.allowed.getFrom(reach) + item.size;
  else
    reach = limit - item.allowed.getUpTo(limit - reach - item.size);
  steps += 8;
  near.isStale[index] = false;
  if (std::exchange(near.reach[index], reach) != reach)
    for (unsigned other : sides[1 - Near].neighbors[index])
      near.isStale[other] = true;
}

void Precedences::listNeighbors(Direction side, unsigned item) {
  const uint16_t *next = getNext(side, item);
  Span span = items[item].span;
  std::vector<uint16_t> &neighbors = sides[side].neighbors[item];
  neighbors.clear();
  for (unsigned i = span.begin; i < span.end; i = findChange(next, i, span.end))
    neighbors.push_back(next[i]);
}

void Precedences::updateAll() {
  for (Direction direction : {kBelow, kAbove}) {
    Side &side = sides[direction];
    for (unsigned item : side.rejoined) {
      side.isStale[item] = isIn[item];
      if (isIn[item])
        listNeighbors(direction, item);
    }
    side.rejoined.clear();
  }
  for (unsigned item : order)
    if (sides[kBelow].isStale[item])
      update<kBelow>(item);
  for (auto item = order.rbegin(); item != order.rend(); ++item)
    if (sides[kAbove].isStale[*item])
      update<kAbove>(*item);
}

void Precedences::fill(Order bottomUp) {
  order = std::move(bottomUp);
  // None is marked as lower, so each goes under all before it.
  for (auto item = order.rbegin(); item != order.rend(); ++item) {
    isIn[*item] = true;
    link(*item);
  }
  updateAll();
}

void Precedences::replace(const Order &ejected, unsigned item, int64_t offset,
                          bool prefersUp) {
  for (unsigned other : ejected) {
    unlink(other);
    isIn[other] = false;
  }
  int64_t top = offset + items[item].size;
  size_t numLower = 0;
  size_t numUpper = 0;
  upperPart.resize(order.size());
  for (unsigned other : order) {
    size_t staysLow = prefersUp ? getHighestOffset(other) < top
                                : getLowestTop(other) <= offset;
    size_t stays = isIn[other];
    isLower[other] = staysLow;
    order[numLower] = upperPart[numUpper] = other;
    numLower += stays & staysLow;
    numUpper += stays & ~staysLow;
  }
  order.resize(numLower);
  order.push_back(item);
  order.insert(order.end(), upperPart.begin(), upperPart.begin() + numUpper);
  isIn[item] = true;
  link(item);
  steps += 2 * order.size();
  updateAll();
}
