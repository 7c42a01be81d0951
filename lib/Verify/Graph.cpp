//===- Graph.cpp - Functions as flat graphs, and their calls --------------===//

#include "Graph.h"

#include "smem/Models/Plan.h"

#include "llvm/ADT/SCCIterator.h"

using namespace smem;
using namespace smem::verify;

template <>
struct llvm::GraphTraits<smem::verify::Function *> {
  using NodeRef = smem::verify::Function *;
  using ChildIteratorType = SetVector<NodeRef>::iterator;
  // NOLINTBEGIN(readability-identifier-naming)
  static NodeRef getEntryNode(NodeRef node) { return node; }
  static auto child_begin(NodeRef node) { return node->callees.begin(); }
  static auto child_end(NodeRef node) { return node->callees.end(); }
  // NOLINTEND(readability-identifier-naming)
};

const OpEffects &Function::getEffects(Operation *of) const {
  static const OpEffects none;
  auto found = effects.find(of);
  return found == effects.end() ? none : found->second;
}

ArrayRef<Site> Function::getSites(Operation *of) const {
  const auto *found = sites.find(of);
  return found == sites.end() ? ArrayRef<Site>() : found->second;
}

namespace {

class GraphBuilder {
public:
  GraphBuilder(Model &model, Function &function)
      : model(model), function(function) {}

  LogicalResult run() {
    if (failed(addSites(function.op)))
      return llvm::failure();
    addRegion(function.op->getRegion(0), {});
    // Cutting a block appends the blocks within it.
    for (size_t next = 0; next < blocks.size();)
      if (failed(cut(*blocks[next++])))
        return llvm::failure();
    sort();
    return llvm::success();
  }

private:
  unsigned addNode(Block *block, Operation *resumes) {
    function.nodes.push_back({block, resumes});
    return function.nodes.size() - 1;
  }

  void addRegion(Region &region, Function::BlockInfo around) {
    for (Block &block : region) {
      blocks.push_back(&block);
      firstNode[&block] = addNode(&block, nullptr);
      function.blocks[&block] = around;
    }
  }

  void addRegions(Operation *op) {
    RegionFlow flow = model.getRegionFlow(op);
    for (Region &region : op->getRegions()) {
      Function::BlockInfo around = function.blocks.lookup(op->getBlock());
      around.condition = nullptr;
      around.isParallel |= flow == RegionFlow::Parallel;
      if (flow == RegionFlow::Concurrent && around.groupDepth++ == 0)
        around.group = &region;
      addRegion(region, around);
    }
  }

  void addEdge(unsigned source, Jump jump, Operation *holder) {
    unsigned target =
        jump.block ? firstNode.lookup(jump.block) : nodeAfter.lookup(holder);
    function.nodes[source].edges.push_back(function.edges.size());
    function.edges.push_back({target, std::move(jump)});
  }

  LogicalResult addSites(Operation *op) {
    SmallVector<Site, 1> sites;
    if (failed(model.getSites(op, sites)))
      return llvm::failure();
    if (!sites.empty())
      function.sites[op] = std::move(sites);
    return llvm::success();
  }

  void markBusy(Operation *op) {
    while (op != function.op && function.busyOps.insert(op).second)
      op = op->getParentOp();
  }

  void setCondition(const Jump &onlyWayIn) {
    Function::BlockInfo &around = function.blocks[onlyWayIn.block];
    around.condition = onlyWayIn.condition;
    around.conditionHolds = onlyWayIn.conditionHolds;
  }

  /// Returns the node that follows `op`.
  unsigned enter(Operation *op, unsigned node) {
    addRegions(op);
    nodeAfter[op] = addNode(op->getBlock(), op);
    for (Jump &jump : model.getEntries(op)) {
      if (jump.block)
        setCondition(jump);
      addEdge(node, std::move(jump), op);
    }
    return nodeAfter.lookup(op);
  }

  LogicalResult cut(Block &block) {
    unsigned node = firstNode.lookup(&block);
    for (Operation &op : block) {
      function.nodes[node].ops.push_back(&op);
      if (model.isFunction(&op))
        continue;
      if (failed(addSites(&op)))
        return llvm::failure();
      OpEffects effects = model.getEffects(&op);
      if (!effects.isEmpty())
        function.effects[&op] = std::move(effects);
      if (function.effects.contains(&op) || function.sites.contains(&op) ||
          model.getCall(&op))
        markBusy(op.getParentOp());
      if (op.getNumRegions() != 0)
        node = enter(&op, node);
    }
    for (Jump &jump : model.getExits(block)) {
      if (jump.condition && jump.block && jump.block->getSinglePredecessor())
        setCondition(jump);
      addEdge(node, std::move(jump), block.getParentOp());
    }
    return llvm::success();
  }

