//===- EjectionSearch.cpp - Local search on a line of time ----------------===//
//
// Each move takes an item from the pool, and puts it where the items in its way
// weigh least, less a discount for its contacts. These go into the pool. An
// item that has to eject others gains weight, so the ones that are hard to
// place end up staying. This follows the guided ejection search of Nagata and
// Bräysy.
//
// It starts with blocks, of which there are few, and splits each that has
// gained too much weight.
//
//===----------------------------------------------------------------------===//

#include "Search/EjectionSearch.h"

#include <cmath>

using namespace smem::solver;

bool EjectionSearch::suits(const Items &items) {
  size_t numCells = 0;
  for (unsigned i = 0; i < items.size(); ++i)
    numCells += items[i].span.size();
  return numCells <= Precedences::kMaxCells;
}

/// High for an item that is large, hard to align, and live in many sections
/// that have little slack. The mean over the buffers is 1.
static std::vector<double> findBaseWeights(const Blocks &blocks) {
  const Items &buffers = blocks.getItems();
  auto highest = static_cast<double>(buffers.getHighestLoad());
  std::vector<double> times = {0};
  for (int64_t load : buffers.getLoads())
    times.push_back(times.back() +
                    1 / (1.05 - static_cast<double>(load) / highest));
  std::vector<double> weights;
  for (const Item &item : blocks.getAll()) {
    double length = times[item.span.end] - times[item.span.begin];
    double rarity = item.allowed.getRarity(buffers.getGranule());
    double root = std::sqrt(static_cast<double>(item.size) * length);
    weights.push_back(root * std::sqrt(root * std::sqrt(rarity)));
  }
  double total =
      std::accumulate(weights.begin(), weights.begin() + buffers.size(), 0.0);
  for (double &weight : weights)
    weight *= buffers.size() / total;
  return weights;
}

EjectionSearch::EjectionSearch(Blocks merged, Random &random)
    : blocks(std::move(merged)), items(blocks.getAll()), random(random),
      pool(blocks.getRoots()), contacts(blocks),
      baseWeights(findBaseWeights(blocks)), weights(baseWeights),
      snugness(items.size()),
      lastInserted(items.size(), std::numeric_limits<int>::min()) {
  constexpr size_t kMaxPairWeights = size_t{1} << 16;
  size_t size = 1;
  while (size < std::min(items.size() * items.size(), kMaxPairWeights))
    size *= 2;
  pairWeights.resize(size);
  steps += 50 * items.size() + size / 2;
}

void EjectionSearch::startFrom(std::vector<Placement> placements) {
  constexpr double kReluctance = 64;
  start = std::move(placements);
  std::vector<bool> isPlaced(items.size());
  for (auto [offset, root] : start) {
    isPlaced[root] = true;
    weights[root] = baseWeights[root] *= kReluctance;
  }
  eraseIf(pool, [&](unsigned i) { return isPlaced[i]; });
}

void EjectionSearch::adopt(const Offsets &offsets) {
  precedences.reset();
  pool.clear();
  start.clear();
  const Items &buffers = blocks.getItems();
  for (unsigned i = 0; i < buffers.size(); ++i)
    start.push_back({offsets[buffers[i].index], i});
}

/// Keeps what lies below the new limit.
void EjectionSearch::setLimit(int64_t newLimit) {
  if (precedences)
    for (unsigned i : precedences->getOrder())
      start.push_back({precedences->getLowestTop(i) - items[i].size, i});
  std::sort(start.begin(), start.end(), [](Placement a, Placement b) {
    return std::pair(a.offset, a.item) < std::pair(b.offset, b.item);
  });
  limit = newLimit;
  Order bottomUp;
  for (auto [offset, i] : std::exchange(start, {}))
    (offset + items[i].size <= limit ? bottomUp : pool).push_back(i);
  precedences.emplace(items, blocks.getItems().getNumSections(), limit);
  precedences->fill(std::move(bottomUp));
}

/// The heavier of two random ones.
unsigned EjectionSearch::takeFromPool() {
  size_t first = random.below(pool.size());
  size_t second = random.below(pool.size());
  size_t index = weights[pool[second]] > weights[pool[first]] ? second : first;
  unsigned item = std::exchange(pool[index], pool.back());
  pool.pop_back();
  return item;
}

