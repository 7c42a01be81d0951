//===- BlockShapes.cpp - Do launches suit the layouts? --------------------===//

#include "smem/Planner/BlockShapes.h"

#include "smem/Analysis/RecordedPlan.h"
#include "smem/Dialect/BlockShape.h"
#include "smem/Models/Scratch.h"
#include "smem/Models/Targets.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace smem;

namespace {

/// What one function has of these ops.
struct Needs {
  SmallVector<BlockOpInterface, 0> ops;
  /// One that involves all threads, here or in a callee.
  Operation *example = nullptr;
};

} // namespace

static bool needsWholeBlock(Operation *op) {
  return isa<BlockOpInterface>(op) ||
         (op->getName().getStringRef() == "gpu.all_reduce" &&
          !getScratch(op).empty());
}

static LogicalResult checkRoot(const ModuleAnalysis &module,
                               const Function &root, const Target *target,
                               const DenseMap<Operation *, Needs> &needs) {
  BlockShape declared = getDeclaredShape(root.op);
  bool needsClusterSize = !declared.blocks && isa<gpu::GPUFuncOp>(root.op) &&
                          module.getModel().getLaunches(root.op).empty();
  if (target) {
    declared.lanes = target->warpSize;
    declared.hasClusters = target->hasClusters;
  }
  for (Operation *function : getReachedFunctions(root)) {
    for (BlockOpInterface op : needs.at(function).ops) {
      BlockShape shape = op.getBlockShape();
      if (failed(checkBlockShape(op, shape, declared)))
        return failure();
      if (shape.blocks && needsClusterSize)
        return op.emitOpError(
            "has a layout over the blocks of a cluster, so its "
            "kernel needs a 'known_cluster_size'");
      // All layouts of a kernel must agree where nothing else tells.
      if (!declared.lanes)
        declared.lanes = shape.lanes;
      if (!declared.threads && !getThreadGroup(op))
        declared.threads = shape.threads;
      if (!declared.blocks)
        declared.blocks = shape.blocks;
      for (Operation *launch : module.getModel().getLaunches(root.op)) {
        BlockShape given = getDeclaredShape(launch);
        // A kernel's own attribute gives every launch its clusters.
        if (given.blocks == 1)
          given.blocks = getDeclaredShape(root.op).blocks.value_or(1);
        if (failed(checkBlockShape(op, shape, given)))
          return failure();
      }
    }
  }
  return success();
}

LogicalResult smem::checkBlockShapes(const ModuleAnalysis &module,
                                     const Target *target) {
  Model &model = module.getModel();
  DenseMap<Operation *, Needs> needs;
  for (ArrayRef<Function *> component : module.getFunctions().getComponents()) {
    Operation *example = nullptr;
    for (const Function *function : component) {
      Needs &own = needs[function->op];
      function->op->walk([&](Operation *op) {
        if (isArithmetic(op))
          return;
        if (auto described = dyn_cast<BlockOpInterface>(op))
          own.ops.push_back(described);
        example = needsWholeBlock(op) ? op : example;
      });
      for (const Function *callee : function->callees)
        example = example ? example : needs[callee->op].example;
    }
    for (const Function *function : component) {
      needs[function->op].example = example;
      if (!example)
        continue;
      for (Operation *call : function->incomingCalls)
        for (Operation *op = call; !model.isFunction(op);
             op = op->getParentOp())
          if (model.isConcurrent(op))
            return emitError(call->getLoc(),
                             "this call is made by a group of threads, but "
                             "its callee needs the whole block")
                       .attachNote(example->getLoc())
                   << "for this op; inline the callee";
    }
  }
  for (const Function *root : module.getFunctions().getRoots()) {
    if (!needs.at(root->op).example)
      continue;
    SmallVector<const Target *, 2> targets =
        getAllTargets(root->op, target ? target : getRecordedTarget(root->op));
    if (targets.empty())
      targets.push_back(nullptr);
    for (const Target *each : targets)
      if (failed(checkRoot(module, *root, each, needs)))
        return failure();
  }
  return success();
}
