//===- ModuleAnalysis.h - What a module does to buffers ---------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_MODULEANALYSIS_H
#define SMEM_ANALYSIS_MODULEANALYSIS_H

#include "smem/Analysis/BufferUses.h"
#include "smem/Analysis/ConsumerStaging.h"
#include "smem/Analysis/Uniformity.h"
#include "smem/Models/Indices.h"

namespace smem {

class ModuleAnalysis;

/// All that is known about one function before any buffer has an offset.
struct FunctionAnalysis {
  const ModuleAnalysis &module;
  Model &model;
  const Function &function;
  const FlowGraph &graph;
  const UniformityInfo &uniformity;
  DivergentRegions divergent;
  BufferUses uses;
  SmallVector<ConsumerStaging, 0> stagings;
  /// For the analyses that need no warp size.
  mutable Indices indices{function.hasThreads, function.blockSize};

  /// Whether a staging orders all accesses to one buffer before the other's.
  bool isStaged(unsigned a, unsigned b) const {
    return llvm::any_of(stagings, [&](const ConsumerStaging &staging) {
      return staging.passes(a, b) || staging.passes(b, a);
    });
  }
};

/// The entry point to all analyses, for kernels, Triton, host functions and
/// scratchpads, which differ in their `Model`. It holds while the IR stays as
/// it is, apart from the attributes of a plan. `Interference` and
/// `HazardAnalysis` build on it.
class ModuleAnalysis {
public:
  /// `top` is a module, or in the other scopes a function. Null
  /// after an error. `addsWaits` says that the client can add missing waits,
  /// and named barriers.
  static std::unique_ptr<ModuleAnalysis>
  build(Model &model, Operation *top,
        AnalysisScope scope = AnalysisScope::Module, bool addsWaits = true);

  Model &getModel() const { return model; }
  AnalysisScope getScope() const { return scope; }
  const FunctionGraph &getFunctions() const { return functions; }
  const FunctionAnalysis &get(const Function &function) const {
    return *analyses.at(&function);
  }
  const FunctionAnalysis &get(Operation *function) const {
    return get(*functions.lookup(function));
  }
  /// Whether any access is made by the copy engine or the tensor cores.
  bool usesAsyncProxy() const { return hasProxyAccess; }
  /// Whether an unknown op takes a buffer, and so may use TMA on some targets.
  bool dependsOnTarget() const { return hasUnknownAccess; }
  bool addsWaits() const { return canAddWaits; }
  /// One site for all functions. Null after an error.
  const Site *getGlobalSite(Operation *global);

private:
  ModuleAnalysis(Model &model, FunctionGraph functions, AnalysisScope scope);
  LogicalResult analyze(const Function &function);
  LogicalResult analyze(ArrayRef<Function *> component);
  bool markPlannedParameters(const Function &caller);

  Model &model;
  AnalysisScope scope;
  FunctionGraph functions;
  UniformityInfo uniformity;
  DenseMap<const Function *, std::unique_ptr<FunctionAnalysis>> analyses;
  DenseMap<Operation *, std::unique_ptr<Site>> globals;
  size_t numPassedDown = 0;
  bool canAddWaits = false;
  bool hasProxyAccess = false;
  bool hasUnknownAccess = false;
};

} // namespace smem

#endif // SMEM_ANALYSIS_MODULEANALYSIS_H
