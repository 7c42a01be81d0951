//===- Narrowing.cpp - Close the gap between peak and bound ---------------===//
//
// Two lanes search the highest component, each with random choices of its own,
// in rounds of a fixed amount of work. They hear of each other only between
// rounds, so the result does not depend on how threads are scheduled.
//
//===----------------------------------------------------------------------===//

#include "Search/Narrowing.h"

#include "Lanes.h"
#include "Search/Components.h"
#include "Search/GraphSearch.h"
#include "Search/LineSearch.h"
#include "Search/ShapeSearch.h"

#include <array>
#include <memory>
#include <queue>

using namespace smem::solver;

static bool canListPairs(const Instance &instance) {
  constexpr size_t kMaxClashes = size_t{1} << 22;
  return instance.getGraph() &&
         (!instance.hasShapes() ||
          instance.getEvents().size() * instance.size() <= kMaxClashes);
}

namespace {
/// What is known of one component.
struct Standing {
  Offsets offsets;
  int64_t peak = 0;
  Goal goal;
};

class Lane {
public:
  Lane(const Instance &instance, unsigned seed, unsigned index)
      : instance(instance), index(index), random(seed, index) {
    if (instance.getProblem().conflicts.empty())
      add<LineSearch>();
    if (!isComplete() && canListPairs(instance))
      add<GraphSearch>();
    if (!isComplete() && canListPairs(instance))
      add<ShapeSearch>();
  }

  /// Whether no method can meet the goal or get any nearer to it.
  bool isExhausted(const Standing &standing) const {
    const Goal &goal = standing.goal;
    return getFloor() >= standing.peak ||
           (goal.anyFit && getFloor() > goal.capacity);
  }

  /// Tries limits until one takes all the work that is left.
  void runRound(Standing &standing, Budget &budget) {
    // Most problems can reach their bound, and a tight limit prunes best.
    bool triesBound = index == 0 && numRounds % 2 == 0;
    ++numRounds;
    while (!standing.goal.isMetBy(standing.peak) && !isExhausted(standing) &&
           !budget.isSpent()) {
      const Goal &goal = standing.goal;
      int64_t floor = std::max(goal.lowerBound, getFloor());
      int64_t gap = standing.peak - floor;
      if (floor <= goal.capacity && goal.capacity < standing.peak &&
          (goal.anyFit || index == 0 || numRounds % 2 == 0)) {
        tryLimit(goal.capacity, standing, budget);
      } else if (std::exchange(triesBound, false)) {
        tryLimit(floor, standing, budget);
      } else {
        stride = std::max<int64_t>(std::min(stride, gap / 2), 1);
        Search::Outcome outcome =
            tryLimit(standing.peak - stride, standing, budget);
        // With a stride of 1, a refutation proves the peak least.
        stride = outcome == Search::Outcome::Found ? 2 * stride : stride / 4;
      }
    }
  }

private:
  struct Method {
    std::unique_ptr<Search> search;
    /// It finds no peak below this.
    int64_t floor = 0;
  };

  template <typename SomeSearch>
  void add() {
    methods.push_back({std::make_unique<SomeSearch>(instance, random)});
  }
  bool isComplete() const {
    return !methods.empty() && methods.back().search->isComplete();
  }

  int64_t getFloor() const {
    int64_t lowest = kInfinity;
    for (const Method &method : methods)
      lowest = std::min(lowest, method.floor);
    return lowest;
  }

  /// Shares the budget among the methods that may still meet the limit.
  Search::Outcome tryLimit(int64_t limit, Standing &standing, Budget &budget) {
    for (size_t i = 0; i < methods.size(); ++i) {
      auto &[search, floor] = methods[i];
      if (floor > limit)
        continue;
      int64_t steps =
          budget.getRemaining() / static_cast<int64_t>(methods.size() - i);
      Budget share(steps);
      Search::Outcome outcome = search->run(limit, share);
      budget.spend(steps - share.getRemaining() + instance.size());
      if (outcome == Search::Outcome::Found) {
        standing.offsets = search->getOffsets();
        standing.peak = instance.getPeak(standing.offsets);
        return outcome;
      }
      if (outcome == Search::Outcome::Refuted) {
        floor = search->getLowerBound();
        if (search->isComplete()) {
          standing.goal.lowerBound = floor;
          return outcome;
        }
      }
    }
    return Search::Outcome::Unknown;
  }

  const Instance &instance;
  unsigned index;
  Random random;
  /// Only the last may be complete.
  std::vector<Method> methods;
  unsigned numRounds = 0;
  int64_t stride = kInfinity;
};

/// A component, its best placement, and its searches while it needs them.
class Part {
public:
  Part(const Component &component, const Offsets &wholeOffsets,
       const Instance &whole)
      : component(component) {
    for (unsigned origin : component.origins) {
      standing.offsets.push_back(wholeOffsets[origin]);
      standing.peak =
          std::max(standing.peak, wholeOffsets[origin] + whole[origin].size);
    }
  }

