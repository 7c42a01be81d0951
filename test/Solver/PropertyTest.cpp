//===- PropertyTest.cpp - The solver against brute force ------------------===//

#include "Oracle.h"

#include <gtest/gtest.h>

#include <algorithm>

using namespace smem::solver;
using namespace smem::solver::test;

template <typename Fn>
static void forEachProblem(unsigned count, unsigned maxBuffers, Fn check) {
  for (unsigned seed = 0; seed < count && !testing::Test::HasFailure();
       ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    check(makeRandomProblem(random, maxBuffers - seed % maxBuffers));
  }
}

static void expectLeast(const Problem &problem, const Solution &solution,
                        int64_t least) {
  EXPECT_TRUE(isValidPlacement(problem, solution.offsets));
  EXPECT_EQ(solution.status, Status::ProvenLeast);
  EXPECT_EQ(solution.peak, least);
  EXPECT_EQ(solution.lowerBound, least);
}

/// Also checks that the buffers are a clique, in increasing order.
static int64_t weighClique(const Problem &problem,
                           const std::vector<unsigned> &clique) {
  int64_t weight = 0;
  for (size_t i = 0; i < clique.size(); ++i) {
    weight += problem.buffers[clique[i]].size;
    for (size_t j = 0; j < i; ++j)
      EXPECT_TRUE(clique[j] < clique[i] &&
                  areInConflict(problem, clique[i], clique[j]));
  }
  return weight;
}

TEST(Property, SearchFindsAndProvesTheLeastPeak) {
  unsigned numImproved = 0;
  unsigned numRaised = 0;
  forEachProblem(6000, 8, [&](const Problem &problem) {
    int64_t least = findLeastPeak(problem);
    expectLeast(problem, solveWith(problem, "exact"), least);
    expectLeast(problem, solveWith(problem, "auto"), least);
    Solution greedy = solveWith(problem, "auto", /*effort=*/0);
    numImproved += greedy.peak > least;
    numRaised += greedy.lowerBound < least;
  });
  // Otherwise the problems are too easy to test the search.
  EXPECT_GT(numImproved, 300U);
  EXPECT_GT(numRaised, 300U);
}

TEST(Property, CapacityIsDecidedExactly) {
  forEachProblem(2000, 7, [](Problem problem) {
    int64_t least = findLeastPeak(problem);
    for (const char *strategy : {"auto", "exact"}) {
      for (bool anyFit : {false, true}) {
        problem.capacity = least;
        Solution fitting = solveWith(problem, strategy, 1, anyFit);
        EXPECT_EQ(fitting.peak, least);
        EXPECT_EQ(fitting.status, fitting.lowerBound == least
                                      ? Status::ProvenLeast
                                      : Status::Feasible);
        problem.capacity = least - 1;
        Solution failing = solveWith(problem, strategy, 1, anyFit);
        EXPECT_EQ(failing.status, Status::Infeasible);
        EXPECT_EQ(failing.lowerBound, least);
        EXPECT_TRUE(isValidPlacement(problem, failing.offsets));
      }
    }
  });
}

TEST(Property, BoundWithoutSearchIsSoundAndCoversTheHeaviestClique) {
  forEachProblem(4000, 8, [](const Problem &problem) {
    Solution solution = solveWith(problem, "no-reuse");
    int64_t heaviest = findHeaviestCliqueWeight(problem);
    EXPECT_EQ(weighClique(problem, solution.heaviestClique), heaviest);
    EXPECT_GE(solution.lowerBound, heaviest);
    EXPECT_LE(solution.lowerBound, findLeastPeak(problem));
  });
}

TEST(Property, BoundsAndSearchHoldWithoutAGraph) {
  forEachProblem(700, 7, [](const Problem &small) {
    int64_t least = findLeastPeak(small);
    Problem problem = makeLarge(small);
    Solution unsearched = solveWith(problem, "no-reuse");
    EXPECT_GE(unsearched.lowerBound,
              weighClique(problem, unsearched.heaviestClique));
    EXPECT_LE(unsearched.lowerBound, least);
    expectLeast(problem, solveWith(problem), least);
  });
}

