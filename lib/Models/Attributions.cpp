//===- Attributions.cpp - Remove a function's attribution -----------------===//

#include "smem/Models/Attributions.h"

#include "smem/Dialect/Compatibility.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

static void eraseEntry(Operation *function, StringAttr name, unsigned index) {
  auto all = function->getAttrOfType<ArrayAttr>(name);
  if (!all || index >= all.size())
    return;
  SmallVector<Attribute> kept(all.getValue());
  kept.erase(kept.begin() + index);
  if (kept.empty())
    function->removeAttr(name);
  else
    function->setAttr(name, Builder(function).getArrayAttr(kept));
}

void smem::eraseAttribution(BlockArgument argument) {
  Operation *function = argument.getOwner()->getParentOp();
  auto kernel = dyn_cast<gpu::GPUFuncOp>(function);
  bool isPrivate = llvm::is_contained(
      kernel ? kernel.getPrivateAttributions()
             : cast<gpu::LaunchOp>(function).getPrivateAttributions(),
      argument);
  if (kernel && isPrivate)
    eraseEntry(function, kernel.getPrivateAttribAttrsAttrName(),
               argument.getArgNumber() -
                   kernel.getFirstPrivateAttributionIndex());
  else if (kernel)
    eraseEntry(function, kernel.getWorkgroupAttribAttrsAttrName(),
               argument.getArgNumber() -
                   kernel.getFirstWorkgroupAttributionIndex());
  if (!isPrivate) {
    int64_t count =
        function->getAttrOfType<IntegerAttr>(kNumAttributionsAttr).getInt();
    function->setAttr(kNumAttributionsAttr,
                      Builder(function).getI64IntegerAttr(count - 1));
  }
  argument.getOwner()->eraseArgument(argument.getArgNumber());
}
