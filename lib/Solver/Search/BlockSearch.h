//===- BlockSearch.h - Search simpler problems in turn ----------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_BLOCKSEARCH_H
#define SMEM_LIB_SOLVER_SEARCH_BLOCKSEARCH_H

#include "Search/EjectionSearch.h"
#include "Search/LineSearch.h"
#include "SegmentTrees.h"

namespace smem::solver {

/// For items that `EjectionSearch` suits. It never refutes a limit.
class BlockSearch final : public Search {
public:
  BlockSearch(const Items &items, Random &random)
      : items(items), random(random), highestLoads(items.getLoads()) {}

  Outcome run(int64_t limit, Budget &budget) override;
  Offsets getOffsets() const override { return offsets; }
  int64_t getLowerBound() const override { return 0; }
  bool isComplete() const override { return false; }

private:
  Order chooseCore();
  void startCore(Budget &budget);
  void startRest();
  Offsets expandCore() const;
  std::vector<double> blameBlocks() const;
  void chooseCuts();

  const Items &items;
  Random &random;
  MaxTree highestLoads;
  int64_t limit = -1;
  Order cuts;
  /// A run is the attempts from one that has no cuts to the next.
  Restarts restarts{1};

  // The current attempt.
  std::optional<Blocks> blocks;
  Order core;
  std::optional<LineSearch> ofCore;
  std::optional<EjectionSearch> ofAll;
  int64_t stepsLeft = 0;
  Offsets offsets;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_BLOCKSEARCH_H
