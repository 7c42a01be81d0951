//===- ReplanPass.cpp - The smem-triton-replan pass -----------------------===//

#include "smem/Describe/Remarks.h"
#include "smem/Planner/Request.h"
#include "smem/Triton/Passes.h"
#include "smem/Triton/Replan.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace smem::triton {
#define GEN_PASS_DEF_SMEMTRITONREPLAN
#include "smem/Triton/Passes.h.inc"
} // namespace smem::triton

using namespace mlir;
using namespace smem;
using namespace smem::triton;

namespace {

#define GEN_PASS_REGISTRATION
#include "smem/Triton/Passes.h.inc"

struct ReplanPass : triton::impl::SmemTritonReplanBase<ReplanPass> {
  using Base::Base;

  void runOnOperation() override {
    AllocationRequest request;
    request.target = target;
    request.capacity = capacity;
    request.objective = objective;
    request.effort = effort;
    FailureOr<ReplanOptions> options =
        readReplanOptions(request, barrier, getOperation().getLoc());
    if (failed(options))
      return signalPassFailure();
    FailureOr<Outcome> outcome = replan(getOperation(), *options);
    if (failed(outcome))
      return signalPassFailure();
    for (const Reason &reason : outcome->reasons)
      emitRemark(reason.loc, reason.message);
    bool isChanged = outcome->isChanged();
    addRemark(isChanged ? RemarkKind::RemarkPassed : RemarkKind::RemarkMissed,
              "Replanned", getOperation().getLoc(), getOperation(),
              isChanged ? "the module is smaller" : "the module stays as it is",
              {{"triton_bytes", outcome->bytesBefore},
               {"bytes", outcome->bytes},
               {"barriers", outcome->barriersAdded}});
    statistics::tritonModules += isChanged;
    statistics::tritonBytesSaved += outcome->bytesBefore - outcome->bytes;
    statistics::tritonBarriers += outcome->barriersAdded;
    if (!isChanged)
      markAllAnalysesPreserved();
  }
};

} // namespace

FailureOr<ReplanOptions>
triton::readReplanOptions(const AllocationRequest &request, StringRef barrier,
                          Location loc) {
  FailureOr<AllocationOptions> allocation = readOptions(request, loc);
  if (failed(allocation))
    return failure();
  auto op = llvm::StringSwitch<std::optional<BarrierOp>>(barrier)
                .Case("gpu.barrier", BarrierOp::Gpu)
                .Case("ttg.barrier", BarrierOp::Ttg)
                .Case("none", BarrierOp::None)
                .Default(std::nullopt);
  if (!op)
    return emitError(loc) << "unknown barrier '" << barrier
                          << "'; use one of gpu.barrier, ttg.barrier, none";
  return ReplanOptions{std::move(*allocation), *op};
}

void triton::registerPasses() { registerSmemTritonPasses(); }
