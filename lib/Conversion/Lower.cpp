//===- Lower.cpp - The smem-lower pass ------------------------------------===//

#include "smem/Analysis/BlockShapes.h"
#include "smem/Analysis/RecordedPlan.h"
#include "smem/Analysis/Remarks.h"
#include "smem/Conversion/Groups.h"
#include "smem/Conversion/Views.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/Copies.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Scratch.h"
#include "smem/Models/Spaces.h"
#include "smem/Transforms/Passes.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSwitch.h"

namespace smem {
#define GEN_PASS_DEF_SMEMLOWER
#include "smem/Transforms/Passes.h.inc"
} // namespace smem

using namespace mlir;
using namespace smem;

/// Those with scratch have lowered themselves on getting it.
static void lowerOpsWithoutScratch(Operation *top) {
  SmallVector<Operation *> ops;
  top->walk([&](BlockOpInterface op) {
    if (getScratch(op).empty())
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    OpBuilder builder(op);
    attachScratch(builder, op, {});
  }
}

/// A function with a plan for another space keeps its copies for that.
static void lowerAllCopies(Model &model, Operation *top, HostCopies style) {
  llvm::MapVector<Operation *, SmallVector<Operation *>> opsOf;
  top->walk([&](Operation *op) {
    if (isCopyOrJoin(op))
      opsOf[model.getFunctionOf(op)].push_back(op);
  });
  for (auto &[function, ops] : opsOf) {
    if (!function ||
        (getPlannedSpace(function) && !function->hasAttr(kLoweredAttr)))
      continue;
    if (!function->hasAttr(kLoweredAttr) &&
        llvm::any_of(ops, llvm::IsaPred<JoinOp>))
      continue;
    const Target *target = getRecordedTarget(function);
    lowerCopies(ops, style, target && target->hasCpAsync);
  }
}

/// Everything that can fail comes before the first change.
static LogicalResult lower(Operation *top, Attribute space, HostCopies style) {
  Model model(space);
  std::unique_ptr<ModuleAnalysis> module = ModuleAnalysis::build(model, top);
  if (!module || failed(checkBlockShapes(*module)))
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
    function->op->removeAttr(kAssignmentAttr);
    if (!function->op->hasAttr(kArenaSizeAttr))
      continue;
    function->op->setAttr(kLoweredAttr, UnitAttr::get(top->getContext()));
    ++statistics::functionsLowered;
    addRemark(RemarkKind::RemarkPassed, "Lowered", function->op->getLoc(),
              function->op, "the buffers are now views",
              {{"bytes", getArenaSize(function->op)}});
  }
  if (isWorkgroupSpace(space))
    lowerOpsWithoutScratch(top);
  lowerAllCopies(model, top, style);
  groups->apply();
  for (Operation *global : globals)
    global->erase();
  return success();
}

namespace {

struct LowerPass : smem::impl::SmemLowerBase<LowerPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    insertBlockOpDialects(registry);
    registerUpstreamModels(registry);
  }

  void runOnOperation() override {
    auto style = llvm::StringSwitch<std::optional<HostCopies>>(copies)
                     .Case("start", HostCopies::AtStart)
                     .Case("wait", HostCopies::AtWait)
                     .Case("dma", HostCopies::Dma)
                     .Default(std::nullopt);
    if (!style) {
      emitError(getOperation()->getLoc())
          << "unknown copies '" << copies.getValue()
          << "'; use one of start, wait, dma";
      return signalPassFailure();
    }
    for (Attribute space : getPlannedSpaces(getOperation()))
      if (failed(lower(getOperation(), space, *style)))
        return signalPassFailure();
  }
};

} // namespace
