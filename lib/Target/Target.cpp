//===- Target.cpp - Shared-memory limits of GPUs --------------------------===//

#include "smem/Target/Target.h"

#include <algorithm>

using namespace smem;

static constexpr int64_t kKiB = 1024;
static constexpr int64_t kMaxThreadsPerBlock = 1024;

static Target makeNvidia(std::string_view name, int64_t kibPerProcessor,
                         int64_t reserved, int64_t granule, int64_t blocks,
                         int64_t threads) {
  return {name,
          Vendor::Nvidia,
          /*bytesPerProcessor=*/kibPerProcessor * kKiB,
          /*bytesPerBlock=*/kibPerProcessor * kKiB - reserved,
          /*staticBytesPerBlock=*/48 * kKiB,
          reserved,
          granule,
          blocks,
          threads,
          /*warpSize=*/32,
          RegisterFile{4, 512, 8, 256}};
}

static Target withCpAsync(Target target) {
  target.hasCpAsync = true;
  return target;
}

static Target withClusters(Target target) {
  target.hasClusters = true;
  return withCpAsync(target);
}

static Target withTensorMemory(Target target) {
  target.tensorColumns = 512;
  return withClusters(target);
}

static Target makeAmd(std::string_view name, int64_t kibPerProcessor,
                      int64_t kibPerBlock, int64_t granule, int64_t blocks,
                      int64_t warpSize, RegisterFile registers,
                      int64_t threads = 2048) {
  return {name,
          Vendor::Amd,
          /*bytesPerProcessor=*/kibPerProcessor * kKiB,
          /*bytesPerBlock=*/kibPerBlock * kKiB,
          /*staticBytesPerBlock=*/kibPerBlock * kKiB,
          /*reservedBytesPerBlock=*/0,
          granule,
          blocks,
          threads,
          warpSize,
          registers};
}

static Target withLdsLoads(int64_t bytes, Target target) {
  target.ldsLoadBytes = bytes;
  return target;
}

const std::vector<Target> &smem::getTargets() {
  constexpr RegisterFile kCdna = {4, 512, 8, 512};
  constexpr RegisterFile kRdna = {4, 1024, 16, 256};
  constexpr RegisterFile kLargeRdna = {4, 1536, 24, 256};
  static const std::vector<Target> targets = {
      // KiB, reserved bytes, granule, blocks, threads.
      makeNvidia("sm_70", 96, 0, 256, 32, 2048),
      makeNvidia("sm_75", 64, 0, 256, 16, 1024),
      withCpAsync(makeNvidia("sm_80", 164, 1024, 128, 32, 2048)),
      withCpAsync(makeNvidia("sm_86", 100, 1024, 128, 16, 1536)),
      withCpAsync(makeNvidia("sm_87", 164, 1024, 128, 16, 1536)),
      withCpAsync(makeNvidia("sm_88", 100, 1024, 128, 16, 1536)),
      withCpAsync(makeNvidia("sm_89", 100, 1024, 128, 24, 1536)),
      withClusters(makeNvidia("sm_90", 228, 1024, 128, 32, 2048)),
      withTensorMemory(makeNvidia("sm_100", 228, 1024, 128, 32, 2048)),
      withTensorMemory(makeNvidia("sm_101", 228, 1024, 128, 24, 1536)),
      withTensorMemory(makeNvidia("sm_103", 228, 1024, 128, 32, 2048)),
      withTensorMemory(makeNvidia("sm_110", 228, 1024, 128, 24, 1536)),
      withClusters(makeNvidia("sm_120", 100, 1024, 128, 24, 1536)),
      withClusters(makeNvidia("sm_121", 100, 1024, 128, 24, 1536)),
      // KiB, KiB for one block, granule, blocks, warp size, threads.
      withLdsLoads(
          4, makeAmd("gfx908", 64, 64, 512, 16, 64, {4, 256, 4, 256}, 2560)),
      withLdsLoads(4, makeAmd("gfx90a", 64, 64, 512, 16, 64, kCdna)),
      withLdsLoads(4, makeAmd("gfx942", 64, 64, 512, 16, 64, kCdna)),
      withLdsLoads(16, makeAmd("gfx950", 160, 160, 1280, 16, 64, kCdna)),
      makeAmd("gfx1030", 128, 64, 1024, 32, 32, kRdna),
      makeAmd("gfx1100", 128, 64, 1024, 32, 32, kLargeRdna),
      makeAmd("gfx1101", 128, 64, 1024, 32, 32, kLargeRdna),
      makeAmd("gfx1102", 128, 64, 1024, 32, 32, kRdna),
      makeAmd("gfx1103", 128, 64, 1024, 32, 32, kRdna),
      makeAmd("gfx1150", 128, 64, 1024, 32, 32, kRdna),
      makeAmd("gfx1151", 128, 64, 1024, 32, 32, kLargeRdna),
      makeAmd("gfx1152", 128, 64, 1024, 32, 32, kRdna),
      makeAmd("gfx1200", 128, 64, 1024, 32, 32, kLargeRdna),
      makeAmd("gfx1201", 128, 64, 1024, 32, 32, kLargeRdna),
      makeAmd("gfx1250", 320, 320, 2048, 16, 32, {4, 1024, 16, 1024}),
  };
  return targets;
}

static int64_t divideCeil(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

static int64_t getResidentWarps(const Target &target,
                                int64_t registersPerThread) {
  const RegisterFile &file = target.registers;
  if (registersPerThread < 0 || registersPerThread > file.maxPerThread)
    return 0;
  int64_t warps = target.threadsPerProcessor / target.warpSize;
  int64_t taken = divideCeil(registersPerThread, file.granule) * file.granule;
  if (taken == 0)
    return warps;
  return std::min(warps, file.registersPerPartition / taken * file.partitions);
}

int64_t smem::getResidentBlocks(const Target &target, int64_t bytes,
                                const BlockResources &resources) {
  // A block of unknown size has at least one warp.
  int64_t threads = resources.threads.value_or(1);
  if (bytes < 0 || bytes > target.bytesPerBlock || threads < 1 ||
      threads > kMaxThreadsPerBlock)
    return 0;
  int64_t warps =
      getResidentWarps(target, resources.registersPerThread.value_or(0));
  int64_t blocks = warps / divideCeil(threads, target.warpSize);
  // AMD's limit is that of its barriers, and a block of one wave takes none.
  if (target.vendor != Vendor::Amd || threads > target.warpSize)
    blocks = std::min(blocks, target.blocksPerProcessor);
  // A block that finds too few columns free waits for them, and does no work.
  if (resources.tensorColumns > 0)
    blocks = std::min(blocks, target.tensorColumns / resources.tensorColumns);
  int64_t granules =
      divideCeil(bytes + target.reservedBytesPerBlock, target.granule);
  if (granules == 0)
    return blocks;
  return std::min(blocks, target.bytesPerProcessor / target.granule / granules);
}

int64_t smem::getMaxBytes(const Target &target, int64_t blocks) {
  if (blocks < 1)
    return target.bytesPerBlock;
  int64_t granules = target.bytesPerProcessor / target.granule / blocks;
  return std::min(target.bytesPerBlock,
                  granules * target.granule - target.reservedBytesPerBlock);
}
