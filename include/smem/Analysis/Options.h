//===- Options.h - What an embedder can ask of a plan -----------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_OPTIONS_H
#define SMEM_ANALYSIS_OPTIONS_H

#include "smem/Solver/Solver.h"
#include "smem/Target/Target.h"

#include "mlir/IR/Dialect.h"
#include "mlir/IR/DialectInterface.h"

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
  /// Keep the lifetimes, which a report needs.
  bool keepsProblems = false;
  /// If not, a kernel over the limit gets its least plan, and no error.
  bool enforcesLimit = true;
  /// Let the plan rely on waits that the kernel lacks. `AllocationAnalysis`
  /// then lists them among the missing barriers.
  bool addsWaits = false;
  /// The error for such a kernel mentions `spill=true`, if that can help.
  bool suggestsSpill = false;
  /// Spilling has been tried, so the error says why buffers have stayed.
  bool hasSpilled = false;

  std::optional<int64_t> getLimit() const {
    return capacity || !target ? capacity : target->bytesPerBlock;
  }
  /// The most bytes within the limit that leave `blocks` resident.
  int64_t getRoom(int64_t blocks) const {
    return target ? std::min(*getLimit(), getMaxBytes(*target, blocks))
                  : *getLimit();
  }
  /// Whether a concurrent region can have a barrier of its own.
  bool hasGroupBarriers() const {
    return !target || target->vendor != Vendor::Amd;
  }
};

/// An embedder adds this to the builtin dialect, so that it can cut short the
/// searches of a context's passes. They then go on with the best so far.
class Interruption : public mlir::DialectInterface::Base<Interruption> {
public:
  /// `shouldStop` is called from any thread that runs a pass.
  Interruption(mlir::Dialect *dialect, std::function<bool()> shouldStop)
      : Base(dialect), shouldStop(std::move(shouldStop)) {}

  std::function<bool()> shouldStop;
};

} // namespace smem

#endif // SMEM_ANALYSIS_OPTIONS_H
