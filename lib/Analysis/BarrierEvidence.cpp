//===- BarrierEvidence.cpp - Branches that barriers show uniform ----------===//

#include "BarrierEvidence.h"

#include "smem/Dialect/Attributes.h"

using namespace mlir;
using namespace smem;

BarrierEvidence::BarrierEvidence(const FunctionGraph &functions) {
  for (const Function *function : functions.getCalleesFirst()) {
    if (function->isRoot || function->isRecursive)
      continue;
    Outcome outcome = follow(function->graph, 0, std::nullopt);
    callees[function->op] = std::move(outcome);
  }
}

BarrierEvidence::Outcome
BarrierEvidence::follow(const FlowGraph &graph, unsigned start,
                        std::optional<unsigned> join) const {
  Outcome outcome;
  Region *group = graph[start].group;
  auto isBarrier = [&](const Node &node) {
    if (!node.facts)
      return false;
    if (node.facts->call) {
      auto callee = callees.find(node.facts->call->callee);
      bool isKnown = callee != callees.end();
      outcome.exits |= !isKnown || callee->second.exits;
      return isKnown && !node.group && callee->second.synchronizes();
    }
    outcome.exits |= node.facts->sync == Sync::Exit;
    return node.group == group && !node.op->hasAttr(kInsertedAttr) &&
           (node.facts->sync == Sync::Barrier ||
            node.facts->synchronizesInside);
  };
  DenseSet<unsigned> seen = {start};
  for (SmallVector<unsigned> stack = {start}; !stack.empty();) {
    unsigned index = stack.pop_back_val();
    if (index == join || graph[index].isReturn)
      outcome.passes = true;
    else if (isBarrier(graph[index]))
      outcome.barriers.push_back(index);
    else
      for (const Edge &edge : graph[index].edges)
        if (seen.insert(edge.target).second)
          stack.push_back(edge.target);
  }
  return outcome;
}

/// One way needs no barrier, since it is the only one left.
bool BarrierEvidence::isUnanimous(const FlowGraph &graph, const Node &choice,
                                  unsigned join) const {
  DenseSet<unsigned> barriers;
  unsigned numWithout = 0;
  for (const Edge &edge : choice.edges) {
    Outcome outcome = follow(graph, edge.target, join);
    if (!outcome.synchronizes() && ++numWithout > 1)
      return false;
    for (unsigned barrier : outcome.barriers)
      if (!barriers.insert(barrier).second)
        return false;
  }
  return true;
}

bool BarrierEvidence::keepsTogether(const FlowGraph &graph, Operation *op,
                                    unsigned join) const {
  // The edges of an op with effects leave from the node after its Branch.
  auto agreeAt = [&](unsigned branch) {
    bool hasEffects = branch + 1 < graph.size() &&
                      graph[branch + 1].kind == Node::Kind::Effects;
    const Node &choice = graph[branch + hasEffects];
    return choice.edges.size() < 2 || isUnanimous(graph, choice, join);
  };
  auto agreeAtEnd = [&](Block &block) {
    unsigned node = graph.getStart(&block);
    while (graph[node].kind != Node::Kind::Branch ||
           graph[node].op != &block.back())
      ++node;
    return agreeAt(node);
  };
  if (op->getNumRegions() == 0)
    return agreeAtEnd(*op->getBlock());
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (block.empty() || (block.hasNoSuccessors() && !agreeAtEnd(block)))
        return false;
  return agreeAt(graph.getSpan(op).first);
}
