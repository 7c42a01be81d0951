//===- EjectionSearch.h - Local search on a line of time --------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_EJECTIONSEARCH_H
#define SMEM_LIB_SOLVER_SEARCH_EJECTIONSEARCH_H

#include "Search/Blocks.h"
#include "Search/Contacts.h"
#include "Search/Obstacles.h"
#include "Search/Search.h"

namespace smem::solver {

/// Keeps a placement of most items within the limit, and a pool of the others.
/// Here, a block is an item too.
class EjectionSearch final : public Search {
public:
  struct Placement {
    int64_t offset;
    unsigned item;
  };

  EjectionSearch(Blocks merged, Random &random);

  /// Whether its memory stays small.
  static bool suits(const Items &items);

  /// Before the first run, gives it a valid placement of some roots, which it
  /// is reluctant to change.
  void startFrom(std::vector<Placement> placements);

  void adopt(const Offsets &offsets) override;
  Outcome run(int64_t limit, Budget &budget) override;
  Offsets getOffsets() const override;
  int64_t getLowerBound() const override {
    return addSaturating(limit, blocks.getItems().getGranule());
  }
  bool isComplete() const override { return false; }

private:
  bool isFixed(unsigned item) const {
    return !blocks.isBlock(item) && items[item].pin >= 0;
  }
  float &getPairWeight(unsigned item, unsigned obstacle) {
    return pairWeights[(item * items.size() + obstacle) &
                       (pairWeights.size() - 1)];
  }
  void setLimit(int64_t newLimit);
  unsigned takeFromPool();
  double getCostOfEjecting(unsigned obstacle, unsigned item);
  std::optional<int64_t> chooseOffset(unsigned index);
  void insert(unsigned item, int64_t offset);
  void split(unsigned block);

  Blocks blocks;
  const std::vector<Item> &items;
  Random &random;
  int64_t limit = -1;
  std::optional<Precedences> precedences;
  /// What `setLimit` will start with.
  std::vector<Placement> start;
  Order pool;
  Obstacles obstacles;
  Contacts contacts;
  Order ejected;

  std::vector<double> baseWeights;
  /// What it costs to eject an item.
  std::vector<double> weights;
  /// How often two items ejected each other lately. Pairs may share an entry.
  std::vector<float> pairWeights;
  /// What the contacts of each item were worth when it came in.
  std::vector<double> snugness;
  std::vector<int64_t> lastInserted;
  int64_t numMoves = 0;
  size_t steps = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_EJECTIONSEARCH_H
