//===- InsertBarriers.cpp - The smem-insert-barriers pass -----------------===//

#include "smem/Analysis/Barriers.h"
#include "smem/Analysis/RecordedPlan.h"
#include "smem/Analysis/Remarks.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Spaces.h"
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
    if (hazards != "hand-overs" && hazards != "all") {
      emitError(top->getLoc()) << "unknown hazards '" << hazards.getValue()
                               << "'; use hand-overs or all";
      return signalPassFailure();
    }
    auto checkSpill = [&](Operation *op) -> WalkResult {
      auto moved = op->getAttrOfType<DictionaryAttr>(kAssignmentAttr);
      if (!moved || !isWorkgroupSpace(moved.get("space")))
        return WalkResult::advance();
      return emitError(op->getLoc(),
                       "hazards=all cannot order the accesses to a workspace, "
                       "so a kernel that spills needs barriers of its own");
    };
    if (hazards == "all" && top->walk(checkSpill).wasInterrupted())
      return signalPassFailure();
    std::vector<Insertion> insertions;
    for (Attribute space : getPlannedSpaces(top)) {
      Model model(space);
      auto module = ModuleAnalysis::build(model, top);
      if (!module || failed(findInsertions(*module, readExtents,
                                           {hazards == "all"}, insertions)))
        return signalPassFailure();
    }
    for (auto [before, kind] : insertions) {
      OpBuilder builder(before);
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
