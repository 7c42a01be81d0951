//===- LowerBound.h - Bounds that need no search ----------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_LOWERBOUND_H
#define SMEM_LIB_SOLVER_LOWERBOUND_H

#include "Cliques.h"
#include "Instance.h"

namespace smem::solver {

/// A lower bound on the bytes that mutually conflicting buffers span, from a
/// grid of one pitch. Buffers whose alignment is a multiple of the pitch start
/// on grid lines, so each takes whole cells, except the highest of them:
///
///     |AAAAAA|AA bb |CCCCCC|C     |DDD
///
/// Other buffers, such as b, may hide in the padding, but not their whole
/// cells. A pitch of 1 gives the plain sum of the sizes.
struct PaddedLoad {
  int64_t cellBytes = 0;
  /// The most padding that the highest buffer on the grid could save. Negative
  /// while no buffer is on the grid.
  int64_t savedPadding = -1;

  static PaddedLoad get(const Buffer &buffer, int64_t pitch);

  void add(const PaddedLoad &other) {
    cellBytes += other.cellBytes;
    savedPadding = std::max(savedPadding, other.savedPadding);
  }

  /// The least top of the buffers if none starts below `base`.
  int64_t getTop(int64_t base, int64_t pitch) const {
    if (savedPadding < 0)
      return base;
    return addSaturating(alignUp(base, pitch), cellBytes - savedPadding);
  }
};

/// The few pitches that promise the best bounds. The first is 1.
std::vector<int64_t> choosePitches(const Instance &instance);

struct LowerBound {
  int64_t bytes = 0;
  /// Buffers of the original problem, in increasing order.
  Clique heaviestClique;
};

/// Bounds the peak by pins and by cliques with their padding. The heaviest
/// clique is exact for lifetimes without gaps or explicit conflicts, and is
/// otherwise the best that a fixed amount of work finds.
LowerBound computeLowerBound(const Instance &instance);

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_LOWERBOUND_H
