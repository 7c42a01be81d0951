//===- SegmentTrees.h - Values over spans of sections -----------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEGMENTTREES_H
#define SMEM_LIB_SOLVER_SEGMENTTREES_H

#include "Support.h"

namespace smem::solver {

/// The leaves of a complete binary tree with room for `count` entries.
inline size_t countLeaves(size_t count) {
  size_t numLeaves = 1;
  while (numLeaves < count)
    numLeaves *= 2;
  return numLeaves;
}

/// Visits the fewest nodes that make up a span, in a segment tree whose node
/// `numLeaves + i` is section `i` and whose node `n / 2` is the parent of `n`.
template <typename Fn>
void forEachTreeNode(Span span, size_t numLeaves, Fn visit) {
  for (size_t left = numLeaves + span.begin, right = numLeaves + span.end;
       left < right; left /= 2, right /= 2) {
    if (left % 2 == 1)
      visit(left++);
    if (right % 2 == 1)
      visit(--right);
  }
}

/// For each section, the highest of 0 and the values given to spans around it.
class RangeMaxima {
public:
  explicit RangeMaxima(size_t numSections) : nodes(2 * numSections) {}

  void raise(Span span, int64_t value) {
    forEachTreeNode(span, nodes.size() / 2, [&](size_t node) {
      nodes[node] = std::max(nodes[node], value);
    });
  }
  Offsets take() {
    for (size_t node = 2; node < nodes.size(); ++node)
      nodes[node] = std::max(nodes[node], nodes[node / 2]);
    return {nodes.begin() + static_cast<ptrdiff_t>(nodes.size() / 2),
            nodes.end()};
  }

private:
  Offsets nodes;
};

/// The highest value of the sections in a span.
class MaxTree {
public:
  MaxTree() = default;
  explicit MaxTree(const Offsets &values) : nodes(values.size()) {
    nodes.insert(nodes.end(), values.begin(), values.end());
    for (size_t node = values.size(); node-- > 1;)
      nodes[node] = std::max(nodes[2 * node], nodes[2 * node + 1]);
  }

  /// 0 for an empty span.
  int64_t getHighest(Span span) const {
    int64_t highest = 0;
    forEachTreeNode(span, nodes.size() / 2, [&](size_t node) {
      highest = std::max(highest, nodes[node]);
    });
    return highest;
  }

private:
  Offsets nodes;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEGMENTTREES_H
