//===- Probe.cpp - Have Triton's allocator give away its sizes ------------===//
//
// Each op gets a function in which it runs while a one-byte marker is live.
// Triton places the larger buffer first, so the marker's offset is the size:
//
//     0                   size
//     | the op's buffer   | marker |
//
// A buffer of tensor memory is made three times. If the second lies in the
// upper half of the lanes, the third shows the size, and otherwise the second.
//
//===----------------------------------------------------------------------===//

#include "TensorMemory.h"

#include "smem/Triton/Replan.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ScopedPrinter.h"

#include <map>

using namespace mlir;
using namespace smem;
using namespace smem::triton;

/// From 3.7 on, a layout in a cluster says how its blocks divide the elements.
static bool hasClusterLayouts(ModuleOp module) {
  auto mentionsOne = [](Type type) {
    return llvm::to_string(type).find("CGALayout") != std::string::npos;
  };
  return containsOp(module, [&](Operation *op) {
    return llvm::any_of(op->getResultTypes(), mentionsOne);
  });
}

/// One byte, which each block of a cluster has for itself.
static Type getMarkerType(ModuleOp module) {
  int64_t blocks = getInteger(module, "ttg.num-ctas").value_or(1);
  std::string layout = "vec = 1, perPhase = 1, maxPhase = 1, order = [0]";
  if (blocks > 1 && hasClusterLayouts(module)) {
    SmallVector<StringRef> bases(llvm::Log2_64(blocks), "[0]");
    layout += ", CGALayout = [" + llvm::join(bases, ", ") + "]";
  }
  return OpaqueType::get(StringAttr::get(module.getContext(), "ttg"),
                         "memdesc<1xi8, #ttg.swizzled_shared<{" + layout +
                             "}>, #ttg.shared_memory, mutable>");
}

static Operation *create(OpBuilder &builder, StringRef name,
                         ValueRange operands = {}, TypeRange results = {},
                         ArrayRef<NamedAttribute> attributes = {},
                         unsigned numRegions = 0) {
  OperationState state(builder.getUnknownLoc(), name, operands, results,
                       attributes);
  for (unsigned i = 0; i < numRegions; ++i)
    state.addRegion();
  return builder.create(state);
}

static Block *addBlock(OpBuilder &builder, Region &region, TypeRange types) {
  SmallVector<Location> locations(types.size(), builder.getUnknownLoc());
  return builder.createBlock(&region, {}, types, locations);
}

/// The warps that run `op`, to which its layouts must add up.
static int64_t getNumWarps(Operation *op) {
  for (; op->getParentOp(); op = op->getParentOp()) {
    Operation *parent = op->getParentOp();
    if (getKind(parent) == OpKind::Partitions && parent->getParentOp()) {
      ArrayRef<int32_t> warps =
          getArray(parent->getParentOp(), "partitionNumWarps");
      unsigned index = op->getParentRegion()->getRegionNumber();
      return index < warps.size() ? warps[index] : 1;
    }
    if (std::optional<int64_t> warps = getInteger(parent, kNumWarpsAttr))
      return *warps;
  }
  return 1;
}

/// The values from outside that decide the size: the operands, or the captures,
/// and what a combiner uses.
static SmallVector<Value> getInputs(Operation *op) {
  if (getKind(op) == OpKind::WarpSpecialize)
    return getCaptures(op);
  SmallVector<Value> inputs;
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    for (Value value : inner->getOperands())
      if (!op->isAncestor(value.getParentRegion()->getParentOp()))
        inputs.push_back(value);
  });
  return inputs;
}

/// A `warp_specialize` with the captures of `op`, and nothing in its regions.
static void createEmptyRegions(OpBuilder &builder, Operation *op,
                               ValueRange captures) {
  OpBuilder::InsertionGuard guard(builder);
  bool isOnOuterOp = op->getNumOperands() != 0;
  Operation *outer =
      create(builder, op->getName().getStringRef(),
             isOnOuterOp ? captures : ValueRange(), {},
             builder.getNamedAttr("partitionNumWarps",
                                  builder.getDenseI32ArrayAttr(1)),
             2);
  addBlock(builder, outer->getRegion(0), {});
  create(builder, "ttg.warp_yield");
  addBlock(builder, outer->getRegion(1), {});
  Operation *inner = create(builder, "ttg.warp_specialize.partitions",
                            isOnOuterOp ? ValueRange() : captures, {}, {}, 1);
  addBlock(builder, inner->getRegion(0), captures.getTypes());
  create(builder, "ttg.warp_return");
}

