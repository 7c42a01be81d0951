//===- Plan.h - Read and write the annotations of a plan --------*- C++ -*-===//

#ifndef SMEM_MODELS_PLAN_H
#define SMEM_MODELS_PLAN_H

#include "smem/Models/Model.h"
#include "smem/Report/Report.h"
#include "smem/Target/Target.h"

#include "mlir/IR/DialectInterface.h"

namespace smem {

/// The offset that `site` carries itself. In a callee it is relative to the
/// frame.
std::optional<int64_t> getOffset(const Site &site);
std::optional<int64_t> getRecordedSize(const Site &site);

/// The depth that users have asked of `smem-multi-buffer`.
std::optional<int64_t> getFixedStages(const Site &site);

/// The offset that `root`, a function that nobody calls, gives to a global or
/// to a callee's buffer that outlives its function.
std::optional<int64_t> getPlace(Operation *root, const Site &site);

/// The key of `site` in `smem.places`, if it is placed by a root.
std::optional<std::string> getPlaceName(const Site &site);

/// The site of the frame of `call`, with no size yet.
Site getFrameSite(Operation *call);

/// Records the size of `site`, and its offset if it has just one.
void annotate(const Site &site, std::optional<int64_t> offset);

/// Makes `site`, in a callee, one that roots place under `name`, or with an
/// empty name no longer so.
void setPlaceName(const Site &site, StringRef name);

/// The space that `function` was planned for, or null if it has no plan.
Attribute getPlannedSpace(Operation *function);

/// Whether `function` has had its buffers in `space` replaced by an arena.
bool isLowered(Operation *function, Attribute space);

/// Does not see the barriers and fences of an earlier run, so that planning a
/// planned module gives the same plan.
struct AuthorsModel : Model {
  using Model::Model;
  OpEffects getEffects(Operation *op) override;
  /// It has come across one of them.
  bool hidesBarriers = false;
};

/// Implemented by a dialect whose attributes record a plan of their own, which
/// the model of upstream IR cannot read.
class ForeignPlanInterface
    : public mlir::DialectInterface::Base<ForeignPlanInterface> {
public:
  explicit ForeignPlanInterface(mlir::Dialect *dialect) : Base(dialect) {}

  /// That of a dialect with an attribute on `top`, if there is one.
  static const ForeignPlanInterface *find(Operation *top);

  /// The pass that takes the place of `smem-allocate`.
  virtual StringRef getPlanningPass() const = 0;
  virtual LogicalResult verifyPlan(Operation *top) const = 0;
  /// Gives `use` a model, and the IR that it describes, which may be a copy.
  virtual LogicalResult
  withModel(Operation *top,
            function_ref<LogicalResult(Model &, Operation *)> use) const = 0;
  /// A target or a capacity takes the place of the module's own.
  virtual FailureOr<report::Report>
  describePlan(Operation *top, const Target *target,
               std::optional<int64_t> capacity,
               std::optional<int64_t> registers) const = 0;
};

} // namespace smem

#endif // SMEM_MODELS_PLAN_H
