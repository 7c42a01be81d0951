//===- AssignSpaces.cpp - The smem-assign-spaces pass ---------------------===//

#include "Allocate.h"

#include "smem/Models/Linkage.h"
#include "smem/Models/Spaces.h"
#include "smem/Planner/Request.h"
#include "smem/Transforms/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Pass/PassManager.h"

namespace smem {
#define GEN_PASS_DEF_SMEMASSIGNSPACES
#include "smem/Transforms/Passes.h.inc"
} // namespace smem

using namespace mlir;
using namespace smem;

namespace {

struct AssignSpacesPass : smem::impl::SmemAssignSpacesBase<AssignSpacesPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    insertBlockOpDialects(registry);
    registerUpstreamModels(registry);
  }

  InFlightDiagnostic refuse() { return emitError(getOperation()->getLoc()); }

  FailureOr<spaces::Machine> readMachine(bool isGpu) {
    auto chosen =
        spaces::Machine::getPreset(!machine.empty() ? machine.getValue()
                                   : isGpu          ? "gpu"
                                                    : "npu");
    if (!chosen)
      return refuse() << "unknown machine '" << machine.getValue()
                      << "'; use one of npu, dsp, gpu";
    constexpr double kLeast = 1e-3;
    constexpr double kMost = 1e9;
    for (auto [option, field] :
         {std::pair(&computeRate, &chosen->computeRate),
          std::pair(&slowBandwidth, &chosen->slowBandwidth),
          std::pair(&fastBandwidth, &chosen->fastBandwidth)}) {
      *field =
          *option == 0 && !option->hasValue() ? *field : option->getValue();
      if (!(*field >= kLeast && *field <= kMost))
        return refuse() << option->getArgStr() << " must be from 0.001 to 10^9";
    }
    if (copyLatency != -1)
      chosen->copyLatency = copyLatency;
    if (!(chosen->copyLatency >= 0 && chosen->copyLatency <= kMost))
      return refuse() << "copy-latency must be from 0 to 10^9";
    return *chosen;
  }

  FailureOr<spaces::Options> readMoves(bool isGpu) {
    FailureOr<spaces::Machine> chosen = readMachine(isGpu);
    if (failed(chosen))
      return failure();
    if (strategy != "auto" && strategy != "pin")
      return refuse() << "unknown strategy '" << strategy.getValue()
                      << "'; use auto or pin";
    spaces::Options moves{*chosen,
                          strategy == "pin" ? spaces::Strategy::Pin
                                            : spaces::Strategy::Auto,
                          effort,
                          leastOverlap,
                          preferredOverlap,
                          greatestOverlap,
                          leastUse,
                          maxPrefetches,
                          maxEvictions,
                          fifo,
                          slices,
                          repack,
                          windows,
                          keepWeights,
                          loops,
                          split,
                          replaceCopies};
    if (!(leastOverlap >= 0 && leastOverlap <= greatestOverlap &&
          preferredOverlap >= 0))
      return refuse()
             << "overlaps cannot be negative, nor the least above the greatest";
    moves.preferredOverlap =
        std::clamp<double>(preferredOverlap, leastOverlap, greatestOverlap);
    if (!(leastUse >= 0))
      return refuse() << "least-use cannot be negative";
    return moves;
  }

  LogicalResult run() {
    Operation *top = getOperation();
    FailureOr<AllocationOptions> options =
        readOptions({target, capacity}, top->getLoc());
    if (failed(options))
      return failure();
    bool isForKernels =
        !target.empty() ||
        containsOp(top, llvm::IsaPred<gpu::LaunchOp, gpu::GPUModuleOp>);
    Attribute fast = readSpace(!space.empty() ? StringRef(space)
                               : isForKernels ? "workgroup"
                                              : "1",
                               top->getLoc());
    if (!fast || failed(checkPlannable(top, *options, fast)))
      return failure();
    if (fast == canonicalizeSpace(top->getContext(), nullptr) ||
        isPrivateSpace(fast))
      return refuse()
             << "the fast memory cannot be the default or the private space";
    FailureOr<spaces::Options> moves = readMoves(isWorkgroupSpace(fast));
    if (failed(moves) ||
        failed(allocateModule(top, fast, *options, target, &*moves)))
      return failure();
    if (!isWorkgroupSpace(fast))
      return success();
    OpPassManager barriers(top->getName());
    barriers.addPass(createSmemInsertBarriers());
    return runPipeline(barriers, top);
  }

  void runOnOperation() override {
    if (failed(run()))
      signalPassFailure();
  }
};

} // namespace
