//===- Repair.cpp - Place the top of a placement anew ---------------------===//

#include "Greedy/Repair.h"

#include "Greedy/Skyline.h"

using namespace smem::solver;
using Entry = SpanTree::Entry;

Repair::Repair(const Instance &instance, const Options &options,
               Incumbent &best)
    : instance(instance), options(options), best(best),
      randoms{Random(options.seed, 0), Random(options.seed, 1)},
      lifters{makeLifter(instance), makeLifter(instance)} {
  for (const Event &event : instance.getEvents()) {
    if (event.isStart && event.interval == 0 &&
        !instance[event.buffer].pinnedOffset) {
      hulls.push_back({instance.getHullSpan(event.buffer), event.buffer});
      sizes.push_back(instance[event.buffer].size);
    }
  }
}

/// Of the buffers from a height on, the first component that has the peak.
/// They are known by their positions in `hulls`.
std::vector<Entry> Repair::findTop(int64_t height) const {
  std::vector<Entry> top;
  unsigned end = 0;
  bool hasPeak = false;
  for (unsigned i = 0; i < hulls.size(); ++i) {
    if (offsets[i] < height)
      continue;
    if (hulls[i].span.begin >= end && hasPeak)
      break;
    if (hulls[i].span.begin >= end)
      top.clear();
    top.push_back({hulls[i].span, i});
    end = std::max(end, hulls[i].span.end);
    hasPeak |= offsets[i] + sizes[i] == peak;
  }
  return hasPeak ? top : std::vector<Entry>();
}

/// Gives the buffers sections of their own, and returns how high the buffers
/// below the height reach in each.
Offsets Repair::findFloors(std::vector<Entry> &top, int64_t height) const {
  Span whole = top.front().span;
  for (const Entry &entry : top)
    whole.include(entry.span);
  // For each section of the whole, the last new one that begins by then.
  Order sections(whole.size() + 1);
  for (const Entry &entry : top)
    sections[entry.span.begin - whole.begin] =
        sections[entry.span.end - whole.begin] = 1;
  sections.front() = 0;
  std::partial_sum(sections.begin(), sections.end(), sections.begin());
  auto convert = [&](Span span) -> Span {
    return {sections[std::max(span.begin, whole.begin) - whole.begin],
            sections[std::min(span.end, whole.end) - 1 - whole.begin] + 1};
  };

  RangeMaxima floors(sections.back());
  for (size_t i = 0; i < hulls.size() && hulls[i].span.begin < whole.end; ++i)
    if (offsets[i] < height && hulls[i].span.overlaps(whole))
      floors.raise(convert(hulls[i].span), offsets[i] + sizes[i]);
  for (Entry &entry : top)
    entry.span = convert(entry.span);
  return floors.take();
}

int64_t Repair::chooseCut(Random &random) const {
  // A high cut frees far fewer buffers, so it can come up more often.
  double depth = random.fraction();
  depth *= random.fraction();
  return tooHigh - 1 -
         static_cast<int64_t>(depth *
                              static_cast<double>(tooHigh - tooLow - 1));
}

