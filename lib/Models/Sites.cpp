//===- Sites.cpp - Where the IR makes buffers -----------------------------===//

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/Compatibility.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Model.h"
#include "smem/Models/Scratch.h"
#include "smem/Models/Sizes.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using namespace smem;

bool Model::isReference(Type type) const {
  return isa<BaseMemRefType, BufferTypeInterface>(type);
}

SmallVector<Value> Model::getReferences(ValueRange values) const {
  return llvm::filter_to_vector(
      values, [&](Value value) { return isReference(value.getType()); });
}

bool Model::isPlanned(Type type) const {
  return isReference(type) &&
         canonicalizeSpace(type.getContext(), getSpaceOf(type)) == space;
}

/// Sets the size and the default alignment of `site` from its type.
static LogicalResult measure(Site &site, Type type, ValueRange dynamicSizes,
                             BlockSize blockSize = {}) {
  if (auto memref = dyn_cast<MemRefType>(type)) {
    FailureOr<int64_t> size =
        getSpanInBytes(memref, dynamicSizes, blockSize, site.op, site.loc);
    site.size = size.value_or(0);
    site.alignment = kDefaultBufferAlignment;
    return size;
  }
  auto buffer = dyn_cast<BufferTypeInterface>(type);
  std::optional<int64_t> size = buffer ? buffer.getBufferSize() : std::nullopt;
  if (!size)
    return emitError(site.loc) << "a buffer of type " << type << " has no size";
  site.size = *size;
  site.alignment = buffer.getDefaultAlignment();
  return success();
}

static LogicalResult setPin(Site &site, Attribute pin) {
  if (!pin)
    return success();
  NamedAttribute named(kPinnedOffsetAttr, pin);
  if (failed(verifyPlanAttribute(named, [&] { return emitError(site.loc); })))
    return failure();
  site.pinnedOffset = cast<IntegerAttr>(pin).getInt();
  return success();
}

static void setAlignment(Site &site, Attribute declared) {
  if (auto integer = dyn_cast_if_present<IntegerAttr>(declared))
    site.alignment = integer.getValue().trySExtValue().value_or(0);
}

static LogicalResult addAttribution(Operation *function, BlockArgument argument,
                                    DictionaryAttr attributes,
                                    SmallVectorImpl<Site> &sites) {
  Site &site = sites.emplace_back(
      Site{Site::Kind::Attribution, function, argument.getLoc(), argument});
  if (failed(measure(site, argument.getType(), {})))
    return failure();
  if (!attributes)
    return success();
  for (NamedAttribute attribute : attributes)
    if (attribute.getName().strref().starts_with("smem.") &&
        failed(verifyPlanAttribute(attribute,
                                   [&] { return emitError(site.loc); })))
      return failure();
  setAlignment(site, attributes.get("llvm.align"));
  return setPin(site, attributes.get(kPinnedOffsetAttr));
}

static LogicalResult addGlobal(memref::GlobalOp global,
                               SmallVectorImpl<Site> &sites) {
  if (!global.isExternal() && !global.isUninitialized())
    return global.emitError("shared memory cannot have an initial value");
  Site &site =
      sites.emplace_back(Site{Site::Kind::Global, global, global.getLoc()});
  if (failed(measure(site, global.getType(), {})))
    return failure();
  setAlignment(site, global.getAlignmentAttr());
  return setPin(site, global->getAttr(kPinnedOffsetAttr));
}

