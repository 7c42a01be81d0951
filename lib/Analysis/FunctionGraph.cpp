//===- FunctionGraph.cpp - Who calls whom ---------------------------------===//

#include "smem/Analysis/FunctionGraph.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Spaces.h"

#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace smem;

namespace {

/// A function, or the one that stands above all others and calls them.
struct CallNode {
  Function *function = nullptr;
  SmallVector<CallNode *, 2> callees;
};

} // namespace

template <>
struct llvm::GraphTraits<CallNode *> {
  using NodeRef = CallNode *;
  using ChildIteratorType = SmallVectorImpl<CallNode *>::iterator;
  static NodeRef getEntryNode(NodeRef node) { return node; }
  // NOLINTBEGIN(readability-identifier-naming)
  static auto child_begin(NodeRef node) { return node->callees.begin(); }
  static auto child_end(NodeRef node) { return node->callees.end(); }
  // NOLINTEND(readability-identifier-naming)
};

/// Finds the functions under `op`, and refuses buffers outside of them.
static LogicalResult findFunctions(Model &model, Operation *top,
                                   SmallVectorImpl<Operation *> &found,
                                   SmallVectorImpl<Operation *> &symbolUsers) {
  WalkResult result = top->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isArithmetic(op))
      return WalkResult::advance();
    if (model.isFunction(op)) {
      found.push_back(op);
      return WalkResult::advance();
    }
    if (isa<SymbolUserOpInterface>(op))
      symbolUsers.push_back(op);
    SmallVector<Site, 0> sites;
    if (op->getNumResults() == 0 || !op->getParentOp() ||
        !op->getParentOp()->hasTrait<OpTrait::SymbolTable>())
      return WalkResult::advance();
    if (failed(model.getSites(op, sites)))
      return WalkResult::interrupt();
    if (sites.empty())
      return WalkResult::advance();
    op->emitError("a buffer outside any function cannot be planned");
    return WalkResult::interrupt();
  });
  return failure(result.wasInterrupted());
}

/// A call that we cannot see would get no frame.
static LogicalResult checkSymbolUse(Model &model, Operation *user,
                                    const FunctionGraph &functions,
                                    SymbolTableCollection &symbols) {
  if (model.isLaunch(user) || model.getCall(user))
    return success();
  WalkResult result = user->getAttrDictionary().walk([&](SymbolRefAttr name) {
    Function *function =
        functions.lookup(symbols.lookupNearestSymbolFrom(user, name));
    if (!function || !function->usesSpace || model.isKernel(function->op))
      return WalkResult::skip();
    user->emitError() << "takes the address of " << name
                      << ", whose buffers can only be planned for direct calls";
    return WalkResult::interrupt();
  });
  return failure(result.wasInterrupted());
}

/// It has a plan to report even if all of its buffers are in slow memory.
static bool isAssignedTo(const Model &model, Operation *function) {
  auto assignment = function->getAttrOfType<DictionaryAttr>(kAssignmentAttr);
  return assignment && assignment.get("space") == model.getSpace();
}

/// Those without scratch must suit the kernel's threads as well.
static bool hasBlockOps(const Model &model, Operation *function) {
  auto check = [&](BlockOpInterface op) {
    return WalkResult(success(model.getFunctionOf(op) != function));
  };
  return isWorkgroupSpace(model.getSpace()) &&
         function->walk(check).wasInterrupted();
}

LogicalResult FunctionGraph::add(Model &model, Operation *function) {
  FailureOr<FlowGraph> graph = FlowGraph::build(model, function);
  if (failed(graph))
    return failure();
  functions.push_back(
      std::make_unique<Function>(Function{function, std::move(*graph)}));
  byOp[function] = functions.back().get();
  return success();
}

LogicalResult FunctionGraph::collect(Model &model, Operation *top) {
  SmallVector<Operation *> ops;
  SmallVector<Operation *> symbolUsers;
  if (failed(findFunctions(model, top, ops, symbolUsers)))
    return failure();
  for (Operation *op : ops)
    if (failed(add(model, op)))
      return failure();

  for (const std::unique_ptr<Function> &function : functions) {
    llvm::SmallSetVector<Function *, 2> callees;
    function->usesSpace = !function->graph.getEntrySites().empty() ||
                          isAssignedTo(model, function->op) ||
                          hasBlockOps(model, function->op);
    for (const Node &node : function->graph) {
      if (!node.facts)
        continue;
      function->usesSpace |= !node.facts->sites.empty() || node.facts->global;
      if (node.facts->call)
        callees.insert(lookup(node.facts->call->callee));
    }
    function->callees = callees.takeVector();
  }
  findComponents();

  SymbolTableCollection symbols;
  return success(llvm::all_of(symbolUsers, [&](Operation *user) {
    return succeeded(checkSymbolUse(model, user, *this, symbols));
  }));
}

