//===- Segments.h - The state of one skyline pass ---------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_GREEDY_SEGMENTS_H
#define SMEM_LIB_SOLVER_GREEDY_SEGMENTS_H

#include "Support.h"

#include <optional>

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

  /// From the height of each section.
  explicit Segments(const Offsets &heights) {
    for (auto i = static_cast<unsigned>(heights.size()); i-- > 0;) {
      if (getHeight(right) == heights[i])
        right.back().span.begin = i;
      else
        put({i, i + 1}, heights[i]);
    }
  }

  /// Takes out a longest level segment that is lower than both its neighbours
  /// and than `bound`.
  std::optional<Segment> takeValley(int64_t bound) {
    while (!right.empty()) {
      Segment segment = pop(right);
      while (getHeight(right) == segment.height)
        segment.span.end = pop(right).span.end;
      while (getHeight(left) == segment.height)
        segment.span.begin = pop(left).span.begin;
      if (getHeight(left) < std::min(segment.height, bound)) {
        right.push_back(segment);
        right.push_back(pop(left));
      } else if (getHeight(right) < segment.height || segment.height >= bound) {
        left.push_back(segment);
      } else {
        return segment;
      }
    }
    while (!left.empty())
      right.push_back(pop(left));
    return std::nullopt;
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

  /// Visits the segments, while none is taken out.
  template <typename Fn>
  void forEach(Fn visit) const {
    std::for_each(left.begin(), left.end(), visit);
    std::for_each(right.rbegin(), right.rend(), visit);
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

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_GREEDY_SEGMENTS_H
