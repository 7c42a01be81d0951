//===- Deepest.h - The dead end that a search restarts from -----*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_DEEPEST_H
#define SMEM_LIB_SOLVER_SEARCH_DEEPEST_H

#include "Search/Terrain.h"

namespace smem::solver {

/// One change of a terrain.
struct Decision {
  Terrain::Change::Kind kind;
  unsigned item;
  Span span;
  /// The sections that forced it, which include its own.
  Span reason;
  /// How much is placed after it.
  double progress = 0;
};

/// The decisions that led to the dead end with the most progress. That progress
/// counts for less as time passes, so one that leads nowhere is replaced.
class Deepest {
public:
  explicit Deepest(unsigned numItems) : isPlaced(numItems) {}

  /// Keeps a path, but for its last decision, if it got further.
  void offer(const std::vector<Decision> &path, unsigned deadSection) {
    if (path.size() < 2 || path.back().progress <= progress)
      return;
    progress = path.back().progress;
    section = deadSection;
    numShared = std::min(numShared, path.size() - 1);
    for (; decisions.size() > numShared; decisions.pop_back())
      mark(decisions.back(), false);
    for (; numShared + 1 < path.size(); ++numShared)
      mark(decisions.emplace_back(path[numShared]), true);
  }
  void age() { progress *= 0.97; }

  const std::vector<Decision> &getDecisions() const { return decisions; }
  unsigned getSection() const { return section; }
  /// Whether there is a path, and it did not get to this item.
  bool lacks(unsigned item) const { return progress > 0 && !isPlaced[item]; }

  /// How many decisions the search's own path is known to begin with too.
  size_t numShared = 0;

private:
  void mark(const Decision &decision, bool placed) {
    if (decision.kind == Terrain::Change::Kind::Place)
      isPlaced[decision.item] = placed;
  }

  std::vector<Decision> decisions;
  std::vector<bool> isPlaced;
  double progress = 0;
  unsigned section = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_DEEPEST_H
