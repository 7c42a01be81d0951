//===- Liveness.cpp - Where contents matter -------------------------------===//

#include "smem/Analysis/Liveness.h"

#include "smem/Analysis/Stretches.h"

#include "llvm/ADT/bit.h"

#include <queue>

using namespace mlir;
using namespace smem;

namespace {

/// The nodes at which something happens to one name. At one node, a kill comes
/// first.
struct Events {
  SmallVector<unsigned, 2> reads;
  SmallVector<unsigned, 2> writes;
  SmallVector<unsigned, 1> kills;
  /// Where it needs its bytes, whatever they contain.
  SmallVector<unsigned, 4> holds;
  SmallVector<unsigned, 0> escapes;
};

/// One bit for each of the names that are solved together.
using Bits = uint64_t;
constexpr size_t kNamesAtOnce = 64;

/// Solves for a few names at a time. It visits only the nodes where one of them
/// may be live, and a stretch in which nothing happens to them has one cell, at
/// its last node. So neither short lifetimes nor long ones cost much.
class LivenessSolver {
public:
  explicit LivenessSolver(const FlowGraph &graph)
      : graph(graph), stretches(graph), cells(graph.size()) {}

  void solve(ArrayRef<Events> names,
             MutableArrayRef<SmallVector<NodeRange, 1>> ranges) {
    busy.clear();
    for (const Events &events : names)
      llvm::append_range(busy, llvm::concat<const unsigned>(
                                   events.reads, events.writes, events.kills,
                                   events.holds, events.escapes));
    llvm::sort(busy);
    for (auto [index, events] : llvm::enumerate(names)) {
      mark(events.kills, &Cell::killed, index);
      mark(events.holds, &Cell::held, index);
    }
    spreadNeeds(names);
    spreadForward(names, &Events::writes, &Cell::written,
                  [](const Cell &cell) { return cell.needed & ~cell.killed; });
    spreadForward(names, &Events::escapes, &Cell::escaped,
                  [](const Cell &) { return ~Bits(0); });
    collect(ranges);
  }

private:
  struct Cell {
    Bits killed = 0;
    Bits held = 0;
    /// A read lies here or ahead.
    Bits needed = 0;
    /// A write lies here or behind.
    Bits written = 0;
    Bits escaped = 0;
    /// The first node, if the cell is that of a stretch.
    std::optional<unsigned> first;
    bool isTouched = false;
    bool isQueued = false;
  };
  using Field = Bits Cell::*;

  bool add(unsigned node, Field field, Bits bits) {
    Cell &cell = cells[node];
    if ((bits & ~(cell.*field)) == 0)
      return false;
    cell.*field |= bits;
    if (!std::exchange(cell.isTouched, true))
      touched.push_back(node);
    return true;
  }

  void mark(ArrayRef<unsigned> nodes, Field field, size_t index) {
    for (unsigned node : nodes)
      add(node, field, Bits(1) << index);
  }

  template <typename Queue>
  void push(Queue &queue, unsigned node, Field field, Bits bits) {
    if (add(node, field, bits) && !std::exchange(cells[node].isQueued, true))
      queue.push(node);
  }

  template <typename Queue>
  unsigned pop(Queue &queue) {
    unsigned node = queue.top();
    queue.pop();
    cells[node].isQueued = false;
    return node;
  }

  void spreadNeeds(ArrayRef<Events> names) {
    std::priority_queue<unsigned> queue;
    // No write reaches a node before this one.
    unsigned lowest = graph.size();
    for (auto [index, events] : llvm::enumerate(names)) {
      for (unsigned node : events.writes)
        lowest = std::min(lowest, graph[node].earliest);
      if (!events.writes.empty())
        for (unsigned node : events.reads)
          push(queue, node, &Cell::needed, Bits(1) << index);
    }
    while (!queue.empty()) {
      unsigned node = pop(queue);
      Bits bits = cells[node].needed & ~cells[node].killed;
      if (std::optional<unsigned> first = cells[node].first) {
        if (*first > lowest)
          push(queue, *first - 1, &Cell::needed, bits);
        continue;
      }
      for (unsigned source : graph[node].predecessors) {
        if (source < lowest || bits == 0)
          continue;
        if (source + 1 == node) {
          auto next = llvm::upper_bound(busy, source);
          cells[source].first = stretches.getFirst(
              source, next == busy.begin() ? 0 : *std::prev(next) + 1);
        }
        push(queue, source, &Cell::needed, bits);
      }
    }
  }

