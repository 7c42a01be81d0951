//===- Fit.h - Place buffers greedily in a given order ----------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_GREEDY_FIT_H
#define SMEM_LIB_SOLVER_GREEDY_FIT_H

#include "Incumbent.h"

namespace smem::solver {

/// Which of the holes that the pins and the earlier buffers leave to take.
enum class Fit {
  /// The lowest.
  First,
  /// The smallest, and the open top only if there is no other.
  Best,
  /// The buffer's hint if that is free, and else the lowest.
  Hinted,
};

/// The movable buffers, largest first, with ties in index order.
Order orderBySize(const Instance &instance);

/// Places `order`, a permutation of the movable buffers. In a large instance, a
/// buffer that takes too long to find a hole goes above all its neighbours,
/// as do all that are left when `caller`, which may be null, is stopped.
/// It adds the work that it took to `steps`.
Offsets placeInOrder(const Instance &instance, const Order &order, Fit fit,
                     Incumbent *caller, size_t *steps = nullptr);

/// Always places the buffer that can go lowest, and of those the first in
/// `order`. Where too many are live for that, the rest go as they come.
Offsets placeLowestFirst(const Instance &instance, const Order &order);

/// About how many steps of a `Budget` one `placeInOrder` takes.
size_t getPlacingCost(const Instance &instance);

/// Gives blocks bytes of their own, one above the other, around the pins.
class Stack {
public:
  explicit Stack(const Instance &instance);
  /// Returns the block's offset.
  int64_t push(int64_t size, int64_t alignment);

private:
  /// The pins that are still ahead, the lowest last.
  std::vector<ByteRange> pins;
  int64_t top = 0;
};

/// The steps that it takes to put the pins of a large instance into a placer.
inline size_t getPinningCost(const Instance &instance) {
  return 500 * instance.getPinned().size();
}

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_GREEDY_FIT_H
