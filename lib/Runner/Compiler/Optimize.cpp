//===- Optimize.cpp - Take a kernel through LLVM's optimiser --------------===//
//
// Instrumented code hides its accesses from the optimiser, and with them what a
// wrong promise does: two globals for the same bytes, or an assumption that is
// false. So here the optimiser comes first, and sees plain accesses to globals.
// What it leaves is read back, and instrumented like any other kernel.
//
//===----------------------------------------------------------------------===//

#include "Compiler/Compiler.h"

#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/ExecutionEngine/OptUtils.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMIRToLLVMTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/LowerMemIntrinsics.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

/// The two halves of an atomic op must stay as they are. Unlike an ordering,
/// `volatile` leaves the optimiser free to move other accesses past them.
static void pinAtomics(ModuleOp module) {
  module.walk([](Operation *op) {
    if (isa<LLVM::LoadOp, LLVM::StoreOp>(op) && isAtomic(op->getLoc()))
      op->setAttr("volatile_", UnitAttr::get(op->getContext()));
  });
}

/// What the op behind `hook` does to memory on a GPU.
static llvm::MemoryEffects getHookEffects(Hook hook) {
  switch (hook) {
  case Hook::ThreadId:
  case Hook::BlockId:
  case Hook::Hide:
    return llvm::MemoryEffects::none();
  case Hook::Check:
  case Hook::Call:
  case Hook::Return:
  case Hook::AllocateShared:
  case Hook::AllocatePrivate:
  case Hook::AllocateOnStack:
  case Hook::Exchange:
  case Hook::Peek:
    return llvm::MemoryEffects::inaccessibleMemOnly();
  default:
    return llvm::MemoryEffects::unknown();
  }
}

static void describeFunction(llvm::Function &function, const Program &program) {
  if (function.getName() != kKernelSymbol)
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
  // There is no library to call, and no memory for tables of constants.
  function.addFnAttr("no-builtins");
  function.addFnAttr("no-jump-tables", "true");
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    auto *call = dyn_cast<llvm::CallInst>(&instruction);
    if (!call || call->getCalledOperand()->getName() != kRuntimeSymbol)
      continue;
    auto *point = cast<llvm::ConstantInt>(call->getArgOperand(0));
    Hook hook = program.points[point->getZExtValue()].hook;
    call->setMemoryEffects(getHookEffects(hook));
    call->setDoesNotThrow();
    if (hook != Hook::Check)
      call->addFnAttr(llvm::Attribute::WillReturn);
  }
}

/// Leaves only the loads and stores that can be instrumented.
static void removeIntrinsics(llvm::Function &function) {
  SmallVector<llvm::IntrinsicInst *> calls;
  for (llvm::Instruction &instruction : llvm::instructions(function))
    if (auto *call = dyn_cast<llvm::IntrinsicInst>(&instruction))
      calls.push_back(call);
  llvm::TargetTransformInfo target(function.getDataLayout());
  for (llvm::IntrinsicInst *call : calls) {
    bool isDone = true;
    if (auto *fill = dyn_cast<llvm::MemSetInst>(call))
      llvm::expandMemSetAsLoop(fill);
    else if (auto *copy = dyn_cast<llvm::MemCpyInst>(call))
      llvm::expandMemCpyAsLoop(copy, target);
    else if (auto *move = dyn_cast<llvm::MemMoveInst>(call))
      isDone = llvm::expandMemMoveAsLoop(move, target);
    else
      isDone = call->isAssumeLikeIntrinsic() && call->use_empty();
    if (isDone)
      call->eraseFromParent();
  }
}

/// The source's locations are lost, but for those that points have.
static void restore(Emitter &emitter, ModuleOp module, Location loc) {
  for (Operation *op : collectOps(module)) {
    op->setLoc(op->hasAttr("volatile_") ? markAtomic(loc) : loc);
    if (auto global = dyn_cast<LLVM::GlobalOp>(op);
        global && emitter.objects.contains(global.getSymNameAttr()))
      global.erase();
    else if (auto use = dyn_cast<LLVM::AddressOfOp>(op)) {
      auto *object = emitter.objects.find(use.getGlobalNameAttr().getAttr());
      if (object == emitter.objects.end())
        continue;
      emitter.moveTo(op);
      replace(op,
              emitter.fromWord(emitter.resolve(object->second), use.getType()));
    }
  }
  if (!module.lookupSymbol(kRuntimeSymbol)) {
    emitter.setInsertionPointToStart(module.getBody());
    emitter.declareRuntime();
  }
}

OwningOpRef<ModuleOp> runner::optimizeKernel(Emitter &emitter, ModuleOp module,
                                             const llvm::DataLayout &layout) {
  pinAtomics(module);
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> code =
      translateModuleToLLVMIR(module, llvmContext);
  if (!code)
    return nullptr;
  code->setDataLayout(layout);
  for (llvm::Function &function : *code)
    if (!function.isDeclaration())
      describeFunction(function, emitter.program);
  auto optimize = makeOptimizingTransformer(/*optLevel=*/3, /*sizeLevel=*/0,
                                            /*targetMachine=*/nullptr);
  if (llvm::Error error = optimize(code.get())) {
    emitError(module.getLoc())
        << "cannot optimise this kernel: " << llvm::toString(std::move(error));
    return nullptr;
  }
  for (llvm::Function &function : *code)
    removeIntrinsics(function);

  MLIRContext *context = module.getContext();
  context->loadDialect<DLTIDialect>();
  registerLLVMDialectImport(*context);
  OwningOpRef<ModuleOp> result = translateLLVMIRToModule(
      std::move(code), context, /*emitExpensiveWarnings=*/false,
      /*dropDICompositeTypeElements=*/false, /*loadAllDialects=*/false);
  if (result)
    restore(emitter, *result, module.getLoc());
  return result;
}
