//===- Model.cpp - What host code does to buffers -------------------------===//

#include "Origins.h"

#include "smem/Models/Spaces.h"

#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace smem;
using namespace smem::host;

static constexpr llvm::StringLiteral kQueue = "async";

HostModel::HostModel(MLIRContext *context)
    : Model(canonicalizeSpace(context, nullptr)) {}

TaskKeys::TaskKeys(Operation *function) {
  function->walk([&](async::ExecuteOp task) {
    OpBuilder builder(task);
    keys.push_back(UnrealizedConversionCastOp::create(
        builder, task.getLoc(), builder.getIndexType(), ValueRange()));
  });
}

TaskKeys::~TaskKeys() {
  for (Operation *key : keys)
    key->erase();
}

static Value getKey(Value token) {
  auto key = dyn_cast_if_present<UnrealizedConversionCastOp>(
      token.getDefiningOp()->getPrevNode());
  return key && key.getNumOperands() == 0 && key.getNumResults() == 1
             ? key.getResult(0)
             : token;
}

SmallVector<Value> host::getAwaitedTokens(Operation *op) {
  constexpr size_t kMaxTasks = 256;
  llvm::SetVector<Value> awaited;
  if (auto await = dyn_cast<async::AwaitOp>(op))
    awaited.insert(await.getOperand());
  if (auto all = dyn_cast<async::AwaitAllOp>(op))
    for (Operation *user : all.getOperand().getUsers())
      if (isa<async::AddToGroupOp>(user) &&
          user->getBlock() == op->getBlock() && user->isBeforeInBlock(op))
        awaited.insert(user->getOperand(0));
  SmallVector<Value> tokens;
  for (size_t next = 0; next < std::min(awaited.size(), kMaxTasks); ++next) {
    if (auto task = awaited[next].getDefiningOp<async::ExecuteOp>()) {
      tokens.push_back(task.getToken());
      awaited.insert_range(task->getOperands());
    }
  }
  return tokens;
}

/// Whether `op` may hand its buffers to something that the analysis cannot
/// follow: a recursive callee, a GPU, a later deallocation, a task's result.
static bool losesTrack(Operation *op) {
  if (auto call = dyn_cast<func::CallOp>(op)) {
    auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
        op, call.getCalleeAttr());
    return !callee || !callee.isExternal();
  }
  return isa<CallOpInterface, memref::ReallocOp>(op) ||
         llvm::is_contained({"async", "bufferization", "gpu"},
                            op->getName().getDialectNamespace());
}

OpEffects HostModel::getEffects(Operation *op) {
  OpEffects result;
  if (auto task = dyn_cast<async::ExecuteOp>(op)) {
    llvm::SetVector<Value> buffers;
    getUsedValuesDefinedAbove(op->getRegions(), buffers);
    op->walk([&](memref::AllocOp alloc) {
      if (lastsThroughTask(alloc))
        buffers.insert(alloc);
    });
    for (Value buffer : buffers)
      if (isReference(buffer.getType()))
        result.async.push_back({AsyncEvent::Kind::Write,
                                kQueue,
                                buffer,
                                {getKey(task.getToken())}});
    return result;
  }
  result = Model::getEffects(op);
  for (Value token : getAwaitedTokens(op))
    result.async.push_back(
        {AsyncEvent::Kind::WaitKey, kQueue, nullptr, {getKey(token)}});
  for (Value operand : op->getOperands())
    if (isReference(operand.getType()) && losesTrack(op))
      result.effects.push_back({BufferEffect::Kind::Escape, operand});
  return result;
}

/// A task's body runs once. Its overlap with other code is in its events.
RegionFlow HostModel::getRegionFlow(Operation *op) const {
  return isa<async::ExecuteOp>(op) ? RegionFlow::Opaque
                                   : Model::getRegionFlow(op);
}
