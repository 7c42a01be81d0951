//===- Convergence.cpp - What the author's barriers promise ---------------===//

#include "Convergence.h"

#include "smem/Dialect/Attributes.h"

#include "llvm/ADT/SetOperations.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

Convergence::Convergence(const Module &module) : module(module) {
  for (const std::vector<Function *> &component : module.components) {
    for (const Function *function : component) {
      for (const Function::Node &node : function->nodes) {
        if (node.edges.size() < 2)
          continue;
        Operation *last = node.ops.empty() ? nullptr : node.ops.back();
        bool isOwn = last && (last->getNumRegions() != 0 ||
                              last->getNumSuccessors() != 0);
        choices[isOwn ? last : node.block->getParentOp()].push_back(&node);
      }
      if (!function->isCalled)
        continue;
      Stops stops = findStops(*function, 0, [](auto &) { return false; });
      entries[function] = std::move(stops);
    }
  }
}

bool Convergence::scan(const Function &function, const Function::Node &node,
                       Region *group, Stops &stops) const {
  Region *own = function.blocks.lookup(node.block).group;
  for (Operation *op : node.ops) {
    const OpEffects &effects = function.getEffects(op);
    bool stopsHere =
        own == group && !op->hasAttr(kInsertedAttr) &&
        (effects.sync == Sync::Barrier || effects.synchronizesInside);
    if (const Function *callee = module.getCallee(op)) {
      // A recursive call may have no summary yet.
      auto inside = entries.find(callee);
      stops.mayEnd |= inside == entries.end() || inside->second.mayEnd;
      stopsHere = !own && inside != entries.end() && inside->second.isCertain();
    }
    stops.mayEnd |= effects.sync == Sync::Exit;
    if (stopsHere) {
      stops.barriers.insert(op);
      return false;
    }
    stops.mayLeave |= module.model.isReturn(op);
  }
  return true;
}

Convergence::Stops Convergence::findStops(
    const Function &function, unsigned start,
    function_ref<bool(const Function::Node &)> isJoin) const {
  Stops stops;
  Region *group = function.blocks.lookup(function.nodes[start].block).group;
  llvm::SetVector<unsigned> reached;
  reached.insert(start);
  for (size_t next = 0; next < reached.size(); ++next) {
    const Function::Node &node = function.nodes[reached[next]];
    if (isJoin(node))
      stops.mayLeave = true;
    else if (scan(function, node, group, stops))
      for (unsigned edge : node.edges)
        reached.insert(function.edges[edge].target);
  }
  return stops;
}

bool Convergence::forbidsParting(const Function &function, Operation *branch,
                                 Block *join) const {
  auto isJoin = [&](const Function::Node &node) {
    return join ? node.block == join : node.resumes == branch;
  };
  for (const Function::Node *choice : choices.lookup(branch)) {
    // Each way is compared with all earlier ones at once.
    llvm::SmallPtrSet<Operation *, 4> earlier;
    bool areCertain = true;
    for (unsigned edge : choice->edges) {
      Stops stops = findStops(function, function.edges[edge].target, isJoin);
      if ((!areCertain && !stops.isCertain()) ||
          llvm::set_intersects(earlier, stops.barriers))
        return false;
      areCertain &= stops.isCertain();
      earlier.insert_range(stops.barriers);
    }
  }
  return true;
}
