//===- SolverTest.cpp - Problems with known answers -----------------------===//

#include "Oracle.h"

#include <gtest/gtest.h>

#include <algorithm>

using namespace smem::solver;
using namespace smem::solver::test;
using Offsets = std::vector<int64_t>;

/// Its cliques are pairs, but it needs three places.
static Problem makeOddCycle(unsigned length) {
  Problem problem;
  for (unsigned i = 0; i < length; ++i) {
    problem.buffers.push_back(makeBuffer(16));
    problem.conflicts.emplace_back(i, (i + 1) % length);
  }
  return problem;
}

/// A random graph, whose least peak is far above its heaviest clique.
static Problem makeHardProblem() {
  Random random(7);
  Problem problem;
  for (unsigned i = 0; i < 60; ++i) {
    int64_t size = random.between(1000, 2000);
    problem.buffers.push_back(makeBuffer(size, {}, 1 << random.between(0, 4)));
    for (unsigned other = 0; other < i; ++other)
      if (random.chance(50))
        problem.conflicts.emplace_back(i, other);
  }
  return problem;
}

TEST(Solver, SolvesTheEmptyProblem) {
  for (std::string_view strategy : getStrategyNames()) {
    Solution solution = solveWith({}, strategy);
    EXPECT_EQ(solution.status, Status::ProvenLeast);
    EXPECT_EQ(solution.peak, 0);
  }
  EXPECT_EQ(getStrategyNames().front(), Options().strategy);
}

TEST(Solver, SharesInAGap) {
  Problem problem{{makeBuffer(8, {{0, 2}, {4, 6}}), makeBuffer(8, {{2, 4}})}};
  EXPECT_EQ(solveWith(problem).offsets, (Offsets{0, 0}));
  EXPECT_EQ(solveWith(problem, "no-reuse").offsets, (Offsets{0, 8}));
}

TEST(Solver, AcceptsTheEndsOfTime) {
  Problem problem{{makeBuffer(8, {{INT64_MIN, INT64_MAX}}),
                   makeBuffer(4, {{INT64_MAX - 1, INT64_MAX}}),
                   makeBuffer(2, {{INT64_MIN, INT64_MIN + 1}})}};
  EXPECT_EQ(solveWith(problem).peak, 12);
  EXPECT_EQ(solveWith(problem, "coloring").peak, 12);
}

TEST(Solver, BoundsPaddingWithoutSearch) {
  Problem problem{{makeBuffer(20, {{0, 1}}, 16), makeBuffer(8, {{0, 1}}, 16),
                   makeBuffer(40, {{0, 1}}, 32)}};
  EXPECT_EQ(solveWith(problem, "no-reuse").lowerBound, 16 + 48 + 20);
}

TEST(Solver, FillsTheHoleUnderAPin) {
  Problem problem{{makeBuffer(4, {{0, 1}}, 1, 10), makeBuffer(7, {{0, 1}}),
                   makeBuffer(6, {{0, 1}}), makeBuffer(4, {{0, 1}})}};
  Solution solution = solveWith(problem);
  EXPECT_EQ(solution.status, Status::ProvenLeast);
  EXPECT_EQ(solution.offsets[1], 14);
}

TEST(Solver, ProvesABoundAboveEveryClique) {
  Problem problem = makeOddCycle(31);
  Solution greedy = solveWith(problem, "auto", /*effort=*/0);
  EXPECT_EQ(greedy.status, Status::Feasible);
  EXPECT_EQ(greedy.lowerBound, 32);
  Solution searched = solveWith(problem);
  EXPECT_EQ(searched.status, Status::ProvenLeast);
  EXPECT_EQ(searched.lowerBound, 48);
  EXPECT_EQ(searched.heaviestClique.size(), 2U);
}

TEST(Solver, TellsInfeasibleFromNotFound) {
  Problem problem = makeOddCycle(5);
  problem.capacity = 47;
  EXPECT_EQ(solveWith(problem, "auto", 0).status, Status::OutOfBudget);
  EXPECT_EQ(solveWith(problem, "coloring").status, Status::OutOfBudget);
  EXPECT_EQ(solveWith(problem).status, Status::Infeasible);
  problem.capacity = 31;
  EXPECT_EQ(solveWith(problem, "coloring").status, Status::Infeasible);
}

