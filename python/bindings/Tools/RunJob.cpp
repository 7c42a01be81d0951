//===- RunJob.cpp - Work with all of MLIR's dialects and passes -----------===//

#include "Tools.h"

#include "smem/Transforms/Passes.h"
#include "smem/Triton/Passes.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "llvm/Support/CrashRecoveryContext.h"

#include <mutex>

using namespace mlir;
using namespace smem;
using namespace smem::python;

static DialectRegistry getAllDialects() {
  DialectRegistry registry;
  triton::registerStandIns(registry);
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerAllGPUToLLVMIRTranslations(registry);
  smem::registerDialects(registry);
  return registry;
}

std::string
python::runJob(function_ref<json::Value(Job &, const ShouldStop &)> work) {
  static std::once_flag once;
  std::call_once(once, [] {
    registerAllPasses();
    smem::registerPasses();
    triton::registerPasses();
    llvm::CrashRecoveryContext::Enable();
  });
  std::string reply;
  runInterruptibly([&](const ShouldStop &shouldStop) {
    if (llvm::CrashRecoveryContext().RunSafely([&] {
          Job job(getAllDialects(), shouldStop);
          reply = job.finish(work(job, shouldStop));
        }))
      return;
    Job job(DialectRegistry(), nullptr);
    emitError(job.getUnknownLoc(), "a pass crashed on this input");
    reply = job.finish(nullptr);
  });
  return reply;
}
