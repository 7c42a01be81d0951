//===- Verify.cpp - The smem-verify pass ----------------------------------===//

#include "smem/Describe/Remarks.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/Silence.h"
#include "smem/Models/Model.h"
#include "smem/Transforms/Passes.h"
#include "smem/Verify/Verdict.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Pass/PassManager.h"

namespace smem {
#define GEN_PASS_DEF_SMEMVERIFY
#include "smem/Transforms/Passes.h.inc"
} // namespace smem

using namespace mlir;
using namespace smem;

namespace {

struct VerifyPass : smem::impl::SmemVerifyBase<VerifyPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<gpu::GPUDialect>();
    registerUpstreamModels(registry);
  }

  void runOnOperation() override {
    Operation *top = getOperation();
    if (auto objection = replan.empty() ? std::nullopt : findObjection())
      return planConservatively(*objection);
    markAllAnalysesPreserved();
    if (!getAnalysis<Verdict>().isAccepted)
      return signalPassFailure();
    ++statistics::modulesVerified;
    addRemark(RemarkKind::RemarkPassed, "Verified", top->getLoc(), top,
              "the plan is accepted");
  }

private:
  using Objection = std::pair<Location, std::string>;

  std::optional<Objection> findObjection() {
    SilencedDiagnostics silence(&getContext());
    if (getAnalysis<Verdict>().isAccepted)
      return std::nullopt;
    return silence.first.value_or(
        Objection(getOperation()->getLoc(), "see its earlier error"));
  }

  /// The verifier's proofs have limits of their own, so it may fail to repeat
  /// one of the planner's.
  void planConservatively(const Objection &objection) {
    Operation *top = getOperation();
    std::unique_ptr<Pass> allocate = createSmemAllocate();
    auto report = [&](const Twine &message) { return top->emitError(message); };
    if (failed(allocate->initializeOptions(replan, report)))
      return signalPassFailure();
    emitWarning(objection.first)
        << "the verifier has not accepted the first plan, so this module is "
           "planned again as '"
        << kConservativeAttr << "'; its objection: " << objection.second;
    top->setAttr(kConservativeAttr, UnitAttr::get(&getContext()));
    getAnalysisManager().invalidate({});
    OpPassManager again(top->getName());
    again.addPass(std::move(allocate));
    again.addPass(createSmemInsertBarriers());
    again.addPass(createSmemVerify());
    if (failed(runPipeline(again, top)))
      signalPassFailure();
  }
};

} // namespace
