//===- PinsTest.cpp - Problems in which many buffers are pinned -----------===//

#include "Oracle.h"

#include <gtest/gtest.h>

using namespace smem::solver;
using namespace smem::solver::test;

/// Pins a part of a greedy placement, whose peak becomes the capacity.
static Problem makePinnedLayout(Random &random, int64_t numBuffers,
                                int64_t percent, int64_t longest) {
  Problem problem;
  for (int64_t i = 0; i < numBuffers; ++i) {
    int64_t start = random.between(0, numBuffers / 2);
    problem.buffers.push_back(
        makeBuffer(64 * random.between(1, 400),
                   {{start, start + random.between(1, longest)}},
                   int64_t{16} << random.between(0, 6)));
  }
  Solution layout = solveWith(problem, "hill-climb", /*effort=*/0);
  for (size_t i = 0; i < problem.buffers.size(); ++i)
    if (random.chance(percent))
      problem.buffers[i].pinnedOffset = layout.offsets[i];
  problem.capacity = layout.peak;
  return problem;
}

TEST(Pins, TheRestOfALayoutIsFoundAgain) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    Random random(seed);
    Problem problem = makePinnedLayout(random, 200, 50 + seed, 40);
    Solution solution =
        solveWith(problem, "exact", /*effort=*/32, /*anyFit=*/true);
    EXPECT_LE(solution.peak, problem.capacity) << seed;
    EXPECT_TRUE(isValidPlacement(problem, solution.offsets)) << seed;
  }
}

/// A window that misses its buffer's first byte leaves the proofs to
/// `OrderSearch`. This one changes nothing else.
static Problem addIdleWindow(Problem problem) {
  Buffer &first = problem.buffers.front();
  first.windows = {{{-9, -8}, {first.size - 1, first.size}}};
  problem.buffers.push_back(makeBuffer(1, {{-9, -8}}));
  return problem;
}

TEST(Windows, ACycleThatOnlyAlignmentsLiftIsRefutedAtOnce) {
  // The two interlock only at offsets that differ by 1, and both must be even.
  constexpr int64_t kHalf = int64_t{1} << 40;
  Problem problem{
      {makeBuffer(2 * kHalf + 1, {}, 4), makeBuffer(2 * kHalf, {}, 6)}};
  problem.buffers[0].windows = {{{0, 1}, {0, kHalf + 1}},
                                {{1, 2}, {kHalf + 1, 2 * kHalf + 1}}};
  problem.buffers[1].windows = {{{0, 1}, {kHalf, 2 * kHalf}},
                                {{1, 2}, {0, kHalf}}};
  Solution solution = solveWith(problem, "exact");
  EXPECT_EQ(solution.status, Status::ProvenLeast);
  EXPECT_GT(solution.peak, 3 * kHalf);
}

TEST(Pins, TheSearchesAgreeOnTheLeastPeak) {
  unsigned numSearched = 0;
  for (unsigned seed = 0; seed < 400 && !HasFailure(); ++seed) {
    Random random(seed);
    Problem problem = makePinnedLayout(random, 12 + seed % 12, seed % 40, 4);
    problem.capacity.reset();
    Solution line = solveWith(problem, "exact");
    Solution order = solveWith(addIdleWindow(problem), "exact");
    EXPECT_LE(line.lowerBound, order.peak) << seed;
    EXPECT_LE(order.lowerBound, line.peak) << seed;
    numSearched += order.status == Status::ProvenLeast &&
                   order.lowerBound > solveWith(problem, "no-reuse").lowerBound;
  }
  EXPECT_GT(numSearched, 100U);
}
