//===- RecordedPlan.h - The plan that the IR carries ------------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_RECORDEDPLAN_H
#define SMEM_ANALYSIS_RECORDEDPLAN_H

#include "smem/Analysis/Hazards.h"
#include "smem/Target/Target.h"

namespace smem {

/// The spaces that functions under `top` are planned, and not yet lowered, for.
/// Where nothing was ever planned it is the workgroup space, so that reading
/// the plan names the buffers that lack one.
SmallVector<Attribute, 1> getPlannedSpaces(Operation *top);

/// The place of each local buffer, under its index. Fails for one that has
/// none, or that lies outside the arena.
FailureOr<std::vector<Extent>> readExtents(const FunctionAnalysis &analysis);

/// The recorded size of the arena or frame; 0 without one.
int64_t getArenaSize(Operation *function);

/// Null if `function` was not planned for a known target.
const Target *getRecordedTarget(Operation *function);
/// The limit that `function` was given in bytes, if any.
std::optional<int64_t> getRecordedCapacity(Operation *function);

} // namespace smem

#endif // SMEM_ANALYSIS_RECORDEDPLAN_H
