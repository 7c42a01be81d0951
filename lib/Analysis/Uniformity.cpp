//===- Uniformity.cpp - Where the threads of a block diverge --------------===//

#include "smem/Analysis/Uniformity.h"

#include "BarrierEvidence.h"
#include "smem/Analysis/Dataflow.h"
#include "smem/Models/Threads.h"

#include "mlir/IR/Dominance.h"
#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;
using namespace smem;

namespace smem {

class UniformitySolver {
public:
  /// With `followsIdsOnly`, only what may be a role of some threads is
  /// divergent.
  UniformitySolver(Model &model, const FunctionGraph &functions,
                   UniformityInfo &result, bool followsIdsOnly = false)
      : model(model), functions(functions), result(result),
        followsIdsOnly(followsIdsOnly) {}

  void run() {
    for (const Function *function : functions.getCalleesFirst())
      seed(*function);
    do
      solver.run([&](unsigned point) { visit(points[point]); });
    while (!followsIdsOnly && hasWaitsOrExits && followWaitsAndExits());
  }

private:
  /// A value or block is numbered when it is found to be divergent.
  using Point = llvm::PointerUnion<Value, Block *>;

  void enqueue(Point point) {
    solver.enqueue(points.size());
    points.push_back(point);
  }

  void visit(Point point) {
    if (auto value = dyn_cast<Value>(point))
      transfer(value);
    else
      transfer(*cast<Block *>(point));
  }

  /// Whether some threads may end in `function` while others go on.
  bool losesThreads(const Function &function) const {
    return llvm::any_of(function.graph, [&](const Node &node) {
      if (!node.facts)
        return false;
      if (node.facts->call)
        return losingThreads.contains(node.facts->call->callee);
      return node.facts->sync == Sync::Exit &&
             (node.group || !result.isUniform(node.block));
    });
  }

  /// Returns whether that has shown anything new.
  bool followWaitsAndExits() {
    bool hasChanged = false;
    size_t numPoints = points.size();
    auto getCallee = [&](Operation *callee) {
      return result.waiting[&functions.lookup(callee)->graph].summary;
    };
    for (const Function *function : functions.getCalleesFirst()) {
      if (!function->hasThreads)
        continue;
      WaitingThreads found =
          findWaitingThreads(model, *function, result, getCallee);
      if (losesThreads(*function))
        hasChanged |= losingThreads.insert(function->op).second;
      if (losingThreads.contains(function->op))
        markDivergent(function->op->getRegion(0));
      for (unsigned node : found.nodes.set_bits())
        if (const OpFacts *facts = function->graph[node].facts;
            facts && facts->call)
          markDivergent(facts->call->callee->getRegion(0));
      WaitingThreads &known = result.waiting[&function->graph];
      hasChanged |=
          function->isRecursive && found.summary.tie() != known.summary.tie();
      known = std::move(found);
    }
    return hasChanged || points.size() != numPoints;
  }

  void markVarying(ValueRange range) {
    for (Value value : range)
      if (result.varying.insert(value).second)
        enqueue(value);
  }

  void markDivergent(Block *block) {
    if (result.divergentBlocks.insert(block).second)
      enqueue(block);
  }

  void markDivergent(Region &region) {
    for (Block &block : region)
      markDivergent(&block);
  }

  void markDivergentBranch(Operation *op) {
    if (!result.divergentBranches.insert(op).second)
      return;
    if (!ignoresOperands(op))
      markVarying(op->getResults());
    for (Region &region : op->getRegions())
      markDivergent(region);
    if (op->getNumSuccessors() != 0 && result.isUniform(op->getBlock()))
      markUntilReconverged(op->getBlock());
  }

  /// Whether the results of `op` are uniform wherever its block is.
  bool ignoresOperands(Operation *op) const {
    return broadcastsResults(op) || (followsIdsOnly && loadsData(model, op));
  }

  /// Null if the paths from `branching` never meet again.
  Block *getJoin(Block *branching) {
    auto *node =
        postDominance.getDomTree(branching->getParent()).getNode(branching);
    return node && node->getIDom() ? node->getIDom()->getBlock() : nullptr;
  }

