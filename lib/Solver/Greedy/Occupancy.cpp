//===- Occupancy.cpp - The bytes in use over time -------------------------===//

#include "Greedy/Occupancy.h"

#include <algorithm>

using namespace smem::solver;

void ByteSet::insert(ByteRange range) {
  auto first =
      std::partition_point(ranges.begin(), ranges.end(), [&](ByteRange other) {
        return other.end < range.begin;
      });
  auto last = first;
  for (; last != ranges.end() && last->begin <= range.end; ++last)
    range = {std::min(range.begin, last->begin),
             std::max(range.end, last->end)};
  if (first == last) {
    ranges.insert(first, range);
    return;
  }
  *first = range;
  ranges.erase(first + 1, last);
}

Occupancy::Occupancy(unsigned numSections)
    : numLeaves(countLeaves(numSections)), nodes(2 * numLeaves) {}

template <typename Fn>
void Occupancy::forEachNode(Span span, Fn visit) const {
  size_t first = numLeaves + span.begin;
  size_t last = numLeaves + span.end - 1;
  forEachTreeNode(span, numLeaves, [&](size_t node) { visit(node, true); });
  for (unsigned height = 1; (first >> height) != 0; ++height) {
    auto visitIfPartial = [&](size_t node) {
      if ((node << height) < first || ((node + 1) << height) - 1 > last)
        visit(node, false);
    };
    visitIfPartial(first >> height);
    if ((first >> height) != (last >> height))
      visitIfPartial(last >> height);
  }
}

void Occupancy::insert(Span span, ByteRange range) {
  forEachNode(span, [&](size_t node, bool isCovered) {
    nodes[node].within.insert(range);
    if (isCovered && node < numLeaves)
      nodes[node].covering.insert(range);
  });
}

void Occupancy::collect(Span span, std::vector<const ByteSet *> &sets) const {
  forEachNode(span, [&](size_t node, bool isCovered) {
    const ByteSet &set = isCovered ? nodes[node].within : nodes[node].covering;
    if (!set.getRanges().empty())
      sets.push_back(&set);
  });
}
