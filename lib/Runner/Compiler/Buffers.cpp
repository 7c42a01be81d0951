//===- Buffers.cpp - Take buffers from the runtime ------------------------===//

#include "Compiler/Compiler.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/Compatibility.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Sizes.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

/// What any launch may ask for without opting in.
static constexpr int64_t kDefaultDynamicBytes = 48 * 1024;
/// What stock lowering declares for `gpu.dynamic_shared_memory`.
static constexpr int64_t kDefaultDynamicAlignment = 16;

/// The point at which the runtime makes the buffer of `site`.
static int64_t addSharedAllocation(Emitter &emitter, const Site &site) {
  Point point{Hook::AllocateShared, site.loc};
  point.reallocates = site.reallocates;
  const Launch &launch = emitter.launch;
  if (std::optional<int64_t> place = getPlace(launch.kernel, site)) {
    point.placement = Placement::InArena;
    point.offset = *place;
  } else if (std::optional<int64_t> offset = getOffset(site)) {
    point.placement = Placement::InFrame;
    point.offset = *offset;
  } else if (launch.arenaSize && !site.op->hasAttr(kArenaAttr) &&
             (site.kind != Site::Kind::Global || getRecordedSize(site))) {
    point.placement = Placement::Missing;
  }
  return emitter.add(point);
}

/// The same, in the memory space of `type`.
static int64_t addAllocation(Emitter &emitter, const Site &site, Type type) {
  if (isWorkgroupSpace(getSpaceOf(type)))
    return addSharedAllocation(emitter, site);
  return emitter.add({isa<memref::AllocaOp>(site.op) ? Hook::AllocateOnStack
                                                     : Hook::AllocatePrivate,
                      site.loc});
}

/// `getAddress` is given the number of bytes.
static Value makeBuffer(Emitter &emitter, MemRefType type,
                        ValueRange dynamicSizes,
                        function_ref<Value(Value)> getAddress) {
  auto [knownStrides, knownOffset] = type.getStridesAndOffset();
  Value zero = emitter.getWord(0);
  Value one = emitter.getWord(1);
  Value span = one;
  Value isFilled = one;
  SmallVector<Value> sizes(type.getRank()), strides(type.getRank());
  for (size_t i = type.getRank(); i-- > 0;) {
    sizes[i] = type.isDynamicDim(i)
                   ? emitter.toWord(dynamicSizes[type.getDynamicDimIndex(i)])
                   : emitter.getWord(type.getDimSize(i));
    strides[i] = ShapedType::isDynamic(knownStrides[i])
                     ? span
                     : emitter.getWord(knownStrides[i]);
    Value last = LLVM::SubOp::create(emitter, sizes[i], one);
    span = LLVM::AddOp::create(emitter, span,
                               LLVM::MulOp::create(emitter, last, strides[i]));
    isFilled = LLVM::SelectOp::create(
        emitter,
        LLVM::ICmpOp::create(emitter, LLVM::ICmpPredicate::eq, sizes[i], zero),
        zero, isFilled);
  }
  Value offset = emitter.getWord(std::max<int64_t>(knownOffset, 0));
  Value elements = LLVM::MulOp::create(
      emitter, LLVM::AddOp::create(emitter, span, offset), isFilled);
  Value bytes = LLVM::MulOp::create(
      emitter, elements, emitter.getWord(emitter.getElementSize(type)));
  return emitter.makeMemRef(type, getAddress(bytes), offset, sizes, strides);
}

static Value allocate(Emitter &emitter, int64_t point, MemRefType type,
                      ValueRange dynamicSizes) {
  return makeBuffer(emitter, type, dynamicSizes,
                    [&](Value bytes) { return emitter.call(point, bytes); });
}

/// Stock lowering makes an LLVM global of each `memref.global`, and one of all
/// `gpu.dynamic_shared_memory` ops, for which `global` is null. `type` is that
/// of a memref or a pointer.
static Value nameBuffer(Emitter &emitter, Operation *global, Type type,
                        const NamedObject &object) {
  StringRef name = global ? SymbolTable::getSymbolName(global) : StringRef();
  Value address = emitter.getObject("smem.shared." + name, object);
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref)
    return emitter.fromWord(address, type);
  SmallVector<Value> sizes(memref.getNumDynamicDims(), emitter.getWord(0));
  return makeBuffer(emitter, memref, sizes, [&](Value) { return address; });
}

template <typename Op>
static void mapAttributions(Emitter &emitter, Op kernel, IRMapping &mapping) {
  auto map = [&](Value value, int64_t point) {
    auto type = cast<MemRefType>(value.getType());
    // An attribution has no operands that could give it a size.
    SmallVector<Value> sizes(type.getNumDynamicDims(), emitter.getWord(0));
    mapping.map(value, allocate(emitter, point, type, sizes));
  };
  ArrayRef<BlockArgument> shared = getWorkgroupBuffers(kernel);
  for (auto [index, value] : llvm::enumerate(shared)) {
    Site site{Site::Kind::Attribution, kernel, value.getLoc(), value};
    site.index = index;
    site.count = shared.size();
    map(value, addAllocation(emitter, site, value.getType()));
  }
  for (Value value : kernel.getPrivateAttributions())
    map(value, emitter.add({Hook::AllocatePrivate, value.getLoc()}));
}

