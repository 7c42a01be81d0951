//===- Narrowing.cpp - Close the gap between peak and bound ---------------===//
//
// Two workers search the highest component, each with random choices of its
// own, in rounds of a fixed amount of work. They share results only between
// rounds, so the result does not depend on how threads are scheduled.
//
//===----------------------------------------------------------------------===//

#include "Search/GraphSearch.h"
#include "Search/LineSearch.h"
#include "Search/ShapeSearch.h"
#include "Strategy.h"
#include "Subproblem.h"
#include "Workers.h"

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
/// A connected component of the conflict graph.
struct Component {
  Problem problem;
  /// For each buffer of the problem's instance, that of the whole instance.
  Order origins;
};

/// What is known of one component.
struct Progress {
  Offsets offsets;
  int64_t peak = 0;
  Goal goal;
};

class Worker {
public:
  Worker(const Instance &instance, unsigned seed, unsigned index)
      : instance(instance), index(index), random(seed, index) {
    if (instance.getProblem().conflicts.empty())
      add<LineSearch>();
    if (!isComplete() && canListPairs(instance))
      add<GraphSearch>();
    if (!isComplete() && canListPairs(instance))
      add<ShapeSearch>();
  }

  /// Whether no method can meet the goal or get any nearer to it.
  bool isExhausted(const Progress &progress) const {
    const Goal &goal = progress.goal;
    return getFloor() >= progress.peak ||
           (goal.anyFit && getFloor() > goal.capacity);
  }

