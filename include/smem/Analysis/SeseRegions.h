//===- SeseRegions.h - Single-entry single-exit regions ---------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_SESEREGIONS_H
#define SMEM_ANALYSIS_SESEREGIONS_H

#include "smem/Analysis/FlowGraph.h"

namespace smem {

/// A single-entry single-exit (SESE) region is a range of nodes that is entered
/// only from the node before it and left only for the node after it: a sequence
/// of ops, a whole loop, or a branch with its arms.
class SeseRegions {
public:
  explicit SeseRegions(const FlowGraph &graph);

  /// The start of the longest region that ends at `last` and has none of the
  /// sorted nodes `avoided`. Without such a region it is `last` itself.
  unsigned getFirst(unsigned last, ArrayRef<unsigned> avoided) const;
  /// The same for the end of a region that starts at `first`.
  unsigned getLast(unsigned first, ArrayRef<unsigned> avoided) const;

private:
  /// Gap i lies between nodes i and i + 1. Regions lie between gaps that the
  /// same edges pass over. These are the sorted sets of such gaps.
  std::vector<SmallVector<unsigned, 2>> sets;
  /// For each gap that control crosses directly.
  std::vector<std::optional<unsigned>> setOf;
};

} // namespace smem

#endif // SMEM_ANALYSIS_SESEREGIONS_H
