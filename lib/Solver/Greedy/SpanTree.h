//===- SpanTree.h - Find the best span within a range -----------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_GREEDY_SPANTREE_H
#define SMEM_LIB_SOLVER_GREEDY_SPANTREE_H

#include "SegmentTrees.h"

#include <optional>
#include <vector>

namespace smem::solver {

/// Spans that wait to be placed, in a k-d tree over their two ends. An entry is
/// known by its position in `getEntries`, where similar spans are close.
class SpanTree {
public:
  struct Entry {
    Span span;
    unsigned buffer;
  };

  /// As a priority: the entry does not wait.
  static constexpr double kRemoved = -1;

  /// No entry waits until `reset`.
  explicit SpanTree(std::vector<Entry> entries);

  const std::vector<Entry> &getEntries() const { return entries; }

  /// Gives each entry its priority, which is not negative if it waits.
  void reset(std::vector<double> newPriorities);
  void remove(unsigned position);

  /// Of the entries that lie in `range` and overlap `ledge`, the one of highest
  /// priority, or `rival` if that is no lower.
  std::optional<unsigned> findBest(Span range, Span ledge,
                                   std::optional<unsigned> rival = {});
  /// How many nodes all the searches have visited.
  size_t getNumVisits() const { return numVisits; }

private:
  static constexpr unsigned kLeafSize = 8;

  /// The bounds of the entries below it.
  struct Node {
    double priority = kRemoved;
    Span least = {~0U, ~0U};
    Span greatest = {0, 0};
  };
  struct Query;

  void build(size_t index, size_t begin, size_t width);
  bool updatePriority(size_t node);
  void find(size_t index, Query &query);

  std::vector<Entry> entries;
  std::vector<double> priorities;
  size_t numLeaves;
  std::vector<Node> nodes;
  size_t numVisits = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_GREEDY_SPANTREE_H
