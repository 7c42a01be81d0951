//===- Export.h - Write allocation problems as CSV --------------*- C++ -*-===//

#ifndef SMEM_LIB_TRANSFORMS_EXPORT_H
#define SMEM_LIB_TRANSFORMS_EXPORT_H

#include "smem/Analysis/Allocation.h"

namespace smem {

/// Writes the problem of each root, and of each callee with buffers of its own,
/// to a file of `folder`, whether or not it fits.
LogicalResult exportProblems(const ModuleAnalysis &module,
                             AllocationOptions options, StringRef folder);

} // namespace smem

#endif // SMEM_LIB_TRANSFORMS_EXPORT_H
