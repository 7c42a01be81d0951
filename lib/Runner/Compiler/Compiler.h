//===- Compiler.h - From a kernel to host code ------------------*- C++ -*-===//
//
// The kernel becomes a function that one thread runs. What is particular to a
// GPU is rewritten into calls of the runtime, and stock patterns lower the
// rest. Memory is instrumented last, when only LLVM's few accesses are left.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_RUNNER_COMPILER_COMPILER_H
#define SMEM_LIB_RUNNER_COMPILER_COMPILER_H

#include "Compiler/Emitter.h"

#include "mlir/IR/IRMapping.h"

namespace llvm {
class DataLayout;
} // namespace llvm

namespace smem::runner {

struct CompiledKernel {
  /// Owns the code.
  std::shared_ptr<void> engine;
  KernelFunction function;
};

/// If the kernel has ops of a whole block, makes `copy` of `module` with those
/// lowered, and points `launch` into it. Their scratch becomes allocations.
LogicalResult expandBlockOps(mlir::ModuleOp module, Launch &launch,
                             mlir::OwningOpRef<mlir::ModuleOp> &copy);

/// A new module with the kernel, which takes no arguments, and its callees. Its
/// buffers and threads are the runtime's. Null after an error.
mlir::OwningOpRef<mlir::ModuleOp> extractKernel(Emitter &emitter,
                                                const RunOptions &options);
LogicalResult lowerToLLVM(Emitter &emitter, mlir::ModuleOp module);
/// Tells the runtime of the loops that end on the result of an atomic op.
void markSpins(Emitter &emitter, mlir::ModuleOp module);
FailureOr<CompiledKernel> compileToHost(Emitter &emitter,
                                        mlir::ModuleOp module);

//===--- Their parts ------------------------------------------------------===//

/// Looks at `op` and its types, but not at the ops in it.
LogicalResult checkSupported(Operation *op);
bool isSupportedType(Type type, Operation *scope);

/// The host's value for `parameter`, if a launch gives one, or else itself.
Value getPassed(const Launch &launch, Value parameter, unsigned position);
/// The host's memref, if `parameter` is a tensor map of one.
Value findMappedTensor(Value parameter);
/// Builds and maps a value for each of `parameters`, and for each result of
/// `hostOps`, which compute others from them.
LogicalResult makeArguments(Emitter &emitter, ValueRange parameters,
                            ArrayRef<Operation *> hostOps,
                            const RunOptions &options,
                            mlir::IRMapping &mapping);
/// Builds a buffer for each attribution of the kernel, and maps it.
void makeAttributions(Emitter &emitter, mlir::IRMapping &mapping);

/// Parallel loops with a mapping become loops over each thread's share.
void distributeLoops(Emitter &emitter, mlir::ModuleOp module);
bool isSupportedParallelLoop(Operation *op);
/// NVVM's and ROCDL's ids and sizes become those of `gpu`.
void rewriteRegisters(Emitter &emitter, mlir::ModuleOp module);
bool isSupportedRegister(Operation *op);
/// The ops on `!gpu.mma_matrix`.
void rewriteMatrices(Emitter &emitter, mlir::ModuleOp module);
bool isSupportedMatrixType(Type type);
/// Allocations, globals and the frames of calls.
LogicalResult rewriteBuffers(Emitter &emitter, mlir::ModuleOp module);
/// Ids, barriers, shuffles, reductions and concurrent regions.
void rewriteThreads(Emitter &emitter, mlir::ModuleOp module);
/// mbarriers, TMA and wgmma.
LogicalResult rewriteHopper(Emitter &emitter, mlir::ModuleOp module);
bool isSupportedHopperOp(Operation *op);
/// Other asynchronous copies.
void rewriteCopies(Emitter &emitter, mlir::ModuleOp module);

/// What LLVM's optimiser makes of a module in the LLVM dialect, with addresses
/// of the runtime in place of its globals. Null after an error.
mlir::OwningOpRef<mlir::ModuleOp>
optimizeKernel(Emitter &emitter, mlir::ModuleOp module,
               const llvm::DataLayout &layout);

/// Routes each access of a module in the LLVM dialect through the runtime, and
/// guards its loops and divisions.
LogicalResult instrument(Emitter &emitter, mlir::ModuleOp module,
                         const llvm::DataLayout &layout);

} // namespace smem::runner

#endif // SMEM_LIB_RUNNER_COMPILER_COMPILER_H
