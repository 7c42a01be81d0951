//===- Drains.h - Waits that can be added to a kernel -----------*- C++ -*-===//

#ifndef SMEM_MODELS_DRAINS_H
#define SMEM_MODELS_DRAINS_H

#include "smem/Dialect/Names.h"

namespace smem {

/// Whether any thread can wait for all of its accesses in `queue`, and needs to
/// know nothing about them.
bool canDrain(StringRef queue);

/// Creates that wait. With `commits`, it also covers the accesses that are in
/// no group yet. Returns the new ops.
SmallVector<Operation *, 2> createDrain(OpBuilder &builder, Location loc,
                                        StringRef queue, bool commits);

} // namespace smem

#endif // SMEM_MODELS_DRAINS_H
