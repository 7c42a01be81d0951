//===- Shadow.cpp - Shared memory, with the history of each byte ----------===//

#include "Runtime/Shadow.h"

#include "smem/Dialect/Assert.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

/// Buffers that are apart lie above any arena.
static constexpr uint64_t kFirstApart = uint64_t(1) << 62;
static constexpr unsigned kApartBits = 32;
/// The arenas of a cluster lie so far from each other.
static constexpr uint64_t kArenaStride = uint64_t(1) << 56;

/// Up to this length a history keeps what a thread's own later access hides.
static constexpr size_t kShortHistory = 8;

static unsigned getCohortBits(const Program &program) {
  bool hasGroups = llvm::any_of(program.points, [](const Point &point) {
    return llvm::is_contained({Hook::SetGroup, Hook::NamedBarrier,
                               Hook::WaitForDma, Hook::InitMBarrier,
                               Hook::Acquire},
                              point.hook);
  });
  return hasGroups ? llvm::Log2_64(kWarpThreads) : 31;
}

Shadow::Shadow(Monitor &monitor, const Clocks &clocks)
    : monitor(monitor), clocks(clocks),
      cohortBits(getCohortBits(monitor.program)), buffers(1) {}

uint32_t Shadow::addBuffer(uint32_t point, std::optional<int64_t> arenaOffset,
                           uint32_t rank) {
  uint64_t base = arenaOffset ? rank * kArenaStride + *arenaOffset
                              : kFirstApart + (buffers.size() << kApartBits) +
                                    monitor.program.points[point].offset;
  buffers.push_back({point, base, arenaOffset.has_value()});
  return buffers.size() - 1;
}

LogicalResult
Shadow::forEachCell(Actor actor, Range range,
                    function_ref<LogicalResult(Cell &, int64_t)> visit) {
  Page *page = nullptr;
  for (int64_t i = 0; i < range.size; ++i) {
    uint64_t position = getPosition(range) + i;
    if (!page || position % kPageBytes == 0) {
      std::unique_ptr<Page> &entry = pages[position / kPageBytes];
      if (!entry && failed(monitor.spendBytes(actor, sizeof(Page))))
        return failure();
      if (!entry)
        entry = std::make_unique<Page>();
      page = entry.get();
    }
    if (failed(visit((*page)[position % kPageBytes], i)))
      return failure();
  }
  return success();
}

Shadow::Access Shadow::makeAccess(Actor actor, Kind kind, Range range,
                                  char value) const {
  return {actor, clocks.getTime(actor.thread), range.buffer, kind,
          kind == Kind::Write ? value : '\0'};
}

bool Shadow::isOrdered(const Access &earlier, const Access &access) const {
  return clocks.isOrdered(earlier.actor.thread, earlier.time,
                          access.actor.thread);
}

/// Accesses that are alike race with the same things and not with each other:
/// reads, atomics on one buffer, or writes of one value to one buffer. The last
/// are how a whole block runs `linalg.fill` or `memref.copy`.
template <typename Access>
static bool areAlike(const Access &a, const Access &b) {
  return a.kind == b.kind && (a.kind == Shadow::Kind::Read ||
                              (a.buffer == b.buffer && a.value == b.value));
}

bool Shadow::areInOneCohort(uint32_t a, uint32_t b) const {
  uint32_t first = monitor.getFirstThread(a);
  return first == monitor.getFirstThread(b) &&
         ((a - first) ^ (b - first)) >> cohortBits == 0;
}

/// Drops what `access` stands for from now on. Of alike accesses between the
/// same barriers two suffice: any later thread differs from one of theirs.
void Shadow::record(Cell &cell, const Access &access) {
  bool isShort = cell.history.size() < kShortHistory;
  unsigned peers = 0;
  llvm::erase_if(cell.history, [&](const Access &earlier) {
    bool isAlike = areAlike(earlier, access);
    if (!isOrdered(earlier, access)) {
      peers +=
          isAlike && areInOneCohort(earlier.actor.thread, access.actor.thread);
      return false;
    }
    if (isAlike)
      return true;
    // A thread that repeats this write may still race with the earlier access.
    bool isRecent = earlier.actor.thread == access.actor.thread &&
                    earlier.time == access.time;
    return (earlier.kind == access.kind || access.kind == Kind::Write) &&
           !(isRecent && isShort);
  });
  if (peers < 2)
    cell.history.push_back(access);
}

LogicalResult Shadow::checkOrder(const Cell &cell, const Access &access,
                                 int64_t offset, bool isAsync) {
  if ((cell.readsInFlight && access.kind != Kind::Read) ||
      (cell.writesInFlight && !(isAsync && areAlike(cell.lastWrite, access))))
    return reportRaceInFlight(access, offset);
  for (const Access &earlier : cell.history)
    if (!areAlike(earlier, access) && !isOrdered(earlier, access))
      return reportRace(access, offset, earlier);
  return success();
}

LogicalResult Shadow::read(Actor actor, Kind kind, Range range, char *to) {
  if (monitor.launch.isOptimized)
    return peek(actor, range, to);
  Access access = makeAccess(actor, kind, range, 0);
  return forEachCell(actor, range, [&](Cell &cell, int64_t i) {
    if (failed(checkOrder(cell, access, range.offset + i, /*isAsync=*/false)))
      return failure();
    if (cell.lastWrite.buffer != range.buffer)
      return reportForeign(access, range.offset + i, cell.lastWrite);
    record(cell, access);
    to[i] = cell.lastWrite.value;
    return success();
  });
}