  /// Tries limits until one takes all the work that is left.
  void runRound(Progress &progress, Budget &budget) {
    // Most problems can reach their bound, and a tight limit prunes best.
    bool triesBound = index == 0 && numRounds % 2 == 0;
    ++numRounds;
    while (!progress.goal.isMetBy(progress.peak) && !isExhausted(progress) &&
           !budget.isSpent()) {
      const Goal &goal = progress.goal;
      int64_t floor = std::max(goal.lowerBound, getFloor());
      int64_t gap = progress.peak - floor;
      if (floor <= goal.capacity && goal.capacity < progress.peak &&
          (goal.anyFit || index == 0 || numRounds % 2 == 0)) {
        tryLimit(goal.capacity, progress, budget);
      } else if (std::exchange(triesBound, false)) {
        tryLimit(floor, progress, budget);
      } else {
        stride = std::max<int64_t>(std::min(stride, gap / 2), 1);
        Search::Outcome outcome =
            tryLimit(progress.peak - stride, progress, budget);
        // With a stride of 1, a refutation proves the peak optimal.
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
  Search::Outcome tryLimit(int64_t limit, Progress &progress, Budget &budget) {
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
        progress.offsets = search->getOffsets();
        progress.peak = instance.getPeak(progress.offsets);
        return outcome;
      }
      if (outcome == Search::Outcome::Refuted) {
        floor = search->getLowerBound();
        if (search->isComplete()) {
          progress.goal.lowerBound = floor;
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
      progress.offsets.push_back(wholeOffsets[origin]);
      progress.peak =
          std::max(progress.peak, wholeOffsets[origin] + whole[origin].size);
    }
  }

  int64_t getPeak() const { return progress.peak; }
  /// After a round, whether more would be of use.
  bool isOpen() const { return state != nullptr; }

  /// Returns the steps that the busier worker took.
  int64_t runRound(const Options &options, int64_t maxSteps, Incumbent &best) {
    if (!state)
      state = std::make_unique<SearchState>(component.problem);
    progress.goal = best.getGoal();
    int64_t steps = std::min(roundSteps, maxSteps);
    roundSteps = std::min(roundSteps + roundSteps / 4, kMaxRoundSteps);

    std::array<Progress, kNumWorkers> results = {progress, progress};
    std::array<Budget, kNumWorkers> budgets = {Budget(steps), Budget(steps)};
    unsigned numWorkers =
        runWorkers(options.threads, steps, [&](unsigned index) {
          std::optional<Worker> &worker = state->workers[index];
          if (!worker)
            worker.emplace(state->instance, options.seed, index);
          // Counters that share a cache line would slow both threads.
          Budget budget(steps);
          worker->runRound(results[index], budget);
          budgets[index] = budget;
          return results[index].goal.isMetBy(results[index].peak);
        });

    int64_t spent = 0;
    for (unsigned i = 0; i < numWorkers; ++i) {
      spent = std::max(spent, steps - budgets[i].getRemaining());
      best.raiseLowerBound(results[i].goal.lowerBound);
      if (results[i].peak < progress.peak)
        progress = std::move(results[i]);
    }
    const std::optional<Worker> &first = state->workers.front();
    if (best.getGoal().isMetBy(progress.peak) ||
        (first && first->isExhausted(progress)))
      state.reset();
    return spent;
  }

  void copyTo(Offsets &wholeOffsets) const {
    for (size_t i = 0; i < progress.offsets.size(); ++i)
      wholeOffsets[component.origins[i]] = progress.offsets[i];
  }

private:
  /// Short rounds end soon after an easy problem is solved. Long ones waste
  /// less, and this many steps still answer a request to stop within 20 ms.
  static constexpr int64_t kMinRoundSteps = 100'000;
  static constexpr int64_t kMaxRoundSteps = 3'000'000;

  struct SearchState {
    explicit SearchState(const Problem &problem) : instance(problem) {}
    Instance instance;
    std::array<std::optional<Worker>, kNumWorkers> workers;
  };

  const Component &component;
  Progress progress;
  int64_t roundSteps = kMinRoundSteps;
  std::unique_ptr<SearchState> state;
};
} // namespace

static DisjointSets connect(const Instance &instance) {
  DisjointSets sets(instance.size());
  unsigned numLive = 0;
  unsigned lastStarted = 0;
  for (const Event &event : instance.getEvents()) {
    if (!event.isStart) {
      --numLive;
      continue;
    }
    if (numLive++ > 0)
      sets.join(lastStarted, event.buffer);
    lastStarted = event.buffer;
  }
  for (auto [a, b] : instance.getProblem().conflicts)
    if (instance[a].size > 0 && instance[b].size > 0)
      sets.join(a, b);
  return sets;
}

/// The components of at least two buffers that `isWanted` accepts.
static std::vector<Component>
getComponents(const Instance &instance,
              const std::function<bool(const Order &)> &isWanted) {
  DisjointSets sets = connect(instance);
  // For each leader, its component, if that has two buffers.
  std::vector<std::optional<unsigned>> indices(instance.size());
  std::vector<Order> groups;
  for (unsigned i = 0; i < instance.size(); ++i) {
    unsigned leader = sets.find(i);
    if (leader == i)
      continue;
    std::optional<unsigned> &index = indices[leader];
    if (!index) {
      index = groups.size();
      groups.push_back({leader});
    }
    groups[*index].push_back(i);
  }
  for (Order &group : groups)
    if (!isWanted(group))
      indices[group.front()].reset();

  std::vector<Order> members(groups.size());
  for (unsigned i = 0; i < instance.getOriginal().buffers.size(); ++i)
    if (std::optional<unsigned> index =
            indices[sets.find(instance.getHolder(i))])
      members[*index].push_back(i);
  std::vector<Problem> problems =
      getSubproblems(instance.getOriginal(), members);
  std::vector<Component> components;
  for (size_t i = 0; i < groups.size(); ++i)
    if (!members[i].empty())
      components.push_back({std::move(problems[i]), std::move(groups[i])});
  return components;
}

static bool isSearchable(const Instance &instance, const Order &buffers) {
  auto isUnlisted = [&](unsigned i) {
    return instance.getListedConflicts(i).empty();
  };
  return buffers.size() <= kMaxGraphSize ||
         (buffers.size() <= kMaxLineSize &&
          std::all_of(buffers.begin(), buffers.end(), isUnlisted));
}

bool smem::solver::narrowGap(const Instance &instance, const Options &options,
                             Incumbent &best) {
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

  Budget budget(getSteps(options));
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
