//===- Lower.cpp - The smem-lower pass ------------------------------------===//

#include "Rewrites.h"
#include "smem/Analysis/AnalysisCache.h"
#include "smem/Analysis/RecordedPlan.h"
#include "smem/Describe/Remarks.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/Copies.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Scratch.h"
#include "smem/Models/Spaces.h"
#include "smem/Models/Targets.h"
#include "smem/Planner/BlockShapes.h"
#include "smem/Transforms/Passes.h"
#include "smem/Verify/Verdict.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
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
    if (!function || (!function->hasAttr(kLoweredAttr) &&
                      (getPlannedSpace(function) ||
                       llvm::any_of(ops, llvm::IsaPred<JoinOp>))))
      continue;
    auto targets = getAllTargets(function, getRecordedTarget(function));
    lowerCopies(ops, style,
                !targets.empty() &&
                    llvm::all_of(targets, std::mem_fn(&Target::hasCpAsync)));
  }
}

/// Other modules may have been linked to the definition of a public global.
static void removeGlobal(Operation *op, bool isUsed) {
  auto global = dyn_cast<memref::GlobalOp>(op);
  if (!isUsed && !(global && global.isPublic() && !global.isExternal() &&
                   isa<gpu::GPUModuleOp>(op->getParentOp())))
    return op->erase();
  for (StringRef name : {kOffsetAttr, kSizeAttr, kPinnedOffsetAttr})
    op->removeDiscardableAttr(name);
}

namespace {

/// Lowers the plan for one space.
class SpaceLowering {
public:
  SpaceLowering(Operation *top, const ModuleAnalysis &module)
      : top(top), module(module), model(module.getModel()), surroundings(model),
        arenas(surroundings, symbols) {}

  /// Does all that can fail, and changes no IR.
  LogicalResult prepare() {
    if (failed(checkBlockShapes(module)))
      return failure();
    for (const Function *function : module.getFunctions().getCalleesFirst()) {
      const FunctionAnalysis &analysis = module.get(*function);
      FailureOr<std::vector<Extent>> extents = readExtents(analysis);
      if (failed(extents) || failed(checkReplaceable(analysis)))
        return failure();
      Partition own = partition(analysis, *extents, partitions, surroundings);
      if (own.isOneToOne && function->isRoot && mayKeepPromises(function->op))
        unshared.insert(function->op);
      if (own.needsOrder)
        needOrder.insert(function->op);
      partitions[function] = std::move(own);
      plans[function] = std::move(*extents);
      for (const Buffer &buffer : analysis.uses.buffers) {
        hasEscapes |= buffer.escapes;
        if (buffer.site && buffer.site->kind == Site::Kind::Global)
          globals.insert(buffer.site->op);
      }
    }
    if (failed(arenas.prepare(module, top)))
      return failure();
    groups = GroupLowering::prepare(module, surroundings.getLinkage());
    return groups;
  }

  void apply(HostCopies style) {
    DenseSet<Operation *> stillUsed = separateExports(module, arenas, symbols);
    SmallVector<BlockArgument> parameters;
    for (const auto &[function, extents] : plans) {
      parameters.append(
          replaceBuffers(module, *function, extents, partitions, arenas));
      markLowered(function->op);
    }
    arenas.finish(top);
    if (isWorkgroupSpace(model.getSpace()))
      lowerOpsWithoutScratch(top);
    lowerAllCopies(model, top, style);
    groups->apply();
    for (Operation *global : globals)
      removeGlobal(global, stillUsed.contains(global));
    // The first model knows the symbols as they were.
    Model lowered(model.getSpace());
    llvm::SetVector<Operation *> planned;
    for (const auto &plan : llvm::reverse(plans))
      planned.insert(plan.first->op);
    dropAliasingPromises(lowered, top, planned, unshared, hasEscapes);
    markConvergent(lowered, planned.getArrayRef());
    propagateConstantArguments(lowered, top, parameters, needOrder);
  }

private:
  /// `llvm.noalias` would let LLVM move accesses past a barrier that we added,
  /// and all names of dynamic memory become one object.
  bool mayKeepPromises(Operation *root) {
    auto isInTheWay = [&](Operation *op) {
      return op->hasAttr(kInsertedAttr) || surroundings.takesDynamicMemory(op);
    };
    return model.isKernel(root) &&
           llvm::none_of(surroundings.getLinkage().getReached(root),
                         [&](Operation *function) {
                           return containsOp(function, isInTheWay);
                         });
  }

  static void markLowered(Operation *function) {
    function->removeAttr(kPlacesAttr);
    function->removeAttr(kRingsAttr);
    if (function->removeAttr(kAssignmentAttr))
      function->walk([](Operation *op) { op->removeAttr(kHomeAttr); });
    if (!function->hasAttr(kArenaSizeAttr))
      return;
    function->setAttr(kLoweredAttr, UnitAttr::get(function->getContext()));
    ++statistics::functionsLowered;
    addRemark(RemarkKind::RemarkPassed, "Lowered", function->getLoc(), function,
              "the buffers are now views", {{"bytes", getArenaSize(function)}});
  }

  Operation *top;
  const ModuleAnalysis &module;
  Model &model;
  Surroundings surroundings;
  SymbolTableCollection symbols;
  Arenas arenas;
  llvm::MapVector<const Function *, std::vector<Extent>> plans;
  Partitions partitions;
  DenseSet<Operation *> unshared;
  DenseSet<Operation *> needOrder;
  llvm::SetVector<Operation *> globals;
  FailureOr<GroupLowering> groups;
  bool hasEscapes = false;
};

struct LowerPass : smem::impl::SmemLowerBase<LowerPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<LLVM::LLVMDialect>();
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
    if (failed(lower(*style)))
      signalPassFailure();
  }

  /// Everything that can fail comes before the first change.
  LogicalResult lower(HostCopies style) {
    Operation *top = getOperation();
    SmallVector<Attribute, 1> spaces = getPlannedSpaces(top);
    std::optional<SpaceLowering> lowering;
    auto &cache = getAnalysis<AnalysisCache>();
    auto prepare = [&](Attribute space) {
      const ModuleAnalysis *module = cache.get(space);
      return module && succeeded(lowering.emplace(top, *module).prepare());
    };
    if (!llvm::all_of(llvm::reverse(spaces), prepare))
      return failure();
    if (!spaces.empty() && !getAnalysis<Verdict>().isAccepted)
      return failure();
    for (Attribute space : spaces) {
      if (space != spaces.front() && !prepare(space))
        return failure();
      lowering->apply(style);
      cache.invalidate();
    }
    return success();
  }
};

} // namespace
