//===- Blocks.h - Items that are merged into rectangles ---------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_BLOCKS_H
#define SMEM_LIB_SOLVER_SEARCH_BLOCKS_H

#include "Search/Grid.h"
#include "Search/StackOrder.h"

#include <array>
#include <optional>

namespace smem::solver {

/// Items of the same span are a stack. If one stack ends where another of the
/// same size starts, the second probably takes over the bytes of the first, so
/// the two are merged into a block, which can be part of a larger one:
///
///     aaaaa|ccc|e
///     bbbbb|ccc|f      (a, b) + (c, d) is a block, and that + (e, f) is one.
///     bbbbb|ddd|f
///
/// A block allows the offsets at which both stacks have an order that needs no
/// padding. So what the alignments and pins of its items ask for together is
/// known before any of them is placed. Merging is a guess, and can lose all
/// placements.
class Blocks {
public:
  /// Merges no stacks at the beginnings of the sections in `cuts`, and none
  /// whose block would need more padding than the limit leaves.
  explicit Blocks(const Items &items, int64_t limit = kInfinity,
                  const Order &cuts = {});

  const Items &getItems() const { return items; }
  /// The items and then the blocks, each after its members.
  const std::vector<Item> &getAll() const { return all; }
  bool isBlock(unsigned index) const { return index >= items.size(); }
  size_t getNumBlocks() const { return stacksOf.size(); }
  /// The earlier and the later stack.
  const std::array<Order, 2> &getStacks(unsigned block) const {
    return stacksOf[block - items.size()];
  }
  /// The section in which the later stack starts.
  unsigned getSeam(unsigned block) const {
    return all[getStacks(block)[1].front()].span.begin;
  }
  /// The items and blocks that are in no block.
  Order getRoots() const;

  /// Sets the offsets of the buffers in an item or block at an allowed offset.
  void place(unsigned index, int64_t offset, Offsets &offsets) const;

  /// The steps of a `Budget` that merging took.
  size_t getSteps() const { return steps; }

private:
  struct Stack {
    Span span;
    int64_t size = 0;
    Order members;
  };

  void addToStack(unsigned index);
  bool mergeOne(unsigned section);
  std::optional<Item> makeBlock(const Stack &earlier, const Stack &later);
  void replaceInGrids(const Stack &stack, const Item &block, int sign);
  void merge(Stack earlier, Stack later, Item block);
  std::optional<OffsetSet> findAllowed(const Stack &earlier,
                                       const Stack &later);
  Offsets findBases(const Stack &stack, unsigned strictest);
  bool hitsOtherPin(const Stack &earlier, const Stack &later, int64_t base);
  StackOrder getStackOrder(const Order &members) const;

  const Items &items;
  int64_t limit;
  /// They count the roots.
  std::vector<Grid> grids;
  std::vector<bool> isCut;
  std::vector<Item> all;
  std::vector<std::array<Order, 2>> stacksOf;
  /// For each section, the stacks of roots that start there.
  std::vector<std::vector<Stack>> startingAt;
  /// The roots that allow only one offset. They do not overlap.
  Order pins;
  size_t steps = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_BLOCKS_H