double EjectionSearch::getCostOfEjecting(unsigned obstacle, unsigned item) {
  constexpr double kPairFactor = 10;
  constexpr double kSnugFactor = 0.3;
  // What just came in should stay for some moves, or they go round in circles.
  constexpr int64_t kRecentMoves = 6;
  constexpr double kRecentFactor = 2;
  // A shorter item finds a new place more easily.
  constexpr double kShorterFactor = 0.6;
  Span own = items[item].span;
  Span its = items[obstacle].span;
  int isShorter = int{own.begin <= its.begin} & int{its.end <= own.end} &
                  int{its.size() < own.size()};
  int isRecent = numMoves - lastInserted[obstacle] < kRecentMoves;
  return (weights[obstacle] +
          kPairFactor * baseWeights[obstacle] * getPairWeight(item, obstacle)) *
         (1 + kSnugFactor * snugness[obstacle]) *
         (1 + isRecent * (kRecentFactor - 1)) *
         (1 + isShorter * (kShorterFactor - 1));
}

/// Fails if the pins leave the item no place.
std::optional<int64_t> EjectionSearch::chooseOffset(unsigned index) {
  constexpr double kNoise = 0.1;
  const Item &item = items[index];
  if (item.size > limit)
    return std::nullopt;
  auto toCost = [](double weight) {
    constexpr double kCostPerWeight = 4096;
    return static_cast<int64_t>(
        std::min<double>(1 + kCostPerWeight * weight, Obstacles::kMaxCost));
  };
  obstacles.collect(*precedences, item);
  double perValue = 0.75 * weights[index] + 2;
  for (auto [begin, end, value] : contacts.collect(*precedences, item))
    obstacles.addDiscount(begin, end, toCost(value * perValue));
  uint64_t salt = mixBits(random.below(1U << 31));
  auto getCost = [&](unsigned other) {
    double noise =
        1 + kNoise * 0x1p-32 * static_cast<uint32_t>(mixBits(salt + other));
    int64_t cost = toCost(getCostOfEjecting(other, index) * noise);
    return isFixed(other) ? Obstacles::kFixed : cost;
  };
  std::optional<Hole> hole =
      obstacles.findCheapest(item.allowed, random, getCost);
  if (!hole)
    return std::nullopt;
  auto extra = static_cast<int64_t>(
      random.fraction() * static_cast<double>(hole->last - hole->first));
  return item.allowed.getUpTo(hole->first + extra -
                              extra % blocks.getItems().getGranule());
}

void EjectionSearch::insert(unsigned item, int64_t offset) {
  ejected.clear();
  obstacles.findAt(offset, ejected);
  for (unsigned other : ejected) {
    pool.push_back(other);
    getPairWeight(item, other) += 1;
    getPairWeight(other, item) += 1;
    weights[other] *= 0.975;
  }
  if (!ejected.empty())
    weights[item] += 2 * (baseWeights[item] + 1);
  snugness[item] = std::min(contacts.getValueAt(offset), 3.0);
  lastInserted[item] = numMoves;
  precedences->replace(ejected, item, offset, /*prefersUp=*/random.chance(50));

  constexpr int64_t kMovesPerDecay = 2048;
  if (++numMoves % kMovesPerDecay == 0) {
    // Values that only ever shrink would become subnormal, and slow.
    for (float &weight : pairWeights)
      weight = weight < 0.01F ? 0 : 0.8F * weight;
    steps += pairWeights.size() / 4;
  }
}

void EjectionSearch::split(unsigned block) {
  double growth = weights[block] / baseWeights[block];
  for (const Order &stack : blocks.getStacks(block)) {
    for (unsigned member : stack) {
      pool.push_back(member);
      weights[member] = baseWeights[member] * growth;
    }
  }
}

Search::Outcome EjectionSearch::run(int64_t newLimit, Budget &budget) {
  constexpr double kGrowthToSplit = 10;
  newLimit -= newLimit % blocks.getItems().getGranule();
  if (newLimit != limit || !precedences)
    setLimit(newLimit);
  while (!pool.empty()) {
    budget.spend(std::exchange(steps, 0) + precedences->takeSteps() +
                 obstacles.takeSteps() + contacts.takeSteps());
    if (budget.isSpent())
      return Outcome::Unknown;
    unsigned item = takeFromPool();
    bool isBlock = blocks.isBlock(item);
    std::optional<int64_t> offset;
    if (!isBlock || weights[item] <= kGrowthToSplit * baseWeights[item])
      offset = chooseOffset(item);
    if (offset) {
      insert(item, *offset);
    } else if (isBlock) {
      split(item);
    } else {
      pool.push_back(item);
      return Outcome::Refuted;
    }
  }
  return Outcome::Found;
}

Offsets EjectionSearch::getOffsets() const {
  Offsets offsets(blocks.getItems().size());
  for (unsigned i : precedences->getOrder())
    blocks.place(i, precedences->getLowestTop(i) - items[i].size, offsets);
  return offsets;
}
