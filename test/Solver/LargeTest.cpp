//===- LargeTest.cpp - Problems too large for a conflict graph ------------===//

#include "Oracle.h"

#include <gtest/gtest.h>

using namespace smem::solver;
using namespace smem::solver::test;

template <typename LifetimeFn>
static Problem makeProblem(int64_t numBuffers, LifetimeFn getLifetime) {
  Random random(3);
  Problem problem;
  for (int64_t i = 0; i < numBuffers; ++i) {
    int64_t size = 16 * random.between(1, 256);
    problem.buffers.push_back(makeBuffer(size, getLifetime(random, i), 16));
  }
  return problem;
}

static void expectNearBound(const Problem &problem, int64_t percent) {
  Solution solution = solveWith(problem);
  EXPECT_TRUE(isValidPlacement(problem, solution.offsets));
  EXPECT_LE(solution.peak * 100, solution.lowerBound * (100 + percent));
  EXPECT_LE(solution.peak, solveWith(problem, "coloring").peak);
}

TEST(Large, FewAreLive) {
  auto getLifetime = [](Random &random, int64_t i) -> std::vector<Interval> {
    return {{i, i + random.between(1, 30)}};
  };
  expectNearBound(makeProblem(10000, getLifetime), 15);
}

TEST(Large, NearlyAllAreLive) {
  auto getLifetime = [](Random &random, int64_t i) -> std::vector<Interval> {
    if (random.chance(5))
      return {{i, i + random.between(1, 500)}};
    return {{random.between(0, 4999), random.between(5000, 9999)}};
  };
  expectNearBound(makeProblem(10000, getLifetime), 1);
}

static Problem makeWidelyVaryingSizes(unsigned seed) {
  Random random(seed);
  Problem problem;
  for (int64_t i = 0; i < 12'000; ++i) {
    int64_t scale = int64_t{1} << random.between(6, 19);
    problem.buffers.push_back(makeBuffer(random.between(scale, 2 * scale),
                                         {{i, i + random.between(1, 1000)}}));
  }
  return problem;
}

TEST(Large, RepairsThePeakOfWidelyVaryingSizes) {
  Problem problem = makeWidelyVaryingSizes(9);
  Solution first = solveWith(problem, "exact", /*effort=*/0);
  Solution repaired = solveWith(problem, "exact", /*effort=*/16);
  EXPECT_TRUE(isValidPlacement(problem, repaired.offsets));
  EXPECT_GT(first.peak, first.lowerBound * 1.01);
  EXPECT_EQ(repaired.peak, first.lowerBound);
}

TEST(Large, LongRepairsGainWithEffortOnAnyNumberOfThreads) {
  Problem problem = makeWidelyVaryingSizes(7);
  Options options;
  options.strategy = "exact";
  Solution solution = solveWith(problem, "exact", /*effort=*/0);
  for (unsigned effort : {1, 4, 12, 32}) {
    options.effort = effort;
    Solution next = solveWith(problem, options);
    EXPECT_LE(next.peak, solution.peak) << effort;
    solution = std::move(next);
  }
  EXPECT_TRUE(isValidPlacement(problem, solution.offsets));
  EXPECT_LE(solution.peak, solution.lowerBound * 1.005);
  options.threads = 2;
  EXPECT_EQ(solveWith(problem, options).offsets, solution.offsets);
}

TEST(Large, AutoTriesAllStrategiesIfFewBuffersCanMove) {
  Problem problem = makeProblem(
      40'000, [](Random &random, int64_t i) -> std::vector<Interval> {
        return {{i, i + random.between(1, 60)}};
      });
  Solution layout = solveWith(problem, "best-fit");
  for (size_t i = 0; i < problem.buffers.size(); ++i)
    if (i % 20 != 0)
      problem.buffers[i].pinnedOffset = layout.offsets[i];
  for (const char *strategy : {"best-fit", "hill-climb"})
    EXPECT_LE(solveWith(problem).peak, solveWith(problem, strategy).peak);
}

TEST(Large, CanStopWithinOneDescentOfADenseSearch) {
  Random random(5);
  Problem problem;
  for (unsigned i = 0; i < 1000; ++i) {
    int64_t start = random.between(0, 300);
    int64_t pause = start + random.between(1, 40);
    int64_t resumption = pause + random.between(1, 60);
    problem.buffers.push_back(makeBuffer(
        random.between(1, 20),
        {{start, pause}, {resumption, resumption + random.between(1, 40)}},
        random.between(1, 8)));
  }
  Options options;
  options.strategy = "exact";
  options.effort = 64;
  unsigned numPolls = 0;
  options.shouldStop = [&] {
    ++numPolls;
    return false;
  };
  EXPECT_TRUE(isValidPlacement(problem, solveWith(problem, options).offsets));
  EXPECT_GE(numPolls, 20U);
}

