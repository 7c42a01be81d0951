//===- Verify.cpp - Put a Triton module before the verifier ---------------===//

#include "smem/Verify/Verify.h"

#include "Hardware.h"
#include "TritonModel.h"

#include "smem/Dialect/Attributes.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

/// Restates the offsets in our own attributes. A callee's frame ends where its
/// last buffer does.
static void restateOffsets(TritonModel &model, const WorkingCopy &copy) {
  Builder builder(copy.module.get().getContext());
  for (Operation &function : copy.module.get().getOps()) {
    if (!model.isFunction(&function))
      continue;
    int64_t size = model.isKernel(&function) ? copy.bytes : 0;
    function.walk([&](Operation *op) {
      std::optional<int64_t> offset = getInteger(op, kAllocationOffset);
      if (!offset)
        return;
      int64_t bytes = *getInteger(op, kAllocationSize);
      op->setDiscardableAttr(kOffsetAttr, builder.getI64IntegerAttr(*offset));
      op->setDiscardableAttr(kSizeAttr, builder.getI64IntegerAttr(bytes));
      size = std::max(size, *offset + bytes);
    });
    function.setDiscardableAttr(kArenaSizeAttr,
                                builder.getI64IntegerAttr(size));
    function.setDiscardableAttr(kSpaceAttr, model.getSpace());
  }
}

/// The verifier knows one row of bytes, so it sees each half by itself.
static LogicalResult verifyHalf(ModuleOp module, solver::Half half) {
  FailureOr<WorkingCopy> copy = WorkingCopy::create(module);
  if (failed(copy))
    return failure();
  TritonModel model(*copy->module, TensorView{half});
  Builder builder(module);
  for (Operation *op : copy->tensorBuffers) {
    TensorPlace place = *getTensorPlace(op);
    if (!meet(place.half, half))
      continue;
    op->setDiscardableAttr(kOffsetAttr,
                           builder.getI64IntegerAttr(place.column));
    op->setDiscardableAttr(kSizeAttr, builder.getI64IntegerAttr(place.columns));
  }
  Operation *kernel = model.getFunctionOf(copy->tensorBuffers.front());
  kernel->setDiscardableAttr(kArenaSizeAttr,
                             builder.getI64IntegerAttr(copy->columns));
  kernel->setDiscardableAttr(kSpaceAttr, model.getSpace());
  return verifyPlans(model, *copy->module);
}

/// Triton has put tied buffers where they work together, so neither may change
/// its half without the other.
static LogicalResult verifyTies(TritonModel &model) {
  auto hasChanged = [](Operation *op) {
    return getTensorPlace(op)->half != getTritonPlace(op).half;
  };
  for (auto [a, b] : model.findTies()) {
    if (hasChanged(a) == hasChanged(b))
      continue;
    InFlightDiagnostic error = emitError((hasChanged(a) ? a : b)->getLoc());
    error
        << "this buffer has moved to the other half of the lanes, and another "
           "buffer of the same multiply has not";
    error.attachNote((hasChanged(a) ? b : a)->getLoc()) << "the other buffer";
    return error;
  }
  return success();
}

static LogicalResult refuse(const Reason &obstacle) {
  return emitError(obstacle.loc)
         << "cannot verify a new placement: " << obstacle.message;
}

static LogicalResult verifyTensorMemory(ModuleOp module,
                                        const WorkingCopy &copy) {
  int64_t limit = Hardware::read(module, {}).columnLimit;
  if (copy.columns > limit || copy.columns != roundColumns(copy.columns, limit))
    return emitError(module.getLoc())
           << "a block cannot allocate " << copy.columns
           << " columns of tensor memory";
  TritonModel model(*copy.module, TensorView());
  if (std::optional<Reason> obstacle = model.findTensorObstacle(copy))
    return refuse(*obstacle);
  return success(succeeded(verifyTies(model)) &&
                 succeeded(verifyHalf(module, solver::Half::Lower)) &&
                 succeeded(verifyHalf(module, solver::Half::Upper)));
}

LogicalResult triton::verifyPlan(ModuleOp module) {
  FailureOr<WorkingCopy> copy = WorkingCopy::create(module);
  if (failed(copy))
    return failure();
  if (!copy->isReplanned && !copy->isTensorMemoryReplanned) {
    emitRemark(module.getLoc(),
               "this placement is Triton's own, and Triton has yet to "
               "synchronise it; only bounds and alignments are checked");
    return success();
  }
  if (!copy->obstacles.empty())
    return refuse(copy->obstacles.front());
  if (copy->isTensorMemoryReplanned &&
      failed(verifyTensorMemory(module, *copy)))
    return failure();
  if (!copy->isReplanned)
    return success();
  TritonModel model(*copy->module);
  restateOffsets(model, *copy);
  return verifyPlans(model, *copy->module);
}
