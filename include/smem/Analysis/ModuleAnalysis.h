//===- ModuleAnalysis.h - What a module does to buffers ---------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_MODULEANALYSIS_H
#define SMEM_ANALYSIS_MODULEANALYSIS_H

#include "smem/Analysis/BufferUses.h"
#include "smem/Analysis/Divergence.h"

namespace smem {

/// All that is known about one function before any buffer has an offset.
struct FunctionAnalysis {
  Model &model;
  const Function &function;
  const FlowGraph &graph;
  const Divergence &divergence;
  Zones zones;
  BufferUses uses;
};

/// The first step of every pass. It holds while the IR stays as it is, apart
/// from the attributes of a plan.
class ModuleAnalysis {
public:
  /// Null after an error.
  static std::unique_ptr<ModuleAnalysis> build(Model &model, Operation *top);

  Model &getModel() const { return model; }
  const FunctionGraph &getFunctions() const { return functions; }
  const FunctionAnalysis &get(const Function &function) const {
    return *analyses.at(&function);
  }
  /// Whether any access is made by the copy engine or the tensor cores.
  bool usesAsyncProxy() const { return hasProxyAccess; }

private:
  ModuleAnalysis(Model &model, FunctionGraph functions);
  const Site *getGlobalSite(Operation *global);
  LogicalResult analyze(const Function &function);
  LogicalResult analyze(ArrayRef<Function *> component);
  bool markPlannedParameters(const Function &caller);

  Model &model;
  FunctionGraph functions;
  Divergence divergence;
  DenseMap<const Function *, std::unique_ptr<FunctionAnalysis>> analyses;
  DenseMap<Operation *, std::unique_ptr<Site>> globals;
  size_t numPassedDown = 0;
  bool hasProxyAccess = false;
};

} // namespace smem

#endif // SMEM_ANALYSIS_MODULEANALYSIS_H
