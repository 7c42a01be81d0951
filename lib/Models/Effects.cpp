//===- Effects.cpp - What an op does to buffers ---------------------------===//

#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Model.h"
#include "smem/Models/Scratch.h"
#include "smem/Models/Sizes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Interfaces/AlignmentAttrInterface.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using namespace smem;

using Kind = BufferEffect::Kind;

/// Whether a value of `type` is data, and not a pointer, token or descriptor
/// through which a buffer could be reached.
static bool isData(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    type = vector.getElementType();
  return type.isIntOrIndexOrFloat() ||
         isa<ComplexType, gpu::MMAMatrixType>(type);
}

static bool isMentioned(Value value, ArrayRef<BufferEffect> effects) {
  return llvm::any_of(effects, [&](const BufferEffect &effect) {
    return effect.value == value || effect.source == value;
  });
}

static Kind getEffectKind(const MemoryEffects::Effect *effect) {
  if (isa<MemoryEffects::Allocate>(effect))
    return Kind::Allocate;
  if (isa<MemoryEffects::Free>(effect))
    return Kind::Free;
  return isa<MemoryEffects::Read>(effect) ? Kind::Read : Kind::Write;
}

/// Derives the effects of an op from MLIR's interface, and makes conservative
/// assumptions where that says too little.
static void addDeclaredEffects(const Model &model, Operation *op,
                               ValueRange operands, OpEffects &result) {
  auto declared = dyn_cast<MemoryEffectOpInterface>(op);
  SmallVector<MemoryEffects::EffectInstance> instances;
  if (declared)
    declared.getEffects(instances);
  bool hasUnnamed = false;
  for (const MemoryEffects::EffectInstance &instance : instances) {
    Value value = instance.getValue();
    if (!value)
      hasUnnamed = true;
    else if (model.isReference(value.getType()))
      result.effects.push_back({getEffectKind(instance.getEffect()), value});
  }
  for (Value operand : operands) {
    if (!declared || (hasUnnamed && !isMentioned(operand, result.effects))) {
      result.effects.push_back({Kind::Read, operand});
      result.effects.push_back({Kind::Write, operand});
      result.isAssumed = !isa<AsyncOpInterface, SyncOpInterface>(op);
    }
  }
}

static void addAliases(const Model &model, Operation *op, ValueRange operands,
                       SmallVectorImpl<BufferEffect> &effects) {
  auto view = dyn_cast<ViewLikeOpInterface>(op);
  for (Value result : op->getResults()) {
    if (!model.isReference(result.getType()) || isMentioned(result, effects))
      continue;
    if (view && view.getViewDest() == result)
      effects.push_back({Kind::Alias, result, view.getViewSource()});
    else
      for (Value operand : operands)
        effects.push_back({Kind::Alias, result, operand});
  }
}

/// An op that takes a buffer and neither accesses nor views it can only want
/// its address.
static void addEscapes(const Model &model, Operation *op, ValueRange operands,
                       SmallVectorImpl<BufferEffect> &effects) {
  bool makesHandle = llvm::any_of(op->getResultTypes(), [&](Type type) {
    return !isData(type) && !model.isReference(type);
  });
  for (Value operand : operands)
    if (makesHandle || !isMentioned(operand, effects))
      effects.push_back({Kind::Escape, operand});
}

/// Loads and stores assume at least the alignment of their elements, and that
/// of their `alignment` attribute.
static void addImpliedAlignments(Operation *op, OpEffects &result) {
  auto declared = dyn_cast<AlignmentAttrOpInterface>(op);
  llvm::MaybeAlign stated = declared ? declared.getMaybeAlign() : std::nullopt;
  for (const BufferEffect &effect : result.effects) {
    auto memref = dyn_cast<BaseMemRefType>(effect.value.getType());
    if (!memref || !llvm::is_contained(
                       {Kind::Read, Kind::Write, Kind::Overwrite}, effect.kind))
      continue;
    auto bytes = static_cast<int64_t>(stated.valueOrOne().value());
    if (auto element = getElementLayout(memref.getElementType(), op))
      bytes = std::max(bytes, element->alignment);
    result.alignments.push_back({effect.value, bytes});
  }
}

