//===- Oracle.h - Random problems and naive answers -------------*- C++ -*-===//

#ifndef SMEM_TEST_SOLVER_ORACLE_H
#define SMEM_TEST_SOLVER_ORACLE_H

#include "smem/Solver/Solver.h"

#include <random>

namespace smem::solver::test {

/// Gives the same numbers with every standard library.
class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}
  /// From `low` to `high`, both included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine() % (high - low + 1));
  }
  bool chance(int64_t percent) { return between(1, 100) <= percent; }

private:
  std::mt19937_64 engine;
};

Buffer makeBuffer(int64_t size, std::vector<Interval> lifetime = {},
                  int64_t alignment = 1, std::optional<int64_t> pin = {});

/// A valid problem without a capacity. Each draws its own mix of sizes (0
/// included), alignments, twins, gaps, pins and explicit conflicts.
Problem makeRandomProblem(Random &random, unsigned numBuffers);

/// As `makeRandomProblem`, with small sizes, and also with windows, hints and
/// shared offsets.
Problem makeShapedProblem(Random &random, unsigned numBuffers);

/// Pieces that fill a rectangle of this height, cut so that no straight line
/// crosses it. Each has its place as its hint.
Problem makeTiling(Random &random, unsigned numPieces, int64_t height);

/// The problem followed by so many empty buffers that the solver builds no
/// graph for it.
Problem makeLarge(Problem problem);

/// Whether no byte of the two may overlap.
bool areInConflict(const Problem &problem, unsigned a, unsigned b);

/// Looks at every pair.
bool isValidPlacement(const Problem &problem,
                      const std::vector<int64_t> &offsets);

/// The best of first fit in every order, of which one is optimal unless there
/// are windows or shared offsets.
int64_t findLeastPeak(const Problem &problem);

/// Tries every offset for every buffer.
bool canFit(const Problem &problem, int64_t capacity);

/// The greatest total size of a clique, out of all subsets.
int64_t findHeaviestCliqueWeight(const Problem &problem);

/// Throws, and so fails the test, if the solver reports an error.
Solution solveWith(const Problem &problem, std::string_view strategy = "auto",
                   unsigned effort = 1, bool anyFit = false);
Solution solveWith(const Problem &problem, const Options &options);

} // namespace smem::solver::test

#endif // SMEM_TEST_SOLVER_ORACLE_H