  template <typename Sources, typename Filter>
  void spreadForward(ArrayRef<Events> names, Sources sources, Field field,
                     Filter letsIn) {
    std::priority_queue<unsigned, std::vector<unsigned>, std::greater<>> queue;
    for (auto [index, events] : llvm::enumerate(names))
      for (unsigned node : events.*sources)
        push(queue, node, field, Bits(1) << index);
    while (!queue.empty()) {
      unsigned node = pop(queue);
      for (const Edge &edge : graph[node].edges) {
        unsigned target = edge.target;
        if (cells[node].first && target != node + 1)
          continue;
        std::optional<unsigned> last;
        if (auto next = llvm::lower_bound(busy, target); target == node + 1)
          last = stretches.getLast(
              target, (next == busy.end() ? graph.size() : *next) - 1);
        Bits bits = cells[node].*field & letsIn(cells[last.value_or(target)]);
        if (last && bits != 0)
          cells[*last].first = target;
        push(queue, last.value_or(target), field, bits);
      }
    }
  }

  /// Turns the cells into ranges, and clears them.
  void collect(MutableArrayRef<SmallVector<NodeRange, 1>> ranges) {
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
    llvm::sort(touched);
    unsigned next = 0;
    for (unsigned node : touched) {
      Cell cell = std::exchange(cells[node], Cell());
      unsigned first = cell.first.value_or(node);
      if (first != next)
        change(next, 0);
      change(first, (cell.needed & cell.written) | cell.held | cell.escaped);
      next = node + 1;
    }
    change(next, 0);
    touched.clear();
  }

  const FlowGraph &graph;
  Stretches stretches;
  std::vector<Cell> cells;
  /// The nodes with events, sorted.
  std::vector<unsigned> busy;
  std::vector<unsigned> touched;
};

} // namespace

static void addAccesses(const FunctionAnalysis &analysis,
                        std::vector<Events> &events) {
  const BufferUses &uses = analysis.uses;
  std::vector<size_t> numWrites(uses.buffers.size());
  for (const Access &access : uses.accesses) {
    events[access.name].holds.push_back(access.node);
    if (access.kind == Access::Kind::End)
      continue;
    if (access.reads)
      events[access.name].reads.push_back(access.node);
    if (!access.writes)
      continue;
    // What is written through a merge may be read under the buffer's own name.
    if (access.name >= uses.buffers.size())
      events[access.name].writes.push_back(access.node);
    for (unsigned buffer : uses.getBuffers(access.name)) {
      events[buffer].writes.push_back(access.node);
      ++numWrites[buffer];
    }
  }

  for (auto [index, name] : llvm::enumerate(uses.aliases.getNames())) {
    if (!name.isMerge())
      continue;
    Events &own = events[index];
    own.kills.push_back(name.definition);
    bool isWrittenElsewhere = llvm::any_of(name.buffers, [&](unsigned buffer) {
      return numWrites[buffer] != own.writes.size();
    });
    if (isWrittenElsewhere || analysis.graph[name.definition].inCycle)
      own.writes.push_back(name.definition);
  }
}

/// Adds `node`, and if threads part there, the starts of its arms. What a
/// thread takes straight to the join, it has while the others run an arm.
static void addWithArms(const FunctionAnalysis &analysis, unsigned node,
                        SmallVectorImpl<unsigned> &nodes) {
  nodes.push_back(node);
  const Node &branch = analysis.graph[node];
  if (branch.kind != Node::Kind::Branch || analysis.zones.contains(node) ||
      analysis.divergence.isUniformBranch(branch.op))
    return;
  for (const Edge &edge : branch.edges)
    if (analysis.zones.contains(edge.target))
      nodes.push_back(edge.target);
}

