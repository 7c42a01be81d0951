//===- Figures.cpp - What a report says of a placement --------------------===//

#include "smem/Report/Figures.h"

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
