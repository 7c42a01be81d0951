//===- Valleys.cpp - Fill the valleys of a skyline ------------------------===//

#include "Greedy/Valleys.h"

#include <array>
#include <cmath>

using namespace smem::solver;

std::vector<SpanTree::Entry> smem::solver::getHulls(const Instance &instance) {
  std::vector<SpanTree::Entry> entries;
  entries.reserve(instance.size());
  for (unsigned i : instance.getMovable())
    if (Span hull = instance.getHullSpan(i); hull.size() > 0)
      entries.push_back({hull, i});
  return entries;
}

std::unique_ptr<TimelinePlacer>
smem::solver::makeLifter(const Instance &instance) {
  if (instance.getPinned().empty() && instance.getProblem().conflicts.empty())
    return nullptr;
  auto placer = std::make_unique<TimelinePlacer>(instance);
  for (unsigned i : instance.getPinned())
    placer->place(i, instance[i].pinnedOffset.value_or(0));
  return placer;
}

int64_t smem::solver::lift(TimelinePlacer &placer, unsigned buffer,
                           int64_t height) {
  placer.start(buffer);
  int64_t offset = placer.findHole(height).first;
  placer.placeForConflicts(buffer, offset);
  return offset;
}

static int64_t getHighest(const Offsets &heights) {
  int64_t highest = 0;
  for (int64_t height : heights)
    highest = std::max(highest, height);
  return highest;
}

Valleys::Valleys(const Instance &instance, std::vector<SpanTree::Entry> entries,
                 Offsets floors)
    : waiting(std::move(entries)), floors(std::move(floors)),
      skyline(Offsets()), weightsBefore(this->floors.size() + 1) {
  extents.reserve(getEntries().size());
  for (auto [span, buffer] : getEntries())
    extents.push_back({instance[buffer].size, instance[buffer].alignment});
}

void Valleys::reset() {
  skyline = Segments(floors);
  numFilled = 0;
  offsets.assign(extents.size(), -1);
  numWaiting = extents.size();
  numRetried = 0;
  loadSteps.assign(floors.size() + 1, 0);
  for (size_t i = 0; i < extents.size(); ++i) {
    loadSteps[getEntries()[i].span.begin] += extents[i].size;
    loadSteps[getEntries()[i].span.end] -= extents[i].size;
  }
}

/// How high each section will end at least, or 0 if it has no more to place.
Offsets Valleys::getReach(const Band &band) const {
  Offsets reach = loadSteps;
  for (auto [entry, offset] : band.placed) {
    reach[getEntries()[entry].span.begin] -= extents[entry].size;
    reach[getEntries()[entry].span.end] += extents[entry].size;
  }
  reach.pop_back();
  int64_t load = 0;
  band.skyline.forEach([&](Segments::Segment segment) {
    for (unsigned i = segment.span.begin; i < segment.span.end; ++i) {
      load += reach[i];
      reach[i] = load == 0 ? 0 : addSaturating(segment.height, load);
    }
  });
  return reach;
}

void Valleys::findFirstEnds() {
  firstEnds.assign(floors.size() + 1, ~0U);
  for (size_t i = 0; i < extents.size(); ++i)
    if (Span span = getEntries()[i].span; offsets[i] < 0)
      firstEnds[span.begin] = std::min(firstEnds[span.begin], span.end);
  for (size_t i = floors.size(); i-- > 0;)
    firstEnds[i] = std::min(firstEnds[i], firstEnds[i + 1]);
}

void Valleys::weigh(const Offsets &reach, double scale) {
  // Sums of weights would lose a smaller one.
  constexpr double kLeastWeight = 1e-7;
  int64_t highest = getHighest(reach);
  double sum = 0;
  for (size_t i = 0; i < reach.size(); ++i) {
    double root =
        3 * scale / (3 * scale + static_cast<double>(highest - reach[i]));
    double square = root * root;
    double weight = square * square * root + kLeastWeight;
    sum += request.emphasis.empty() ? weight : weight * request.emphasis[i];
    weightsBefore[i + 1] = sum;
  }
}

void Valleys::setBulks() {
  int64_t largest = 1;
  for (Extent extent : extents)
    largest = std::max(largest, extent.size);
  bulks.clear();
  for (Extent extent : extents) {
    double share =
        static_cast<double>(extent.size) / static_cast<double>(largest);
    bulks.push_back(1 + request.style.sizeBonus * std::sqrt(std::sqrt(share)));
  }
}

std::vector<double> Valleys::getPriorities() const {
  std::vector<double> priorities(extents.size());
  for (size_t i = 0; i < extents.size(); ++i) {
    // Which entries wait is hard to predict, so it does not branch.
    std::array<double, 2> choices = {
        SpanTree::kRemoved, getWeight(getEntries()[i].span) * bulks[i]};
    priorities[i] = choices[offsets[i] < 0];
  }
  return priorities;
}

std::vector<double> Valleys::getFirstPriorities() {
  weigh(getReach({skyline}),
        request.style.scale * static_cast<double>(request.goal));
  return getPriorities();
}

