//===- Overlaps.cpp - Which memrefs may share bytes -----------------------===//

#include "smem/Models/Overlaps.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/SmemDialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace smem;

static constexpr llvm::StringLiteral kNoAliasAttr = "llvm.noalias";

Value Overlaps::getNameInBody(Value argument) {
  if (!argument.hasOneUse())
    return argument;
  OpOperand &use = *argument.use_begin();
  return isa<memref::DistinctObjectsOp>(use.getOwner()) &&
                 use.getOwner()->getBlock() == argument.getParentBlock()
             ? use.getOwner()->getResult(use.getOperandNumber())
             : argument;
}

Value Overlaps::getArgument(Value value) {
  Value source = value;
  if (auto op = value.getDefiningOp<memref::DistinctObjectsOp>())
    source = op->getOperand(cast<OpResult>(value).getResultNumber());
  auto argument = dyn_cast<BlockArgument>(source);
  return argument && argument.getOwner()->isEntryBlock() &&
                 isa<FunctionOpInterface>(argument.getOwner()->getParentOp()) &&
                 getNameInBody(argument) == value
             ? argument
             : Value();
}

//===--- Accesses ---------------------------------------------------------===//

/// A callee's own buffers and its arguments are no concern of its caller here.
MemoryAccess Overlaps::summarize(Operation *callee) {
  // While it is being summarized, a recursive function may do anything.
  if (auto [known, isNew] =
          summaries->try_emplace(callee, MemoryAccess{nullptr, true, true});
      !isNew)
    return known->second;
  Overlaps inner(model, callee, summaries);
  auto isOutside = [](const Origin &origin) {
    return origin.kind == Origin::Unnamed ||
           (origin.kind == Origin::Global && !origin.isConstant);
  };
  MemoryAccess all;
  callee->getRegion(0).walk([&](Operation *op) {
    for (const MemoryAccess &access : inner.getAccesses(op)) {
      if (llvm::none_of(inner.getOrigins(access.value), isOutside))
        continue;
      all.reads |= access.reads;
      all.writes |= access.writes;
    }
  });
  return (*summaries)[callee] = all;
}

MemoryAccess Overlaps::getUnnamedAccess(Operation *op) {
  const MemoryAccess anything{nullptr, true, true};
  // These declare a write only so that they are not erased.
  if (isa<cf::AssertOp, vector::PrintOp>(op) ||
      (isa<CopyStartOp, CopyWaitOp>(op) && op->hasAttr(kBufferAttr)))
    return {};
  if (std::optional<Call> call = model.getCall(op))
    return summarize(call->callee);
  // What was started elsewhere may complete at a wait.
  if (isa<AsyncOpInterface, SyncOpInterface>(op) || model.isLaunch(op))
    return anything;
  if (isa<BufferEffectsOpInterface>(op))
    return {};
  auto declared = dyn_cast<MemoryEffectOpInterface>(op);
  if (!declared)
    return op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ? MemoryAccess()
                                                              : anything;
  SmallVector<MemoryEffects::EffectInstance> effects;
  declared.getEffects(effects);
  MemoryAccess access;
  for (const MemoryEffects::EffectInstance &effect : effects) {
    if (Value value = effect.getValue();
        value && model.isReference(value.getType()))
      continue;
    access.reads |= isa<MemoryEffects::Read>(effect.getEffect());
    access.writes |=
        isa<MemoryEffects::Write, MemoryEffects::Free>(effect.getEffect());
  }
  return access;
}

