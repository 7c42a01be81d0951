//===- Hazards.cpp - Accesses that nothing orders -------------------------===//

#include "smem/Analysis/Hazards.h"

using namespace mlir;
using namespace smem;

static auto getKey(const RangeAccess &access) {
  return std::tie(access.bytes.begin, access.bytes.end, access.bytes.half,
                  access.alias, access.instance, access.pattern, access.mode,
                  access.shift, access.thread);
}

static bool precedes(const RangeAccess &a, const RangeAccess &b) {
  return getKey(a) < getKey(b);
}

static bool overlap(const RangeAccess &a, const RangeAccess &b) {
  return a.bytes.begin < b.bytes.end && b.bytes.begin < a.bytes.end &&
         meet(a.bytes.half, b.bytes.half);
}

static bool agree(unsigned a, unsigned b) {
  return a == b && a != RangeAccess::kUnknown;
}

static bool isReuse(const RangeAccess &a, const RangeAccess &b) {
  return !agree(a.alias, b.alias) && !agree(a.instance, b.instance) &&
         a.instance != RangeAccess::kParameter &&
         b.instance != RangeAccess::kParameter;
}

/// Forgets each alias and instance that `isDone` accepts, and then merges the
/// accesses that have become equal.
template <typename Predicate>
static void forget(SmallVectorImpl<RangeAccess> &pending, Predicate isDone) {
  bool hasChanged = false;
  for (RangeAccess &access : pending) {
    const RangeAccess before = access;
    for (unsigned *identity : {&access.alias, &access.instance}) {
      if (*identity != RangeAccess::kUnknown && isDone(before, *identity)) {
        *identity = RangeAccess::kUnknown;
        hasChanged = true;
      }
    }
  }
  if (!hasChanged)
    return;
  llvm::sort(pending, [](const RangeAccess &a, const RangeAccess &b) {
    return precedes(a, b) ||
           (!precedes(b, a) &&
            std::tie(a.buffer, a.node) < std::tie(b.buffer, b.node));
  });
  pending.erase(llvm::unique(pending,
                             [](const RangeAccess &a, const RangeAccess &b) {
                               return getKey(a) == getKey(b);
                             }),
                pending.end());
}

static void redefine(SmallVectorImpl<RangeAccess> &pending,
                     ArrayRef<unsigned> aliases) {
  for (unsigned alias : aliases)
    forget(pending, [&](auto &, unsigned own) { return own == alias; });
}

/// Bytes can pass through any number of buffers with no barrier of this scope,
/// if they stay with one thread or group. Past owners are then merged, so that
/// they do not pile up. A staging's producer may follow its consumer in the
/// text, so its input is no past owner.
static void addPending(const FunctionAnalysis &analysis,
                       SmallVectorImpl<RangeAccess> &pending,
                       const RangeAccess &access, bool inScope) {
  if (access.pattern < RangeAccess::kAtomic || !inScope)
    forget(pending, [&](const RangeAccess &old, unsigned) {
      return overlap(old, access) && isReuse(old, access) &&
             !analysis.isStaged(old.buffer, access.buffer);
    });
  RangeAccess *place = llvm::lower_bound(pending, access, precedes);
  if (place == pending.end() || precedes(access, *place))
    pending.insert(place, access);
}

bool HazardAnalysis::join(PendingRanges &into, const PendingRanges &from) {
  if (from.empty())
    return false;
  PendingRanges both;
  std::set_union(into.begin(), into.end(), from.begin(), from.end(),
                 std::back_inserter(both), precedes);
  bool hasGrown = both.size() != into.size();
  into = std::move(both);
  return hasGrown;
}

HazardAnalysis::HazardAnalysis(const FunctionAnalysis &analysis,
                               ArrayRef<NodeAccesses> accesses,
                               bool withinBuffers)
    : DenseAnalysis(analysis.graph), added(accesses.size()), analysis(analysis),
      accesses(accesses), withinBuffers(withinBuffers),
      isStart(accesses.size()) {
  SMEM_ASSERT(accesses.size() == graph.size(), "each node has its accesses");
  for (auto [node, here] : llvm::enumerate(accesses))
    for (const RangeAccess &access : here.incoming)
      for (unsigned alias : {access.alias, access.instance})
        if (alias < RangeAccess::kParameter)
          lastChecks[alias] = node;
}

