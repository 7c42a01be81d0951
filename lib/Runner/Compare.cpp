//===- Compare.cpp - Run a kernel with and without reuse ------------------===//

#include "Launch.h"

#include "smem/Dialect/Attributes.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace smem;

/// Null after an error.
static OwningOpRef<ModuleOp> planCopy(ModuleOp module,
                                      const PlanOptions &options) {
  PassManager manager(module.getContext());
  std::string pipeline = "smem-allocate{" + options.allocate +
                         "},smem-insert-barriers{" + options.barriers + "}";
  std::string message;
  llvm::raw_string_ostream stream(message);
  if (failed(parsePassPipeline(pipeline, manager, stream))) {
    emitError(module.getLoc()) << "cannot plan: " << StringRef(message).trim();
    return nullptr;
  }
  OwningOpRef<ModuleOp> copy = module.clone();
  if (failed(manager.run(*copy)))
    return nullptr;
  return copy;
}

static RunResult runPlan(ModuleOp module, const RunOptions &options,
                         Location loc, StringRef name) {
  RunResult result = runKernel(module, options);
  if (result.verdict == Verdict::Finding)
    emitRemark(loc) << "found in the plan " << name;
  return result;
}

static std::optional<int64_t> findDifference(const Array &a, const Array &b) {
  if (a.bytes == b.bytes)
    return std::nullopt;
  for (int64_t i = 0, count = a.getNumElements(); i < count; ++i) {
    int64_t at = a.getPosition(i);
    if (memcmp(&a.bytes[at], &b.bytes[at], a.elementSize) != 0)
      return i;
  }
  return std::nullopt;
}

RunResult smem::compareWithoutReuse(ModuleOp module, const RunOptions &options,
                                    const PlanOptions &plan) {
  FailureOr<runner::Launch> launch = runner::findLaunch(module, options);
  if (failed(launch))
    return {};
  Location loc = launch->kernel->getLoc();
  if (launch->arenaSize && launch->kernel->hasAttr(kLoweredAttr)) {
    emitError(loc, "a lowered kernel cannot be planned again for comparison");
    return {};
  }

  OwningOpRef<ModuleOp> shared = planCopy(module, plan);
  // Without reuse the kernel need not fit the target.
  OwningOpRef<ModuleOp> apart =
      shared ? planCopy(module, {"strategy=no-reuse", plan.barriers}) : nullptr;
  if (!apart)
    return {};
  // Only the plan with reuse has a target, which may decide the size of a warp.
  FailureOr<runner::Launch> planned = runner::findLaunch(*shared, options);
  if (failed(planned))
    return {};
  RunOptions uncounted = options;
  uncounted.warpSize = planned->warpSize;
  uncounted.countBankConflicts = false;
  RunResult expected = runPlan(*apart, uncounted, loc, "without reuse");
  if (expected.verdict != Verdict::Clean)
    return expected;
  RunResult result = runPlan(*shared, options, loc, "with reuse");

  for (const auto &[position, array] : result.arrays) {
    if (auto element = findDifference(array, expected.arrays.at(position))) {
      emitError(loc) << "difference: reuse changes element " << *element
                     << " of argument " << position;
      return {Verdict::Finding};
    }
  }
  return result;
}
