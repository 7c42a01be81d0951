//===- ExistingPlacement.h - Build on a host's placement --------*- C++ -*-===//

#ifndef SMEM_LIB_PLANNER_EXISTINGPLACEMENT_H
#define SMEM_LIB_PLANNER_EXISTINGPLACEMENT_H

#include "smem/Analysis/BufferUses.h"
#include "smem/Solver/Solver.h"

#include "llvm/ADT/BitVector.h"

namespace smem {

/// Chooses which buffers of one function stay at their existing offsets.
///
/// Two buffers have a *conflicting overlap* if they share bytes there and yet
/// interfere by our analysis. They must move apart, or both stay: the host
/// answers for its own placement. An exposed buffer always stays.
class ExistingPlacement {
public:
  /// `problem` has all the interference of `buffers`.
  ExistingPlacement(ArrayRef<Buffer> buffers, solver::Problem problem,
                    solver::Options options);

  /// The problem in which the buffers stay that make for the least size.
  solver::Problem getProblem() const { return pin(kept); }
  std::vector<solver::BufferPair> getKeptOverlaps() const;

  /// A few placements of at most `size` bytes in which many more buffers stay,
  /// and so need no new barriers among them.
  std::vector<std::vector<int64_t>> findClosest(int64_t size) const;

private:
  void findOverlaps();
  void settleOverlaps();
  solver::Problem pin(const llvm::BitVector &staying) const;
  std::optional<solver::Solution> solve(const llvm::BitVector &staying,
                                        std::optional<int64_t> size) const;
  std::optional<std::vector<int64_t>> pinInOrder(ArrayRef<unsigned> order,
                                                 int64_t size) const;

  ArrayRef<Buffer> buffers;
  solver::Problem problem;
  solver::Options options;
  /// The lower index comes first, and the pairs are sorted.
  std::vector<solver::BufferPair> conflictingOverlaps;
  llvm::BitVector kept;
};

} // namespace smem

#endif // SMEM_LIB_PLANNER_EXISTINGPLACEMENT_H
