//===- Halves.cpp - Arenas of two rows ------------------------------------===//
//
// Branch and bound over the groups, the largest first. A branch ends where the
// load of one half reaches the best peak so far, and a leaf is solved.
//
//===----------------------------------------------------------------------===//

#include "smem/Solver/Halves.h"

#include "smem/Solver/Solver.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

using namespace smem::solver;

/// The upper half lives in a later span of time than the lower one.
Problem smem::solver::restrictToHalves(Problem problem,
                                       const std::vector<Half> &halves) {
  int64_t later = 0;
  for (const Buffer &buffer : problem.buffers)
    if (!buffer.lifetime.empty())
      later = std::max(later, buffer.lifetime.back().upper + 1);
  for (size_t index = 0; index < halves.size(); ++index) {
    std::vector<Interval> &lifetime = problem.buffers[index].lifetime;
    const std::vector<Interval> own = lifetime;
    if (!meet(halves[index], Half::Lower))
      lifetime.clear();
    if (meet(halves[index], Half::Upper))
      for (Interval time : own)
        lifetime.push_back({time.lower + later, time.upper + later});
  }
  std::vector<BufferPair> &conflicts = problem.conflicts;
  auto isApart = [&](BufferPair pair) {
    return !meet(halves[pair.first], halves[pair.second]);
  };
  conflicts.erase(std::remove_if(conflicts.begin(), conflicts.end(), isApart),
                  conflicts.end());
  return problem;
}

namespace {

class HalfSearch {
public:
  HalfSearch(const Problem &problem, const std::vector<HalfChoice> &start,
             const Options &options)
      : problem(problem), options(options),
        solvesLeft(kSolvesPerEffort * options.effort),
        workLeft(kWorkPerEffort * options.effort) {
    for (const HalfChoice &choice : start)
      halves.push_back(choice.half);
    best = halves;
    findMoments();
    findGroups(start);
  }

  std::vector<Half> run() {
    if (groups.empty())
      return best;
    solveLeaf();
    branch(0);
    return best;
  }

private:
  static constexpr int64_t kSolvesPerEffort = 24;
  static constexpr int64_t kWorkPerEffort = 4'000'000;

  struct Group {
    std::vector<unsigned> buffers;
    int64_t size = 0;
  };

  /// Loads rise only where a lifetime starts.
  void findMoments() {
    for (const Buffer &buffer : problem.buffers)
      for (Interval time : buffer.lifetime)
        moments.push_back(time.lower);
    std::sort(moments.begin(), moments.end());
    moments.erase(std::unique(moments.begin(), moments.end()), moments.end());
    loads.assign(moments.size(), {});
  }

  /// Lists the groups that may change halves, and adds the loads of the others.
  void findGroups(const std::vector<HalfChoice> &start) {
    std::map<unsigned, Group> all;
    for (unsigned index = 0; index < start.size(); ++index) {
      Group &group = all[start[index].group];
      group.buffers.push_back(index);
      group.size += problem.buffers[index].size;
    }
    auto takesBoth = [&](unsigned index) {
      return halves[index] == Half::Both;
    };
    for (auto &[number, group] : all) {
      const std::vector<unsigned> &members = group.buffers;
      if (std::none_of(members.begin(), members.end(), takesBoth)) {
        groups.push_back(std::move(group));
        continue;
      }
      addLoad(group, 1);
      isSymmetric &= std::all_of(members.begin(), members.end(), takesBoth);
    }
    std::sort(groups.begin(), groups.end(), [](const Group &a, const Group &b) {
      return std::tie(b.size, a.buffers) < std::tie(a.size, b.buffers);
    });
  }

  void addLoad(const Group &group, int64_t sign) {
    for (unsigned index : group.buffers) {
      const Buffer &buffer = problem.buffers[index];
      for (Interval time : buffer.lifetime) {
        size_t at =
            std::lower_bound(moments.begin(), moments.end(), time.lower) -
            moments.begin();
        for (; at < moments.size() && moments[at] < time.upper; ++at) {
          if (meet(halves[index], Half::Lower))
            loads[at][0] += sign * buffer.size;
          if (meet(halves[index], Half::Upper))
            loads[at][1] += sign * buffer.size;
        }
      }
    }
  }

  /// The highest load, if `group` is added in its present halves.
  int64_t getLoadWith(const Group &group) {
    addLoad(group, 1);
    int64_t most = 0;
    for (auto [lower, upper] : loads)
      most = std::max({most, lower, upper});
    addLoad(group, -1);
    workLeft -= static_cast<int64_t>(loads.size()) + 1;
    return most;
  }

  void flip(const Group &group) {
    for (unsigned index : group.buffers)
      halves[index] = halves[index] == Half::Lower ? Half::Upper : Half::Lower;
  }

  void solveLeaf() {
    --solvesLeft;
    auto result = solve(restrictToHalves(problem, halves), options);
    const auto *solution = std::get_if<Solution>(&result);
    if (solution && solution->peak < bestPeak) {
      bestPeak = solution->peak;
      best = halves;
    }
  }

  /// Decides the groups from `next` on, the choice with the lower load first.
  void branch(size_t next) {
    if (next == groups.size())
      return solveLeaf();
    const Group &group = groups[next];
    std::array<int64_t, 2> choices = {getLoadWith(group)};
    flip(group);
    choices[1] = getLoadWith(group);
    if (choices[1] < choices[0])
      std::swap(choices[0], choices[1]);
    else
      flip(group);
    for (int64_t load : choices) {
      if (load >= bestPeak || solvesLeft <= 0 || workLeft <= 0)
        return;
      addLoad(group, 1);
      branch(next + 1);
      addLoad(group, -1);
      if (next == 0 && isSymmetric)
        return;
      flip(group);
    }
  }

  const Problem &problem;
  const Options &options;
  int64_t solvesLeft;
  int64_t workLeft;
  std::vector<int64_t> moments;
  /// For each moment, the loads of the two halves.
  std::vector<std::array<int64_t, 2>> loads;
  std::vector<Group> groups;
  /// Whether the two halves are alike before any group is added.
  bool isSymmetric = true;
  std::vector<Half> halves;
  std::vector<Half> best;
  int64_t bestPeak = std::numeric_limits<int64_t>::max();
};

} // namespace

std::vector<Half>
smem::solver::chooseHalves(const Problem &problem,
                           const std::vector<HalfChoice> &start,
                           const Options &options) {
  auto takesBoth = [](HalfChoice choice) { return choice.half == Half::Both; };
  if (std::all_of(start.begin(), start.end(), takesBoth))
    return std::vector(start.size(), Half::Both);
  return HalfSearch(problem, start, options).run();
}
