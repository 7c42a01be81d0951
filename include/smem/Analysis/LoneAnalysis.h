//===- LoneAnalysis.h - One function, without a plan in view ----*- C++ -*-===//

#ifndef SMEM_ANALYSIS_LONEANALYSIS_H
#define SMEM_ANALYSIS_LONEANALYSIS_H

#include "smem/Analysis/ModuleAnalysis.h"

#include "llvm/ADT/BitVector.h"

namespace smem {

/// For a model that knows of no calls. Unlike `ModuleAnalysis` it accepts
/// buffers that no arena could hold, so it can tell which those are.
class LoneAnalysis {
public:
  /// Null after an error.
  static std::unique_ptr<LoneAnalysis> build(Model &model, Operation *function);

  const FunctionAnalysis &get() const { return analysis; }

private:
  LoneAnalysis(Model &model, Operation *op, FunctionGraph graph);

  FunctionGraph functions;
  Divergence divergence;
  FunctionAnalysis analysis;
  DenseMap<Operation *, std::unique_ptr<Site>> globals;
};

/// Whether an earlier instance may be needed where `buffer` is made again.
llvm::BitVector findDoubledBuffers(const FunctionAnalysis &analysis);

/// Whether several runs of `op` may be under way at once.
bool isInParallelRegion(const Model &model, Operation *op);

} // namespace smem

#endif // SMEM_ANALYSIS_LONEANALYSIS_H
