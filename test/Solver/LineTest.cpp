//===- LineTest.cpp - The search for lifetimes on a line ------------------===//

#include "Oracle.h"

#include <gtest/gtest.h>

using namespace smem::solver;
using namespace smem::solver::test;

/// Fills every moment to about the same load, so that many of these problems
/// need more than their load, or have few placements within it.
static Problem makeTightProblem(Random &random, unsigned numBuffers) {
  int64_t load = random.between(6, 16);
  int64_t alignedPercent = random.between(0, 2) * 25;
  int64_t unit = random.chance(30) ? 6 : 1;
  Problem problem;
  std::vector<unsigned> live;
  int64_t used = 0;
  for (int64_t time = 0; problem.buffers.size() < numBuffers; ++time) {
    while (used < load && problem.buffers.size() < numBuffers) {
      int64_t size = std::min(random.between(1, load / 2), load - used);
      used += size;
      live.push_back(problem.buffers.size());
      problem.buffers.push_back(
          makeBuffer(unit * size, {{time, numBuffers * int64_t{9}}},
                     random.chance(alignedPercent) ? random.between(2, 4) : 1));
    }
    for (int64_t n = random.between(1, 2); n > 0 && !live.empty(); --n) {
      auto last = static_cast<int64_t>(live.size()) - 1;
      auto ending = live.begin() + random.between(0, last);
      problem.buffers[*ending].lifetime.front().upper = time + 1;
      used -= problem.buffers[*ending].size / unit;
      live.erase(ending);
    }
  }
  if (random.chance(25)) {
    Buffer &pinned = problem.buffers[random.between(0, numBuffers - 1)];
    pinned.pinnedOffset = pinned.alignment * unit * random.between(0, 3);
  }
  return problem;
}

TEST(Line, MatchesBruteForce) {
  for (unsigned seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    Random random(seed);
    Problem problem = makeTightProblem(random, 8);
    Solution solution = solveWith(problem, "exact");
    EXPECT_EQ(solution.status, Status::ProvenLeast) << seed;
    EXPECT_EQ(solution.peak, findLeastPeak(problem)) << seed;
  }
}

/// A conflict that the lifetimes imply anyway makes the other search take over.
TEST(Line, AgreesWithTheGraphSearchBeyondBruteForce) {
  unsigned numRaised = 0;
  for (unsigned seed = 0; seed < 2500 && !HasFailure(); ++seed) {
    Random random(seed);
    Problem problem = makeTightProblem(random, 12 + seed % 20);
    Solution line = solveWith(problem, "exact");
    for (unsigned i = 1; i < problem.buffers.size(); ++i)
      if (areInConflict(problem, i - 1, i))
        problem.conflicts.emplace_back(i - 1, i);
    Solution graph = solveWith(problem, "exact");
    EXPECT_LE(line.lowerBound, graph.peak) << seed;
    EXPECT_LE(graph.lowerBound, line.peak) << seed;
    numRaised += line.lowerBound > solveWith(problem, "no-reuse").lowerBound;
  }
  EXPECT_GT(numRaised, 250U);
}

TEST(Line, RebuildsTilings) {
  constexpr int64_t kHeight = 1 << 16;
  for (unsigned seed = 0; seed < 60; ++seed) {
    Random random(seed);
    Problem problem = makeTiling(random, 30 + 4 * seed, kHeight);
    // A third get alignments and pins that the tiling obeys.
    for (Buffer &buffer : problem.buffers) {
      int64_t offset = std::exchange(buffer.hint, std::nullopt).value_or(0);
      int64_t alignment = random.between(1, 8);
      if (seed % 3 == 0 && offset % alignment == 0)
        buffer.alignment = alignment;
      if (seed % 3 == 0 && random.chance(3))
        buffer.pinnedOffset = offset;
    }
    Solution solution = solveWith(problem, "exact", /*effort=*/16);
    EXPECT_EQ(solution.peak, kHeight) << seed;
    EXPECT_EQ(solution.status, Status::ProvenLeast) << seed;
  }
}
