//===- Passes.h - The passes of the pipeline --------------------*- C++ -*-===//
//
// The passes run on any op that holds functions, usually a `builtin.module`.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_TRANSFORMS_PASSES_H
#define SMEM_TRANSFORMS_PASSES_H

#include "smem/Report/Report.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace smem {

#define GEN_PASS_DECL
#include "smem/Transforms/Passes.h.inc"

/// Adds the dialect, and the models of upstream ops, to `registry`.
void registerDialects(mlir::DialectRegistry &registry);

/// Makes the passes and `smem-pipeline` known to pipeline parsers.
void registerPasses();

/// Appends allocation, barrier insertion, verification and lowering.
void buildPipeline(mlir::OpPassManager &manager,
                   const SmemAllocateOptions &options = {});

/// What `smem-report` writes, before it has quoted any source. The format and
/// the output are not looked at. An empty `space` stands for those that have a
/// plan, or else the workgroup space.
mlir::FailureOr<report::Report>
describeModule(mlir::Operation *top, const SmemReportOptions &given = {});

/// Has `smem-report` refuse to replace this file, as a tool does for its input
/// and output. Call it before any pass runs.
void reserveFile(std::string path);

} // namespace smem

#endif // SMEM_TRANSFORMS_PASSES_H