TEST(Property, GreedyIsTheSameWithAndWithoutAGraph) {
  forEachProblem(400, 60, [](const Problem &problem) {
    for (const char *strategy : {"best-fit", "hill-climb", "storage-groups"}) {
      std::vector<int64_t> offsets =
          solveWith(makeLarge(problem), strategy, /*effort=*/0).offsets;
      offsets.resize(problem.buffers.size());
      EXPECT_EQ(offsets, solveWith(problem, strategy, /*effort=*/0).offsets)
          << strategy;
    }
  });
}

static void expectAutoWins(const Problem &problem, unsigned effort) {
  Solution best = solveWith(problem, "auto", effort);
  for (std::string_view strategy : getStrategyNames()) {
    Solution solution = solveWith(problem, strategy, effort);
    ASSERT_TRUE(isValidPlacement(problem, solution.offsets)) << strategy;
    int64_t peak = 0;
    for (size_t i = 0; i < problem.buffers.size(); ++i)
      peak = std::max(peak, solution.offsets[i] + problem.buffers[i].size);
    EXPECT_EQ(solution.peak, peak);
    EXPECT_EQ(solution.status, solution.lowerBound == peak ? Status::ProvenLeast
                                                           : Status::Feasible);
    EXPECT_LE(best.peak, peak) << strategy;
    EXPECT_LE(solution.lowerBound, best.peak) << strategy;
  }
}

TEST(Property, EveryStrategyIsValidAndNoneBeatsAuto) {
  forEachProblem(1000, 50, [](const Problem &p) { expectAutoWins(p, 0); });
  forEachProblem(12, 40, [](const Problem &p) { expectAutoWins(p, 2); });
  for (unsigned seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Problem problem = makeShapedProblem(random, 30);
    expectAutoWins(seed % 4 == 0 ? makeLarge(problem) : problem, seed < 20);
  }
}

/// Large enough for skylines, and small enough for a graph.
TEST(Property, MidSizeProblemsAreValidAndNoneBeatsAuto) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    expectAutoWins(seed % 2 == 0 ? makeRandomProblem(random, 70)
                                 : makeShapedProblem(random, 90),
                   /*effort=*/2);
  }
}

TEST(Property, ExactMatchesBruteForceOnTheWholeModel) {
  unsigned numImproved = 0;
  unsigned numRaised = 0;
  for (unsigned seed = 0; seed < 6000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Problem problem = makeShapedProblem(random, 6 - seed % 4);
    Solution solution = solveWith(problem, "exact");
    expectLeast(problem, solution, solution.peak);
    EXPECT_TRUE(canFit(problem, solution.peak));
    EXPECT_FALSE(canFit(problem, solution.peak - 1));
    Solution greedy = solveWith(problem, "exact", /*effort=*/0);
    EXPECT_LE(greedy.lowerBound, solution.peak);
    numImproved += greedy.peak > solution.peak;
    numRaised += greedy.lowerBound < solution.peak;
  }
  EXPECT_GT(numImproved, 300U);
  EXPECT_GT(numRaised, 300U);
}

TEST(Property, InfeasibleSetsAreMinimal) {
  unsigned numSmaller = 0;
  for (unsigned seed = 0; seed < 1000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Problem problem = makeShapedProblem(random, 5);
    int64_t capacity = solveWith(problem).peak - random.between(1, 3);
    if (capacity < 0)
      continue;
    problem.capacity = capacity;
    InfeasibleSet set = findInfeasibleSet(problem, solveWith(problem));
    // An empty buffer with no alignment or pin asks for nothing.
    auto keepOnly = [&](const std::vector<unsigned> &kept) {
      Problem rest = problem;
      for (unsigned i = 0; i < rest.buffers.size(); ++i)
        if (std::count(kept.begin(), kept.end(), i) == 0)
          rest.buffers[i] = Buffer();
      return rest;
    };
    EXPECT_TRUE(set.isMinimal);
    EXPECT_FALSE(canFit(keepOnly(set.buffers), capacity));
    for (size_t i = 0; i < set.buffers.size(); ++i) {
      std::vector<unsigned> fewer = set.buffers;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
      EXPECT_TRUE(canFit(keepOnly(fewer), capacity));
    }
    numSmaller += set.buffers.size() > 1 && set.buffers.size() < 5;
  }
  EXPECT_GT(numSmaller, 300U);
}