/// A sequence of branches that may each be skipped leaves an access for each.
/// Those of buffers that are not accessed again need not be told apart.
void HazardAnalysis::widen(unsigned node, PendingRanges &pending) const {
  constexpr size_t kFewAccesses = 32;
  if (pending.size() > kFewAccesses)
    forget(pending, [&](auto &, unsigned alias) {
      return alias < RangeAccess::kParameter &&
             lastChecks.lookup(alias) < graph[node].earliest;
    });
}

bool HazardAnalysis::canSynchronizeBefore(unsigned node) const {
  return graph[node].startsOp && (!analysis.divergent.contains(node) ||
                                  analysis.divergent.isEntry(node) ||
                                  accesses[node].synchronizesInside);
}

bool HazardAnalysis::synchronizes(unsigned node) const {
  return graph[node].group == scope &&
         (accesses[node].synchronizes || added[node]);
}

void HazardAnalysis::check(unsigned node, const PendingRanges &pending) {
  for (const RangeAccess &later : accesses[node].incoming) {
    for (const RangeAccess &earlier : pending) {
      if (earlier.bytes.begin >= later.bytes.end)
        break;
      if (!overlap(earlier, later) ||
          (earlier.shift && earlier.shift == later.shift) ||
          std::max(earlier.mode, later.mode) != Mode::Write ||
          analysis.isStaged(earlier.buffer, later.buffer))
        continue;
      bool reuses = isReuse(earlier, later);
      bool isOrdered = agree(earlier.pattern, later.pattern) &&
                       !(reuses && later.pattern == RangeAccess::kAtomic);
      isOrdered |= !reuses && agree(earlier.thread, later.thread);
      if (!isOrdered && (reuses || withinBuffers))
        found.push_back({{earlier.node, earlier.buffer, earlier.mode},
                         {node, later.buffer, later.mode},
                         reuses});
    }
  }
}

void HazardAnalysis::checkAhead(unsigned node, PendingRanges pending) {
  const DivergentRegions &divergent = analysis.divergent;
  auto follows = [&](unsigned from, unsigned to) {
    return (from == node || !synchronizes(from)) &&
           (graph[to].group == scope
                ? divergent.contains(to) && !divergent.isEntry(to)
                : !scope);
  };
  FlowGraph::NodeSet region =
      graph.findReachable(Direction::Forward, node, follows);
  for (unsigned inside : region)
    redefine(pending, accesses[inside].redefined);
  for (unsigned inside : region)
    check(inside, pending);
  work += region.size();
}

bool HazardAnalysis::transfer(unsigned node, PendingRanges &pending) {
  const NodeAccesses &here = accesses[node];
  bool inScope = graph[node].group == scope;
  work += 1 + pending.size() / 8;
  if (inScope && added[node])
    pending.clear();
  redefine(pending, here.redefined);

  bool wantsOrderable = goal != Goal::FindUnorderable;
  if (inScope && !pending.empty() &&
      wantsOrderable == canSynchronizeBefore(node)) {
    check(node, pending);
    if ((graph[node].kind == Node::Kind::Branch ||
         analysis.divergent.isEntry(node)) &&
        (wantsOrderable || analysis.model.isConcurrent(graph[node].op)))
      checkAhead(node, pending);
    if (goal == Goal::FindFirst && !found.empty()) {
      solver.stop();
      return false;
    }
    if (goal == Goal::Add && !found.empty()) {
      added.set(node);
      found.clear();
      pending.clear();
    }
  }

  if (inScope && here.synchronizes)
    pending.clear();
  if (!isStart[node] && pending.empty())
    return false;
  for (const RangeAccess &access : here.outgoing)
    addPending(analysis, pending, access, inScope);
  return true;
}

