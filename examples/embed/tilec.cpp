//===- tilec.cpp - A small compiler that embeds smem ----------------------===//
//
// Usage: tilec FILE [--query]
//
// Prints upstream IR, or with --query what the plan would be. Exits with 2 if a
// kernel does not fit, and with 1 for any other failure.
//
//===----------------------------------------------------------------------===//

#include "Tile.h"

#include "smem/Analysis/AllocationAnalysis.h"
#include "smem/Transforms/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

static constexpr const char *kTargetName = "tile-gpu";

/// Like sm_80, with far less memory.
static smem::Target makeTarget() {
  smem::Target target = *smem::lookupTarget("sm_80");
  target.name = kTargetName;
  target.bytesPerProcessor = 4096;
  target.bytesPerBlock = target.staticBytesPerBlock = 1024;
  target.reservedBytesPerBlock = 0;
  return target;
}

static int query(ModuleOp module) {
  smem::AllocationAnalysis plan(module, {smem::lookupTarget(kTargetName)});
  if (!plan.isValid())
    return 1;
  module.walk([&](gpu::GPUFuncOp kernel) {
    llvm::outs() << kernel.getName() << ": " << plan.getFrameSize(kernel)
                 << " bytes\n";
    for (const smem::PlacedBuffer &buffer : plan.getBuffersIn(kernel)) {
      Operation *op = buffer.site->op;
      llvm::outs() << op->getName() << ": " << buffer.size << " bytes at "
                   << buffer.offset << ", with "
                   << plan.getLiveBuffers(op).size() << " live\n";
    }
  });
  return plan.fits() ? 0 : 2;
}

static int compile(ModuleOp module) {
  int status = 1;
  // Returning a failure passes the diagnostic on, to be printed.
  ScopedDiagnosticHandler handler(module.getContext(), [&](Diagnostic &found) {
    if (smem::DoesNotFit::read(found))
      status = 2;
    return failure();
  });
  smem::SmemAllocateOptions options;
  options.target = kTargetName;
  PassManager manager(module.getContext());
  smem::buildPipeline(manager, options);
  if (failed(manager.run(module)))
    return status;
  tile::lowerCopies(module);
  llvm::outs() << module << "\n";
  return 0;
}

int main(int argc, char **argv) {
  if (argc != 2 && (argc != 3 || StringRef(argv[2]) != "--query")) {
    llvm::errs() << "usage: tilec FILE [--query]\n";
    return 1;
  }
  if (std::optional<std::string> error = smem::registerTarget(makeTarget())) {
    llvm::errs() << *error << "\n";
    return 1;
  }
  DialectRegistry registry;
  smem::registerDialects(registry);
  registry.insert<nvgpu::NVGPUDialect, tile::TileDialect>();
  MLIRContext context(registry);
  context.getOrLoadDialect("nvgpu");
  smem::setScratchCallbacks(context, tile::getScratchCallbacks());

  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler printer(sources, &context);
  auto module = parseSourceFile<ModuleOp>(argv[1], sources, &context);
  if (!module)
    return 1;
  return argc == 3 ? query(*module) : compile(*module);
}
