//===- Allocate.cpp - The smem-allocate pass ------------------------------===//

#include "Allocate.h"
#include "smem/Describe/Doubts.h"
#include "smem/Describe/Remarks.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Spaces.h"
#include "smem/Planner/BlockShapes.h"
#include "smem/Planner/Request.h"
#include "smem/Report/Assumptions.h"
#include "smem/Transforms/Passes.h"

namespace smem {
#define GEN_PASS_DEF_SMEMALLOCATE
#include "smem/Transforms/Passes.h.inc"
} // namespace smem

using namespace mlir;
using namespace smem;

static void setOrRemove(Operation *op, StringRef name, Attribute value) {
  if (value)
    op->setDiscardableAttr(name, value);
  else
    op->removeDiscardableAttr(name);
}

/// Only remarks need them, and they take as long as the plan.
static ModuleDoubts findDoubtsForRemarks(const ModuleAnalysis &module,
                                         const Allocation &allocation,
                                         const AllocationOptions &options) {
  ModuleDoubts all;
  Attribute space = module.getModel().getSpace();
  Location anywhere = UnknownLoc::get(space.getContext());
  if (!isRemarkWanted(RemarkKind::RemarkPassed, anywhere) &&
      !isRemarkWanted(RemarkKind::RemarkMissed, anywhere))
    return all;
  for (const Function *function : module.getFunctions().getCalleesFirst()) {
    FunctionDoubts own =
        findDoubts(module.get(*function), allocation.at(function),
                   getOptionsFor(function->op, space, options), all);
    all[function] = std::move(own);
  }
  return all;
}

static void tellAbout(const ModuleAnalysis &module,
                      const Allocation &allocation,
                      const AllocationOptions &options) {
  ModuleDoubts allDoubts = findDoubtsForRemarks(module, allocation, options);
  for (const Function *function : module.getFunctions().getInTextOrder()) {
    const FunctionAllocation &own = allocation.at(function);
    Operation *op = function->op;
    for (auto [buffer, extent] :
         llvm::zip(module.get(*function).uses.buffers, own.extents)) {
      if (!buffer.isLocal || buffer.callee)
        continue;
      int64_t size = extent.end - extent.begin;
      ++statistics::buffers;
      statistics::bufferBytes += size;
      addRemark(RemarkKind::RemarkAnalysis, "Buffer", buffer.site->loc, op,
                "placed a buffer", {{"offset", extent.begin}, {"size", size}});
      if (StringRef why = explainAssumption(buffer); !why.empty())
        addRemark(RemarkKind::RemarkMissed, "Doubt", buffer.site->loc, op, why,
                  {{"size", size}});
    }
    if (!function->isRoot)
      continue;
    ArrayRef<Doubt> doubts = allDoubts[function].doubts;
    for (const Doubt &doubt : doubts)
      addRemark(RemarkKind::RemarkMissed, "Assumption", doubt.op->getLoc(), op,
                "bytes are lost to " + report::explain(doubt.assumption),
                {{"bytes_without", doubt.bytesWithout}});
    bool isAtBound = own.size == own.lowerBound;
    ++statistics::kernels;
    statistics::kernelsProvenLeast += isAtBound;
    statistics::arenaBytes += own.size;
    addRemark(RemarkKind::RemarkPassed, "Planned", op->getLoc(), op,
              isAtBound && doubts.empty() ? "the arena is proven least"
                                          : "the arena is not proven least",
              {{"bytes", own.size}, {"lower_bound", own.lowerBound}});
  }
}

namespace {

class Annotator {
public:
  Annotator(const ModuleAnalysis &module, const Allocation &allocation,
            StringRef target, const AllocationOptions &options)
      : module(module), allocation(allocation),
        space(module.getModel().getSpace()), builder(space.getContext()),
        target(target), options(options) {}

