//===- Barriers.cpp - Where to synchronise --------------------------------===//

#include "smem/Analysis/Barriers.h"

#include "smem/Analysis/Instances.h"
#include "smem/Dialect/Attributes.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace smem;

/// A loop is taken to have eight trips.
static int64_t getWeight(const Node &node) {
  constexpr unsigned kMaxDepth = 12;
  return int64_t(1) << (3 * std::min(node.loopDepth, kMaxDepth));
}

namespace {

/// Makes a safe set of synchronisations cheaper, by steps that each leave it
/// safe. Its budget grows with the function.
class BarrierImprover {
public:
  BarrierImprover(const FlowGraph &graph, ArrayRef<Step> steps,
                  HazardFlow &flow)
      : graph(graph), steps(steps), flow(flow),
        budget(flow.work + 32 * size_t(graph.size()) + 200'000) {}

  void run() {
    for (unsigned node : getDearestFirst())
      tryRemove(node);
    for (bool isHoisting : {true, false})
      for (unsigned node : getDearestFirst())
        if (flow.added[node] && flow.work < budget)
          tryMove(node, isHoisting);
  }

  SmallVector<unsigned> getDearestFirst() const {
    SmallVector<unsigned> nodes(flow.added.set_bits());
    llvm::sort(nodes, [&](unsigned a, unsigned b) {
      return std::pair(graph[b].loopDepth, a) <
             std::pair(graph[a].loopDepth, b);
    });
    return nodes;
  }

  /// The hazards that last kept each synchronisation from being removed.
  DenseMap<unsigned, SmallVector<Hazard>> causes;

private:
  bool tryRemove(unsigned node) {
    if (flow.work >= budget)
      return false;
    flow.added.reset(node);
    SmallVector<Hazard> hazards = flow.findThrough(node);
    if (hazards.empty())
      return true;
    flow.added.set(node);
    causes[node] = std::move(hazards);
    return false;
  }

  /// Whether an earlier place can do better than `node`: outside its loop,
  /// before its branch, or where it also serves the next trip.
  bool isCandidate(unsigned place, unsigned node, bool isHoisting) const {
    const Node &there = graph[place];
    if (!flow.isPlace(place) || flow.added[place] ||
        there.group != graph[node].group ||
        there.loopDepth > graph[node].loopDepth)
      return false;
    if (isHoisting)
      return there.loopDepth < graph[node].loopDepth &&
             there.kind == Node::Kind::Branch;
    return there.edges.size() > 1 ||
           (there.inCycle && !steps[place].checks.empty());
  }

  void tryMove(unsigned node, bool isHoisting) {
    constexpr size_t kMaxCandidates = 8;
    SmallVector<unsigned> before = flow.getNodesBefore(node);
    SmallVector<unsigned> places;
    for (unsigned place : before)
      if (places.size() < kMaxCandidates &&
          isCandidate(place, node, isHoisting))
        places.push_back(place);
    for (unsigned place : places) {
      if (!tryReplace(node, place, before))
        continue;
      // It may go further out.
      return isHoisting ? tryMove(place, isHoisting) : void();
    }
  }

  /// Adds `place`, and keeps it if it saves `node` and costs less than all that
  /// it saves.
  bool tryReplace(unsigned node, unsigned place, ArrayRef<unsigned> before) {
    llvm::SmallSetVector<unsigned, 4> neighbours;
    neighbours.insert(node);
    neighbours.insert_range(flow.getAddedAfter(place));
    for (unsigned other : before)
      if (flow.added[other] && graph[other].group == graph[node].group)
        neighbours.insert(other);

    flow.added.set(place);
    SmallVector<unsigned> removed;
    int64_t gain = -getWeight(graph[place]);
    for (unsigned other : neighbours) {
      if (tryRemove(other)) {
        removed.push_back(other);
        gain += getWeight(graph[other]);
      } else if (other == node) {
        break;
      }
    }
    if (gain > 0) {
      causes[place] = causes.lookup(node);
      return true;
    }
    flow.added.reset(place);
    for (unsigned other : removed)
      flow.added.set(other);
    return false;
  }

  const FlowGraph &graph;
  ArrayRef<Step> steps;
  HazardFlow &flow;
  size_t budget;
};

} // namespace

BarrierPlan BarrierPlanner::plan(ArrayRef<Extent> extents) {
  const FlowGraph &graph = analysis.graph;
  BarrierPlan plan;
  for (auto [order, sync] : llvm::enumerate(kOrders)) {
    if (!analysis.function.hasThreads ||
        (sync == Sync::ProxyFence && !module.usesAsyncProxy()))
      continue;
    std::vector<Step> steps = touches.getSteps(extents, order);
    llvm::SmallSetVector<Region *, 2> scopes;
    bool hasChecksInZones = false;
    for (auto [node, step] : llvm::enumerate(steps)) {
      scopes.insert(graph[node].group);
      hasChecksInZones |= !step.checks.empty() &&
                          (analysis.zones.contains(node) || graph[node].group);
    }

    HazardFlow flow(analysis, steps, options.withinBuffers);
    for (Region *scope : scopes)
      flow.addLatest(scope);
    BarrierImprover improver(graph, steps, flow);
    improver.run();
    for (unsigned node : improver.getDearestFirst()) {
      plan.cost += getWeight(graph[node]);
      plan.causes.push_back(std::move(improver.causes[node]));
    }
    llvm::append_range(plan.nodes[order], flow.added.set_bits());
    if (hasChecksInZones)
      for (Region *scope : scopes)
        llvm::append_range(plan.unordered, flow.findInZones(scope));
  }
  return plan;
}

/// Names what the user can declare to end a stall.
void BarrierPlanner::explainStall(InFlightDiagnostic &error,
                                  unsigned node) const {
  const FlowGraph &graph = analysis.graph;
  const Stalls &stalls = analysis.divergence.getStalls(graph);
  if (analysis.function.hasUnknownCallers && analysis.zones.contains(node))
    error.attachNote(analysis.function.op->getLoc())
        << "callers outside the module may run this function with some "
           "threads only; if it is a kernel, mark it 'gpu.kernel'";
  if (!stalls.contains(node))
    return;
  for (unsigned other : stalls.nodes.set_bits()) {
    if (graph[other].facts && analysis.model.isUnknown(graph[other].op)) {
      error.attachNote(graph[other].op->getLoc())
          << "this op may wait for other threads; if it does not, mark it '"
          << kSynchronousAttr << "'";
      return;
    }
  }
}

LogicalResult BarrierPlanner::reportUnordered(const BarrierPlan &plan) const {
  for (const Hazard &hazard : plan.unordered) {
    if (!hazard.isHandOver)
      continue;
    Location loc = analysis.graph[hazard.node].op->getLoc();
    const Site &earlier = *analysis.uses.buffers[hazard.earlierBuffer].site;
    const Site &later = *analysis.uses.buffers[hazard.laterBuffer].site;
    if (&earlier == &later) {
      InFlightDiagnostic error = emitTwoInstances(
          later,
          "threads may be in different trips of a loop or in different calls, "
          "and no barrier can go between them");
      error.attachNote(loc) << "the next instance is accessed here";
      explainStall(error, hazard.node);
      return error;
    }
    InFlightDiagnostic error = emitError(loc);
    error
        << "bytes pass from one buffer to another where only some threads may "
           "arrive, so no barrier can order them; keep the buffers apart";
    error.attachNote(earlier.loc) << "from this buffer";
    error.attachNote(later.loc) << "to this one";
    return error;
  }

  DenseSet<unsigned> reported;
  for (const Hazard &hazard : plan.unordered) {
    if (!reported.insert(hazard.node).second)
      continue;
    InFlightDiagnostic error =
        emitError(analysis.graph[hazard.node].op->getLoc());
    error << "this access may race with another to the same buffer, and only "
             "some threads may arrive between them, so no barrier can go there";
    explainStall(error, hazard.node);
  }
  return success(reported.empty());
}

void BarrierPlanner::summarize(const BarrierPlan &plan,
                               CallOrderings &orderings) const {
  if (analysis.function.isRoot || analysis.function.isRecursive)
    return;
  CallOrderings::mapped_type summaries;
  for (auto [order, summary] : llvm::enumerate(summaries))
    summary = touches.summarize(plan.nodes[order], order);
  orderings[&analysis.function] = std::move(summaries);
}

LogicalResult smem::findInsertions(const ModuleAnalysis &module,
                                   ExtentsOf getExtents,
                                   OrderingOptions options,
                                   std::vector<Insertion> &insertions) {
  CallOrderings orderings;
  for (ArrayRef<Function *> component : module.getFunctions().getComponents()) {
    for (const Function *function : component) {
      FailureOr<std::vector<Extent>> extents =
          getExtents(module.get(*function));
      if (failed(extents))
        return failure();
      Indices indices(function->hasThreads, function->blockSize);
      BarrierPlanner planner(module, *function, orderings, indices, options);
      BarrierPlan plan = planner.plan(*extents);
      if (failed(planner.reportUnordered(plan)))
        return failure();
      planner.summarize(plan, orderings);
      for (auto [kind, nodes] : llvm::zip(kOrders, plan.nodes))
        for (unsigned node : nodes)
          insertions.push_back({function->graph[node].op, kind});
    }
  }
  return success();
}
