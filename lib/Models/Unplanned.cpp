//===- Unplanned.cpp - Shared memory beside the arena ---------------------===//

#include "smem/Models/Unplanned.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Pools.h"
#include "smem/Models/Scratch.h"
#include "smem/Models/Sizes.h"
#include "smem/Models/Spaces.h"
#include "smem/Models/Targets.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "llvm/Support/OptimizedStructLayout.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace smem;

static constexpr unsigned kSharedAddressSpace = 3;
static constexpr int64_t kMinDynamicAlignment = 32;
/// That of a tile with the widest swizzle.
static constexpr int64_t kTileAlignment = 1024;

static int64_t padTo(int64_t bytes, int64_t alignment) {
  return static_cast<int64_t>(llvm::alignTo(bytes, alignment));
}

static int64_t toByteCount(uint64_t bytes) {
  return static_cast<int64_t>(std::min<uint64_t>(bytes, kMaxBytes));
}

static int64_t getAmdAlignment(ElementLayout object) {
  return std::max(object.alignment,
                  std::min(kMinGlobalAlignment,
                           toByteCount(llvm::PowerOf2Ceil(object.size))));
}

/// Stock lowering of a reduction keeps one value for each of 32 warps.
static int64_t getReductionBytes(gpu::AllReduceOp op) {
  constexpr int64_t kMaxWarps = 32;
  std::optional<ElementLayout> element = getElementLayout(op.getType(), op);
  return element ? kMaxWarps * element->size : 0;
}

/// Nothing unless `op` is a global in shared memory whose size is known.
static std::optional<ElementLayout> getSharedGlobalLayout(Operation *op) {
  if (auto global = dyn_cast_if_present<memref::GlobalOp>(op)) {
    MemRefType type = global.getType();
    auto element = getElementLayout(type.getElementType(), op);
    if (!isWorkgroupSpace(type.getMemorySpace()) || !element)
      return std::nullopt;
    uint64_t bytes = element->size;
    for (int64_t extent : type.getShape())
      bytes = llvm::SaturatingMultiply<uint64_t>(bytes, extent);
    return ElementLayout{
        toByteCount(bytes),
        toByteCount(global.getAlignment().value_or(element->alignment))};
  }
  auto global = dyn_cast_if_present<LLVM::GlobalOp>(op);
  if (!global || global.getAddrSpace() != kSharedAddressSpace)
    return std::nullopt;
  Type type = global.getGlobalType();
  auto structure = dyn_cast<LLVM::LLVMStructType>(type);
  if ((structure && structure.isOpaque()) ||
      !(type.isIntOrFloat() || isa<VectorType, DataLayoutTypeInterface>(type)))
    return std::nullopt;
  DataLayout layout = DataLayout::closest(global);
  return ElementLayout{toByteCount(layout.getTypeSize(type).getKnownMinValue()),
                       toByteCount(global.getAlignment().value_or(
                           layout.getTypePreferredAlignment(type)))};
}

/// The variables in shared memory that inline PTX declares.
static SmallVector<ElementLayout, 0> findSharedVariables(StringRef assembly) {
  static const llvm::Regex declaration(
      R"(\.shared[[:space:]]+(\.align[[:space:]]+([0-9]+)[[:space:]]+)?)"
      R"(\.[bsuf]([0-9]+)[[:space:]]+[[:alnum:]_$]+(\[([0-9]+)\])?)");
  auto read = [](StringRef digits) {
    uint64_t number = 0;
    return digits.getAsInteger(10, number) ? uint64_t(1) : number;
  };
  SmallVector<ElementLayout, 0> variables;
  SmallVector<StringRef> parts;
  while (!assembly.empty() && declaration.match(assembly, &parts)) {
    variables.push_back({toByteCount(llvm::SaturatingMultiply(
                             read(parts[3]) / 8, read(parts[5]))),
                         toByteCount(llvm::PowerOf2Ceil(read(parts[2])))});
    assembly = assembly.drop_front(parts[0].end() - assembly.begin());
  }
  return variables;
}