void FunctionGraph::findComponents() {
  std::vector<CallNode> nodes(functions.size());
  DenseMap<Function *, CallNode *> nodeOf;
  CallNode above;
  for (auto [node, function] : llvm::zip(nodes, functions)) {
    node.function = function.get();
    nodeOf[node.function] = &node;
    above.callees.push_back(&node);
  }
  for (CallNode &node : nodes)
    for (Function *callee : node.function->callees)
      node.callees.push_back(nodeOf[callee]);

  for (auto it = llvm::scc_begin(&above); it->front() != &above; ++it) {
    SmallVector<Function *, 1> &component = components.emplace_back();
    bool usesSpace = false;
    for (CallNode *node : llvm::reverse(*it)) {
      component.push_back(node->function);
      usesSpace |= node->function->usesSpace;
      for (Function *callee : node->function->callees)
        usesSpace |= callee->usesSpace;
    }
    for (Function *function : component) {
      function->component = components.size();
      function->isRecursive = it.hasCycle();
      function->usesSpace = usesSpace;
    }
  }
}

/// Whether a root is to be planned. Fails where that would undo another plan.
static FailureOr<bool> isPlannedRoot(Model &model, const Function &function) {
  Attribute planned = getPlannedSpace(function.op);
  bool isDone = planned && isLowered(function.op, planned);
  if (!planned || (planned == model.getSpace() && !isDone))
    return function.usesSpace || model.isKernel(function.op);
  if (!function.usesSpace)
    return false;
  if (planned == model.getSpace())
    return emitError(function.op->getLoc(),
                     "this function has new buffers beside an arena that is "
                     "already lowered");
  if (!isDone)
    return emitError(function.op->getLoc())
           << "this function is planned for memory space " << planned
           << "; run smem-lower before planning another space";
  return true;
}

LogicalResult FunctionGraph::keepPlanned(Model &model) {
  std::vector<SmallVector<Function *, 1>> kept;
  for (SmallVector<Function *, 1> &component : llvm::reverse(components)) {
    bool isRoot =
        llvm::all_of(component, [](Function *f) { return f->isRoot; });
    bool isKept = !isRoot;
    for (Function *function : component) {
      function->isRoot = isRoot;
      FailureOr<bool> isPlanned =
          isRoot ? isPlannedRoot(model, *function) : false;
      if (failed(isPlanned))
        return failure();
      isKept |= *isPlanned;
    }
    if (!isKept)
      continue;

    bool hasThreads = llvm::any_of(component, [&](Function *function) {
      return function->hasThreads || model.hasThreads(function->op);
    });
    for (Function *function : component) {
      function->hasThreads = hasThreads;
      if (isRoot) {
        function->hasUnknownCallers = model.hasUnknownCallers(function->op);
        function->launchedThreads = model.getLaunchedThreads(function->op);
      }
      if (function->isRecursive)
        function->blockSize.reset();
      else if (isRoot)
        function->blockSize = model.getBlockSize(function->op);
      for (Function *callee : function->callees) {
        if (callee->component == function->component)
          continue;
        // It is still taken for a root until its first caller comes by.
        if (std::exchange(callee->isRoot, false))
          callee->blockSize = function->blockSize;
        else if (callee->blockSize != function->blockSize)
          callee->blockSize.reset();
        callee->hasThreads |= hasThreads;
      }
      for (const Node &node : function->graph)
        if (node.facts && node.facts->call)
          lookup(node.facts->call->callee)->incomingCalls.push_back(node.op);
    }
    kept.push_back(std::move(component));
  }
  components.assign(std::make_move_iterator(kept.rbegin()),
                    std::make_move_iterator(kept.rend()));
  return success();
}

FailureOr<FunctionGraph> FunctionGraph::build(Model &model, Operation *top,
                                              AnalysisScope scope) {
  FunctionGraph graph;
  if (scope == AnalysisScope::Function) {
    if (failed(graph.add(model, top)))
      return failure();
    Function *function = graph.lookup(top);
    function->hasThreads = model.hasThreads(top);
    function->blockSize = model.getBlockSize(top);
    graph.components.push_back({function});
    return graph;
  }
  if (scope == AnalysisScope::Module && !top->hasTrait<OpTrait::SymbolTable>())
    return emitError(top->getLoc())
           << "shared memory is planned for a whole module, not for '"
           << top->getName() << "'";
  if (failed(graph.collect(model, top)) || failed(graph.keepPlanned(model)))
    return failure();
  return graph;
}

SmallVector<const Function *> FunctionGraph::getCalleesFirst() const {
  SmallVector<const Function *> all;
  for (ArrayRef<Function *> component : components)
    llvm::append_range(all, component);
  return all;
}

SmallVector<const Function *> FunctionGraph::getRoots() const {
  return llvm::filter_to_vector(
      getCalleesFirst(),
      [](const Function *function) { return function->isRoot; });
}

SmallVector<Operation *> smem::getReachedFunctions(const Function &root) {
  llvm::SetVector<const Function *> reached;
  SmallVector<Operation *> ops;
  for (reached.insert(&root); ops.size() < reached.size();) {
    const Function *next = reached[ops.size()];
    ops.push_back(next->op);
    reached.insert_range(next->callees);
  }
  return ops;
}

SmallVector<const Function *> FunctionGraph::getInTextOrder() const {
  DenseSet<const Function *> kept(llvm::from_range, getCalleesFirst());
  SmallVector<const Function *> ordered;
  for (const std::unique_ptr<Function> &function : functions)
    if (kept.contains(function.get()))
      ordered.push_back(function.get());
  return ordered;
}
