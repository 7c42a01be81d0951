//===- Barriers.cpp - Where to synchronise --------------------------------===//

#include "smem/Planner/Barriers.h"

#include "smem/Analysis/Instances.h"
#include "smem/Dialect/Attributes.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace smem;

/// A loop is taken to have eight iterations.
static int64_t getWeight(const Node &node) {
  constexpr unsigned kMaxDepth = 12;
  return int64_t(1) << (3 * std::min(node.loopDepth, kMaxDepth));
}

namespace {

/// Makes a safe set of synchronisations cheaper, by steps that each leave it
/// safe. Its budget grows with the function.
class BarrierImprover {
public:
  BarrierImprover(const FlowGraph &graph, ArrayRef<NodeAccesses> accesses,
                  HazardAnalysis &hazards)
      : graph(graph), accesses(accesses), hazards(hazards),
        budget(hazards.work + 32 * size_t(graph.size()) + 200'000) {}

  void run() {
    for (unsigned node : getCostliestFirst())
      tryRemove(node);
    for (bool isHoisting : {true, false})
      for (unsigned node : getCostliestFirst())
        if (hazards.added[node] && hazards.work < budget)
          tryMove(node, isHoisting);
  }

  SmallVector<unsigned> getCostliestFirst() const {
    SmallVector<unsigned> nodes(hazards.added.set_bits());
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
    if (hazards.work >= budget)
      return false;
    hazards.added.reset(node);
    SmallVector<Hazard> found = hazards.findThrough(node);
    if (found.empty())
      return true;
    hazards.added.set(node);
    causes[node] = std::move(found);
    return false;
  }

  /// Whether an earlier place can do better than `node`: outside its loop,
  /// before its branch, or where it also serves the next iteration.
  bool isCandidate(unsigned place, unsigned node, bool isHoisting) const {
    const Node &there = graph[place];
    if (!hazards.canSynchronizeBefore(place) || hazards.added[place] ||
        there.group != graph[node].group ||
        there.loopDepth > graph[node].loopDepth)
      return false;
    if (isHoisting)
      return there.loopDepth < graph[node].loopDepth &&
             there.kind == Node::Kind::Branch;
    return there.edges.size() > 1 ||
           (there.inCycle && !accesses[place].incoming.empty());
  }

  void tryMove(unsigned node, bool isHoisting) {
    constexpr size_t kMaxCandidates = 8;
    SmallVector<unsigned> before = hazards.getNodesBefore(node);
    SmallVector<unsigned> places;
    for (unsigned place : before)
      if (places.size() < kMaxCandidates &&
          isCandidate(place, node, isHoisting))
        places.push_back(place);
    // A hoisted barrier may go further out.
    for (unsigned place : places)
      if (tryReplace(node, place, before))
        return isHoisting ? tryMove(place, isHoisting) : void();
  }

  /// Adds `place`, and keeps it if it saves `node` and costs less than all that
  /// it saves.
  bool tryReplace(unsigned node, unsigned place, ArrayRef<unsigned> before) {
    llvm::SmallSetVector<unsigned, 4> neighbours;
    neighbours.insert(node);
    neighbours.insert_range(hazards.getAddedAfter(place));
    for (unsigned other : before)
      if (hazards.added[other] && graph[other].group == graph[node].group)
        neighbours.insert(other);

    hazards.added.set(place);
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
    hazards.added.reset(place);
    for (unsigned other : removed)
      hazards.added.set(other);
    return false;
  }

  const FlowGraph &graph;
  ArrayRef<NodeAccesses> accesses;
  HazardAnalysis &hazards;
  size_t budget;
};

} // namespace

BarrierPlan BarrierPlanner::plan(ArrayRef<Extent> extents) {
  const FlowGraph &graph = analysis.graph;
  BarrierPlan plan;
  for (unsigned kind : llvm::seq(kSyncKinds.size())) {
    std::vector<NodeAccesses> accesses = ranges.getNodeAccesses(extents, kind);
    if (accesses.empty())
      continue;
    bool mayBeUnorderable = false;
    for (auto [node, here] : llvm::enumerate(accesses))
      mayBeUnorderable |=
          !here.incoming.empty() &&
          (analysis.divergent.contains(node) || graph[node].group);

    HazardAnalysis hazards(analysis, accesses, options.withinBuffers);
    llvm::SmallSetVector<Region *, 2> scopes = graph.getGroups();
    for (Region *scope : scopes)
      hazards.addLatest(scope);
    BarrierImprover improver(graph, accesses, hazards);
    improver.run();
    for (unsigned node : improver.getCostliestFirst()) {
      SMEM_ASSERT(hazards.canSynchronizeBefore(node),
                  "all threads reach an added barrier");
      plan.cost += getWeight(graph[node]);
      plan.causes.push_back(std::move(improver.causes[node]));
    }
    llvm::append_range(plan.nodes[kind], hazards.added.set_bits());
    if (mayBeUnorderable)
      for (Region *scope : scopes)
        llvm::append_range(plan.unordered, hazards.findUnorderable(scope));
  }
  return plan;
}

/// Names what the user can declare to show that no thread is waiting.
void BarrierPlanner::explainWaiting(InFlightDiagnostic &error,
                                    unsigned node) const {
  const FlowGraph &graph = analysis.graph;
  const WaitingThreads &waiting = analysis.uniformity.getWaitingThreads(graph);
  if (analysis.function.hasUnknownCallers && analysis.divergent.contains(node))
    error.attachNote(analysis.function.op->getLoc())
        << "callers outside the module may run this function with some "
           "threads only; if it is a kernel, mark it 'gpu.kernel'";
  if (!waiting.contains(node))
    return;
  for (unsigned other : waiting.nodes.set_bits()) {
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
    if (!hazard.isReuse)
      continue;
    Location loc = analysis.graph[hazard.later.node].op->getLoc();
    const Site &earlier = *analysis.uses.buffers[hazard.earlier.buffer].site;
    const Site &later = *analysis.uses.buffers[hazard.later.buffer].site;
    if (&earlier == &later) {
      InFlightDiagnostic error =
          emitTwoInstances(later, "threads may be in different iterations of a "
                                  "loop or in different calls, "
                                  "and no barrier can go between them");
      error.attachNote(loc) << "the next instance is accessed here";
      explainWaiting(error, hazard.later.node);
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
    if (!reported.insert(hazard.later.node).second)
      continue;
    InFlightDiagnostic error =
        emitError(analysis.graph[hazard.later.node].op->getLoc());
    error << "this access may race with another to the same buffer, and only "
             "some threads may arrive between them, so no barrier can go there";
    explainWaiting(error, hazard.later.node);
  }
  return success(reported.empty());
}

void BarrierPlanner::summarize(const BarrierPlan &plan,
                               CallSummaries &summaries) const {
  if (analysis.function.isRoot || analysis.function.isRecursive)
    return;
  CallSummaries::mapped_type own;
  for (auto [index, summary] : llvm::enumerate(own))
    summary = ranges.summarize(plan.nodes[index], index);
  summaries[&analysis.function] = std::move(own);
}

/// Adds the missing waits of the buffers that are made again, or whose bytes
/// another buffer may use later. With `withinBuffers`, their own accesses
/// count.
static void addMissingWaits(const FunctionAnalysis &analysis,
                            ArrayRef<Extent> extents, bool withinBuffers,
                            std::vector<Insertion> &insertions) {
  const BufferUses &uses = analysis.uses;
  if (uses.missingWaits.empty())
    return;
  std::vector<unsigned> lastAccesses(uses.buffers.size());
  for (const Access &access : uses.accesses)
    for (unsigned buffer : uses.getBuffers(access.alias))
      lastAccesses[buffer] = std::max(lastAccesses[buffer], access.node);
  llvm::MapVector<std::pair<unsigned, StringRef>, bool> needed;
  for (const MissingWait &wait : uses.missingWaits) {
    auto isReused = [&](unsigned own) {
      return llvm::any_of(llvm::seq(extents.size()), [&](size_t other) {
        return lastAccesses[other] >= analysis.graph[wait.node].earliest &&
               (other == own ? withinBuffers ||
                                   uses.buffers[own].mayRunAgain(analysis.graph)
                             : extents[other].begin < extents[own].end &&
                                   extents[own].begin < extents[other].end);
      });
    };
    if (llvm::any_of(uses.getBuffers(wait.alias), isReused))
      needed[{wait.node, wait.queue}] |= wait.commits;
  }
  for (auto [place, commits] : needed)
    insertions.push_back(
        {analysis.graph[place.first].op, Sync::Wait, place.second, commits});
}

/// Orders the inputs and the outputs of each staging, if any overlap.
static void addStagingSyncs(const FunctionAnalysis &analysis,
                            ArrayRef<Extent> extents,
                            std::vector<Insertion> &insertions) {
  llvm::SmallMapVector<Operation *, Insertion, 1> barriers;
  for (const ConsumerStaging &staging : analysis.stagings) {
    bool overlaps = false;
    for (unsigned input : staging.inputs)
      for (unsigned output : staging.outputs)
        overlaps |= extents[input].begin < extents[output].end &&
                    extents[output].begin < extents[input].end;
    if (!overlaps || !staging.needsBarrier)
      continue;
    for (StringRef queue : staging.queues)
      insertions.push_back({staging.first, Sync::Wait, queue, true});
    barriers[staging.first] = {staging.first,
                               staging.numThreads ? Sync::SignalAndWait
                                                  : Sync::Barrier,
                               "",
                               false,
                               staging.namedBarrier,
                               staging.numThreads};
  }
  llvm::append_range(insertions, llvm::make_second_range(barriers));
}

LogicalResult smem::findInsertions(const ModuleAnalysis &module,
                                   ExtentsOf getExtents,
                                   OrderingOptions options,
                                   std::vector<Insertion> &insertions,
                                   BarrierObserver observe) {
  CallSummaries summaries;
  for (const Function *function : module.getFunctions().getCalleesFirst()) {
    FailureOr<std::vector<Extent>> extents = getExtents(module.get(*function));
    if (failed(extents))
      return failure();
    BarrierPlanner planner(module, *function, summaries, options);
    if (observe)
      observe(module.get(*function), *extents, planner.getRanges());
    BarrierPlan plan = planner.plan(*extents);
    if (failed(planner.reportUnordered(plan)))
      return failure();
    planner.summarize(plan, summaries);
    addMissingWaits(module.get(*function), *extents, options.withinBuffers,
                    insertions);
    addStagingSyncs(module.get(*function), *extents, insertions);
    for (auto [kind, nodes] : llvm::zip(kSyncKinds, plan.nodes))
      for (unsigned node : nodes)
        insertions.push_back({function->graph[node].op, kind});
  }
  return success();
}
