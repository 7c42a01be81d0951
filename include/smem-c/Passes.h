//===- Passes.h - The C interface of the dialect and passes -------*- C -*-===//

#ifndef SMEM_C_PASSES_H
#define SMEM_C_PASSES_H

#include "mlir-c/Diagnostics.h"
#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The dialect comes with the models of upstream ops.
MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Smem, smem);

/// Makes all passes, and `smem-pipeline`, known to `mlirParsePassPipeline`.
void smemRegisterPasses(void);

/// For `smem-triton-replan` in a context that lacks Triton's own dialects.
void smemInsertTritonStandIns(MlirDialectRegistry registry);

/// Whether `diagnostic` says that a kernel does not fit. If so, sets those of
/// `needed` and `limit` that are not null.
bool smemDiagnosticIsDoesNotFit(MlirDiagnostic diagnostic, int64_t *needed,
                                int64_t *limit);

#ifdef __cplusplus
}
#endif

#endif // SMEM_C_PASSES_H
