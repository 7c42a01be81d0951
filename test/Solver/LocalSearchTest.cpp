//===- LocalSearchTest.cpp - Blocks and ejections -------------------------===//

#include "Oracle.h"

#include <gtest/gtest.h>

#include <numeric>

using namespace smem::solver;
using namespace smem::solver::test;

/// Cuts a rectangle again and again by straight lines, and drops some of the
/// pieces. Each has its place as its hint.
static Problem makeCutProblem(Random &random, size_t numPieces, int64_t height,
                              int64_t percentDropped) {
  std::vector<Buffer> pieces = {makeBuffer(height, {{0, 1024}})};
  pieces.front().hint = 0;
  while (pieces.size() < numPieces) {
    Buffer &piece =
        pieces[random.between(0, static_cast<int64_t>(pieces.size()) - 1)];
    Buffer rest = piece;
    Interval &time = piece.lifetime.front();
    int64_t duration = time.upper - time.lower;
    if (duration < 2 || piece.size < 2 ||
        random.between(1, 128 * height) > duration * piece.size)
      continue;
    if (random.chance(50)) {
      time.upper = time.lower + random.between(1, duration - 1);
      rest.lifetime.front().lower = time.upper;
    } else {
      piece.size = random.between(1, piece.size - 1);
      rest.size -= piece.size;
      rest.hint = piece.hint.value_or(0) + piece.size;
    }
    pieces.push_back(rest);
  }
  Problem problem;
  problem.capacity = height;
  for (Buffer &piece : pieces)
    if (!random.chance(percentDropped))
      problem.buffers.push_back(std::move(piece));
  return problem;
}

/// Turns the hints into pins, and into the largest alignments that divide
/// `period`. All bytes are multiplied by `unit`.
static void constrain(Problem &problem, Random &random, int64_t period,
                      int64_t percentPinned, int64_t unit = 1) {
  for (Buffer &buffer : problem.buffers) {
    int64_t offset = std::exchange(buffer.hint, std::nullopt).value_or(0);
    buffer.size *= unit;
    buffer.alignment = unit * std::gcd(offset, period);
    if (random.chance(percentPinned))
      buffer.pinnedOffset = unit * offset;
  }
  problem.capacity = unit * problem.capacity.value_or(0);
}

static bool fits(const Problem &problem, unsigned effort) {
  Solution solution = solveWith(problem, "exact", effort, /*anyFit=*/true);
  EXPECT_TRUE(isValidPlacement(problem, solution.offsets));
  EXPECT_LE(solution.lowerBound, problem.capacity);
  return solution.peak <= problem.capacity;
}

TEST(LocalSearch, KeepsEveryAlignmentAndPin) {
  constexpr int64_t kPeriods[] = {1, 4, 6, 16, 35, 256};
  constexpr int64_t kUnits[] = {1, 1, 3, 1024, int64_t{1} << 40};
  unsigned numFitting = 0;
  for (unsigned seed = 0; seed < 600 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Problem problem = makeCutProblem(random, random.between(40, 160),
                                     64 << seed % 7, random.between(1, 30));
    constrain(problem, random, kPeriods[seed % 6], 15 * random.between(0, 2),
              kUnits[seed % 5]);
    numFitting += fits(problem, /*effort=*/4);
  }
  EXPECT_GE(numFitting, 595U);
}

TEST(LocalSearch, MeetsStrictAlignmentsWithLittleSlack) {
  unsigned numFitting = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    Random random(seed);
    Problem problem = makeCutProblem(random, 200, 1024, 5);
    constrain(problem, random, 8, 0);
    numFitting += fits(problem, /*effort=*/8);
  }
  EXPECT_GE(numFitting, 37U);
}

TEST(LocalSearch, ThreadsBuffersBetweenPins) {
  unsigned numFitting = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    Random random(seed);
    Problem problem = makeCutProblem(random, 300, 1024, 10);
    constrain(problem, random, 1, 10);
    numFitting += fits(problem, /*effort=*/4);
  }
  EXPECT_GE(numFitting, 37U);
}

TEST(LocalSearch, LowersThePeakAsEffortGrowsOnAnyNumberOfThreads) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    Random random(seed);
    Problem problem;
    for (unsigned i = 0; i < 120; ++i) {
      int64_t start = random.between(0, 120);
      problem.buffers.push_back(makeBuffer(
          random.between(1, 4096), {{start, start + random.between(1, 50)}},
          int64_t{16} << random.between(0, 6)));
    }
    Options options;
    options.strategy = "exact";
    options.effort = 4;
    options.threads = 1;
    Solution solution = solveWith(problem, options);
    EXPECT_TRUE(isValidPlacement(problem, solution.offsets)) << seed;
    EXPECT_LE(solution.peak, solveWith(problem, "exact").peak) << seed;
    EXPECT_LE(solution.peak, solution.lowerBound * 1.04) << seed;
    options.threads = 2;
    EXPECT_EQ(solveWith(problem, options).offsets, solution.offsets) << seed;
  }
}