static int64_t getLaunchedBytes(Operation *op) {
  auto launch = dyn_cast<gpu::LaunchOp>(op);
  Value size = launch
                   ? launch.getDynamicSharedMemorySize()
                   : cast<gpu::LaunchFuncOp>(op).getDynamicSharedMemorySize();
  return size ? std::clamp<int64_t>(getUpperBound(size).value_or(0), 0,
                                    kMaxBytes)
              : 0;
}

bool Surroundings::takesDynamicMemory(Operation *op) {
  if (isa<gpu::DynamicSharedMemoryOp>(op))
    return true;
  Operation *global = linkage.getAddressed(op);
  std::optional<ElementLayout> layout = getSharedGlobalLayout(global);
  return layout && layout->size == 0 && !global->hasAttr(kArenaAttr);
}

const Surroundings::Uses &Surroundings::getUses(Operation *function) {
  auto [entry, isNew] = uses.try_emplace(function);
  Uses &own = entry->second;
  if (!isNew)
    return own;
  auto add = [&](Operation *op, int64_t bytes, int64_t alignment) {
    if (bytes != 0)
      own.objects.push_back({{op, bytes}, getAmdAlignment({bytes, alignment})});
  };
  walkOwnOps(model, function, [&](Operation *op) {
    own.takesDynamicMemory |= takesDynamicMemory(op);
    if (auto reduction = dyn_cast<gpu::AllReduceOp>(op);
        reduction && getScratch(op).empty())
      add(op, getReductionBytes(reduction), 1);
    // An op counts as one object.
    ElementLayout declared{0, 1};
    for (auto [size, alignment] :
         findSharedVariables(getInlineAssembly(op).value_or(""))) {
      declared.alignment = std::max(declared.alignment, alignment);
      declared.size =
          toByteCount(padTo(declared.size, declared.alignment) + size);
    }
    add(op, declared.size, declared.alignment);
    Operation *global = linkage.getAddressed(op);
    std::optional<ElementLayout> layout = getSharedGlobalLayout(global);
    if (layout && layout->size != 0 && !model.getReferencedGlobal(op))
      add(global, layout->size,
          isa<memref::GlobalOp>(global) ? getGlobalAlignment(op)
                                        : layout->alignment);
  });
  return own;
}

/// The static ones that any of `functions` uses, each once.
SmallVector<Surroundings::Object>
Surroundings::getObjects(ArrayRef<Operation *> functions) {
  SmallVector<Object> objects;
  DenseSet<Operation *> seen;
  for (Operation *function : functions)
    for (const Object &object : getUses(function).objects)
      if (seen.insert(object.memory.op).second)
        objects.push_back(object);
  return objects;
}

//===--- Alignment --------------------------------------------------------===//

/// Such an op takes a bare address, and so does not tell its tile's swizzle.
static bool mayUseSwizzledTile(Operation *op) {
  if (op->getNumOperands() == 0 && !isa<LLVM::CallIntrinsicOp>(op))
    return false;
  StringRef text =
      getAssemblyOrIntrinsic(op).value_or(op->getName().getStringRef());
  return text.contains(".bulk.tensor") || text.contains("wgmma.mma_async") ||
         text.contains("tcgen05.");
}

/// What `op` states about a pointer to shared memory.
static int64_t getPointerAlignment(Operation *op) {
  auto isShared = [](Type type) {
    auto pointer = dyn_cast<LLVM::LLVMPointerType>(type);
    return pointer && pointer.getAddressSpace() == kSharedAddressSpace;
  };
  auto stated = op->getAttrOfType<IntegerAttr>("alignment");
  return stated && llvm::any_of(op->getOperandTypes(), isShared)
             ? toByteCount(stated.getValue().getLimitedValue())
             : 1;
}

