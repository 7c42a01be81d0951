//===- Lower.cpp - The smem-lower pass ------------------------------------===//

#include "smem/Analysis/RecordedPlan.h"
#include "smem/Analysis/Remarks.h"
#include "smem/Conversion/Groups.h"
#include "smem/Conversion/Views.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace smem {
#define GEN_PASS_DEF_SMEMLOWER
#include "smem/Transforms/Passes.h.inc"
} // namespace smem

using namespace mlir;
using namespace smem;

/// Everything that can fail comes before the first change.
static LogicalResult lower(Operation *top, Attribute space) {
  Model model(space);
  std::unique_ptr<ModuleAnalysis> module = ModuleAnalysis::build(model, top);
  if (!module)
    return failure();
  llvm::MapVector<const Function *, std::vector<Extent>> plans;
  llvm::SetVector<Operation *> globals;
  for (ArrayRef<Function *> component :
       module->getFunctions().getComponents()) {
    for (const Function *function : component) {
      const FunctionAnalysis &analysis = module->get(*function);
      FailureOr<std::vector<Extent>> extents = readExtents(analysis);
      if (failed(extents) || failed(checkReplaceable(analysis)))
        return failure();
      plans[function] = std::move(*extents);
      for (const Buffer &buffer : analysis.uses.buffers)
        if (buffer.site && buffer.site->kind == Site::Kind::Global)
          globals.insert(buffer.site->op);
    }
  }
  Arenas arenas;
  if (failed(arenas.prepare(*module, top)))
    return failure();
  FailureOr<GroupLowering> groups = GroupLowering::prepare(*module);
  if (failed(groups))
    return failure();

  for (const auto &[function, extents] : plans) {
    replaceBuffers(*module, *function, extents, arenas);
    function->op->removeAttr(kPlacesAttr);
    if (!function->op->hasAttr(kArenaSizeAttr))
      continue;
    function->op->setAttr(kLoweredAttr, UnitAttr::get(top->getContext()));
    ++statistics::functionsLowered;
    addRemark(RemarkKind::RemarkPassed, "Lowered", function->op->getLoc(),
              function->op, "the buffers are now views",
              {{"bytes", getArenaSize(function->op)}});
  }
  groups->apply();
  for (Operation *global : globals)
    global->erase();
  return success();
}

namespace {

struct LowerPass : smem::impl::SmemLowerBase<LowerPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, gpu::GPUDialect, memref::MemRefDialect,
                    NVVM::NVVMDialect, scf::SCFDialect, SmemDialect>();
    registerUpstreamModels(registry);
  }

  void runOnOperation() override {
    for (Attribute space : getPlannedSpaces(getOperation()))
      if (failed(lower(getOperation(), space)))
        return signalPassFailure();
  }
};

} // namespace
