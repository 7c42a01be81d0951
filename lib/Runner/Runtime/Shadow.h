//===- Shadow.h - Shared memory, with the history of each byte --*- C++ -*-===//

#ifndef SMEM_LIB_RUNNER_RUNTIME_SHADOW_H
#define SMEM_LIB_RUNNER_RUNTIME_SHADOW_H

#include "Runtime/Clocks.h"
#include "Runtime/Monitor.h"

#include <list>

namespace smem::runner {

/// The shared memory of a cluster's blocks. A race is found from the order that
/// barriers give, so it shows whichever thread happens to run first.
class Shadow {
public:
  enum class Kind : uint8_t { Read, Write, Atomic };

  /// Bytes of one buffer.
  struct Range {
    uint32_t buffer;
    int64_t offset;
    int64_t size;
  };

  struct PendingAccess {
    Actor actor;
    Kind kind;
    Range range;
  };
  using PendingHandle = std::list<PendingAccess>::iterator;

  Shadow(Monitor &monitor, const Clocks &clocks);

  /// One instance of the buffer that `point` makes, in the arena of block
  /// `rank` or apart.
  uint32_t addBuffer(uint32_t point, std::optional<int64_t> arenaOffset,
                     uint32_t rank);
  /// The first byte of `range`, counted from a base that is aligned at will.
  uint64_t getPosition(Range range) const {
    return buffers[range.buffer].base + range.offset;
  }

  LogicalResult read(Actor actor, Kind kind, Range range, char *to);
  /// The values alone, with no check and no record.
  LogicalResult peek(Actor actor, Range range, char *to);
  /// With `isAsync`, `addPending` is about to be called for the same bytes.
  LogicalResult write(Actor actor, Kind kind, Range range, const char *from,
                      bool isAsync = false);

  /// Keeps the access just made in flight until `complete`, even for its own
  /// thread.
  PendingHandle addPending(Actor actor, Kind kind, Range range);
  /// From now on it is an ordinary access, made by `thread` at this moment.
  void complete(PendingHandle pending, uint32_t thread);

private:
  struct Access {
    Actor actor = {};
    uint32_t time = 0;
    /// 0 for none.
    uint32_t buffer = 0;
    Kind kind = Kind::Read;
    /// What a write stored.
    char value = 0;
  };

  struct Cell {
    /// It holds the byte's value and its owner.
    Access lastWrite;
    uint32_t readsInFlight = 0;
    uint32_t writesInFlight = 0;
    /// Enough accesses to show any race with a later one.
    SmallVector<Access, 2> history;
  };

  struct Buffer {
    uint32_t point;
    uint64_t base;
    bool isInArena;
  };

  static constexpr uint64_t kPageBytes = 64;
  using Page = std::array<Cell, kPageBytes>;

  LogicalResult forEachCell(Actor actor, Range range,
                            function_ref<LogicalResult(Cell &, int64_t)> visit);
  Access makeAccess(Actor actor, Kind kind, Range range, char value) const;
  bool isOrdered(const Access &earlier, const Access &access) const;
  bool areInOneCohort(uint32_t a, uint32_t b) const;
  void record(Cell &cell, const Access &access);
  LogicalResult checkOrder(const Cell &cell, const Access &access,
                           int64_t offset, bool isAsync);

  mlir::InFlightDiagnostic report(StringRef kind, const Access &access,
                                  int64_t offset);
  void noteBuffers(mlir::InFlightDiagnostic &report, uint32_t buffer,
                   uint32_t other);
  LogicalResult reportRace(const Access &access, int64_t offset,
                           const Access &other);
  LogicalResult reportRaceInFlight(const Access &access, int64_t offset);
  LogicalResult reportForeign(const Access &access, int64_t offset,
                              const Access &lastWrite);

  Monitor &monitor;
  const Clocks &clocks;
  /// Threads of a block whose ids agree above these bits pass the same
  /// barriers.
  unsigned cohortBits;
  std::vector<Buffer> buffers;
  DenseMap<uint64_t, std::unique_ptr<Page>> pages;
  /// By buffer and page, a bit for each byte that another buffer took from it.
  DenseMap<std::pair<uint32_t, uint64_t>, uint64_t> lostBytes;
  std::list<PendingAccess> pendingAccesses;
};

} // namespace smem::runner

#endif // SMEM_LIB_RUNNER_RUNTIME_SHADOW_H
