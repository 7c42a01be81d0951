//===- Dataflow.h - The solver that all analyses share ----------*- C++ -*-===//
//
// `DataflowSolver` iterates to a fixed point. Sparse analyses, whose facts
// belong to values, use it directly. Dense analyses, whose facts belong to the
// nodes of a `FlowGraph`, derive from `DenseAnalysis`.
//
// MLIR's dataflow framework is not used, for three reasons. It finds control
// flow through op interfaces, which Triton's unregistered ops lack, while we
// ask a `Model`. It keeps one state for every op, while we solve many small
// problems on a graph of only the ops that matter. And the search for barriers
// solves parts of a function again, thousands of times, without changing the
// IR. The verifier does not use this solver either, so that a fault here cannot
// hide itself.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_ANALYSIS_DATAFLOW_H
#define SMEM_ANALYSIS_DATAFLOW_H

#include "smem/Analysis/SeseRegions.h"
#include "smem/Dialect/Assert.h"

#include "llvm/ADT/BitVector.h"

namespace smem {

/// Visits numbered program points until no visit enqueues another. Going
/// forward it takes the lowest number first, and going backward the highest, so
/// points in program order are visited once unless they lie in a loop.
class DataflowSolver {
public:
  explicit DataflowSolver(Direction direction = Direction::Forward)
      : isForward(direction == Direction::Forward) {}

  void enqueue(unsigned point) {
    if (point >= isQueued.size())
      isQueued.resize(2 * point + 64);
    if (isQueued[point])
      return;
    isQueued.set(point);
    if (numQueued++ == 0 || (point < next) == isForward)
      next = point;
  }

  /// Withdraws `point`, if it is waiting for a visit.
  void dequeue(unsigned point) {
    if (point >= isQueued.size() || !isQueued[point])
      return;
    isQueued.reset(point);
    --numQueued;
  }

  /// Withdraws all points, which ends `run` before the fixed point.
  void stop() {
    while (numQueued != 0)
      pop();
  }

  template <typename Visit>
  void run(Visit visit) {
    while (numQueued != 0)
      visit(pop());
  }

private:
  unsigned pop() {
    if (!isQueued[next])
      next = isForward ? isQueued.find_next(next) : isQueued.find_prev(next);
    dequeue(next);
    return next;
  }

  bool isForward;
  llvm::BitVector isQueued;
  unsigned numQueued = 0;
  /// No queued point is due before this one.
  unsigned next = 0;
};

/// Computes the fact that arrives at each node. A default-constructed `Lattice`
/// is the bottom, and a node that only the bottom reaches costs nothing.
/// `Derived` defines these two, and may replace the other public hooks below:
///
///     static bool join(Lattice &into, const Lattice &from); // Has it grown?
///     bool transfer(unsigned node, Lattice &fact);          // Does it go on?
template <typename Derived, typename Lattice, Direction Flow>
class DenseAnalysis {
public:
  /// Whether facts may enter `node` from its neighbours.
  bool admits(unsigned node) const { return true; }
  /// The fact on the far side of an edge. Only forward analyses have this.
  const Lattice &transferEdge(unsigned source, const Edge &edge,
                              const Lattice &fact) const {
    return fact; // NOLINT(bugprone-return-const-ref-from-parameter): no copy.
  }
  /// May raise the fact of a node that the solver takes up, to keep it small.
  void widen(unsigned node, Lattice &fact) const {}
  /// An analysis that takes its results in `transfer` sets this to false. Facts
  /// are then kept only at the heads of loops, which is enough to terminate.
  static constexpr bool kKeepsFacts = true;

  /// The fact that arrives at a node. If `first` is an earlier node, the fact
  /// holds throughout the skipped region from there.
  struct Cell {
    explicit Cell(unsigned first = 0) : first(first) {}
    unsigned first;
    Lattice fact{};
  };
  const DenseMap<unsigned, Cell> &getCells() const { return cells; }
  /// The nodes that have a cell, in rising order.
  SmallVector<unsigned> getReachedNodes() const {
    auto nodes = llvm::to_vector(llvm::make_first_range(cells));
    llvm::sort(nodes, std::less<>()); // Faster than the default, qsort.
    return nodes;
  }
  Lattice lookup(unsigned node) const { return cells.lookup(node).fact; }

  /// Joins `fact` into that of `node`, and has the node visited.
  void seed(unsigned node, const Lattice &fact = {}) {
    SMEM_ASSERT(node < graph.size(), "a seed is a node of the graph");
    Derived::join(cells.try_emplace(node, node).first->second.fact, fact);
    solver.enqueue(node);
  }
  void solve() {
    solver.run([&](unsigned node) { visit(node); });
  }
  /// Forgets all facts, so that another problem can be solved.
  void reset() { cells.clear(); }

  /// Crosses each SESE region that has none of the sorted `nodes` in one step,
  /// as if it were its last node. That makes long live ranges cheap.
  void visitOnly(const SeseRegions &all, ArrayRef<unsigned> nodes) {
    regions = &all;
    relevant = nodes;
  }

protected:
  explicit DenseAnalysis(const FlowGraph &graph) : graph(graph) {}

  const FlowGraph &graph;
  DataflowSolver solver{Flow};

private:
  Derived &derived() { return static_cast<Derived &>(*this); }

  void visit(unsigned node) {
    auto cell = cells.find(node);
    auto [first, fact] = cell == cells.end() ? Cell(node) : cell->second;
    if (!Derived::kKeepsFacts && cell != cells.end() && !graph.isLoopHead(node))
      cells.erase(cell);
    derived().widen(node, fact);
    while (derived().transfer(node, fact)) {
      if (Flow == Direction::Backward)
        return passBackward(first, /*isRegion=*/first != node, fact);
      if (Derived::kKeepsFacts || !graph.fallsThrough(node))
        return passForward(node, /*isRegion=*/first != node, fact);
      // Straight-line code needs neither cells nor the queue.
      first = node = graph[node].edges.front().target;
      if (!derived().admits(node))
        return;
      solver.dequeue(node);
    }
  }

  void passForward(unsigned node, bool isRegion, const Lattice &fact) {
    for (const Edge &edge : graph[node].edges) {
      bool isNext = edge.target == node + 1;
      if ((isRegion && !isNext) || !derived().admits(edge.target))
        continue;
      unsigned last = regions && isNext
                          ? regions->getLast(edge.target, relevant)
                          : edge.target;
      propagate(edge.target, last, derived().transferEdge(node, edge, fact));
    }
  }

  void passBackward(unsigned first, bool isRegion, const Lattice &fact) {
    for (unsigned source : graph[first].predecessors) {
      bool isPrevious = source + 1 == first;
      if ((isRegion && !isPrevious) || !derived().admits(source))
        continue;
      propagate(regions && isPrevious ? regions->getFirst(source, relevant)
                                      : source,
                source, fact);
    }
  }

  void propagate(unsigned first, unsigned last, const Lattice &fact) {
    auto [cell, isNew] = cells.try_emplace(last, first);
    if (Derived::join(cell->second.fact, fact))
      solver.enqueue(last);
    else if (isNew)
      cells.erase(cell);
  }

  DenseMap<unsigned, Cell> cells;
  const SeseRegions *regions = nullptr;
  ArrayRef<unsigned> relevant;
};

} // namespace smem

#endif // SMEM_ANALYSIS_DATAFLOW_H