void runner::makeAttributions(Emitter &emitter, IRMapping &mapping) {
  if (auto function = dyn_cast<gpu::GPUFuncOp>(emitter.launch.kernel))
    mapAttributions(emitter, function, mapping);
  else if (auto launch = dyn_cast<gpu::LaunchOp>(emitter.launch.kernel))
    mapAttributions(emitter, launch, mapping);
}

namespace {

class BufferRewriter {
public:
  explicit BufferRewriter(Emitter &emitter) : emitter(emitter) {}
  LogicalResult rewrite(Operation *op);
  void placeDynamicMemory();

private:
  FailureOr<Value> getGlobal(memref::GetGlobalOp use);
  FailureOr<Value> getDeviceGlobal(memref::GlobalOp global);
  FailureOr<Value> getGlobal(LLVM::AddressOfOp use);
  int64_t getStaticPoint(Operation *global);
  Value getDynamicMemory(Value name, Operation *global, int64_t alignment);
  void markCall(func::CallOp call);

  Emitter &emitter;
  SymbolTableCollection symbols;
  /// The point of a workgroup global, and the array of any other.
  DenseMap<Operation *, int64_t> globals;
  std::optional<int64_t> dynamicMemory;
  /// The strictest that any of its names declares.
  int64_t dynamicAlignment = 1;
  bool hasStaticMemory = false;
};

} // namespace

static int64_t limitAlignment(uint64_t declared) {
  // The runtime tells no larger alignments apart.
  constexpr uint64_t kMaxAlignment = 1 << 30;
  return llvm::bit_floor(std::clamp<uint64_t>(declared, 1, kMaxAlignment));
}

static int64_t getDeclaredAlignment(memref::GlobalOp global) {
  return limitAlignment(global.getAlignment().value_or(
      getElementLayout(global.getType().getElementType(), global)->alignment));
}

/// The kernel's own dynamic memory is a view that starts after the arena.
static int64_t getDynamicArenaBytes(Value arena, int64_t size) {
  for (Operation *user : arena.getUsers())
    if (auto view = dyn_cast<memref::ViewOp>(user))
      if (auto start = getConstantIntValue(view.getByteShift());
          start && *start >= size && *start <= kMaxBytes)
        return *start + kDefaultDynamicBytes;
  return size;
}

/// As on a GPU, all names of dynamic memory stand for the same bytes, and their
/// extent is 0.
Value BufferRewriter::getDynamicMemory(Value name, Operation *global,
                                       int64_t alignment) {
  bool isArena = global && global->hasAttr(kArenaAttr);
  if (!dynamicMemory)
    dynamicMemory = emitter.add({Hook::AllocateShared, emitter.getLoc()});
  const Launch &launch = emitter.launch;
  int64_t wanted = launch.dynamicSharedBytes.value_or(
      isArena ? getDynamicArenaBytes(name, launch.arenaSize.value_or(0))
              : kDefaultDynamicBytes);
  int64_t &bytes = emitter.program.points[*dynamicMemory].size;
  bytes = std::max(bytes, wanted);
  dynamicAlignment = std::max(dynamicAlignment, alignment);
  return nameBuffer(emitter, global, name.getType(),
                    {0, alignment, dynamicMemory});
}

/// Dynamic memory follows static memory, so in lowered code it has the
/// alignment that is declared, and no more.
void BufferRewriter::placeDynamicMemory() {
  if (dynamicMemory && hasStaticMemory &&
      emitter.launch.kernel->hasAttr(kLoweredAttr))
    emitter.program.points[*dynamicMemory].offset = dynamicAlignment;
}

FailureOr<Value> BufferRewriter::getDeviceGlobal(memref::GlobalOp global) {
  MemRefType type = global.getType();
  auto [entry, isNew] = globals.insert({global, emitter.program.arrays.size()});
  if (!isNew)
    return emitter.getArray(type, entry->second);
  llvm::Expected<Array> array = Array::create(type, type.getShape());
  llvm::Error error = array.takeError();
  if (!error && !global.isExternal() && !global.isUninitialized()) {
    auto values = dyn_cast<DenseElementsAttr>(global.getInitialValueAttr());
    error = values ? array->assign(values)
                   : llvm::createStringError("its value is not dense");
  }
  if (error)
    return emitCannotRun(global) << ": " << llvm::toString(std::move(error));
  return emitter.addArray(type, {std::move(*array), global.getLoc()});
}

int64_t BufferRewriter::getStaticPoint(Operation *global) {
  hasStaticMemory = true;
  auto [entry, isNew] = globals.insert({global, 0});
  if (isNew)
    entry->second = addSharedAllocation(
        emitter, {Site::Kind::Global, global, global->getLoc()});
  return entry->second;
}

