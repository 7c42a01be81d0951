//===- Launch.h - Which kernel runs, and at what sizes ----------*- C++ -*-===//

#ifndef SMEM_LIB_RUNNER_LAUNCH_H
#define SMEM_LIB_RUNNER_LAUNCH_H

#include "smem/Runner/Runner.h"

namespace smem::runner {

/// NVIDIA's instructions count in warps of this size, whatever the launch's is.
inline constexpr int64_t kWarpThreads = 32;

struct Launch {
  /// A `gpu.func` or a `gpu.launch`.
  Operation *kernel = nullptr;
  /// The first op that launches it, if any.
  Operation *launcher = nullptr;
  Extents block = {};
  Extents grid = {};
  Extents cluster = {1, 1, 1};
  int64_t warpSize = kWarpThreads;
  /// Unset when neither an option nor a launch tells.
  std::optional<int64_t> dynamicSharedBytes;
  /// Set when the kernel has a plan for workgroup memory, lowered or not.
  std::optional<int64_t> arenaSize;
  bool isOptimized = false;
  /// Its target or its ops show that the kernel is for NVIDIA's GPUs.
  bool isForNvidia = false;

  int64_t getNumThreads() const { return block[0] * block[1] * block[2]; }
  int64_t getNumBlocks() const { return grid[0] * grid[1] * grid[2]; }
  int64_t getClusterBlocks() const {
    return cluster[0] * cluster[1] * cluster[2];
  }
  /// The runtime numbers the threads of a cluster, block after block.
  int64_t getClusterThreads() const {
    return getClusterBlocks() * getNumThreads();
  }
};

/// The ops in `kernel` and in all that it calls, inner ones first.
SmallVector<Operation *> collectReachedOps(Operation *kernel);

FailureOr<Launch> findLaunch(mlir::ModuleOp module, const RunOptions &options);

} // namespace smem::runner

#endif // SMEM_LIB_RUNNER_LAUNCH_H
