//===- FlowGraph.h - One function as a flat graph ---------------*- C++ -*-===//
//
// All analyses run on this graph, and not on the IR. It treats structured and
// unstructured control flow alike, and has no node for an op that has nothing
// to do with memory. Its nodes are numbered in program order.
//
//                                 0 Start
//     %a = memref.alloc           1 Op
//     %i = arith.addi
//     scf.for {                   2 Branch  -> 3, 6
//                                 3 Start
//       memref.store %a[%i]       4 Op
//     }                           5 Branch  -> 3, 6
//                                 6 Join
//     gpu.return                  7 Branch
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_ANALYSIS_FLOWGRAPH_H
#define SMEM_ANALYSIS_FLOWGRAPH_H

#include "smem/Models/Model.h"

#include "llvm/ADT/SetVector.h"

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
    /// The effects of such an op, between its Branch and where control goes.
    Effects,
    /// Just after an op with regions, where its results get their values.
    Join,
  };
  Kind kind;
  Operation *op;
  Block *block;
  const OpFacts *facts = nullptr;
  /// The concurrent region that the node is in, which a *group* of threads
  /// runs.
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
  /// In rising order.
  SmallVector<unsigned, 2> predecessors;
};

enum class Direction { Forward, Backward };

/// A region's blocks are numbered in reverse post-order, so the nodes of an op
/// are consecutive, and node 0 is the entry.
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

  /// Whether an edge leads back to `node`.
  bool isLoopHead(unsigned node) const {
    ArrayRef<unsigned> sources = nodes[node].predecessors;
    return !sources.empty() && sources.back() >= node;
  }
  /// Whether `node` has one successor, which is later and has no other way in.
  bool fallsThrough(unsigned node) const {
    ArrayRef<Edge> edges = nodes[node].edges;
    return edges.size() == 1 && edges[0].target > node &&
           nodes[edges[0].target].predecessors.size() == 1;
  }

  using NodeSet = llvm::SmallSetVector<unsigned, 16>;
  using Follows = function_ref<bool(unsigned from, unsigned to)>;
  /// The nodes that can be reached from `starts` in one or more steps that
  /// `follows` accepts, nearest first.
  NodeSet findReachable(Direction direction, ArrayRef<unsigned> starts,
                        Follows follows) const;
  SmallVector<unsigned> getReturns() const;
  /// Null, for the whole block, and then each concurrent region.
  llvm::SmallSetVector<Region *, 2> getGroups() const {
    return {llvm::from_range,
            llvm::map_range(nodes, std::mem_fn(&Node::group))};
  }

  /// The sites of the function itself.
  ArrayRef<Site> getEntrySites() const { return facts.front().sites; }

private:
  friend class FlowGraphBuilder;
  FlowGraph() = default;

  SmallVector<Node, 0> nodes;
  std::deque<OpFacts> facts;
  DenseMap<Operation *, std::pair<unsigned, unsigned>> spans;
  DenseMap<Block *, unsigned> starts;
};

} // namespace smem

#endif // SMEM_ANALYSIS_FLOWGRAPH_H
