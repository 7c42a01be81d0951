//===- StrategyTest.cpp - What each strategy does, on worked examples -----===//

#include "Oracle.h"

#include <gtest/gtest.h>

using namespace smem::solver;
using namespace smem::solver::test;
using Offsets = std::vector<int64_t>;

TEST(BestFit, TakesTheSmallestHoleAndNotTheLowest) {
  // The pins leave [0, 8) and [10, 14).
  Problem problem{{makeBuffer(2, {{0, 1}}, 1, 8),
                   makeBuffer(2, {{0, 1}}, 1, 14), makeBuffer(4, {{0, 1}}),
                   makeBuffer(9, {{0, 1}})}};
  EXPECT_EQ(solveWith(problem, "best-fit").offsets, (Offsets{8, 14, 10, 16}));
}

TEST(StorageGroups, TakesTheGroupThatBecameFreeLast) {
  Problem problem{{makeBuffer(32, {{0, 1}}), makeBuffer(4, {{0, 2}}),
                   makeBuffer(30, {{2, 3}}, 8), makeBuffer(1, {{2, 3}})}};
  Solution solution = solveWith(problem, "storage-groups");
  EXPECT_EQ(solution.offsets, (Offsets{0, 32, 32, 0}));
  EXPECT_EQ(solution.peak, 62);
}

TEST(HillClimb, BeginsWithTheMostUrgentAndLongest) {
  Problem problem{{makeBuffer(1, {{0, 3}}), makeBuffer(9, {{3, 4}}),
                   makeBuffer(2, {{2, 4}})}};
  EXPECT_EQ(solveWith(problem, "hill-climb", /*effort=*/0).offsets,
            (Offsets{2, 2, 0}));
}

TEST(HillClimb, ImprovesWithinItsLimits) {
  Random random(4);
  Problem problem = makeTiling(random, 60, 4096);
  for (Buffer &buffer : problem.buffers)
    buffer.hint.reset();
  Options options = {"hill-climb", /*effort=*/100};
  Solution content = solveWith(problem, options);

  options.maxIterations = 0;
  Solution first = solveWith(problem, options);
  EXPECT_EQ(first.offsets, solveWith(problem, "hill-climb", 0).offsets);
  EXPECT_LT(content.peak, first.peak);

  // A capacity keeps it going long after the last improvement, up to the cap.
  problem.capacity = 4095;
  options.maxIterations = 5000;
  unsigned numPolls = 0;
  options.shouldStop = [&] { return ++numPolls == 0; };
  EXPECT_LE(solveWith(problem, options).peak, content.peak);
  EXPECT_EQ(numPolls, options.maxIterations + 1);
}

TEST(Windows, AreUsedByTheStrategiesThatLookForHoles) {
  // The second buffer fits below the half of the first that stays occupied.
  Problem problem{{makeBuffer(8, {{0, 1}, {3, 4}}), makeBuffer(4, {{1, 3}})}};
  problem.buffers[0].windows = {{{1, 3}, {4, 8}}};
  for (const char *strategy : {"auto", "exact", "best-fit", "hill-climb"})
    EXPECT_EQ(solveWith(problem, strategy).offsets, (Offsets{0, 0}))
        << strategy;
}

TEST(Hints, AreKeptUnlessThereIsBetter) {
  Problem problem{{makeBuffer(8, {{0, 1}}), makeBuffer(4, {{0, 1}})}};
  problem.buffers[0].hint = 4;
  for (std::string_view strategy : getStrategyNames())
    EXPECT_EQ(solveWith(problem, strategy).offsets,
              (strategy == "no-reuse" ? Offsets{0, 8} : Offsets{4, 0}));
  for (int64_t hint : {int64_t{100}, INT64_MAX}) {
    problem.buffers[0].hint = hint;
    EXPECT_EQ(solveWith(problem).offsets, (Offsets{0, 8}));
  }
  problem.buffers[0].hint = 100;
  problem.capacity = 108;
  EXPECT_EQ(solveWith(problem, "auto", 1, /*anyFit=*/true).offsets,
            (Offsets{100, 0}));
}

TEST(Hints, OfAWholeSolutionNeedNoSearch) {
  Random random(1);
  Problem problem = makeTiling(random, 2000, 1 << 20);
  Solution solution = solveWith(problem, "storage-groups");
  for (size_t i = 0; i < problem.buffers.size(); ++i)
    ASSERT_EQ(solution.offsets[i], problem.buffers[i].hint);
}
