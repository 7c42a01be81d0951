//===- Verify.cpp - The smem-verify pass ----------------------------------===//

#include "smem/Describe/Remarks.h"
#include "smem/Models/Model.h"
#include "smem/Transforms/Passes.h"
#include "smem/Verify/Verdict.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace smem {
#define GEN_PASS_DEF_SMEMVERIFY
#include "smem/Transforms/Passes.h.inc"
} // namespace smem

using namespace mlir;
using namespace smem;

namespace {

struct VerifyPass : smem::impl::SmemVerifyBase<VerifyPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<gpu::GPUDialect>();
    registerUpstreamModels(registry);
  }

  void runOnOperation() override {
    markAllAnalysesPreserved();
    Operation *top = getOperation();
    if (!getAnalysis<Verdict>().isAccepted)
      return signalPassFailure();
    ++statistics::modulesVerified;
    addRemark(RemarkKind::RemarkPassed, "Verified", top->getLoc(), top,
              "the plan is accepted");
  }
};

} // namespace