/// `starts` are of one scope. Accesses are followed from them, and beyond them
/// as long as any is pending.
SmallVector<Hazard> HazardAnalysis::run(ArrayRef<unsigned> starts,
                                        Goal newGoal) {
  goal = newGoal;
  for (unsigned node : starts) {
    isStart.set(node);
    solver.enqueue(node);
  }
  solve();
  reset();
  for (unsigned node : starts)
    isStart.reset(node);
  return std::exchange(found, {});
}

/// Returns the nodes of the scope.
SmallVector<unsigned> HazardAnalysis::enterScope(Region *region) {
  scope = region;
  SmallVector<unsigned> nodes;
  for (unsigned node = region ? graph.getStart(&region->front()) : 0;
       node < graph.size() && admits(node); ++node)
    nodes.push_back(node);
  return nodes;
}

void HazardAnalysis::addLatest(Region *region) {
  run(enterScope(region), Goal::Add);
}

SmallVector<Hazard> HazardAnalysis::findOrderable(Region *region) {
  return run(enterScope(region), Goal::FindOrderable);
}

/// No path leads from one arm of a divergent branch to another, or from one
/// concurrent region to another, though they run at once. An arm with a barrier
/// of the scope shows that all threads take it.
void HazardAnalysis::checkArms(unsigned branch) {
  Operation *op = graph[branch].op;
  bool isConcurrent = analysis.model.isConcurrent(op);
  if (!isConcurrent && analysis.uniformity.isUniformBranch(op))
    return;
  unsigned end = op->getNumRegions() ? graph.getSpan(op).second : graph.size();
  auto isInside = [&](unsigned, unsigned node) {
    return node != end && (isConcurrent || analysis.divergent.contains(node));
  };
  SmallVector<FlowGraph::NodeSet, 2> arms;
  for (const Edge &first : graph[branch].edges) {
    if (!isInside(branch, first.target))
      continue;
    FlowGraph::NodeSet &arm = arms.emplace_back();
    arm.insert(first.target);
    arm.insert_range(
        graph.findReachable(Direction::Forward, first.target, isInside));
    if (llvm::any_of(arm, [&](unsigned node) { return synchronizes(node); }))
      return;
  }
  for (const auto &arm : arms) {
    PendingRanges others;
    for (const auto &other : arms)
      for (unsigned node : other)
        if (!arm.contains(node))
          for (const RangeAccess &access : accesses[node].outgoing)
            others.insert(llvm::lower_bound(others, access, precedes), access);
    for (unsigned node : arm)
      check(node, others);
  }
  // Instances that are made in different arms are kept apart by placement.
  llvm::erase_if(found, [](const Hazard &hazard) { return hazard.isReuse; });
}

SmallVector<Hazard> HazardAnalysis::findUnorderable(Region *region) {
  SmallVector<unsigned> nodes = enterScope(region);
  found = run(nodes, Goal::FindUnorderable);
  for (unsigned node : nodes)
    if (withinBuffers && found.empty() && graph[node].group == scope &&
        graph[node].edges.size() > 1)
      checkArms(node);
  return std::exchange(found, {});
}

SmallVector<Hazard> HazardAnalysis::findThrough(unsigned node) {
  return run(getNodesBefore(node), Goal::FindFirst);
}

SmallVector<unsigned> HazardAnalysis::getNodesBefore(unsigned node) {
  scope = graph[node].group;
  auto follows = [&](unsigned from, unsigned to) {
    return (from == node || !synchronizes(from)) && admits(to);
  };
  auto nodes = graph.findReachable(Direction::Backward, node, follows);
  work += nodes.size();
  return nodes.takeVector();
}

SmallVector<unsigned> HazardAnalysis::getAddedAfter(unsigned node) {
  scope = graph[node].group;
  DenseSet<unsigned> seen = {node};
  SmallVector<unsigned> nodes;
  for (SmallVector<unsigned> stack = {node}; !stack.empty(); ++work) {
    for (const Edge &edge : graph[stack.pop_back_val()].edges) {
      if (!admits(edge.target) || !seen.insert(edge.target).second)
        continue;
      if (!synchronizes(edge.target))
        stack.push_back(edge.target);
      else if (added[edge.target])
        nodes.push_back(edge.target);
    }
  }
  return nodes;
}
