//===- InsertBarriers.cpp - The smem-insert-barriers pass -----------------===//

#include "smem/Analysis/AnalysisCache.h"
#include "smem/Analysis/RecordedPlan.h"
#include "smem/Describe/Remarks.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/Compatibility.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Drains.h"
#include "smem/Models/Spaces.h"
#include "smem/Planner/Barriers.h"
#include "smem/Planner/Request.h"
#include "smem/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace smem {
#define GEN_PASS_DEF_SMEMINSERTBARRIERS
#include "smem/Transforms/Passes.h.inc"
} // namespace smem

using namespace mlir;
using namespace smem;

/// Returns the new ops that are to be marked.
static SmallVector<Operation *, 2> create(const Insertion &insertion) {
  ImplicitLocOpBuilder builder(insertion.before->getLoc(), insertion.before);
  if (insertion.kind == Sync::Barrier)
    return {gpu::BarrierOp::create(builder)};
  if (insertion.kind == Sync::Wait)
    return createDrain(builder, builder.getLoc(), insertion.queue,
                       insertion.commits);
  if (insertion.kind == Sync::ProxyFence)
    return {createProxyFence(builder, builder.getLoc())};
  Value id = arith::ConstantIntOp::create(builder, insertion.namedBarrier, 32);
  Value count = arith::ConstantIntOp::create(builder, insertion.numThreads, 32);
  createNamedBarrier(builder, builder.getLoc(), id, count);
  // Upstream would parse a mark on this op back as a reduction.
  return {};
}

static void insert(const Insertion &insertion) {
  Operation *before = insertion.before;
  for (Operation *op : create(insertion))
    op->setAttr(kInsertedAttr, UnitAttr::get(op->getContext()));
  auto tell = [&](const char *name, StringRef message) {
    addRemark(RemarkKind::RemarkAnalysis, name, before->getLoc(),
              before->getParentOp(), message);
  };
  if (insertion.kind == Sync::Wait) {
    tell("Wait", "added a wait before this op");
  } else if (insertion.kind == Sync::ProxyFence) {
    ++statistics::fences;
    tell("Fence", "added a proxy fence before this op");
  } else {
    ++statistics::barriers;
    tell("Barrier", "added a barrier before this op");
  }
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
    registry.insert<arith::ArithDialect, gpu::GPUDialect, NVVM::NVVMDialect,
                    SmemDialect>();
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
    llvm::for_each(insertions, insert);
  }
};

} // namespace
