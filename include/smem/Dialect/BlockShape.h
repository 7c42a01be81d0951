//===- BlockShape.h - The threads that an op runs on ------------*- C++ -*-===//

#ifndef SMEM_DIALECT_BLOCKSHAPE_H
#define SMEM_DIALECT_BLOCKSHAPE_H

#include "smem/Dialect/Names.h"

namespace smem {

/// What an op of a whole block needs, or what it is given. Unset: any, or not
/// known.
struct BlockShape {
  std::optional<int64_t> lanes;
  std::optional<int64_t> threads;
  /// In a cluster.
  std::optional<int64_t> blocks;
  /// Clusters and bulk copies, as from sm_90 on.
  std::optional<bool> hasClusters;
};

/// Reports, at `op`, the first thing that it `needs` and is not `given`.
LogicalResult checkBlockShape(Operation *op, const BlockShape &needs,
                              const BlockShape &given);

/// The threads of a concurrent region around an op.
struct ThreadGroup {
  int64_t first;
  int64_t count;
};
std::optional<ThreadGroup> getThreadGroup(Operation *op);

/// What a `gpu.launch` or `gpu.launch_func` gives as constants, or a kernel's
/// attributes say.
BlockShape getDeclaredShape(Operation *launchOrKernel);

/// The dialects of the ops that the ops of a whole block lower to.
void insertBlockOpDialects(mlir::DialectRegistry &registry);

/// Whether a tile can have elements of `type`.
bool isTileElement(Type type);

} // namespace smem

#endif // SMEM_DIALECT_BLOCKSHAPE_H