  bool barriersShowUniform(Operation *op) {
    const Function *function = functions.lookup(model.getFunctionOf(op));
    if (!function || !function->graph.hasStart(op->getBlock()))
      return false;
    const FlowGraph &graph = function->graph;
    if (!evidence)
      evidence.emplace(functions);
    if (op->getNumRegions() != 0)
      return model.getRegionFlow(op) == RegionFlow::Branching &&
             evidence->keepsTogether(graph, op, graph.getSpan(op).second);
    Block *join = getJoin(op->getBlock());
    return join && evidence->keepsTogether(graph, op, graph.getStart(join));
  }

  bool comesFromIds(Value value) {
    if (!fromIds) {
      fromIds = UniformityInfo();
      UniformitySolver(model, functions, *fromIds, /*followsIdsOnly=*/true)
          .run();
    }
    return !fromIds->isUniform(value);
  }

  /// `value` varies, and takes part in choosing the path through `op`.
  void transferControl(Operation *op, Value value) {
    if (!result.isUniformBranch(op))
      return;
    if (followsIdsOnly || !result.isUniform(op->getBlock()) ||
        !barriersShowUniform(op) ||
        (comesFromIds(value) && !hasFixedTripCount(model, op)))
      return markDivergentBranch(op);
    for (Value own : op->getResults())
      if (!flowTargets.contains(own))
        markVarying(own);
    // Threads that make the same trips may still count them differently.
    if (std::optional<CountedLoop> loop = getCountedLoop(op);
        loop && loop->lower != OpFoldResult(value) &&
        loop->step != OpFoldResult(value))
      return;
    for (Region &region : op->getRegions())
      for (BlockArgument argument : region.getArguments())
        if (!flowTargets.contains(argument))
          markVarying(argument);
  }

  void markUntilReconverged(Block *branching) {
    Block *join = getJoin(branching);
    if (join)
      markVarying(join->getArguments());
    DenseSet<Block *> seen = {join};
    SmallVector<Block *> stack(branching->getSuccessors());
    while (!stack.empty()) {
      Block *block = stack.pop_back_val();
      if (!seen.insert(block).second)
        continue;
      markDivergent(block);
      llvm::append_range(stack, block->getSuccessors());
    }
  }

  void seed(const Function &function) {
    hasWaitsOrExits |= function.hasUnknownCallers;
    for (const Node &node : function.graph) {
      for (const Edge &edge : node.edges)
        for (auto [source, target] : edge.jump.flows) {
          flows[source].push_back(target);
          flowTargets.insert(target);
        }
      if (node.kind == Node::Kind::Start)
        seed(function, node);
      if (!node.facts)
        continue;
      hasWaitsOrExits |= isWait(node.facts->sync) || node.facts->polls ||
                         node.facts->usesBlockBarrier ||
                         node.facts->sync == Sync::Exit;
      if (!node.facts->call)
        continue;
      Operation *callee = node.facts->call->callee;
      for (auto [argument, parameter] :
           llvm::zip(node.facts->call->arguments, model.getParameters(callee)))
        flows[argument].push_back(parameter);
      // A barrier in the callee would be the whole block's.
      if (node.group)
        markDivergent(callee->getRegion(0));
    }
    size_t passed =
        function.isRoot ? 0 : model.getParameters(function.op).size();
    for (BlockArgument argument :
         function.op->getRegion(0).getArguments().drop_front(passed))
      if (function.hasThreads && !model.isUniformArgument(argument))
        markVarying(argument);
  }

  /// An argument of a group that is not passed in is a thread's index.
  void seedGroups(Operation *op) {
    markVarying(op->getResults());
    for (const Jump &jump : model.getEntries(op))
      if (jump.block)
        markVarying(jump.block->getArguments().drop_front(jump.flows.size()));
  }

  void seed(const Function &function, const Node &start) {
    for (Operation &op : *start.block) {
      if (isArithmetic(&op))
        continue;
      bool branches = op.getNumRegions() != 0 || op.getNumSuccessors() > 1;
      if (model.isFunction(&op)) {
        markVarying(op.getResults());
        continue;
      }
      if (model.isConcurrent(&op)) {
        seedGroups(&op);
        continue;
      }
      bool matters =
          branches || (function.hasThreads && op.getNumResults() != 0 &&
                       !model.getCall(&op));
      if (!matters || model.getUniformity(&op) != Uniformity::Varying)
        continue;
      if (branches)
        markDivergentBranch(&op);
      else if (!ignoresOperands(&op) &&
               (!followsIdsOnly || mayReadThreadId(model, &op)))
        markVarying(op.getResults());
    }
  }