/// Whether any op in the module of `op` casts shared memory to another space.
bool Surroundings::hasGenericViews(Operation *op) {
  Operation *table = op->getParentWithTrait<OpTrait::SymbolTable>();
  auto [entry, isNew] = genericViews.try_emplace(table);
  if (isNew)
    entry->second = containsOp(table, [](Operation *nested) {
      auto cast = dyn_cast<memref::MemorySpaceCastOp>(nested);
      return cast && isWorkgroupSpace(getSpaceOf(cast.getSource().getType())) &&
             !isWorkgroupSpace(getSpaceOf(cast.getType()));
    });
  return entry->second;
}

/// Addresses are not followed, so any need may be that of any object.
int64_t Surroundings::getStrictestAlignment(Operation *function) {
  if (int64_t known = alignments.lookup(function))
    return known;
  int64_t strictest = kMinGlobalAlignment;
  auto raise = [&](int64_t bytes) {
    strictest = std::max(strictest, toByteCount(llvm::PowerOf2Ceil(bytes)));
  };
  walkOwnOps(model, function, [&](Operation *op) {
    raise(mayUseSwizzledTile(op) ? kTileAlignment : getPointerAlignment(op));
    if (auto layout = getSharedGlobalLayout(linkage.getAddressed(op)))
      raise(layout->alignment);
    SmallVector<Site, 1> sites;
    if (succeeded(model.getSites(op, sites)))
      for (const Site &site : sites)
        raise(site.alignment);
    if (op == function)
      return;
    for (const Alignment &need : model.getEffects(op).alignments)
      if (Attribute space = getSpaceOf(need.value.getType());
          space ? isWorkgroupSpace(space) : hasGenericViews(op))
        raise(need.bytes);
  });
  return alignments[function] = strictest;
}

int64_t Surroundings::getGlobalAlignment(Operation *op) {
  Operation *table = op->getParentWithTrait<OpTrait::SymbolTable>();
  if (int64_t known = alignments.lookup(table))
    return known;
  int64_t strictest = kMinGlobalAlignment;
  walkSymbolTable(table, [&](Operation *nested) {
    if (model.isFunction(nested))
      strictest = std::max(strictest, getStrictestAlignment(nested));
  });
  return alignments[table] = strictest;
}

int64_t Surroundings::getDynamicAlignment(Operation *op) {
  return std::max(kMinDynamicAlignment, getGlobalAlignment(op));
}

//===--- The layout -------------------------------------------------------===//

/// The static bytes that stock lowering gives to what we plan, padding aside.
/// Nothing if it cannot lower all of that.
std::optional<int64_t>
Surroundings::getStockBytes(ArrayRef<Operation *> functions) {
  SmallVector<Site> sites;
  DenseSet<Operation *> globals;
  bool isKnown = true;
  for (Operation *function : functions)
    walkOwnOps(model, function, [&](Operation *op) {
      Operation *global = model.getReferencedGlobal(op);
      if (!global || globals.insert(global).second)
        isKnown &= succeeded(model.getSites(global ? global : op, sites));
    });
  int64_t bytes = 0;
  for (const Site &site : sites) {
    isKnown &= site.kind == Site::Kind::Attribution ||
               site.kind == Site::Kind::Global ||
               isa<nvgpu::MBarrierCreateOp, gpu::AllReduceOp>(site.op);
    bytes += site.size;
  }
  return isKnown ? std::optional(bytes) : std::nullopt;
}

static int64_t getLargestStaticLimit() {
  int64_t largest = 0;
  for (const Target &target : getTargets())
    largest = std::max(largest, target.staticBytesPerBlock);
  return largest;
}

static int64_t getSmallestStaticLimit() {
  int64_t smallest = kMaxBytes;
  for (const Target &target : getTargets())
    smallest = std::min(smallest, target.staticBytesPerBlock);
  return smallest;
}

