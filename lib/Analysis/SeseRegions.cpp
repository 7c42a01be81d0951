//===- SeseRegions.cpp - Single-entry single-exit regions -----------------===//

#include "smem/Analysis/SeseRegions.h"

using namespace smem;

SeseRegions::SeseRegions(const FlowGraph &graph) : setOf(graph.size()) {
  // For each node: how it changes the number of edges that pass overhead, and
  // the upper end of the longest one that starts there.
  std::vector<int> change(graph.size() + 1);
  std::vector<unsigned> reach(graph.size());
  auto addEdge = [&](unsigned a, unsigned b) {
    auto [low, high] = std::minmax(a, b);
    ++change[low];
    --change[high];
    reach[low] = std::max(reach[low], high);
  };
  for (auto [index, node] : llvm::enumerate(graph)) {
    if (node.edges.empty())
      addEdge(index, graph.size());
    for (const Edge &edge : node.edges)
      if (edge.target != index + 1)
        addEdge(index, edge.target);
  }

  // If as many edges pass over two gaps, and none over the second starts after
  // the first, they are the same edges.
  DenseMap<std::pair<int, int>, unsigned> numbers;
  SmallVector<unsigned> open;
  int count = 0;
  for (unsigned gap = 0; gap + 1 < graph.size(); ++gap) {
    count += change[gap];
    open.push_back(gap);
    while (!open.empty() && reach[open.back()] <= gap)
      open.pop_back();
    if (llvm::none_of(graph[gap].edges,
                      [&](const Edge &edge) { return edge.target == gap + 1; }))
      continue;
    int latest = open.empty() ? -1 : static_cast<int>(open.back());
    auto [number, isNew] = numbers.try_emplace({count, latest}, sets.size());
    if (isNew)
      sets.emplace_back();
    sets[number->second].push_back(gap);
    setOf[gap] = number->second;
  }
}

unsigned SeseRegions::getFirst(unsigned last,
                               ArrayRef<unsigned> avoided) const {
  const unsigned *next = llvm::upper_bound(avoided, last);
  unsigned lowest = next == avoided.begin() ? 0 : *std::prev(next);
  if (!setOf[last])
    return last;
  return std::min(*llvm::lower_bound(sets[*setOf[last]], lowest) + 1, last);
}

unsigned SeseRegions::getLast(unsigned first,
                              ArrayRef<unsigned> avoided) const {
  const unsigned *next = llvm::lower_bound(avoided, first);
  unsigned end = next == avoided.end() ? setOf.size() : *next;
  if (first == 0 || !setOf[first - 1])
    return first;
  return std::max(*std::prev(llvm::lower_bound(sets[*setOf[first - 1]], end)),
                  first);
}
