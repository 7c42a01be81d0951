//===- Staging.h - A conversion through shared memory -----------*- C++ -*-===//

#ifndef SMEM_LAYOUT_STAGING_H
#define SMEM_LAYOUT_STAGING_H

#include "smem/Layout/TileLayout.h"

namespace smem {

inline constexpr unsigned kBankRowBits = 1024;
inline constexpr unsigned kBankBits = 32;
inline constexpr unsigned kMaxAccessBits = 128;

/// How elements pass through scratch. In each pass the threads store some of
/// their registers, meet at a barrier, and load.
struct Staging {
  /// The columns of both maps are bits of an element's index.
  struct Side {
    /// The elements of one access, by their order in memory.
    LinearMap vector;
    /// The accesses of one thread in one pass.
    LinearMap accesses;
  };

  Side store, load;
  LinearMap passes;
  /// From an element's index to its position in the scratch, in elements.
  LinearMap positions;
  unsigned elementBits = 0;
  int64_t bytes = 0;
  /// Loads go to the scratch of other blocks, and there is just one pass.
  bool crossesBlocks = false;

  unsigned getAccessBits(const Side &side) const {
    return elementBits << side.vector.size();
  }
};

/// The lanes that are served together by accesses of `bits`.
uint32_t getPhaseMask(const LinearMap &lanes, unsigned bits);

/// The result has no bank conflicts. No thread may hold an element twice.
Staging planStaging(const TileLayout &from, const TileLayout &to,
                    unsigned elementBits, unsigned maxPasses);

} // namespace smem

#endif // SMEM_LAYOUT_STAGING_H