/// Why the arena of the first of `functions` cannot be dynamic; empty if it
/// can.
StringRef Surroundings::explainStatic(ArrayRef<Operation *> functions,
                                      std::optional<int64_t> staticLimit) {
  Operation *root = functions.front();
  bool isInGpuModule = isa<gpu::GPUModuleOp>(root->getParentOp());
  if (!model.isKernel(root))
    return isInGpuModule || !staticLimit
               ? "no launch can size the arena of a device function"
               : "";
  if (!isInGpuModule)
    return "";
  int64_t limit = staticLimit.value_or(model.getLaunches(root).empty()
                                           ? getLargestStaticLimit()
                                           : getSmallestStaticLimit());
  for (const Object &object : getObjects(functions))
    limit -= object.memory.bytes;
  return getStockBytes(functions).value_or(limit + 1) <= limit
             ? "without a plan these buffers are static, so a launcher may "
               "pass no size for them"
             : "";
}

MemoryLayout Surroundings::layOut(Operation *root, int64_t arenaBytes,
                                  const Target *target) {
  MemoryLayout layout;
  layout.bytes = layout.arenaBytes = arenaBytes;
  if (!isWorkgroupSpace(model.getSpace()))
    return layout;
  for (const Target *each : getAllTargets(root, target))
    layout.staticLimit = std::min(layout.staticLimit.value_or(kMaxBytes),
                                  each->staticBytesPerBlock);

  SmallVector<Operation *> functions = linkage.getReached(root);
  bool hasOwnDynamic = llvm::any_of(functions, [&](Operation *function) {
    return getUses(function).takesDynamicMemory;
  });
  int64_t unit = 1;
  for (const Object &object : getObjects(functions)) {
    layout.unplanned.push_back(object.memory);
    unit = std::max(unit, object.alignment);
  }
  // With sizes that are multiples of every alignment, no order needs padding.
  // Only the arena may need more, after whichever objects come before it.
  if (layout.unplanned.size() + (arenaBytes != 0) < 2)
    unit = 1;
  int64_t others = 0;
  int64_t sizeBits = 0;
  for (UnplannedMemory memory : layout.unplanned) {
    others += padTo(memory.bytes, unit);
    sizeBits |= padTo(memory.bytes, unit);
  }
  layout.staticBytes = others + padTo(arenaBytes, unit);
  if (others != 0 && arenaBytes != 0) {
    int64_t alignment = 1;
    for (Operation *function : functions)
      alignment = std::max(alignment, getStrictestAlignment(function));
    layout.staticBytes += alignment - std::min(alignment, sizeBits & -sizeBits);
  }

  if (arenaBytes != 0 && layout.staticBytes > layout.staticLimit.value_or(
                                                  getSmallestStaticLimit())) {
    layout.whyStatic = explainStatic(functions, layout.staticLimit);
    layout.isDynamic = layout.whyStatic.empty();
    layout.needsLauncher =
        model.isKernel(root) && isa<gpu::GPUModuleOp>(root->getParentOp()) &&
        (!layout.isDynamic || model.getLaunches(root).empty());
  }
  if (layout.isDynamic) {
    layout.staticBytes = others;
    if (hasOwnDynamic)
      layout.arenaBytes = padTo(arenaBytes, getDynamicAlignment(root));
  }

  UnplannedMemory launched{nullptr, 0};
  for (Operation *launch : model.getLaunches(root))
    if (int64_t bytes = getLaunchedBytes(launch); bytes > launched.bytes)
      launched = {launch, bytes};
  // Where no launch tells the size, the views show what it must be.
  if (!launched.op && hasOwnDynamic)
    if (std::optional<Pool> pool = findDynamicPool(model, *this, root);
        pool && pool->getReach() != 0)
      launched = {pool->names.front().getDefiningOp(), pool->getReach()};
  if (launched.op)
    layout.unplanned.push_back(launched);
  if (layout.staticBytes != 0 &&
      (layout.isDynamic || hasOwnDynamic || launched.op))
    layout.staticBytes = padTo(layout.staticBytes, getDynamicAlignment(root));

  layout.bytes = layout.staticBytes + launched.bytes +
                 (layout.isDynamic ? layout.arenaBytes : 0);
  layout.padding = layout.bytes - arenaBytes;
  for (UnplannedMemory memory : layout.unplanned)
    layout.padding -= memory.bytes;
  return layout;
}

