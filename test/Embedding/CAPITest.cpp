//===- CAPITest.cpp - The solver's C interface ----------------------------===//
//
// Inputs/consumer has the programs that a C compiler builds.
//
//===----------------------------------------------------------------------===//

#include "smem-c/Solver.h"

#include "gtest/gtest.h"

namespace {

/// Buffers 0 and 1 meet, and so do 1 and 2.
struct CSolver : testing::Test {
  CSolver() {
    for (int64_t time : {0, 1, 2})
      smemProblemAddInterval(problem, smemProblemAddBuffer(problem, 32, 16),
                             time, time + 2);
  }
  ~CSolver() override {
    smemSolutionDestroy(solution);
    smemSolverOptionsDestroy(options);
    smemProblemDestroy(problem);
  }

  SmemStatus solve() {
    smemSolutionDestroy(solution);
    solution = smemSolve(problem, options);
    return smemSolutionGetStatus(solution);
  }

  SmemProblem problem = smemProblemCreate();
  SmemSolverOptions options = smemSolverOptionsCreate();
  SmemSolution solution = {};
};

TEST_F(CSolver, KeepsEachConstraint) {
  EXPECT_EQ(solve(), SmemStatusProvenLeast);
  EXPECT_EQ(smemSolutionGetPeak(solution), 64);
  EXPECT_TRUE(smemSolutionIsLiveAtPeak(solution, 1));

  smemProblemAddConflict(problem, 0, 2);
  smemProblemPinBuffer(problem, 1, 32);
  smemProblemAddSameOffset(problem, smemProblemAddBuffer(problem, 8, 8), 1);
  EXPECT_EQ(solve(), SmemStatusProvenLeast);
  EXPECT_EQ(smemSolutionGetLowerBound(solution), 96);
  EXPECT_EQ(smemSolutionGetOffset(solution, 3), 32);
  EXPECT_EQ(smemSolutionGetOffset(solution, 4), -1);

  smemProblemSetCapacity(problem, 95);
  EXPECT_EQ(solve(), SmemStatusInfeasible);
}

TEST_F(CSolver, TakesOptions) {
  smemSolverOptionsSetStrategy(options, "no-reuse");
  EXPECT_EQ(solve(), SmemStatusFeasible);
  EXPECT_EQ(smemSolutionGetPeak(solution), 96);
  smemSolverOptionsSetStrategy(options, "magic");
  EXPECT_EQ(solve(), SmemStatusError);
}

TEST_F(CSolver, ReportsBadInput) {
  smemProblemAddBuffer(problem, -1, 1);
  EXPECT_EQ(solve(), SmemStatusError);
  EXPECT_NE(std::string(smemSolutionGetError(solution)).find("(buffer 3)"),
            std::string::npos);
  smemProblemPinBuffer(problem, -1, 0);
  EXPECT_EQ(solve(), SmemStatusError);
  EXPECT_STREQ(smemSolutionGetError(solution), "there is no buffer -1");
  EXPECT_EQ(smemSolutionGetPeak(solution), -1);
}

} // namespace