/// A tall buffer in a shallow valley turns the neighbour into a valley. If that
/// weighs enough, and this one has bytes to spare, it is better to waste them
/// and stay level.
bool Valleys::shouldStayLevel(const Segments &around, Segments::Segment valley,
                              int64_t size, double caution) const {
  Levelling levelling = request.style.levelling;
  constexpr double kMaxRatio = 20;
  int64_t depth = around.getRim() - valley.height;
  if (levelling == Levelling::Never || depth >= size)
    return false;
  bool isBold = levelling == Levelling::Bold;
  double own = getWeight(valley.span);
  double loss = static_cast<double>(depth) * own * caution * (isBold ? 10 : 3);
  double gain = static_cast<double>(size - depth) *
                std::min(getWeight(around.getRimSpan()), kMaxRatio * own);
  return loss < gain &&
         depth <= (highestReach - reaches.getHighest(valley.span)) /
                      (isBold ? 4 : 100);
}

void Valleys::fillBand(Band &band, int64_t top, Random &random) {
  TimelinePlacer *placer = request.placer;
  double caution = 1 + 3 * random.fraction();
  while (band.placed.size() < numWaiting) {
    std::optional<Segments::Segment> next = band.skyline.takeValley(top);
    if (!next)
      return;
    auto [valley, height] = *next;
    // Most valleys are slivers.
    std::optional<unsigned> found = firstEnds[valley.begin] <= valley.end
                                        ? waiting.findBest(valley, valley)
                                        : std::nullopt;
    if (!found ||
        shouldStayLevel(band.skyline, *next, extents[*found].size, caution)) {
      band.skyline.put(valley, band.skyline.getRim());
      continue;
    }
    waiting.remove(*found);
    auto [span, buffer] = getEntries()[*found];
    int64_t offset = placer ? lift(*placer, buffer, height)
                            : alignUp(height, extents[*found].alignment);
    band.placed.emplace_back(*found, offset);
    band.skyline.put({span.end, valley.end}, height);
    band.skyline.put(span, offset + extents[*found].size);
    band.skyline.put({valley.begin, span.begin}, height);
  }
}

/// A smooth maximum of how far the sections will end above the highest reach
/// before the band. Bands that place all are lower still, in the order of their
/// peaks.
double Valleys::getExcess(const Band &band, const Offsets &reach,
                          double unit) const {
  if (band.placed.size() == numWaiting) {
    int64_t peak = 0;
    for (auto [entry, offset] : band.placed)
      peak = std::max(peak, offset + extents[entry].size);
    return -1 / static_cast<double>(peak);
  }
  double sum = 0;
  for (int64_t own : reach) {
    // About the exponential function, whose last bits differ between machines.
    double power =
        std::max(1 + static_cast<double>(own - highestReach) / (8 * unit), 0.0);
    for (int i = 0; i < 3; ++i)
      power *= power;
    sum += power;
  }
  return sum;
}

Valleys::Band Valleys::chooseBand(int64_t top, double scale, Random &random) {
  const Band below = {skyline};
  auto goal = static_cast<double>(request.goal);
  const Offsets before = getReach(below);
  reaches = MaxTree(before);
  highestReach = getHighest(before);
  findFirstEnds();
  Band best = below;
  double leastExcess = 0;
  // It adds what each try has wasted, and slowly forgets it.
  Offsets feared = before;
  for (unsigned attempt = 0; attempt < request.numTries; ++attempt) {
    weigh(feared, scale);
    waiting.reset(getPriorities());
    Band band = below;
    fillBand(band, top, random);
    size_t numPlaced = band.placed.size();
    steps += extents.size() / 2 + before.size() + 70 * numPlaced;
    if (request.numTries == 1)
      return band;
    Offsets reach = getReach(band);
    if (double excess = getExcess(band, reach, scale * 0.7 + goal / 700);
        attempt == 0 || excess < leastExcess) {
      leastExcess = excess;
      best = std::move(band);
    }
    auto rise = static_cast<double>(getHighest(reach) - highestReach);
    if (request.tolerance > 0 && (rise < request.tolerance * goal ||
                                  (numRetried += numPlaced) > extents.size()))
      break;
    for (size_t i = 0; i < reach.size(); ++i)
      if (reach[i] > 0)
        feared[i] = addSaturating(reach[i], (feared[i] - before[i]) / 4 * 3);
  }
  return best;
}

void Valleys::keep(Band band) {
  skyline = std::move(band.skyline);
  for (auto [entry, offset] : band.placed) {
    offsets[entry] = offset;
    loadSteps[getEntries()[entry].span.begin] -= extents[entry].size;
    loadSteps[getEntries()[entry].span.end] += extents[entry].size;
  }
  numWaiting -= band.placed.size();
}

void Valleys::start(Request newRequest) {
  request = std::move(newRequest);
  reset();
  setBulks();
  Offsets reach = getReach({skyline});
  auto highest = std::max_element(reach.begin(), reach.end());
  if (highest == reach.end())
    return;
  highestReach = *highest;
  base = floors[highest - reach.begin()];
}

bool Valleys::fillNextBand(Random &random) {
  if (numWaiting == 0)
    return false;
  auto goal = static_cast<double>(request.goal);
  // The share of the goal from a band on. High bands are thinner.
  auto getRest = [&](unsigned index) {
    double share = 1 - static_cast<double>(index) / request.numBands;
    return share * std::sqrt(share) *
           std::max(1 - static_cast<double>(base) / goal, 0.01);
  };
  double scale = request.style.scale * goal * std::sqrt(getRest(numFilled));
  bool isLast = ++numFilled == request.numBands ||
                request.style.levelling == Levelling::Never;
  int64_t top = isLast ? kInfinity
                       : static_cast<int64_t>(goal * (1 - getRest(numFilled)));
  keep(chooseBand(top, scale, random));
  return numWaiting > 0;
}
