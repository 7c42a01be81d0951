//===- LineSearch.h - Complete search on a line of time ---------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_LINESEARCH_H
#define SMEM_LIB_SOLVER_SEARCH_LINESEARCH_H

#include "Search/Deepest.h"
#include "Search/Preferences.h"
#include "Search/Search.h"
#include "Search/Terrain.h"

namespace smem::solver {

/// Up to this many buffers, a line is searched.
constexpr unsigned kMaxLineSize = 8192;

/// For an instance without explicit conflicts. It sees only the hulls of the
/// lifetimes, so it is complete only if the instance is a line.
class LineSearch final : public Search {
public:
  /// The offsets that it finds are in the order of the items' indices.
  LineSearch(Items unplaced, Random &random, bool isComplete);

  Outcome run(int64_t limit, Budget &budget) override;
  Offsets getOffsets() const override;
  int64_t getLowerBound() const override;
  bool isComplete() const override { return complete; }

  /// The indices of the items that the deepest dead end did not get to.
  Order getLacking() const;

private:
  using Verdict = Terrain::Verdict;

  /// What to do next in the valley that begins at some section.
  struct Move {
    /// Where the valley ends, or 0 if the move is out of date.
    unsigned end = 0;
    /// Without one, the valley is raised.
    std::optional<unsigned> item;
    double urgency = 0;
  };
  struct Candidate {
    unsigned item;
    int64_t slack;
  };
  /// The lowest tops of items in a valley.
  struct Tops {
    int64_t ofAny = kInfinity;
    int64_t ofCandidates = kInfinity;
  };

  Tops findCandidates(Span valley);
  Verdict planMove(Span valley);
  Verdict step();
  void apply(Decision decision);
  void forgetMoves(Span changed);
  void undo();
  bool backjump(Span cause);
  void undoTo(size_t depth);
  void restart();

  bool complete;
  Random &random;
  Terrain terrain;
  const Items &items;
  Preferences preferences;
  Restarts restarts;
  /// The limit of a run that is not decided yet.
  std::optional<int64_t> openLimit;

  std::vector<Move> moves;
  std::vector<Decision> path;
  Deepest deepest;
  Span lastCause;
  std::vector<Candidate> candidates;
  std::vector<int> coverSteps;
  size_t steps = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_LINESEARCH_H
