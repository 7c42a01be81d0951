//===- Savings.cpp - Which buffers would lower the peak -------------------===//
//
// Each saving is shown by solving the problem without its buffers. A bound from
// the loads rules out most buffers first.
//
//===----------------------------------------------------------------------===//

#include "smem/Report/Figures.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/STLExtras.h"

using namespace smem;
using namespace smem::report;

using llvm::ArrayRef;
using solver::Problem;
using solver::Solution;

/// Beyond this many buffers, one search may cost more than the whole plan.
static constexpr size_t kMaxSearchedBuffers = 32;
/// The candidates that are tried, times the size of the problem.
static constexpr size_t kWork = 1 << 17;
static constexpr size_t kMinTried = 4;
static constexpr size_t kMaxTried = 128;

namespace {

/// The greatest sum of sizes that are live at one time, and those times.
struct PeakLoad {
  int64_t load = 0;
  std::vector<int64_t> times;

  explicit PeakLoad(const Problem &problem) {
    std::vector<std::pair<int64_t, int64_t>> changes;
    for (const solver::Buffer &buffer : problem.buffers) {
      for (auto [lower, upper] : buffer.lifetime) {
        changes.emplace_back(lower, buffer.size);
        changes.emplace_back(upper, -buffer.size);
      }
    }
    llvm::sort(changes);
    int64_t live = 0;
    for (auto [time, change] : changes) {
      live += change;
      if (live > load)
        times.clear();
      if (live >= load && change > 0) {
        load = live;
        times.push_back(time);
      }
    }
  }

  size_t countTimesIn(const solver::Buffer &buffer) const {
    size_t count = 0;
    for (auto [lower, upper] : buffer.lifetime)
      count +=
          llvm::lower_bound(times, upper) - llvm::lower_bound(times, lower);
    return count;
  }
};

/// Buffers that can only shrink together, and the most that could save.
struct Candidate {
  std::vector<unsigned> buffers;
  int64_t bound = 0;
  int64_t size = 0;
};

class SavingsFinder {
public:
  SavingsFinder(Arena &arena, Problem given, int64_t smallest,
                const solver::Options &asked)
      : arena(arena), problem(std::move(given)), peakLoad(problem) {
    problem.capacity.reset();
    options.effort = problem.buffers.size() <= kMaxSearchedBuffers
                         ? std::min(asked.effort, 1U)
                         : 0;
    options.shouldStop = asked.shouldStop;
    arena.leastBytes = smallest;
    if (smallest > arena.lowerBound)
      if (std::optional<Solution> solution = solve({}, 0))
        arena.leastBytes = std::min(smallest, solution->peak);
    size_t size = problem.buffers.size() + problem.conflicts.size() / 8;
    numTries = std::clamp(kWork / (size + 1), kMinTried, kMaxTried);
  }

  void run() {
    std::vector<Candidate> candidates = findCandidates();
    for (auto [index, candidate] : llvm::enumerate(candidates)) {
      if (index == numTries || (options.shouldStop && options.shouldStop())) {
        arena.hasAllSavings = false;
        break;
      }
      tryRemoving(candidate.buffers);
    }
    if (arena.savings.empty())
      tryRemovingSeveral();
    llvm::sort(arena.savings, [](const Saving &a, const Saving &b) {
      return std::tie(b.bytes, a.buffers) < std::tie(a.bytes, b.buffers);
    });
  }

private:
  /// The frames of one callee are one candidate.
  std::vector<Candidate> findCandidates() const {
    llvm::MapVector<size_t, Candidate> groups;
    for (auto [index, buffer] : llvm::enumerate(arena.buffers))
      if (buffer.size != 0 || buffer.isPinned)
        groups[buffer.callee ? arena.buffers.size() + *buffer.callee : index]
            .buffers.push_back(index);

    int64_t clique = arena.getPeakBytes();
    std::vector<Candidate> candidates;
    for (auto &[key, group] : groups) {
      size_t numTimes = 0;
      int64_t inClique = 0;
      for (unsigned index : group.buffers) {
        const Buffer &buffer = arena.buffers[index];
        numTimes += peakLoad.countTimesIn(problem.buffers[index]);
        group.size += buffer.size;
        inClique += buffer.getPeakBytes();
      }
      int64_t load =
          peakLoad.load - (numTimes >= peakLoad.times.size() ? group.size : 0);
      group.bound = arena.leastBytes - std::max(load, clique - inClique);
      if (group.bound > 0)
        candidates.push_back(std::move(group));
    }
    llvm::sort(candidates, [](const Candidate &a, const Candidate &b) {
      return std::tie(b.bound, b.size, a.buffers) <
             std::tie(a.bound, a.size, b.buffers);
    });
    return candidates;
  }

  /// Solves with each of `buffers` smaller by `bytes`.
  std::optional<Solution> solve(ArrayRef<unsigned> buffers,
                                int64_t bytes) const {
    Problem changed = problem;
    for (unsigned index : buffers) {
      solver::Buffer &buffer = changed.buffers[index];
      buffer.size -= std::min(bytes, buffer.size);
      for (solver::Window &window : buffer.windows)
        window.bytes.end = std::min(window.bytes.end, buffer.size);
      llvm::erase_if(buffer.windows, [](const solver::Window &window) {
        return window.bytes.begin >= window.bytes.end;
      });
      if (buffer.size == 0)
        buffer = {};
    }
    auto result = solver::solve(changed, options);
    if (auto *solution = std::get_if<Solution>(&result))
      return std::move(*solution);
    return std::nullopt;
  }

  /// Returns what is then live at the peak, if that is no lower.
  std::vector<unsigned> tryRemoving(const std::vector<unsigned> &buffers) {
    int64_t size = 0;
    for (unsigned index : buffers)
      size = std::max(size, problem.buffers[index].size);
    std::optional<Solution> without = solve(buffers, size);
    if (!without)
      return {};
    if (without->peak >= arena.leastBytes)
      return std::move(without->heaviestClique);
    Saving saving{buffers, arena.leastBytes - without->peak, size};
    if (saving.bytes < size)
      if (std::optional<Solution> shrunk = solve(buffers, saving.bytes);
          shrunk && shrunk->peak <= without->peak)
        saving.shrinkBy = saving.bytes;
    arena.savings.push_back(std::move(saving));
    return {};
  }

  /// Where the peak is reached several times, takes the largest buffer of each.
  void tryRemovingSeveral() {
    std::vector<unsigned> peak;
    for (auto [index, buffer] : llvm::enumerate(arena.buffers))
      if (buffer.isLiveAtPeak)
        peak.push_back(index);
    std::vector<unsigned> removed;
    while (!peak.empty() && removed.size() < numTries) {
      unsigned largest = *llvm::max_element(peak, [&](unsigned a, unsigned b) {
        return problem.buffers[a].size < problem.buffers[b].size;
      });
      removed.insert(llvm::lower_bound(removed, largest), largest);
      peak = tryRemoving(removed);
    }
  }

  Arena &arena;
  Problem problem;
  PeakLoad peakLoad;
  solver::Options options;
  size_t numTries;
};

} // namespace

void report::addSavings(Arena &arena, const Problem &problem, int64_t smallest,
                        const solver::Options &options) {
  SavingsFinder(arena, problem, smallest, options).run();
}
