//===- FunctionGraph.h - Who calls whom -------------------------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_FUNCTIONGRAPH_H
#define SMEM_ANALYSIS_FUNCTIONGRAPH_H

#include "smem/Analysis/FlowGraph.h"

#include <memory>

namespace smem {

struct Function {
  Operation *op;
  FlowGraph graph;
  /// Each once, in the order of their first calls.
  SmallVector<Function *, 2> callees;
  SmallVector<Operation *, 2> incomingCalls;
  /// The same for functions that are recursive together.
  unsigned component = 0;
  bool isRecursive = false;
  /// Only its own component calls it, so it has an arena and not a frame.
  bool isRoot = true;
  /// It or a callee has a buffer in the planned space.
  bool usesSpace = false;
  bool hasThreads = false;
  /// It is a root, and code outside the module may call it.
  bool hasUnknownCallers = false;
  std::optional<std::array<int64_t, 3>> blockSize;
  /// For a root: `Model::getLaunchedThreads`.
  std::optional<int64_t> launchedThreads;

  std::optional<int64_t> getThreads() const {
    if (!blockSize)
      return launchedThreads;
    return (*blockSize)[0] * (*blockSize)[1] * (*blockSize)[2];
  }
};

enum class AnalysisScope {
  /// All that is to be planned. A buffer that no arena can hold is an error.
  Module,
  /// The same for one kernel that calls nothing, whose plan the rest of its
  /// module cannot change.
  Kernel,
  /// One function, for a model that knows of no calls. Such a buffer is no
  /// error, so that the client can ask which buffers to leave out of its plan.
  Function,
};

/// The functions that a plan is about: kernels, roots that use the planned
/// space, and all that those call. Lowered ones are left out.
class FunctionGraph {
public:
  static FailureOr<FunctionGraph> build(Model &model, Operation *top,
                                        AnalysisScope scope);

  /// Groups of mutually recursive functions, callees first.
  ArrayRef<SmallVector<Function *, 1>> getComponents() const {
    return components;
  }
  SmallVector<const Function *> getRoots() const;
  /// Those of all components.
  SmallVector<const Function *> getCalleesFirst() const;
  SmallVector<const Function *> getInTextOrder() const;
  Function *lookup(Operation *function) const { return byOp.lookup(function); }

private:
  LogicalResult add(Model &model, Operation *function);
  LogicalResult collect(Model &model, Operation *top);
  void findComponents();
  LogicalResult keepPlanned(Model &model);

  std::vector<std::unique_ptr<Function>> functions;
  std::vector<SmallVector<Function *, 1>> components;
  DenseMap<Operation *, Function *> byOp;
};

/// `root`, and then all that it calls, directly or not.
SmallVector<Operation *> getReachedFunctions(const Function &root);

} // namespace smem

#endif // SMEM_ANALYSIS_FUNCTIONGRAPH_H
