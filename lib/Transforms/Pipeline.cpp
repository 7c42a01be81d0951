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

static void addPasses(OpPassManager &manager, std::unique_ptr<Pass> allocate) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  allocate->printAsTextualPipeline(stream);
  StringRef options = StringRef(text).split('{').second.drop_back();
  manager.addPass(std::move(allocate));
  manager.addPass(createSmemInsertBarriers());
  manager.addPass(createSmemVerify({options.str()}));
  manager.addPass(createSmemLower());
}

void smem::buildPipeline(OpPassManager &manager,
                         const SmemAllocateOptions &options) {
  addPasses(manager, createSmemAllocate(options));
}

/// The options are those of the first pass, which parses them itself.
static LogicalResult
buildFromText(OpPassManager &manager, StringRef options,
              function_ref<LogicalResult(const Twine &)> reportError) {
  std::unique_ptr<Pass> allocate = createSmemAllocate();
  if (failed(allocate->initializeOptions(options, reportError)))
    return failure();
  addPasses(manager, std::move(allocate));
  return success();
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
