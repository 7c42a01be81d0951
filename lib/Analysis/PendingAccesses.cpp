//===- PendingAccesses.cpp - How long asynchronous accesses last ----------===//
//
// A dense, forward analysis follows the accesses through one alias and queue.
// Lattice: a set of states. Each has an age, which counts the groups committed
// after the access's own, and facts: which values equal its key, and which
// conditions held at its start. Join: union, less each state that another
// outlasts. Transfer: a start adds a state, a commit ages all, and a wait
// removes those that it ends. An edge removes the states whose facts contradict
// its condition.
//
//                                states after the op
//     async_copy -> %a           uncommitted
//     create_group               age 0
//     create_group               age 1
//     wait {numGroups = 2}       age 1         <- %a is still in flight
//     wait {numGroups = 1}       none          <- the access ends
//
// If an access outlasts its function, or the instance of its buffer, the
// analysis runs again with more ends: those that Rings.h proves, and then the
// waits that can be added.
//
//===----------------------------------------------------------------------===//

#include "Steps.h"

#include "Limits.h"
#include "PendingStates.h"
#include "Rings.h"
#include "smem/Analysis/Dataflow.h"
#include "smem/Models/Drains.h"

#include "llvm/ADT/MapVector.h"

#include <map>

using namespace mlir;
using namespace smem;
using namespace smem::inflight;

using Event = AsyncEvent::Kind;

namespace {

struct Start {
  /// The first of the node's events that comes after the start.
  size_t nextEvent;
  State state;
};

/// The accesses that can be followed together.
struct Bundle {
  unsigned alias;
  PendingAccess pending;
  /// By node.
  std::multimap<unsigned, Start> starts;
};

} // namespace

