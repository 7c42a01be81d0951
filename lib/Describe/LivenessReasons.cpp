//===- LivenessReasons.cpp - Why buffers live as long as they do ----------===//

#include "LivenessReasons.h"

using namespace mlir;
using namespace smem;

using report::Cause;

static bool isByUnknownOp(const FlowGraph &graph, const Access &access) {
  const OpFacts *facts = graph[access.node].facts;
  return facts && facts->isAssumed;
}

/// Of two accesses at the end of a life, the higher one explains it.
static auto getRank(const Access &access) {
  return std::tuple(access.node, access.kind == Access::Kind::End,
                    access.reads);
}

namespace {

/// All that happens to one buffer, through any alias.
struct History {
  /// By rank.
  SmallVector<const Access *> accesses;
  std::optional<unsigned> escape;
  std::optional<unsigned> exposure;
};

class ReasonFinder {
public:
  explicit ReasonFinder(const FunctionAnalysis &analysis)
      : analysis(analysis), graph(analysis.graph), uses(analysis.uses),
        histories(uses.buffers.size()),
        lastNodes(analysis.divergent.getEndTime()) {
    for (const Access &access : uses.accesses)
      for (unsigned buffer : uses.getBuffers(access.alias))
        histories[buffer].accesses.push_back(&access);
    for (History &history : histories)
      llvm::sort(history.accesses, [](const Access *a, const Access *b) {
        return std::pair(getRank(*a), a) < std::pair(getRank(*b), b);
      });
    noteFirst(uses.escapes, &History::escape);
    noteFirst(uses.exposures, &History::exposure);
    for (unsigned node = 0; node < graph.size(); ++node)
      lastNodes[analysis.divergent.getTime(node)] = node;
  }

  SmallVector<LivenessReason, 1>
  find(unsigned buffer, ArrayRef<solver::Interval> lifetime) const {
    const History &history = histories[buffer];
    SmallVector<LivenessReason, 1> reasons = {
        findEnd(uses.buffers[buffer], history, lifetime)};
    auto addLast = [&](Cause cause, auto applies) {
      auto accesses = llvm::reverse(history.accesses);
      auto found = llvm::find_if(
          accesses, [&](const Access *access) { return applies(*access); });
      if (found != accesses.end() && reasons.front().cause != cause)
        reasons.push_back({cause, (*found)->node});
    };
    addLast(Cause::UnknownOp,
            [&](const Access &access) { return isByUnknownOp(graph, access); });
    addLast(Cause::Concurrency,
            [&](const Access &access) { return graph[access.node].group; });
    addLast(Cause::Divergence, [&](const Access &access) {
      const Node &node = graph[access.node];
      return !node.group && node.kind != Node::Kind::Effects &&
             analysis.divergent.contains(access.node);
    });
    return reasons;
  }

private:
  void noteFirst(ArrayRef<AliasAtNode> events,
                 std::optional<unsigned> History::*field) {
    for (auto [alias, node] : events)
      for (unsigned buffer : uses.getBuffers(alias))
        if (!(histories[buffer].*field))
          histories[buffer].*field = node;
  }

  template <typename Test>
  static const Access *findLast(const History &history, Test test) {
    for (const Access *access : llvm::reverse(history.accesses))
      if (test(*access))
        return access;
    return nullptr;
  }

  LivenessReason explain(const Access &access) const {
    if (isByUnknownOp(graph, access))
      return {Cause::UnknownOp, access.node};
    if (access.kind == Access::Kind::End)
      return {Cause::Wait, access.node};
    return {access.reads ? Cause::LastRead : Cause::LastWrite, access.node};
  }

  /// A life that ends at `last` without an access goes on round a back edge.
  LivenessReason explainLoop(const History &history, unsigned last) const {
    Operation *parent = graph[last].block->getParentOp();
    if (!analysis.model.isFunction(parent) &&
        analysis.model.getRegionFlow(parent) == RegionFlow::Opaque)
      return {Cause::UnknownOp, graph.getSpan(parent).first};
    unsigned head = last;
    for (const Edge &edge : graph[last].edges)
      head = std::min(head, edge.target);
    for (const Access *access : history.accesses)
      if (access->node >= head && head < last &&
          (access->reads || access->kind == Access::Kind::End))
        return {access->kind == Access::Kind::End ? Cause::Wait : Cause::Loop,
                access->node};
    return explain(*history.accesses.back());
  }

  LivenessReason findEnd(const Buffer &buffer, const History &history,
                         ArrayRef<solver::Interval> lifetime) const {
    Site::Kind kind = buffer.site->kind;
    if (buffer.isExposed)
      return {Cause::Exposed, history.exposure};
    if (buffer.escapes)
      return {Cause::Escape, history.escape};
    if (isKeptBetweenCalls(analysis, buffer) ||
        (meetsNextCall(analysis, buffer) && buffer.pendingAtReturn.empty()))
      return {Cause::LaterCall};
    if (history.accesses.empty() || lifetime.empty())
      return {Cause::Unused};
    const Access &latest = *history.accesses.back();
    if (!buffer.pendingAtReturn.empty()) {
      const Access *start = findLast(history, [](const Access &access) {
        return access.kind == Access::Kind::Start;
      });
      return {Cause::NoWait, (start ? *start : latest).node};
    }
    if (kind == Site::Kind::Scratch || kind == Site::Kind::Frame)
      return {Cause::OwnOp, latest.node};
    int64_t end = lifetime.back().upper - 1;
    const Access *atEnd = findLast(history, [&](const Access &access) {
      return analysis.divergent.getTime(access.node) == end;
    });
    return atEnd ? explain(*atEnd) : explainLoop(history, lastNodes[end]);
  }

  const FunctionAnalysis &analysis;
  const FlowGraph &graph;
  const BufferUses &uses;
  std::vector<History> histories;
  /// For each time.
  std::vector<unsigned> lastNodes;
};

} // namespace

std::vector<SmallVector<LivenessReason, 1>>
smem::findLivenessReasons(const FunctionAnalysis &analysis,
                          const FunctionAllocation &allocation) {
  ReasonFinder finder(analysis);
  std::vector<SmallVector<LivenessReason, 1>> reasons(
      analysis.uses.buffers.size());
  for (auto [index, buffer] : llvm::enumerate(analysis.uses.buffers))
    if (buffer.isLocal)
      reasons[index] = finder.find(index, allocation.lifetimes[index]);
  return reasons;
}
