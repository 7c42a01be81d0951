//===- Lowering.h - Lower upstream ops to the LLVM dialect ------*- C++ -*-===//

#ifndef SMEM_JIT_LOWERING_H
#define SMEM_JIT_LOWERING_H

#include "smem/Dialect/Names.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/IR/BuiltinOps.h"

namespace smem::jit {

/// Loads the dialects that the steps below build ops of.
void loadDialects(mlir::MLIRContext *context);

/// The steps, in order. Stock patterns do the work.
LogicalResult expandLinalg(mlir::ModuleOp module);
void expandAffineAndVectors(mlir::ModuleOp module);
LogicalResult convertToLLVM(mlir::LLVMTypeConverter &converter,
                            mlir::ModuleOp module);

/// The ops in `root`, inner ones first. The IR may change while they are used.
SmallVector<Operation *> collectOps(Operation *root);
/// Starts the error for an op that cannot be compiled for the CPU.
mlir::InFlightDiagnostic emitCannotRun(Operation *op);

} // namespace smem::jit

#endif // SMEM_JIT_LOWERING_H