TEST(Large, FindsTheCliquesOfTwoMillionConflicts) {
  constexpr unsigned kGroupSize = 1500;
  Problem problem = makeProblem(int64_t{2} * kGroupSize, [](Random &, int64_t) {
    return std::vector<Interval>();
  });
  for (unsigned a = 0; a < problem.buffers.size(); ++a)
    for (unsigned b = a % 2; b < a; b += 2)
      problem.conflicts.emplace_back(a, b);
  Solution solution = solveWith(problem);
  EXPECT_EQ(solution.status, Status::ProvenLeast);
  EXPECT_EQ(solution.heaviestClique.size(), kGroupSize);
  EXPECT_GE(solveWith(problem, "coloring").peak, solution.peak);
}

TEST(Large, SearchesEachSmallComponent) {
  Random random(5);
  Problem model;
  int64_t least = 0;
  while (solveWith(makeLarge(model), "exact", /*effort=*/0).peak == least) {
    model = makeRandomProblem(random, 6);
    least = findLeastPeak(model);
  }
  Problem whole;
  for (int64_t start = 0; whole.buffers.size() < 2000; start += 100) {
    Problem part = model;
    unsigned base = whole.buffers.size();
    for (auto [a, b] : part.conflicts)
      whole.conflicts.emplace_back(base + a, base + b);
    for (Buffer &buffer : part.buffers) {
      for (Interval &interval : buffer.lifetime)
        interval = {start + interval.lower, start + interval.upper};
      whole.buffers.push_back(buffer);
    }
  }
  ASSERT_GT(solveWith(whole, "exact", /*effort=*/0).peak, least);
  Solution solution = solveWith(whole, "exact");
  EXPECT_EQ(solution.status, Status::ProvenLeast);
  EXPECT_EQ(solution.peak, least);
}

/// Tilings in a row, which one buffer joins into a component of 1,200.
static Problem makeChain(int64_t height) {
  Random random(8);
  Problem chain{{makeBuffer(1, {{0, 8 << 20}})}};
  for (int64_t start = 0; start < 8 << 20; start += 1 << 20) {
    for (Buffer &buffer : makeTiling(random, 150, height - 1).buffers) {
      Interval time = buffer.lifetime.front();
      chain.buffers.push_back(
          makeBuffer(buffer.size, {{start + time.lower, start + time.upper}}));
    }
  }
  return chain;
}

TEST(Large, GapsAndWindowsDoNotTurnTheSearchOff) {
  constexpr int64_t kHeight = 1 << 16;
  Problem problem = makeChain(kHeight);
  ASSERT_GT(solveWith(problem, "exact", /*effort=*/0).peak, kHeight);
  problem.buffers[0].lifetime = {{0, 5}, {9, 8 << 20}};
  EXPECT_EQ(solveWith(problem, "exact", /*effort=*/16).peak, kHeight);
  problem.buffers.push_back(makeBuffer(2, {{-9, -8}}));
  problem.buffers.back().windows = {{{-8, -7}, {1, 2}}};
  EXPECT_EQ(solveWith(problem, "exact", /*effort=*/16).peak, kHeight);
}

TEST(Large, AnIncompleteSearchProvesNothing) {
  Problem problem = makeChain(1 << 16);
  // Two buffers that take turns, so that their hulls need twice the bytes.
  problem.buffers.push_back(makeBuffer(40'000, {{-9, -8}, {-7, -6}}));
  problem.buffers.push_back(makeBuffer(40'000, {{-8, -7}, {-6, -5}}));
  problem.buffers[0].lifetime.front().lower = -9;
  Solution solution = solveWith(problem, "exact", /*effort=*/4);
  EXPECT_EQ(solution.lowerBound, 1 << 16);
}

TEST(Large, LiftsASkylineOverPinsAndConflicts) {
  auto getLifetime = [](Random &random, int64_t i) -> std::vector<Interval> {
    return {{i, i + random.between(1, 200)}};
  };
  Problem problem = makeProblem(33'000, getLifetime);
  for (unsigned i = 500; i < problem.buffers.size(); i += 500) {
    problem.buffers[i].pinnedOffset = 16 * (i % 7001);
    problem.conflicts.emplace_back(i - 1, i - 400);
    problem.conflicts.emplace_back(i - 2, i - 300);
    problem.buffers[i - 2].lifetime.clear();
  }
  Solution solution = solveWith(problem);
  EXPECT_TRUE(isValidPlacement(problem, solution.offsets));
  EXPECT_LE(solution.peak * 100, solution.lowerBound * 102);
}
