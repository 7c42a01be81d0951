//===- Instances.cpp - One instance at a time -----------------------------===//

#include "smem/Analysis/Instances.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace smem;

InFlightDiagnostic smem::emitTwoInstances(const Site &site, StringRef reason) {
  return emitError(site.loc)
         << "this buffer has two live instances, and one offset cannot serve "
            "both: "
         << reason;
}

/// Follows an escaped buffer to its deallocs.
static LogicalResult followEscapes(const FlowGraph &graph, Buffer &buffer,
                                   SmallVector<unsigned> stack,
                                   const DenseSet<unsigned> &frees) {
  if (frees.empty() && !buffer.mayRunAgain(graph)) {
    buffer.leaks = true;
    return success();
  }
  DenseSet<unsigned> seen(llvm::from_range, stack);
  while (!stack.empty()) {
    unsigned node = stack.pop_back_val();
    if (frees.contains(node))
      continue;
    buffer.leaks |= graph[node].isReturn;
    for (const Edge &edge : graph[node].edges) {
      if (llvm::binary_search(buffer.renewals, edge.target))
        return emitTwoInstances(*buffer.site,
                                "it is made again while its address has "
                                "escaped and it is not freed");
      if (seen.insert(edge.target).second)
        stack.push_back(edge.target);
    }
  }
  return success();
}

LogicalResult smem::checkHeldInstances(const FlowGraph &graph,
                                       BufferUses &uses) {
  for (const Buffer &buffer : uses.buffers)
    if (buffer.isRenewedInFlight && !buffer.getPriorOffset())
      return emitTwoInstances(*buffer.site,
                              "it is made again while an asynchronous access "
                              "to it may be in flight");

  llvm::MapVector<unsigned, SmallVector<unsigned>> escapes;
  for (auto [name, node] : uses.escapes)
    for (unsigned buffer : uses.getBuffers(name))
      escapes[buffer].push_back(node);
  DenseMap<unsigned, DenseSet<unsigned>> frees;
  for (auto [name, node] : uses.frees)
    if (ArrayRef<unsigned> buffers = uses.getBuffers(name);
        buffers.size() == 1 && !uses.mayBeOld(name, buffers.front()))
      frees[buffers.front()].insert(node);
  for (auto &[buffer, nodes] : escapes)
    if (failed(
            followEscapes(graph, uses.buffers[buffer], nodes, frees[buffer])))
      return failure();
  return success();
}

namespace {

/// Follows the instances of a buffer through the merges that hold them.
class InstanceTracer {
public:
  using Holding = std::pair<unsigned, unsigned>; // (name, node)

  InstanceTracer(const FunctionAnalysis &analysis, const Liveness &liveness)
      : graph(analysis.graph), uses(analysis.uses),
        names(uses.aliases.getNames()), liveness(liveness) {
    for (const NameFlow &flow : uses.aliases.getFlows()) {
      targetsAt[{flow.source, flow.node}].push_back(flow.target);
      targetsOf[flow.source].push_back(flow.target);
    }
  }

  /// A node at which one merge holds an old instance and another name the
  /// latest. `old` are the merges that live across a renewal.
  std::optional<unsigned> findClash(unsigned buffer, ArrayRef<Holding> old) {
    SmallVector<Holding> starts;
    for (unsigned target : targetsOf.lookup(buffer))
      starts.emplace_back(target, names[target].definition);
    DenseMap<unsigned, SmallVector<unsigned, 1>> latest;
    for (auto [name, node] : trace(starts, uses.buffers[buffer].renewals))
      latest[node].push_back(name);
    for (auto [name, node] : trace(old, {}))
      if (liveness.isLive(buffer, node) ||
          llvm::any_of(latest.lookup(node),
                       [name = name](unsigned other) { return other != name; }))
        return node;
    return std::nullopt;
  }

private:
  /// Where the instances of `starts` are live, short of the nodes `ends`.
  SmallVector<Holding> trace(ArrayRef<Holding> starts,
                             ArrayRef<unsigned> ends) {
    llvm::SetVector<Holding, SmallVector<Holding>> reached;
    auto reach = [&](unsigned name, unsigned node) {
      if (liveness.isLive(name, node))
        reached.insert({name, node});
    };
    for (auto [name, node] : starts)
      reach(name, node);
    for (size_t next = 0; next < reached.size(); ++next) {
      auto [name, node] = reached[next];
      for (unsigned target : targetsAt.lookup({name, node}))
        reach(target, names[target].definition);
      for (const Edge &edge : graph[node].edges)
        if (edge.target != names[name].definition &&
            !llvm::binary_search(ends, edge.target))
          reach(name, edge.target);
    }
    return reached.takeVector();
  }

  const FlowGraph &graph;
  const BufferUses &uses;
  ArrayRef<Name> names;
  const Liveness &liveness;
  DenseMap<Holding, SmallVector<unsigned, 1>> targetsAt;
  DenseMap<unsigned, SmallVector<unsigned, 1>> targetsOf;
};

} // namespace

LogicalResult smem::checkLiveInstances(const FunctionAnalysis &analysis,
                                       const Liveness &liveness) {
  const BufferUses &uses = analysis.uses;
  llvm::MapVector<unsigned, SmallVector<InstanceTracer::Holding>> old;
  for (auto [index, name] : llvm::enumerate(uses.aliases.getNames()))
    for (unsigned buffer : name.buffers)
      if (uses.mayBeOld(index, buffer) &&
          !uses.buffers[buffer].getPriorOffset())
        for (unsigned node : uses.buffers[buffer].renewals)
          if (node != name.definition && liveness.isLive(index, node))
            old[buffer].emplace_back(index, node);
  if (old.empty())
    return success();

  InstanceTracer tracer(analysis, liveness);
  for (auto &[buffer, holdings] : old) {
    std::optional<unsigned> node = tracer.findClash(buffer, holdings);
    if (!node)
      continue;
    InFlightDiagnostic error = emitTwoInstances(
        *uses.buffers[buffer].site, "an earlier one is still needed");
    if (Operation *op = analysis.graph[*node].op)
      error.attachNote(op->getLoc()) << "both are live here";
    return error;
  }
  return success();
}
