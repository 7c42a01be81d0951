//===- Passes.h - The pass for Triton's IR ----------------------*- C++ -*-===//

#ifndef SMEM_TRITON_PASSES_H
#define SMEM_TRITON_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace smem::triton {

#define GEN_PASS_DECL
#include "smem/Triton/Passes.h.inc"

/// Adds stand-ins for Triton's dialects. They accept any op, and keep types and
/// attributes as text with the aliases in them spelt out.
void registerStandIns(mlir::DialectRegistry &registry);

/// Adds stand-ins for the upstream dialects whose attributes hold aliases, for
/// a context that is to have no real dialect.
void registerUpstreamStandIns(mlir::DialectRegistry &registry);

void registerPasses();

} // namespace smem::triton

#endif // SMEM_TRITON_PASSES_H