  void markReturned(Operation *function, std::optional<unsigned> index) {
    for (Operation *call : functions.lookup(function)->incomingCalls)
      markVarying(index && *index < call->getNumResults()
                      ? ValueRange(call->getResults().slice(*index, 1))
                      : ValueRange(call->getResults()));
  }

  void transfer(Value value) {
    if (auto found = flows.find(value); found != flows.end())
      markVarying(found->second);
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      bool isTerminator = user->hasTrait<OpTrait::IsTerminator>();
      if (model.isReturn(user)) {
        markReturned(user->getParentOp(), use.getOperandNumber());
      } else if (user->getNumRegions() == 0 && user->getNumSuccessors() == 0 &&
                 !isTerminator) {
        if (user->getNumResults() != 0 && !model.getCall(user) &&
            !ignoresOperands(user))
          markVarying(user->getResults());
      } else if (!model.isFunction(user) &&
                 llvm::is_contained(model.getControlOperands(user), value)) {
        transferControl(isTerminator && user->getNumSuccessors() == 0
                            ? user->getParentOp()
                            : user,
                        value);
      }
    }
  }

  void transfer(Block &block) {
    markVarying(block.getArguments());
    for (Operation &op : block) {
      markVarying(op.getResults());
      if (std::optional<Call> call = model.getCall(&op))
        markDivergent(call->callee->getRegion(0));
      if (!model.isFunction(&op) &&
          (op.getNumRegions() != 0 || op.getNumSuccessors() != 0))
        markDivergentBranch(&op);
    }
    Operation *parent = block.getParentOp();
    if (!block.hasNoSuccessors()) {
      for (Block *successor : block.getSuccessors())
        markVarying(successor->getArguments());
    } else if (model.isFunction(parent)) {
      markReturned(parent, std::nullopt);
    } else if (result.isUniformBranch(parent)) {
      // The threads reconverge where they leave the op, if that is all they can
      // do.
      markVarying(parent->getResults());
      if (llvm::any_of(model.getExits(block), [](Jump &j) { return j.block; }))
        markDivergentBranch(parent);
    }
  }

  Model &model;
  const FunctionGraph &functions;
  UniformityInfo &result;
  bool followsIdsOnly;
  std::optional<UniformityInfo> fromIds;
  std::optional<BarrierEvidence> evidence;
  PostDominanceInfo postDominance;
  DenseMap<Value, SmallVector<Value, 1>> flows;
  DenseSet<Value> flowTargets;
  DataflowSolver solver;
  std::vector<Point> points;
  bool hasWaitsOrExits = false;
  DenseSet<Operation *> losingThreads;
};

} // namespace smem

UniformityInfo::UniformityInfo(Model &model, const FunctionGraph &functions) {
  UniformitySolver(model, functions, *this).run();
}

DivergentRegions::DivergentRegions(const FlowGraph &graph,
                                   const UniformityInfo &uniformity)
    : isDivergent(graph.size()), times(graph.size()) {
  // No barrier can go between an op's Effects node and what follows it.
  const WaitingThreads &waiting = uniformity.getWaitingThreads(graph);
  entries = waiting.entries;
  for (auto [index, node] : llvm::enumerate(graph))
    isDivergent[index] = node.kind == Node::Kind::Effects ||
                         !uniformity.isUniform(node.block) ||
                         waiting.contains(index);

  llvm::IntEqClasses classes(graph.size());
  for (auto [index, node] : llvm::enumerate(graph)) {
    std::optional<unsigned> together;
    if (isDivergent[index])
      together = index;
    else if (node.kind != Node::Kind::Branch ||
             uniformity.isUniformBranch(node.op))
      continue;
    for (const Edge &edge : node.edges)
      if (isDivergent[edge.target] && !isEntry(edge.target))
        together = classes.join(together.value_or(edge.target), edge.target);
  }
  classes.compress();
  endTime = classes.getNumClasses();
  for (unsigned index = 0; index < graph.size(); ++index)
    times[index] = classes[index];
}

void DivergentRegions::dissolve(const DenseSet<unsigned> &regions) {
  DenseMap<unsigned, unsigned> kept;
  endTime = 0;
  for (auto [node, time] : llvm::enumerate(times)) {
    if (regions.contains(time)) {
      isDivergent[node] = false;
      entries.erase(node);
      time = endTime++;
      continue;
    }
    auto [entry, isNew] = kept.try_emplace(time, endTime);
    endTime += isNew;
    time = entry->second;
  }
}
