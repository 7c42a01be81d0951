//===- Segments.h - The state of one skyline pass ---------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_GREEDY_SEGMENTS_H
#define SMEM_LIB_SOLVER_GREEDY_SEGMENTS_H

#include "Support.h"

namespace smem::solver {

/// A skyline as two stacks that meet at the segment in hand. Valleys do not
/// depend on each other, so the nearest will do, which keeps memory accesses
/// close together.
class Segments {
public:
  struct Segment {
    Span span;
    int64_t height;
  };

  explicit Segments(unsigned numSections) : right({{{0, numSections}, 0}}) {}

  /// Takes out a longest level segment that is lower than both its neighbours.
  Segment takeValley() {
    while (true) {
      Segment segment = pop(right);
      while (getHeight(right) == segment.height)
        segment.span.end = pop(right).span.end;
      while (getHeight(left) == segment.height)
        segment.span.begin = pop(left).span.begin;
      if (getHeight(left) < segment.height) {
        right.push_back(segment);
        right.push_back(pop(left));
      } else if (getHeight(right) < segment.height) {
        left.push_back(segment);
      } else {
        return segment;
      }
    }
  }

  /// The lower of the neighbours of what was taken out.
  int64_t getRim() const { return std::min(getHeight(left), getHeight(right)); }

  Span getRimSpan() const {
    return (getHeight(left) < getHeight(right) ? left : right).back().span;
  }

  /// Puts back a part of what was taken out, the rightmost first.
  void put(Span span, int64_t height) {
    if (span.size() > 0)
      right.push_back({span, height});
  }

private:
  using Side = std::vector<Segment>;

  static int64_t getHeight(const Side &side) {
    return side.empty() ? kInfinity : side.back().height;
  }
  static Segment pop(Side &side) {
    Segment nearest = side.back();
    side.pop_back();
    return nearest;
  }

  Side left;
  Side right;
};

/// How high each section will reach at least: its load and its waste so far.
class Reach {
public:
  explicit Reach(const std::vector<int64_t> &loads)
      : numLeaves(countLeaves(loads.size())), nodes(2 * numLeaves) {
    for (size_t i = 0; i < loads.size(); ++i)
      nodes[numLeaves + i].highest = loads[i];
    for (size_t node = numLeaves - 1; node > 0; --node)
      update(node);
  }

  void addWaste(Span span, int64_t bytes) {
    forEachTreeNode(span, numLeaves, [&](size_t node) {
      nodes[node].waste += bytes;
      nodes[node].highest = addSaturating(nodes[node].highest, bytes);
    });
    for (size_t left = (numLeaves + span.begin) / 2,
                right = (numLeaves + span.end - 1) / 2;
         left > 0; left /= 2, right /= 2) {
      update(left);
      if (right != left)
        update(right);
    }
  }

  int64_t getHighest(Span span) const { return find(1, 0, numLeaves, span); }

private:
  /// Both leave out the waste that is noted in the nodes above.
  struct Node {
    int64_t highest = 0;
    int64_t waste = 0;
  };

  void update(size_t node) {
    nodes[node].highest =
        addSaturating(nodes[node].waste, std::max(nodes[2 * node].highest,
                                                  nodes[2 * node + 1].highest));
  }

  int64_t find(size_t node, size_t begin, size_t width, Span span) const {
    if (span.begin <= begin && begin + width <= span.end)
      return nodes[node].highest;
    size_t middle = begin + width / 2;
    int64_t left =
        span.begin < middle ? find(2 * node, begin, width / 2, span) : 0;
    int64_t right =
        span.end > middle ? find(2 * node + 1, middle, width / 2, span) : 0;
    return addSaturating(nodes[node].waste, std::max(left, right));
  }

  size_t numLeaves;
  std::vector<Node> nodes;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_GREEDY_SEGMENTS_H