  void run() {
    for (const Function *root : module.getFunctions().getRoots())
      for (const Buffer &buffer : module.get(*root).uses.buffers)
        if (buffer.site && buffer.site->kind == Site::Kind::Global)
          ++numRoots[buffer.site];
    for (const Function *function : module.getFunctions().getCalleesFirst()) {
      if (!function->usesSpace && !function->isRoot)
        continue;
      annotateBuffers(*function);
      annotateFunction(*function);
    }
  }

private:
  void annotateBuffers(const Function &function) {
    for (const Node &node : function.graph)
      if (node.facts && node.facts->call && node.op->hasAttr(kOffsetAttr))
        for (StringRef name : {kOffsetAttr, kSizeAttr})
          node.op->removeDiscardableAttr(name);

    SmallVector<NamedAttribute> places;
    for (auto [buffer, extent] : llvm::zip(module.get(function).uses.buffers,
                                           allocation.at(&function).extents)) {
      if (!buffer.site)
        continue;
      Site site = *buffer.site;
      bool isGlobal = site.kind == Site::Kind::Global;
      if (!buffer.isLocal) {
        // Callees come first, so a root finds the name there.
        if (!isGlobal && outliving.insert(buffer.site).second) {
          annotate(site, std::nullopt);
          setPlaceName(site, "buffer#" + std::to_string(outliving.size()));
        }
      } else if (numRoots.lookup(buffer.site) > 1 ||
                 outliving.contains(buffer.site)) {
        annotate(site, std::nullopt);
        places.emplace_back(*getPlaceName(site),
                            builder.getI64IntegerAttr(extent.begin));
      } else {
        site.size = extent.end - extent.begin;
        annotate(site, extent.begin);
        if (getPlaceName(site))
          setPlaceName(site, "");
      }
    }
    setOrRemove(function.op, kPlacesAttr,
                places.empty() ? nullptr : builder.getDictionaryAttr(places));
  }

  void annotateFunction(const Function &function) {
    const FunctionAllocation &own = allocation.at(&function);
    Operation *op = function.op;
    op->setDiscardableAttr(kArenaSizeAttr, builder.getI64IntegerAttr(own.size));
    op->setDiscardableAttr(kLowerBoundAttr,
                           builder.getI64IntegerAttr(own.lowerBound));
    // Of a chip that the table lacks, only the limit can be recorded.
    AllocationOptions applied = getOptionsFor(op, space, options);
    StringRef chip = target.empty() && applied.target
                         ? StringRef(applied.target->name)
                         : target;
    Attribute name = lookupTarget(chip) ? builder.getStringAttr(chip) : nullptr;
    std::optional<int64_t> capacity =
        name ? applied.capacity : applied.getLimit();
    Attribute bytes = capacity ? builder.getI64IntegerAttr(*capacity) : nullptr;
    setOrRemove(op, kTargetAttr, name ? name : bytes);
    setOrRemove(op, kCapacityAttr, name ? bytes : nullptr);
    setOrRemove(op, kSpaceAttr, isWorkgroupSpace(space) ? nullptr : space);
    op->removeDiscardableAttr(kLoweredAttr);
  }

  const ModuleAnalysis &module;
  const Allocation &allocation;
  Attribute space;
  Builder builder;
  StringRef target;
  const AllocationOptions &options;
  /// For each global, how many roots place it.
  DenseMap<const Site *, unsigned> numRoots;
  DenseSet<const Site *> outliving;
};

} // namespace

/// The globals that keep their identity. They have no offset that a pin could
/// set.
static LogicalResult findUnplannedGlobals(Model &model, Operation *top,
                                          SmallVectorImpl<Operation *> &found) {
  if (!isWorkgroupSpace(model.getSpace()))
    return success();
  SymbolTableCollection symbols;
  top->walk([&](Operation *table) {
    if (table->hasTrait<OpTrait::SymbolTable>())
      for (Attribute name : findLinkedGlobals(model, table))
        found.push_back(
            symbols.lookupSymbolIn(table, cast<SymbolRefAttr>(name)));
  });
  llvm::erase_if(found, [](Operation *op) { return op->hasAttr(kArenaAttr); });
  for (Operation *global : found)
    if (global->hasAttr(kPinnedOffsetAttr))
      return emitError(global->getLoc(),
                       "code outside this module may reach this global, so it "
                       "lies beside the arena and cannot be pinned");
  return success();
}