SmallVector<MemoryAccess, 4> Overlaps::getAccesses(Operation *op) {
  using Kind = BufferEffect::Kind;
  SmallVector<MemoryAccess, 4> accesses;
  auto add = [&](Value value, bool reads, bool writes) {
    if (value && model.isReference(value.getType()))
      accesses.push_back({value, reads, writes});
  };
  OpEffects own = model.getEffects(op);
  for (const BufferEffect &effect : own.effects) {
    if (effect.kind == Kind::Allocate || effect.kind == Kind::Alias)
      continue;
    accesses.push_back(
        {effect.value,
         llvm::is_contained({Kind::Read, Kind::Escape, Kind::Expose},
                            effect.kind),
         effect.kind != Kind::Read, effect.kind == Kind::Overwrite,
         effect.kind == Kind::Free});
  }
  for (const AsyncEvent &event : own.async) {
    bool writes = event.kind == AsyncEvent::Kind::Write;
    if (writes || event.kind == AsyncEvent::Kind::Read)
      add(event.buffer, !writes, writes);
  }
  if (bool isCall = model.getCall(op).has_value(); isCall || model.isReturn(op))
    for (Value operand : op->getOperands())
      add(operand, true, isCall);
  if (MemoryAccess unnamed = getUnnamedAccess(op);
      unnamed.reads || unnamed.writes)
    accesses.push_back(unnamed);
  return accesses;
}

//===--- Origins ----------------------------------------------------------===//

void Overlaps::addRegionSources(Operation *op) {
  auto addFlows = [&](ArrayRef<Jump> jumps) {
    for (const Jump &jump : jumps)
      for (auto [source, target] : jump.flows)
        if (model.isReference(target.getType()))
          sources[target].push_back(source);
  };
  for (Region &region : op->getRegions())
    for (Block &block : region)
      addFlows(model.getExits(block));
  if (model.isFunction(op))
    return;
  addFlows(model.getEntries(op));
  if (model.getRegionFlow(op) == RegionFlow::Branching)
    return;
  SmallVector<Value> unexplained(op->getResults());
  for (Region &region : op->getRegions())
    llvm::append_range(unexplained, region.getArguments());
  for (Value value : model.getReferences(unexplained))
    sources[value].push_back(nullptr);
}

void Overlaps::addSources(Operation *op) {
  if (op->getNumRegions() != 0)
    return addRegionSources(op);
  SmallVector<Value> results = model.getReferences(op->getResults());
  if (results.empty() || isa<memref::GetGlobalOp>(op))
    return;
  bool onlyViews =
      isa<ViewLikeOpInterface, BufferEffectsOpInterface, arith::SelectOp,
          memref::ExtractStridedMetadataOp, memref::TransposeOp>(op);
  DenseSet<Value> explained;
  for (const BufferEffect &effect : model.getEffects(op).effects) {
    bool isView = onlyViews && effect.kind == BufferEffect::Kind::Alias;
    if (isView && !getArgument(effect.value))
      sources[effect.value].push_back(effect.source);
    if (isView || effect.kind == BufferEffect::Kind::Allocate)
      explained.insert(effect.value);
  }
  for (Value result : results) {
    if (explained.contains(result))
      continue;
    SmallVector<Value, 1> &own = sources[result];
    own.push_back(nullptr);
    llvm::append_range(own, model.getReferences(op->getOperands()));
  }
}

Overlaps::Overlaps(Model &model, Operation *function,
                   std::shared_ptr<Summaries> summaries)
    : model(model), summaries(std::move(summaries)) {
  SmallVector<Value> given;
  function->walk([&](Operation *op) {
    addSources(op);
    SmallVector<Value> operands = model.getReferences(op->getOperands());
    if (operands.empty())
      return;
    if (getUnnamedAccess(op).writes)
      llvm::append_range(given, operands);
    for (const BufferEffect &effect : model.getEffects(op).effects)
      if (effect.kind == BufferEffect::Kind::Escape)
        given.push_back(effect.value);
  });
  for (Value value : given)
    for (const Origin &origin : getOrigins(value))
      exposed.insert(origin.value);
}

Overlaps::Origin Overlaps::describe(Value root) {
  if (!root)
    return {};
  if (auto use = root.getDefiningOp<memref::GetGlobalOp>()) {
    auto global = symbols.lookupNearestSymbolFrom<memref::GlobalOp>(
        use, use.getNameAttr());
    return global ? Origin{Origin::Global, root, global, global.getConstant()}
                  : Origin();
  }
  // An attribution follows the arguments.
  if (auto argument = dyn_cast<BlockArgument>(root)) {
    Operation *owner = argument.getOwner()->getParentOp();
    if (argument.getOwner()->isEntryBlock() && model.isFunction(owner) &&
        !llvm::is_contained(model.getParameters(owner), root))
      return {Origin::Allocation, root, nullptr, false, true};
  }
  if (Value argument = getArgument(root))
    return {Origin::Argument, root, root.getDefiningOp(),
            getBufferAttr(argument, kConstantAttr) != nullptr,
            getBufferAttr(argument, kNoAliasAttr) != nullptr};
  Operation *op = root.getDefiningOp();
  if (op && op->getNumRegions() == 0)
    return {Origin::Allocation, root, nullptr, false, true};
  return {};
}

