//===- Allocation.h - Offsets for a whole module ----------------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_ALLOCATION_H
#define SMEM_ANALYSIS_ALLOCATION_H

#include "smem/Analysis/Hazards.h"
#include "smem/Solver/Solver.h"
#include "smem/Target/Target.h"

namespace smem {

enum class Objective {
  /// Least bytes, then fewest barriers.
  Bytes,
  /// Most resident blocks, then fewest barriers.
  Occupancy,
};

struct AllocationOptions {
  const Target *target = nullptr;
  /// In place of the target's limit.
  std::optional<int64_t> capacity;
  solver::Options solver;
  Objective objective = Objective::Bytes;
  std::optional<int64_t> registersPerThread;
  /// Let proven complete overwrites end the old contents of buffers.
  bool overwrites = true;
  bool keepsProblems = false;

  std::optional<int64_t> getLimit() const {
    return capacity || !target ? capacity : target->bytesPerBlock;
  }
};

struct FunctionAllocation {
  /// For each local buffer, under its index.
  std::vector<Extent> extents;
  int64_t size = 0;
  int64_t lowerBound = 0;
  /// Buffers that are live together at the peak.
  std::vector<unsigned> peak;
  /// What the solver was asked, with `keepsProblems`.
  solver::Problem problem;
  /// Buffers that stay at their prior offsets because they share bytes there,
  /// which we cannot prove safe.
  std::vector<solver::BufferPair> disputes;
};

using Allocation = DenseMap<const Function *, FunctionAllocation>;

/// What to ask of one function's placement.
struct PlacementGoal {
  /// Any size up to this is as good as the least, so buffers share no more than
  /// it takes.
  std::optional<int64_t> enough;
  /// Only the size is wanted, so no time goes into barriers. For roots alone.
  bool isSizeOnly = false;
};
using Goals = function_ref<PlacementGoal(const Function &)>;

/// Places the buffers of all functions, whatever the limit.
FailureOr<Allocation> placeAll(const ModuleAnalysis &module,
                               const AllocationOptions &options, Goals getGoal);

/// Places the buffers of all functions in the fewest bytes, whatever the limit.
FailureOr<Allocation> placeLeast(const ModuleAnalysis &module,
                                 const AllocationOptions &options);

/// Places the buffers of all functions. Fails if a root exceeds the limit.
FailureOr<Allocation> allocate(const ModuleAnalysis &module,
                               const AllocationOptions &options);

/// What the error of a root that exceeds the limit says, in numbers.
struct DoesNotFit {
  int64_t needed;
  int64_t limit;
  /// No placement needs fewer bytes.
  int64_t lowerBound;
  /// The buffers that are live at the peak, with their sizes.
  SmallVector<std::pair<Location, int64_t>> peak;

  /// Nothing for any other diagnostic.
  static std::optional<DoesNotFit> read(mlir::Diagnostic &diagnostic);
};

} // namespace smem

#endif // SMEM_ANALYSIS_ALLOCATION_H
