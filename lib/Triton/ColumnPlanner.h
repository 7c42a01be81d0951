//===- ColumnPlanner.h - Place the buffers of tensor memory -----*- C++ -*-===//
//
// The planner takes each load and store to end at once, since a wait can make
// it so. The waits are added first, and the barriers are planned after them:
//
//     tmem_load a
//     tmem_wait load     added: this warp is done with a
//     barrier            added: so are the others
//     tmem_store b       on the columns of a
//
// Nothing can be added for a multiply, which lasts until a wait of Triton's.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_TRITON_COLUMNPLANNER_H
#define SMEM_LIB_TRITON_COLUMNPLANNER_H

#include "Edits.h"
#include "TritonModel.h"

#include "smem/Planner/Planner.h"

namespace smem::triton {

class ColumnPlanner {
public:
  /// `copy` is of a module that allocates tensor memory.
  ColumnPlanner(const WorkingCopy &copy, const AllocationOptions &options);

  /// Why the buffers must stay where they are.
  std::optional<Reason> findObstacle() {
    return model.findTensorObstacle(copy);
  }
  /// Fails, with a diagnostic, if there is an obstacle.
  LogicalResult analyze();
  const ModuleAnalysis &getAnalysis() const { return *analysis; }

  /// The least placement, or else the cheapest within `enough` columns.
  FailureOr<Allocation> place(std::optional<int64_t> enough = std::nullopt);
  /// The highest end of a buffer.
  int64_t getEnd(const Allocation &allocation) const;
  /// The ops of the source that allocate the buffers at the peak.
  SmallVector<Operation *> getPeak(const Allocation &allocation) const;

  /// Changes `source`, the module that was copied, and `outcome`. If the
  /// verifier does not accept the plan, it fails and changes neither.
  LogicalResult apply(const Allocation &allocation, int64_t columns,
                      mlir::ModuleOp source, const ReplanOptions &how,
                      Outcome &outcome);

private:
  bool mayShareColumns(Operation *a, Operation *b) const;
  void addWaits(Edits &edits);

  const WorkingCopy &copy;
  AllocationOptions options;
  TritonModel model;
  std::unique_ptr<ModuleAnalysis> analysis;
  const Function *kernel = nullptr;
};

/// The place that the attributes give each buffer of `function`.
std::vector<Extent> readTensorExtents(const FunctionAnalysis &function);

} // namespace smem::triton

#endif // SMEM_LIB_TRITON_COLUMNPLANNER_H
