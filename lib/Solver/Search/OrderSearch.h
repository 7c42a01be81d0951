//===- OrderSearch.h - Complete search for any problem ----------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_ORDERSEARCH_H
#define SMEM_LIB_SOLVER_SEARCH_ORDERSEARCH_H

#include "Instance.h"
#include "Search/Bounds.h"
#include "Search/Search.h"

namespace smem::solver {

/// Keeps every buffer as low as it may be, finds two that overlap, decides
/// which lies below the other, and learns from each conflict.
///
/// It suits what cannot be built from the bottom up. A window that does not
/// begin at its buffer's first byte lets a buffer rest on one with a higher
/// offset, and many pins leave a buffer only a few holes, at any height.
class OrderSearch final : public Search {
public:
  explicit OrderSearch(const Instance &instance);

  Outcome run(int64_t newLimit, Budget &budget) override;
  Offsets getOffsets() const override;
  int64_t getLowerBound() const override {
    return addSaturating(limit, granule);
  }
  bool isComplete() const override { return true; }

private:
  /// The offset of `second` is at least `lift` above that of `first`, or that
  /// of `first` is at least `drop` above that of `second`.
  struct Choice {
    unsigned first;
    unsigned second;
    int64_t lift;
    int64_t drop;
  };
  /// If the way is taken, `to` is at least some other variable plus `lift`.
  struct Edge {
    unsigned to;
    unsigned way;
    int64_t lift;
  };

  void addHoles(unsigned buffer, std::vector<ByteRange> forbidden);
  bool canOverlap(const Choice &choice) const;
  void addEdges(unsigned way, unsigned below, unsigned above, int64_t lift);
  bool setLimit(int64_t newLimit);

  bool applyEdge(unsigned from, const Edge &edge);
  bool skipForbidden(Bounds::Literal bound);
  bool propagateNext();
  bool decide();

  const Instance &instance;
  int64_t granule;
  std::vector<Choice> choices;
  /// Buffer `i` has the variable `2 * i`, and the choices have those after. A
  /// way is the variable of a choice, if that is 1, or its negation, if it is
  /// 0.
  std::vector<std::vector<Edge>> edges;
  /// For each variable of a buffer and its negation, sorted.
  std::vector<std::vector<Hole>> holes;

  Bounds bounds;
  int64_t limit = -1;
  bool isRefuted = false;
  Restarts restarts;
  /// The offsets at the deepest recent conflict, which decisions follow.
  Offsets guide;
  double guideLevel = 0;
  std::vector<double> freedoms;
  size_t steps = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_ORDERSEARCH_H
