//===- Origins.cpp - Where a function's buffers come from and go ----------===//

#include "Origins.h"

#include "smem/Analysis/Instances.h"
#include "smem/Models/Sizes.h"

#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/IR/Dominance.h"

using namespace mlir;
using namespace smem;
using namespace smem::host;

static bool callsBorrower(Operation *op, const Borrowers &borrowers) {
  auto call = dyn_cast_if_present<func::CallOp>(op);
  return call && borrowers.contains(call.getCallee());
}

namespace {

/// Every argument is a buffer, and every result that is no view or choice.
struct OriginsModel : HostModel {
  OriginsModel(MLIRContext *context, Borrowers borrowers)
      : HostModel(context), borrowers(std::move(borrowers)) {}

  Operation *getReferencedGlobal(Operation *) override { return nullptr; }

  OpEffects getEffects(Operation *op) override {
    using Effect = BufferEffect::Kind;
    OpEffects result = HostModel::getEffects(op);
    // What a task writes shows in its body.
    if (isa<async::ExecuteOp>(op))
      for (AsyncEvent &event : result.async)
        event.kind = AsyncEvent::Kind::Read;
    // An old instance needs bytes of its own even for a write that nothing
    // reads.
    for (const BufferEffect &effect : llvm::to_vector(result.effects))
      if (effect.kind == Effect::Write || effect.kind == Effect::Overwrite)
        result.effects.push_back({Effect::Read, effect.value});
    if (auto call = dyn_cast<func::CallOp>(op); call && mayKeep(call))
      for (Value operand : getReferences(call.getOperands()))
        result.effects.push_back({Effect::Escape, operand});
    return result;
  }

  bool mayKeep(func::CallOp call) {
    func::FuncOp callee = getCallee(call);
    return !callee || !(callee.isExternal() || callsBorrower(call, borrowers));
  }

  LogicalResult getSites(Operation *op, SmallVectorImpl<Site> &sites) override {
    if (!isFunction(op) && (op->getNumRegions() != 0 ||
                            isa<ViewLikeOpInterface, arith::SelectOp>(op)))
      return success();
    for (Value value :
         getReferences(isFunction(op) ? getParameters(op)
                                      : ValueRange(op->getResults()))) {
      sites.push_back({Site::Kind::Allocation, op, value.getLoc(), value});
      sites.back().reallocates =
          (isa<memref::AllocOp>(op) || callsBorrower(op, borrowers)) &&
          !isInParallelRegion(op);
    }
    return success();
  }

  bool isInParallelRegion(Operation *op) const {
    while (!isFunction(op = op->getParentOp()))
      if (getRegionFlow(op) == RegionFlow::Parallel)
        return true;
    return false;
  }

  Borrowers borrowers;
};

} // namespace

/// Whether a task around `op` may start again before its last run has ended.
static bool isInRepeatedTask(const FlowGraph &graph, Operation *op) {
  while (auto task = op->getParentOfType<async::ExecuteOp>()) {
    auto awaits = [&](Operation &later) {
      return llvm::is_contained(getAwaitedTokens(&later), task.getToken());
    };
    if (graph[graph.getSpan(task).first].inCycle &&
        std::none_of(task->getIterator(), task->getBlock()->end(), awaits))
      return true;
    op = task;
  }
  return false;
}

/// Whether a task around `op` may still run when the function has returned.
static bool isInUnawaitedTask(Operation *op, const DenseSet<Value> &awaited) {
  auto task = op->getParentOfType<async::ExecuteOp>();
  return task && (!awaited.contains(task.getToken()) ||
                  isInUnawaitedTask(task, awaited));
}

/// The tokens of the tasks that are waited for on every path from their start.
static DenseSet<Value> findAwaitedTasks(Operation *function) {
  PostDominanceInfo dominance(function);
  DenseSet<Value> awaited;
  function->walk([&](Operation *op) {
    for (Value token : getAwaitedTokens(op))
      if (dominance.postDominates(op, token.getDefiningOp()))
        awaited.insert(token);
  });
  return awaited;
}

static StringRef findObstacle(const FunctionAnalysis &analysis,
                              const Buffer &buffer, Origin &origin) {
  MemRefType type = origin.alloc.getType();
  if (type.getMemorySpace() || !type.getLayout().isIdentity() ||
      !getElementLayout(type.getElementType(), origin.alloc))
    return "it has a memory space, a layout, or elements of no fixed size";
  if (buffer.escapes || buffer.isExposed)
    return "its address escapes";
  if (!buffer.site->reallocates ||
      isInRepeatedTask(analysis.graph, origin.alloc))
    return "several runs of its region may be under way at once";
  return "";
}

