//===- Assign.h - Choose between a fast and a slow memory -------*- C++ -*-===//
//
// docs/scratchpads.md says what is done, and what is assumed.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_SPACES_ASSIGN_H
#define SMEM_SPACES_ASSIGN_H

#include "smem/Analysis/Allocation.h"
#include "smem/Spaces/Cost.h"

#include "mlir/IR/OwningOpRef.h"

namespace smem::spaces {

enum class Strategy {
  Auto,
  /// Each buffer is in fast memory for all its life or never, and those that
  /// save the most time per byte go first.
  Pin,
  /// Only what must be in fast memory is there.
  None,
};

/// Those of `smem-assign-spaces`, but for the memory and its limit.
struct Options {
  Machine machine;
  Strategy strategy = Strategy::Auto;
  unsigned effort = 1;

  /// The time between a copy's start and its wait, over the copy's own.
  double leastOverlap = 0;
  double preferredOverlap = 1.5;
  double greatestOverlap = 16;
  /// A residency must use at least this share of the bytes that it copies.
  double leastUse = 0.25;

  unsigned maxPrefetches = 16;
  unsigned maxEvictions = 16;
  bool isFifo = false;
  unsigned maxSlices = 4;

  bool repacks = true;
  bool prefetchesWindows = true;
  bool keepsWeights = false;
  bool optimizesLoops = true;
  bool splits = true;
  bool replacesCopies = true;
};

/// A copy of `top` in which each function that nothing calls uses the memory
/// `fast`, within the limit of `allocation`. If that is the workgroup space,
/// only kernels that do not fit change. The copy is ready for `allocate`, which
/// may still find that it does not fit. Null after an error.
mlir::OwningOpRef<Operation *> assignSpaces(Operation *top, Attribute fast,
                                            const AllocationOptions &allocation,
                                            const Options &options);

} // namespace smem::spaces

#endif // SMEM_SPACES_ASSIGN_H
