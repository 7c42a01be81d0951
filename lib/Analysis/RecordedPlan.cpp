//===- RecordedPlan.cpp - The plan that the IR carries --------------------===//

#include "smem/Analysis/RecordedPlan.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Spaces.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace smem;

SmallVector<Attribute, 1> smem::getPlannedSpaces(Operation *top) {
  llvm::SmallSetVector<Attribute, 1> spaces;
  bool hasPlans = false;
  top->walk([&](Operation *op) {
    Attribute space = op->getNumRegions() != 0 ? getPlannedSpace(op) : nullptr;
    hasPlans |= space != nullptr;
    if (space && !isLowered(op, space))
      spaces.insert(space);
  });
  Attribute workgroup = getWorkgroupSpace(top->getContext());
  return hasPlans ? spaces.takeVector() : SmallVector<Attribute, 1>{workgroup};
}

int64_t smem::getArenaSize(Operation *function) {
  auto size = function->getAttrOfType<IntegerAttr>(kArenaSizeAttr);
  return size ? static_cast<int64_t>(size.getValue().getLimitedValue(kMaxBytes))
              : 0;
}

const Target *smem::getRecordedTarget(Operation *function) {
  auto name = function->getAttrOfType<StringAttr>(kTargetAttr);
  return name ? lookupTarget(name.getValue()) : nullptr;
}

std::optional<int64_t> smem::getRecordedCapacity(Operation *function) {
  for (StringRef name : {kCapacityAttr, kTargetAttr})
    if (auto bytes = function->getAttrOfType<IntegerAttr>(name))
      return static_cast<int64_t>(bytes.getValue().getLimitedValue(kMaxBytes));
  return std::nullopt;
}

FailureOr<std::vector<Extent>>
smem::readExtents(const FunctionAnalysis &analysis) {
  Operation *function = analysis.function.op;
  std::vector<Extent> extents(analysis.uses.buffers.size());
  for (auto [buffer, extent] : llvm::zip(analysis.uses.buffers, extents)) {
    if (!buffer.isLocal)
      continue;
    const Site &site = *buffer.site;
    std::optional<int64_t> offset =
        getPlaceName(site) ? getPlace(function, site) : getOffset(site);
    if (!offset || !function->hasAttr(kArenaSizeAttr))
      return emitError(site.loc, "this buffer has no place in a plan; run "
                                 "smem-allocate first");
    int64_t size = buffer.callee ? getArenaSize(buffer.callee->op) : site.size;
    extent = {*offset, *offset + size};
    if (extent.end > getArenaSize(function))
      return emitError(site.loc)
             << "this buffer ends at byte " << extent.end
             << ", outside the arena of " << getArenaSize(function) << " bytes";
    if (*offset % buffer.alignment != 0)
      return emitError(site.loc)
             << "this buffer has offset " << *offset
             << ", but must be aligned to " << buffer.alignment;
  }
  return extents;
}