void Origins::classify(bool managesOutputs) {
  const FunctionAnalysis &analysis = module->get(function);
  const BufferUses &uses = analysis.uses;
  llvm::BitVector doubled = findDoubledBuffers(analysis);
  DenseSet<Value> awaited = findAwaitedTasks(analysis.function.op);
  for (auto [index, buffer] : llvm::enumerate(uses.buffers)) {
    auto alloc = buffer.site->value.getDefiningOp<memref::AllocOp>();
    if (!alloc)
      continue;
    originOf[index] = allocations.size();
    Origin &origin = allocations.emplace_back(Origin{alloc});
    origin.reason = findObstacle(analysis, buffer, origin);
    origin.isOnlyDoubled = origin.reason.empty() && doubled[index];
    if (origin.isOnlyDoubled)
      origin.reason = "an earlier instance of it is still needed";
    if (origin.reason.empty() &&
        (!buffer.pendingAtReturn.empty() || isInUnawaitedTask(alloc, awaited)))
      origin.reason = "a task, an unknown op or a function with no body may "
                      "still use it after this function returns";
    origin.category = !origin.reason.empty()   ? Category::Heap
                      : buffer.results.empty() ? Category::Intermediate
                                               : Category::Output;
    origin.isRepeated = buffer.mayRunAgain(analysis.graph);
  }
  for (const InFlight &pending : uses.inFlight)
    for (unsigned buffer : uses.getBuffers(pending.alias))
      if (auto found = originOf.find(buffer); found != originOf.end())
        allocations[found->second].isOnlyDoubled = false;
  spreadHeap(managesOutputs);
}

/// One dealloc cannot serve buffers on the heap and in a slab.
void Origins::spreadHeap(bool managesOutputs) {
  const FunctionAnalysis &analysis = module->get(function);
  llvm::MapVector<Operation *, SmallVector<unsigned, 1>> freed;
  for (auto [alias, node] : analysis.uses.frees)
    llvm::append_range(freed[analysis.graph[node].op],
                       analysis.uses.getBuffers(alias));
  auto isInSlab = [&](unsigned buffer) {
    auto found = originOf.find(buffer);
    Category category = found == originOf.end()
                            ? Category::Heap
                            : allocations[found->second].category;
    return category == Category::Intermediate ||
           (category == Category::Output && managesOutputs);
  };
  for (bool hasChanged = true; std::exchange(hasChanged, false);) {
    deadFrees.clear();
    for (auto &[op, buffers] : freed) {
      bool isDead =
          isa<memref::DeallocOp>(op) && llvm::all_of(buffers, isInSlab);
      if (isDead)
        deadFrees.push_back(op);
      for (unsigned buffer : llvm::make_filter_range(
               buffers, [&](unsigned b) { return originOf.contains(b); })) {
        Origin &origin = allocations[originOf.at(buffer)];
        origin.isFreed = true;
        if (isDead || !isInSlab(buffer))
          continue;
        origin.category = Category::Heap;
        origin.reason =
            "an op frees either it or a buffer that cannot be managed";
        hasChanged = true;
      }
    }
  }
}

/// The buffers that the aliases of `events` may refer to.
template <typename Events>
static llvm::BitVector getNamedBuffers(const BufferUses &uses,
                                       const Events &events) {
  llvm::BitVector named(uses.buffers.size());
  for (const auto &event : events)
    for (unsigned buffer : uses.getBuffers(event.alias))
      named.set(buffer);
  return named;
}

static Region *getScope(const Model &model, Operation *op) {
  while (!model.isFunction(op->getParentOp()) &&
         model.getRegionFlow(op->getParentOp()) == RegionFlow::Branching)
    op = op->getParentOp();
  return op->getParentRegion();
}

void Origins::findUnfreed(const Borrowers &borrowers) {
  const FunctionAnalysis &analysis = module->get(function);
  const BufferUses &uses = analysis.uses;
  llvm::BitVector freed = getNamedBuffers(uses, uses.frees);
  llvm::BitVector inFlight = getNamedBuffers(uses, uses.inFlight);
  for (auto [index, buffer] : llvm::enumerate(uses.buffers)) {
    Value value = buffer.site->value;
    Operation *op = buffer.site->op;
    bool isAllocation = isa<memref::AllocOp>(op);
    if (!(isAllocation || callsBorrower(op, borrowers)) || freed[index] ||
        buffer.escapes || buffer.isExposed || !buffer.pendingAtReturn.empty())
      continue;
    Region *scope = getScope(*model, op);
    if (inFlight[index] && (buffer.isReallocatedInFlight ||
                            scope->getParentOp() != analysis.function.op))
      continue;
    Unfreed &entry = unfreed[value] = {value, scope};
    entry.isRepeated = analysis.graph[analysis.graph.getSpan(op).first].inCycle;
    entry.staysInBlock = isAllocation && !inFlight[index] &&
                         buffer.results.empty() &&
                         op->getParentRegion()->hasOneBlock();
  }
  DominanceInfo dominance(analysis.function.op);
  for (const Alias &alias : uses.aliases.getAll()) {
    for (unsigned buffer : alias.buffers) {
      const Site &site = *uses.buffers[buffer].site;
      auto *found = unfreed.find(site.value);
      if (!alias.isPhi() || found == unfreed.end())
        continue;
      Unfreed &entry = found->second;
      entry.staysInBlock = false;
      if (entry.scope->isAncestor(Value(alias.value).getParentRegion()) &&
          dominance.properlyDominates(alias.value, site.op))
        entry.phis.push_back(alias.value);
    }
  }
}

