//===- Model.cpp - What host code does to buffers -------------------------===//

#include "Origins.h"

#include "smem/Models/Spaces.h"

#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace smem;
using namespace smem::host;

static constexpr llvm::StringLiteral kQueue = "async";
static constexpr llvm::StringLiteral kUnseenQueue = "unseen";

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

Value host::getViewRoot(Value value) {
  while (auto view = value.getDefiningOp<ViewLikeOpInterface>()) {
    if (view.getViewDest() != value)
      break;
    value = view.getViewSource();
  }
  return value;
}

/// Whether `op` may hand its buffers to something that the analysis cannot
/// follow: an indirect callee, a GPU, a later deallocation, a task's result.
static bool letsBuffersEscape(Operation *op) {
  return isa<CallOpInterface, memref::ReallocOp>(op) ||
         llvm::is_contained({"async", "bufferization", "gpu"},
                            op->getName().getDialectNamespace());
}

static void lendUntilFreed(Value buffer, OpEffects &effects) {
  effects.async.push_back(
      {AsyncEvent::Kind::Write, kUnseenQueue, buffer, {getViewRoot(buffer)}});
}

func::FuncOp HostModel::getCallee(func::CallOp call) {
  return callees.lookupNearestSymbolFrom<func::FuncOp>(call,
                                                       call.getCalleeAttr());
}

/// A callee with a body is taken for a borrower. `Origins` keeps the buffers of
/// any other out of the slab.
OpEffects HostModel::getCallEffects(func::CallOp call) {
  using Effect = BufferEffect::Kind;
  func::FuncOp callee = getCallee(call);
  OpEffects result;
  SmallVector<Value> sources;
  for (auto [position, operand] : llvm::enumerate(call.getOperands())) {
    if (!isReference(operand.getType()))
      continue;
    sources.push_back(operand);
    result.effects.push_back({Effect::Read, operand});
    result.effects.push_back({Effect::Write, operand});
    if (callee && isUnknown(call) &&
        !callee.getArgAttr(
            position,
            bufferization::BufferizationDialect::kBufferAccessAttrName))
      lendUntilFreed(operand, result);
  }
  for (Value value : getReferences(call.getResults())) {
    for (Value source : sources)
      result.effects.push_back({Effect::Alias, value, source});
    sources.push_back(value);
  }
  return result;
}

OpEffects HostModel::getEffects(Operation *op) {
  if (auto call = dyn_cast<func::CallOp>(op))
    return getCallEffects(call);
  OpEffects result;
  if (auto task = dyn_cast<async::ExecuteOp>(op)) {
    llvm::SetVector<Value> buffers;
    getUsedValuesDefinedAbove(op->getRegions(), buffers);
    op->walk([&](memref::AllocOp alloc) {
      if (lastsThroughTask(alloc))
        buffers.insert(alloc);
    });
    for (Value buffer : getReferences(buffers.getArrayRef()))
      result.async.push_back(
          {AsyncEvent::Kind::Write, kQueue, buffer, {getKey(task.getToken())}});
    return result;
  }
  result = Model::getEffects(op);
  for (Value token : getAwaitedTokens(op))
    result.async.push_back(
        {AsyncEvent::Kind::WaitKey, kQueue, nullptr, {getKey(token)}});
  if (auto free = dyn_cast<memref::DeallocOp>(op))
    result.async.push_back({AsyncEvent::Kind::WaitKey,
                            kUnseenQueue,
                            nullptr,
                            {getViewRoot(free.getMemref())}});
  for (Value operand : getReferences(op->getOperands())) {
    if (letsBuffersEscape(op))
      result.effects.push_back({BufferEffect::Kind::Escape, operand});
    else if (isUnknown(op))
      lendUntilFreed(operand, result);
  }
  return result;
}

/// A task's body runs once. Its overlap with other code is in its events.
RegionFlow HostModel::getRegionFlow(Operation *op) const {
  return isa<async::ExecuteOp>(op) ? RegionFlow::Opaque
                                   : Model::getRegionFlow(op);
}
