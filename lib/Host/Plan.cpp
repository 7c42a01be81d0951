//===- Plan.cpp - Place the buffers of host functions ---------------------===//

#include "Origins.h"

#include "smem/Analysis/Interference.h"
#include "smem/Describe/Description.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Sizes.h"
#include "smem/Verify/Verify.h"

#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace smem;
using namespace smem::host;

/// Whether `alloc` gets a place of a fixed size. A loose bound would ask for
/// memory that no run needs.
static bool isBounded(memref::AllocOp alloc) {
  constexpr uint64_t kMaxBoundedElements = uint64_t{1} << 28;
  if (alloc.getDynamicSizes().empty())
    return true;
  uint64_t elements = 1;
  for (OpFoldResult size : alloc.getMixedSizes()) {
    auto value = dyn_cast<Value>(size);
    std::optional<int64_t> bound =
        value ? getUpperBound(value) : getConstantIntValue(size);
    if (!bound)
      return false;
    elements = llvm::SaturatingMultiply<uint64_t>(elements,
                                                  std::max<int64_t>(*bound, 0));
  }
  return elements <= kMaxBoundedElements;
}

namespace {

/// Has the sites of one slab. A buffer without a bound is checked at one size,
/// since nothing that is proven about it depends on that.
class SlabModel : public HostModel {
public:
  SlabModel(MLIRContext *context, ArrayRef<memref::AllocOp> buffers)
      : HostModel(context), managed(llvm::from_range, buffers) {}

  LogicalResult getSites(Operation *op, SmallVectorImpl<Site> &sites) override {
    auto alloc = dyn_cast<memref::AllocOp>(op);
    if (!managed.contains(alloc))
      return success();
    Site &site = sites.emplace_back(
        Site{Site::Kind::Allocation, op, op->getLoc(), alloc.getResult()});
    // A task's own buffers last from its start.
    site.reallocates = !op->getParentOfType<async::ExecuteOp>();
    site.alignment = std::max(
        static_cast<int64_t>(
            alloc.getAlignment().value_or(kDefaultBufferAlignment)),
        getElementLayout(alloc.getType().getElementType(), op)->alignment);
    FailureOr<int64_t> size =
        isBounded(alloc)
            ? getSpanInBytes(alloc.getType(), alloc.getDynamicSizes(), {}, op,
                             op->getLoc())
            : site.alignment;
    site.size = size.value_or(0);
    return success(succeeded(size) &&
                   succeeded(verifyAlignment(site.alignment,
                                             [&] { return op->emitError(); })));
  }

  /// Only a write of the whole buffer covers one of unknown size.
  std::optional<Footprint> getFootprint(Operation *op, Value buffer) override {
    std::optional<Footprint> footprint = Model::getFootprint(op, buffer);
    auto type =
        footprint ? dyn_cast<MemRefType>(footprint->root.getType()) : nullptr;
    return type && type.hasStaticShape() && isStatic ? footprint : std::nullopt;
  }

  bool isStatic = true;

private:
  bool lastsThroughTask(Value buffer) const override {
    return managed.contains(buffer.getDefiningOp<memref::AllocOp>());
  }

  DenseSet<memref::AllocOp> managed;
};

class FunctionPlanner {
public:
  FunctionPlanner(func::FuncOp function, const Borrowers &borrowers,
                  const Options &options)
      : function(function), borrowers(borrowers), options(options) {}

