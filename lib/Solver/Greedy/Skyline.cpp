//===- Skyline.cpp - Passes that learn from each other --------------------===//

#include "Greedy/Skyline.h"

#include "Greedy/Fit.h"

#include <array>

using namespace smem::solver;

/// Whether a pass ends with first fit, which lets buffers sink into gaps and
/// windows, and under what they were lifted over.
static bool isCompacted(const Instance &instance) {
  constexpr unsigned kMaxBuffers = 32'768;
  return instance.size() <= kMaxBuffers &&
         !(instance.isLine() && instance.getPinned().empty());
}

/// Whether some passes do without valleys, and find each buffer's floor by the
/// whole model, which takes many times as long.
static bool findsFloors(const Instance &instance) {
  constexpr unsigned kMaxBuffers = 8192;
  return instance.size() <= kMaxBuffers && !instance.isLine();
}

Skyline::Skyline(const Instance &instance, Random random)
    : instance(instance), random(random),
      valleys(instance, getHulls(instance),
              Offsets(instance.getNumSections())) {}

size_t Skyline::getCost(const Instance &instance) {
  if (findsFloors(instance))
    return 1024 * (instance.size() + instance.getEvents().size()) +
           64 * instance.getProblem().conflicts.size();
  return size_t{220} * instance.size() +
         (isCompacted(instance)
              ? getPlacingCost(instance)
              : getPinningCost(instance) +
                    8 * instance.getProblem().conflicts.size());
}

void Skyline::start(unsigned style) {
  constexpr std::array<PassStyle, 10> kStyles = {{
      {0.01, Levelling::Bold},
      {0.02},
      {0.02, Levelling::Never, /*sizeBonus=*/1000},
      {0.005, Levelling::Cautious},
      {1000},
      {0.01, Levelling::Cautious},
      {0.1},
      {0.002},
      {0.3, Levelling::Never, /*sizeBonus=*/1000},
      {0.05, Levelling::Cautious},
  }};
  request.style = kStyles[style % kStyles.size()];
  request.style.scale *= 1 + random.fraction() / 4;
  bool retries = request.style.levelling == Levelling::Bold &&
                 instance.getProblem().conflicts.empty();
  request.numTries = retries ? 4 : 1;
  request.tolerance = 0.001;
  request.emphasis.assign(instance.getNumSections(), 1);
}

/// Doubles the weight of the highest sections, and adds less to lower ones.
void Skyline::learn(const Offsets &offsets) {
  RangeMaxima excess(instance.getNumSections());
  int64_t worst = 1;
  for (auto [span, buffer] : valleys.getEntries()) {
    int64_t over = offsets[buffer] + instance[buffer].size - request.goal;
    worst = std::max(worst, over);
    if (over > 0)
      excess.raise(span, over);
  }
  Offsets bySection = excess.take();
  for (size_t i = 0; i < bySection.size(); ++i)
    request.emphasis[i] *=
        1 + static_cast<double>(bySection[i]) / static_cast<double>(worst);
}

Offsets Skyline::placeByFloors() {
  valleys.start(request);
  std::vector<double> byEntry = valleys.getFirstPriorities();
  std::vector<double> priorities(instance.size());
  for (size_t i = 0; i < byEntry.size(); ++i)
    priorities[valleys.getEntries()[i].buffer] = byEntry[i];
  Order order = instance.getMovableBy(
      [&](unsigned i) { return std::pair(-priorities[i], -instance[i].size); });
  Offsets offsets = placeLowestFirst(instance, order);
  learn(offsets);
  return offsets;
}

Offsets Skyline::place(int64_t goal) {
  request.goal = std::max<int64_t>(goal, 1);
  if (findsFloors(instance) && request.style.levelling == Levelling::Never)
    return placeByFloors();
  Offsets offsets = instance.getInitialOffsets();
  std::unique_ptr<TimelinePlacer> placer = makeLifter(instance);
  request.placer = placer.get();
  valleys.start(request);
  while (valleys.fillNextBand(random))
    continue;
  const Offsets &byEntry = valleys.getOffsets();
  for (size_t i = 0; i < byEntry.size(); ++i)
    offsets[valleys.getEntries()[i].buffer] = byEntry[i];
  learn(offsets);
  for (unsigned i : instance.getMovable())
    if (placer && instance.getHullSpan(i).size() == 0)
      offsets[i] = lift(*placer, i, 0);
  if (!isCompacted(instance))
    return offsets;
  Order order = instance.getMovableBy([&](unsigned i) { return offsets[i]; });
  return placeInOrder(instance, order, Fit::First, nullptr);
}
