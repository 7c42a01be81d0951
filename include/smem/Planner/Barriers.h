//===- Barriers.h - Where to synchronise ------------------------*- C++ -*-===//

#ifndef SMEM_PLANNER_BARRIERS_H
#define SMEM_PLANNER_BARRIERS_H

#include "smem/Analysis/Allocation.h"
#include "smem/Analysis/RangeAccesses.h"

namespace smem {

/// The fences and barriers that one placement of a function needs.
struct BarrierPlan {
  /// For each of `kSyncKinds`, the nodes before which one goes, in rising
  /// order.
  std::array<SmallVector<unsigned>, kSyncKinds.size()> nodes;
  /// Their number, weighted by loop depth.
  int64_t cost = 0;
  /// For each barrier, most expensive first: hazards that call for it.
  std::vector<SmallVector<Hazard>> causes;
  /// Hazards within divergent code, which no barrier can order.
  SmallVector<Hazard> unordered;
};

class BarrierPlanner {
public:
  /// `callees` must hold all callees that are not recursive.
  BarrierPlanner(const ModuleAnalysis &module, const Function &function,
                 const CallSummaries &callees, OrderingOptions options)
      : analysis(module.get(function)), options(options),
        ranges(module, function, callees, options) {}

  /// `extents` has the place of each local buffer.
  BarrierPlan plan(ArrayRef<Extent> extents);

  /// Fails, with errors, unless `plan.unordered` is empty.
  LogicalResult reportUnordered(const BarrierPlan &plan) const;

  /// Enters the function, with `plan` applied, for its callers.
  void summarize(const BarrierPlan &plan, CallSummaries &summaries) const;

  RangeAccesses &getRanges() { return ranges; }

private:
  void explainWaiting(mlir::InFlightDiagnostic &error, unsigned node) const;

  const FunctionAnalysis &analysis;
  OrderingOptions options;
  RangeAccesses ranges;
};

/// The place of each local buffer of a function. Fails after an error.
using ExtentsOf =
    function_ref<FailureOr<std::vector<Extent>>(const FunctionAnalysis &)>;

/// Is shown each function before its plan is checked.
using BarrierObserver = function_ref<void(const FunctionAnalysis &,
                                          ArrayRef<Extent>, RangeAccesses &)>;

/// Appends all that one placement of `module` needs.
LogicalResult findInsertions(const ModuleAnalysis &module, ExtentsOf getExtents,
                             OrderingOptions options,
                             std::vector<Insertion> &insertions,
                             BarrierObserver observe = nullptr);

} // namespace smem

#endif // SMEM_PLANNER_BARRIERS_H