/// An output is overwritten when every element is stored and none is read.
/// `payloadUsesValueFromOperand` would miss that `linalg.map` reads its output.
static void addLinalgEffects(linalg::LinalgOp op,
                             SmallVectorImpl<BufferEffect> &effects) {
  Block &body = *op.getBlock();
  for (OpOperand &operand : op->getOpOperands()) {
    Value value = operand.get();
    if (!isa<BaseMemRefType>(value.getType()))
      continue;
    bool isOutput = op.isDpsInit(&operand);
    unsigned number = operand.getOperandNumber();
    if (!isOutput || number >= body.getNumArguments() ||
        !body.getArgument(number).use_empty())
      effects.push_back({Kind::Read, value});
    if (isOutput)
      effects.push_back({op.getMatchingIndexingMap(&operand).isPermutation()
                             ? Kind::Overwrite
                             : Kind::Write,
                         value});
  }
}

bool smem::isArithmetic(Operation *op) {
  return (isa_and_present<arith::ArithDialect>(op->getDialect()) ||
          isa<affine::AffineApplyOp>(op)) &&
         op->getNumResults() == 1 &&
         isa<IndexType, IntegerType, VectorType, Float16Type, Float32Type>(
             op->getResult(0).getType());
}

OpEffects Model::getEffects(Operation *op) {
  OpEffects result;
  auto isBuffer = [&](Type type) { return isReference(type); };
  if (auto described = dyn_cast<BufferEffectsOpInterface>(op)) {
    described.getBufferEffects(result.effects);
  } else if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    addLinalgEffects(structured, result.effects);
  } else if ((llvm::any_of(op->getOperandTypes(), isBuffer) ||
              llvm::any_of(op->getResultTypes(), isBuffer)) &&
             !getCall(op) && !isReturn(op)) {
    bool passesOn =
        op->hasTrait<OpTrait::IsTerminator>() ||
        (op->getNumRegions() != 0 &&
         llvm::is_contained({RegionFlow::Branching, RegionFlow::Concurrent},
                            getRegionFlow(op)));
    SmallVector<Value> operands = passesOn
                                      ? getReferences(getControlOperands(op))
                                      : getReferences(op->getOperands());
    addDeclaredEffects(*this, op, operands, result);
    // The results of an op with regions get their values through its jumps.
    if (op->getNumRegions() == 0)
      addAliases(*this, op, operands, result.effects);
    addEscapes(*this, op, operands, result.effects);
  }
  addEscapeEffects(op, result);
  if (!result.effects.empty())
    addImpliedAlignments(op, result);
  if (auto aligned = dyn_cast<AlignmentOpInterface>(op))
    aligned.getAlignments(result.alignments);
  if (auto async = dyn_cast<AsyncOpInterface>(op))
    async.getAsyncEvents(result.async);
  if (auto sync = dyn_cast<SyncOpInterface>(op))
    result.sync = sync.getSync();
  result.synchronizesInside =
      isa<BlockOpInterface, gpu::AllReduceOp>(op) && !getScratch(op).empty();
  addUnknownEffects(op, result);
  addWaitEffects(op, result);
  return result;
}

bool Model::isAtomic(Operation *op) const {
  // The buffer of such an op is accessed as by the atomic that it lowers to,
  // but its scratch is not.
  if (isa<smem::AtomicRMWOp, AtomicCASOp>(op))
    return op->use_empty();
  // The nvgpu ops here access only an mbarrier before they return.
  return isa<memref::AtomicRMWOp, memref::GenericAtomicRMWOp,
             nvgpu::MBarrierArriveOp, nvgpu::MBarrierArriveExpectTxOp,
             nvgpu::MBarrierArriveNoCompleteOp, nvgpu::MBarrierTestWaitOp,
             nvgpu::MBarrierTryWaitParityOp, nvgpu::TmaAsyncLoadOp>(op);
}