  void sort() {
    std::vector<bool> isSeen(function.nodes.size());
    isSeen[0] = true;
    // Edges are tried from the last, so that arms come in the order of the
    // text.
    SmallVector<std::pair<unsigned, ArrayRef<unsigned>>> path = {
        {0, function.nodes[0].edges}};
    while (!path.empty()) {
      auto &[node, untried] = path.back();
      if (untried.empty()) {
        function.order.push_back(node);
        path.pop_back();
        continue;
      }
      unsigned target = function.edges[untried.consume_back()].target;
      if (!isSeen[target])
        path.emplace_back(target, function.nodes[target].edges);
      isSeen[target] = true;
    }
    std::reverse(function.order.begin(), function.order.end());
  }

  Model &model;
  Function &function;
  std::vector<Block *> blocks;
  DenseMap<Block *, unsigned> firstNode;
  DenseMap<Operation *, unsigned> nodeAfter;
};

} // namespace

Function *Module::getCallee(Operation *op) const {
  std::optional<Call> call = model.getCall(op);
  return call ? functionOf.lookup(call->callee) : nullptr;
}

LogicalResult Module::addGlobal(Operation *user) {
  Operation *global = model.getReferencedGlobal(user);
  if (!global || globals.contains(global))
    return llvm::success();
  SmallVector<Site, 1> sites;
  if (failed(model.getSites(global, sites)))
    return llvm::failure();
  for (const Site &site : sites)
    globals.try_emplace(global, site);
  return llvm::success();
}

LogicalResult Module::link(Function &function) {
  for (const Function::Node &node : function.nodes) {
    for (Operation *op : node.ops) {
      for (const AsyncEvent &event : function.getEffects(op).async) {
        int64_t &pending = queues.try_emplace(event.queue, -1).first->second;
        if (event.kind == AsyncEvent::Kind::WaitGroups)
          pending = std::max(pending, event.pending);
        usesAsyncProxy |= event.asyncProxy;
      }
      if (failed(addGlobal(op)))
        return llvm::failure();
      Function *callee = getCallee(op);
      if (!callee)
        continue;
      function.callees.insert(callee);
      callee->isCalled = true;
      if (callee != &function && !model.isKernel(callee->op))
        callee->isRoot = false;
    }
  }
  return llvm::success();
}

void Module::findComponents() {
  Function callsAll(nullptr);
  for (Function &function : functions)
    callsAll.callees.insert(&function);
  for (auto it = llvm::scc_begin(&callsAll); !it.isAtEnd(); ++it)
    components.push_back(*it);
  components.pop_back();
}

/// A size goes from unset to known to unknown, so each function is visited at
/// most twice.
void Module::inheritBlockSizes() {
  DenseSet<Function *> isSet, isDeclared;
  SmallVector<Function *> changed;
  for (Function &function : functions) {
    function.blockSize = model.getBlockSize(function.op);
    if (function.blockSize)
      isDeclared.insert(&function);
    if (function.blockSize || function.isRoot) {
      isSet.insert(&function);
      changed.push_back(&function);
    }
  }
  while (!changed.empty()) {
    Function *caller = changed.pop_back_val();
    for (Function *callee : caller->callees) {
      if (isSet.insert(callee).second)
        callee->blockSize = caller->blockSize;
      else if (callee->blockSize && callee->blockSize != caller->blockSize &&
               !isDeclared.contains(callee))
        callee->blockSize.reset();
      else
        continue;
      changed.push_back(callee);
    }
  }
}

LogicalResult Module::build(Operation *top) {
  top->walk<mlir::WalkOrder::PreOrder>([&](Operation *op) {
    if (!model.isFunction(op))
      return;
    Attribute space = getPlannedSpace(op);
    if (!space || (space == model.getSpace() && !isLowered(op, space)))
      functionOf[op] = &functions.emplace_back(op);
  });
  for (Function &function : functions)
    if (failed(GraphBuilder(model, function).run()) || failed(link(function)))
      return llvm::failure();
  findComponents();
  inheritBlockSizes();
  return llvm::success();
}