SmallVector<Overlaps::Origin, 1> Overlaps::getOrigins(Value value) {
  if (auto known = origins.find(value); known != origins.end())
    return known->second;
  SmallVector<Origin, 1> found;
  llvm::SetVector<Value> reached;
  reached.insert(value);
  for (size_t next = 0; next < reached.size(); ++next) {
    if (auto own = sources.find(reached[next]); own != sources.end())
      reached.insert_range(own->second);
    else
      found.push_back(describe(reached[next]));
  }
  return origins[value] = found;
}

/// No caller knows the address of a private global that is only loaded from and
/// stored to.
bool Overlaps::mayBePassed(Operation *global) {
  auto [entry, isNew] = passedGlobals.try_emplace(global, true);
  if (!isNew || !cast<memref::GlobalOp>(global).isPrivate() ||
      cast<memref::GlobalOp>(global).isExternal())
    return entry->second;
  auto staysInside = [](const SymbolTable::SymbolUse &use) {
    return isa<memref::GetGlobalOp>(use.getUser()) &&
           llvm::all_of(use.getUser()->getUses(), [](OpOperand &operand) {
             auto store = dyn_cast<memref::StoreOp>(operand.getOwner());
             return store ? &operand == &store.getMemrefMutable()
                          : isa<memref::LoadOp>(operand.getOwner());
           });
  };
  auto uses = SymbolTable::getSymbolUses(global, global->getParentOp());
  return entry->second = !uses || !llvm::all_of(*uses, staysInside);
}

bool Overlaps::mayOverlap(const Origin &a, const Origin &b) {
  if (a.kind > b.kind)
    return mayOverlap(b, a);
  if (a.value == b.value)
    return true;
  if (a.isConstant || b.isConstant)
    return false;
  if (a.kind == Origin::Unnamed)
    return !b.isDistinct || exposed.contains(b.value);
  if (a.isDistinct || b.isDistinct)
    return false;
  if (b.kind == Origin::Argument)
    return !a.op || a.op != b.op;
  return a.kind == Origin::Global ? a.op == b.op : mayBePassed(b.op);
}

bool Overlaps::mayOverlap(Value a, Value b) {
  SmallVector<Origin, 1> others = getOrigins(b);
  return llvm::any_of(getOrigins(a), [&](const Origin &one) {
    return llvm::any_of(
        others, [&](const Origin &other) { return mayOverlap(one, other); });
  });
}

bool Overlaps::mayOverlapItself(Value value) {
  auto type = cast<MemRefType>(value.getType());
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  if (type.getLayout().isIdentity())
    return false;
  if (failed(type.getStridesAndOffset(strides, offset)))
    return true;
  // (stride, extent)
  SmallVector<std::pair<int64_t, int64_t>> dimensions;
  for (auto [stride, extent] : llvm::zip(strides, type.getShape())) {
    if (extent == 1)
      continue;
    // A declaration vouches for the strides that only the caller knows.
    if (ShapedType::isDynamic(stride))
      return llvm::any_of(getOrigins(value), [](const Origin &origin) {
        return !origin.isDistinct &&
               (origin.kind != Origin::Argument || !origin.op);
      });
    dimensions.emplace_back(std::abs(stride), extent);
  }
  llvm::sort(dimensions);
  double span = 1;
  for (auto [stride, extent] : dimensions) {
    if (static_cast<double>(stride) < span)
      return true;
    span += ShapedType::isDynamic(extent)
                ? std::numeric_limits<double>::infinity()
                : static_cast<double>(stride) * static_cast<double>(extent - 1);
  }
  return false;
}
