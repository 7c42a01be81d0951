//===- WaitingThreads.cpp - Where a barrier would deadlock ----------------===//

#include "smem/Analysis/WaitingThreads.h"

#include "Limits.h"
#include "smem/Analysis/Dataflow.h"
#include "smem/Analysis/Uniformity.h"
#include "smem/Dialect/Attributes.h"

#include <map>

using namespace mlir;
using namespace smem;

namespace {

/// The threads that may wait, or signal: none, those of one role or one group,
/// or any.
struct Threads {
  bool exists = false;
  std::optional<Role> role;
  Region *group = nullptr;
};

/// A thread that has passed a wait is not needed for the others to pass it.
bool mayNeed(const Threads &waiting, const Threads &signalling) {
  return waiting.exists && signalling.exists &&
         (!waiting.role || waiting.role != signalling.role) &&
         (!waiting.group || waiting.group != signalling.group);
}

class WaitFinder {
public:
  WaitFinder(Model &model, const Function &function,
             const UniformityInfo &uniformity,
             function_ref<WaitingThreads::Summary(Operation *)> getCallee)
      : model(model), function(function), graph(function.graph),
        uniformity(uniformity), getCallee(getCallee) {}

  WaitingThreads run() {
    findChannels();
    if (function.hasUnknownCallers)
      addUnknownCallers();
    for (auto [index, node] : llvm::enumerate(graph)) {
      if (!node.facts)
        continue;
      addSignals(index);
      addWaits(index);
    }
    collect();
    Waits unsynchronized(*this, nullptr);
    unsynchronized.add(0, {true});
    result.summary.synchronizes =
        !function.isRecursive && !reachesReturn(unsynchronized);
    return std::move(result);
  }

private:
  /// Follows threads through one scope: the block, or a concurrent region. A
  /// callee that synchronises may signal first, so its call is reached going
  /// forward. Nothing gets past it.
  template <Direction Flow>
  struct ThreadFlow : DenseAnalysis<ThreadFlow<Flow>, Threads, Flow> {
    ThreadFlow(const WaitFinder &finder, Region *scope,
               bool isBlockBarrier = false)
        : ThreadFlow::DenseAnalysis(finder.graph), finder(finder), scope(scope),
          isBlockBarrier(isBlockBarrier) {}

    static bool join(Threads &into, const Threads &from) {
      if (!from.exists)
        return false;
      auto &[exists, role, group] = into;
      auto before = std::tuple(exists, role, group);
      role = !exists || role == from.role ? from.role : std::nullopt;
      group = !exists || group == from.group ? from.group : nullptr;
      exists = true;
      return before != std::tuple(exists, role, group);
    }
    bool transfer(unsigned index, Threads &) const {
      const Node &node = this->graph[index];
      return Flow == Direction::Backward ||
             !(finder.synchronizesInCall(node) ||
               (isBlockBarrier && finder.completesBlockBarrier(node)));
    }
    bool admits(unsigned index) const {
      return isOpen(index) && (Flow == Direction::Forward ||
                               !finder.synchronizesInCall(this->graph[index]));
    }
    bool isOpen(unsigned index) const {
      const Node &node = this->graph[index];
      return (!scope || node.group == scope) && !isBarrier(node, scope);
    }
    void add(unsigned index, const Threads &threads) {
      if (isOpen(index))
        this->seed(index, threads);
      this->solve();
    }

    const WaitFinder &finder;
    Region *scope;
    bool isBlockBarrier;
  };
  using Waits = ThreadFlow<Direction::Forward>;

  /// For one channel in one scope.
  struct Protocol {
    Waits waiting;
    ThreadFlow<Direction::Backward> signalling;
  };

  WaitingThreads::Summary getSummary(const Node &node) const {
    return node.facts && node.facts->call ? getCallee(node.facts->call->callee)
                                          : WaitingThreads::Summary();
  }

  bool synchronizesInCall(const Node &node) const {
    return !node.group && getSummary(node).synchronizes;
  }

  /// Whether the author synchronises all threads of `scope` at `node`.
  static bool isBarrier(const Node &node, Region *scope) {
    return node.group == scope && node.facts &&
           (node.facts->synchronizesInside ||
            (node.facts->sync == Sync::Barrier &&
             !node.op->hasAttr(kInsertedAttr)));
  }

  /// Whether the threads of the node's scope, or of its role, all run its wait
  /// and can all pass it once one has.
  bool passTogether(const Node &node, Block *uniformBlock) const {
    return uniformity.isUniform(uniformBlock) &&
           model.releasesTogether(node.op, node.facts->sync, [&](Value value) {
             return uniformity.isUniform(value);
           });
  }

  bool completesBlockBarrier(const Node &node) const {
    return node.facts && node.facts->usesBlockBarrier && !node.group &&
           isWait(node.facts->sync) && passTogether(node, node.block);
  }

  void addAfter(Waits &waits, unsigned node, const Threads &threads = {true}) {
    for (const Edge &edge : graph[node].edges)
      waits.add(edge.target, threads);
    sources.insert(node);
  }

  /// The threads that leave a concurrent op know nothing of the other groups.
  void addAfter(Waits &waits, Region *group, const Threads &threads = {true}) {
    unsigned join = graph.getSpan(group->getParentOp()).second;
    waits.add(join, threads);
    sources.insert(join);
  }

