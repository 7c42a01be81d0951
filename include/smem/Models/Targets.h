//===- Targets.h - The chips that a function is compiled for ----*- C++ -*-===//

#ifndef SMEM_MODELS_TARGETS_H
#define SMEM_MODELS_TARGETS_H

#include "smem/Dialect/Names.h"
#include "smem/Target/Target.h"

namespace smem {

/// The `nvvm.target`s and `rocdl.target`s of the `gpu.module` that is or holds
/// `op`, and then `given`, unless that is null. A chip that the table lacks is
/// a target with the bytes that all chips of its vendor have, and with a name
/// that `lookupTarget` does not know.
SmallVector<const Target *, 2> getAllTargets(Operation *op,
                                             const Target *given = nullptr);

/// The one among those of its `gpu.module` that gives a block the fewest bytes.
/// Null if there is none.
const Target *getStrictestTarget(Operation *op);

/// The numbers of threads that a warp of `function` may have, by all its
/// targets and by the bounds that it declares. There is at least one.
SmallVector<int64_t, 2> getWarpSizes(Operation *function, const Target *given);

} // namespace smem

#endif // SMEM_MODELS_TARGETS_H
