//===- Valleys.cpp - Fill the valleys of a skyline ------------------------===//

#include "Greedy/Valleys.h"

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

Valleys::Valleys(const Instance &instance, std::vector<SpanTree::Entry> entries,
                 Offsets floors)
    : waiting(std::move(entries)), floors(std::move(floors)),
      weightsBefore(this->floors.size() + 1) {
  extents.reserve(getEntries().size());
  for (auto [span, buffer] : getEntries())
    extents.push_back({instance[buffer].size, instance[buffer].alignment});
  start();
}

void Valleys::start() {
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

int64_t Valleys::getLeastPeak() const {
  Offsets reach = getReach({Segments(floors)});
  return *std::max_element(reach.begin(), reach.end());
}

void Valleys::findFirstEnds() {
  firstEnds.assign(floors.size() + 1, ~0U);
  for (size_t i = 0; i < extents.size(); ++i)
    if (Span span = getEntries()[i].span; offsets[i] < 0)
      firstEnds[span.begin] = std::min(firstEnds[span.begin], span.end);
  for (size_t i = floors.size(); i-- > 0;)
    firstEnds[i] = std::min(firstEnds[i], firstEnds[i + 1]);
}

void Valleys::weigh(const Request &request, const Offsets &reach,
                    double scale) {
  // Sums of weights would lose a smaller one.
  constexpr double kLeastWeight = 1e-7;
  reaches = MaxTree(reach);
  highestReach = reaches.getHighest({0, static_cast<unsigned>(reach.size())});
  for (size_t i = 0; i < reach.size(); ++i) {
    double root =
        scale / (scale + static_cast<double>(highestReach - reach[i]) / 3);
    double weight = root * root * root * root * root + kLeastWeight;
    weightsBefore[i + 1] =
        weightsBefore[i] +
        (request.emphasis.empty() ? weight : weight * request.emphasis[i]);
  }
}

/// A salt other than 0 varies them a little. More would leave wider slivers.
std::vector<double> Valleys::getPriorities(const PassStyle &style,
                                           uint64_t salt) const {
  constexpr double kNoise = 0.04;
  std::vector<double> priorities(extents.size(), SpanTree::kRemoved);
  for (size_t i = 0; i < extents.size(); ++i) {
    if (offsets[i] >= 0)
      continue;
    double factor = 1;
    if (salt != 0)
      factor += kNoise * 0x1p-32 * static_cast<uint32_t>(mixBits(salt + i));
    double bulk = std::sqrt(std::sqrt(static_cast<double>(extents[i].size)));
    // Otherwise size only breaks ties.
    priorities[i] = getWeight(getEntries()[i].span) * factor *
                    (style.prefersLarge ? bulk : 1 + bulk * 1e-9);
  }
  return priorities;
}

std::vector<double> Valleys::getFirstPriorities(const Request &request) {
  weigh(request, getReach({Segments(floors)}),
        request.style.scale * static_cast<double>(request.goal));
  return getPriorities(request.style, 0);
}

/// A tall buffer in a shallow valley turns the neighbour into a valley. If that
/// weighs enough, and this one has bytes to spare, it is better to waste them
/// and stay level.
bool Valleys::shouldStayLevel(const Segments &skyline, Segments::Segment valley,
                              int64_t size, Levelling levelling,
                              double caution) const {
  constexpr double kMaxRatio = 20;
  int64_t depth = skyline.getRim() - valley.height;
  if (levelling == Levelling::Never || depth >= size)
    return false;
  bool isBold = levelling == Levelling::Bold;
  double own = getWeight(valley.span);
  double loss = static_cast<double>(depth) * own * caution * (isBold ? 10 : 3);
  double gain = static_cast<double>(size - depth) *
                std::min(getWeight(skyline.getRimSpan()), kMaxRatio * own);
  return loss < gain &&
         depth <= (highestReach - reaches.getHighest(valley.span)) /
                      (isBold ? 4 : 100);
}

void Valleys::fillBand(Band &band, int64_t top, const Request &request,
                       Random &random) {
  TimelinePlacer *placer = request.placer;
  double caution = 1 + 3 * random.fraction();
  Segments &skyline = band.skyline;
  while (band.placed.size() < numWaiting) {
    std::optional<Segments::Segment> next = skyline.takeValley(top);
    if (!next)
      return;
    auto [valley, height] = *next;
    // Most valleys are slivers.
    std::optional<unsigned> found = firstEnds[valley.begin] <= valley.end
                                        ? waiting.findBest(valley, valley)
                                        : std::nullopt;
    if (!found || shouldStayLevel(skyline, *next, extents[*found].size,
                                  request.style.levelling, caution)) {
      skyline.put(valley, skyline.getRim());
      continue;
    }
    waiting.remove(*found);
    auto [span, buffer] = getEntries()[*found];
    int64_t offset = placer ? lift(*placer, buffer, height)
                            : alignUp(height, extents[*found].alignment);
    band.placed.emplace_back(*found, offset);
    skyline.put({span.end, valley.end}, height);
    skyline.put(span, offset + extents[*found].size);
    skyline.put({valley.begin, span.begin}, height);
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

Valleys::Band Valleys::chooseBand(const Band &below, int64_t top, double unit,
                                  const Request &request, Random &random) {
  Band best = below;
  double leastExcess = 0;
  for (unsigned attempt = 0; attempt < request.numTries; ++attempt) {
    uint64_t salt = attempt == 0 ? 0 : (random.below(1U << 30) + 1) << 24;
    waiting.reset(getPriorities(request.style, salt));
    Band band = below;
    fillBand(band, top, request, random);
    if (request.numTries == 1)
      return band;
    Offsets reach = getReach(band);
    auto rise = static_cast<double>(
        *std::max_element(reach.begin(), reach.end()) - highestReach);
    size_t numPlaced = band.placed.size();
    if (double excess = getExcess(band, reach, unit);
        attempt == 0 || excess < leastExcess) {
      leastExcess = excess;
      best = std::move(band);
    }
    if (request.tolerance > 0 &&
        (rise < request.tolerance * static_cast<double>(request.goal) ||
         (numRetried += numPlaced) > extents.size()))
      break;
  }
  return best;
}

void Valleys::keep(const Band &band) {
  for (auto [entry, offset] : band.placed) {
    offsets[entry] = offset;
    loadSteps[getEntries()[entry].span.begin] -= extents[entry].size;
    loadSteps[getEntries()[entry].span.end] += extents[entry].size;
  }
  numWaiting -= band.placed.size();
}

Offsets Valleys::fill(const Request &request, Random &random) {
  constexpr unsigned kNumBands = 28;
  if (extents.empty())
    return {};
  bool hasBands = request.style.levelling != Levelling::Never;
  Band best = {Segments(floors)};
  Offsets reach = getReach(best);
  auto goal = static_cast<double>(request.goal);
  auto base = static_cast<double>(
      floors[std::max_element(reach.begin(), reach.end()) - reach.begin()]);
  // The share of the goal from a band on. High bands are thinner.
  auto getRest = [&](unsigned index) {
    double share = 1 - static_cast<double>(index) / kNumBands;
    return share * std::sqrt(share) * std::max(1 - base / goal, 0.01);
  };

  for (unsigned index = 0; numWaiting > 0; ++index) {
    int64_t top = hasBands && index + 1 < kNumBands
                      ? static_cast<int64_t>(goal * (1 - getRest(index + 1)))
                      : kInfinity;
    double scale = request.style.scale * goal * std::sqrt(getRest(index));
    const Band below = {best.skyline};
    findFirstEnds();
    weigh(request, getReach(below), scale);
    best = chooseBand(below, top, scale / 2 + goal / 1000, request, random);
    keep(best);
  }
  Offsets result = std::move(offsets);
  start();
  return result;
}
