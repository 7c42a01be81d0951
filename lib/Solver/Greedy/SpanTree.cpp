//===- SpanTree.cpp - Find the best span within a range -------------------===//

#include "Greedy/SpanTree.h"

using namespace smem::solver;

struct SpanTree::Query {
  Span range;
  Span ledge;
  std::optional<unsigned> best;
  double priority;

  bool mayMatch(Span least, Span greatest) const {
    return greatest.begin >= range.begin && least.end <= range.end &&
           least.begin < ledge.end && greatest.end > ledge.begin;
  }
};

SpanTree::SpanTree(std::vector<Entry> allEntries)
    : entries(std::move(allEntries)),
      numLeaves(countLeaves((entries.size() + kLeafSize - 1) / kLeafSize)),
      nodes(2 * numLeaves) {
  build(1, 0, numLeaves * kLeafSize);
}

void SpanTree::build(size_t index, size_t begin, size_t width) {
  if (begin >= entries.size())
    return;
  Entry *first = entries.data() + begin;
  size_t count = std::min(width, entries.size() - begin);
  Node node;
  for (size_t i = 0; i < count; ++i) {
    Span span = first[i].span;
    node.least = {std::min(node.least.begin, span.begin),
                  std::min(node.least.end, span.end)};
    node.greatest = {std::max(node.greatest.begin, span.begin),
                     std::max(node.greatest.end, span.end)};
  }
  nodes[index] = node;

  // The order is total and leaves are sorted, so that the tree is the same with
  // every standard library.
  bool byBegin = node.greatest.begin - node.least.begin >
                 node.greatest.end - node.least.end;
  auto isLess = [&](const Entry &a, const Entry &b) {
    auto getKey = [&](const Entry &entry) {
      uint64_t end = byBegin ? entry.span.begin : entry.span.end;
      return end << 32 | entry.buffer;
    };
    return getKey(a) < getKey(b);
  };
  if (index >= numLeaves) {
    std::sort(first, first + count, isLess);
    return;
  }
  if (width / 2 < count)
    std::nth_element(first, first + width / 2, first + count, isLess);
  build(2 * index, begin, width / 2);
  build(2 * index + 1, begin + width / 2, width / 2);
}

/// Returns whether it changed.
bool SpanTree::updatePriority(size_t node) {
  double highest = kRemoved;
  if (node < numLeaves)
    highest = std::max(nodes[2 * node].priority, nodes[2 * node + 1].priority);
  for (size_t i = 0; node >= numLeaves && i < kLeafSize; ++i)
    highest = std::max(highest, priorities[(node - numLeaves) * kLeafSize + i]);
  return std::exchange(nodes[node].priority, highest) != highest;
}

void SpanTree::reset(std::vector<double> newPriorities) {
  priorities = std::move(newPriorities);
  priorities.resize(numLeaves * kLeafSize, kRemoved);
  for (size_t node = nodes.size() - 1; node > 0; --node)
    updatePriority(node);
}

void SpanTree::remove(unsigned position) {
  priorities[position] = kRemoved;
  size_t node = numLeaves + position / kLeafSize;
  while (node > 0 && updatePriority(node))
    node /= 2;
}

void SpanTree::find(size_t index, Query &query) {
  ++numVisits;
  const Node &node = nodes[index];
  if (node.priority <= query.priority ||
      !query.mayMatch(node.least, node.greatest))
    return;
  if (index < numLeaves) {
    size_t first =
        2 * index + (nodes[2 * index + 1].priority > nodes[2 * index].priority);
    find(first, query);
    find(first ^ 1, query);
    return;
  }
  size_t begin = (index - numLeaves) * kLeafSize;
  for (size_t i = begin; i < begin + kLeafSize; ++i) {
    if (priorities[i] > query.priority &&
        query.mayMatch(entries[i].span, entries[i].span)) {
      query.best = i;
      query.priority = priorities[i];
    }
  }
}

std::optional<unsigned> SpanTree::findBest(Span range, Span ledge,
                                           std::optional<unsigned> rival) {
  Query query = {range, ledge, rival, rival ? priorities[*rival] : kRemoved};
  find(1, query);
  return query.best;
}
