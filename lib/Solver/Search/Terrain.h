//===- Terrain.h - A placement that grows from the bottom -------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_TERRAIN_H
#define SMEM_LIB_SOLVER_SEARCH_TERRAIN_H

#include "Search/Grid.h"
#include "Search/Headroom.h"
#include "Search/Items.h"

#include <optional>

namespace smem::solver {

/// The state of a `LineSearch`, with the checks that it can be completed.
///
/// Each section has a height, which its unplaced items will lie above. Each
/// boundary between sections has a wall, which the unplaced items that cross it
/// will lie above. A wall is at least as high as the sections beside it, and
/// endless if nothing crosses it.
///
///                 |<---- basin ---->|
///     ############|                 |#######
///     ############|<- valley ->|####|#######
///     ############|############|####|#######
class Terrain {
public:
  /// Why a state cannot be completed.
  struct DeadEnd {
    /// It stays one whatever happens outside these sections.
    Span cause;
    /// Where it shows.
    unsigned section;
  };
  using Verdict = std::optional<DeadEnd>;

  /// What `undo` needs to take back one change.
  struct Change {
    enum class Kind : uint8_t { Place, Block, Raise };
    Kind kind;
    unsigned item;
    Span span;
    int64_t height;
    int64_t leftWall;
    int64_t rightWall;
    size_t numToggled;
  };

  explicit Terrain(Items unplaced);
  Terrain(const Terrain &) = delete;

  /// Takes a multiple of the granule, and only while nothing is changed.
  /// Returns false if some load exceeds it.
  bool setLimit(int64_t newLimit);

  /// Puts an item that lies in a valley at its lowest offset there, which must
  /// keep it below the roof.
  void place(unsigned item);
  /// Rules out placing an item, and its twins, before another one under it.
  void block(unsigned item);
  /// Wastes a valley up to its lower wall.
  void raise(Span valley);
  /// Whether the last change has led to a dead end.
  Verdict check();
  void undo();

  const Items &getItems() const { return items; }
  const Headroom &getHeadroom() const { return headroom; }
  const Offsets &getOffsets() const { return offsets; }
  unsigned getNumSections() const { return heights.size(); }
  int64_t getLimit() const { return limit; }
  int64_t getHeight(unsigned section) const { return heights[section]; }
  /// The wall before a section.
  int64_t getWall(unsigned section) const { return walls[section]; }
  /// The bytes of the unplaced items.
  int64_t getLoad(unsigned section) const { return loads[section]; }
  bool isBlocked(unsigned item) const { return blocked.test(0, item); }

  /// Whether the section is level with the one before it, with no wall between.
  bool continuesLevel(unsigned section) const {
    return walls[section] <= heights[section - 1] &&
           heights[section] == heights[section - 1];
  }
  /// The span and the sections beside it, on which its walls depend.
  Span widen(Span span) const {
    return {std::max(span.begin, 1U) - 1,
            std::min(span.end + 1, getNumSections())};
  }
  /// The steps of a `Budget` since the last call.
  size_t takeSteps() { return std::exchange(steps, 0); }

private:
  void record(Change::Kind kind, unsigned item, Span span);
  void addLoad(unsigned item, int sign);
  void toggleBlocked(unsigned item);
  void unblockNeighbors(unsigned item);
  int64_t findWall(unsigned section);
  void updateWalls(Span span);

  Verdict checkGrids(Span span, int64_t top);
  Verdict checkCeilings(Span span, int64_t top);
  Verdict checkBasin(Span basin, int64_t rim);
  Verdict checkBasinsBeside(unsigned section);

  Items items;
  Headroom headroom;
  int64_t limit = 0;
  std::vector<int64_t> heights;
  std::vector<int64_t> walls;
  std::vector<int64_t> loads;
  /// How many unplaced items cross each wall.
  std::vector<int> numCrossing;
  /// They count the unplaced items.
  std::vector<Grid> grids;
  BitMatrix blocked;
  Offsets offsets;

  std::vector<Change> changes;
  std::vector<unsigned> toggled;
  std::vector<int64_t> loadSteps;
  size_t steps = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_TERRAIN_H
