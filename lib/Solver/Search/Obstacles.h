//===- Obstacles.h - The offset where least is in the way -------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_OBSTACLES_H
#define SMEM_LIB_SOLVER_SEARCH_OBSTACLES_H

#include "Search/Precedences.h"

#include <optional>

namespace smem::solver {

/// For an item that is to be put in, the others that cannot slide out of its
/// way at some offsets.
class Obstacles {
public:
  /// The cost of an obstacle that must stay. Others cost from 1 to `kMaxCost`,
  /// which also bounds a discount. All of those add up to less than half of it.
  static constexpr int64_t kFixed = int64_t{1} << 49;
  static constexpr int64_t kMaxCost = int64_t{1} << 33;

  /// In the way at the offsets [begin, end).
  struct Obstacle {
    int64_t begin;
    int64_t end;
    unsigned item;
  };

  void collect(const Precedences &precedences, const Item &item);
  /// Lowers the cost of the offsets [begin, end), until the next `collect`.
  void addDiscount(int64_t begin, int64_t end, int64_t amount) {
    edges.push_back({begin, -amount});
    edges.push_back({end, amount});
  }

  /// Offsets at which the obstacles cost least, of which the first is allowed.
  /// Fails if a fixed one is at each allowed offset.
  template <typename Fn>
  std::optional<Hole> findCheapest(const OffsetSet &allowed, Random &random,
                                   Fn getCost) {
    size_t first = edges.size();
    edges.resize(first + 2 * count);
    for (size_t i = 0; i < count; ++i) {
      int64_t cost = getCost(obstacles[i].item);
      edges[first + 2 * i] = {obstacles[i].begin, cost};
      edges[first + 2 * i + 1] = {obstacles[i].end, -cost};
    }
    sortEdges();
    return sweep(allowed, random);
  }

  /// Appends the items that are in the way at an offset.
  void findAt(int64_t offset, Order &items) const;

  /// The steps of a `Budget` since the last call.
  size_t takeSteps() { return std::exchange(steps, 0); }

private:
  /// Where the cost changes.
  struct Edge {
    int64_t offset;
    int64_t change;
  };

  void sortEdges();
  std::optional<Hole> sweep(const OffsetSet &allowed, Random &random);

  /// The item's offsets are below this.
  int64_t end = 0;
  /// Only the first `count` are in use.
  std::vector<Obstacle> obstacles;
  size_t count = 0;
  std::vector<Edge> edges;
  std::vector<Edge> scratch;
  size_t steps = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_OBSTACLES_H
