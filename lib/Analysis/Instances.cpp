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
      : graph(analysis.graph), zones(analysis.zones), uses(analysis.uses),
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
    ArrayRef<unsigned> renewals = uses.buffers[buffer].renewals;
    SmallVector<Holding> earlier = trace(old, {});
    DenseSet<unsigned> oldNames(llvm::from_range,
                                llvm::make_first_range(earlier));
    DenseMap<unsigned, SmallVector<unsigned, 1>> latest;
    // Threads may be anywhere in a zone at once.
    DenseSet<unsigned> times;
    for (auto [name, node] : trace(starts, renewals)) {
      latest[node].push_back(name);
      if (!oldNames.contains(name))
        times.insert(zones.getTime(node));
    }
    for (auto [begin, end] : liveness.getRanges(buffer))
      for (unsigned node : llvm::seq(begin, end))
        times.insert(zones.getTime(node));
    for (unsigned node : renewals)
      times.erase(zones.getTime(node));

    for (auto [name, node] : earlier)
      if (liveness.isLive(buffer, node) ||
          times.contains(zones.getTime(node)) ||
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
  const Zones &zones;
  const BufferUses &uses;
  ArrayRef<Name> names;
  const Liveness &liveness;
  DenseMap<Holding, SmallVector<unsigned, 1>> targetsAt;
  DenseMap<unsigned, SmallVector<unsigned, 1>> targetsOf;
};

/// Finds threads that go on with an instance while others make a new one. No
/// path leads from the one to the other, so liveness does not show it.
///
///     scf.if %some { %new = alloc; yield %new } else { yield %old }
class BypassFinder {
public:
  BypassFinder(const FunctionAnalysis &analysis, const Liveness &liveness)
      : analysis(analysis), graph(analysis.graph), uses(analysis.uses),
        liveness(liveness) {
    for (const Access &access : uses.accesses)
      namesAt[access.node].push_back(access.name);
    SetVector<unsigned> used;
    used.insert_range(llvm::map_range(
        uses.accesses, [](const Access &access) { return access.name; }));
    for (NameAtNode use :
         llvm::concat<const NameAtNode>(uses.returns, uses.escapes))
      used.insert(use.name);
    DenseMap<unsigned, SmallVector<NameFlow, 2>> inflows;
    for (const NameFlow &flow : uses.aliases.getFlows())
      inflows[flow.target].push_back(flow);
    for (size_t next = 0; next < used.size(); ++next) {
      for (const NameFlow &flow : inflows.lookup(used[next])) {
        used.insert(flow.source);
        flowsAt[flow.node].push_back(flow);
      }
    }
  }

  /// Where such threads use an instance of `buffer`, or pass it on.
  std::optional<unsigned> find(unsigned buffer, unsigned renewal,
                               bool acrossGroups) const {
    auto isApart = [&](unsigned node) {
      return acrossGroups ? graph[node].group != nullptr
                          : !analysis.divergence.isUniform(graph[node].block);
    };
    if (!isApart(renewal))
      return std::nullopt;
    SetVector<unsigned> before;
    before.insert(renewal);
    for (size_t next = 0; next < before.size(); ++next)
      if (isApart(before[next]))
        before.insert_range(graph[before[next]].predecessors);
    SetVector<unsigned> after = follow({renewal}, isApart);

    SmallVector<unsigned> bypasses;
    for (unsigned branch : before) {
      if (branch == renewal || (acrossGroups && isApart(branch)))
        continue;
      for (const Edge &edge : graph[branch].edges) {
        if (isApart(edge.target) && before.contains(edge.target))
          continue;
        if (passesOn(buffer, branch, edge.target) ||
            (after.contains(branch) && isReadLater(buffer, edge.target)))
          return branch;
        bypasses.push_back(edge.target);
      }
    }
    for (unsigned node : follow(bypasses, isApart))
      if (!after.contains(node) && usesInstance(buffer, node))
        return node;
    return std::nullopt;
  }

private:
  SetVector<unsigned> follow(ArrayRef<unsigned> starts,
                             function_ref<bool(unsigned)> isWithin) const {
    SetVector<unsigned> nodes;
    nodes.insert_range(llvm::make_filter_range(starts, isWithin));
    for (size_t next = 0; next < nodes.size(); ++next)
      for (const Edge &edge : graph[nodes[next]].edges)
        if (isWithin(edge.target))
          nodes.insert(edge.target);
    return nodes;
  }

