//===- AllocationAnalysis.cpp - Ask about a plan --------------------------===//

#include "smem/Analysis/AllocationAnalysis.h"

#include "smem/Analysis/Interference.h"
#include "smem/Analysis/RecordedPlan.h"
#include "smem/Describe/Description.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Spaces.h"
#include "smem/Models/Targets.h"
#include "smem/Models/Unplanned.h"
#include "smem/Planner/Request.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace smem;

struct AllocationAnalysis::Impl : DescriptionSource {
  Impl(Attribute space, AllocationOptions options)
      : model(space), options(std::move(options)) {}

  std::unique_ptr<ModuleAnalysis> analyze(Model &with, Operation *top) const {
    return ModuleAnalysis::build(with, top, AnalysisScope::Module,
                                 options.addsWaits);
  }

  LogicalResult build(Operation *top) {
    // `smem-allocate` may have relied on them.
    options.addsWaits |= containsOp(
        top, [](Operation *op) { return op->hasAttr(kArenaSizeAttr); });
    module = analyze(model, top);
    if (!module)
      return failure();
    functions = module->getFunctions().getInTextOrder();
    auto hasPlan = [](const Function *function) {
      return function->op->hasAttr(kArenaSizeAttr) &&
             !function->op->hasAttr(kLoweredAttr);
    };
    isRecorded = !functions.empty() &&
                 llvm::all_of(module->getFunctions().getRoots(), hasPlan);
    if (!isRecorded && llvm::any_of(functions, hasPlan))
      emitWarning(top->getLoc(), "only some kernels have a plan, so all are "
                                 "taken as smem-allocate would plan them");
    options.keepsProblems = true;
    options.enforcesLimit = false;
    if (failed(isRecorded ? read() : keep(allocate(*module, options))) ||
        failed(findBarriers(top)))
      return failure();
    Surroundings surroundings(model);
    for (const Function *root : module->getFunctions().getRoots()) {
      AllocationOptions own = getOptions(*root);
      if (std::optional<int64_t> limit = own.getLimit())
        fits &=
            surroundings.layOut(root->op, allocation.at(root).size, own.target)
                .fits(*limit);
    }
    for (const Function *function : functions)
      for (const PlacedBuffer &buffer : getAllPlaced(*function))
        buffersOf[buffer.site->op].push_back(buffer);
    return success();
  }

  AllocationOptions getOptions(const Function &function) const override {
    AllocationOptions own = options;
    if (isRecorded && !options.target) {
      own.target = getRecordedTarget(function.op);
      if (!options.capacity)
        own.capacity = getRecordedCapacity(function.op);
    }
    return getOptionsFor(function.op, model.getSpace(), own);
  }

  LogicalResult keep(FailureOr<Allocation> made) {
    if (succeeded(made))
      allocation = std::move(*made);
    return made;
  }

  /// Lifetimes and bounds are found anew, so stale attributes prove nothing.
  LogicalResult read() {
    const Function &first = *functions.front();
    bool hasOwnTargets = getStrictestTarget(first.op) != nullptr;
    if (failed(keep(placeSmallest(*module,
                                  hasOwnTargets ? options : getOptions(first),
                                  /*isSizeOnly=*/true))))
      return failure();
    for (const Function *function : functions) {
      FailureOr<std::vector<Extent>> extents =
          readExtents(module->get(*function));
      if (failed(extents))
        return failure();
      FunctionAllocation &own = allocation[function];
      own.extents = std::move(*extents);
      own.size = getArenaSize(function->op);
      own.leastSize = std::min(own.leastSize, own.size);
    }
    return success();
  }