/// Beyond brute force, a bound must still hold for what another search finds.
TEST(Property, BoundsHoldForTheMirroredProblem) {
  forEachProblem(150, 25, [](const Problem &problem) {
    Problem mirrored = problem;
    std::reverse(mirrored.buffers.begin(), mirrored.buffers.end());
    unsigned last = problem.buffers.size() - 1;
    for (auto &conflict : mirrored.conflicts)
      conflict = {last - conflict.first, last - conflict.second};
    Solution first = solveWith(problem, "auto");
    Solution second = solveWith(mirrored, "exact");
    EXPECT_LE(first.lowerBound, second.peak);
    EXPECT_LE(second.lowerBound, first.peak);
  });
}

/// Multiplies all bytes by as much as the solver accepts, and returns that.
static int64_t scaleUp(Problem &problem) {
  int64_t total = 1;
  int64_t highestPin = 0;
  for (const Buffer &buffer : problem.buffers) {
    total += buffer.size + buffer.alignment;
    highestPin = std::max(highestPin, buffer.pinnedOffset.value_or(0));
  }
  // Shared offsets multiply alignments, which are at most 4, up to 12.
  total += 8 * static_cast<int64_t>(problem.sameOffset.size());
  int64_t scale = INT64_MAX / (total + highestPin);
  for (Buffer &buffer : problem.buffers) {
    buffer.size *= scale;
    buffer.alignment *= scale;
    if (buffer.pinnedOffset)
      *buffer.pinnedOffset *= scale;
    for (Window &window : buffer.windows)
      window.bytes = {window.bytes.begin * scale, window.bytes.end * scale};
  }
  return scale;
}

TEST(Property, HugeSizesScaleTheAnswer) {
  auto check = [](Problem problem) {
    int64_t least = solveWith(problem).peak;
    least *= scaleUp(problem);
    expectLeast(problem, solveWith(problem), least);
    expectAutoWins(problem, /*effort=*/0);
    expectAutoWins(makeLarge(problem), /*effort=*/0);
  };
  forEachProblem(1000, 7, check);
  Random random(1);
  for (unsigned i = 0; i < 1000 && !HasFailure(); ++i)
    check(makeShapedProblem(random, 2 + i % 4));
}

TEST(Property, NoReuseSharesNothing) {
  forEachProblem(500, 20, [](Problem problem) {
    Solution solution = solveWith(problem, "no-reuse");
    for (unsigned a = 0; a < problem.buffers.size(); ++a)
      for (unsigned b = 0; b < a; ++b)
        if (!problem.buffers[a].pinnedOffset ||
            !problem.buffers[b].pinnedOffset)
          problem.conflicts.emplace_back(a, b);
    EXPECT_TRUE(isValidPlacement(problem, solution.offsets));
  });
}

TEST(Property, CheckerAgreesWithThePairwiseCheck) {
  Random random(1);
  unsigned numAccepted = 0;
  auto check = [&](const Problem &problem) {
    Solution solution = solveWith(problem, "best-fit");
    auto last = static_cast<int64_t>(problem.buffers.size()) - 1;
    int64_t moved = random.between(0, last);
    solution.offsets[moved] = random.between(-1, solution.peak);
    bool isValid = isValidPlacement(problem, solution.offsets);
    EXPECT_EQ(!checkPlacement(problem, solution.offsets), isValid);
    numAccepted += isValid;
  };
  forEachProblem(4000, 12, check);
  for (unsigned i = 0; i < 4000; ++i)
    check(makeShapedProblem(random, 8));
  EXPECT_GT(numAccepted, 800U);
  EXPECT_LT(numAccepted, 7200U);
}
