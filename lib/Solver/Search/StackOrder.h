//===- StackOrder.h - Stack items with no padding ---------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_STACKORDER_H
#define SMEM_LIB_SOLVER_SEARCH_STACKORDER_H

#include "Search/Items.h"

#include <array>

namespace smem::solver {

/// Stacks items right on top of each other, each at an offset that it allows.
class StackOrder {
public:
  /// There may be more only if all items are free.
  static constexpr size_t kMaxSize = 24;

  void clear() { items.clear(); }
  size_t size() const { return items.size(); }
  /// Those with the longest periods are tried first.
  void add(const Item &item) {
    auto isBefore = [](const Item *a, const Item *b) {
      return a->allowed.getPeriod() > b->allowed.getPeriod();
    };
    items.insert(std::upper_bound(items.begin(), items.end(), &item, isBefore),
                 &item);
    steps += 8;
  }

  /// Whether a few tries find an order that starts at `base`. The answer
  /// depends only on the items and on which offsets above the base they allow.
  bool canStackAt(int64_t base) {
    constexpr int kMaxTries = 128;
    triesLeft = kMaxTries;
    return canStack((uint32_t{1} << items.size()) - 1, base, 0);
  }
  /// From the bottom up. Only if `canStackAt(base)`, or if all items are free.
  std::vector<const Item *> getOrderAt(int64_t base) {
    if (items.front()->isFree())
      return items;
    canStackAt(base);
    return {found.begin(), found.begin() + size()};
  }

  /// The steps of a `Budget` since the last call.
  size_t takeSteps() { return std::exchange(steps, 0); }

private:
  /// For the items whose bits are set, which lie on `numBelow` others.
  bool canStack(uint32_t rest, int64_t height, size_t numBelow) {
    // The rest is free if the item with the longest period is.
    if (rest == 0 || items[__builtin_ctz(rest)]->isFree()) {
      for (; rest != 0; rest &= rest - 1)
        found[numBelow++] = items[__builtin_ctz(rest)];
      return true;
    }
    steps += 8 + items.size() - numBelow;
    for (uint32_t bits = rest; bits != 0 && triesLeft > 0; bits &= bits - 1) {
      int index = __builtin_ctz(bits);
      const Item *item = found[numBelow] = items[index];
      int64_t offset = item->allowed.getFrom(height);
      if (offset == kInfinity)
        return false;
      if (offset != height)
        continue;
      --triesLeft;
      if (canStack(rest ^ (1U << index), height + item->size, numBelow + 1))
        return true;
    }
    return false;
  }

  std::vector<const Item *> items;
  std::array<const Item *, kMaxSize> found;
  int triesLeft = 0;
  size_t steps = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_STACKORDER_H
