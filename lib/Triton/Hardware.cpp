//===- Hardware.cpp - What a size is worth on a module's GPU --------------===//

#include "Hardware.h"

#include "Ops.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

Hardware Hardware::read(ModuleOp module, AllocationOptions options) {
  auto [vendor, chip] = getString(module, "ttg.target").split(':');
  std::string name = ((vendor == "cuda" ? "sm_" : "") + chip).str();
  if (!options.target)
    options.target = lookupTarget(name);
  // An AMD target rules out barriers for groups, but Triton has its own
  // wherever it specializes warps. So only the limit of such a target counts.
  if (!options.hasGroupBarriers() && contains(module, OpKind::WarpSpecialize)) {
    options.capacity = options.getLimit();
    options.target = nullptr;
  }
  std::optional<int64_t> warps = getInteger(module, "ttg.total-num-warps");
  if (!warps)
    warps = getInteger(module, kNumWarpsAttr);
  std::optional<int64_t> lanes = getInteger(module, "ttg.threads-per-warp");
  Hardware hardware{std::move(options)};
  if (warps && lanes && llvm::isUInt<16>(*warps) && llvm::isUInt<16>(*lanes))
    hardware.threads = *warps * *lanes;
  if (!hardware.options.target)
    hardware.columnLimit = getColumnLimit(name);
  return hardware;
}

/// Triton allows 512 columns wherever it uses tensor memory, and 576 on Rubin.
int64_t triton::getColumnLimit(StringRef chip) {
  const Target *target = lookupTarget(chip);
  if (target && target->tensorColumns != 0)
    return target->tensorColumns;
  return chip == "sm_107" ? 576 : 512;
}

Usage Hardware::getRoom(Usage least, Usage now) const {
  if (options.objective == Objective::Bytes)
    return {least.bytes,
            least.columns > columnLimit ? now.columns : least.columns};
  int64_t blocks = getBlocks(least);
  if (blocks <= getBlocks(now))
    return now;
  int64_t columns = blocks == 1
                        ? columnLimit
                        : llvm::bit_floor<uint32_t>(columnLimit / blocks);
  return {std::clamp(options.getRoom(blocks), least.bytes, now.bytes),
          std::clamp(columns, least.columns, now.columns)};
}

int64_t Hardware::getBlocks(Usage usage) const {
  if (usage.bytes > options.getLimit().value_or(-1) ||
      usage.columns > columnLimit)
    return 0;
  // A capacity overrules the target on what can launch.
  int64_t blocks = options.target
                       ? getResidentBlocks(*options.target, usage.bytes,
                                           {threads, options.registersPerThread,
                                            usage.columns})
                       : 0;
  return std::max<int64_t>(blocks, 1);
}
