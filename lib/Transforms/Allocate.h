//===- Allocate.h - What two passes share of the allocator ------*- C++ -*-===//

#ifndef SMEM_LIB_TRANSFORMS_ALLOCATE_H
#define SMEM_LIB_TRANSFORMS_ALLOCATE_H

#include "smem/Spaces/Assign.h"

namespace smem {

/// Places and annotates the buffers of `top`, or fails and changes nothing.
/// With `moves`, it first assigns them to `space` or to slow memory.
LogicalResult allocateModule(Operation *top, Attribute space,
                             const AllocationOptions &options, StringRef target,
                             const spaces::Options *moves,
                             StringRef exportFolder = "");

} // namespace smem

#endif // SMEM_LIB_TRANSFORMS_ALLOCATE_H
