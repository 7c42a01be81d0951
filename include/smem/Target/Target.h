//===- Target.h - Shared-memory limits of GPUs ------------------*- C++ -*-===//

#ifndef SMEM_TARGET_TARGET_H
#define SMEM_TARGET_TARGET_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace smem {

enum class Vendor { Nvidia, Amd };

/// A processor's 32-bit vector registers, counted for one lane of a warp.
struct RegisterFile {
  /// A warp takes all its registers from one partition.
  int64_t partitions;
  int64_t registersPerPartition;
  /// A thread's registers are rounded up to this.
  int64_t granule;
  int64_t maxPerThread;
};

/// A processor is an NVIDIA SM, or an AMD CU or workgroup processor.
struct Target {
  std::string_view name;
  Vendor vendor;
  int64_t bytesPerProcessor;
  int64_t bytesPerBlock;
  /// Above this, a block's memory must be sized at the launch.
  int64_t staticBytesPerBlock;
  /// What the system takes for each resident block.
  int64_t reservedBytesPerBlock;
  /// A block's bytes are rounded up to this, which need not be a power of two.
  int64_t granule;
  int64_t blocksPerProcessor;
  int64_t threadsPerProcessor;
  int64_t warpSize;
  RegisterFile registers;
  /// NVIDIA's clusters of blocks, and the bulk copies that came with them.
  bool hasClusters = false;
  /// NVIDIA's `cp.async`.
  bool hasCpAsync = false;
  /// The most bytes that a lane of AMD's loads straight to LDS: 4 or 16, or 0
  /// if it cannot. Only for waves of 64 lanes.
  int64_t ldsLoadBytes = 0;
  /// The columns of a processor's tensor memory, all of which one block may
  /// take.
  int64_t tensorColumns = 0;
};

/// The built-in ones.
const std::vector<Target> &getTargets();

/// Makes a copy of `target`, name included, known to all passes for the rest of
/// the process. Returns what is wrong with it, if anything. Any thread may call
/// this, and again with an equal target.
[[nodiscard]] std::optional<std::string> registerTarget(const Target &target);

/// The built-in ones, and then the registered ones.
std::vector<std::string_view> getTargetNames();

/// Null for an unknown name. A feature suffix, as in `sm_90a`, is accepted.
const Target *lookupTarget(std::string_view name);

/// What a block takes besides shared memory, where it is known.
struct BlockResources {
  std::optional<int64_t> threads;
  std::optional<int64_t> registersPerThread;
  /// What it allocates of tensor memory.
  int64_t tensorColumns = 0;
};

/// How many blocks of `bytes` shared bytes one processor holds at once; 0 if
/// such a block cannot launch.
int64_t getResidentBlocks(const Target &target, int64_t bytes,
                          const BlockResources &resources = {});

/// The most shared bytes that still leave room for `blocks` resident blocks,
/// other limits aside. Negative if no size does.
int64_t getMaxBytes(const Target &target, int64_t blocks);

} // namespace smem

#endif // SMEM_TARGET_TARGET_H
