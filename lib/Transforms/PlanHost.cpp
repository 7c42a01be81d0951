//===- PlanHost.cpp - The passes for host functions -----------------------===//

#include "smem/Host/Host.h"
#include "smem/Models/Linkage.h"
#include "smem/Report/Files.h"
#include "smem/Transforms/Passes.h"

namespace smem {
#define GEN_PASS_DEF_SMEMHOSTPIPELINE
#define GEN_PASS_DEF_SMEMPLANHOST
#include "smem/Transforms/Passes.h.inc"
} // namespace smem

using namespace mlir;
using namespace smem;

static LogicalResult writeReport(Location loc,
                                 ArrayRef<host::FunctionPlan> plans,
                                 const std::string &path) {
  std::optional<report::Format> format = report::guessFormat(path);
  if (!format)
    return emitError(loc, "the report's file must end in .txt, .json or .html");
  report::Report all;
  for (host::FunctionPlan plan : plans)
    llvm::append_range(
        all.kernels,
        host::describe(plan.slabs, plan.function.getName()).kernels);
  report::addSourceText(all);
  if (std::error_code error =
          report::writeFile(path, report::render(all, *format)))
    return emitError(loc) << "cannot write '" << path
                          << "': " << error.message();
  return success();
}

static bool hasTensors(Operation *op) {
  auto function = dyn_cast<func::FuncOp>(op);
  TypeRange types = function ? TypeRange(function.getArgumentTypes())
                             : TypeRange(op->getResults());
  return llvm::any_of(types, llvm::IsaPred<TensorType>);
}

namespace {

/// The two passes have the same options, but for those about tensors.
template <typename Base>
struct HostPass : Base {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    host::insertDialects(registry);
  }

  host::Options getOptions() const {
    return {this->manageOutputs, this->copyResults,
            this->reuse ? this->strategy.getValue() : "no-reuse", this->effort};
  }

  /// Plans `copy`, and puts it in the module's place.
  void finish(ModuleOp copy) {
    FailureOr<std::vector<host::FunctionPlan>> plans =
        host::plan(copy, getOptions());
    if (failed(plans) ||
        (!this->report.empty() &&
         failed(writeReport(copy.getLoc(), *plans, this->report))))
      return this->signalPassFailure();
    this->getOperation().getBodyRegion().takeBody(copy.getBodyRegion());
  }
};

struct PlanHostPass : HostPass<smem::impl::SmemPlanHostBase<PlanHostPass>> {
  using HostPass::HostPass;

  void runOnOperation() override {
    finish(*OwningOpRef<ModuleOp>(getOperation().clone()));
  }
};

struct HostPipelinePass
    : HostPass<smem::impl::SmemHostPipelineBase<HostPipelinePass>> {
  using HostPass::HostPass;

  void runOnOperation() override {
    OwningOpRef<ModuleOp> copy = getOperation().clone();
    // The stock passes would also tidy up the output of an earlier run.
    if (containsOp(*copy, hasTensors) &&
        failed(host::bufferize(*copy, {fuse, rewrite}, getOptions())))
      return signalPassFailure();
    finish(*copy);
  }
};

} // namespace
