//===- FlowGraph.h - One function as a flat graph --------------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_FLOWGRAPH_H
#define SMEM_ANALYSIS_FLOWGRAPH_H

#include "smem/Models/Model.h"

#include <deque>
#include <vector>

namespace smem {

/// What the model says about one op.
struct OpFacts : OpEffects {
  SmallVector<Site, 0> sites;
  Operation *global = nullptr;
  std::optional<Call> call;
};

struct Edge {
  unsigned target;
  Jump jump;
};

struct Node {
  enum class Kind {
    /// The start of `block`, where its arguments get their values.
    Start,
    /// An op without regions or successors that has facts.
    Op,
    /// Just before a terminator or an op with regions.
    Branch,
    /// The facts of such an op, between its Branch and where control goes.
    Hub,
    /// Just after an op with regions, where its results get their values.
    Join,
  };
  Kind kind;
  Operation *op;
  Block *block;
  const OpFacts *facts = nullptr;
  /// The concurrent region that the node is in.
  Region *group = nullptr;
  unsigned loopDepth = 0;
  /// The lowest number of a node that can be reached from here, or this one's.
  unsigned earliest = 0;
  /// False only if no cycle passes through the node.
  bool inCycle = false;
  bool inParallel = false;
  bool isReturn = false;
  /// An op inserted before `op` runs just before this node.
  bool startsOp = false;
  SmallVector<Edge, 0> edges;
  SmallVector<unsigned, 2> predecessors;
};

/// The control flow of a function, with structured and unstructured branches
/// alike, and with no node for an op that has nothing to do with memory.
///
/// Nodes are numbered in program order, a region's blocks in reverse
/// post-order, so the nodes of an op are consecutive and node 0 is the entry.
class FlowGraph {
public:
  static FailureOr<FlowGraph> build(Model &model, Operation *function);

  FlowGraph(FlowGraph &&) noexcept = default;

  unsigned size() const { return nodes.size(); }
  const Node &operator[](unsigned index) const { return nodes[index]; }
  auto begin() const { return nodes.begin(); }
  auto end() const { return nodes.end(); }

  /// The first and last node of an op that has any.
  std::pair<unsigned, unsigned> getSpan(Operation *op) const {
    return spans.at(op);
  }
  unsigned getStart(Block *block) const { return starts.at(block); }
  bool hasSpan(Operation *op) const { return spans.contains(op); }
  bool hasStart(Block *block) const { return starts.contains(block); }

  /// The sites of the function itself.
  ArrayRef<Site> getEntrySites() const { return facts.front().sites; }

private:
  friend class FlowGraphBuilder;
  FlowGraph() = default;

  std::vector<Node> nodes;
  std::deque<OpFacts> facts;
  DenseMap<Operation *, std::pair<unsigned, unsigned>> spans;
  DenseMap<Block *, unsigned> starts;
};

} // namespace smem

#endif // SMEM_ANALYSIS_FLOWGRAPH_H
