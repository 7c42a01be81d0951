//===- Arena.cpp - The memory behind the views ----------------------------===//

#include "smem/Conversion/Arena.h"

#include "smem/Analysis/RecordedPlan.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Spaces.h"
#include "smem/Models/Unplanned.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace smem;

MemRefType smem::getBytesType(int64_t size, Attribute space) {
  return MemRefType::get({size}, IntegerType::get(space.getContext(), 8),
                         AffineMap(), space);
}

static bool takesDynamicMemory(Operation *op) {
  auto global = dyn_cast<memref::GetGlobalOp>(op);
  return isa<gpu::DynamicSharedMemoryOp>(op) ||
         (global && isWorkgroupSpace(global.getType().getMemorySpace()) &&
          llvm::is_contained(global.getType().getShape(), 0));
}

/// What `op` may demand of the start of the dynamic memory.
static int64_t getDynamicAlignment(Operation *op,
                                   SymbolTableCollection &symbols) {
  if (auto assumed = dyn_cast<memref::AssumeAlignmentOp>(op))
    return isWorkgroupSpace(assumed.getType().getMemorySpace())
               ? assumed.getAlignment()
               : 1;
  auto use = dyn_cast<memref::GetGlobalOp>(op);
  auto global = use && takesDynamicMemory(op)
                    ? symbols.lookupNearestSymbolFrom<memref::GlobalOp>(
                          op, use.getNameAttr())
                    : nullptr;
  return global ? static_cast<int64_t>(global.getAlignment().value_or(1)) : 1;
}

static bool isInHostModule(Operation *function) {
  return !function->getParentOfType<gpu::GPUModuleOp>();
}

/// The spelling that needs no cast for the first buffer. A launch's global also
/// stays in the host's module, where only a number can be lowered.
static Attribute chooseSpelling(const FunctionAnalysis &analysis) {
  Model &model = analysis.model;
  if (!isWorkgroupSpace(model.getSpace()))
    return model.getSpace();
  if (isInHostModule(analysis.function.op))
    return Builder(model.getSpace().getContext()).getI64IntegerAttr(3);
  for (const Buffer &buffer : analysis.uses.buffers)
    if (buffer.site && buffer.site->value)
      return getSpaceOf(buffer.site->value.getType());
  return model.getSpace();
}

static bool exceedsStaticLimit(const FunctionAnalysis &root,
                               ArrayRef<Operation *> functions) {
  const Target *target = getRecordedTarget(root.function.op);
  if (!target)
    return false;
  int64_t bytes = getArenaSize(root.function.op);
  for (UnplannedMemory memory : findUnplannedMemory(root.model, functions))
    bytes += root.model.isLaunch(memory.op) ? 0 : memory.bytes;
  return bytes > target->staticBytesPerBlock;
}

LogicalResult Arenas::prepare(const ModuleAnalysis &module, Operation *top) {
  // What lay at address 0 had any alignment. Keep what its users may need.
  dynamicAlignment = module.usesAsyncProxy() ? 1024 : 32;
  for (const Function *function : module.getFunctions().getRoots()) {
    const FunctionAnalysis &analysis = module.get(*function);
    if (!space ||
        (analysis.uses.arenaAlignment != 0 && isInHostModule(function->op)))
      space = chooseSpelling(analysis);
    if (!isWorkgroupSpace(space))
      continue;
    SmallVector<Operation *> reached = getReachedFunctions(*function);
    Root &root = roots[function->op];
    root.isDynamic = analysis.uses.arenaAlignment != 0 &&
                     exceedsStaticLimit(analysis, reached);
    root.launches = analysis.model.getLaunches(function->op);
    for (Operation *launch : root.launches)
      if (root.isDynamic && !top->isAncestor(launch))
        return emitError(launch->getLoc(),
                         "this launch must be given the arena's size, so run "
                         "the pass on the module that holds it");
    for (Operation *body : reached)
      body->walk([&](Operation *op) {
        if (takesDynamicMemory(op))
          root.dynamicUses.push_back(op);
        dynamicAlignment =
            std::max(dynamicAlignment, getDynamicAlignment(op, symbols));
      });
    for (Operation *use : root.dynamicUses)
      if (root.isDynamic && !function->op->isAncestor(use))
        return emitError(use->getLoc(),
                         "dynamic shared memory starts after the kernel's "
                         "arena, so take it in the kernel and pass it here");
  }
  return success();
}

/// A size of 0 stands for the memory that a launch sizes. That global must be
/// public, or it is not lowered as external.
Value Arenas::createGlobal(OpBuilder &builder, Operation *root, int64_t size,
                           int64_t alignment) {
  auto symbol =
      root->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
  // The name ends up in assembly, which allows fewer characters than MLIR.
  bool isPlain = symbol && llvm::all_of(symbol.getValue(), [](char c) {
                   return llvm::isAlnum(c) || c == '_';
                 });
  std::string name = isPlain ? "__smem_" + symbol.str() : "__smem";
  Location loc = root->getLoc();
  MemRefType type = getBytesType(size, space);
  OpBuilder detached(builder.getContext());
  auto global = memref::GlobalOp::create(
      detached, loc, name,
      size == 0 ? nullptr : builder.getStringAttr("private"), type,
      size == 0 ? Attribute() : builder.getUnitAttr(), /*constant=*/false,
      builder.getI64IntegerAttr(alignment));

  Operation *table = SymbolTable::getNearestSymbolTable(root->getParentOp());
  Operation *next = table->getRegion(0).findAncestorOpInRegion(*root);
  symbols.getSymbolTable(table).insert(global, next->getIterator());
  return memref::GetGlobalOp::create(builder, loc, type, global.getName());
}

