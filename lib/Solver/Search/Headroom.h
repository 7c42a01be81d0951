//===- Headroom.h - How high the unplaced items may go ----------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_HEADROOM_H
#define SMEM_LIB_SOLVER_SEARCH_HEADROOM_H

#include "Search/Items.h"

#include <optional>

namespace smem::solver {

/// What the limit, the alignments and the unplaced pins leave to a placement
/// that grows from the bottom.
class Headroom {
public:
  explicit Headroom(const Items &items);

  /// Returns false if some item has no place.
  bool setLimit(int64_t limit, size_t &steps);
  /// The pins of a section are placed from the lowest up.
  void setPlaced(const Item &pin);
  void setUnplaced(const Item &pin);

  bool hasPins() const { return !pins.empty(); }
  /// The offset of the lowest unplaced pin in a span. Only if there are pins.
  int64_t getRoof(Span span) const {
    return *std::min_element(&roofs[span.begin],
                             &roofs[span.begin] + span.size());
  }
  /// An unplaced item in the span that cannot lie at or above the height.
  std::optional<unsigned> findBuried(Span span, int64_t height,
                                     size_t &steps) const;
  /// About how many places the pins leave to an item from this height on, in
  /// bytes. Only if there are pins.
  double getFreedom(unsigned item, int64_t height) const;

private:
  std::vector<Hole> findHoles(const Item &item, int64_t limit) const;

  const Items &items;
  /// By their ends, the highest first.
  Order pins;
  /// For each section, the offsets of its unplaced pins, and the last of them.
  std::vector<Offsets> pinsAbove;
  Offsets roofs;
  /// For each item, its highest few holes, the highest first.
  std::vector<std::vector<Hole>> holes;
  /// The highest offsets of the items that cannot reach the limit, the lowest
  /// first.
  std::vector<std::pair<int64_t, unsigned>> ceilings;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_HEADROOM_H
