//===- Occupancy.h - The bytes in use over time -----------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_GREEDY_OCCUPANCY_H
#define SMEM_LIB_SOLVER_GREEDY_OCCUPANCY_H

#include "SegmentTrees.h"

#include <vector>

namespace smem::solver {

/// A set of bytes, as sorted ranges that do not touch.
class ByteSet {
public:
  void insert(ByteRange range);
  const std::vector<ByteRange> &getRanges() const { return ranges; }

private:
  std::vector<ByteRange> ranges;
};

/// The bytes that the placed buffers take during their lifetimes, in a segment
/// tree over time. A query names a logarithmic number of sets, however many
/// buffers are live.
class Occupancy {
public:
  explicit Occupancy(unsigned numSections);

  void insert(Span span, ByteRange range);

  /// Appends non-empty sets whose union is what is taken at any time in the
  /// span. They are valid until the next insertion.
  void collect(Span span, std::vector<const ByteSet *> &sets) const;

private:
  struct Node {
    /// Of the intervals that cover this node but not its parent.
    ByteSet covering;
    /// `covering` of this node and of all below it.
    ByteSet within;
  };

  /// Calls `visit(node, isCovered)` for the largest nodes that a span covers
  /// and for their ancestors.
  template <typename Fn>
  void forEachNode(Span span, Fn visit) const;

  size_t numLeaves;
  std::vector<Node> nodes;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_GREEDY_OCCUPANCY_H