  /// The channels that are told apart. The null one takes all other waits.
  void findChannels() {
    channels.insert(nullptr);
    for (const Node &node : graph)
      if (node.facts && isWait(node.facts->sync) &&
          channels.size() <= kMaxChannels)
        channels.insert(model.getChannel(node.op));
  }

  Protocol &getProtocol(Region *scope, Channel channel) {
    std::pair key(scope, channels.contains(channel) ? channel : nullptr);
    return protocols.try_emplace(key, Protocol{{*this, scope}, {*this, scope}})
        .first->second;
  }

  Waits &getPolling(Region *scope) {
    return polling.try_emplace(scope, *this, scope).first->second;
  }

  void addUnknownCallers() {
    getProtocol(nullptr, nullptr).waiting.add(0, {true});
    for (unsigned node : graph.getReturns())
      addSignal(node, {true}, nullptr);
  }

  void addSignal(unsigned index, const Threads &threads, Channel own) {
    for (Channel channel : channels)
      if (!own || !channel || own == channel)
        for (Region *scope :
             {graph[index].group, static_cast<Region *>(nullptr)})
          getProtocol(scope, channel).signalling.add(index, threads);
  }

  void addSignals(unsigned index) {
    const Node &node = graph[index];
    if (getSummary(node).signals || isSignal(node.facts->sync))
      addSignal(index, {true, model.getRole(node.op), node.group},
                model.getChannel(node.op));
  }

  void addWaits(unsigned index) {
    const Node &node = graph[index];
    const OpFacts &facts = *node.facts;
    WaitingThreads::Summary callee = getSummary(node);
    Channel channel = model.getChannel(node.op);
    if (callee.waits || isWait(facts.sync)) {
      result.summary.waits = true;
      Threads threads{true};
      bool isWhole = !callee.waits && passTogether(node, node.block);
      if (isWhole)
        threads.group = node.group;
      else if (std::optional<Role> role = model.getRole(node.op);
               role && !callee.waits &&
               passTogether(node, node.op->getParentOp()->getBlock()))
        threads.role = role;
      if (callee.waits ? callee.leavesWaiting : !isWhole)
        addAfter(getProtocol(node.group, channel).waiting, index, threads);
      if (node.group)
        addAfter(getProtocol(nullptr, channel).waiting, node.group, threads);
    }

    bool polls = callee.leavesPolling ||
                 (facts.polls && !uniformity.isUniform(node.block));
    if (polls)
      addAfter(getPolling(node.group), index);
    if (polls && node.group)
      addAfter(getPolling(nullptr), node.group);
    if (!facts.usesBlockBarrier || !isSignal(facts.sync) ||
        completesBlockBarrier(node))
      return;
    if (node.group)
      addAfter(usingBlockBarrier, node.group);
    else
      addAfter(usingBlockBarrier, index);
  }

  bool reachesReturn(const Waits &waits) const {
    return llvm::any_of(waits.getCells(), [&](const auto &cell) {
      return graph[cell.first].isReturn;
    });
  }

  void add(unsigned node) {
    result.nodes.resize(graph.size());
    result.nodes.set(node);
  }

  void addAll(const Waits &waits) {
    for (unsigned node : llvm::make_first_range(waits.getCells()))
      add(node);
    result.summary.leavesPolling |= reachesReturn(waits);
  }

  void collect() {
    for (const auto &[waiting, signalling] :
         llvm::make_second_range(protocols)) {
      result.summary.signals |= signalling.lookup(0).exists;
      result.summary.leavesWaiting |= reachesReturn(waiting);
      for (const auto &[node, cell] : waiting.getCells())
        if (mayNeed(cell.fact, signalling.lookup(node)))
          add(node);
    }
    addAll(usingBlockBarrier);
    for (const Waits &waits : llvm::make_second_range(polling))
      addAll(waits);

    // The op that leaves threads waiting is a part of the region.
    for (unsigned index : sources)
      if (graph[index].kind == Node::Kind::Join && result.contains(index))
        result.nodes.set(graph.getSpan(graph[index].op).first + 1, index);
    SmallVector<unsigned> starts;
    llvm::copy_if(sources, std::back_inserter(starts), [&](unsigned index) {
      return graph[index].kind == Node::Kind::Op && !result.contains(index) &&
             result.contains(index + 1);
    });
    for (unsigned index : starts) {
      add(index);
      if (uniformity.isUniform(graph[index].block))
        result.entries.insert(index);
    }
  }

  Model &model;
  const Function &function;
  const FlowGraph &graph;
  const UniformityInfo &uniformity;
  function_ref<WaitingThreads::Summary(Operation *)> getCallee;

  llvm::SetVector<Channel> channels;
  std::map<std::pair<Region *, Channel>, Protocol> protocols;
  /// These two need no signal. Loops that poll are kept by scope.
  std::map<Region *, Waits> polling;
  Waits usingBlockBarrier{*this, nullptr, /*isBlockBarrier=*/true};
  /// The nodes that may leave threads waiting.
  llvm::SetVector<unsigned> sources;
  WaitingThreads result;
};

} // namespace

WaitingThreads smem::findWaitingThreads(
    Model &model, const Function &function, const UniformityInfo &uniformity,
    function_ref<WaitingThreads::Summary(Operation *)> getCallee) {
  return WaitFinder(model, function, uniformity, getCallee).run();
}
