//===- Liveness.cpp - Where contents matter -------------------------------===//

#include "smem/Analysis/Liveness.h"

#include "smem/Analysis/Dataflow.h"

#include "llvm/ADT/bit.h"

using namespace mlir;
using namespace smem;

namespace {

/// The nodes at which something happens to one alias. At one node, a kill comes
/// first.
struct Events {
  SmallVector<unsigned, 2> reads;
  SmallVector<unsigned, 2> writes;
  SmallVector<unsigned, 1> kills;
  /// Where it needs its bytes, whatever they contain.
  SmallVector<unsigned, 4> holds;
  SmallVector<unsigned, 0> escapes;
};

/// One bit for each alias of a batch, which is solved together.
using Bits = uint64_t;
constexpr size_t kBatchSize = 64;

using Ranges = SmallVector<NodeRange, 1>;

/// The events of a batch at one node.
struct EventBits {
  Bits writes = 0, kills = 0, holds = 0, escapes = 0;
};

bool addBits(Bits &into, Bits from) {
  bool hasGrown = (from & ~into) != 0;
  into |= from;
  return hasGrown;
}

struct ReadLater : DenseAnalysis<ReadLater, Bits, Direction::Backward> {
  ReadLater(const FlowGraph &graph, ArrayRef<EventBits> events)
      : DenseAnalysis(graph), events(events) {}

  static bool join(Bits &into, Bits from) { return addBits(into, from); }
  bool transfer(unsigned node, Bits &read) const {
    return (read &= ~events[node].kills) != 0;
  }
  bool admits(unsigned node) const { return node >= firstWritten; }

  ArrayRef<EventBits> events;
  /// No write reaches a node before this one, so the search can end there.
  unsigned firstWritten = 0;
};

struct Past {
  Bits written = 0;
  Bits escaped = 0;
};

/// A write is followed only as far as it may be read.
struct WrittenEarlier
    : DenseAnalysis<WrittenEarlier, Past, Direction::Forward> {
  WrittenEarlier(const FlowGraph &graph, const ReadLater &readLater)
      : DenseAnalysis(graph), readLater(readLater) {}

  static bool join(Past &into, const Past &from) {
    bool hasGrown = addBits(into.written, from.written);
    return addBits(into.escaped, from.escaped) || hasGrown;
  }
  bool transfer(unsigned node, Past &past) const {
    const EventBits &here = readLater.events[node];
    past.written &= readLater.lookup(node) & ~here.kills;
    join(past, {here.writes, here.escapes});
    return (past.written | past.escaped) != 0;
  }

  Bits getLive(unsigned node, Past past) const {
    transfer(node, past);
    return (readLater.lookup(node) & past.written) |
           readLater.events[node].holds | past.escaped;
  }

  const ReadLater &readLater;
};

/// Visits only the nodes where an alias of the batch may be live, and skips
/// those without events. So neither short live ranges nor long ones cost much.
class LivenessSolver {
public:
  explicit LivenessSolver(const FlowGraph &graph)
      : graph(graph), regions(graph), events(graph.size()),
        backward(graph, events), forward(graph, backward) {}

  std::vector<Ranges> run(ArrayRef<Events> all) {
    std::vector<Ranges> ranges(all.size());
    for (size_t first = 0; first < all.size(); first += kBatchSize)
      solve(all.drop_front(first).take_front(kBatchSize), &ranges[first]);
    return ranges;
  }

private:
  void solve(ArrayRef<Events> batch, Ranges *ranges) {
    std::vector<unsigned> nodes;
    backward.firstWritten = graph.size();
    for (auto [index, own] : llvm::enumerate(batch)) {
      Bits bit = Bits(1) << index;
      auto mark = [&](ArrayRef<unsigned> where, Bits EventBits::*field) {
        for (unsigned node : where)
          events[node].*field |= bit;
        llvm::append_range(nodes, where);
      };
      llvm::append_range(nodes, own.reads);
      mark(own.writes, &EventBits::writes);
      mark(own.kills, &EventBits::kills);
      mark(own.holds, &EventBits::holds);
      mark(own.escapes, &EventBits::escapes);
      for (unsigned node : own.writes)
        backward.firstWritten =
            std::min(backward.firstWritten, graph[node].earliest);
      if (!own.writes.empty())
        for (unsigned node : own.reads)
          backward.seed(node, bit);
    }
    llvm::sort(nodes);
    nodes.erase(llvm::unique(nodes), nodes.end());
    backward.visitOnly(regions, nodes);
    backward.solve();
    forward.visitOnly(regions, nodes);
    for (unsigned node : nodes)
      forward.seed(node);
    forward.solve();
    collect(ranges);
    backward.reset();
    forward.reset();
    for (unsigned node : nodes)
      events[node] = {};
  }

