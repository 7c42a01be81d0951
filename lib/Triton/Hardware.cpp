//===- Hardware.cpp - What a size is worth on a module's GPU --------------===//

#include "Hardware.h"

#include "Ops.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

Hardware Hardware::read(ModuleOp module, AllocationOptions options) {
  auto [vendor, chip] = getString(module, "ttg.target").split(':');
  if (!options.target)
    options.target =
        lookupTarget(((vendor == "cuda" ? "sm_" : "") + chip).str());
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
  if (warps && lanes && llvm::isUInt<16>(*warps) && llvm::isUInt<16>(*lanes))
    return {std::move(options), *warps * *lanes};
  return {std::move(options), std::nullopt};
}

std::optional<int64_t> Hardware::getRoom(int64_t smallest,
                                         int64_t bytes) const {
  if (smallest >= bytes)
    return std::nullopt;
  if (options.objective == Objective::Bytes)
    return smallest;
  int64_t blocks = getBlocks(smallest);
  if (blocks <= getBlocks(bytes))
    return std::nullopt;
  return std::clamp(options.getRoom(blocks), smallest, bytes - 1);
}

int64_t Hardware::getBlocks(int64_t bytes) const {
  if (bytes > options.getLimit().value_or(-1))
    return 0;
  // A capacity overrules the target on what can launch.
  int64_t blocks =
      options.target ? getResidentBlocks(*options.target, bytes,
                                         {threads, options.registersPerThread})
                     : 0;
  return std::max<int64_t>(blocks, 1);
}
