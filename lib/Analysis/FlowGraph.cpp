//===- FlowGraph.cpp - One function as a flat graph -----------------------===//

#include "smem/Analysis/FlowGraph.h"

#include "Limits.h"
#include "smem/Dialect/Assert.h"
#include "smem/Models/Scratch.h"

#include "mlir/Analysis/CFGLoopInfo.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace smem;

/// A reverse post-order. The search takes the successor that is last in the
/// text first, so that blocks which the text has in such an order keep it.
static SmallVector<Block *> getBlocksInOrder(Region &region) {
  if (region.hasOneBlock())
    return {&region.front()};
  DenseMap<Block *, unsigned> positions;
  for (auto [position, block] : llvm::enumerate(region))
    positions[&block] = position;
  SmallVector<Block *> blocks;
  DenseSet<Block *> seen;
  // The flag says that the block's successors are done.
  SmallVector<std::pair<Block *, bool>> stack = {{&region.front(), false}};
  while (!stack.empty()) {
    auto [block, isDone] = stack.pop_back_val();
    if (isDone)
      blocks.push_back(block);
    if (!seen.insert(block).second)
      continue;
    stack.emplace_back(block, true);
    SmallVector<Block *, 2> successors(block->getSuccessors());
    llvm::sort(successors,
               [&](Block *a, Block *b) { return positions[a] < positions[b]; });
    for (Block *successor : successors)
      stack.emplace_back(successor, false);
  }
  std::reverse(blocks.begin(), blocks.end());
  for (Block &block : region)
    if (!seen.contains(&block))
      blocks.push_back(&block);
  return blocks;
}

/// How deep backward branches nest, which bounds the depth of the loops.
static unsigned getBranchNesting(ArrayRef<Block *> blocks) {
  DenseMap<Block *, unsigned> positions;
  for (auto [position, block] : llvm::enumerate(blocks))
    positions[block] = position;
  // The last blocks of the loops that are open. A loop ends no later than any
  // around it, so it extends those that would.
  SmallVector<unsigned> ends;
  size_t deepest = 0;
  for (auto [position, block] : llvm::enumerate(blocks)) {
    std::optional<unsigned> end;
    for (Block *source : block->getPredecessors())
      if (positions[source] >= position)
        end = std::max(end.value_or(0), positions[source]);
    if (end)
      ends.push_back(*end);
    deepest = std::max(deepest, ends.size());
    while (!ends.empty() && ends.back() <= position)
      ends.pop_back();
  }
  return deepest;
}

namespace smem {

class FlowGraphBuilder {
public:
  FlowGraphBuilder(Model &model, Operation *function)
      : model(model), function(function) {}

  FailureOr<FlowGraph> build() {
    if (failed(model.getSites(function, graph.facts.emplace_back().sites)) ||
        failed(addRegion(function->getRegion(0), Scope())))
      return failure();
    connect();
    SMEM_ASSERT(graph[0].predecessors.empty(), "no edge leads to the entry");
    findCycles();
    return std::move(graph);
  }

private:
  /// What the nodes of a region inherit from the ops around it.
  struct Scope {
    Region *group = nullptr;
    unsigned loopDepth = 0;
    unsigned nesting = 0;
    bool inParallel = false;
  };

  /// A jump whose target may not have a node yet.
  struct PendingJump {
    unsigned source;
    Operation *owner;
    Jump jump;
  };

  unsigned last() const { return graph.size() - 1; }

  Node &addNode(Node::Kind kind, Operation *op, Block *block,
                const Scope &scope) {
    if (kind != Node::Kind::Start && kind != Node::Kind::Join)
      graph.nodes.back().edges.push_back({graph.size()});
    Node &node = graph.nodes.emplace_back(Node{kind, op, block});
    node.startsOp = op && kind != Node::Kind::Effects &&
                    kind != Node::Kind::Join && graph[last() - 1].op != op;
    node.group = scope.group;
    node.loopDepth = scope.loopDepth;
    node.inParallel = scope.inParallel;
    return node;
  }

