//===- StackOrder.h - Stack items with no padding ---------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_STACKORDER_H
#define SMEM_LIB_SOLVER_SEARCH_STACKORDER_H

#include "Search/Items.h"

namespace smem::solver {

/// Stacks items right on top of each other, each at an offset that it allows.
class StackOrder {
public:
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
    return canStack(items.size(), base, /*keepsOrder=*/true);
  }
  /// From the bottom up. Only if `canStackAt(base)`, or if all items are free.
  std::vector<const Item *> getOrderAt(int64_t base) && {
    triesLeft = std::numeric_limits<int>::max();
    canStack(items.size(), base, /*keepsOrder=*/false);
    return {items.rbegin(), items.rend()};
  }

  /// The steps of a `Budget` since the last call.
  size_t takeSteps() { return std::exchange(steps, 0); }

private:
  /// For the first `count` items. The lowest of them goes last, and stays there
  /// on success unless `keepsOrder`.
  bool canStack(size_t count, int64_t height, bool keepsOrder) {
    // The rest is free if the item with the longest period is.
    if (count == 0 || items.front()->isFree())
      return true;
    steps += 8 + count;
    const Item **first = items.data();
    for (size_t i = 0; i < count && triesLeft > 0; ++i) {
      int64_t offset = first[i]->allowed.getFrom(height);
      if (offset == kInfinity)
        return false;
      if (offset != height)
        continue;
      --triesLeft;
      std::rotate(first + i, first + i + 1, first + count);
      bool fits =
          canStack(count - 1, height + first[count - 1]->size, keepsOrder);
      if (keepsOrder || !fits)
        std::rotate(first + i, first + count - 1, first + count);
      if (fits)
        return true;
    }
    return false;
  }

  std::vector<const Item *> items;
  int triesLeft = 0;
  size_t steps = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_STACKORDER_H