  bool holds(unsigned name, unsigned buffer) const {
    return llvm::binary_search(uses.getBuffers(name), buffer);
  }

  /// To a merge that is defined at `target`, or without one to any.
  bool passesOn(unsigned buffer, unsigned node,
                std::optional<unsigned> target) const {
    return llvm::any_of(flowsAt.lookup(node), [&](const NameFlow &flow) {
      unsigned definition = uses.aliases.getNames()[flow.target].definition;
      return holds(flow.source, buffer) &&
             definition == target.value_or(definition);
    });
  }

  bool isReadLater(unsigned buffer, unsigned node) const {
    const Buffer &own = uses.buffers[buffer];
    return !own.escapes && !own.isExposed && !meetsNextCall(analysis, own) &&
           liveness.isLive(buffer, node);
  }

  bool usesInstance(unsigned buffer, unsigned node) const {
    return passesOn(buffer, node, std::nullopt) ||
           llvm::any_of(namesAt.lookup(node),
                        [&](unsigned name) { return holds(name, buffer); });
  }

  const FunctionAnalysis &analysis;
  const FlowGraph &graph;
  const BufferUses &uses;
  const Liveness &liveness;
  DenseMap<unsigned, SmallVector<unsigned, 1>> namesAt;
  /// Only those whose merge is accessed in the end.
  DenseMap<unsigned, SmallVector<NameFlow, 1>> flowsAt;
};

} // namespace

static LogicalResult checkBypasses(const FunctionAnalysis &analysis,
                                   const Liveness &liveness) {
  std::optional<BypassFinder> finder;
  for (auto [index, buffer] : llvm::enumerate(analysis.uses.buffers)) {
    if (!buffer.mayRunAgain(analysis.graph) || buffer.getPriorOffset())
      continue;
    if (!finder)
      finder.emplace(analysis, liveness);
    for (unsigned renewal : buffer.renewals) {
      for (bool acrossGroups : {false, true}) {
        std::optional<unsigned> node =
            finder->find(index, renewal, acrossGroups);
        if (!node)
          continue;
        InFlightDiagnostic error = emitTwoInstances(
            *buffer.site,
            "some threads make a new one while others keep theirs");
        if (Operation *op = analysis.graph[*node].op)
          error.attachNote(op->getLoc()) << "the others have theirs here";
        return error;
      }
    }
  }
  return success();
}

/// Whether a new instance may be made between the one that `access` reaches and
/// the access. Liveness does not tell for a name that is only written.
static bool followsRenewal(const FunctionAnalysis &analysis,
                           const Access &access, unsigned buffer) {
  const BufferUses &uses = analysis.uses;
  SetVector<InstanceTracer::Holding> held;
  held.insert({access.name, access.node});
  for (size_t next = 0; next < held.size(); ++next) {
    auto [name, node] = held[next];
    if (node == uses.aliases.getNames()[name].definition) {
      for (const NameFlow &flow : uses.aliases.getFlows())
        if (flow.target == name && uses.mayBeOld(flow.source, buffer) &&
            llvm::binary_search(uses.getBuffers(flow.source), buffer))
          held.insert({flow.source, flow.node});
      continue;
    }
    if (llvm::binary_search(uses.buffers[buffer].renewals, node))
      return true;
    for (unsigned source : analysis.graph[node].predecessors)
      held.insert({name, source});
  }
  return false;
}

LogicalResult smem::checkLiveInstances(const FunctionAnalysis &analysis,
                                       const Liveness &liveness) {
  if (failed(checkBypasses(analysis, liveness)))
    return failure();
  const BufferUses &uses = analysis.uses;
  llvm::MapVector<unsigned, SmallVector<InstanceTracer::Holding>> old;
  for (auto [index, name] : llvm::enumerate(uses.aliases.getNames()))
    for (unsigned buffer : name.buffers)
      if (uses.mayBeOld(index, buffer) &&
          !uses.buffers[buffer].getPriorOffset())
        for (unsigned node : uses.buffers[buffer].renewals)
          if (node != name.definition && liveness.isLive(index, node))
            old[buffer].emplace_back(index, node);
  for (const Access &access : uses.accesses)
    for (unsigned buffer : uses.getBuffers(access.name))
      if (access.writes && uses.mayBeOld(access.name, buffer) &&
          !uses.buffers[buffer].getPriorOffset() &&
          followsRenewal(analysis, access, buffer))
        old[buffer].emplace_back(access.name, access.node);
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
