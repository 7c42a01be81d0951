//===- Figures.cpp - What a report says of a placement --------------------===//

#include "smem/Report/Figures.h"

#include <map>

using namespace smem;
using namespace smem::report;

int64_t report::getBytesWithoutReuse(solver::Problem problem) {
  problem.capacity.reset();
  auto result = solver::solve(problem, {"no-reuse"});
  if (const auto *solution = std::get_if<solver::Solution>(&result))
    return solution->peak;
  return 0;
}

Occupancy report::getOccupancy(const Target &target, int64_t bytes,
                               const BlockResources &resources) {
  Occupancy occupancy{getResidentBlocks(target, bytes, resources)};
  if (occupancy.blocks != 0)
    occupancy.spareBytes = getMaxBytes(target, occupancy.blocks) - bytes;
  int64_t next = getMaxBytes(target, occupancy.blocks + 1);
  int64_t nextBlocks = getResidentBlocks(target, next, resources);
  if (nextBlocks > occupancy.blocks) {
    occupancy.bytesToNext = bytes - next;
    occupancy.nextBlocks = nextBlocks;
  }
  return occupancy;
}

/// The spans of time in which `buffer` is live, each with its bytes then.
static std::vector<solver::Window> getSpans(const Buffer &buffer) {
  std::vector<solver::Window> spans = buffer.windows;
  for (solver::Interval time : buffer.lifetime)
    spans.push_back({time, {0, buffer.size}});
  return spans;
}

void report::markPeakOfWindows(Arena &arena) {
  std::map<int64_t, int64_t> changes;
  for (const Buffer &buffer : arena.buffers) {
    for (auto [time, bytes] : getSpans(buffer)) {
      changes[time.lower] += bytes.end - bytes.begin;
      changes[time.upper] -= bytes.end - bytes.begin;
    }
  }
  std::optional<int64_t> peak;
  int64_t load = 0, most = arena.getPeakBytes();
  for (auto [time, change] : changes) {
    // The buffers of one phi are all shown as live, but may share bytes.
    if ((load += change) > most && load <= arena.bytes) {
      most = load;
      peak = time;
    }
  }
  if (!peak)
    return;
  for (Buffer &buffer : arena.buffers) {
    buffer.isLiveAtPeak = false;
    for (auto [time, bytes] : getSpans(buffer)) {
      if (time.lower <= *peak && *peak < time.upper) {
        buffer.isLiveAtPeak = true;
        buffer.bytesAtPeak = bytes.end - bytes.begin;
      }
    }
  }
}

Report report::describeSolution(const solver::Table &table,
                                const solver::Solution &solution,
                                const solver::Options &options,
                                const std::string &file) {
  Report report;
  Arena &arena = report.kernels.emplace_back();
  arena.name = file;
  arena.bytes = solution.peak;
  arena.lowerBound = solution.lowerBound;
  arena.bytesWithoutReuse = getBytesWithoutReuse(table.problem);
  arena.limit = table.problem.capacity;
  for (size_t index = 0; index < table.rows.size(); ++index) {
    const solver::Buffer &given = table.problem.buffers[index];
    const solver::Row &row = table.rows[index];
    Buffer &buffer = arena.buffers.emplace_back(Buffer{row.id, Kind::Row});
    if (row.line != 0 && !file.empty())
      buffer.location = {{file, static_cast<unsigned>(row.line), 1}};
    buffer.size = given.size;
    buffer.alignment = given.alignment;
    buffer.offset = solution.offsets[index];
    buffer.isPinned = given.pinnedOffset.has_value();
    buffer.lifetime = given.lifetime;
    buffer.windows = given.windows;
  }
  for (unsigned index : solution.heaviestClique)
    arena.buffers[index].isLiveAtPeak = true;
  addSavings(arena, table.problem, solution.peak, options);
  return report;
}
