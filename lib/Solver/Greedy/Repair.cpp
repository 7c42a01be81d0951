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

Repair::Patch Repair::makePatch(Random &random, TimelinePlacer *placer) const {
  constexpr size_t kMaxBuffers = 128'000;
  constexpr size_t kBuffersInAllTries = 300'000;
  constexpr size_t kStepsPerBuffer = 85;
  Patch patch = {tooLow, tooHigh};
  patch.steps = static_cast<int64_t>(2 * hulls.size() + 1000);
  // A high cut frees far fewer buffers, so it can come up more often.
  double depth = random.fraction();
  depth *= random.fraction();
  int64_t height =
      tooHigh - 1 -
      static_cast<int64_t>(depth * static_cast<double>(tooHigh - tooLow - 1));
  std::vector<Entry> top = findTop(height);
  if (top.empty() || top.size() > kMaxBuffers) {
    (top.empty() ? patch.tooHigh : patch.tooLow) = height;
    return patch;
  }
  Offsets floors = findFloors(top, height);
  for (Entry &entry : top)
    entry.buffer = hulls[entry.buffer].buffer;
  patch.steps += static_cast<int64_t>(4 * hulls.size() + 50 * top.size());
  Valleys valleys(instance, std::move(top), std::move(floors));
  if (valleys.getLeastPeak() >= peak) {
    patch.tooHigh = height;
    return patch;
  }

  Valleys::Request request = {
      {0.005 * (1 + random.fraction()),
       random.chance(25) ? Levelling::Cautious : Levelling::Bold},
      best.getGoal().lowerBound,
      /*numTries=*/
      static_cast<unsigned>(std::clamp<size_t>(
          kBuffersInAllTries / valleys.getEntries().size(), 3, 24))};
  request.placer = placer;
  Offsets byEntry = valleys.fill(request, random);
  patch.steps +=
      static_cast<int64_t>(kStepsPerBuffer * request.numTries * byEntry.size() +
                           2 * valleys.getNumVisits());
  patch.peak = 0;
  for (size_t i = 0; i < byEntry.size(); ++i) {
    unsigned buffer = valleys.getEntries()[i].buffer;
    patch.moves.emplace_back(buffer, byEntry[i]);
    patch.peak = std::max(patch.peak, byEntry[i] + instance[buffer].size);
  }
  return patch;
}

std::optional<int64_t> Repair::step() {
  auto read = [&] {
    offsets.clear();
    peak = 0;
    for (size_t i = 0; i < hulls.size(); ++i) {
      offsets.push_back(placement[hulls[i].buffer]);
      peak = std::max(peak, offsets[i] + sizes[i]);
    }
    tooHigh = peak;
  };
  if (best.getPeak() < peak) {
    placement = best.getOffsets();
    tooLow = -1;
    read();
  }
  // It waits for another task to change what lies lower.
  if (tooHigh - tooLow <= 1 + peak / 1000)
    return static_cast<int64_t>(Skyline::getCost(instance));
  std::array<Patch, kNumWorkers> patches;
  runWorkers(options.threads, kInfinity, [&](unsigned worker) {
    patches[worker] = makePatch(randoms[worker], lifters[worker].get());
    return false;
  });
  tooLow = std::max(patches[0].tooLow, patches[1].tooLow);
  tooHigh = std::min(patches[0].tooHigh, patches[1].tooHigh);
  const Patch &patch = patches[patches[1].peak < patches[0].peak];
  if (patch.peak <= peak) {
    for (auto [buffer, offset] : patch.moves)
      placement[buffer] = offset;
    read();
    if (peak < best.getPeak())
      best.offer(placement);
  }
  return (patches[0].steps + patches[1].steps) / 2;
}
