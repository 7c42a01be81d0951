//===- Constants.h - The weights of a model ---------------------*- C++ -*-===//

#ifndef SMEM_LIB_EXECUTION_CONSTANTS_H
#define SMEM_LIB_EXECUTION_CONSTANTS_H

#include "CompiledModel.h"

#include "smem/Jit/Host.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace smem::execution {

/// The elements of a constant, if the IR has them all as they lie in memory.
std::optional<ArrayRef<char>> getRawElements(mlir::memref::GlobalOp global);

/// Drops unused constants, and moves the large ones into `model`, since LLVM
/// would emit them an element at a time. Returns where those are now.
FailureOr<SmallVector<jit::HostSymbol>> takeConstants(mlir::ModuleOp module,
                                                      CompiledModel &model);

} // namespace smem::execution

#endif // SMEM_LIB_EXECUTION_CONSTANTS_H
