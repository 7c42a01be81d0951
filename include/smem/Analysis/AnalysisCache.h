//===- AnalysisCache.h - One analysis for several passes --------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_ANALYSISCACHE_H
#define SMEM_ANALYSIS_ANALYSISCACHE_H

#include "smem/Analysis/ModuleAnalysis.h"
#include "smem/Models/Plan.h"

namespace smem {

/// Passes get this from `getAnalysis`, and preserve it if they add no op. So
/// `smem-pipeline` analyses a module once, and again only if it has added a
/// barrier, or if the target that it has recorded bears on an unknown op.
class AnalysisCache {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AnalysisCache)

  explicit AnalysisCache(Operation *top) : top(top) {}

  /// Null after an error. The result lasts until another one is made.
  const ModuleAnalysis *get(Attribute space) {
    if (!isReusable() || model->getSpace() != space)
      analyze(std::make_unique<Model>(space));
    return analysis.get();
  }

  /// The same without the barriers of an earlier plan, for a client that goes
  /// on to record a new one.
  const ModuleAnalysis *getForPlanning(Attribute space) {
    auto authors = std::make_unique<AuthorsModel>(space);
    const bool &hidesBarriers = authors->hidesBarriers;
    analyze(std::move(authors));
    isStale = hidesBarriers || (analysis && analysis->dependsOnTarget());
    return analysis.get();
  }

  bool isReusable() const { return analysis && !isStale; }
  void invalidate() { isStale = true; }

private:
  void analyze(std::unique_ptr<Model> newModel) {
    analysis.reset();
    model = std::move(newModel);
    analysis = ModuleAnalysis::build(*model, top);
    isStale = false;
  }

  Operation *top;
  std::unique_ptr<Model> model;
  std::unique_ptr<ModuleAnalysis> analysis;
  bool isStale = false;
};

} // namespace smem

#endif // SMEM_ANALYSIS_ANALYSISCACHE_H
