//===- Doubts.h - What conservative assumptions cost ------------*- C++ -*-===//

#ifndef SMEM_DESCRIBE_DOUBTS_H
#define SMEM_DESCRIBE_DOUBTS_H

#include "smem/Planner/Planner.h"
#include "smem/Report/Report.h"

namespace smem {

/// As `report::Doubt`.
struct Doubt {
  report::Assumption assumption;
  Operation *op;
  int64_t bytesWithout;
  bool needsOthers;
};

struct FunctionDoubts {
  /// At most one for each kind of assumption.
  SmallVector<Doubt, 0> doubts;
  /// The bytes that would be saved without all of them.
  int64_t cost = 0;
};
using ModuleDoubts = DenseMap<const Function *, FunctionDoubts>;

/// Plans `function` again without its assumptions, for an estimate. `callees`
/// has the results for the functions that it calls.
FunctionDoubts findDoubts(const FunctionAnalysis &analysis,
                          const FunctionAllocation &allocation,
                          const AllocationOptions &options,
                          const ModuleDoubts &callees);

} // namespace smem

#endif // SMEM_DESCRIBE_DOUBTS_H
