//===- Headroom.cpp - How high the unplaced items may go ------------------===//

#include "Search/Headroom.h"

using namespace smem::solver;

static constexpr size_t kMaxHoles = 16;

Headroom::Headroom(const Items &items) : items(items) {
  for (unsigned i = 0; i < items.size(); ++i)
    if (items[i].pin >= 0)
      pins.push_back(i);
  if (pins.empty())
    return;
  sortByKey(pins, [&](unsigned i) { return -items[i].pin - items[i].size; });
  pinsAbove.assign(items.getNumSections(), {kInfinity});
  roofs.assign(items.getNumSections(), kInfinity);
  holes.resize(items.size());
  for (unsigned i : pins)
    setUnplaced(items[i]);
}

void Headroom::setPlaced(const Item &pin) {
  for (unsigned i = pin.span.begin; i < pin.span.end; ++i) {
    pinsAbove[i].pop_back();
    roofs[i] = pinsAbove[i].back();
  }
}

void Headroom::setUnplaced(const Item &pin) {
  for (unsigned i = pin.span.begin; i < pin.span.end; ++i)
    pinsAbove[i].push_back(roofs[i] = pin.pin);
}

std::vector<Hole> Headroom::findHoles(const Item &item, int64_t limit) const {
  std::vector<Hole> found;
  int64_t roof = limit;
  auto addHoleAbove = [&](int64_t floor) {
    int64_t last = roof - item.size;
    if (int64_t first = item.allowed.getFrom(floor); first <= last)
      found.push_back({first, item.allowed.getUpTo(last)});
  };
  for (unsigned i : pins) {
    if (!items[i].span.overlaps(item.span))
      continue;
    addHoleAbove(items[i].pin + items[i].size);
    if (found.size() == kMaxHoles)
      return found;
    roof = std::min(roof, items[i].pin);
  }
  addHoleAbove(0);
  return found;
}

bool Headroom::setLimit(int64_t limit, size_t &steps) {
  ceilings.clear();
  for (unsigned i = 0; i < items.size(); ++i) {
    const Item &item = items[i];
    int64_t highest = limit - item.size;
    if (item.allowed.getFrom(0) > highest)
      return false;
    // The roofs keep other items off a pin.
    if (item.pin >= 0)
      continue;
    int64_t ceiling = item.allowed.getUpTo(highest);
    if (hasPins()) {
      holes[i] = findHoles(item, limit);
      steps += pins.size() / 2;
      if (holes[i].empty())
        return false;
      ceiling = holes[i].front().last;
    }
    if (ceiling < highest)
      ceilings.emplace_back(ceiling, i);
  }
  std::sort(ceilings.begin(), ceilings.end());
  return true;
}

std::optional<unsigned> Headroom::findBuried(Span span, int64_t height,
                                             size_t &steps) const {
  for (auto [ceiling, item] : ceilings) {
    if (ceiling >= height)
      break;
    ++steps;
    if (items.isUnplaced(item) && items[item].span.overlaps(span))
      return item;
  }
  return std::nullopt;
}

double Headroom::getFreedom(unsigned item, int64_t height) const {
  // The holes that are not listed count as one.
  const std::vector<Hole> &own = holes[item];
  int64_t unlisted = own.size() == kMaxHoles ? own.back().first - height : 0;
  double freedom = 1 + static_cast<double>(std::max<int64_t>(unlisted, 0));
  for (auto [first, last] : own) {
    if (last < height)
      break;
    freedom += static_cast<double>(last - std::max(first, height)) +
               static_cast<double>(items[item].size) / 2;
  }
  return freedom;
}
