//===- BlockShapes.h - Do launches suit the layouts? ------------*- C++ -*-===//

#ifndef SMEM_PLANNER_BLOCKSHAPES_H
#define SMEM_PLANNER_BLOCKSHAPES_H

#include "smem/Analysis/ModuleAnalysis.h"
#include "smem/Target/Target.h"

namespace smem {

/// Checks each op of a whole block against what its own verifier cannot see:
/// the target, and the launches and calls that reach it. Without `target`, each
/// root's recorded one counts.
LogicalResult checkBlockShapes(const ModuleAnalysis &module,
                               const Target *target = nullptr);

} // namespace smem

#endif // SMEM_PLANNER_BLOCKSHAPES_H