void smem::annotatePlan(const ModuleAnalysis &module,
                        const Allocation &allocation, StringRef target,
                        const AllocationOptions &options) {
  Annotator(module, allocation, target, options).run();
}

LogicalResult smem::allocateModule(Operation *top, Attribute space,
                                   const AllocationOptions &options,
                                   StringRef target,
                                   const spaces::Options *moves,
                                   StringRef exportFolder,
                                   AnalysisCache *shared) {
  if (moves) {
    OwningOpRef<Operation *> copy =
        spaces::assignSpaces(top, space, options, *moves);
    AllocationOptions after = options;
    after.suggestsSpill = false;
    after.hasSpilled = isWorkgroupSpace(space);
    if (!copy || failed(allocateModule(copy.get(), space, after, target,
                                       nullptr, exportFolder)))
      return failure();
    top->getRegion(0).takeBody(copy.get()->getRegion(0));
    return success();
  }
  AnalysisCache own(top);
  const ModuleAnalysis *module = (shared ? *shared : own).getForPlanning(space);
  if (!module || failed(checkBlockShapes(*module, options.target)))
    return failure();
  SmallVector<Operation *> unplanned;
  if (failed(findUnplannedGlobals(module->getModel(), top, unplanned)))
    return failure();
  if (!exportFolder.empty() &&
      failed(exportProblems(*module, options, exportFolder)))
    return failure();
  FailureOr<Allocation> allocation = allocate(*module, options);
  if (failed(allocation))
    return failure();
  for (Operation *global : unplanned)
    for (StringRef name : {kOffsetAttr, kSizeAttr})
      global->removeDiscardableAttr(name);
  annotatePlan(*module, *allocation, target, options);
  tellAbout(*module, *allocation, options);
  return success();
}

namespace {

struct AllocatePass : smem::impl::SmemAllocateBase<AllocatePass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registerDialects(registry);
    if (spill)
      insertBlockOpDialects(registry);
    if (multiBuffer)
      multibuffer::insertDialects(registry);
  }

  LogicalResult plan() {
    FailureOr<AllocationOptions> options =
        readOptions({target, capacity, strategy, objective, effort, registers},
                    getOperation()->getLoc());
    if (failed(options))
      return failure();
    options->overwrites = overwrites;
    options->suggestsSpill = true;
    Attribute planned = readSpace(space, getOperation()->getLoc());
    if (!planned || failed(checkPlannable(getOperation(), *options, planned)))
      return failure();
    spaces::Options moves{*spaces::Machine::getPreset("gpu")};
    moves.effort = effort;
    if (spill && !isWorkgroupSpace(planned))
      return emitError(getOperation()->getLoc(),
                       "spill is for the workgroup space; "
                       "for another, use smem-assign-spaces");
    if (multiBuffer && !isWorkgroupSpace(planned))
      return emitError(getOperation()->getLoc(),
                       "multi-buffer is for the workgroup space");
    if (!multiBuffer && (maxStages != SmemAllocateOptions().maxStages ||
                         minBlocks != SmemAllocateOptions().minBlocks))
      return emitError(getOperation()->getLoc(),
                       "max-stages and min-blocks need multi-buffer=true");
    if (isWorkgroupSpace(planned) &&
        failed(splitPools(getOperation(), *options, spill)))
      return failure();
    if (multiBuffer && failed(multiBufferModule(
                           getOperation(), *options,
                           {maxStages, minBlocks, /*isPlannedNext=*/true})))
      return failure();
    auto &cache = getAnalysis<AnalysisCache>();
    LogicalResult result =
        allocateModule(getOperation(), planned, *options, target,
                       spill ? &moves : nullptr, exportFolder, &cache);
    if (!spill && cache.isReusable())
      markAnalysesPreserved<AnalysisCache>();
    return result;
  }

  void runOnOperation() override {
    // A kernel may still fail to fit after others have got their rings.
    OwningOpRef<Operation *> before =
        multiBuffer ? getOperation()->clone() : nullptr;
    if (succeeded(plan()))
      return;
    if (before && before.get()->getNumRegions() == 1)
      getOperation()->getRegion(0).takeBody(before.get()->getRegion(0));
    signalPassFailure();
  }
};

} // namespace
