//===- Obstacles.cpp - The offset where least is in the way ---------------===//

#include "Search/Obstacles.h"

#include <array>

using namespace smem::solver;

void Obstacles::collect(const Precedences &precedences, const Item &item) {
  const Order &order = precedences.getOrder();
  obstacles.resize(std::max(obstacles.size(), order.size()));
  // The outcomes of these tests are hard to predict, so it does not branch.
  Obstacle *first = obstacles.data();
  Obstacle *last = first;
  Span span = item.span;
  for (unsigned other : order) {
    last->item = other;
    Span its = precedences.getSpan(other);
    last += int{its.begin < span.end} & int{span.begin < its.end};
  }
  end = precedences.getLimit() - item.size + 1;
  Obstacle *kept = first;
  for (int64_t size = item.size, top = end; first != last; ++first) {
    unsigned other = first->item;
    int64_t begin = precedences.getHighestOffset(other) - size + 1;
    *kept = {std::max<int64_t>(begin, 0),
             std::min(precedences.getLowestTop(other), top), other};
    kept += kept->begin < kept->end;
  }
  edges.clear();
  count = kept - obstacles.data();
  steps += 200 + order.size() + 12 * count;
}

/// A radix sort by the highest bits, and an insertion sort for the others. For
/// a few hundred edges, that is much faster than `std::sort`.
void Obstacles::sortEdges() {
  constexpr size_t kMaxForInsertion = 1024;
  if (edges.size() > kMaxForInsertion) {
    steps += 16 * edges.size();
    return std::sort(edges.begin(), edges.end(),
                     [](Edge a, Edge b) { return a.offset < b.offset; });
  }
  constexpr int kBits = 5;
  constexpr size_t kMask = (1 << kBits) - 1;
  int shift = std::max(64 - __builtin_clzll(end) - 2 * kBits, 0);
  std::array<unsigned, kMask + 2> low = {};
  std::array<unsigned, kMask + 2> high = {};
  for (Edge edge : edges) {
    ++low[((edge.offset >> shift) & kMask) + 1];
    ++high[(edge.offset >> (shift + kBits)) + 1];
  }
  std::partial_sum(low.begin(), low.end(), low.begin());
  std::partial_sum(high.begin(), high.end(), high.begin());
  scratch.resize(edges.size());
  for (Edge edge : edges)
    scratch[low[(edge.offset >> shift) & kMask]++] = edge;
  for (Edge edge : scratch)
    edges[high[edge.offset >> (shift + kBits)]++] = edge;
  for (size_t i = 1; i < edges.size(); ++i)
    for (size_t k = i; k > 0 && edges[k].offset < edges[k - 1].offset;
         --k, ++steps)
      std::swap(edges[k], edges[k - 1]);
}

std::optional<Hole> Obstacles::sweep(const OffsetSet &allowed, Random &random) {
  edges.push_back({end, 0});
  std::optional<Hole> cheapest;
  int64_t least = kFixed / 2;
  size_t numTies = 0;
  int64_t cost = 0;
  int64_t begin = 0;
  for (auto [offset, change] : edges) {
    if (int{cost <= least} & int{begin < offset}) {
      if (int64_t first = allowed.getFrom(begin); first < offset) {
        numTies = cost < least ? 1 : numTies + 1;
        least = cost;
        if (numTies == 1 || random.below(numTies) == 0)
          cheapest = {first, offset - 1};
      }
    }
    cost += change;
    begin = offset;
  }
  return cheapest;
}

void Obstacles::findAt(int64_t offset, Order &items) const {
  for (size_t i = 0; i < count; ++i) {
    auto [begin, last, item] = obstacles[i];
    if (static_cast<uint64_t>(offset - begin) <
        static_cast<uint64_t>(last - begin))
      items.push_back(item);
  }
}
