//===- Divergence.cpp - Where threads may diverge -------------------------===//

#include "Divergence.h"

#include "smem/Models/Threads.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

Divergence::Divergence(const Module &module, Sources sources)
    : module(module), model(module.model), sources(sources) {
  for (const Function &function : module.functions)
    seed(function);
  while (!newValues.empty() || !newBlocks.empty()) {
    if (newValues.empty())
      propagate(newBlocks.pop_back_val());
    else
      propagate(newValues.pop_back_val());
  }
}

DivergentRegion Divergence::getRegion(Block *block) const {
  return isDivergent(block) ? regions.getLeaderValue(block) : nullptr;
}

void Divergence::seed(const Function &function) {
  if (!model.hasThreads(function.op)) {
    // The runs of a parallel loop overlap even then.
    for (const Function::Node &node : function.nodes)
      if (node.resumes &&
          model.getRegionFlow(node.resumes) == RegionFlow::Parallel)
        markBranch(node.resumes);
    return;
  }
  for (const Function::Edge &edge : function.edges)
    for (auto [source, target] : edge.jump.flows)
      flows[source].push_back(target);
  size_t provided =
      function.isRoot ? 0 : model.getParameters(function.op).size();
  for (BlockArgument argument :
       function.op->getRegion(0).getArguments().drop_front(provided))
    if (!model.isUniformArgument(argument))
      markVarying(argument);
  for (const Function::Node &node : function.nodes) {
    threaded[node.block] = &function;
    for (Operation *op : node.ops)
      seed(function, op);
  }
}

/// The model knows the block size of a kernel, but not of its callees.
static bool isOnlyThreadId(const Function &function, Operation *op) {
  auto id = dyn_cast<gpu::ThreadIdOp>(op);
  return id && function.blockSize &&
         (*function.blockSize)[static_cast<size_t>(id.getDimension())] == 1;
}

void Divergence::seed(const Function &function, Operation *op) {
  if (model.isFunction(op))
    return;
  if (function.blocks.lookup(op->getBlock()).group) {
    markCallee(op);
    if (function.getEffects(op).sync == Sync::Exit)
      markExit(function);
  }
  if (Function *callee = module.getCallee(op);
      callee && model.hasThreads(callee->op)) {
    calls[callee->op].push_back(op);
    return;
  }
  if (op->getNumRegions() != 0)
    seedRegions(function, op);
  bool decides = op->getNumSuccessors() > 1;
  if (op->getNumRegions() != 0 || (op->getNumResults() == 0 && !decides) ||
      model.getUniformity(op) == Uniformity::FromOperands ||
      isOnlyThreadId(function, op))
    return;
  if (decides)
    markBranch(op);
  if (sources == Sources::All || mayReadThreadId(model, op))
    markResults(op);
}

void Divergence::seedRegions(const Function &function, Operation *op) {
  RegionFlow flow = model.getRegionFlow(op);
  if (flow != RegionFlow::Concurrent ||
      function.blocks.lookup(op->getBlock()).group) {
    if (flow != RegionFlow::Branching ||
        model.getUniformity(op) == Uniformity::Varying)
      markBranch(op);
    return;
  }
  markSyncDependent(op->getResults());
  for (const Jump &jump : model.getEntries(op))
    if (jump.block)
      for (Value index :
           jump.block->getArguments().drop_front(jump.flows.size()))
        markVarying(index);
}

void Divergence::markVarying(Value value) {
  if (varying.insert(value).second)
    newValues.push_back(value);
}

static bool hidesOperands(Model &model, Operation *op,
                          Divergence::Sources sources) {
  return broadcastsResults(op) ||
         (sources == Divergence::Sources::Ids && loadsData(model, op));
}

void Divergence::markResults(Operation *op) {
  if (!hidesOperands(model, op, sources))
    for (Value result : op->getResults())
      markVarying(result);
}

void Divergence::markSyncDependent(ValueRange values) {
  for (Value value : values) {
    syncDependent.insert(value);
    markVarying(value);
  }
}

void Divergence::markBlock(Block *block, DivergentRegion cause) {
  regions.unionSets(cause, block);
  if (divergent.insert(block).second)
    newBlocks.push_back(block);
}

void Divergence::markRegions(Operation *op, DivergentRegion cause) {
  for (Region &region : op->getRegions())
    for (Block &block : region)
      markBlock(&block, cause);
}

void Divergence::markCallee(Operation *op) {
  Function *callee = module.getCallee(op);
  if (callee && branches.insert(callee->op).second)
    markRegions(callee->op, callee->op);
}

/// Without an `index`, threads may leave by different ops.
void Divergence::markReturned(Operation *exit, std::optional<unsigned> index) {
  for (Operation *call : calls[exit->getParentOp()])
    for (OpResult result : call->getResults())
      if (!index || result.getResultNumber() == *index)
        markVarying(result);
}

/// Threads that end in the middle of a function are missing in all its callers.
void Divergence::markExit(const Function &function) {
  for (SmallVector<const Function *> stack = {&function}; !stack.empty();) {
    const Function *left = stack.pop_back_val();
    if (!exited.insert(left).second)
      continue;
    markRegions(left->op, left->op);
    for (const Function &caller : module.functions)
      if (llvm::is_contained(caller.callees, left))
        stack.push_back(&caller);
  }
}

