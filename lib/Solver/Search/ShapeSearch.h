//===- ShapeSearch.h - Complete search for any shapes -----------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_SHAPESEARCH_H
#define SMEM_LIB_SOLVER_SEARCH_SHAPESEARCH_H

#include "Instance.h"
#include "Search/Search.h"

namespace smem::solver {

/// A window that does not begin at its buffer's first byte lets a buffer rest
/// on one with a higher offset, so nothing can be built from the bottom up.
/// This slower search keeps every buffer as low as it may be, finds two that
/// overlap, and tries each of them below the other.
class ShapeSearch final : public Search {
public:
  ShapeSearch(const Instance &instance, Random &random);

  Outcome run(int64_t newLimit, Budget &budget) override;
  Offsets getOffsets() const override { return offsets; }
  int64_t getLowerBound() const override { return limit + 1; }
  bool isComplete() const override { return true; }

private:
  /// The offset of `above` is at least that of `below` plus `lift`.
  struct Precedence {
    unsigned below;
    unsigned above;
    int64_t lift;
  };
  /// One of the two must hold.
  using Choice = std::pair<Precedence, Precedence>;

  struct Decision {
    Precedence taken;
    std::optional<Precedence> untried;
    size_t trailSize;
  };

  int64_t getRoom(const Precedence &order) const;
  std::optional<Choice> findOverlap(Budget &budget);
  bool decide(Precedence order, std::optional<Precedence> untried,
              Budget &budget);
  void undo();

  const Instance &instance;
  Random &random;
  Restarts restarts;
  std::vector<Choice> choices;
  int64_t limit = 0;
  bool isOpen = false;

  Offsets offsets;
  Offsets highestOffsets;
  /// For each buffer, the precedences in which it is below.
  std::vector<std::vector<Precedence>> successors;
  std::vector<Decision> decisions;
  std::vector<std::pair<unsigned, int64_t>> trail;
  std::vector<Precedence> pending;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_SHAPESEARCH_H
