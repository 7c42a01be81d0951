//===- Targets.cpp - The chips that a function is compiled for ------------===//

#include "smem/Models/Targets.h"

#include "smem/Dialect/Attributes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;
using namespace smem;

/// Like the known chip `name`, but with the bytes that all of its vendor's
/// have.
static Target makeUnknownChip(StringRef name) {
  constexpr int64_t kMinAmdBytes = int64_t{64} * 1024;
  Target target = *lookupTarget(name);
  bool isAmd = target.vendor == Vendor::Amd;
  target.name = isAmd ? "an unknown AMD chip" : "an unknown NVIDIA chip";
  target.bytesPerBlock = isAmd ? kMinAmdBytes : target.staticBytesPerBlock;
  // Whatever capacity such a chip is given, all of it can be static.
  if (isAmd)
    target.staticBytesPerBlock = kMaxBytes;
  target.ldsLoadBytes = 0;
  return target;
}

static const Target *getNvidiaChip(StringRef chip) {
  if (const Target *known = lookupTarget(chip))
    return known;
  static const Target volta = makeUnknownChip("sm_70");
  static const Target ampere = makeUnknownChip("sm_80");
  static const Target hopper = makeUnknownChip("sm_90");
  unsigned number = 0;
  if (!chip.consume_front("sm_") || chip.consumeInteger(10, number) ||
      number < 80)
    return &volta;
  return number < 90 ? &ampere : &hopper;
}

static const Target *getAmdChip(StringRef chip) {
  if (const Target *known = lookupTarget(chip))
    return known;
  static const Target wave64 = makeUnknownChip("gfx90a");
  static const Target wave32 = makeUnknownChip("gfx1100");
  return chip.starts_with("gfx1") ? &wave32 : &wave64;
}

SmallVector<const Target *, 2> smem::getAllTargets(Operation *op,
                                                   const Target *given) {
  SmallVector<const Target *, 2> targets;
  auto module = isa<gpu::GPUModuleOp>(op)
                    ? cast<gpu::GPUModuleOp>(op)
                    : op->getParentOfType<gpu::GPUModuleOp>();
  if (ArrayAttr attached = module ? module.getTargetsAttr() : nullptr) {
    for (Attribute target : attached) {
      if (auto nvidia = dyn_cast<NVVM::NVVMTargetAttr>(target))
        targets.push_back(getNvidiaChip(nvidia.getChip()));
      else if (auto amd = dyn_cast<ROCDL::ROCDLTargetAttr>(target))
        targets.push_back(getAmdChip(amd.getChip()));
    }
  }
  if (given)
    targets.push_back(given);
  return targets;
}

const Target *smem::getStrictestTarget(Operation *op) {
  const Target *strictest = nullptr;
  for (const Target *target : getAllTargets(op))
    if (!strictest || target->bytesPerBlock < strictest->bytesPerBlock)
      strictest = target;
  return strictest;
}

/// The bound that `op` declares for the lanes of a warp, if any.
static std::optional<APInt> getLaneBound(Operation &op) {
  if (auto lane = dyn_cast<gpu::LaneIdOp>(op))
    return lane.getUpperBound();
  auto size = dyn_cast<gpu::SubgroupSizeOp>(op);
  return size ? size.getUpperBound() : std::nullopt;
}

SmallVector<int64_t, 2> smem::getWarpSizes(Operation *function,
                                           const Target *given) {
  constexpr int64_t kNarrowWarp = 32, kWideWarp = 64;
  SmallVector<int64_t, 2> sizes;
  for (const Target *target : getAllTargets(function, given)) {
    sizes.push_back(target->warpSize);
    // RDNA runs waves of either size.
    if (target->vendor == Vendor::Amd)
      sizes.push_back(kWideWarp);
  }
  if (sizes.empty())
    sizes = {kNarrowWarp, kWideWarp};
  llvm::sort(sizes);
  sizes.erase(llvm::unique(sizes), sizes.end());
  for (Operation &op : function->getRegion(0).front())
    if (std::optional<APInt> bound = getLaneBound(op))
      while (sizes.size() > 1 && bound->ult(sizes.back()))
        sizes.pop_back();
  return sizes;
}
