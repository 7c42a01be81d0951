//===- Steps.h - The steps of the analysis, in order ------------*- C++ -*-===//

#ifndef SMEM_LIB_ANALYSIS_STEPS_H
#define SMEM_LIB_ANALYSIS_STEPS_H

#include "smem/Analysis/ModuleAnalysis.h"
#include "smem/Target/Target.h"

namespace smem {

/// Whether `function`, or an op around it, is marked `smem.conservative`.
bool isConservative(const Function &function);
/// Whether its allocation is.
bool isConservative(const Buffer &buffer);

// Each gets the analysis of the module so far, in which callees come first. The
// uses of a recursive callee are empty until it has been visited.

/// Finds the buffers of `function`, their aliases, and the accesses that end
/// before their ops return or that start there.
FailureOr<BufferUses> collectBufferUses(ModuleAnalysis &module,
                                        const Function &function);

/// Divides buffers into parts. Fills in `Buffer::cuts` and `Access::parts`.
void findParts(const ModuleAnalysis &module, const Function &function,
               BufferUses &uses);

/// Follows each asynchronous access to the waits that end it. Fills in
/// `inFlight`, `waits`, `missingWaits`, End accesses, `drainedQueues` and
/// `pendingAtReturn`.
LogicalResult findPendingAccesses(const ModuleAnalysis &module,
                                  const Function &function, BufferUses &uses);

/// An escaped address may be used up to the dealloc, which so gets an End
/// access. Also sets `leaks` and `isReallocatedEscaped`.
void followEscapes(const FlowGraph &graph, BufferUses &uses);

/// Raises the alignment of each buffer to what its users need, here and in
/// callees. Fails where a view is misaligned wherever its buffer is placed.
LogicalResult raiseAlignments(const ModuleAnalysis &module,
                              const Function &function, BufferUses &uses);

SmallVector<ConsumerStaging, 0> findStagings(const FunctionAnalysis &analysis);

/// The nodes from which every byte of an alias that may be read is surely
/// written first. docs/guarantees.md says what is proven.
std::vector<AliasAtNode> findOverwrites(const FunctionAnalysis &analysis,
                                        const Target *target);

/// The same for parts, under their numbers in `BufferUses::numberParts`.
std::vector<AliasAtNode> findOverwritesOfParts(const FunctionAnalysis &analysis,
                                               const Target *target);

} // namespace smem

#endif // SMEM_LIB_ANALYSIS_STEPS_H
