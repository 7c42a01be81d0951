//===- Precedences.h - Which item lies below which --------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_PRECEDENCES_H
#define SMEM_LIB_SOLVER_SEARCH_PRECEDENCES_H

#include "Search/Items.h"

#include <array>

namespace smem::solver {

/// Says of some items which lies below which, and leaves each free to slide
/// between its lowest and its highest offset, like a task of a schedule between
/// its earliest and its latest start.
class Precedences {
public:
  /// Its memory grows with the sum of the items' sections, which this bounds.
  static constexpr size_t kMaxCells = size_t{1} << 22;

  Precedences(const std::vector<Item> &items, unsigned numSections,
              int64_t limit);

  int64_t getLimit() const { return limit; }
  Span getSpan(unsigned item) const { return items[item].span; }
  bool has(unsigned item) const { return isIn[item]; }
  /// The items that are in, each after all that lie below it.
  const Order &getOrder() const { return order; }
  /// Where an item ends if all slide down.
  int64_t getLowestTop(unsigned item) const {
    return sides[kBelow].reach[item];
  }
  /// Where it starts if all slide up.
  int64_t getHighestOffset(unsigned item) const {
    return limit - sides[kAbove].reach[item];
  }

  /// Puts in the first items, each above those before it. They must fit.
  void fill(Order bottomUp);
  /// Takes out some items, and puts one in. All others must be able to slide
  /// out of its way at this offset. Those that can go either way go up or down
  /// as `prefersUp` says.
  void replace(const Order &ejected, unsigned item, int64_t offset,
               bool prefersUp);

  /// The steps of a `Budget` since the last call.
  size_t takeSteps() { return std::exchange(steps, 0); }

private:
  enum Direction { kBelow, kAbove };
  struct Side {
    /// For each item and each of its sections, the next item on this side.
    std::vector<uint16_t> next;
    /// For each item, those without repeats.
    std::vector<std::vector<uint16_t>> neighbors;
    /// The bytes from this end of the memory to the far edge of each item.
    std::vector<int64_t> reach;
    /// Whether the reach is out of date.
    std::vector<uint8_t> isStale;
    /// The items whose neighbours are.
    Order rejoined;
  };

  uint16_t *getNext(Direction side, unsigned item) {
    return &sides[side].next[starts[item]];
  }
  void join(unsigned lower, unsigned upper, Span span);
  void unlink(unsigned item);
  void link(unsigned item);
  void listNeighbors(Direction side, unsigned item);
  template <Direction Near>
  void update(unsigned index);
  void updateAll();

  const std::vector<Item> &items;
  int64_t limit;
  /// Stands for both ends of the memory, and spans all sections.
  unsigned border;
  /// Where the entries of an item's section 0 would be in `next`.
  std::vector<size_t> starts;
  std::array<Side, 2> sides;
  Order order;
  Order upperPart;
  std::vector<uint8_t> isLower;
  std::vector<uint8_t> isIn;
  size_t steps = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_PRECEDENCES_H
