//===- Offsets.h - Places in fast memory ------------------------*- C++ -*-===//

#ifndef SMEM_LIB_SPACES_OFFSETS_H
#define SMEM_LIB_SPACES_OFFSETS_H

#include "Search/Search.h"

namespace smem::spaces {

/// A plan that fits.
struct Placement {
  Residences residences;
  /// By buffer: its offset if it is whole, and else that of each stay. A kept
  /// stay is outside the arena.
  std::vector<SmallVector<int64_t, 1>> offsets;
  int64_t keptBytes = 0;
};

/// Reports the buffers that must be in fast memory, if they do not fit.
LogicalResult checkPins(const Program &program);

/// Searches, and finds offsets. Where fragmentation is in the way, it repacks,
/// and else gives up buffers.
Placement planWithOffsets(const Program &program, const Options &options);

} // namespace smem::spaces

#endif // SMEM_LIB_SPACES_OFFSETS_H
