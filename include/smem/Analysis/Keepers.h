//===- Keepers.h - Why buffers live as long as they do ----------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_KEEPERS_H
#define SMEM_ANALYSIS_KEEPERS_H

#include "smem/Analysis/Allocation.h"
#include "smem/Report/Report.h"

namespace smem {

struct Keeper {
  report::Cause cause;
  std::optional<unsigned> node;
};

/// For each buffer. The first keeper says where its life ends. `allocation` was
/// made with `keepsProblems`.
std::vector<SmallVector<Keeper, 1>>
findKeepers(const FunctionAnalysis &analysis,
            const FunctionAllocation &allocation);

/// The bytes that would do if no address escaped, every asynchronous access
/// were waited for at once, and unknown ops needed no earlier contents. Nothing
/// if there is no such doubt. The callback gives what a frame would lose.
std::optional<int64_t>
placeWithoutDoubt(const FunctionAnalysis &analysis,
                  const FunctionAllocation &allocation,
                  const AllocationOptions &options,
                  function_ref<int64_t(const Buffer &)> getDoubtWithin);

} // namespace smem

#endif // SMEM_ANALYSIS_KEEPERS_H