  void collect(Ranges *ranges) const {
    Bits open = 0;
    auto change = [&](unsigned node, Bits live) {
      for (Bits bits = open ^ live; bits != 0; bits &= bits - 1) {
        int index = llvm::countr_zero(bits);
        if (live >> index & 1)
          ranges[index].push_back({node, node});
        else
          ranges[index].back().end = node;
      }
      open = live;
    };
    unsigned next = 0;
    for (unsigned node : forward.getReachedNodes()) {
      auto [first, past] = forward.getCells().at(node);
      SMEM_ASSERT(first >= next, "no node lies in two skipped regions");
      if (first != next)
        change(next, 0);
      change(first, forward.getLive(node, past));
      next = node + 1;
    }
    change(next, 0);
  }

  const FlowGraph &graph;
  SeseRegions regions;
  std::vector<EventBits> events;
  ReadLater backward;
  WrittenEarlier forward;
};

} // namespace

static void addAccesses(const FunctionAnalysis &analysis,
                        std::vector<Events> &events) {
  const BufferUses &uses = analysis.uses;
  std::vector<size_t> numWrites(uses.buffers.size());
  for (const Access &access : uses.accesses) {
    events[access.alias].holds.push_back(access.node);
    if (access.kind == Access::Kind::End)
      continue;
    if (access.reads)
      events[access.alias].reads.push_back(access.node);
    if (!access.writes)
      continue;
    // What is written through a phi may be read by the buffer's own alias.
    if (access.alias >= uses.buffers.size())
      events[access.alias].writes.push_back(access.node);
    for (unsigned buffer : uses.getBuffers(access.alias)) {
      events[buffer].writes.push_back(access.node);
      ++numWrites[buffer];
    }
  }

  for (auto [index, alias] : llvm::enumerate(uses.aliases.getAll())) {
    if (!alias.isPhi())
      continue;
    Events &own = events[index];
    own.kills.push_back(alias.definition);
    bool isWrittenElsewhere = llvm::any_of(alias.buffers, [&](unsigned buffer) {
      return numWrites[buffer] != own.writes.size();
    });
    if (isWrittenElsewhere || analysis.graph[alias.definition].inCycle)
      own.writes.push_back(alias.definition);
  }
}

/// Adds `node`, and if threads diverge there, the starts of its arms. What a
/// thread takes straight to the join, it has while the others run an arm.
static void addWithArms(const FunctionAnalysis &analysis, unsigned node,
                        SmallVectorImpl<unsigned> &nodes) {
  nodes.push_back(node);
  const Node &branch = analysis.graph[node];
  if (branch.kind != Node::Kind::Branch || analysis.divergent.contains(node) ||
      analysis.uniformity.isUniformBranch(branch.op))
    return;
  for (const Edge &edge : branch.edges)
    if (analysis.divergent.contains(edge.target))
      nodes.push_back(edge.target);
}

/// Passing an alias on reads it, if the phi that gets it is ever read.
static void addPhiInputs(const FunctionAnalysis &analysis,
                         std::vector<Events> &events) {
  const Aliases &aliases = analysis.uses.aliases;
  if (aliases.getPhiInputs().empty())
    return;
  std::vector<SmallVector<PhiInput, 2>> inflows(events.size());
  for (const PhiInput &flow : aliases.getPhiInputs())
    inflows[flow.target].push_back(flow);
  DataflowSolver solver;
  for (auto [alias, own] : llvm::enumerate(events))
    if (!own.reads.empty())
      solver.enqueue(alias);
  solver.run([&](unsigned phi) {
    for (const PhiInput &input : inflows[phi]) {
      if (events[input.source].reads.empty())
        solver.enqueue(input.source);
      addWithArms(analysis, input.node, events[input.source].reads);
    }
  });
}

static std::vector<Events> collectEvents(const FunctionAnalysis &analysis,
                                         ArrayRef<AliasAtNode> overwrites) {
  const BufferUses &uses = analysis.uses;
  std::vector<Events> events(uses.aliases.getAll().size());
  addAccesses(analysis, events);
  for (auto [index, buffer] : llvm::enumerate(uses.buffers))
    llvm::append_range(events[index].kills, buffer.reallocations);
  for (auto [alias, node] : overwrites)
    events[alias].kills.push_back(node);
  for (auto [alias, node] : uses.returns)
    events[alias].reads.push_back(node);
  for (const InFlight &pending : uses.inFlight)
    addWithArms(analysis, pending.node, events[pending.alias].holds);
  for (auto [alias, node] : uses.escapes)
    for (unsigned buffer : uses.getBuffers(alias))
      events[buffer].escapes.push_back(node);
  addPhiInputs(analysis, events);
  return events;
}