/// Returns the results that must be used, or an atomic would need no scratch.
static ValueRange createClone(OpBuilder &builder, Operation *op,
                              ValueRange inputs, ValueRange arguments) {
  if (getKind(op) == OpKind::WarpSpecialize) {
    createEmptyRegions(builder, op, arguments);
    return {};
  }
  IRMapping mapping;
  mapping.map(inputs, arguments);
  Operation *clone = builder.clone(*op, mapping);
  clone->removeDiscardableAttr(kAllocationOffset);
  return getKind(op) == OpKind::Allocate ? ValueRange() : clone->getResults();
}

static constexpr unsigned kTensorCopies = 3;

static void addFunction(ModuleOp probe, Operation *op, Type markerType,
                        size_t number) {
  OpBuilder builder = OpBuilder::atBlockEnd(probe.getBody());
  SmallVector<Value> inputs = getInputs(op);
  Operation *function = create(builder, "tt.func", {}, {}, {}, 1);
  Block *body = addBlock(builder, function->getRegion(0), ValueRange(inputs));
  SmallVector<Value> results;
  if (getKind(op) == OpKind::TensorAllocate) {
    for (unsigned copies = 0; copies < kTensorCopies; ++copies)
      llvm::append_range(
          results, createClone(builder, op, inputs, body->getArguments()));
  } else {
    Operation *marker =
        create(builder, "ttg.local_alloc", {}, markerType,
               builder.getNamedAttr("alignment", builder.getI32IntegerAttr(1)));
    results = createClone(builder, op, inputs, body->getArguments());
    create(builder, "ttg.local_dealloc", marker->getResults());
  }
  create(builder, "tt.return", results);

  Type type = builder.getFunctionType(body->getArgumentTypes(),
                                      ValueRange(results).getTypes());
  function->setDiscardableAttr("sym_name",
                               builder.getStringAttr("probe" + Twine(number)));
  function->setDiscardableAttr("function_type", TypeAttr::get(type));
  setI32(function, kNumWarpsAttr, getNumWarps(op));
}

/// Ops that agree in this have buffers of one size.
static std::vector<const void *> getSizeKey(Operation *op) {
  Builder builder(op);
  NamedAttrList attributes(op->getDiscardableAttrDictionary());
  for (StringRef offset : {kAllocationOffset, kColumnAttr, kRowAttr})
    attributes.erase(offset);
  attributes.set(kNumWarpsAttr, builder.getI64IntegerAttr(getNumWarps(op)));
  SmallVector<Value> inputs = getInputs(op);
  return {op->getName().getAsOpaquePointer(),
          op->getPropertiesAsAttribute().getAsOpaquePointer(),
          attributes.getDictionary(op->getContext()).getAsOpaquePointer(),
          builder.getFunctionType(ValueRange(inputs), op->getResultTypes())
              .getAsOpaquePointer()};
}

static bool lacksSize(Operation *op) {
  return getInteger(op, kAllocationOffset) && !op->hasAttr(kAllocationSize);
}

static bool lacksColumns(Operation *op) {
  return getKind(op) == OpKind::TensorAllocate && getInteger(op, kColumnAttr) &&
         !op->hasAttr(kColumnsAttr);
}

SizeProbe::SizeProbe(ModuleOp module) : module(module) {
  std::map<std::vector<const void *>, size_t> numbers;
  Type markerType = getMarkerType(module);
  module.walk([&](Operation *op) {
    OpKind kind = getKind(op);
    if (!(lacksSize(op) || lacksColumns(op)) || kind == OpKind::Function ||
        kind == OpKind::Call || op == module || op->getNumSuccessors() != 0 ||
        (kind == OpKind::WarpSpecialize && !getPartitions(op)))
      return;
    auto [entry, isNew] = numbers.try_emplace(getSizeKey(op), measured.size());
    if (isNew) {
      if (!probe) {
        probe = ModuleOp::create(UnknownLoc::get(module.getContext()));
        probe.get()->setDiscardableAttrs(
            module->getDiscardableAttrDictionary());
      }
      addFunction(*probe, op, markerType, measured.size());
      measured.emplace_back();
    }
    measured[entry->second].push_back(op);
  });
}