//===--- An arena in parts ------------------------------------------------===//

/// No order of `objects` takes more, for either vendor.
static int64_t getBytesInAnyOrder(ArrayRef<ElementLayout> objects) {
  int64_t unit = 1;
  int64_t sizeBits = 0;
  for (ElementLayout object : objects) {
    unit = std::max(unit, getAmdAlignment(object));
    sizeBits |= object.size;
  }
  // Either round every size up, or pad before every object.
  int64_t rounded = 0;
  int64_t padded = 0;
  for (ElementLayout object : objects) {
    int64_t alignment = getAmdAlignment(object);
    rounded += padTo(object.size, unit);
    padded +=
        object.size + alignment - std::min(alignment, sizeBits & -sizeBits);
  }
  return std::min(rounded, padded);
}

/// ptxas keeps the order of the declarations.
static int64_t getBytesOnNvidia(ArrayRef<ElementLayout> objects) {
  int64_t end = 0;
  for (ElementLayout object : objects)
    end = padTo(end, object.alignment) + object.size;
  return end;
}

/// LLVM makes one struct of a kernel's objects, with this same function.
static int64_t getBytesOnAmd(ArrayRef<ElementLayout> objects) {
  SmallVector<llvm::OptimizedStructLayoutField> fields;
  for (const ElementLayout &object : objects)
    fields.emplace_back(&object, object.size,
                        llvm::Align(getAmdAlignment(object)));
  return toByteCount(llvm::performOptimizedStructLayout(fields).first);
}

PartsFit Surroundings::fitParts(Operation *root, ArrayRef<ElementLayout> parts,
                                const Target *target,
                                std::optional<int64_t> limit) {
  int64_t arenaBytes = 0;
  for (ElementLayout part : parts)
    arenaBytes += part.size;
  MemoryLayout layout = layOut(root, arenaBytes, target);
  SmallVector<ElementLayout> objects(parts);
  for (const Object &object : getObjects(linkage.getReached(root)))
    objects.push_back({object.memory.bytes, object.alignment});
  int64_t worst = getBytesInAnyOrder(objects);
  if (worst <= layout.staticBytes)
    return PartsFit::InAnyOrder;

  int64_t launched = layout.bytes - layout.staticBytes;
  if (launched != 0)
    worst = padTo(worst, getDynamicAlignment(root));
  // The parts of a device function mix with the objects of unknown kernels.
  if (!model.isKernel(root) || worst + launched > limit.value_or(kMaxBytes) ||
      worst > layout.staticLimit.value_or(getSmallestStaticLimit()))
    return PartsFit::Never;
  SmallVector<const Target *, 2> targets = getAllTargets(root, target);
  auto isOnlyFor = [&](Vendor vendor) {
    return !targets.empty() && llvm::all_of(targets, [&](const Target *each) {
      return each->vendor == vendor;
    });
  };
  bool fitsNvidia = getBytesOnNvidia(parts) <= arenaBytes;
  // The place of another object depends on which kernels use it.
  bool fitsAmd =
      objects.size() == parts.size() && getBytesOnAmd(parts) <= arenaBytes;
  return (fitsNvidia || isOnlyFor(Vendor::Amd)) &&
                 (fitsAmd || isOnlyFor(Vendor::Nvidia))
             ? PartsFit::InKnownOrder
             : PartsFit::Never;
}
