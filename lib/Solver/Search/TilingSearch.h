//===- TilingSearch.h - Fill an arena that has no byte to spare -*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_TILINGSEARCH_H
#define SMEM_LIB_SOLVER_SEARCH_TILINGSEARCH_H

#include "Search/Boundaries.h"
#include "Search/Search.h"

namespace smem::solver {

/// For a line without pins and padding whose load is the same at all times. It
/// finds only placements without waste, and may miss those too.
class TilingSearch final : public Search {
public:
  static bool suits(const Instance &instance);
  TilingSearch(const Instance &instance, Random &random, bool startsBackward);

  Outcome run(int64_t limit, Budget &budget) override;
  Offsets getOffsets() const override { return offsets; }
  int64_t getLowerBound() const override {
    return isExhausted() ? kInfinity : load;
  }
  bool isComplete() const override { return false; }

private:
  using Leaves = PQTrees::Leaves;

  /// Some neighbours end at a boundary, and pass their bytes on.
  struct Handover {
    /// The one before it in `history`.
    unsigned previous;
    unsigned boundary;
    Leaves from;
    Boundaries::Subset to;
  };
  struct State {
    /// The orders in which the live buffers may lie.
    PQTrees::Node tree;
    double likelihood;
    /// Its last handover in `history`.
    unsigned last;
    /// What is left to match at the boundary.
    Leaves ending;
    Boundaries::Subset starting;
  };
  struct Candidate {
    double likelihood;
    unsigned state;
    unsigned serial;
    Boundaries::Subset to;
    Leaves from;
  };
  /// Buffers that could take over a run, and the odds of their sizes.
  struct Heirs {
    Boundaries::Subset subset;
    double odds;
  };
  struct Layer {
    std::vector<Candidate> candidates;
    /// Less likely ones would be dropped.
    double cutoff = 0;
  };

  /// Whether a sweep has failed although it kept every state.
  bool isExhausted() const { return states.empty() && !hasDropped; }
  PQTrees::Node makeTree(unsigned at, Boundaries::Subset starting);
  void startSweep();
  void enterBoundary(unsigned next, size_t firstState);
  void expand(unsigned index);
  void addCandidates(unsigned index, const Leaves &from, int64_t size);
  double getOdds(Boundaries::Subset to, int64_t size) const;
  const std::vector<Heirs> &findHeirs(int64_t size);
  void keepLikeliest(Layer &layer);
  void takeNextLayer();
  void finish();

  const Instance &instance;
  Random &random;
  Boundaries boundaries;
  int64_t load;
  int64_t granule;
  Offsets offsets;

  /// How many states a layer keeps, and whether this sweep has dropped any.
  size_t width = 0;
  bool hasDropped = true;
  /// How much likelier a buffer is to start beside one that it will end with.
  double affinity = 1;
  PQTrees trees;
  /// The most that `trees` has held, which stops the sweeps from widening.
  size_t mostNodes = 0;
  std::vector<Handover> history;
  unsigned boundary = 0;
  /// For each buffer that starts there, the later ones that end with it.
  std::vector<Boundaries::Subset> mates;
  std::unordered_map<int64_t, std::vector<Heirs>> heirsBySize;
  std::vector<State> states;
  size_t numExpanded = 0;
  /// By how many buffers of the boundary they have started.
  std::vector<Layer> layers;
  size_t numLayersTaken = 0;

  size_t numHeirs = 0;
  unsigned numCandidates = 0;
  std::vector<Leaves> runs;
  std::vector<int64_t> runSizes;
  size_t steps = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_TILINGSEARCH_H