namespace {

class PendingAccessFinder
    : public DenseAnalysis<PendingAccessFinder, States, Direction::Forward> {
public:
  PendingAccessFinder(const ModuleAnalysis &module, const Function &function,
                      BufferUses &uses)
      : DenseAnalysis(function.graph), module(module), function(function),
        uses(uses) {}

  LogicalResult run() {
    for (const Access &access : uses.accesses)
      if (access.kind == Access::Kind::Start)
        startedParts[{access.alias, access.node}] |= access.parts;
    for (auto [index, node] : llvm::enumerate(graph)) {
      if (node.facts)
        addStarts(index, *node.facts);
      if (mayWait(node, ""))
        uses.waits.push_back(index);
    }
    addCalleeStarts();
    for (auto &[key, bundle] : bundles) {
      trace(bundle);
      if (uses.inFlight.size() > kMaxInFlight)
        return emitError(function.op->getLoc())
               << "this function has more than the limit of " << kMaxInFlight
               << " pairs of an op and a buffer with an access in flight there";
    }
    if (!function.isRoot && !function.isRecursive)
      llvm::copy_if(waitedQueues, std::back_inserter(uses.drainedQueues),
                    [&](StringRef queue) { return isDrained(queue); });
    return success();
  }

  static bool join(States &into, const States &from) {
    bool hasGrown = false;
    for (const State &state : from)
      hasGrown |= add(into, state);
    return hasGrown;
  }

  bool transfer(unsigned index, States &states) const {
    StringRef queue = current->pending.queue;
    bool isMadeAgain = !states.empty() && reallocates(index);
    llvm::erase_if(states, [&](State &state) {
      state.isOld |= isMadeAgain;
      return (state.end != 0 && state.end == index) ||
             ends(graph[index], 0, queue, state);
    });
    for (auto [node, start] :
         llvm::make_range(current->starts.equal_range(index)))
      if (!ends(graph[index], start.nextEvent, queue, start.state))
        add(states, start.state);
    return !states.empty();
  }

  States transferEdge(unsigned, const Edge &edge, States states) const {
    if (getsWait(edge.target))
      return {};
    llvm::erase_if(states,
                   [&](State &one) { return !cross(graph, edge, one); });
    return states;
  }

private:
  const BufferUses *getCalleeUses(const Node &node) const {
    if (!node.facts || !node.facts->call)
      return nullptr;
    return &module.get(node.facts->call->callee).uses;
  }

  void addStart(unsigned alias, const PendingAccess &pending, unsigned node,
                Start start) {
    if (auto parts = startedParts.find({alias, node});
        parts != startedParts.end())
      start.state.parts = parts->second;
    auto key = std::tuple(alias, pending.queue,
                          unsigned(pending.writes) * 2 + pending.asyncProxy);
    bundles.try_emplace(key, Bundle{alias, pending})
        .first->second.starts.emplace(node, std::move(start));
  }

  /// Adds the conditions under which a thread has come to `node`.
  void addGuards(unsigned node, State &state) const {
    constexpr unsigned kMaxGuards = 8;
    Block *block = graph[node].block;
    for (unsigned i = 0; i < kMaxGuards; ++i) {
      unsigned start = graph.getStart(block);
      if (graph[start].predecessors.size() == 1)
        for (const Edge &edge : graph[graph[start].predecessors[0]].edges)
          if (edge.target == start && edge.jump.condition)
            state.facts.push_back(getFact(edge.jump, /*isTaken=*/true));
      if (block->getParentOp() == function.op)
        return;
      block = block->getParentOp()->getBlock();
    }
  }

  void addStarts(unsigned node, const OpFacts &facts) {
    if (const BufferUses *callee = getCalleeUses(graph[node]))
      waitedQueues.insert_range(callee->drainedQueues);
    for (auto [index, event] : llvm::enumerate(facts.async)) {
      if (event.kind == Event::WaitGroups)
        waitedQueues.insert(event.queue);
      if (event.kind != Event::Read && event.kind != Event::Write)
        continue;
      State state{node, -1, event.key.size()};
      for (auto [part, value] : llvm::enumerate(event.key))
        state.facts.push_back({value, static_cast<int>(part)});
      if (event.predicate)
        state.facts.push_back({event.predicate, Fact::kIsTrue});
      addGuards(node, state);
      for (unsigned alias : uses.aliases.lookup(event.buffer))
        addStart(alias,
                 {event.queue, event.kind == Event::Write, event.asyncProxy},
                 node, {index + 1, state});
    }
  }

  void addCalleeStarts() {
    for (const Access &access : uses.accesses) {
      if (!access.calleeBuffer)
        continue;
      const BufferUses *callee = getCalleeUses(graph[access.node]);
      for (const PendingAccess &pending :
           callee->buffers[*access.calleeBuffer].pendingAtReturn)
        addStart(access.alias, pending, access.node,
                 {1, State{access.node, pending.age}});
    }
  }

  /// Applies the events of `node` from `first` on, and says whether one ends
  /// the access. A call has one event: the wait that drains the queue.
  bool ends(const Node &node, size_t first, StringRef queue,
            State &state) const {
    if (!node.facts)
      return false;
    if (const BufferUses *callee = getCalleeUses(node))
      return first == 0 && state.age >= 0 &&
             llvm::is_contained(callee->drainedQueues, queue);
    for (const AsyncEvent &event : llvm::drop_begin(node.facts->async, first)) {
      if (event.queue != queue)
        continue;
      if (event.kind == Event::Commit)
        ++state.age;
      if (event.kind == Event::WaitGroups &&
          state.age >= std::max<int64_t>(event.pending, 0))
        return true;
      if (event.kind == Event::WaitKey && matchesKey(state, event.key))
        return true;
    }
    return false;
  }

  /// An empty `queue` stands for all.
  bool mayWait(const Node &node, StringRef queue) const {
    if (const BufferUses *callee = getCalleeUses(node))
      return !callee->waits.empty();
    return node.facts &&
           llvm::any_of(node.facts->async, [&](const AsyncEvent &event) {
             return (queue.empty() || event.queue == queue) &&
                    (event.kind == Event::WaitGroups ||
                     event.kind == Event::WaitKey);
           });
  }

  void solveBundle() {
    reset();
    for (unsigned node : llvm::make_first_range(current->starts))
      seed(node);
    solve();
  }

  bool reallocates(unsigned node) const {
    const OpFacts *facts = graph[node].facts;
    return facts && (!facts->sites.empty() || facts->call) &&
           llvm::any_of(uses.getBuffers(current->alias), [&](unsigned buffer) {
             return llvm::binary_search(uses.buffers[buffer].reallocations,
                                        node);
           });
  }

  /// The nodes with an access to a buffer of the bundle, other than an end.
  SmallVector<unsigned> getAccessingNodes() {
    if (accessingNodes.empty())
      for (const Access &access : uses.accesses)
        if (access.kind != Access::Kind::End)
          for (unsigned buffer : uses.getBuffers(access.alias))
            accessingNodes[buffer].push_back(access.node);
    SmallVector<unsigned> nodes;
    for (unsigned buffer : uses.getBuffers(current->alias))
      nodes.append(accessingNodes.lookup(buffer));
    return nodes;
  }

  /// Whether an access may last until the next instance of its buffer is in
  /// use.
  bool overlapsNextInstance() {
    const DivergentRegions &divergent = module.get(function).divergent;
    DenseSet<unsigned> times;
    for (const auto &[node, cell] : getCells()) {
      if (llvm::none_of(cell.fact, std::mem_fn(&State::isOld)) &&
          (cell.fact.empty() || !reallocates(node)))
        continue;
      if (graph[node].isReturn || graph[node].group || !function.hasThreads)
        return true;
      times.insert(divergent.getTime(node));
    }
    return !times.empty() &&
           llvm::any_of(getAccessingNodes(), [&](unsigned node) {
             return times.contains(divergent.getTime(node));
           });
  }

  bool lastsTooLong() {
    return llvm::any_of(
               getCells(),
               [&](const auto &cell) { return graph[cell.first].isReturn; }) ||
           overlapsNextInstance();
  }

  /// Returns whether any start has got one.
  bool addRingEnds(Bundle &bundle) {
    bool hasEnds = false;
    for (auto &[node, start] : bundle.starts) {
      if (start.state.keySize < 2)
        continue;
      if (!rings)
        rings.emplace(module.getModel(), function.op);
      if (Operation *end =
              rings->findEnd(graph[node].op, bundle.pending.queue)) {
        start.state.end = graph.getSpan(end).second;
        hasEnds = true;
      }
    }
    return hasEnds;
  }

  /// A host compiler that has placed the buffers adds no waits.
  bool canAddWaits() const {
    return module.addsWaits() && canDrain(current->pending.queue) &&
           function.hasThreads && module.getModel().isKernel(function.op) &&
           llvm::none_of(uses.getBuffers(current->alias), [&](unsigned index) {
             const Buffer &buffer = uses.buffers[index];
             return buffer.getExistingOffset() || buffer.isExposed;
           });
  }

  /// Whether the bundle's accesses get a wait just before `index`.
  bool getsWait(unsigned index) const {
    const Node &node = graph[index];
    if (!tooEarly || !node.startsOp || node.group ||
        !graph.fallsThrough(index - 1) ||
        graph[index - 1].edges[0].target != index ||
        module.get(function).divergent.contains(index))
      return false;
    return !tooEarly->contains(index) ||
           (waitsAtBarriers && node.facts && node.facts->sync == Sync::Barrier);
  }

  /// A wait goes where the kernel is done with the instance, so that no
  /// pipeline is stalled. With `keepsWaits`, it also comes after all of the
  /// author's.
  void addWaits(bool keepsWaits) {
    SmallVector<unsigned> accessing = getAccessingNodes();
    tooEarly = graph.findReachable(
        Direction::Backward, accessing, [&](unsigned from, unsigned) {
          return !reallocates(from) || graph[from].facts->call;
        });
    tooEarly->insert_range(accessing);
    SmallVector<unsigned> waits;
    for (unsigned node : llvm::make_first_range(getCells()))
      if (keepsWaits && mayWait(graph[node], current->pending.queue))
        waits.push_back(node);
    tooEarly->insert_range(graph.findReachable(
        Direction::Backward, waits, [](unsigned, unsigned) { return true; }));
    tooEarly->insert_range(waits);
    // An author who never waits must count on the next barrier to do so.
    waitsAtBarriers = keepsWaits && waits.empty() && current->pending.writes;
    solveBundle();
  }

  void trace(Bundle &bundle) {
    current = &bundle;
    tooEarly.reset();
    solveBundle();
    if (lastsTooLong() && !isConservative(function) && addRingEnds(bundle))
      solveBundle();
    if (canAddWaits() && lastsTooLong()) {
      addWaits(/*keepsWaits=*/true);
      if (overlapsNextInstance())
        addWaits(/*keepsWaits=*/false);
    }
    bool overlaps = overlapsNextInstance();
    for (unsigned node : getReachedNodes())
      record(node, getCells().at(node).fact, overlaps);
  }

  /// The parts with an access in flight at `node`, at which `states` arrive.
  PartSet getParts(unsigned node, const States &states) const {
    PartSet parts = 0;
    for (const State &state : states)
      parts |= state.parts;
    for (const auto &entry :
         llvm::make_range(current->starts.equal_range(node)))
      parts |= entry.second.state.parts;
    return parts != 0 ? parts : kAllParts;
  }

  void addEnds(unsigned node, const States &states) {
    const PendingAccess &pending = current->pending;
    Access end{Access::Kind::End, node,           current->alias,
               !pending.writes,   pending.writes, pending.asyncProxy};
    end.parts = getParts(node, states);
    auto isOld = std::mem_fn(&State::isOld);
    if (states.empty() || !llvm::all_of(states, isOld) ||
        current->starts.count(node) != 0)
      uses.accesses.push_back(end);
    end.isOfOldInstance = true;
    if (llvm::any_of(states, isOld))
      uses.accesses.push_back(end);
  }

  /// `states` are those that arrive at `node`.
  void record(unsigned node, States states, bool overlaps) {
    const PendingAccess &pending = current->pending;
    uses.inFlight.push_back({current->alias, node,
                             states.empty() ? node : states[0].start,
                             getParts(node, states)});
    // A state stands for older ones too, which any wait may end.
    if (mayWait(graph[node], pending.queue))
      addEnds(node, states);
    for (unsigned index : uses.getBuffers(current->alias)) {
      Buffer &buffer = uses.buffers[index];
      if (!states.empty() && llvm::binary_search(buffer.reallocations, node)) {
        buffer.isReallocatedInFlight = true;
        buffer.overlapsOldAccess |= overlaps;
      }
      if (graph[node].isReturn)
        for (const State &state : states)
          addPending(buffer, pending, state.age);
    }
    if (node + 1 == graph.size() || !getsWait(node + 1) ||
        !transfer(node, states))
      return;
    addEnds(node, states);
    uses.missingWaits.push_back(
        {current->alias, node + 1, pending.queue,
         llvm::any_of(states, [](const State &one) { return one.age < 0; })});
  }

  static void addPending(Buffer &buffer, PendingAccess pending, int64_t age) {
    pending.age = age;
    for (PendingAccess &other : buffer.pendingAtReturn) {
      if (other.queue != pending.queue)
        continue;
      other.writes |= pending.writes;
      other.asyncProxy &= pending.asyncProxy;
      other.age = std::min(other.age, age);
      return;
    }
    buffer.pendingAtReturn.push_back(pending);
  }

  bool isDrained(StringRef queue) const {
    auto follows = [&](unsigned from, unsigned) {
      State committed{from, /*age=*/0};
      return !ends(graph[from], 0, queue, committed);
    };
    return llvm::none_of(graph.findReachable(Direction::Forward, 0, follows),
                         [&](unsigned node) { return graph[node].isReturn; });
  }

  const ModuleAnalysis &module;
  const Function &function;
  BufferUses &uses;
  /// The bundle that is being solved.
  const Bundle *current = nullptr;
  /// If it gets waits: the nodes that get none, unless they are barriers and
  /// `waitsAtBarriers` is set.
  std::optional<FlowGraph::NodeSet> tooEarly;
  bool waitsAtBarriers = false;
  std::optional<Rings> rings;
  /// By alias and node.
  DenseMap<std::pair<unsigned, unsigned>, PartSet> startedParts;
  /// By buffer.
  DenseMap<unsigned, SmallVector<unsigned, 2>> accessingNodes;
  llvm::MapVector<std::tuple<unsigned, StringRef, unsigned>, Bundle> bundles;
  llvm::SmallSetVector<StringRef, 2> waitedQueues;
};

} // namespace

LogicalResult smem::findPendingAccesses(const ModuleAnalysis &module,
                                        const Function &function,
                                        BufferUses &uses) {
  return PendingAccessFinder(module, function, uses).run();
}