LogicalResult Shadow::peek(Actor actor, Range range, char *to) {
  return forEachCell(actor, range, [&](Cell &cell, int64_t i) {
    to[i] = cell.lastWrite.value;
    return success();
  });
}

LogicalResult Shadow::write(Actor actor, Kind kind, Range range,
                            const char *from, bool isAsync) {
  if (monitor.launch.isOptimized)
    return forEachCell(actor, range, [&](Cell &cell, int64_t i) {
      cell.lastWrite.value = from[i];
      return success();
    });
  return forEachCell(actor, range, [&](Cell &cell, int64_t i) {
    Access access = makeAccess(actor, kind, range, from[i]);
    if (failed(checkOrder(cell, access, range.offset + i, isAsync)))
      return failure();
    uint32_t owner = cell.lastWrite.buffer;
    if (owner && owner != range.buffer) {
      uint64_t position = getPosition(range) + i;
      lostBytes[{owner, position / kPageBytes}] |= uint64_t(1)
                                                   << position % kPageBytes;
    }
    if (!isAsync)
      record(cell, access);
    cell.lastWrite = access;
    cell.lastWrite.value = from[i];
    return success();
  });
}

Shadow::PendingHandle Shadow::addPending(Actor actor, Kind kind, Range range) {
  // The pages exist, so neither this nor `complete` can fail.
  (void)forEachCell(actor, range, [&](Cell &cell, int64_t) {
    ++(kind == Kind::Read ? cell.readsInFlight : cell.writesInFlight);
    return success();
  });
  return pendingAccesses.insert(pendingAccesses.end(), {actor, kind, range});
}

void Shadow::complete(PendingHandle pending, uint32_t thread) {
  Actor actor{thread, pending->actor.point};
  Kind kind = pending->kind;
  (void)forEachCell(actor, pending->range, [&](Cell &cell, int64_t) {
    --(kind == Kind::Read ? cell.readsInFlight : cell.writesInFlight);
    record(cell, makeAccess(actor, kind, pending->range, cell.lastWrite.value));
    return success();
  });
  pendingAccesses.erase(pending);
}

//===--- Findings ---------------------------------------------------------===//

static StringRef getVerb(Shadow::Kind kind) {
  return kind == Shadow::Kind::Read    ? "reads"
         : kind == Shadow::Kind::Write ? "writes"
                                       : "atomically accesses";
}

InFlightDiagnostic Shadow::report(StringRef kind, const Access &access,
                                  int64_t offset) {
  InFlightDiagnostic report = monitor.reportFinding(access.actor, kind);
  report << getVerb(access.kind) << " byte " << offset << " of a buffer";
  const Buffer &buffer = buffers[access.buffer];
  if (buffer.isInArena)
    report << " (byte " << buffer.base % kArenaStride + offset
           << " of the arena)";
  return report;
}

void Shadow::noteBuffers(InFlightDiagnostic &report, uint32_t buffer,
                         uint32_t other) {
  auto note = [&](uint32_t id) -> Diagnostic & {
    return report.attachNote(monitor.program.points[buffers[id].point].loc);
  };
  note(buffer) << "the buffer is made here";
  if (other == buffer)
    return;
  if (buffers[other].point == buffers[buffer].point)
    note(other) << "the other buffer is another instance of it";
  else
    note(other) << "the other buffer is made here";
}

LogicalResult Shadow::reportRace(const Access &access, int64_t offset,
                                 const Access &other) {
  InFlightDiagnostic race = report("race", access, offset);
  race.attachNote(monitor.getLoc(other.actor))
      << monitor.describe(other.actor.thread) << " " << getVerb(other.kind)
      << " it here, with no barrier between";
  noteBuffers(race, access.buffer, other.buffer);
  return race;
}

LogicalResult Shadow::reportRaceInFlight(const Access &access, int64_t offset) {
  uint64_t position = getPosition({access.buffer, offset, 1});
  auto found =
      llvm::find_if(pendingAccesses, [&](const PendingAccess &pending) {
        return position - getPosition(pending.range) <
                   static_cast<uint64_t>(pending.range.size) &&
               (pending.kind != Kind::Read || access.kind != Kind::Read);
      });
  SMEM_ASSERT(found != pendingAccesses.end(),
              "a cell counts its pending accesses");
  InFlightDiagnostic race = report("race", access, offset);
  race.attachNote(monitor.getLoc(found->actor))
      << "an op that " << getVerb(found->kind)
      << " it is still in flight, started here by "
      << monitor.describe(found->actor.thread);
  noteBuffers(race, access.buffer, found->range.buffer);
  return race;
}

LogicalResult Shadow::reportForeign(const Access &access, int64_t offset,
                                    const Access &lastWrite) {
  uint64_t position = getPosition({access.buffer, offset, 1});
  uint64_t lost = lostBytes.lookup({access.buffer, position / kPageBytes});
  if (!(lost >> position % kPageBytes & 1)) {
    InFlightDiagnostic unset = report("uninitialized", access, offset);
    unset << " before any write to it";
    noteBuffers(unset, access.buffer, access.buffer);
    return unset;
  }
  InFlightDiagnostic stale = report("overwritten", access, offset);
  stale.attachNote(monitor.getLoc(lastWrite.actor))
      << monitor.describe(lastWrite.actor.thread)
      << " wrote it here, for another buffer";
  noteBuffers(stale, access.buffer, lastWrite.buffer);
  return stale;
}
