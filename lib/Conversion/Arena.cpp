//===- Arena.cpp - The memory behind the views ----------------------------===//

#include "Arena.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Pools.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace smem;

/// A launch's size is an `i32`, to which the kernel's own bytes are added.
static constexpr int64_t kMaxLaunchedBytes = int64_t(1) << 30;

MemRefType smem::getBytesType(int64_t size, Attribute space) {
  return MemRefType::get({size}, IntegerType::get(space.getContext(), 8),
                         AffineMap(), space);
}

static Operation *getSymbolTableOf(Operation *op) {
  return op->getParentWithTrait<OpTrait::SymbolTable>();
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

//===--- Decisions --------------------------------------------------------===//

LogicalResult Arenas::addRoot(const FunctionAnalysis &analysis,
                              Operation *top) {
  Operation *function = analysis.function.op;
  if (analysis.uses.arenaAlignment == 0)
    return success();
  MemoryLayout layout = surroundings.layOut(
      function, std::max<int64_t>(getArenaSize(function), 1),
      getRecordedTarget(function));
  // With a target, the verifier has refused this.
  if (layout.needsLauncher && !layout.isDynamic && !layout.staticLimit)
    return emitError(function->getLoc())
           << "only some GPUs have " << layout.staticBytes
           << " bytes of static shared memory, and " << layout.whyStatic
           << "; plan for a target";
  if (layout.isDynamic && layout.arenaBytes > kMaxLaunchedBytes)
    return emitError(function->getLoc())
           << "no launch can pass the " << layout.arenaBytes
           << " bytes of this arena; bound its buffers more tightly";
  Root &root = roots[function];
  root = {layout.isDynamic, layout.arenaBytes, analysis.uses.arenaAlignment};
  if (!root.isDynamic)
    return success();

  root.launches = analysis.model.getLaunches(function);
  if (failed(surroundings.checkDynamicArena(function, top)))
    return failure();
  for (Operation *body : surroundings.getLinkage().getReached(function)) {
    walkOwnOps(analysis.model, body, [&](Operation *op) {
      if (!surroundings.takesDynamicMemory(op))
        return;
      root.dynamicUses.push_back(op);
      shiftedFunctions.try_emplace(body, function);
    });
  }
  if (!root.dynamicUses.empty())
    root.alignment =
        std::max(root.alignment, surroundings.getDynamicAlignment(function));
  return success();
}

/// A callee has one address for the dynamic memory, whoever calls it.
LogicalResult Arenas::checkShifts(const ModuleAnalysis &module,
                                  Operation *top) {
  if (shiftedFunctions.empty())
    return success();
  // A function without buffers is no root, but another module may call it.
  Linkage &linkage = surroundings.getLinkage();
  SmallVector<Operation *> entries;
  for (const Function *root : module.getFunctions().getRoots())
    entries.push_back(root->op);
  DenseSet<Operation *> reached(llvm::from_range, linkage.getReached(entries));
  top->walk([&](Operation *op) {
    if (module.getModel().isFunction(op) && !reached.contains(op))
      entries.push_back(op);
  });
  for (Operation *entry : entries) {
    for (Operation *body : linkage.getReached(entry)) {
      Operation *owner = shiftedFunctions.lookup(body);
      if (!owner || owner == entry)
        continue;
      Operation *use =
          *llvm::find_if(roots.at(owner).dynamicUses,
                         [&](Operation *op) { return body->isAncestor(op); });
      InFlightDiagnostic error = emitError(use->getLoc());
      error << "dynamic shared memory starts after the kernel's arena, and "
               "others get here too, so take it in the kernel and pass it "
               "here";
      error.attachNote(owner->getLoc()) << "this kernel has a dynamic arena";
      error.attachNote(entry->getLoc()) << "this gets there too";
      return error;
    }
  }
  return success();
}

LogicalResult Arenas::findUnplannedUses(Model &model, Operation *top) {
  // Whether lowering gives the memory of `global` another name or place.
  auto isReplaced = [&](Operation *global) {
    return containsOp(global->getParentOp(), [&](Operation *op) {
      auto root = roots.find(op);
      return (root != roots.end() && root->second.isDynamic) ||
             (surroundings.takesDynamicMemory(op) &&
              surroundings.getLinkage().getAddressed(op) != global);
    });
  };
  WalkResult result = top->walk([&](Operation *op) -> WalkResult {
    if (Operation *global = getDynamicGlobalInAssembly(op);
        global && isReplaced(global))
      return emitError(op->getLoc(),
                       "this assembly names dynamic shared memory, which must "
                       "be renamed or moved; pass its address as an operand");
    if (surroundings.takesDynamicMemory(op)) {
      if (!model.getFunctionOf(op))
        return emitError(op->getLoc(), "the address of dynamic shared memory "
                                       "can only be taken in a function");
      dynamicAlignments[getSymbolTableOf(op)] =
          surroundings.getDynamicAlignment(op);
      return WalkResult::advance();
    }
    auto use = dyn_cast<memref::GetGlobalOp>(op);
    if (use && isWorkgroupSpace(use.getType().getMemorySpace()) &&
        !model.getReferencedGlobal(op))
      if (Operation *global = surroundings.getLinkage().getAddressed(op);
          global && !global->hasAttr(kArenaAttr))
        globalAlignments[global] = surroundings.getGlobalAlignment(op);
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

LogicalResult Arenas::prepare(const ModuleAnalysis &module, Operation *top) {
  for (const Function *function : module.getFunctions().getRoots()) {
    const FunctionAnalysis &analysis = module.get(*function);
    if (!space ||
        (analysis.uses.arenaAlignment != 0 && isInHostModule(function->op)))
      space = chooseSpelling(analysis);
    if (isWorkgroupSpace(space) && failed(addRoot(analysis, top)))
      return failure();
  }
  Model &model = module.getModel();
  return success(!isWorkgroupSpace(model.getSpace()) ||
                 (succeeded(checkShifts(module, top)) &&
                  succeeded(findUnplannedUses(model, top))));
}

//===--- Arenas -----------------------------------------------------------===//

/// A size of 0 stands for the memory that a launch sizes. That global must be
/// public, or it is not lowered as external.
memref::GlobalOp Arenas::createGlobal(Operation *user, Attribute space,
                                      int64_t size, int64_t alignment,
                                      size_t part) {
  auto symbol =
      user->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
  // The name ends up in assembly, which allows fewer characters than MLIR.
  bool isPlain = symbol && llvm::all_of(symbol.getValue(), [](char c) {
                   return llvm::isAlnum(c) || c == '_';
                 });
  std::string name = isPlain ? "__smem_" + symbol.str() : "__smem";
  if (part != 0)
    name += "_part" + std::to_string(part);
  OpBuilder builder(user->getContext());
  auto global = memref::GlobalOp::create(
      builder, user->getLoc(), name,
      size == 0 ? nullptr : builder.getStringAttr("private"),
      getBytesType(size, space),
      size == 0 ? Attribute() : builder.getUnitAttr(), /*constant=*/false,
      builder.getI64IntegerAttr(alignment));

  Operation *table = getSymbolTableOf(user);
  Operation *next = table->getRegion(0).findAncestorOpInRegion(*user);
  symbols.getSymbolTable(table).insert(global, next->getIterator());
  return global;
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

static void addDynamicBytes(Operation *launch, int64_t bytes) {
  MutableOperandRange operand = getDynamicBytes(launch);
  OpBuilder builder(launch);
  Location loc = launch->getLoc();
  Value size = arith::ConstantIntOp::create(builder, loc, bytes, 32);
  if (!operand.empty())
    size = builder.createOrFold<arith::AddIOp>(loc, operand[0].get(), size);
  operand.assign(size);
}

Value Arenas::createDynamicArena(OpBuilder &builder, Operation *function) {
  const Root &root = roots.at(function);
  memref::GlobalOp global = createGlobal(function, space, 0, root.alignment);
  global->setAttr(kArenaAttr, builder.getUnitAttr());
  global->setAttr(kSizeAttr, builder.getI64IntegerAttr(root.bytes));
  for (Operation *launch : root.launches)
    addDynamicBytes(launch, root.bytes);
  Value arena = memref::GetGlobalOp::create(builder, function->getLoc(),
                                            global.getType(), global.getName());
  for (Operation *use : root.dynamicUses)
    redirect(use, global, root.bytes);
  return arena;
}

SmallVector<Value> Arenas::create(const FunctionAnalysis &analysis,
                                  ArrayRef<Part> parts) {
  if (parts.empty())
    return {};
  Operation *function = analysis.function.op;
  auto builder = OpBuilder::atBlockBegin(&function->getRegion(0).front());
  if (!isWorkgroupSpace(space)) {
    Value arena = createAllocation(
        builder, analysis, std::max<int64_t>(getArenaSize(function), 1));
    arena.getDefiningOp()->setAttr(kArenaAttr, builder.getUnitAttr());
    return {arena};
  }
  if (roots.at(function).isDynamic)
    return {createDynamicArena(builder, function)};

  SmallVector<Value> bases;
  for (auto [index, part] : llvm::enumerate(parts)) {
    memref::GlobalOp global =
        createGlobal(function, space, std::max<int64_t>(part.size(), 1),
                     part.alignment, index);
    global->setAttr(kArenaAttr, builder.getUnitAttr());
    bases.push_back(memref::GetGlobalOp::create(
        builder, function->getLoc(), global.getType(), global.getName()));
  }
  return bases;
}

//===--- The kernel's own dynamic memory ----------------------------------===//

/// Has `use` name byte `shift` of `global`.
void Arenas::redirect(Operation *use, memref::GlobalOp global, int64_t shift) {
  if (Operation *old = surroundings.getLinkage().getAddressed(use))
    replacedGlobals.insert(old);
  OpBuilder builder(use);
  Location loc = use->getLoc();
  Type type = use->getResultTypes()[0];
  auto viewed = dyn_cast<MemRefType>(type);
  if (!viewed)
    viewed = global.getType();
  Value base = memref::GetGlobalOp::create(builder, loc, global.getType(),
                                           global.getName());
  SmallVector<Value> sizes;
  if (!viewed.hasStaticShape())
    sizes.push_back(arith::ConstantIndexOp::create(builder, loc, 0));
  Value start = arith::ConstantIndexOp::create(builder, loc, shift);
  Value value = createView(builder, loc, viewed, base, start, sizes);
  if (isa<LLVM::LLVMPointerType>(type)) {
    value = memref::ExtractAlignedPointerAsIndexOp::create(builder, loc, value);
    value =
        arith::IndexCastUIOp::create(builder, loc, builder.getI64Type(), value);
    value = LLVM::IntToPtrOp::create(builder, loc, type, value);
  }
  use->getResult(0).replaceAllUsesWith(value);
  use->erase();
}

static void raiseGlobalAlignment(Operation *global, int64_t bytes) {
  // Both kinds of global have it under this name.
  auto old = global->getAttrOfType<IntegerAttr>("alignment");
  if (!old || old.getInt() < bytes)
    global->setAttr("alignment", Builder(global).getI64IntegerAttr(bytes));
}

/// Whether stock lowering makes `global` an external array.
static bool isExternalArray(Operation *global) {
  if (auto own = dyn_cast_if_present<memref::GlobalOp>(global))
    return own.isPublic() && own.isExternal();
  auto raw = dyn_cast_if_present<LLVM::GlobalOp>(global);
  return raw && raw.getLinkage() == LLVM::Linkage::External &&
         !raw.getValueOrNull() && !raw.getInitializerBlock();
}

/// LLVM takes two globals for two objects, so all names become one. Stock
/// lowering of `gpu.dynamic_shared_memory` for NVIDIA overlaps static memory,
/// so that op goes even if it is the only name.
void Arenas::unifyDynamicUses(Operation *table, ArrayRef<Operation *> uses) {
  int64_t alignment = dynamicAlignments.at(table);
  Linkage &linkage = surroundings.getLinkage();
  Operation *first = linkage.getAddressed(uses.front());
  if (isExternalArray(first) && llvm::all_of(uses, [&](Operation *use) {
        return linkage.getAddressed(use) == first;
      }))
    return raiseGlobalAlignment(first, alignment);

  auto type = dyn_cast<MemRefType>(uses.front()->getResultTypes()[0]);
  Attribute spelling = type && !isInHostModule(uses.front())
                           ? type.getMemorySpace()
                           : Builder(table).getI64IntegerAttr(3);
  memref::GlobalOp global = createGlobal(uses.front(), spelling, 0, alignment);
  for (Operation *use : uses)
    redirect(use, global, 0);
}

void Arenas::finish(Operation *top) {
  for (auto [global, alignment] : globalAlignments) {
    raiseGlobalAlignment(global, alignment);
    for (StringRef name : {kOffsetAttr, kSizeAttr})
      global->removeDiscardableAttr(name);
  }
  if (dynamicAlignments.empty())
    return;
  llvm::MapVector<Operation *, SmallVector<Operation *>> usesIn;
  top->walk([&](Operation *op) {
    if (surroundings.takesDynamicMemory(op))
      usesIn[getSymbolTableOf(op)].push_back(op);
  });
  for (const auto &[table, uses] : usesIn)
    unifyDynamicUses(table, uses);
  for (Operation *global : replacedGlobals)
    if (SymbolTable::symbolKnownUseEmpty(global, global->getParentOp()))
      symbols.getSymbolTable(global->getParentOp()).erase(global);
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