/// Threads may choose different regions or successors of `op`.
void Divergence::markBranch(Operation *op) {
  if (!branches.insert(op).second)
    return;
  markRegions(op, op);
  if (!hidesOperands(model, op, sources))
    markSyncDependent(op->getResults());
  for (Block *successor : op->getSuccessors())
    markSyncDependent(successor->getArguments());
  if (op->getNumSuccessors() > 1)
    markUntilJoin(op);
}

/// Threads may differ on `control`, on which `op` branches.
void Divergence::markChoice(Operation *op, Value control) {
  bool hasRegions = op->getNumRegions() != 0;
  Block *join = hasRegions ? nullptr : findJoin(op);
  if (sources == Sources::Ids || branches.contains(op) ||
      (!hasRegions && !join))
    return markBranch(op);
  if (!convergence)
    convergence = std::make_unique<Convergence>(module);
  if (!convergence->forbidsParting(*threaded.at(op->getBlock()), op, join))
    return markBranch(op);
  if (!ids)
    ids = std::make_unique<Divergence>(module, Sources::Ids);
  if (!ids->isUniform(control) && !hasFixedTripCount(model, op))
    return markBranch(op);
  if (hasRegions)
    markOwnValues(op, control);
}

/// What `op` makes itself, and does not pass on, may follow from `control`.
void Divergence::markOwnValues(Operation *op, Value control) {
  SmallVector<Jump, 2> jumps = model.getEntries(op);
  SmallVector<Value> values(op->getResults());
  for (Region &region : op->getRegions()) {
    llvm::append_range(values, region.getArguments());
    for (Block &block : region)
      llvm::append_range(jumps, model.getExits(block));
  }
  DenseSet<Value> unaffected;
  for (const Jump &jump : jumps)
    unaffected.insert_range(llvm::make_second_range(jump.flows));
  if (std::optional<CountedLoop> loop = getCountedLoop(op);
      loop &&
      !llvm::is_contained({loop->lower, loop->step}, OpFoldResult(control)))
    unaffected.insert_range(op->getRegion(0).getArguments());
  for (Value value : values)
    if (!unaffected.contains(value))
      markVarying(value);
}

Block *Divergence::findJoin(Operation *branch) {
  Region *region = branch->getParentRegion();
  if (region->hasOneBlock())
    return nullptr;
  auto *start = postDominance.getDomTree(region).getNode(branch->getBlock());
  return start && start->getIDom() ? start->getIDom()->getBlock() : nullptr;
}

/// Marks only the blocks that surely follow a successor. Their own branches
/// then mark the rest.
void Divergence::markUntilJoin(Operation *branch) {
  Block *join = findJoin(branch);
  if (!join)
    return markReachable(branch);
  auto &tree = postDominance.getDomTree(branch->getParentRegion());
  for (Block *successor : branch->getSuccessors())
    for (auto *node = tree.getNode(successor);
         node && node->getBlock() && node->getBlock() != join;
         node = node->getIDom())
      markBlock(node->getBlock(), branch);
}

void Divergence::markReachable(Operation *branch) {
  SmallVector<Block *> stack(branch->getSuccessors());
  while (!stack.empty()) {
    Block *block = stack.pop_back_val();
    markBlock(block, branch);
    if (neverReconverged.insert(block).second)
      llvm::append_range(stack, block->getSuccessors());
  }
}

void Divergence::propagate(Value value) {
  if (auto found = flows.find(value); found != flows.end())
    for (Value target : found->second)
      markVarying(target);
  // A launch starts from host values, on which all of its threads agree.
  const Function *function = threaded.lookup(value.getParentBlock());
  for (OpOperand &use : value.getUses())
    if (function && function == threaded.lookup(use.getOwner()->getBlock()))
      propagate(use);
}

void Divergence::propagate(OpOperand &use) {
  Operation *op = use.getOwner();
  if (model.isFunction(op))
    return;
  if (model.isReturn(op))
    return markReturned(op, use.getOperandNumber());
  if (Function *callee = module.getCallee(op)) {
    ValueRange arguments = model.getCall(op)->arguments;
    for (auto [argument, parameter] :
         llvm::zip(arguments, model.getParameters(callee->op)))
      if (argument == use.get())
        markVarying(parameter);
    return;
  }

  bool isBranch = op->getNumRegions() != 0 || op->getNumSuccessors() != 0;
  if (!isBranch && !op->hasTrait<OpTrait::IsTerminator>())
    markResults(op);
  else if (llvm::is_contained(model.getControlOperands(op), use.get()))
    markChoice(isBranch ? op : op->getParentOp(), use.get());
}

void Divergence::propagate(Block *block) {
  markSyncDependent(block->getArguments());
  for (Operation &op : *block) {
    if (model.isFunction(&op))
      continue;
    markSyncDependent(op.getResults());
    markRegions(&op, block);
    markCallee(&op);
    if (model.isReturn(&op))
      markReturned(&op, std::nullopt);
    if (const Function *function = threaded.lookup(block);
        function && function->getEffects(&op).sync == Sync::Exit)
      markExit(*function);
    if (op.getNumSuccessors() != 0) {
      regions.unionSets(block, &op);
      markBranch(&op);
    }
  }
  Operation *parent = block->getParentOp();
  if (!block->hasNoSuccessors() || model.isFunction(parent))
    return;
  // Threads that leave a region separately only reconverge after its op.
  if (!hidesOperands(model, parent, sources))
    markSyncDependent(parent->getResults());
  if (!branches.contains(parent) &&
      llvm::any_of(model.getExits(*block),
                   [](const Jump &jump) { return jump.block; }))
    markBranch(parent);
}
