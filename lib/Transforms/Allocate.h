//===- Allocate.h - The allocator as passes run it --------------*- C++ -*-===//

#ifndef SMEM_LIB_TRANSFORMS_ALLOCATE_H
#define SMEM_LIB_TRANSFORMS_ALLOCATE_H

#include "smem/Analysis/AnalysisCache.h"
#include "smem/MultiBuffer/MultiBuffer.h"
#include "smem/Planner/Planner.h"
#include "smem/Spaces/Assign.h"

namespace smem {

/// Writes `allocation` into the IR, over any earlier one.
void annotatePlan(const ModuleAnalysis &module, const Allocation &allocation,
                  StringRef target, const AllocationOptions &options);

/// Places and annotates the buffers of `top`, or fails and changes nothing.
/// With `moves`, it first assigns them to `space` or to slow memory.
LogicalResult allocateModule(Operation *top, Attribute space,
                             const AllocationOptions &options, StringRef target,
                             const spaces::Options *moves,
                             StringRef exportFolder = "",
                             AnalysisCache *shared = nullptr);

/// Makes allocations of the pieces of hand-carved shared memory, and of LLVM's
/// globals there, wherever that saves bytes. Says whether it has changed `top`.
/// If a kernel exceeds an enforced limit even so, it changes nothing, and fails
/// unless the caller `spills`.
FailureOr<bool> splitPools(Operation *top, const AllocationOptions &options,
                           bool spills);

/// Also splits those that save no bytes, in the functions for whose copies
/// `isWorthIt` holds once `tryOut` has run on a copy of `top` with them split.
void splitPoolsIf(Operation *top, function_ref<void(Operation *top)> tryOut,
                  function_ref<bool(Operation *function)> isWorthIt);

/// What `smem-multi-buffer` does.
LogicalResult multiBufferModule(Operation *top,
                                const AllocationOptions &planning,
                                const multibuffer::Options &options);

/// Writes the problem of each root, and of each callee with buffers of its own,
/// to a file of `folder`, whether or not it fits.
LogicalResult exportProblems(const ModuleAnalysis &module,
                             AllocationOptions options, StringRef folder);

} // namespace smem

#endif // SMEM_LIB_TRANSFORMS_ALLOCATE_H
