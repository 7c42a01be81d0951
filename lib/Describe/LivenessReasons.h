//===- LivenessReasons.h - Why buffers live as long as they do --*- C++ -*-===//

#ifndef SMEM_LIB_DESCRIBE_LIVENESSREASONS_H
#define SMEM_LIB_DESCRIBE_LIVENESSREASONS_H

#include "smem/Planner/Planner.h"
#include "smem/Report/Report.h"

namespace smem {

struct LivenessReason {
  report::Cause cause;
  std::optional<unsigned> node;
};

/// For each buffer. The first reason says where its life ends. `allocation` was
/// made with `keepsProblems`.
std::vector<SmallVector<LivenessReason, 1>>
findLivenessReasons(const FunctionAnalysis &analysis,
                    const FunctionAllocation &allocation);

} // namespace smem

#endif // SMEM_LIB_DESCRIBE_LIVENESSREASONS_H
