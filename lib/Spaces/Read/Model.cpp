//===- Model.cpp - The buffers of both memories ---------------------------===//

#include "Read/Reader.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Sizes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

/// Without an exact size, the site gets one so large that no overwrite of it
/// can be proven.
static Site makeSite(Site::Kind kind, Operation *op, Value value) {
  Site site{kind, op, value.getLoc(), value};
  site.alignment = kDefaultBufferAlignment;
  auto type = cast<MemRefType>(value.getType());
  bool isExact =
      type.hasStaticShape() && getElementLayout(type.getElementType(), op) &&
      (kind != Site::Kind::Allocation || type.getLayout().isIdentity());
  double bytes = isExact ? getBytes(type, op) : kMaxBytes;
  site.size = static_cast<int64_t>(std::min<double>(bytes, kMaxBytes));
  return site;
}

Value spaces::getViewSource(Value value) {
  Operation *op = value.getDefiningOp();
  using namespace memref;
  return isa_and_present<AssumeAlignmentOp, CastOp, CollapseShapeOp,
                         ExpandShapeOp, ReinterpretCastOp, SubViewOp,
                         TransposeOp, ViewOp>(op) &&
                 isa<MemRefType>(value.getType())
             ? op->getOperand(0)
             : nullptr;
}

bool spaces::isView(Operation *op) {
  return op->getNumResults() == 1 && getViewSource(op->getResult(0));
}

bool spaces::isAllocation(Operation *op) {
  return isa_and_present<memref::AllocOp, memref::AllocaOp, smem::AllocOp>(op);
}

bool BothSpacesModel::isConstant(Value value) {
  auto use = value.getDefiningOp<memref::GetGlobalOp>();
  if (!use) {
    Value argument = Overlaps::getArgument(value);
    return argument && getBufferAttr(argument, kConstantAttr);
  }
  auto global =
      symbols.lookupNearestSymbolFrom<memref::GlobalOp>(use, use.getNameAttr());
  return global && global.getConstant();
}

bool BothSpacesModel::runsInOrder(Operation *op) const {
  return getRegionFlow(op) == RegionFlow::Branching && !isa<scf::ForallOp>(op);
}

LogicalResult BothSpacesModel::getSites(Operation *op,
                                        SmallVectorImpl<Site> &sites) {
  if (failed(Model::getSites(op, sites)))
    return failure();
  auto isSlow = [&](Value value) {
    return isa<MemRefType>(value.getType()) && !isFast(value.getType());
  };
  // Of a kernel's buffers, only those in workgroup memory move.
  if (hasThreads(op))
    return success();
  if (isFunction(op)) {
    for (Value argument : getParameters(op))
      if (isSlow(argument))
        sites.push_back(makeSite(Site::Kind::Attribution, op,
                                 Overlaps::getNameInBody(argument)));
  } else if (isAllocation(op)) {
    if (!isSlow(op->getResult(0)))
      return success();
    for (Operation *outer = op->getParentOp(); !isFunction(outer);
         outer = outer->getParentOp())
      if (!runsInOrder(outer))
        return success();
    sites.push_back(makeSite(Site::Kind::Allocation, op, op->getResult(0)));
    sites.back().reallocates = true;
  } else if (isa<memref::GetGlobalOp>(op) && isSlow(op->getResult(0)) &&
             isConstant(op->getResult(0))) {
    sites.push_back(makeSite(Site::Kind::Attribution, op, op->getResult(0)));
  }
  return success();
}

/// A recursive function counts as one that may.
bool BothSpacesModel::mayKeepAddresses(Operation *function) {
  if (auto [known, isNew] = keepsAddresses.try_emplace(function, true); !isNew)
    return known->second;
  auto check = [&](Operation *op) {
    OpEffects effects = module.getEffects(op);
    std::optional<Call> call = module.getCall(op);
    bool keeps = !effects.async.empty() ||
                 (call && mayKeepAddresses(call->callee)) ||
                 llvm::any_of(effects.effects, [](const BufferEffect &effect) {
                   return effect.kind == BufferEffect::Kind::Escape;
                 });
    return WalkResult(success(!keeps));
  };
  bool keeps = function->getRegion(0).walk(check).wasInterrupted();
  return keepsAddresses[function] = keeps;
}

OpEffects BothSpacesModel::getEffects(Operation *op) {
  OpEffects result = Model::getEffects(op);
  if (std::optional<Call> call = module.getCall(op);
      call && mayKeepAddresses(call->callee))
    for (Value argument : getReferences(call->arguments))
      result.effects.push_back({BufferEffect::Kind::Escape, argument});
  if (hasThreads(op))
    return result;
  // Such a value is a site of its own.
  llvm::erase_if(result.effects, [&](const BufferEffect &effect) {
    return effect.kind == BufferEffect::Kind::Alias &&
           !isFast(effect.value.getType()) &&
           Overlaps::getArgument(effect.value);
  });
  // Like a fence, an access to unnamed memory is a step that holds copies back.
  if (MemoryAccess unnamed = overlaps.getUnnamedAccess(op);
      result.sync == Sync::None && (unnamed.reads || unnamed.writes))
    result.sync = Sync::ProxyFence;
  return result;
}
