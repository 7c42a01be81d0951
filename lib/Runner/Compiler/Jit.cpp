//===- Jit.cpp - Turn the LLVM dialect into host code, quickly ------------===//

#include "Compiler/Compiler.h"

#include "smem/Jit/Host.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/CFG.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace mlir;
using namespace smem;
using namespace smem::jit;
using namespace smem::runner;

/// Takes memref descriptors apart. Fast instruction selection gives up on a
/// block that builds an aggregate, and the fallback is many times slower.
static void removeAggregates(llvm::Function &function) {
  llvm::removeUnreachableBlocks(function);
  llvm::SimplifyQuery query(function.getDataLayout());
  llvm::ReversePostOrderTraversal<llvm::Function *> blocks(&function);
  for (llvm::BasicBlock *block : blocks)
    for (llvm::Instruction &instruction : *block)
      if (llvm::Value *simpler = simplifyInstruction(&instruction, query))
        instruction.replaceAllUsesWith(simpler);
  for (llvm::BasicBlock *block : llvm::reverse(blocks))
    for (llvm::Instruction &instruction :
         llvm::make_early_inc_range(llvm::reverse(*block)))
      if (llvm::isInstructionTriviallyDead(&instruction))
        instruction.eraseFromParent();
}

/// Without optimisation, each value may get a stack slot of its own.
static uint64_t estimateFrame(llvm::Function &function) {
  const llvm::DataLayout &layout = function.getDataLayout();
  uint64_t bytes = 0;
  for (llvm::BasicBlock &block : function)
    for (llvm::Instruction &instruction : block)
      if (instruction.getType()->isSized() && !instruction.use_empty())
        bytes += llvm::alignTo(
            layout.getTypeAllocSize(instruction.getType()).getFixedValue(), 8);
  return bytes;
}

static llvm::Error prepare(llvm::Module &module) {
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    removeAggregates(function);
    if (estimateFrame(function) > kMaxFrameBytes)
      return llvm::createStringError(
          "the values of one function are over the limit of 1 MiB");
  }
  return llvm::Error::success();
}

FailureOr<CompiledKernel> runner::compileToHost(Emitter &emitter,
                                                ModuleOp module) {
  auto refuse = [&](llvm::Error error) -> LogicalResult {
    return emitError(module.getLoc()) << "cannot compile this kernel: "
                                      << llvm::toString(std::move(error));
  };
  auto host = describeHost(llvm::CodeGenOptLevel::None);
  if (!host)
    return refuse(host.takeError());
  llvm::Expected<llvm::DataLayout> layout =
      host->getDefaultDataLayoutForTarget();
  if (!layout)
    return refuse(layout.takeError());
  OwningOpRef<ModuleOp> optimized;
  if (emitter.launch.isOptimized) {
    optimized = optimizeKernel(emitter, module, *layout);
    module = *optimized;
  }
  if (!module || failed(instrument(emitter, module, *layout)))
    return failure();

  auto context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> code =
      translateModuleToLLVMIR(module, *context);
  if (!code)
    return failure();
  code->setDataLayout(*layout);
  if (llvm::Error error = prepare(*code))
    return refuse(std::move(error));

  // MLIR's engine would also compile wrappers and support for destructors, and
  // in a code model whose calls fast instruction selection cannot make.
  auto engine = llvm::orc::LLJITBuilder()
                    .setJITTargetMachineBuilder(std::move(*host))
                    .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                    .create();
  if (!engine)
    return refuse(engine.takeError());
  llvm::orc::SymbolMap symbols = getSymbols(
      {(*engine)->getExecutionSession(), (*engine)->getDataLayout()},
      HostSymbol(kRuntimeSymbol, reinterpret_cast<void *>(&callRuntime)));
  if (llvm::Error error = (*engine)->getMainJITDylib().define(
          llvm::orc::absoluteSymbols(std::move(symbols))))
    return refuse(std::move(error));
  if (llvm::Error error =
          (*engine)->addIRModule({std::move(code), std::move(context)}))
    return refuse(std::move(error));
  llvm::Expected<llvm::orc::ExecutorAddr> entry =
      (*engine)->lookup(kKernelSymbol);
  if (!entry)
    return refuse(entry.takeError());
  return CompiledKernel{std::move(*engine), entry->toPtr<KernelFunction>()};
}
