//===- MultiBuffer.cpp - The smem-multi-buffer pass -----------------------===//

#include "Allocate.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Spaces.h"
#include "smem/Planner/Request.h"
#include "smem/Transforms/Passes.h"

namespace smem {
#define GEN_PASS_DEF_SMEMMULTIBUFFER
#include "smem/Transforms/Passes.h.inc"
} // namespace smem

using namespace mlir;
using namespace smem;

LogicalResult smem::multiBufferModule(Operation *top,
                                      const AllocationOptions &planning,
                                      const multibuffer::Options &options) {
  // The tiles in hand-carved memory need allocations of their own for a ring.
  splitPoolsIf(
      top,
      [&](Operation *copy) {
        (void)multibuffer::multiBuffer(copy, planning, options);
      },
      [](Operation *function) { return function->hasAttr(kRingsAttr); });
  return multibuffer::multiBuffer(top, planning, options);
}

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
        failed(multiBufferModule(top, *options, {maxStages, minBlocks})))
      signalPassFailure();
  }
};

} // namespace