static LogicalResult addAllocation(Model &model, Value result,
                                   const OpEffects &effects,
                                   SmallVectorImpl<Site> &sites) {
  Operation *op = result.getDefiningOp();
  Site &site = sites.emplace_back(
      Site{Site::Kind::Allocation, op, op->getLoc(), result});
  // Stock lowering gives all runs of this op one object.
  site.reallocates = !isa<nvgpu::MBarrierCreateOp>(op);

  ValueRange dynamicSizes;
  if (isa<memref::AllocOp, memref::AllocaOp, smem::AllocOp>(op))
    dynamicSizes = op->getOperands();
  Operation *function =
      dynamicSizes.empty() ? nullptr : model.getFunctionOf(op);
  if (failed(measure(site, result.getType(), dynamicSizes,
                     function ? model.getBlockSize(function) : std::nullopt)))
    return failure();
  for (const Alignment &alignment : effects.alignments)
    if (alignment.value == result)
      site.alignment = alignment.bytes;
  auto own = dyn_cast<smem::AllocOp>(op);
  return setPin(site, own && own.getPinnedAttr()
                          ? own.getPinnedAttr()
                          : op->getAttr(kPinnedOffsetAttr));
}

/// The one launch that uses `op`, if `op` is an allocation of workgroup memory
/// in host code, as stock promotion makes them.
static gpu::LaunchOp getCapturingLaunch(Operation *op) {
  if (!isa<memref::AllocOp, memref::AllocaOp, smem::AllocOp>(op) ||
      op->getNumOperands() != 0 ||
      !isWorkgroupSpace(getSpaceOf(op->getResult(0).getType())) ||
      op->getParentOfType<gpu::LaunchOp>())
    return nullptr;
  gpu::LaunchOp found;
  for (Operation *user : op->getUsers()) {
    if (isa<memref::DeallocOp, DeallocOp>(user))
      continue;
    auto launch = user->getParentOfType<gpu::LaunchOp>();
    if (!launch || (found && launch != found))
      return nullptr;
    found = launch;
  }
  return found;
}

/// Globals of other spaces keep their contents between calls, and one of size
/// 0 stands for the memory that a launch sizes.
static bool isWorkgroupGlobal(memref::GlobalOp global) {
  return isWorkgroupSpace(global.getType().getMemorySpace()) &&
         !llvm::is_contained(global.getType().getShape(), 0) &&
         !global->hasAttr(kArenaAttr);
}

Operation *Model::getReferencedGlobal(Operation *op) {
  auto use = dyn_cast<memref::GetGlobalOp>(op);
  if (!use || !isPlanned(use.getType()) || !isWorkgroupSpace(space) ||
      !getModuleFacts(op).globalValues.contains(use.getNameAttr()))
    return nullptr;
  auto global =
      symbols.lookupNearestSymbolFrom<memref::GlobalOp>(op, use.getNameAttr());
  return global && isWorkgroupGlobal(global) ? global : nullptr;
}

static LogicalResult addAttributions(const Model &model,
                                     gpu::GPUFuncOp function,
                                     SmallVectorImpl<Site> &sites) {
  for (auto [i, value] : llvm::enumerate(getWorkgroupBuffers(function)))
    if (model.isPlanned(value.getType()) &&
        failed(addAttribution(function, value,
                              function.getworkgroupAttributionAttrs(i), sites)))
      return failure();
  for (auto [i, value] : llvm::enumerate(function.getPrivateAttributions()))
    if (model.isPlanned(value.getType()) &&
        failed(addAttribution(function, value,
                              function.getPrivateAttributionAttrs(i), sites)))
      return failure();
  return success();
}

static LogicalResult addAttributions(const Model &model, gpu::LaunchOp launch,
                                     SmallVectorImpl<Site> &sites) {
  for (BlockArgument value : llvm::concat<const BlockArgument>(
           getWorkgroupBuffers(launch), launch.getPrivateAttributions()))
    if (model.isPlanned(value.getType()) &&
        failed(addAttribution(launch, value, nullptr, sites)))
      return failure();
  return success();
}

