//===- Launches.cpp - The dynamic memory that launches pass ---------------===//

#include "smem/Models/Pools.h"
#include "smem/Models/Unplanned.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace smem;

static bool passesDynamicBytes(Operation *launch) {
  MutableOperandRange operand = getDynamicBytes(launch);
  return !operand.empty() && getConstantIntValue(operand[0].get()) != 0;
}

LogicalResult Surroundings::checkDynamicArena(Operation *root, Operation *top) {
  SmallVector<Operation *, 1> launches = model.getLaunches(root);
  for (Operation *launch : launches)
    if (!top->isAncestor(launch))
      return emitError(launch->getLoc(),
                       "this launch must be given the arena's size, so run "
                       "the pass on the module that holds it");
  for (Operation *body : linkage.getReached(root)) {
    if (Operation *call = linkage.get(body).outsideCall;
        call &&
        (launches.empty() || llvm::any_of(launches, passesDynamicBytes)))
      return emitError(call->getLoc(),
                       "this callee is not in the module, and may take dynamic "
                       "shared memory where the kernel's arena lies; link it "
                       "before planning");
    Operation *reader = nullptr;
    walkOwnOps(model, body, [&](Operation *op) {
      if (readsDynamicSize(op))
        reader = op;
    });
    if (reader)
      return emitError(reader->getLoc(),
                       "this size of the dynamic shared memory would include "
                       "the kernel's arena; pass the size as an argument");
  }
  return success();
}

bool Surroundings::hasUnboundedDynamicMemory(Operation *root) {
  std::optional<Pool> pool = findDynamicPool(model, *this, root);
  SmallVector<Operation *, 1> launches = model.getLaunches(root);
  if (launches.empty())
    return pool && pool->obstacle;
  return llvm::any_of(launches, [](Operation *launch) {
    return passesDynamicBytes(launch) &&
           getUpperBound(getDynamicBytes(launch)[0].get())
                   .value_or(INT32_MAX) >= INT32_MAX;
  });
}
