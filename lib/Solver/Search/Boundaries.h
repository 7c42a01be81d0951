//===- Boundaries.h - What ends and starts between sections -----*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_BOUNDARIES_H
#define SMEM_LIB_SOLVER_SEARCH_BOUNDARIES_H

#include "Instance.h"
#include "Search/PQTrees.h"

#include <array>
#include <unordered_map>

namespace smem::solver {

/// The buffers of a line at each boundary of its sections, in either direction
/// of time. Buffers that meet, even only at a boundary, have different leaves.
class Boundaries {
public:
  /// A bit for each buffer that starts at one boundary.
  using Subset = uint32_t;

  /// Whether few enough buffers are live, and start or end, at once.
  static bool canHold(const Instance &instance);
  explicit Boundaries(const Instance &instance);

  unsigned size() const { return starts.size(); }
  void reverseTime();

  const Order &getEnding(unsigned boundary) const {
    return ends[boundary].buffers;
  }
  const Order &getStarting(unsigned boundary) const {
    return starts[boundary].buffers;
  }
  Order getStarting(unsigned boundary, Subset subset) const;
  /// The boundary at which a buffer ends.
  unsigned getEnd(unsigned buffer) const {
    Span span = instance.getHullSpan(buffer);
    return isReversed ? size() - 1 - span.begin : span.end;
  }
  unsigned getLeaf(unsigned buffer) const { return leaves[buffer]; }

  /// Some of the subsets whose sizes add up to this, and all if they are few.
  const std::vector<Subset> &findStarting(unsigned boundary, int64_t size,
                                          size_t &steps);

private:
  struct Side {
    Order buffers;
    /// The sizes of all subsets of each half of the buffers, sorted.
    std::array<std::vector<std::pair<int64_t, Subset>>, 2> halves = {};
    std::unordered_map<int64_t, std::vector<Subset>> bySize = {};
  };

  const Instance &instance;
  std::vector<Side> starts;
  std::vector<Side> ends;
  Order leaves;
  bool isReversed = false;
  size_t numCached = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_BOUNDARIES_H