static LogicalResult addAllocations(Model &model, Operation *op,
                                    SmallVectorImpl<Site> &sites) {
  auto isPlanned = [&](Type type) { return model.isPlanned(type); };
  if (llvm::none_of(op->getResultTypes(), isPlanned) ||
      op->hasAttr(kArenaAttr) || model.isFunction(op))
    return success();
  OpEffects effects = model.getEffects(op);
  for (const BufferEffect &effect : effects.effects) {
    if (effect.kind != BufferEffect::Kind::Allocate ||
        !isPlanned(effect.value.getType()))
      continue;
    if (!model.getReferences(op->getOperands()).empty())
      return op->emitOpError("makes a buffer from another one, which cannot be "
                             "planned: allocate and copy in separate ops");
    if (failed(addAllocation(model, effect.value, effects, sites)))
      return failure();
  }
  return success();
}

static void addScratch(Operation *op, Attribute space,
                       SmallVectorImpl<Site> &sites) {
  for (const Scratch &entry : getScratch(op)) {
    if (entry.space ? canonicalizeSpace(op->getContext(), entry.space) != space
                    : !isWorkgroupSpace(space))
      continue;
    Site &site =
        sites.emplace_back(Site{Site::Kind::Scratch, op, op->getLoc()});
    site.size = entry.size;
    site.alignment = entry.alignment;
    site.reallocates = true;
  }
}

static LogicalResult check(const Site &site) {
  auto error = [&] { return emitError(site.loc); };
  if (site.size < 0 || site.size > kMaxBytes)
    return error() << "a buffer must have 0 to 2^40 bytes, but has "
                   << site.size;
  return verifyAlignment(site.alignment, error);
}

LogicalResult Model::getSites(Operation *op, SmallVectorImpl<Site> &sites) {
  if (op->getDiscardableAttr(kPinnedOffsetAttr) && !isa<memref::GlobalOp>(op) &&
      llvm::none_of(getEffects(op).effects, [](const BufferEffect &effect) {
        return effect.kind == BufferEffect::Kind::Allocate;
      }))
    return emitError(op->getLoc()) << "only an allocation, a global or an "
                                      "attribution of 'gpu.func' can have a '"
                                   << kPinnedOffsetAttr << "'";

  if (auto tensor = dyn_cast<bufferization::AllocTensorOp>(op);
      tensor && isWorkgroupSpace(space) && tensor.getMemorySpaceAttr() &&
      isWorkgroupSpace(tensor.getMemorySpaceAttr()))
    return emitError(op->getLoc(), "a tensor in shared memory has no size in "
                                   "bytes yet; bufferize first");

  size_t first = sites.size();
  LogicalResult result = success();
  if (auto function = dyn_cast<gpu::GPUFuncOp>(op))
    result = addAttributions(*this, function, sites);
  else if (auto launch = dyn_cast<gpu::LaunchOp>(op))
    result = addAttributions(*this, launch, sites);
  else if (auto global = dyn_cast<memref::GlobalOp>(op))
    result = isPlanned(global.getType()) && isWorkgroupGlobal(global)
                 ? addGlobal(global, sites)
                 : success();
  else if (!getCapturingLaunch(op))
    result = addAllocations(*this, op, sites);
  if (failed(result))
    return failure();
  if (!isFunction(op))
    addScratch(op, space, sites);

  MutableArrayRef<Site> own = MutableArrayRef(sites).drop_front(first);
  for (auto [index, site] : llvm::enumerate(own)) {
    site.index = index;
    site.count = own.size();
  }

  if (auto launch = dyn_cast<gpu::LaunchOp>(op)) {
    llvm::SetVector<Value> captured;
    getUsedValuesDefinedAbove(launch.getBody(), captured);
    for (Value value : captured) {
      Operation *source = value.getDefiningOp();
      if (!source || !isPlanned(value.getType()) || !getCapturingLaunch(source))
        continue;
      if (failed(addAllocations(*this, source, sites)))
        return failure();
      sites.back().reallocates = false;
    }
  }
  return success(
      llvm::all_of(ArrayRef(sites).drop_front(first),
                   [](auto &site) { return check(site).succeeded(); }));
}