TEST(Solver, GivesUpOnAHardProblem) {
  Problem problem = makeHardProblem();
  Solution solution = solveWith(problem);
  EXPECT_EQ(solution.status, Status::Feasible);
  EXPECT_LT(solution.peak, solveWith(problem, "auto", /*effort=*/0).peak);
  EXPECT_EQ(solveWith(problem).offsets, solution.offsets);

  problem.capacity = (solution.lowerBound + 3 * solution.peak) / 4 - 1000;
  EXPECT_EQ(solveWith(problem).status, Status::OutOfBudget);
}

TEST(Solver, AnyFitStopsAtTheFirstPlacementThatFits) {
  Problem problem = makeHardProblem();
  Solution first = solveWith(problem, "exact", /*effort=*/0);
  problem.capacity = first.peak;
  EXPECT_EQ(solveWith(problem, "auto", 1, /*anyFit=*/true).offsets,
            first.offsets);
}

TEST(Solver, GivesTheSameResultWithAnyThreads) {
  Random random(2);
  Problem large;
  for (int64_t i = 0; i < 9000; ++i)
    large.buffers.push_back(
        makeBuffer(random.between(1, 999), {{i, i + random.between(1, 900)}}));
  for (const Problem &problem : {makeHardProblem(), large}) {
    Options options = {"exact", /*effort=*/4};
    Solution alone = solveWith(problem, options);
    EXPECT_EQ(alone.status, Status::Feasible);
    options.threads = 2;
    EXPECT_EQ(solveWith(problem, options).offsets, alone.offsets);
    options.seed = 1;
    EXPECT_NE(solveWith(problem, options).offsets, alone.offsets);
  }
}

TEST(Solver, MoreEffortIsNeverWorse) {
  Random random(6);
  Problem line;
  for (int64_t i = 0; i < 1200; ++i)
    line.buffers.push_back(makeBuffer(
        random.between(1, 999), {{i / 2, i / 2 + random.between(1, 200)}}));
  for (const Problem &problem :
       {makeHardProblem(), line, makeRandomProblem(random, 150)}) {
    for (const char *strategy : {"auto", "exact", "hill-climb"}) {
      Solution before = solveWith(problem, strategy, /*effort=*/0);
      for (unsigned effort : {1, 2, 3, 5, 8}) {
        Solution after = solveWith(problem, strategy, effort);
        EXPECT_LE(after.peak, before.peak) << strategy << " " << effort;
        EXPECT_GE(after.lowerBound, before.lowerBound);
        before = after;
      }
    }
  }
}

TEST(Solver, ReportsProgressAndStopsOnRequest) {
  Problem problem = makeHardProblem();
  for (const char *strategy : {"auto", "exact", "hill-climb"}) {
    std::vector<int64_t> peaks;
    unsigned numPolls = 0;
    Options options = {strategy, kUnlimitedEffort};
    options.onProgress = [&](int64_t peak, int64_t) { peaks.push_back(peak); };
    options.shouldStop = [&] { return ++numPolls == 60; };
    Solution solution = solveWith(problem, options);
    EXPECT_EQ(numPolls, 60U);
    EXPECT_EQ(solution.status, Status::Feasible);
    ASSERT_GT(peaks.size(), 1U);
    EXPECT_TRUE(std::is_sorted(peaks.rbegin(), peaks.rend()));
    EXPECT_EQ(peaks.back(), solution.peak);
  }
}

TEST(Solver, BlamesTheCycleAndNotWhatHangsOnIt) {
  Problem problem = makeOddCycle(7);
  problem.buffers.push_back(makeBuffer(30));
  problem.conflicts.emplace_back(7, 0);
  problem.capacity = 47;
  InfeasibleSet set = findInfeasibleSet(problem, solveWith(problem));
  EXPECT_EQ(set.buffers, (std::vector<unsigned>{0, 1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(set.isMinimal);

  Options stopped;
  stopped.shouldStop = [] { return true; };
  set = findInfeasibleSet(problem, solveWith(problem), stopped);
  EXPECT_EQ(set.buffers.size(), 8U);
  EXPECT_FALSE(set.isMinimal);
}
