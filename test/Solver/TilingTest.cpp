//===- TilingTest.cpp - Problems whose load is the same at all times ------===//

#include "Oracle.h"

#include <gtest/gtest.h>

using namespace smem::solver;
using namespace smem::solver::test;

/// At each moment, some buffers end and others take exactly their bytes. If
/// those are neighbours, a placement without waste exists.
static Problem makeFullProblem(Random &random, size_t numBuffers,
                               size_t numLive, int64_t height,
                               bool areNeighbors) {
  constexpr int64_t kEnd = 1'000'000;
  Problem problem;
  std::vector<unsigned> column;
  auto refill = [&](int64_t position, int64_t bytes, int64_t count,
                    int64_t time) {
    for (; bytes > 0; --count) {
      int64_t size =
          count == 1
              ? bytes
              : random.between(1, std::max<int64_t>(2 * bytes / count - 1, 1));
      column.insert(column.begin() + position, problem.buffers.size());
      problem.buffers.push_back(makeBuffer(size, {{time, kEnd}}));
      bytes -= size;
    }
  };
  refill(0, height, static_cast<int64_t>(numLive), 0);
  for (int64_t turn = 3; problem.buffers.size() < numBuffers; ++turn) {
    int64_t time = turn / 3;
    auto pick = [&] {
      return random.between(0, static_cast<int64_t>(column.size()) - 1);
    };
    int64_t position = pick();
    int64_t bytes = 0;
    for (int64_t n = random.between(1, 3);
         n > 0 && position < static_cast<int64_t>(column.size()); --n) {
      Buffer &buffer = problem.buffers[column[position]];
      if (buffer.lifetime.front().lower == time)
        break;
      buffer.lifetime.front().upper = time;
      bytes += buffer.size;
      column.erase(column.begin() + position);
      if (!areNeighbors && !column.empty())
        position = pick();
    }
    refill(position, bytes, random.between(1, 2) + (column.size() < numLive),
           time);
  }
  return problem;
}

TEST(Tiling, IsRebuiltThoughManyBuffersEndAtOnce) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    Random random(seed);
    int64_t height = seed % 2 == 0 ? 1 << 20 : 1 << 13;
    Problem problem = makeFullProblem(random, 250, 16, height, true);
    Solution solution = solveWith(problem, "exact", /*effort=*/8);
    EXPECT_EQ(solution.peak, height) << seed;
    EXPECT_TRUE(isValidPlacement(problem, solution.offsets)) << seed;
  }
}

TEST(Tiling, NeedNotExist) {
  constexpr int64_t kHeight = 100;
  unsigned numWasteful = 0;
  for (unsigned seed = 0; seed < 400 && !HasFailure(); ++seed) {
    Random random(seed);
    Problem problem =
        makeFullProblem(random, 25 + seed % 20, 6, kHeight, false);
    Solution full = solveWith(problem, "exact");
    EXPECT_TRUE(isValidPlacement(problem, full.offsets)) << seed;
    // With a moment of another load, only the other searches run.
    problem.buffers.front().lifetime.front().lower = -1;
    problem.buffers.push_back(makeBuffer(1, {{-1, 0}}));
    Solution other = solveWith(problem, "exact");
    EXPECT_LE(full.lowerBound, other.peak) << seed;
    EXPECT_LE(other.lowerBound, full.peak) << seed;
    numWasteful += full.lowerBound > kHeight;
  }
  EXPECT_GT(numWasteful, 5U);
}