  /// Our own model is blind to the barriers of an earlier run. Where there are
  /// some, it takes a second look to see which are still missing.
  LogicalResult findBarriers(Operation *top) {
    Model whole(model.getSpace());
    top->walk([&](Operation *op) {
      if (!op->hasAttr(kInsertedAttr) || !getFunctionOf(op))
        return;
      OpEffects effects = whole.getEffects(op);
      if (effects.sync == Sync::Barrier || effects.sync == Sync::ProxyFence)
        added.push_back({op, effects.sync});
      else if (!effects.async.empty() &&
               effects.async[0].kind == AsyncEvent::Kind::WaitGroups)
        added.push_back({op, Sync::Wait, effects.async[0].queue});
    });
    numPresent = added.size();
    std::unique_ptr<ModuleAnalysis> seeing;
    if (numPresent != 0 && !(seeing = analyze(whole, top)))
      return failure();
    auto getExtents = [&](const FunctionAnalysis &of) {
      return FailureOr<std::vector<Extent>>(
          allocation.at(getPlanned(of.function.op)).extents);
    };
    return findInsertions(seeing ? *seeing : *module, getExtents, {}, added);
  }

  SmallVector<PlacedBuffer> getAllPlaced(const Function &function) const {
    SmallVector<PlacedBuffer> buffers;
    for (auto [number, buffer] :
         llvm::enumerate(module->get(function).uses.buffers))
      if (buffer.isLocal)
        buffers.push_back(getPlaced(function, number));
    return buffers;
  }

  /// Null if no planned function holds `op`.
  const Function *getFunctionOf(Operation *op) const {
    return getPlanned(model.getFunctionOf(op));
  }

  const Function *getPlanned(Operation *function) const {
    const Function *found = module->getFunctions().lookup(function);
    return allocation.contains(found) ? found : nullptr;
  }

  PlacedBuffer getPlaced(const Function &function, unsigned number) const {
    const Buffer &buffer = module->get(function).uses.buffers[number];
    Extent extent = allocation.at(&function).extents[number];
    return {buffer.site, function.op, extent.begin, extent.end - extent.begin,
            buffer.alignment};
  }

  AuthorsModel model;
  AllocationOptions options;
  std::unique_ptr<ModuleAnalysis> module;
  SmallVector<const Function *> functions;
  Allocation allocation;
  /// Those that the IR has come first.
  std::vector<Insertion> added;
  size_t numPresent = 0;
  DenseMap<Operation *, SmallVector<PlacedBuffer, 1>> buffersOf;
  bool isRecorded = false;
  bool fits = true;
};

/// Without our models of upstream ops, a plan would be wrong in silence.
static LogicalResult prepareContext(Location loc) {
  DialectRegistry models;
  registerUpstreamModels(models);
  if (!models.isSubsetOf(loc.getContext()->getDialectRegistry()))
    return emitError(loc, "this context lacks the models of upstream ops; call "
                          "smem::registerDialects");
  loc.getContext()->loadDialect<gpu::GPUDialect>();
  return success();
}

AllocationAnalysis::AllocationAnalysis(Operation *top,
                                       AllocationOptions options,
                                       Attribute space) {
  MLIRContext *context = top->getContext();
  if (failed(prepareContext(top->getLoc())))
    return;
  space =
      space ? canonicalizeSpace(context, space) : getWorkgroupSpace(context);
  if (failed(checkPlannable(top, options, space)))
    return;
  impl = std::make_unique<Impl>(space, std::move(options));
  if (failed(impl->build(top)))
    impl.reset();
}

AllocationAnalysis::AllocationAnalysis(AllocationAnalysis &&) noexcept =
    default;
AllocationAnalysis::~AllocationAnalysis() = default;

bool AllocationAnalysis::isRecorded() const { return impl && impl->isRecorded; }
bool AllocationAnalysis::fits() const { return impl && impl->fits; }

