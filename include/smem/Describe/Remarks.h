//===- Remarks.h - What the passes tell about their work --------*- C++ -*-===//

#ifndef SMEM_DESCRIBE_REMARKS_H
#define SMEM_DESCRIBE_REMARKS_H

#include "smem/Dialect/Names.h"

#include "mlir/IR/Remarks.h"
#include "llvm/ADT/Statistic.h"

namespace smem {

using RemarkKind = mlir::remark::RemarkKind;
using Metric = std::pair<StringRef, int64_t>;

/// Gives the context's remark engine, if it has one, a remark in the category
/// `smem`. Unlike the engine, this may be called from several threads.
/// `name` must be a literal.
void addRemark(RemarkKind kind, const char *name, Location loc,
               Operation *function, StringRef message,
               ArrayRef<Metric> metrics = {});

/// Whether the engine's filters let through a remark of `kind`.
bool isRemarkWanted(RemarkKind kind, Location loc);

/// Sums over the process. `mlir::Pass::Statistic` counts nothing in a release
/// build of MLIR, and its layout there differs from what a debug build of a
/// pass expects, so these are LLVM's kind that is always on.
namespace statistics {
using Counter = llvm::TrackingStatistic;
extern Counter kernels, kernelsProvenLeast, buffers, arenaBytes, bufferBytes,
    barriers, fences, modulesVerified, functionsLowered, tritonModules,
    tritonBytesSaved, tritonBarriers;

/// Those of one pass come together. Their debug type is the pass's argument.
ArrayRef<const Counter *> getAll();
} // namespace statistics

} // namespace smem

#endif // SMEM_DESCRIBE_REMARKS_H
