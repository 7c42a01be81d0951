//===- InfeasibleSet.cpp - The buffers to blame when nothing fits ---------===//

#include "Strategy.h"
#include "Subproblem.h"

using namespace smem::solver;

namespace {
/// Leaves out buffers for as long as the rest provably does not fit.
class Shrinker {
public:
  Shrinker(const Problem &problem, const Options &callersOptions)
      : problem(problem), capacity(problem.capacity.value_or(kInfinity)),
        options(callersOptions) {
    constexpr unsigned kMaxEffort = 1024;
    constexpr int64_t kTriesPerEffort = 32;
    options.strategy = "exact";
    options.effort = std::clamp(options.effort, 1U, kMaxEffort);
    options.anyFit = true;
    options.onProgress = nullptr;
    options.shouldStop = [this, &callersOptions] {
      isStopped |= callersOptions.shouldStop && callersOptions.shouldStop();
      return isStopped;
    };
    budget = Budget(kTriesPerEffort * getSteps(options));
  }

  InfeasibleSet run(Order clique) {
    // The largest buffers of a heavy clique are the shortest explanation.
    sortByKey(clique, [&](unsigned i) { return -problem.buffers[i].size; });
    int64_t weight = 0;
    for (size_t i = 0; i < clique.size() && weight <= capacity; ++i) {
      weight += problem.buffers[clique[i]].size;
      kept.push_back(clique[i]);
    }
    if (weight <= capacity && decide(kept) != Status::Infeasible) {
      kept.resize(problem.buffers.size());
      std::iota(kept.begin(), kept.end(), 0);
    }
    if (kept.empty() || !fitsWithoutAny()) {
      for (size_t count = kept.size() / 2; count > 1; count /= 2)
        dropRuns(count);
      isMinimal = true;
      dropRuns(1);
    }
    std::sort(kept.begin(), kept.end());
    return {kept, isMinimal};
  }

private:
  /// Whether the others fit even with no sharing and the worst padding, which
  /// spares a large clique one solve for each member.
  bool fitsWithoutAny() const {
    int64_t total = 0;
    int64_t least = kInfinity;
    for (unsigned i : kept) {
      const Buffer &buffer = problem.buffers[i];
      if (buffer.pinnedOffset || !problem.sameOffset.empty())
        return false;
      int64_t bytes = buffer.size + (buffer.alignment - 1);
      total += bytes;
      least = std::min(least, bytes);
    }
    return total - least <= capacity;
  }

  Status decide(const Order &buffers) {
    constexpr size_t kStepsPerBuffer = 256;
    if (budget.isSpent() || options.shouldStop())
      return Status::OutOfBudget;
    budget.spend(kStepsPerBuffer * buffers.size() + problem.buffers.size() +
                 problem.conflicts.size());
    auto result = solve(getSubproblems(problem, {buffers}).front(), options);
    const auto *solution = std::get_if<Solution>(&result);
    Status status = solution ? solution->status : Status::OutOfBudget;
    if (status == Status::OutOfBudget)
      budget.spend(getSteps(options));
    return status;
  }

  /// Tries to do without each run of `count` buffers, the last first.
  void dropRuns(size_t count) {
    for (size_t end = kept.size(); end > 0; end -= std::min(end, count)) {
      if (budget.isSpent() || isStopped) {
        isMinimal = false;
        return;
      }
      Order rest(kept.data(), kept.data() + end - std::min(end, count));
      rest.insert(rest.end(), kept.data() + end, kept.data() + kept.size());
      Status status = decide(rest);
      isMinimal &= status != Status::OutOfBudget;
      if (status == Status::Infeasible)
        kept = std::move(rest);
    }
  }

  const Problem &problem;
  int64_t capacity;
  Options options;
  Budget budget = Budget(0);
  bool isStopped = false;
  Order kept;
  bool isMinimal = true;
};
} // namespace

InfeasibleSet smem::solver::findInfeasibleSet(const Problem &problem,
                                              const Solution &solution,
                                              const Options &options) {
  return Shrinker(problem, options).run(solution.heaviestClique);
}