std::optional<PlacedBuffer> AllocationAnalysis::getBuffer(Value value) const {
  if (!impl)
    return std::nullopt;
  // A launch places the buffer that it captures.
  for (const PlacedBuffer &buffer : getBuffersOf(value.getDefiningOp()))
    if (buffer.site->value == value && impl->model.isLaunch(buffer.function))
      return buffer;
  Operation *parent = value.getParentRegion()->getParentOp();
  const Function *function = impl->model.isFunction(parent)
                                 ? impl->getPlanned(parent)
                                 : impl->getFunctionOf(parent);
  if (!function)
    return std::nullopt;
  const BufferUses &uses = impl->module->get(*function).uses;
  llvm::SmallDenseSet<unsigned, 2> buffers;
  for (unsigned alias : uses.aliases.lookup(value))
    buffers.insert_range(uses.getBuffers(alias));
  if (buffers.size() != 1 || !uses.buffers[*buffers.begin()].isLocal)
    return std::nullopt;
  return impl->getPlaced(*function, *buffers.begin());
}

SmallVector<PlacedBuffer>
AllocationAnalysis::getBuffersOf(Operation *op) const {
  return impl ? impl->buffersOf.lookup(op) : SmallVector<PlacedBuffer, 1>();
}

SmallVector<PlacedBuffer>
AllocationAnalysis::getBuffersIn(Operation *function) const {
  const Function *own = impl ? impl->getPlanned(function) : nullptr;
  return own ? impl->getAllPlaced(*own) : SmallVector<PlacedBuffer>();
}

/// A buffer is live at `op` if its lifetime meets each of these. An op without
/// a node has what is live on both sides of it.
static SmallVector<solver::Interval, 2>
getTimes(const FunctionAnalysis &analysis, Operation *op) {
  const FlowGraph &graph = analysis.graph;
  // The regions of an op that only does arithmetic have no nodes.
  while (!graph.hasStart(op->getBlock()) &&
         op->getParentOp() != analysis.function.op)
    op = op->getParentOp();
  if (!graph.hasStart(op->getBlock()))
    return {{0, 0}};
  auto getTimesOf = [&](unsigned first, unsigned last) {
    solver::Interval times{analysis.divergent.getEndTime(), 0};
    for (unsigned node = first; node <= last; ++node) {
      int64_t time = analysis.divergent.getTime(node);
      times = {std::min(times.lower, time), std::max(times.upper, time + 1)};
    }
    return times;
  };
  if (graph.hasSpan(op))
    return {std::apply(getTimesOf, graph.getSpan(op))};
  Operation *before = op;
  while (before && !graph.hasSpan(before))
    before = before->getPrevNode();
  unsigned node =
      before ? graph.getSpan(before).second : graph.getStart(op->getBlock());
  unsigned next = std::min(node + 1, graph.size() - 1);
  return {getTimesOf(node, node), getTimesOf(next, next)};
}

SmallVector<PlacedBuffer>
AllocationAnalysis::getLiveBuffers(Operation *op) const {
  const Function *function = impl ? impl->getFunctionOf(op) : nullptr;
  if (!function)
    return {};
  SmallVector<solver::Interval, 2> times =
      getTimes(impl->module->get(*function), op);
  SmallVector<PlacedBuffer> buffers;
  for (auto [number, lifetime] :
       llvm::enumerate(impl->allocation.at(function).lifetimes))
    if (llvm::all_of(times, [&lifetime = lifetime](solver::Interval time) {
          return intersect(time, lifetime);
        }))
      buffers.push_back(impl->getPlaced(*function, number));
  return buffers;
}

int64_t AllocationAnalysis::getFrameSize(Operation *function) const {
  const Function *own = impl ? impl->getPlanned(function) : nullptr;
  return own ? impl->allocation.at(own).size : 0;
}

int64_t AllocationAnalysis::getLowerBound(Operation *function) const {
  const Function *own = impl ? impl->getPlanned(function) : nullptr;
  return own ? impl->allocation.at(own).lowerBound : 0;
}

ArrayRef<Insertion> AllocationAnalysis::getMissingBarriers() const {
  if (!impl)
    return {};
  return ArrayRef(impl->added).drop_front(impl->numPresent);
}

void AllocationAnalysis::describe(report::Report &report) const {
  if (impl)
    describePlan(*impl->module, impl->allocation, impl->added, *impl, report);
}