/// Returns the steps that it took.
size_t Repair::startPatch(unsigned worker, bool isThorough) {
  constexpr size_t kMaxBuffers = 128'000;
  constexpr size_t kBuffersInAllTries = 100'000;
  Random &random = randoms[worker];
  Patch &patch = patches[worker] = {tooLow, tooHigh};
  int64_t height = isThorough ? 0 : chooseCut(random);
  std::vector<Entry> top = findTop(height);
  size_t count = top.size();
  if (count == 0 || count > kMaxBuffers) {
    (count == 0 ? patch.tooHigh : patch.tooLow) = height;
    return 2 * hulls.size() + 1000;
  }
  Offsets floors = findFloors(top, height);
  for (Entry &entry : top)
    entry.buffer = hulls[entry.buffer].buffer;

  bool isBold = isThorough || random.chance(75);
  Valleys::Request request = {{0.005 * (1 + random.fraction()),
                               isBold ? Levelling::Bold : Levelling::Cautious},
                              best.getGoal().lowerBound};
  request.numTries = std::clamp<size_t>(kBuffersInAllTries / count, 3, 16);
  if (isThorough) {
    request.numBands = 200;
    request.numTries = 5;
    // Large buffers leave the deepest slivers, so they had better go in while
    // there is still a wide choice.
    request.style.sizeBonus = 0.12;
  }
  request.placer = lifters[worker].get();
  patch.valleys.emplace(instance, std::move(top), std::move(floors));
  patch.valleys->start(std::move(request));
  patch.isOpen = patch.valleys->getLeastPeak() < peak;
  if (!patch.isOpen)
    patch.tooHigh = height;
  return 6 * hulls.size() + 50 * count + 1000;
}

/// Fills some bands, and returns the steps that they took.
size_t Repair::continuePatch(unsigned worker) {
  constexpr size_t kStepsPerTurn = 8'000'000;
  Patch &patch = patches[worker];
  if (!patch.isOpen)
    return 0;
  Valleys &valleys = *patch.valleys;
  size_t before = valleys.getSteps();
  bool isComplete = false;
  while (patch.isOpen && valleys.getSteps() - before < kStepsPerTurn) {
    isComplete = !valleys.fillNextBand(randoms[worker]);
    patch.isOpen = !isComplete && valleys.getLeastPeak() <= peak;
  }
  if (isComplete) {
    patch.peak = 0;
    for (size_t i = 0; i < valleys.getEntries().size(); ++i)
      patch.peak = std::max(patch.peak,
                            valleys.getOffsets()[i] +
                                instance[valleys.getEntries()[i].buffer].size);
  }
  return valleys.getSteps() - before;
}

void Repair::keepBestPatch() {
  tooLow = std::max(patches[0].tooLow, patches[1].tooLow);
  tooHigh = std::min(patches[0].tooHigh, patches[1].tooHigh);
  const Patch &patch = patches[patches[1].peak < patches[0].peak];
  if (patch.peak > peak)
    return;
  const std::vector<Entry> &entries = patch.valleys->getEntries();
  for (size_t i = 0; i < entries.size(); ++i)
    placement[entries[i].buffer] = patch.valleys->getOffsets()[i];
  readPlacement();
  if (peak < best.getPeak())
    best.offer(placement);
}

void Repair::readPlacement() {
  offsets.clear();
  peak = 0;
  for (size_t i = 0; i < hulls.size(); ++i) {
    offsets.push_back(placement[hulls[i].buffer]);
    peak = std::max(peak, offsets[i] + sizes[i]);
  }
  tooHigh = peak;
}

std::optional<int64_t> Repair::step() {
  auto isAnyOpen = [&] { return patches[0].isOpen || patches[1].isOpen; };
  bool starts = !isAnyOpen();
  if (starts && best.getPeak() < peak) {
    placement = best.getOffsets();
    tooLow = -1;
    readPlacement();
  }
  // The waste lies low if high cuts do not soon get near the bound.
  auto pass = static_cast<int64_t>(Skyline::getCost(instance));
  bool isThorough = starts && spent >= 2 * pass && !best.isNearBound(1) &&
                    !std::exchange(wasThorough, true);
  // It waits for another task to change what lies lower.
  if (starts && !isThorough && tooHigh - tooLow <= 1 + peak / 1000)
    return spend(pass);
  std::array<size_t, kNumWorkers> steps = {};
  runWorkers(options.threads, kInfinity, [&](unsigned worker) {
    steps[worker] = starts ? startPatch(worker, isThorough) : 0;
    steps[worker] += continuePatch(worker);
    return false;
  });
  if (!isAnyOpen())
    keepBestPatch();
  return spend(static_cast<int64_t>((steps[0] + steps[1]) / 2));
}
