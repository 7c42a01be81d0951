//===- Preferences.cpp - Where and what a line search tries first ---------===//

#include "Search/Preferences.h"

#include <cmath>

using namespace smem::solver;

Preferences::Preferences(const Terrain &terrain, Random &random)
    : terrain(terrain), items(terrain.getItems()), random(random),
      failures(terrain.getNumSections()), lengths(items.size()),
      rarities(items.size(), 1) {}

void Preferences::redraw() {
  auto vary = [&](double typical) {
    return std::ldexp(typical, static_cast<int>(random.below(7)) - 3);
  };
  baseWeight = vary(2);
  slackWeight = vary(7);
  // With alignments, the long items are less often right.
  double noise = items.areAllFree() ? 0.3 : vary(0.6);
  prefersLow = random.chance(items.areAllFree() ? 30 : 10);
  for (double &count : failures)
    count /= 2;

  size_t power = 2 + random.below(4);
  for (unsigned i = 0; i < items.size(); ++i) {
    lengths[i] = items[i].span.size() * (1 + noise * random.fraction());
    if (items[i].isFree() || items[i].pin >= 0)
      continue;
    double root = std::sqrt(items[i].allowed.getRarity(items.getGranule()));
    rarities[i] = 1;
    for (size_t k = 0; k < power; ++k)
      rarities[i] *= root;
  }
}

void Preferences::learn(const Terrain::DeadEnd &deadEnd) {
  failures[deadEnd.section] += 1;
  double share = 2.0 / deadEnd.cause.size();
  for (unsigned i = deadEnd.cause.begin; i < deadEnd.cause.end; ++i)
    failures[i] += share;
}

double Preferences::getPriority(unsigned index, int64_t slack) {
  constexpr double kLevelBonus = 4;
  constexpr double kRoofBonus = 8;
  constexpr double kPaddingPenalty = 16;
  constexpr double kStackBonus = 20;
  const Item &item = items[index];
  int64_t height = terrain.getHeight(item.span.begin);
  int64_t offset = item.allowed.getFrom(height);
  int64_t top = offset + item.size;
  double priority = lengths[index];
  for (unsigned side : {item.span.begin, item.span.end})
    priority *= top == terrain.getWall(side) ? kLevelBonus : 1;
  if (items.areAllFree())
    return priority;

  const Headroom &headroom = terrain.getHeadroom();
  if (headroom.hasPins() && item.pin < 0)
    priority *= (top == headroom.getRoof(item.span) ? kRoofBonus : 1) *
                static_cast<double>(terrain.getLimit() - height) /
                headroom.getFreedom(index, height);

  if (offset > height)
    priority /= 1 + kPaddingPenalty * static_cast<double>(offset - height) /
                        static_cast<double>(slack);
  else
    priority *= rarities[index];
  return canStackRest(index, top) ? kStackBonus * priority : priority;
}

/// Whether the other items of the same span can follow with no padding. They
/// leave no step between them, but alignments allow few of their orders.
bool Preferences::canStackRest(unsigned item, int64_t top) {
  siblings.clear();
  items.forEachWithSpan(items[item].span, [&](unsigned other) {
    ++steps;
    if (other != item && items[other].pin < 0 &&
        siblings.size() < StackOrder::kMaxSize)
      siblings.add(items[other]);
  });
  steps += 12;
  return siblings.canStackAt(top);
}