/// Passing a name on reads it, if the merge that gets it is ever read.
static void addFlows(const FunctionAnalysis &analysis,
                     std::vector<Events> &events) {
  const Aliases &aliases = analysis.uses.aliases;
  if (aliases.getFlows().empty())
    return;
  std::vector<SmallVector<NameFlow, 2>> inflows(events.size());
  for (const NameFlow &flow : aliases.getFlows())
    inflows[flow.target].push_back(flow);
  SmallVector<unsigned> stack;
  for (auto [name, own] : llvm::enumerate(events))
    if (!own.reads.empty())
      stack.push_back(name);
  while (!stack.empty()) {
    for (const NameFlow &flow : inflows[stack.pop_back_val()]) {
      if (events[flow.source].reads.empty())
        stack.push_back(flow.source);
      addWithArms(analysis, flow.node, events[flow.source].reads);
    }
  }
}

static std::vector<Events> collectEvents(const FunctionAnalysis &analysis,
                                         ArrayRef<NameAtNode> overwrites) {
  const BufferUses &uses = analysis.uses;
  std::vector<Events> events(uses.aliases.getNames().size());
  addAccesses(analysis, events);
  for (auto [index, buffer] : llvm::enumerate(uses.buffers))
    llvm::append_range(events[index].kills, buffer.renewals);
  for (auto [name, node] : overwrites)
    events[name].kills.push_back(node);
  for (auto [name, node] : uses.returns)
    events[name].reads.push_back(node);
  for (auto [name, node] : uses.inFlight)
    addWithArms(analysis, node, events[name].holds);
  for (auto [name, node] : uses.escapes)
    for (unsigned buffer : uses.getBuffers(name))
      events[buffer].escapes.push_back(node);
  addFlows(analysis, events);
  return events;
}

bool smem::meetsNextCall(const FunctionAnalysis &analysis,
                         const Buffer &buffer) {
  return analysis.function.hasUnknownCallers &&
         (buffer.leaks || !buffer.flights.empty() ||
          (analysis.zones.contains(0) && (buffer.isRead || buffer.isWritten)));
}

static std::vector<SmallVector<NodeRange, 1>>
solveAll(const FlowGraph &graph, ArrayRef<Events> events) {
  std::vector<SmallVector<NodeRange, 1>> ranges(events.size());
  LivenessSolver solver(graph);
  for (size_t first = 0; first < events.size(); first += kNamesAtOnce) {
    size_t count = std::min(kNamesAtOnce, events.size() - first);
    solver.solve(events.slice(first, count),
                 MutableArrayRef(ranges).slice(first, count));
  }
  return ranges;
}

/// As if each use were a read, and each definition a complete overwrite.
Liveness Liveness::ofReferences(const FunctionAnalysis &analysis) {
  const BufferUses &uses = analysis.uses;
  std::vector<Events> events(uses.aliases.getNames().size());
  for (const Access &access : uses.accesses)
    events[access.name].reads.push_back(access.node);
  for (auto [name, node] :
       llvm::concat<const NameAtNode>(uses.returns, uses.escapes))
    events[name].reads.push_back(node);
  addFlows(analysis, events);
  for (auto [index, name] : llvm::enumerate(uses.aliases.getNames())) {
    ArrayRef<unsigned> definitions = name.definition;
    if (!name.isMerge())
      definitions = uses.buffers[index].renewals;
    llvm::append_range(events[index].kills, definitions);
    llvm::append_range(events[index].writes, definitions);
  }
  Liveness references;
  references.ranges = solveAll(analysis.graph, events);
  return references;
}

Liveness::Liveness(const FunctionAnalysis &analysis,
                   ArrayRef<NameAtNode> overwrites)
    : ranges(solveAll(analysis.graph, collectEvents(analysis, overwrites))) {
  // A function that is no kernel may be called again, and find its globals.
  bool keepsGlobals = !analysis.model.isKernel(analysis.function.op);
  for (auto [index, buffer] : llvm::enumerate(analysis.uses.buffers))
    if (buffer.isExposed || meetsNextCall(analysis, buffer) ||
        (keepsGlobals && buffer.site &&
         buffer.site->kind == Site::Kind::Global))
      ranges[index] = {{0, analysis.graph.size()}};
}

bool Liveness::isLive(unsigned name, unsigned node) const {
  const NodeRange *range = llvm::partition_point(
      ranges[name], [&](NodeRange range) { return range.end <= node; });
  return range != ranges[name].end() && range->begin <= node;
}