FailureOr<Origins> Origins::find(func::FuncOp function,
                                 const Borrowers &borrowers,
                                 bool managesOutputs) {
  Origins origins;
  origins.model =
      std::make_unique<OriginsModel>(function.getContext(), borrowers);
  origins.function = function;
  origins.module =
      ModuleAnalysis::build(*origins.model, function, AnalysisScope::Function);
  if (!origins.module)
    return failure();
  origins.classify(managesOutputs);
  origins.findUnfreed(borrowers);
  return origins;
}

bool Origins::onlyBorrows() const {
  const BufferUses &uses = module->get(function).uses;
  llvm::BitVector freed = getNamedBuffers(uses, uses.frees);
  return llvm::all_of(llvm::enumerate(uses.buffers), [&](auto entry) {
    const Buffer &buffer = entry.value();
    if (isa<BlockArgument>(buffer.site->value))
      return !freed[entry.index()] && !buffer.escapes && !buffer.isExposed &&
             buffer.pendingAtReturn.empty();
    return buffer.results.empty() || unfreed.contains(buffer.site->value);
  });
}

SmallVector<unsigned, 2> Origins::getBuffers(Value value) const {
  const BufferUses &uses = module->get(function).uses;
  llvm::SmallSetVector<unsigned, 2> buffers;
  for (unsigned alias : uses.aliases.lookup(value))
    buffers.insert_range(uses.getBuffers(alias));
  return buffers.takeVector();
}

SmallVector<const Origin *, 2> Origins::getAllocations(Value value) const {
  SmallVector<const Origin *, 2> found;
  for (unsigned buffer : getBuffers(value))
    if (auto origin = originOf.find(buffer); origin != originOf.end())
      found.push_back(&allocations[origin->second]);
  return found;
}

/// The nodes that can be reached once an op that writes `buffer` has ended.
static FlowGraph::NodeSet findNodesAfterWrites(const FunctionAnalysis &analysis,
                                               unsigned buffer) {
  const FlowGraph &graph = analysis.graph;
  SmallVector<unsigned> writes;
  for (const Access &access : analysis.uses.accesses)
    if (access.writes &&
        llvm::is_contained(analysis.uses.getBuffers(access.alias), buffer))
      writes.push_back(graph.hasSpan(graph[access.node].op)
                           ? graph.getSpan(graph[access.node].op).second
                           : access.node);
  return graph.findReachable(Direction::Forward, writes,
                             [](unsigned, unsigned) { return true; });
}

std::vector<ArgumentUse> Origins::getArgumentUses() const {
  const FunctionAnalysis &analysis = module->get(function);
  const BufferUses &uses = analysis.uses;
  std::vector<ArgumentUse> all(
      model->getParameters(analysis.function.op).size());
  for (auto [index, buffer] : llvm::enumerate(uses.buffers)) {
    auto written = dyn_cast<BlockArgument>(buffer.site->value);
    if (!written || !buffer.isWritten)
      continue;
    FlowGraph::NodeSet later = findNodesAfterWrites(analysis, index);
    llvm::MapVector<unsigned, Operation *> reads;
    for (const Access &access : uses.accesses)
      for (unsigned other : uses.getBuffers(access.alias))
        if (auto read =
                dyn_cast<BlockArgument>(uses.buffers[other].site->value);
            read && later.contains(access.node) &&
            !uses.buffers[other].isWritten)
          reads.try_emplace(read.getArgNumber(),
                            analysis.graph[access.node].op);
    all[written.getArgNumber()] = {/*isWritten=*/true, reads.takeVector()};
  }
  return all;
}

FailureOr<std::vector<ArgumentUse>>
host::findArgumentUses(func::FuncOp function) {
  FailureOr<Origins> origins = Origins::find(function, Borrowers());
  if (failed(origins))
    return failure();
  return origins->getArgumentUses();
}
