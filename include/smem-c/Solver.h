//===- Solver.h - The C interface of the solver -------------------*- C -*-===//
//
// It needs no MLIR, but follows its conventions: handles are passed by value,
// and what a `Create` function or `smemSolve` returns is the caller's to
// destroy. docs/solver.md describes the problem.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_C_SOLVER_H
#define SMEM_C_SOLVER_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using)

typedef struct SmemProblem {
  void *ptr;
} SmemProblem;

typedef struct SmemSolverOptions {
  void *ptr;
} SmemSolverOptions;

typedef struct SmemSolution {
  void *ptr;
} SmemSolution;

//===--- Problems ---------------------------------------------------------===//

SmemProblem smemProblemCreate(void);
void smemProblemDestroy(SmemProblem problem);

/// Returns the buffer's index, which counts from 0.
intptr_t smemProblemAddBuffer(SmemProblem problem, int64_t size,
                              int64_t alignment);

// A bad value or index in the following is reported by `smemSolve`.

/// The buffer is live in [lower, upper), which follows its earlier intervals.
void smemProblemAddInterval(SmemProblem problem, intptr_t buffer, int64_t lower,
                            int64_t upper);
void smemProblemAddConflict(SmemProblem problem, intptr_t one, intptr_t other);
void smemProblemAddSameOffset(SmemProblem problem, intptr_t one,
                              intptr_t other);
void smemProblemPinBuffer(SmemProblem problem, intptr_t buffer, int64_t offset);
void smemProblemSetCapacity(SmemProblem problem, int64_t bytes);

//===--- Options ----------------------------------------------------------===//

SmemSolverOptions smemSolverOptionsCreate(void);
void smemSolverOptionsDestroy(SmemSolverOptions options);

void smemSolverOptionsSetStrategy(SmemSolverOptions options, const char *name);
void smemSolverOptionsSetEffort(SmemSolverOptions options, unsigned effort);
void smemSolverOptionsSetAnyFit(SmemSolverOptions options, bool anyFit);
void smemSolverOptionsSetThreads(SmemSolverOptions options, unsigned threads);
/// Once `shouldStop` returns true, the best placement so far is the result.
void smemSolverOptionsSetStopCallback(SmemSolverOptions options,
                                      bool (*shouldStop)(void *),
                                      void *userData);

//===--- Solutions --------------------------------------------------------===//

typedef enum SmemStatus {
  SmemStatusProvenLeast,
  SmemStatusFeasible,
  /// No placement fits the capacity. The solution has the best one found.
  SmemStatusInfeasible,
  /// As that, but one that fits may exist.
  SmemStatusOutOfBudget,
  /// The problem or the options are malformed, and there is no placement.
  SmemStatusError,
} SmemStatus;

// NOLINTEND(modernize-use-using)

/// A null `options` stands for the defaults.
SmemSolution smemSolve(SmemProblem problem, SmemSolverOptions options);
void smemSolutionDestroy(SmemSolution solution);

SmemStatus smemSolutionGetStatus(SmemSolution solution);
/// Empty but for `SmemStatusError`. It lives as long as the solution.
const char *smemSolutionGetError(SmemSolution solution);

// These give -1 after an error, or for an index that is out of range.

int64_t smemSolutionGetPeak(SmemSolution solution);
int64_t smemSolutionGetLowerBound(SmemSolution solution);
int64_t smemSolutionGetOffset(SmemSolution solution, intptr_t buffer);

bool smemSolutionIsLiveAtPeak(SmemSolution solution, intptr_t buffer);

#ifdef __cplusplus
}
#endif

#endif // SMEM_C_SOLVER_H
