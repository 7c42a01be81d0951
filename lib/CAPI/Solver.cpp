//===- Solver.cpp - The C interface of the solver -------------------------===//

#include "smem-c/Solver.h"

#include "smem/Solver/Solver.h"

#include <algorithm>

using namespace smem::solver;

namespace {

struct ProblemBuilder : Problem {
  /// The first index that named no buffer.
  std::optional<intptr_t> badIndex;

  bool check(intptr_t index) {
    bool isGood = static_cast<size_t>(index) < buffers.size();
    if (!isGood && !badIndex)
      badIndex = index;
    return isGood;
  }
};

} // namespace

using Result = std::variant<Solution, Error>;

static ProblemBuilder &unwrap(SmemProblem problem) {
  return *static_cast<ProblemBuilder *>(problem.ptr);
}
static Options &unwrap(SmemSolverOptions options) {
  return *static_cast<Options *>(options.ptr);
}
template <typename Alternative>
static const Alternative *unwrap(SmemSolution solution) {
  return std::get_if<Alternative>(static_cast<Result *>(solution.ptr));
}

SmemProblem smemProblemCreate() { return {new ProblemBuilder}; }

void smemProblemDestroy(SmemProblem problem) {
  delete static_cast<ProblemBuilder *>(problem.ptr);
}

intptr_t smemProblemAddBuffer(SmemProblem problem, int64_t size,
                              int64_t alignment) {
  unwrap(problem).buffers.push_back({size, alignment});
  return static_cast<intptr_t>(unwrap(problem).buffers.size()) - 1;
}

void smemProblemAddInterval(SmemProblem problem, intptr_t buffer, int64_t lower,
                            int64_t upper) {
  if (unwrap(problem).check(buffer))
    unwrap(problem).buffers[buffer].lifetime.push_back({lower, upper});
}

void smemProblemAddConflict(SmemProblem problem, intptr_t one, intptr_t other) {
  if (unwrap(problem).check(one) && unwrap(problem).check(other))
    unwrap(problem).conflicts.emplace_back(one, other);
}

void smemProblemAddSameOffset(SmemProblem problem, intptr_t one,
                              intptr_t other) {
  if (unwrap(problem).check(one) && unwrap(problem).check(other))
    unwrap(problem).sameOffset.emplace_back(one, other);
}

void smemProblemPinBuffer(SmemProblem problem, intptr_t buffer,
                          int64_t offset) {
  if (unwrap(problem).check(buffer))
    unwrap(problem).buffers[buffer].pinnedOffset = offset;
}

void smemProblemSetCapacity(SmemProblem problem, int64_t bytes) {
  unwrap(problem).capacity = bytes;
}

SmemSolverOptions smemSolverOptionsCreate() { return {new Options}; }

void smemSolverOptionsDestroy(SmemSolverOptions options) {
  delete static_cast<Options *>(options.ptr);
}

void smemSolverOptionsSetStrategy(SmemSolverOptions options, const char *name) {
  unwrap(options).strategy = name ? name : Options().strategy;
}

void smemSolverOptionsSetEffort(SmemSolverOptions options, unsigned effort) {
  unwrap(options).effort = effort;
}

void smemSolverOptionsSetAnyFit(SmemSolverOptions options, bool anyFit) {
  unwrap(options).anyFit = anyFit;
}

void smemSolverOptionsSetThreads(SmemSolverOptions options, unsigned threads) {
  unwrap(options).threads = threads;
}

void smemSolverOptionsSetStopCallback(SmemSolverOptions options,
                                      bool (*shouldStop)(void *),
                                      void *userData) {
  unwrap(options).shouldStop = nullptr;
  if (shouldStop)
    unwrap(options).shouldStop = [=] { return shouldStop(userData); };
}

SmemSolution smemSolve(SmemProblem problem, SmemSolverOptions options) {
  if (std::optional<intptr_t> index = unwrap(problem).badIndex)
    return {new Result(Error{Error::Kind::InvalidBuffer,
                             "there is no buffer " + std::to_string(*index)})};
  auto *result = new Result(
      solve(unwrap(problem), options.ptr ? unwrap(options) : Options()));
  if (auto *error = std::get_if<Error>(result))
    for (unsigned buffer : error->buffers)
      error->message += " (buffer " + std::to_string(buffer) + ")";
  return {result};
}

void smemSolutionDestroy(SmemSolution solution) {
  delete static_cast<Result *>(solution.ptr);
}

SmemStatus smemSolutionGetStatus(SmemSolution solution) {
  const auto *found = unwrap<Solution>(solution);
  if (!found)
    return SmemStatusError;
  switch (found->status) {
  case Status::ProvenLeast:
    return SmemStatusProvenLeast;
  case Status::Feasible:
    return SmemStatusFeasible;
  case Status::Infeasible:
    return SmemStatusInfeasible;
  case Status::OutOfBudget:
    return SmemStatusOutOfBudget;
  }
  return SmemStatusError;
}

const char *smemSolutionGetError(SmemSolution solution) {
  const auto *error = unwrap<Error>(solution);
  return error ? error->message.c_str() : "";
}

int64_t smemSolutionGetPeak(SmemSolution solution) {
  const auto *found = unwrap<Solution>(solution);
  return found ? found->peak : -1;
}

int64_t smemSolutionGetLowerBound(SmemSolution solution) {
  const auto *found = unwrap<Solution>(solution);
  return found ? found->lowerBound : -1;
}

int64_t smemSolutionGetOffset(SmemSolution solution, intptr_t buffer) {
  const auto *found = unwrap<Solution>(solution);
  return found && static_cast<size_t>(buffer) < found->offsets.size()
             ? found->offsets[buffer]
             : -1;
}

bool smemSolutionIsLiveAtPeak(SmemSolution solution, intptr_t buffer) {
  const auto *found = unwrap<Solution>(solution);
  return found && std::binary_search(found->heaviestClique.begin(),
                                     found->heaviestClique.end(), buffer);
}
