//===- Obstacles.h - What keeps a kernel from fitting -----------*- C++ -*-===//

#ifndef SMEM_LIB_PLANNER_OBSTACLES_H
#define SMEM_LIB_PLANNER_OBSTACLES_H

#include "smem/Planner/Planner.h"

namespace smem {

/// For each buffer of a kernel, why a spill leaves it in shared memory. Empty
/// where nothing is known to hold it there.
std::vector<std::string> explainImmovable(const FunctionAnalysis &analysis);

/// A lower bound on the arena of the buffers that have one of `reasons`.
int64_t getImmovableBytes(const FunctionAnalysis &analysis,
                          const FunctionAllocation &allocation,
                          const AllocationOptions &options,
                          ArrayRef<std::string> reasons);

/// The element type of `site`, if that has fewer bits than the byte it takes.
Type getUnpackedElement(const Site &site);

} // namespace smem

#endif // SMEM_LIB_PLANNER_OBSTACLES_H
