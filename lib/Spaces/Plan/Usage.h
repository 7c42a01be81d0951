//===- Usage.h - How much is in use at each moment --------------*- C++ -*-===//

#ifndef SMEM_LIB_SPACES_PLAN_USAGE_H
#define SMEM_LIB_SPACES_PLAN_USAGE_H

#include "Program.h"

namespace smem::spaces {

/// A segment tree. Each node has what is added to all of its moments, and the
/// greatest sum below it, that included.
class Usage {
public:
  explicit Usage(Moment end)
      : leaves(static_cast<Moment>(llvm::PowerOf2Ceil(end + 1))),
        nodes(2 * leaves) {}

  void add(Interval interval, int64_t amount) {
    if (interval.lower >= interval.upper)
      return;
    Moment low = interval.lower + leaves;
    Moment high = interval.upper + leaves;
    for (; low < high; low /= 2, high /= 2) {
      if (low % 2 != 0)
        nodes[low++].add(amount);
      if (high % 2 != 0)
        nodes[--high].add(amount);
    }
    for (Moment edge : {interval.lower, interval.upper - 1})
      for (Moment at = (edge + leaves) / 2; at != 0; at /= 2)
        nodes[at].peak = nodes[at].added +
                         std::max(nodes[2 * at].peak, nodes[2 * at + 1].peak);
  }

  int64_t getPeak(Interval interval) const {
    return interval.lower < interval.upper ? getPeak(interval, 1, {0, leaves})
                                           : 0;
  }

private:
  struct Node {
    int64_t added = 0;
    int64_t peak = 0;
    void add(int64_t amount) {
      added += amount;
      peak += amount;
    }
  };

  int64_t getPeak(Interval asked, Moment at, Interval own) const {
    if (asked.lower <= own.lower && own.upper <= asked.upper)
      return nodes[at].peak;
    Moment middle = (own.lower + own.upper) / 2;
    int64_t peak = std::numeric_limits<int64_t>::min();
    if (asked.lower < middle)
      peak = getPeak(asked, 2 * at, {own.lower, middle});
    if (asked.upper > middle)
      peak = std::max(peak, getPeak(asked, 2 * at + 1, {middle, own.upper}));
    return peak + nodes[at].added;
  }

  Moment leaves;
  std::vector<Node> nodes;
};

} // namespace smem::spaces

#endif // SMEM_LIB_SPACES_PLAN_USAGE_H
