//===- Stacks.h - The heights that some items can reach ---------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_STACKS_H
#define SMEM_LIB_SOLVER_SEARCH_STACKS_H

#include "Support.h"

#include <array>

namespace smem::solver {

/// The lowest tops that stacks of some items have, each once and sorted.
class Stacks {
public:
  explicit Stacks(int64_t height) { lists[0][0] = height; }

  /// Returns about how many steps of a `Budget` it took.
  size_t add(int64_t size) {
    const int64_t *tops = begin();
    current ^= 1;
    int64_t *merged = lists[current].data();
    size_t numMerged = 0;
    for (size_t without = 0, with = 0; with < count;) {
      int64_t plain = without < count ? tops[without] : kInfinity;
      int64_t raised = tops[with] + size;
      int64_t top = std::min(plain, raised);
      if (top >= cutoff || numMerged == kMaxTops) {
        cutoff = std::min(cutoff, top);
        break;
      }
      merged[numMerged++] = top;
      without += plain == top;
      with += raised == top;
    }
    return count = numMerged;
  }

  const int64_t *begin() const { return lists[current].data(); }
  const int64_t *end() const { return begin() + count; }
  /// No top below this is left out.
  int64_t getCutoff() const { return cutoff; }

private:
  static constexpr size_t kMaxTops = 32;

  std::array<std::array<int64_t, kMaxTops>, 2> lists;
  unsigned current = 0;
  size_t count = 1;
  int64_t cutoff = kInfinity;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_STACKS_H