Value Arenas::createAllocation(OpBuilder &builder, const FunctionAnalysis &root,
                               int64_t size) {
  Location loc = root.function.op->getLoc();
  MemRefType type = getBytesType(size, space);
  IntegerAttr alignment = builder.getI64IntegerAttr(root.uses.arenaAlignment);
  auto isMadeBy = [&](auto isOp) {
    return llvm::any_of(root.uses.buffers, [&](const Buffer &buffer) {
      return buffer.site && isOp(buffer.site->op);
    });
  };
  if (isPrivateSpace(space) ||
      (isMadeBy(llvm::IsaPred<memref::AllocaOp>) &&
       !isMadeBy(llvm::IsaPred<memref::AllocOp, smem::AllocOp>)))
    return memref::AllocaOp::create(builder, loc, type, alignment);
  Value arena = memref::AllocOp::create(builder, loc, type, alignment);
  for (const Node &node : root.graph) {
    if (node.isReturn) {
      OpBuilder atReturn(node.op);
      memref::DeallocOp::create(atReturn, loc, arena);
    }
  }
  return arena;
}

/// Stock lowering of `gpu.dynamic_shared_memory` for NVIDIA overlaps static
/// memory, so that op is replaced even beside a static arena.
void Arenas::separateDynamicUses(const Root &root, Value arena, int64_t shift) {
  for (Operation *use : root.dynamicUses) {
    // Roots can share a callee, so the op may be gone.
    if (!replacedUses.insert(use).second ||
        (!root.isDynamic && isa<memref::GetGlobalOp>(use)))
      continue;
    OpBuilder builder(use);
    Location loc = use->getLoc();
    auto type = cast<MemRefType>(use->getResultTypes()[0]);
    Value base = root.isDynamic
                     ? arena
                     : createGlobal(builder, use, 0, dynamicAlignment);
    SmallVector<Value> sizes;
    if (!type.hasStaticShape())
      sizes.push_back(arith::ConstantIndexOp::create(builder, loc, 0));
    Value start = arith::ConstantIndexOp::create(builder, loc, shift);
    use->getResult(0).replaceAllUsesWith(
        createView(builder, loc, type, base, start, sizes));
    use->erase();
  }
}

static void addDynamicBytes(Operation *op, int64_t bytes) {
  auto launch = dyn_cast<gpu::LaunchOp>(op);
  MutableOperandRange operand =
      launch ? launch.getDynamicSharedMemorySizeMutable()
             : cast<gpu::LaunchFuncOp>(op).getDynamicSharedMemorySizeMutable();
  OpBuilder builder(op);
  Value size = arith::ConstantIntOp::create(builder, op->getLoc(), bytes, 32);
  if (!operand.empty())
    size = builder.createOrFold<arith::AddIOp>(op->getLoc(), operand[0].get(),
                                               size);
  operand.assign(size);
}

Value Arenas::create(const FunctionAnalysis &analysis) {
  Operation *function = analysis.function.op;
  auto builder = OpBuilder::atBlockBegin(&function->getRegion(0).front());
  if (analysis.uses.arenaAlignment == 0) {
    separateDynamicUses(roots.lookup(function), nullptr, 0);
    return nullptr;
  }
  int64_t size = std::max<int64_t>(getArenaSize(function), 1);
  if (!isWorkgroupSpace(space)) {
    Value arena = createAllocation(builder, analysis, size);
    arena.getDefiningOp()->setAttr(kArenaAttr, builder.getUnitAttr());
    return arena;
  }

  const Root &root = roots.at(function);
  int64_t alignment = analysis.uses.arenaAlignment;
  if (root.isDynamic && !root.dynamicUses.empty()) {
    alignment = std::max(alignment, dynamicAlignment);
    size = static_cast<int64_t>(llvm::alignTo(size, dynamicAlignment));
  }
  Value arena =
      createGlobal(builder, function, root.isDynamic ? 0 : size, alignment);
  auto use = arena.getDefiningOp<memref::GetGlobalOp>();
  Operation *global = symbols.lookupNearestSymbolFrom(use, use.getNameAttr());
  global->setAttr(kArenaAttr, builder.getUnitAttr());
  if (root.isDynamic)
    global->setAttr(kSizeAttr, builder.getI64IntegerAttr(size));
  separateDynamicUses(root, arena, root.isDynamic ? size : 0);
  if (root.isDynamic)
    for (Operation *launch : root.launches)
      addDynamicBytes(launch, size);
  return arena;
}

Value smem::createView(OpBuilder &builder, Location loc, MemRefType type,
                       Value base, Value offset, ValueRange dynamicSizes) {
  Attribute space = cast<MemRefType>(base.getType()).getMemorySpace();
  MemRefType own = MemRefType::Builder(type).setMemorySpace(space);
  Value view;
  if (type.getLayout().isIdentity()) {
    view =
        memref::ViewOp::create(builder, loc, own, base, offset, dynamicSizes);
  } else {
    auto [strides, first] = type.getStridesAndOffset();
    // Only the address of this view matters. The cast gives it its extent.
    int64_t elements = first + 1;
    for (auto [size, stride] : llvm::zip(type.getShape(), strides))
      elements += std::max<int64_t>(size - 1, 0) * stride;
    auto flat =
        MemRefType::get({elements}, type.getElementType(), AffineMap(), space);
    view =
        memref::ViewOp::create(builder, loc, flat, base, offset, ValueRange());
    view = memref::ReinterpretCastOp::create(
        builder, loc, own, view, builder.getIndexAttr(first),
        getMixedValues(type.getShape(), dynamicSizes, builder),
        getAsIndexOpFoldResult(builder.getContext(), strides));
  }
  return own == type
             ? view
             : memref::MemorySpaceCastOp::create(builder, loc, type, view);
}
