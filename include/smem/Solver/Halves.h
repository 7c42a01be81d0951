//===- Halves.h - Arenas of two rows ----------------------------*- C++ -*-===//
//
// NVIDIA's tensor memory is a grid. A buffer takes a run of columns, either in
// all lanes or in one half of them:
//
//     lower half  | a a a a | b b | d d |
//     upper half  | a a a a | c c c c   |
//
// Two buffers in different halves never conflict. So once the halves are
// chosen, what is left is an ordinary problem.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_SOLVER_HALVES_H
#define SMEM_SOLVER_HALVES_H

#include "smem/Solver/Problem.h"

namespace smem::solver {

struct Options;

/// A bit for each half.
enum class Half : uint8_t { Lower = 1, Upper = 2, Both = 3 };

inline bool meet(Half a, Half b) {
  return (static_cast<uint8_t>(a) & static_cast<uint8_t>(b)) != 0;
}

/// Where one buffer is to start with.
struct HalfChoice {
  Half half = Half::Both;
  /// The buffers of one group change halves together, and not at all if one of
  /// them takes both.
  unsigned group = 0;
};

/// `problem`, which has no windows, with only the conflicts of buffers whose
/// halves meet.
Problem restrictToHalves(Problem problem, const std::vector<Half> &halves);

/// The halves with the lowest peak that a search finds, whose work the effort
/// bounds. They are those of `start` unless others are better.
std::vector<Half> chooseHalves(const Problem &problem,
                               const std::vector<HalfChoice> &start,
                               const Options &options);

} // namespace smem::solver

#endif // SMEM_SOLVER_HALVES_H
