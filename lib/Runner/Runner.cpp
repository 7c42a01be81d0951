//===- Runner.cpp - Compile a kernel and run its blocks -------------------===//

#include "smem/Runner/Runner.h"

#include "Compiler/Compiler.h"

#include "llvm/Support/CrashRecoveryContext.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

static FailureOr<CompiledKernel> compile(ModuleOp source, Launch launch,
                                         const RunOptions &options,
                                         Program &program) {
  jit::loadDialects(source.getContext());
  OwningOpRef<ModuleOp> expanded;
  if (failed(expandBlockOps(source, launch, expanded)))
    return failure();
  Emitter emitter(launch, program);
  OwningOpRef<ModuleOp> module = extractKernel(emitter, options);
  if (!module || failed(lowerToLLVM(emitter, *module)))
    return failure();
  markSpins(emitter, *module);
  return compileToHost(emitter, *module);
}

RunResult smem::runKernel(ModuleOp module, const RunOptions &options) {
  FailureOr<Launch> launch = findLaunch(module, options);
  if (failed(launch))
    return {};

  // Stock lowerings assume more than the verifiers check. This only has an
  // effect in a process that has enabled crash recovery.
  Program program;
  FailureOr<CompiledKernel> kernel = failure();
  if (!llvm::CrashRecoveryContext().RunSafely(
          [&] { kernel = compile(module, *launch, options, program); }))
    emitError(launch->kernel->getLoc(), "compiling this kernel crashed");
  if (failed(kernel))
    return {};

  RunResult result = runGrid(program, *launch, options, kernel->function);
  if (result.verdict == Verdict::Clean)
    for (Program::Global &global : program.arrays)
      if (global.argument)
        result.arrays.emplace(*global.argument, std::move(global.array));
  return result;
}
