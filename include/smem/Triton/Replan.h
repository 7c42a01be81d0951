//===- Replan.h - Place Triton's buffers anew -------------------*- C++ -*-===//
//
// docs/triton.md says what is proven and what is assumed. A module is Triton's
// IR between its allocation and its lowering, parsed with stand-in dialects.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_TRITON_REPLAN_H
#define SMEM_TRITON_REPLAN_H

#include "smem/Planner/Request.h"
#include "smem/Report/Report.h"
#include "smem/Solver/Halves.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace smem::triton {

enum class BarrierOp {
  /// `gpu.barrier`, for Triton 3.6.
  Gpu,
  /// `ttg.barrier`, which later versions have in its place.
  Ttg,
  /// Add no barrier and no fence. The result has races; it is for showing that
  /// a check finds them.
  None,
};

struct ReplanOptions {
  /// Without a target, the module's is used. The capacity only matters for
  /// occupancy: a module that exceeds it is no error.
  AllocationOptions allocation;
  BarrierOp barrier = BarrierOp::Gpu;
  /// Triton's passes for barriers and fences have run already, or will see
  /// neither the new offsets nor the added ops. Otherwise waits get barriers
  /// and fences, in place of those that these passes may then leave out.
  bool keepsTritonOrdering = false;
};

/// `barrier` is as for the pass. Reports an error at `loc`.
FailureOr<ReplanOptions> readReplanOptions(const AllocationRequest &request,
                                           StringRef barrier, Location loc);

/// What a block takes of shared memory and of tensor memory.
struct Usage {
  int64_t bytes = 0;
  int64_t columns = 0;
};

/// In tensor memory, sizes and offsets count columns.
struct BufferAccount {
  Operation *op;
  /// Of what it holds; may be empty.
  std::string name;
  std::string purpose;
  int64_t size;
  int64_t alignment;
  /// In a callee, these count from its frame.
  int64_t offsetBefore;
  int64_t offset;
  /// Only a frame can shrink.
  int64_t sizeBefore = size;
  bool isLiveAtPeak = false;
  solver::Half halfBefore = solver::Half::Both;
  solver::Half half = solver::Half::Both;
};

/// Why something stays where Triton has put it.
struct Reason {
  Location loc;
  std::string message;
};

/// Columns are those that a block allocates, and so are rounded up.
struct TensorOutcome {
  int64_t columnsBefore = 0;
  int64_t columns = 0;
  int64_t leastColumns = 0;
  int64_t limit = 0;
  unsigned waitsAdded = 0;
  std::vector<BufferAccount> buffers;
};

struct Outcome {
  int64_t bytesBefore = 0;
  int64_t bytes = 0;
  /// What `Objective::Bytes` comes to.
  int64_t leastBytes = 0;
  /// The bytes that one block may take, if they are known.
  std::optional<int64_t> limit;
  unsigned barriersAdded = 0;
  unsigned fencesAdded = 0;
  /// In the order of the text. Empty if a size is missing.
  std::vector<BufferAccount> buffers;
  std::vector<Reason> reasons;
  /// Nothing if the module allocates none.
  std::optional<TensorOutcome> tensorMemory;

  bool isChanged() const {
    return bytes != bytesBefore ||
           (tensorMemory &&
            tensorMemory->columns != tensorMemory->columnsBefore);
  }
};

/// Changes `module` only for a plan that is smaller and that the verifier
/// accepts. Fails, with a diagnostic, only if the module is malformed.
FailureOr<Outcome> replan(mlir::ModuleOp module, const ReplanOptions &options);

/// Checks all that differs from Triton's own placement.
LogicalResult verifyPlan(mlir::ModuleOp module);

/// The report of `module` as it is, whoever has placed its buffers. `options`
/// gives the limit. Fails, with a diagnostic, if it cannot be analysed.
FailureOr<report::Report> describePlan(mlir::ModuleOp module,
                                       const AllocationOptions &options);

/// The columns of tensor memory that Triton lets a block take on `chip`.
int64_t getColumnLimit(StringRef chip);

/// Whether any plan could be worth more than `usage`, for blocks of `threads`.
bool mayGain(const AllocationOptions &options, Usage usage, int64_t threads);

/// Triton leaves some sizes out of its IR, and only its own allocation pass
/// knows them. A probe is a module in which that pass gives them away.
class SizeProbe {
public:
  explicit SizeProbe(mlir::ModuleOp module);

  /// Null if no size is missing.
  mlir::ModuleOp getProbe() { return *probe; }

  /// Writes the sizes into the module. `allocated` is the probe after Triton's
  /// pass. A size that it does not show stays missing.
  void record(mlir::ModuleOp allocated);

private:
  mlir::ModuleOp module;
  mlir::OwningOpRef<mlir::ModuleOp> probe;
  /// For each function of the probe, the ops that it stands for.
  std::vector<SmallVector<Operation *, 1>> measured;
};

} // namespace smem::triton

#endif // SMEM_TRITON_REPLAN_H
