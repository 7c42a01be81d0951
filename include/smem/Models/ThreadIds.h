//===- ThreadIds.h - How threads tell themselves apart ----------*- C++ -*-===//

#ifndef SMEM_MODELS_THREADIDS_H
#define SMEM_MODELS_THREADIDS_H

#include "smem/Dialect/Names.h"

namespace smem {

/// A number that the hardware gives each thread. Warps consist of threads with
/// consecutive linear ids, in which x changes fastest.
struct ThreadRegister {
  enum Kind { ThreadId, BlockSize, LaneId, WarpId, WarpSize, NumWarps };
  Kind kind;
  /// For a thread id or a block size.
  unsigned dimension = 0;
};
std::optional<ThreadRegister> getThreadRegister(Value value);

/// Which threads run the iterations of a parallel loop.
enum class Distribution {
  /// The op is no parallel loop, or one block may not run all its iterations.
  Unknown,
  /// Each thread that reaches the loop runs them all.
  Replicated,
  /// The threads of the block run them all between them, if all reach the loop.
  /// Nothing is known about which thread runs which.
  SharedOut,
};
Distribution getDistribution(Operation *op);

/// Whether all lanes of a warp run the same iterations of each parallel loop
/// around `op`.
bool keepsWarpsTogether(Operation *op);

} // namespace smem

#endif // SMEM_MODELS_THREADIDS_H
