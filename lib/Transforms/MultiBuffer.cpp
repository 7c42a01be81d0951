//===- MultiBuffer.cpp - The smem-multi-buffer pass -----------------------===//

#include "smem/MultiBuffer/MultiBuffer.h"

#include "smem/Models/Spaces.h"
#include "smem/Planner/Request.h"
#include "smem/Transforms/Passes.h"

namespace smem {
#define GEN_PASS_DEF_SMEMMULTIBUFFER
#include "smem/Transforms/Passes.h.inc"
} // namespace smem

using namespace mlir;
using namespace smem;

namespace {

struct MultiBufferPass : smem::impl::SmemMultiBufferBase<MultiBufferPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registerDialects(registry);
    multibuffer::insertDialects(registry);
  }

  void runOnOperation() override {
    Operation *top = getOperation();
    FailureOr<AllocationOptions> options =
        readOptions({target, capacity}, top->getLoc());
    if (failed(options) ||
        failed(
            checkPlannable(top, *options, getWorkgroupSpace(&getContext()))) ||
        failed(multibuffer::multiBuffer(top, *options, {maxStages, minBlocks})))
      signalPassFailure();
  }
};

} // namespace