/// The lowest of the other buffers bounds the clone from above, unless the
/// marker came first, which it only does beside one byte.
static std::optional<int64_t> readSize(Operation &function) {
  if (function.getNumRegions() != 1 || function.getRegion(0).empty() ||
      !llvm::hasNItemsOrMore(function.getRegion(0).front(), 2))
    return std::nullopt;
  Operation *marker = &function.getRegion(0).front().front();
  std::optional<int64_t> size = getInteger(marker, kAllocationOffset);
  std::optional<int64_t> offset =
      getInteger(marker->getNextNode(), kAllocationOffset);
  if (!size || !offset)
    return std::nullopt;
  if (*offset != 0)
    return *size == 0 && !function.hasAttr(kAllocationOffset)
               ? std::optional<int64_t>(1)
               : std::nullopt;
  size =
      std::min(*size, getInteger(&function, kAllocationOffset).value_or(*size));
  return *size > 0 ? size : std::nullopt;
}

/// Gives `ops` their columns and lanes, if `function` shows them. Triton aligns
/// the copies, so the size is rounded up.
static void recordColumns(Operation &function, ArrayRef<Operation *> ops,
                          int64_t allocated) {
  SmallVector<Operation *, kTensorCopies> copies;
  function.walk([&](Operation *op) {
    if (getKind(op) == OpKind::TensorAllocate)
      copies.push_back(op);
  });
  if (copies.size() != kTensorCopies || getInteger(copies[0], kColumnAttr) != 0)
    return;
  bool isHalf = getInteger(copies[1], kRowAttr) == kUpperRow;
  int64_t columns = getInteger(copies[isHalf ? 2 : 1], kColumnAttr).value_or(0);
  if (columns <= 0)
    return;
  for (Operation *op : ops) {
    setI32(op, kColumnsAttr,
           std::min(columns, allocated - *getInteger(op, kColumnAttr)));
    setI32(op, kLanesAttr, isHalf ? kAllLanes / 2 : kAllLanes);
  }
}

/// Gives each call in `function` its callee's size, and returns its own.
static std::optional<int64_t>
sizeFrames(ModuleOp module, Operation *function,
           DenseMap<Operation *, std::optional<int64_t>> &sizes) {
  if (auto [known, isNew] = sizes.try_emplace(function); !isNew)
    return known->second;
  std::optional<int64_t> end = 0;
  function->walk([&](Operation *op) {
    auto name = op->getAttrOfType<FlatSymbolRefAttr>("callee");
    if (Operation *callee = name && lacksSize(op)
                                ? SymbolTable::lookupSymbolIn(module, name)
                                : nullptr)
      if (std::optional<int64_t> size = sizeFrames(module, callee, sizes))
        setI32(op, kAllocationSize, *size);
    if (lacksSize(op))
      end.reset();
    else if (auto offset = getInteger(op, kAllocationOffset); offset && end)
      end =
          std::max(*end, *offset + getInteger(op, kAllocationSize).value_or(0));
  });
  return sizes[function] = end;
}

void SizeProbe::record(ModuleOp allocated) {
  int64_t bytes = getInteger(module, kSharedAttr).value_or(0);
  int64_t columns = getInteger(module, kTensorMemorySizeAttr).value_or(0);
  for (auto [ops, function] : llvm::zip(measured, allocated.getOps()))
    if (getKind(ops.front()) == OpKind::TensorAllocate)
      recordColumns(function, ops, columns);
    else if (std::optional<int64_t> size = readSize(function))
      for (Operation *op : ops)
        setI32(op, kAllocationSize,
               std::min(*size, bytes - *getInteger(op, kAllocationOffset)));
  DenseMap<Operation *, std::optional<int64_t>> sizes;
  for (Operation &function : module.getOps())
    sizeFrames(module, &function, sizes);
}