  LogicalResult addRegion(Region &region, const Scope &scope) {
    if (region.empty())
      return success();
    SmallVector<Block *> blocks = getBlocksInOrder(region);
    if (scope.nesting > kMaxNesting ||
        (blocks.size() > kMaxNesting && getBranchNesting(blocks) > kMaxNesting))
      return emitError(region.getLoc())
             << "regions or loops are nested deeper than the limit of "
             << kMaxNesting;
    std::optional<CFGLoopInfo> loops;
    if (!region.hasOneBlock())
      loops.emplace(dominance.getDomTree(&region));
    for (Block *block : blocks) {
      Scope inner = scope;
      inner.loopDepth += loops ? loops->getLoopDepth(block) : 0;
      if (failed(addBlock(*block, inner)))
        return failure();
    }
    return success();
  }

  /// Null for an op that has nothing to do with memory.
  FailureOr<const OpFacts *> getFacts(Operation &op) {
    if (isArithmetic(&op))
      return static_cast<const OpFacts *>(nullptr);
    OpFacts facts;
    if (model.isFunction(&op)) {
      // A launch does what it likes to the buffers that it captures.
      visitUsedValuesDefinedAbove(op.getRegions(), [&](OpOperand *use) {
        if (model.isReference(use->get().getType()))
          facts.effects.push_back({BufferEffect::Kind::Escape, use->get()});
      });
    } else {
      facts = {model.getEffects(&op),
               {},
               model.getReferencedGlobal(&op),
               model.getCall(&op)};
      if (failed(model.getSites(&op, facts.sites)))
        return failure();
    }
    if (facts.isEmpty() && facts.sites.empty() && !facts.global && !facts.call)
      return static_cast<const OpFacts *>(nullptr);
    return &graph.facts.emplace_back(std::move(facts));
  }

  LogicalResult addBlock(Block &block, const Scope &scope) {
    graph.starts[&block] = graph.size();
    addNode(Node::Kind::Start, nullptr, &block, scope);
    const OpFacts *terminatorFacts = nullptr;
    for (Operation &op : block) {
      FailureOr<const OpFacts *> facts = getFacts(op);
      if (failed(facts))
        return failure();
      if (op.getNumRegions() != 0 && !model.isFunction(&op)) {
        if (failed(addRegionOp(op, *facts, scope)))
          return failure();
      } else if (op.getNumSuccessors() != 0) {
        terminatorFacts = *facts;
      } else {
        addOp(op, *facts, scope);
      }
    }
    Operation *terminator = block.empty() ? nullptr : &block.back();
    addNode(Node::Kind::Branch, terminator, &block, scope).isReturn =
        terminator && model.isReturn(terminator);
    if (terminatorFacts)
      addNode(Node::Kind::Effects, terminator, &block, scope).facts =
          terminatorFacts;
    addJumps(block.getParentOp(), model.getExits(block));
    return success();
  }

  void addOp(Operation &op, const OpFacts *facts, const Scope &scope) {
    if (!facts)
      return;
    addNode(Node::Kind::Op, &op, op.getBlock(), scope).facts = facts;
    graph.spans[&op] = {last(), last()};
  }

  void addJumps(Operation *owner, SmallVector<Jump, 2> jumps) {
    for (Jump &jump : jumps)
      pending.push_back({last(), owner, std::move(jump)});
  }

  /// Whether an op's regions hold only arithmetic, as a `linalg` body does.
  bool hasPlainRegions(Operation &op) {
    auto isReference = [&](Type type) { return model.isReference(type); };
    auto isPlain = [&](Operation &nested) {
      return isMemoryEffectFree(&nested) && hasPlainRegions(nested) &&
             llvm::none_of(nested.getOperandTypes(), isReference) &&
             !isa<AsyncOpInterface, SyncOpInterface>(nested) &&
             getScratch(&nested).empty();
    };
    return llvm::none_of(op.getResultTypes(), isReference) &&
           llvm::all_of(op.getRegions(), [&](Region &region) {
             return llvm::all_of(region.getOps(), isPlain);
           });
  }

