//===- HalvesTest.cpp - The choice of halves against all choices ----------===//

#include "smem/Solver/Halves.h"
#include "smem/Solver/Solver.h"

#include <gtest/gtest.h>

#include <random>

using namespace smem::solver;

static Solution solveInHalves(const Problem &problem,
                              const std::vector<Half> &halves) {
  return std::get<Solution>(solve(restrictToHalves(problem, halves)));
}

/// The halves of `start` with the groups of `flips` changed, if they may be.
static std::optional<std::vector<Half>>
flipGroups(const std::vector<HalfChoice> &start, unsigned flips) {
  std::vector<Half> halves;
  for (auto [half, group] : start) {
    if ((flips >> group & 1) == 0)
      halves.push_back(half);
    else if (half == Half::Both)
      return std::nullopt;
    else
      halves.push_back(half == Half::Lower ? Half::Upper : Half::Lower);
  }
  return halves;
}

TEST(Halves, NoChoiceIsBetterAndNoCellIsTakenTwice) {
  constexpr unsigned kGroups = 6;
  std::mt19937 random(1);
  auto draw = [&](unsigned bound) { return unsigned(random() % bound); };
  for (unsigned round = 0; round < 200; ++round) {
    Problem problem;
    std::vector<HalfChoice> start;
    for (unsigned count = 3 + draw(7); count > 0; --count) {
      int64_t lower = draw(8);
      problem.buffers.push_back(
          {int64_t(8) << draw(4), 4, {{lower, lower + 1 + draw(5)}}});
      start.push_back(
          {draw(6) == 0 ? Half::Both : Half(1 + draw(2)), draw(kGroups)});
    }
    std::vector<Half> chosen = chooseHalves(problem, start, {});
    Solution solution = solveInHalves(problem, chosen);

    bool isAllowed = false;
    for (unsigned flips = 0; flips < 1U << kGroups; ++flips) {
      if (auto halves = flipGroups(start, flips)) {
        isAllowed |= *halves == chosen;
        ASSERT_LE(solution.peak, solveInHalves(problem, *halves).peak) << round;
      }
    }
    ASSERT_TRUE(isAllowed) << round;
    for (size_t a = 0; a < start.size(); ++a) {
      for (size_t b = 0; b < a; ++b) {
        const Buffer &x = problem.buffers[a], &y = problem.buffers[b];
        ASSERT_FALSE(meet(chosen[a], chosen[b]) &&
                     x.lifetime[0].lower < y.lifetime[0].upper &&
                     y.lifetime[0].lower < x.lifetime[0].upper &&
                     solution.offsets[a] < solution.offsets[b] + y.size &&
                     solution.offsets[b] < solution.offsets[a] + x.size)
            << round;
      }
    }
  }
}

TEST(Halves, AConflictHoldsOnlyWithinOneHalf) {
  Problem problem{{{32}, {32}}, {{0, 1}}};
  EXPECT_EQ(solveInHalves(problem, {Half::Lower, Half::Both}).peak, 64);
  EXPECT_EQ(solveInHalves(
                problem,
                chooseHalves(problem, {{Half::Lower, 0}, {Half::Lower, 1}}, {}))
                .peak,
            32);
}
