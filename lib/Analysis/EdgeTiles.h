//===- EdgeTiles.h - Overwrites up to a run-time bound ----------*- C++ -*-===//
//
// An *edge tile* is written only up to a bound that the running kernel knows,
// and is read no further:
//
//     for k
//       if t < n: store a[t]       The old contents of `a` end here,
//       barrier
//       if t < n: load a[n - 1 - t]    since no read can see them.
//
// An op of a uniform block ends the old contents if each read that it reaches,
// without passing another such op, comes later in the same run of the block and
// sees only bytes that have been written in between. These ops are found as a
// greatest fixpoint.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_ANALYSIS_EDGETILES_H
#define SMEM_LIB_ANALYSIS_EDGETILES_H

#include "TileAccesses.h"

namespace smem {

/// A cheap test of whether the buffer of `write` is worth a search. `footprint`
/// is null if it is not known exactly.
bool mayWriteEdgeTile(const FunctionAnalysis &analysis, Indices &indices,
                      const Access &write, const Footprint *footprint,
                      ArrayRef<const Access *> reads);

class EdgeTiles {
public:
  /// The search takes its steps through the flow graph from `budget`.
  EdgeTiles(const FunctionAnalysis &analysis, std::optional<int64_t> warpSize,
            int64_t &budget)
      : analysis(analysis), accesses(analysis, warpSize), budget(budget) {}

  /// Adds to `found`, which has the complete overwrites. `reads` are through
  /// any alias, and `writes` through the buffer's own.
  void addOverwrites(unsigned buffer, ArrayRef<const Access *> reads,
                     ArrayRef<const Access *> writes,
                     std::vector<AliasAtNode> &found);

  bool dependsOnWarpSize() const { return accesses.dependsOnWarpSize(); }

private:
  const FunctionAnalysis &analysis;
  TileAccesses accesses;
  int64_t &budget;
};

} // namespace smem

#endif // SMEM_LIB_ANALYSIS_EDGETILES_H