  LogicalResult addRegionOp(Operation &op, const OpFacts *facts,
                            const Scope &scope) {
    RegionFlow flow = model.getRegionFlow(&op);
    bool isOpaque = flow == RegionFlow::Opaque || flow == RegionFlow::Parallel;
    if (isOpaque && hasPlainRegions(op)) {
      addOp(op, facts, scope);
      return success();
    }
    unsigned first = graph.size();
    addNode(Node::Kind::Branch, &op, op.getBlock(), scope);
    if (facts)
      addNode(Node::Kind::Effects, &op, op.getBlock(), scope).facts = facts;
    addJumps(&op, model.getEntries(&op));

    auto branch = dyn_cast<RegionBranchOpInterface>(op);
    for (Region &region : op.getRegions()) {
      Scope inner = scope;
      ++inner.nesting;
      inner.inParallel |= flow == RegionFlow::Parallel;
      if (flow == RegionFlow::Concurrent) {
        if (scope.group)
          return op.emitOpError("cannot be nested in concurrent regions");
        inner.group = &region;
      } else if (isOpaque || (branch && branch.isRepetitiveRegion(
                                            region.getRegionNumber()))) {
        ++inner.loopDepth;
      }
      if (failed(addRegion(region, inner)))
        return failure();
    }
    // The op's own effects may come after its regions, as well as before.
    if (facts)
      lateEffects.insert(&op);
    addNode(Node::Kind::Join, &op, op.getBlock(), scope);
    graph.spans[&op] = {first, last()};
    return success();
  }

  void connect() {
    for (PendingJump &entry : pending) {
      SmallVectorImpl<Edge> &edges = graph.nodes[entry.source].edges;
      if (entry.jump.block) {
        edges.push_back(
            {graph.getStart(entry.jump.block), std::move(entry.jump)});
        continue;
      }
      auto [first, join] = graph.getSpan(entry.owner);
      edges.push_back({join, std::move(entry.jump)});
      if (lateEffects.contains(entry.owner) && entry.source > first + 1)
        edges.push_back({first + 1});
    }
    for (auto [index, node] : llvm::enumerate(graph.nodes))
      for (const Edge &edge : node.edges)
        graph.nodes[edge.target].predecessors.push_back(index);
  }

  void findCycles() {
    // Taken in rising order, each node is the earliest for all that reach it
    // and reach none before it.
    std::vector<bool> isDone(graph.size());
    SmallVector<unsigned> stack;
    for (unsigned earliest = 0; earliest < graph.size(); ++earliest) {
      for (stack.push_back(earliest); !stack.empty();) {
        unsigned index = stack.pop_back_val();
        if (isDone[index])
          continue;
        isDone[index] = true;
        graph.nodes[index].earliest = earliest;
        llvm::append_range(stack, graph[index].predecessors);
      }
    }
    // A cycle lies between the ends of its backward edges.
    unsigned lowest = graph.size();
    for (unsigned index = graph.size(); index-- > 0;) {
      for (const Edge &edge : graph[index].edges)
        if (edge.target <= index)
          lowest = std::min(lowest, edge.target);
      graph.nodes[index].inCycle = lowest <= index;
    }
  }

  Model &model;
  Operation *function;
  FlowGraph graph;
  DominanceInfo dominance;
  std::vector<PendingJump> pending;
  DenseSet<Operation *> lateEffects;
};

} // namespace smem

FailureOr<FlowGraph> FlowGraph::build(Model &model, Operation *function) {
  return FlowGraphBuilder(model, function).build();
}

FlowGraph::NodeSet FlowGraph::findReachable(Direction direction,
                                            ArrayRef<unsigned> starts,
                                            Follows follows) const {
  NodeSet reached;
  for (size_t next = 0; next < starts.size() + reached.size(); ++next) {
    unsigned from =
        next < starts.size() ? starts[next] : reached[next - starts.size()];
    auto step = [&](unsigned to) {
      if (follows(from, to))
        reached.insert(to);
    };
    if (direction == Direction::Backward)
      llvm::for_each(nodes[from].predecessors, step);
    else
      for (const Edge &edge : nodes[from].edges)
        step(edge.target);
  }
  return reached;
}

SmallVector<unsigned> FlowGraph::getReturns() const {
  return llvm::filter_to_vector(
      llvm::seq(size()), [&](unsigned node) { return nodes[node].isReturn; });
}