  int64_t getPeak() const { return standing.peak; }
  /// After a round, whether more would be of use.
  bool isOpen() const { return workshop != nullptr; }

  /// Returns the steps that the busier lane took.
  int64_t runRound(const Options &options, int64_t maxSteps, Incumbent &best) {
    if (!workshop)
      workshop = std::make_unique<Workshop>(component.problem);
    standing.goal = best.getGoal();
    int64_t steps = std::min(roundSteps, maxSteps);
    roundSteps = std::min(roundSteps + roundSteps / 4, kMaxRoundSteps);

    std::array<Standing, kNumLanes> results = {standing, standing};
    std::array<Budget, kNumLanes> budgets = {Budget(steps), Budget(steps)};
    unsigned numLanes = runLanes(options.threads, steps, [&](unsigned index) {
      std::optional<Lane> &lane = workshop->lanes[index];
      if (!lane)
        lane.emplace(workshop->instance, options.seed, index);
      // Counters that share a cache line would slow both threads.
      Budget budget(steps);
      lane->runRound(results[index], budget);
      budgets[index] = budget;
      return results[index].goal.isMetBy(results[index].peak);
    });

    int64_t spent = 0;
    for (unsigned i = 0; i < numLanes; ++i) {
      spent = std::max(spent, steps - budgets[i].getRemaining());
      best.raiseLowerBound(results[i].goal.lowerBound);
      if (results[i].peak < standing.peak)
        standing = std::move(results[i]);
    }
    const std::optional<Lane> &first = workshop->lanes.front();
    if (best.getGoal().isMetBy(standing.peak) ||
        (first && first->isExhausted(standing)))
      workshop.reset();
    return spent;
  }

  void copyTo(Offsets &wholeOffsets) const {
    for (size_t i = 0; i < standing.offsets.size(); ++i)
      wholeOffsets[component.origins[i]] = standing.offsets[i];
  }

private:
  /// Short rounds end soon after an easy problem is solved. Long ones waste
  /// less, and this many steps still answer a request to stop within 20 ms.
  static constexpr int64_t kMinRoundSteps = 100'000;
  static constexpr int64_t kMaxRoundSteps = 3'000'000;

  struct Workshop {
    explicit Workshop(const Problem &problem) : instance(problem) {}
    Instance instance;
    std::array<std::optional<Lane>, kNumLanes> lanes;
  };

  const Component &component;
  Standing standing;
  int64_t roundSteps = kMinRoundSteps;
  std::unique_ptr<Workshop> workshop;
};
} // namespace

static bool isSearchable(const Instance &instance, const Order &buffers) {
  auto isUnlisted = [&](unsigned i) {
    return instance.getListedConflicts(i).empty();
  };
  return buffers.size() <= kMaxGraphSize ||
         (buffers.size() <= kMaxLineSize &&
          std::all_of(buffers.begin(), buffers.end(), isUnlisted));
}

bool smem::solver::narrowGap(const Instance &instance, const Options &options,
                             int64_t steps, Incumbent &best) {
  Offsets offsets = best.getOffsets();
  std::vector<Component> components =
      getComponents(instance, [&](const Order &buffers) {
        auto isTooHigh = [&](unsigned i) {
          return !best.getGoal().isMetBy(offsets[i] + instance[i].size);
        };
        return std::any_of(buffers.begin(), buffers.end(), isTooHigh) &&
               isSearchable(instance, buffers);
      });
  std::vector<Part> parts;
  parts.reserve(components.size());
  // Only the highest part can lower the peak.
  std::priority_queue<std::pair<int64_t, size_t>> byPeak;
  for (const Component &component : components) {
    parts.emplace_back(component, offsets, instance);
    byPeak.emplace(parts.back().getPeak(), parts.size() - 1);
  }

  Budget budget(steps);
  Budget untilOffer(0);
  while (!byPeak.empty() && !best.getGoal().isMetBy(byPeak.top().first) &&
         !budget.isSpent() && !best.isDone()) {
    size_t index = byPeak.top().second;
    byPeak.pop();
    int64_t spent = parts[index].runRound(options, budget.getRemaining(), best);
    budget.spend(spent);
    parts[index].copyTo(offsets);
    if (parts[index].isOpen())
      byPeak.emplace(parts[index].getPeak(), index);
    // An offer takes linear time, and only shows progress until the last one.
    untilOffer.spend(spent);
    if (untilOffer.isSpent()) {
      best.offer(offsets);
      untilOffer = Budget(int64_t{16} * instance.size());
    }
  }
  best.offer(std::move(offsets));
  return !budget.isSpent();
}
