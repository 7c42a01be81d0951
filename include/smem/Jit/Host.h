//===- Host.h - Compile for the CPU that we run on --------------*- C++ -*-===//

#ifndef SMEM_JIT_HOST_H
#define SMEM_JIT_HOST_H

#include "smem/Dialect/Names.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/ExecutionEngine/Orc/Mangling.h"

namespace smem::jit {

llvm::Expected<llvm::orc::JITTargetMachineBuilder>
describeHost(llvm::CodeGenOptLevel level);

struct CompiledCode {
  std::shared_ptr<void> engine;
  /// Takes a pointer to each argument, and then to the result.
  void (*entry)(void **);
};
using HostSymbol = std::pair<StringRef, void *>;

/// `symbols`, and the helpers that LLVM's own code calls.
llvm::orc::SymbolMap getSymbols(llvm::orc::MangleAndInterner mangle,
                                ArrayRef<HostSymbol> symbols);

/// Functions whose names start with `kept` are not inlined.
FailureOr<CompiledCode> compileOptimized(mlir::ModuleOp module, StringRef entry,
                                         StringRef kept,
                                         ArrayRef<HostSymbol> symbols);

} // namespace smem::jit

#endif // SMEM_JIT_HOST_H
