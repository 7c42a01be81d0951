//===- Assertions.cpp - Have a check that fails end the run ---------------===//

#include "CheckBuilder.h"

#include "smem/Describe/Description.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace smem;
using namespace smem::execution;

std::string execution::addPlace(const report::Location &place,
                                StringRef message) {
  if (place.empty())
    return message.str();
  return llvm::formatv("{0}:{1}:{2}: {3}", place[0].file, place[0].line,
                       place[0].column, message);
}

static func::FuncOp declareHook(ModuleOp module, StringRef name,
                                TypeRange arguments, TypeRange results) {
  auto builder = OpBuilder::atBlockBegin(module.getBody());
  auto hook = func::FuncOp::create(builder, module.getLoc(), name,
                                   builder.getFunctionType(arguments, results));
  hook.setPrivate();
  return hook;
}

void execution::addMemoryChecks(ModuleOp module) {
  func::FuncOp hasStack = declareHook(module, hooks::kHasStack, {},
                                      IndexType::get(module.getContext()));
  for (Operation *op : jit::collectOps(module)) {
    CheckBuilder builder(op);
    auto requireNonzero = [&](Value value, StringRef message) {
      builder.require(
          builder.compare(arith::CmpIPredicate::ne, value, builder.getIndex(0)),
          message);
    };
    if (isa<CallOpInterface>(op)) {
      auto direct = dyn_cast<func::CallOp>(op);
      if (!direct || direct.getCallee() != host::kOverflowSymbol)
        requireNonzero(func::CallOp::create(builder, hasStack).getResult(0),
                       "calls are nested too deeply for this thread's stack");
    } else if (auto alloc = dyn_cast<memref::AllocOp>(op)) {
      builder.setInsertionPointAfter(op);
      requireNonzero(
          memref::ExtractAlignedPointerAsIndexOp::create(builder, alloc),
          kNoMemory);
    }
  }
}

void execution::replaceAssertions(ModuleOp module, CompiledModel &model) {
  func::FuncOp fail = declareHook(module, hooks::kFail,
                                  IndexType::get(module.getContext()), {});
  module.walk([&](cf::AssertOp check) {
    CheckBuilder builder(check);
    auto branch =
        scf::IfOp::create(builder, check.getArg(), /*withElseRegion=*/true);
    builder.setInsertionPointToStart(branch.elseBlock());
    func::CallOp::create(
        builder, fail,
        builder.getIndex(static_cast<int64_t>(model.messages.size())));
    model.messages.push_back(
        addPlace(describeLocation(builder.getLoc()), check.getMsg()));
    check.erase();
  });
}

void execution::markFailureAsFinal(ModuleOp module) {
  if (auto fail = module.lookupSymbol<LLVM::LLVMFuncOp>(hooks::kFail))
    fail.setPassthroughAttr(
        Builder(module).getStrArrayAttr({"cold", "noreturn", "nounwind"}));
}