  FailureOr<FunctionPlan> run() {
    if (failed(makeManageable(function, borrowers, options)))
      return failure();
    FailureOr<Origins> origins =
        Origins::find(function, borrowers, options.managesOutputs);
    if (failed(origins))
      return failure();
    SmallVector<memref::AllocOp> intermediates;
    SmallVector<memref::AllocOp> outputs;
    for (const Origin &origin : origins->allocations) {
      if (origin.category == Category::Heap)
        emitWarning(origin.alloc->getLoc())
            << "this buffer stays on the heap: " << origin.reason;
      else if (origin.category == Category::Intermediate)
        intermediates.push_back(origin.alloc);
      else if (options.managesOutputs)
        outputs.push_back(origin.alloc);
    }

    FunctionPlan plan{function};
    if (failed(planIntermediates(intermediates, plan.slabs.emplace_back())) ||
        (options.managesOutputs &&
         failed(planOutputs(outputs, plan.slabs.emplace_back()))))
      return failure();
    for (Operation *free : origins->deadFrees)
      free->erase();
    DenseSet<Value> managed;
    for (memref::AllocOp alloc :
         llvm::concat<memref::AllocOp>(intermediates, outputs))
      managed.insert(alloc);
    for (const auto &[value, buffer] : origins->unfreed)
      if (!managed.contains(value))
        deallocate(buffer);

    addSlab(function, plan.slabs[0], intermediates, "intermediates");
    if (options.managesOutputs) {
      addSlab(function, plan.slabs[1], outputs, "outputs");
      // A result is now part of an argument.
      for (unsigned position : llvm::seq(function.getNumResults()))
        function.removeResultAttr(
            position, StringAttr::get(function.getContext(), "llvm.noalias"));
    }
    return plan;
  }

private:
  LogicalResult solve(Slab &slab, solver::Problem problem,
                      ArrayRef<memref::AllocOp> buffers) {
    std::vector<std::string> ids;
    for (auto [entry, alloc] : llvm::zip(problem.buffers, buffers)) {
      ids.push_back(std::to_string(ids.size()));
      slab.locations.push_back(describeLocation(alloc->getLoc()));
      slab.alignment = std::max(slab.alignment, entry.alignment);
      slab.isDynamic |= !isBounded(alloc);
    }
    slab.table = solver::makeTable(std::move(problem), std::move(ids));
    slab.options = {options.strategy, options.effort};
    if (std::optional<solver::Error> error = slab.solve())
      return function.emitError(error->message);
    if (slab.solution.peak > kMaxBytes)
      return function.emitError("the slab is over the limit of 2^40 bytes");
    return success();
  }

  LogicalResult forgetDynamicSizes(Slab &slab,
                                   ArrayRef<memref::AllocOp> buffers) {
    for (auto [entry, alloc] : llvm::zip(slab.table.problem.buffers, buffers))
      entry.size = isBounded(alloc) ? entry.size : 0;
    return success(!slab.isDynamic || !slab.solve());
  }

  /// The verifier reads annotations, which are removed afterwards.
  LogicalResult verify(SlabModel &model, const FunctionAnalysis &analysis,
                       const Slab &slab) {
    Builder builder(function);
    for (auto [buffer, offset] :
         llvm::zip(analysis.uses.buffers, slab.solution.offsets))
      annotate(*buffer.site, offset);
    function->setAttr(kArenaSizeAttr,
                      builder.getI64IntegerAttr(slab.solution.peak));
    function->setAttr(kSpaceAttr, model.getSpace());
    // Only this function has a plan, so it is checked in a module of its own.
    OwningOpRef<ModuleOp> alone = ModuleOp::create(function.getLoc());
    Operation *next = function->getNextNode();
    Block *home = function->getBlock();
    alone->getOperation()->setAttrs(home->getParentOp()->getAttrDictionary());
    function->moveBefore(alone->getBody(), alone->getBody()->end());
    for (auto callee : home->getOps<func::FuncOp>())
      if (callee.isExternal())
        alone->push_back(callee.clone());
    LogicalResult result = verifyPlans(model, *alone);
    function->moveBefore(home, next ? next->getIterator() : home->end());
    function->removeAttr(kArenaSizeAttr);
    function->removeAttr(kSpaceAttr);
    return result;
  }