FailureOr<Value> BufferRewriter::getGlobal(memref::GetGlobalOp use) {
  auto global = symbols.lookupNearestSymbolFrom<memref::GlobalOp>(
      emitter.launch.kernel, use.getNameAttr());
  if (!global)
    return emitCannotRun(use) << ": its global is not beside the kernel";
  MemRefType type = global.getType();
  if (!isWorkgroupSpace(type.getMemorySpace()))
    return getDeviceGlobal(global);
  if (llvm::is_contained(type.getShape(), 0))
    return getDynamicMemory(use, global, getDeclaredAlignment(global));
  int64_t point = getStaticPoint(global);
  // Globals that a plan has placed may share their bytes.
  if (emitter.program.points[point].placement != Placement::Apart ||
      !type.getLayout().isIdentity())
    return allocate(emitter, point, type, {});
  int64_t bytes = std::min<uint64_t>(
      llvm::SaturatingMultiply<uint64_t>(type.getNumElements(),
                                         emitter.getElementSize(type)),
      kMaxBytes);
  return nameBuffer(emitter, global, type,
                    {bytes, getDeclaredAlignment(global), point});
}

FailureOr<Value> BufferRewriter::getGlobal(LLVM::AddressOfOp use) {
  constexpr unsigned kSharedAddressSpace = 3;
  auto global = symbols.lookupNearestSymbolFrom<LLVM::GlobalOp>(
      emitter.launch.kernel, use.getGlobalNameAttr());
  if (!global || global.getAddrSpace() != kSharedAddressSpace)
    return emitCannotRun(use) << ": it names no global in shared memory";
  DataLayout layout = DataLayout::closest(global);
  int64_t bytes = std::min<uint64_t>(
      layout.getTypeSize(global.getType()).getKnownMinValue(), kMaxBytes);
  int64_t alignment = limitAlignment(global.getAlignment().value_or(
      layout.getTypeABIAlignment(global.getType())));
  if (bytes == 0)
    return getDynamicMemory(use, global, alignment);
  int64_t point = getStaticPoint(global);
  if (emitter.program.points[point].placement != Placement::Apart)
    return emitter.fromWord(emitter.call(point, emitter.getWord(bytes)),
                            use.getType());
  return nameBuffer(emitter, global, use.getType(), {bytes, alignment, point});
}

void BufferRewriter::markCall(func::CallOp call) {
  Point point{Hook::Call, call.getLoc()};
  point.offset = getOffset(getFrameSite(call)).value_or(0);
  emitter.call(emitter.add(point), {});
  emitter.setInsertionPointAfter(call);
  emitter.call(Hook::Return);
}

LogicalResult BufferRewriter::rewrite(Operation *op) {
  emitter.moveTo(op);
  auto replaceGlobal = [&](FailureOr<Value> global) -> LogicalResult {
    if (succeeded(global))
      replace(op, *global);
    return global;
  };
  if (auto use = dyn_cast<memref::GetGlobalOp>(op))
    return replaceGlobal(getGlobal(use));
  // The emitter's own objects are already in the module.
  if (auto use = dyn_cast<LLVM::AddressOfOp>(op);
      use && !emitter.objects.contains(use.getGlobalNameAttr().getAttr()))
    return replaceGlobal(getGlobal(use));
  llvm::TypeSwitch<Operation *>(op)
      .Case<memref::AllocOp, memref::AllocaOp, smem::AllocOp>([&](auto alloc) {
        auto type = cast<MemRefType>(alloc.getType());
        Site site{Site::Kind::Allocation, op, op->getLoc(), alloc.getResult()};
        site.reallocates = true;
        replace(op, allocate(emitter, addAllocation(emitter, site, type), type,
                             alloc.getDynamicSizes()));
      })
      .Case<memref::DeallocOp, smem::DeallocOp>([&](Operation *) {
        emitter.call(Hook::Free, emitter.getAddress(op->getOperand(0)));
        op->erase();
      })
      .Case([&](gpu::DynamicSharedMemoryOp use) {
        replace(op, getDynamicMemory(use, /*global=*/nullptr,
                                     kDefaultDynamicAlignment));
      })
      .Case([&](nvgpu::MBarrierCreateOp create) {
        auto type = create.getBarriers().getType();
        Site site{Site::Kind::Allocation, op, op->getLoc(),
                  create.getBarriers()};
        Value address = emitter.call(
            addAllocation(emitter, site, type),
            emitter.getWord(kMBarrierBytes * type.getNumBarriers()));
        replace(op, emitter.fromWord(address, type));
      })
      .Case([&](func::CallOp call) { markCall(call); })
      .Case<smem::KeepAliveOp, memref::PrefetchOp>(
          [&](Operation *) { op->erase(); })
      .Case<memref::AssumeAlignmentOp, memref::DistinctObjectsOp>(
          [&](Operation *) {
            if (!emitter.launch.isOptimized)
              replace(op, op->getOperands());
          });
  return success();
}

LogicalResult runner::rewriteBuffers(Emitter &emitter, ModuleOp module) {
  BufferRewriter rewriter(emitter);
  for (Operation *op : collectOps(module))
    if (failed(rewriter.rewrite(op)))
      return failure();
  rewriter.placeDynamicMemory();
  return success();
}