bool smem::meetsNextCall(const FunctionAnalysis &analysis,
                         const Buffer &buffer) {
  return analysis.function.hasUnknownCallers &&
         (buffer.leaks || !buffer.pendingAtReturn.empty() ||
          (analysis.divergent.contains(0) &&
           (buffer.isRead || buffer.isWritten)));
}

bool smem::isKeptBetweenCalls(const FunctionAnalysis &analysis,
                              const Buffer &buffer) {
  return buffer.site && buffer.site->kind == Site::Kind::Global &&
         !analysis.model.isKernel(analysis.function.op);
}

/// As if each use were a read, and each definition a complete overwrite.
Liveness Liveness::ofReferences(const FunctionAnalysis &analysis) {
  const BufferUses &uses = analysis.uses;
  std::vector<Events> events(uses.aliases.getAll().size());
  for (const Access &access : uses.accesses)
    events[access.alias].reads.push_back(access.node);
  for (auto [alias, node] :
       llvm::concat<const AliasAtNode>(uses.returns, uses.escapes))
    events[alias].reads.push_back(node);
  addPhiInputs(analysis, events);
  for (auto [index, alias] : llvm::enumerate(uses.aliases.getAll())) {
    ArrayRef<unsigned> definitions = alias.definition;
    if (!alias.isPhi())
      definitions = uses.buffers[index].reallocations;
    llvm::append_range(events[index].kills, definitions);
    llvm::append_range(events[index].writes, definitions);
  }
  Liveness references;
  references.ranges = LivenessSolver(analysis.graph).run(events);
  return references;
}

/// A buffer with parts is in no phi, does not escape and is not returned.
Liveness Liveness::ofParts(const FunctionAnalysis &analysis,
                           ArrayRef<AliasAtNode> overwrites,
                           ArrayRef<AliasAtNode> partOverwrites) {
  const BufferUses &uses = analysis.uses;
  std::vector<unsigned> firsts = uses.numberParts();
  std::vector<Events> events(firsts.back());
  auto forParts = [&](unsigned alias, PartSet parts, auto add) {
    if (alias < uses.buffers.size())
      for (unsigned part : llvm::seq(uses.buffers[alias].getNumParts()))
        if (parts >> part & 1)
          add(events[firsts[alias] + part]);
  };
  for (const Access &access : uses.accesses) {
    forParts(access.alias, access.parts, [&](Events &own) {
      own.holds.push_back(access.node);
      if (access.kind != Access::Kind::End && access.reads)
        own.reads.push_back(access.node);
      if (access.kind != Access::Kind::End && access.writes)
        own.writes.push_back(access.node);
    });
  }
  for (const InFlight &pending : uses.inFlight)
    forParts(pending.alias, pending.parts, [&](Events &own) {
      addWithArms(analysis, pending.node, own.holds);
    });
  for (unsigned buffer : llvm::seq(uses.buffers.size()))
    forParts(buffer, kAllParts, [&](Events &own) {
      llvm::append_range(own.kills, uses.buffers[buffer].reallocations);
    });
  for (AliasAtNode overwrite : overwrites)
    forParts(overwrite.alias, kAllParts,
             [&](Events &own) { own.kills.push_back(overwrite.node); });
  for (auto [part, node] : partOverwrites)
    events[part].kills.push_back(node);
  Liveness parts;
  parts.ranges = LivenessSolver(analysis.graph).run(events);
  return parts;
}

Liveness::Liveness(const FunctionAnalysis &analysis,
                   ArrayRef<AliasAtNode> overwrites)
    : ranges(LivenessSolver(analysis.graph)
                 .run(collectEvents(analysis, overwrites))) {
  for (auto [index, buffer] : llvm::enumerate(analysis.uses.buffers))
    if (buffer.isExposed || meetsNextCall(analysis, buffer) ||
        isKeptBetweenCalls(analysis, buffer))
      ranges[index] = {{0, analysis.graph.size()}};
  for (const Access &access : analysis.uses.accesses)
    SMEM_ASSERT(isLive(access.alias, access.node), "what is accessed is live");
}

bool Liveness::isLive(unsigned alias, unsigned node) const {
  const NodeRange *range = llvm::partition_point(
      ranges[alias], [&](NodeRange range) { return range.end <= node; });
  return range != ranges[alias].end() && range->begin <= node;
}