  /// Puts `buffers` in the order of the slab.
  LogicalResult planIntermediates(SmallVector<memref::AllocOp> &buffers,
                                  Slab &slab) {
    TaskKeys keys(function);
    SlabModel model(function.getContext(), buffers);
    model.isStatic = llvm::all_of(buffers, isBounded);
    auto module =
        ModuleAnalysis::build(model, function, AnalysisScope::Function);
    if (!module)
      return failure();
    const FunctionAnalysis &analysis = module->get(function);
    solver::Problem problem = Interference(analysis).problem;
    buffers.clear();
    for (const Buffer &buffer : analysis.uses.buffers)
      buffers.push_back(cast<memref::AllocOp>(buffer.site->op));
    return success(succeeded(solve(slab, std::move(problem), buffers)) &&
                   succeeded(verify(model, analysis, slab)) &&
                   succeeded(forgetDynamicSizes(slab, buffers)));
  }

  /// All of them are needed at the end.
  LogicalResult planOutputs(ArrayRef<memref::AllocOp> buffers, Slab &slab) {
    SlabModel model(function.getContext(), buffers);
    solver::Problem problem;
    for (memref::AllocOp alloc : buffers) {
      SmallVector<Site, 1> sites;
      if (failed(model.getSites(alloc, sites)))
        return failure();
      problem.buffers.push_back({sites[0].size, sites[0].alignment, {{0, 1}}});
    }
    return success(succeeded(solve(slab, std::move(problem), buffers)) &&
                   succeeded(forgetDynamicSizes(slab, buffers)));
  }

  func::FuncOp function;
  const Borrowers &borrowers;
  const Options &options;
};

} // namespace

static LogicalResult checkPlannable(func::FuncOp function) {
  auto check = [](Operation *op) -> WalkResult {
    if (isa<gpu::LaunchOp>(op))
      return op->emitError("a host plan cannot see into a launch; run "
                           "gpu-kernel-outlining first");
    if (llvm::any_of(
            llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()),
            llvm::IsaPred<TensorType>))
      return op->emitError("this op still has tensors; use smem-host-pipeline, "
                           "which bufferizes first");
    return WalkResult::advance();
  };
  return failure(function.walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

static bool hasSlab(func::FuncOp function) {
  return llvm::any_of(
      llvm::seq(function.getNumArguments()),
      [&](unsigned index) { return function.getArgAttr(index, kSlabAttr); });
}

FailureOr<std::vector<FunctionPlan>> host::plan(ModuleOp module,
                                                const Options &options) {
  if (!llvm::is_contained(solver::getStrategyNames(), options.strategy))
    return emitError(module.getLoc())
           << "unknown strategy '" << options.strategy << "'";
  if (Operation *known = module.lookupSymbol(kOverflowSymbol);
      known && !known->hasAttr("llvm.emit_c_interface"))
    return known->emitError("this name is reserved for planned functions");
  if (failed(inlineCalls(module)))
    return failure();
  auto functions = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return !function.isExternal() && !hasSlab(function);
      });
  for (func::FuncOp function : functions)
    if (failed(checkPlannable(function)))
      return failure();
  dropDistinctObjects(module);
  FailureOr<Borrowers> borrowers = findBorrowers(module);
  if (failed(borrowers))
    return failure();
  SymbolTableCollection symbols;
  SymbolUserMap users(symbols, module);
  std::vector<FunctionPlan> plans;
  for (func::FuncOp function : functions) {
    if (!users.useEmpty(function)) {
      if (containsOp(function, llvm::IsaPred<memref::AllocOp>))
        emitWarning(function.getLoc(),
                    "this function's buffers stay on the heap, "
                    "since it is recursive or cannot be inlined");
      if (failed(deallocateAll(function, *borrowers)))
        return failure();
      continue;
    }
    FailureOr<FunctionPlan> plan =
        FunctionPlanner(function, *borrowers, options).run();
    if (failed(plan))
      return failure();
    plans.push_back(std::move(*plan));
  }
  return plans;
}
