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
  /// If not, a kernel over the limit gets its least plan, and no error.
  bool enforcesLimit = true;
  /// The error for such a kernel mentions `spill=true`.
  bool suggestsSpill = false;

  std::optional<int64_t> getLimit() const {
    return capacity || !target ? capacity : target->bytesPerBlock;
  }
  /// Whether a concurrent region can have a barrier of its own.
  bool hasGroupBarriers() const {
    return !target || target->vendor != Vendor::Amd;
  }
};

using Lifetime = std::vector<solver::Interval>;

struct FunctionAllocation {
  /// For each local buffer, under its index.
  std::vector<Extent> extents;
  int64_t size = 0;
  int64_t lowerBound = 0;
  /// Buffers that are live together at the peak.
  std::vector<unsigned> peak;
  /// The smallest placement that was found.
  int64_t leastSize = 0;
  /// With `keepsProblems`: what the solver was asked, and when each buffer may
  /// be live, in the times of `Zones`.
  solver::Problem problem;
  std::vector<Lifetime> lifetimes;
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

/// Places the buffers of all functions for the objective.
FailureOr<Allocation> allocate(const ModuleAnalysis &module,
                               const AllocationOptions &options);

/// Why `buffer` lives beyond its last access; empty if it does not.
StringRef getDoubt(const Buffer &buffer);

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
