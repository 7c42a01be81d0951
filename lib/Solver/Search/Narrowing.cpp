//===- Narrowing.cpp - Close the gap between peak and bound ---------------===//
//
// Two workers search the highest component, each with random choices of its
// own, in rounds of a fixed amount of work. They share results only between
// rounds, so the result does not depend on how threads are scheduled.
//
//===----------------------------------------------------------------------===//

#include "Search/LineSearch.h"
#include "Search/Worker.h"
#include "Strategy.h"
#include "Subproblem.h"
#include "Workers.h"

#include <array>
#include <memory>
#include <queue>

using namespace smem::solver;

namespace {
/// A connected component of the conflict graph.
struct Component {
  Problem problem;
  /// For each buffer of the problem's instance, that of the whole instance.
  Order origins;
};

/// A component, its best placement, and its searches while it needs them.
class Part {
public:
  Part(const Component &component, const Offsets &wholeOffsets,
       const Instance &whole)
      : component(component) {
    adopt(wholeOffsets, whole);
  }

  /// Takes over a placement if it is lower.
  void adopt(const Offsets &wholeOffsets, const Instance &whole) {
    Progress other = {{}, 0, {}};
    for (unsigned origin : component.origins) {
      other.offsets.push_back(wholeOffsets[origin]);
      other.peak =
          std::max(other.peak, wholeOffsets[origin] + whole[origin].size);
    }
    if (other.peak < progress.peak)
      progress = std::move(other);
  }

  int64_t getPeak() const { return progress.peak; }
  /// After a round, whether more would be of use.
  bool isOpen() const { return state != nullptr; }

  /// Returns the steps that the busier worker took, or a lone one's share.
  int64_t runRound(const Options &options, Incumbent &best) {
    if (!state)
      state = std::make_unique<SearchState>(component.problem);
    progress.goal = best.getGoal();
    int64_t steps = roundSteps;
    roundSteps = std::min(roundSteps + roundSteps / 4, kMaxRoundSteps);

    std::array<Progress, kNumWorkers> results = {progress, progress};
    std::array<Budget, kNumWorkers> budgets = {Budget(steps), Budget(steps)};
    auto work = [&](unsigned index) {
      std::optional<Worker> &worker = state->workers[index];
      if (!worker)
        worker.emplace(state->instance, options.seed, index);
      // Counters that share a cache line would slow both threads.
      Budget budget(steps);
      worker->runRound(results[index], budget);
      budgets[index] = budget;
      return results[index].goal.isMetBy(results[index].peak);
    };
    // To meet a capacity, both would search alike. A search needs some time to
    // get anywhere, which the second would only spend again.
    constexpr unsigned kMinSizeToStartAlone = 64;
    bool isAlone = progress.goal.anyFit && steps < kMaxRoundSteps &&
                   state->instance.isLine() &&
                   state->instance.size() >= kMinSizeToStartAlone;
    unsigned numWorkers = 1;
    if (isAlone)
      work(0);
    else
      numWorkers = runWorkers(options.threads, steps, work);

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
    return isAlone ? spent / kNumWorkers : spent;
  }

  void copyTo(Offsets &wholeOffsets) const {
    for (size_t i = 0; i < progress.offsets.size(); ++i)
      wholeOffsets[component.origins[i]] = progress.offsets[i];
  }

private:
  /// Short rounds end soon after an easy problem is solved. Long ones waste
  /// less, and this many steps still answer a request to stop within 20 ms.
  static constexpr int64_t kMinRoundSteps = 100'000;
  static constexpr int64_t kMaxRoundSteps = 2'000'000;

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

namespace {
class Narrowing final : public Task {
public:
  Narrowing(const Instance &instance, const Options &options, Incumbent &best)
      : instance(instance), options(options), best(best) {}

  std::optional<int64_t> step() override {
    if (offsets.empty())
      findParts();
    else if (best.getPeak() < knownPeak)
      adoptIncumbent();
    // An offer takes linear time, so it comes after enough work.
    int64_t spent = 0;
    while (spent <= int64_t{16} * instance.size() && !byPeak.empty() &&
           !best.getGoal().isMetBy(byPeak.top().first)) {
      size_t index = byPeak.top().second;
      byPeak.pop();
      spent += parts[index].runRound(options, best) + 1;
      parts[index].copyTo(offsets);
      if (parts[index].isOpen())
        byPeak.emplace(parts[index].getPeak(), index);
    }
    if (spent == 0)
      return std::nullopt;
    best.offer(offsets);
    knownPeak = best.getPeak();
    return spent;
  }

private:
  void findParts() {
    offsets = best.getOffsets();
    auto isTooHigh = [&](unsigned i) {
      return !best.getGoal().isMetBy(offsets[i] + instance[i].size);
    };
    components = getComponents(instance, [&](const Order &buffers) {
      if (std::none_of(buffers.begin(), buffers.end(), isTooHigh))
        return false;
      if (isSearchable(instance, buffers))
        return true;
      unsearched.insert(unsearched.end(), buffers.begin(), buffers.end());
      return false;
    });
    parts.reserve(components.size());
    for (const Component &component : components) {
      parts.emplace_back(component, offsets, instance);
      byPeak.emplace(parts.back().getPeak(), parts.size() - 1);
    }
  }

  /// Another task has found a lower peak.
  void adoptIncumbent() {
    for (unsigned i : unsearched)
      offsets[i] = best.getOffsets()[i];
    for (Part &part : parts) {
      part.adopt(best.getOffsets(), instance);
      part.copyTo(offsets);
    }
    for (Queue open = std::exchange(byPeak, {}); !open.empty(); open.pop())
      byPeak.emplace(parts[open.top().second].getPeak(), open.top().second);
  }

  using Queue = std::priority_queue<std::pair<int64_t, size_t>>;

  const Instance &instance;
  const Options &options;
  Incumbent &best;
  Offsets offsets;
  int64_t knownPeak = kInfinity;
  std::vector<Component> components;
  std::vector<Part> parts;
  /// The buffers of the components that are too high and too large.
  Order unsearched;
  /// Only the highest part can lower the peak.
  Queue byPeak;
};
} // namespace

std::unique_ptr<Task> smem::solver::makeNarrowing(const Instance &instance,
                                                  const Options &options,
                                                  Incumbent &best) {
  return std::make_unique<Narrowing>(instance, options, best);
}
