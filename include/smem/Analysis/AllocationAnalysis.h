//===- AllocationAnalysis.h - Ask about a plan ------------------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_ALLOCATIONANALYSIS_H
#define SMEM_ANALYSIS_ALLOCATIONANALYSIS_H

#include "smem/Analysis/Allocation.h"
#include "smem/Report/Report.h"

namespace smem {

struct PlacedBuffer {
  /// Its kind, op, value and location.
  const Site *site;
  /// The function in whose arena or frame the offset counts.
  Operation *function;
  int64_t offset;
  int64_t size;
  int64_t alignment;
};

/// The plan of all functions under an op: the one that their attributes record,
/// or else the one that `smem-allocate` would make. It never changes the IR,
/// holds while the IR stays as it is, and may be queried from several threads.
///
/// The context needs `registerDialects`. A pass calls that from its
/// `getDependentDialects`, and can then use `getAnalysis<AllocationAnalysis>`.
class AllocationAnalysis {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AllocationAnalysis)

  /// Null stands for the workgroup space. A target or a capacity in `options`
  /// takes the place of the recorded ones.
  explicit AllocationAnalysis(Operation *top, AllocationOptions options = {},
                              Attribute space = {});
  AllocationAnalysis(AllocationAnalysis &&) noexcept;
  ~AllocationAnalysis();

  /// If not, an error was reported, and no query finds anything. A kernel that
  /// does not fit is no error.
  bool isValid() const { return impl != nullptr; }
  bool isRecorded() const;
  /// Whether there is a plan, and each kernel is within its limit.
  bool fits() const;

  /// The buffer that `value` is, or is a view of. Nothing if it may be several,
  /// or is placed by a caller.
  std::optional<PlacedBuffer> getBuffer(Value value) const;
  /// What `op` allocates, then its scratch, then for a call the callee's frame.
  SmallVector<PlacedBuffer> getBuffersOf(Operation *op) const;
  /// All that `function` places.
  SmallVector<PlacedBuffer> getBuffersIn(Operation *function) const;
  /// Those of its function whose bytes may be needed while `op` runs.
  SmallVector<PlacedBuffer> getLiveBuffers(Operation *op) const;

  /// The arena of a kernel, or the frame of a callee. 0 if it has none.
  int64_t getFrameSize(Operation *function) const;
  int64_t getLowerBound(Operation *function) const;

  /// The barriers and fences that the plan needs, and that the IR lacks.
  /// Without them, the offsets are not safe to use.
  ArrayRef<Insertion> getMissingBarriers() const;

  /// Appends to `report`.
  void describe(report::Report &report) const;

private:
  struct Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace smem

#endif // SMEM_ANALYSIS_ALLOCATIONANALYSIS_H
