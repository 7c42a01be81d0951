//===- Description.h - A plan as a report -----------------------*- C++ -*-===//

#ifndef SMEM_DESCRIBE_DESCRIPTION_H
#define SMEM_DESCRIBE_DESCRIPTION_H

#include "smem/Planner/Barriers.h"
#include "smem/Planner/Planner.h"
#include "smem/Report/Report.h"

namespace smem {

/// What a report needs to know beyond the analyses.
class DescriptionSource {
public:
  virtual ~DescriptionSource() = default;

  /// The options that `function` was planned with.
  virtual AllocationOptions getOptions(const Function &function) const = 0;
  /// The op to name for one of the analysed IR, which may be a copy.
  virtual Operation *getOrigin(Operation *op) const { return op; }
  /// In place of the name that the site's location has, unless it is empty.
  virtual StringRef getName(const Site &) const { return ""; }
  virtual std::string getPurpose(const Site &) const { return ""; }
  virtual BlockResources getResources(const Function &root) const {
    return {root.getThreads(), getOptions(root).registersPerThread};
  }
};

/// Appends the functions of `module` to `report`, in the order of the text.
/// `allocation` was made with `keepsProblems`. `added` has each barrier and
/// fence of the plan, whether or not it is in the IR.
void describePlan(const ModuleAnalysis &module, const Allocation &allocation,
                  ArrayRef<Insertion> added, const DescriptionSource &source,
                  report::Report &report);

/// That of its symbol, or for a launch of the symbol around it. May be empty.
StringRef getFunctionName(Operation *function);

report::Location describeLocation(Location loc);

/// What `smem-assign-spaces` has recorded, if anything. `locals` has the
/// analysis's index of each buffer in the report.
std::optional<report::Assignment>
describeAssignment(const FunctionAnalysis &analysis, ArrayRef<unsigned> locals,
                   function_ref<int64_t(unsigned node)> getStep);

/// What `smem-multi-buffer` has recorded.
std::vector<report::Ring> describeRings(Operation *kernel);

} // namespace smem

#endif // SMEM_DESCRIBE_DESCRIPTION_H
