//===- GraphSearch.h - Complete search on a conflict graph ------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_GRAPHSEARCH_H
#define SMEM_LIB_SOLVER_SEARCH_GRAPHSEARCH_H

#include "Instance.h"
#include "LowerBound.h"
#include "Search/DeadEnds.h"
#include "Search/Search.h"

#include <vector>

namespace smem::solver {

/// For an instance that has a graph. It is complete only if all windows begin
/// at their buffers' first bytes.
class GraphSearch final : public Search {
public:
  GraphSearch(const Instance &instance, Random &random);

  Outcome run(int64_t newLimit, Budget &runBudget) override;
  Offsets getOffsets() const override;
  int64_t getLowerBound() const override { return leastExcess; }
  bool isComplete() const override { return complete; }

private:
  enum class State : uint8_t { Ready, Postponed, Placed, Pinned };

  struct Neighbor {
    unsigned item;
    /// How far its offset is at least above, or else below, the other's.
    int64_t above;
    int64_t below;
  };

  struct Membership {
    unsigned clique;
    /// Where in `memberLoads` the member's loads begin.
    unsigned loads;
  };

  struct Item {
    int64_t size = 0;
    int64_t alignment = 1;
    /// Its lowest offset above the placed neighbours; its offset once placed.
    int64_t floor = 0;
    /// No lower offset is possible. Above the floor only while postponed.
    int64_t least = 0;
    State state = State::Ready;
    /// Equal for items that could swap places in any placement.
    unsigned twinClass = 0;
    uint64_t visitedAt = 0;
    /// Without the pinned ones.
    std::vector<Neighbor> neighbors;
    /// The offsets that pins rule out, ends excluded, sorted by their begins.
    std::vector<ByteRange> obstacles;
    std::vector<Membership> cliques;
  };

  struct CliqueState {
    uint64_t visitedAt = 0;
    /// How high its unplaced members reach at least.
    int64_t top = 0;
    int64_t numCandidates = 0;
    int64_t numFailures = 0;
  };

  /// The positions [begin, end) of `unplaced`.
  struct Group {
    unsigned begin;
    unsigned end;
    /// Whether the group came about with no item postponed. Only then does its
    /// failure depend on nothing but its floors.
    bool isFresh = false;
  };

  /// The first item of `group` is placed. The rest of it is solved up to
  /// position `solvedEnd`.
  struct Decision {
    Group group;
    unsigned solvedEnd;
    size_t trailSize;
  };

  struct Change {
    unsigned item;
    State state;
    int64_t floor;
  };

  class Lifts;
  void addNeighbors(const Instance &instance, const Lifts &lifts);
  void addTwins(const Instance &instance);
  void addCliques(const Instance &instance, const Lifts &lifts);
  unsigned addLoads(const Buffer &buffer);

  int64_t fit(const Item &item, int64_t height);
  bool isUnplaced(unsigned item) const;
  void change(unsigned item, State state, int64_t floor);
  void undo(size_t trailSize);
  void place(unsigned item);
  void postpone(Group group);

  bool propagate(Group group);
  bool liftPostponed(Item &item);
  bool checkCliques(Group group);
  bool isWithinLimit(int64_t top);
  uint64_t getKey(Group group) const;
  bool isKnownDeadEnd(Group group);
  void recordDeadEnd(Group group);

  unsigned choose(Group group);
  Group takeComponent(Group group);
  bool decide(Group group);
  bool descend();
  Group backtrack();
  Group restart();
  Outcome solve(Group group);

  Random &random;
  bool complete = true;
  Budget budget = Budget(0);
  std::vector<Item> items;
  std::vector<unsigned> pins;
  std::vector<CliqueState> cliques;
  std::vector<int64_t> pitches;
  /// One load for each pitch, for members of cliques and for each clique.
  std::vector<PaddedLoad> memberLoads;
  std::vector<PaddedLoad> cliqueLoads;
  DeadEnds deadEnds;

  int64_t limit = 0;
  /// The lowest of the tops that exceeded the limit since the restart.
  int64_t leastExcess = kInfinity;
  /// The lowest floor of a ready item in the group last propagated.
  int64_t level = 0;
  uint64_t clock = 0;
  Restarts restarts;
  /// What to go on with, in a run that is not decided yet.
  std::optional<Group> openGroup;
  /// Whether it goes on with `descend` instead.
  bool isPaused = false;

  std::vector<unsigned> unplaced;
  std::vector<Decision> decisions;
  std::vector<Change> trail;
  std::vector<unsigned> scratch;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_GRAPHSEARCH_H
