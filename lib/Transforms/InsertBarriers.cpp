//===- InsertBarriers.cpp - The smem-insert-barriers pass -----------------===//

#include "smem/Analysis/AnalysisCache.h"
#include "smem/Analysis/RecordedPlan.h"
#include "smem/Describe/Remarks.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Drains.h"
#include "smem/Models/Spaces.h"
#include "smem/Planner/Barriers.h"
#include "smem/Planner/Request.h"
#include "smem/Transforms/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace smem {
#define GEN_PASS_DEF_SMEMINSERTBARRIERS
#include "smem/Transforms/Passes.h.inc"
} // namespace smem

using namespace mlir;
using namespace smem;

static Operation *create(OpBuilder &builder, Location loc, Sync kind) {
  if (kind == Sync::Barrier)
    return gpu::BarrierOp::create(builder, loc);
  return NVVM::FenceProxyOp::create(
      builder, loc, NVVM::ProxyKind::async_shared,
      NVVM::SharedSpaceAttr::get(builder.getContext(),
                                 NVVM::SharedSpace::shared_cta));
}

/// Accesses to memory that is no buffer of the plan are not followed.
static LogicalResult checkWritesArePlanned(const ModuleAnalysis &module) {
  for (const Function *function : module.getFunctions().getInTextOrder()) {
    const Aliases &aliases = module.get(*function).uses.aliases;
    auto isUnplanned = [&](Value value) {
      return isWorkgroupSpace(getSpaceOf(value.getType())) &&
             aliases.lookup(value).empty();
    };
    auto writes = [&](const BufferEffect &effect) {
      return llvm::is_contained({BufferEffect::Kind::Write,
                                 BufferEffect::Kind::Overwrite,
                                 BufferEffect::Kind::Escape},
                                effect.kind) &&
             isUnplanned(effect.value);
    };
    auto startsWrite = [&](const AsyncEvent &event) {
      return event.kind == AsyncEvent::Kind::Write && isUnplanned(event.buffer);
    };
    for (const Node &node : function->graph) {
      if (node.facts &&
          (llvm::any_of(node.facts->effects, writes) ||
           llvm::any_of(node.facts->async, startsWrite) ||
           (node.facts->call && llvm::any_of(module.getModel().getReferences(
                                                 node.facts->call->arguments),
                                             isUnplanned))))
        return emitError(node.op->getLoc(),
                         "hazards=all cannot order the accesses to shared "
                         "memory that is not planned, so this op needs "
                         "barriers of its own");
    }
  }
  return success();
}

namespace {

struct InsertBarriersPass
    : smem::impl::SmemInsertBarriersBase<InsertBarriersPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<gpu::GPUDialect, NVVM::NVVMDialect, SmemDialect>();
    registerUpstreamModels(registry);
  }

  void runOnOperation() override {
    Operation *top = getOperation();
    FailureOr<bool> isAll = readHazards(hazards, top->getLoc());
    if (failed(isAll))
      return signalPassFailure();
    auto checkSpill = [&](Operation *op) -> WalkResult {
      auto moved = op->getAttrOfType<DictionaryAttr>(kAssignmentAttr);
      if (!moved || !isWorkgroupSpace(moved.get("space")))
        return WalkResult::advance();
      return emitError(op->getLoc(),
                       "hazards=all cannot order the accesses to a workspace, "
                       "so a kernel that spills needs barriers of its own");
    };
    if (*isAll && top->walk(checkSpill).wasInterrupted())
      return signalPassFailure();
    std::vector<Insertion> insertions;
    for (Attribute space : getPlannedSpaces(top)) {
      const ModuleAnalysis *module = getAnalysis<AnalysisCache>().get(space);
      if (!module ||
          (*isAll && isWorkgroupSpace(space) &&
           failed(checkWritesArePlanned(*module))) ||
          failed(findInsertions(*module, readExtents, {*isAll}, insertions)))
        return signalPassFailure();
    }
    if (insertions.empty())
      markAllAnalysesPreserved();
    for (auto [before, kind, queue, commits] : insertions) {
      OpBuilder builder(before);
      if (kind == Sync::Wait) {
        for (Operation *op :
             createDrain(builder, before->getLoc(), queue, commits))
          op->setAttr(kInsertedAttr, builder.getUnitAttr());
        addRemark(RemarkKind::RemarkAnalysis, "Wait", before->getLoc(),
                  before->getParentOp(), "added a wait before this op");
        continue;
      }
      create(builder, before->getLoc(), kind)
          ->setAttr(kInsertedAttr, builder.getUnitAttr());
      bool isBarrier = kind == Sync::Barrier;
      ++(isBarrier ? statistics::barriers : statistics::fences);
      addRemark(RemarkKind::RemarkAnalysis, isBarrier ? "Barrier" : "Fence",
                before->getLoc(), before->getParentOp(),
                isBarrier ? "added a barrier before this op"
                          : "added a proxy fence before this op");
    }
  }
};

} // namespace
