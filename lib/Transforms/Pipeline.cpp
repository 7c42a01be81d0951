//===- Pipeline.cpp - Registration, and all passes in order ---------------===//

#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Model.h"
#include "smem/Transforms/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace smem;

namespace {
#define GEN_PASS_REGISTRATION
#include "smem/Transforms/Passes.h.inc"
} // namespace

void smem::registerDialects(DialectRegistry &registry) {
  registry.insert<gpu::GPUDialect, memref::MemRefDialect, SmemDialect>();
  registerUpstreamModels(registry);
}

void smem::buildPipeline(OpPassManager &manager,
                         const SmemAllocateOptions &options) {
  manager.addPass(createSmemAllocate(options));
  manager.addPass(createSmemInsertBarriers());
  manager.addPass(createSmemVerify());
  manager.addPass(createSmemLower());
}

/// The options are those of the first pass, which parses them itself.
static LogicalResult
buildFromText(OpPassManager &manager, StringRef options,
              function_ref<LogicalResult(const Twine &)> reportError) {
  size_t first = manager.size();
  buildPipeline(manager);
  return std::next(manager.begin(), static_cast<ptrdiff_t>(first))
      ->initializeOptions(options, reportError);
}

void smem::registerPasses() {
  registerSmemPasses();
  registerPassPipeline(
      "smem-pipeline",
      "Allocate, insert barriers, verify and lower; takes the options of "
      "smem-allocate",
      buildFromText,
      [](function_ref<void(const mlir::detail::PassOptions &)> describe) {
        describe(mlir::detail::PassOptions());
      });
}
