//===- Stores.cpp - Store a block through TMA in halves -------------------===//
//
//     descriptor_store %d[%i, %j], %x : 128x256
//
// becomes, with a second descriptor whose block is 128x128,
//
//     %left, %right = split(trans(reshape %x : 128x2x128))
//     descriptor_store %half[%i, %j], %left
//     descriptor_store %half[%i, %j + 128], %right
//
//===----------------------------------------------------------------------===//

#include "../Ops.h"

#include "smem/Triton/Fitting.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

/// TMA takes rows of 16 bytes, and Triton's swizzles start at 32.
static constexpr int64_t kMinRowBytes = 32;

static std::string spellShape(RankedTensorType type) {
  std::string text;
  for (int64_t extent : type.getShape())
    text += std::to_string(extent) + "x";
  return text;
}

/// Null unless `descriptor` is for blocks of just the shape of `whole`.
static Type halveDescriptor(Type descriptor, RankedTensorType whole,
                            RankedTensorType half) {
  auto opaque = cast<OpaqueType>(descriptor);
  std::string shape = "<" + spellShape(whole);
  auto [head, tail] = opaque.getTypeData().split(shape);
  if (tail.empty() || llvm::isDigit(tail.front()))
    return nullptr;
  return OpaqueType::get(opaque.getDialectNamespace(),
                         (head + "<" + spellShape(half) + tail).str());
}

static ValueRange splitLastDimension(OpBuilder &builder, Location loc,
                                     Value value, RankedTensorType half) {
  int32_t rank = half.getRank();
  SmallVector<int64_t> shape(half.getShape());
  shape.insert(std::prev(shape.end()), 2);
  value = createOp(builder, loc, "tt.reshape", value, half.clone(shape))
              ->getResult(0);
  auto order = llvm::to_vector(llvm::seq<int32_t>(rank + 1));
  std::swap(order[rank - 1], order[rank]);
  std::swap(shape[rank - 1], shape[rank]);
  value = createOp(builder, loc, "tt.trans", value, half.clone(shape),
                   {{"order", builder.getDenseI32ArrayAttr(order)}})
              ->getResult(0);
  return createOp(builder, loc, "tt.split", value, {half, half})->getResults();
}

/// `halves` has the smaller descriptors that have been made so far.
static bool halveStore(Operation *store, DenseMap<Value, Value> &halves) {
  Value descriptor = store->getOperand(0);
  Value value = store->getOperand(1);
  Operation *maker = descriptor.getDefiningOp();
  auto whole = cast<RankedTensorType>(value.getType());
  int64_t width = whole.getShape().back() / 2;
  if (!isNamed(maker, "tt.make_tensor_descriptor") ||
      width * whole.getElementTypeBitWidth() / 8 < kMinRowBytes)
    return false;
  SmallVector<int64_t> shape(whole.getShape());
  shape.back() = width;
  RankedTensorType half = whole.clone(shape);
  Type type = halveDescriptor(descriptor.getType(), whole, half);
  if (!type)
    return false;

  OpBuilder builder(maker);
  Value &smaller = halves[descriptor];
  if (!smaller) {
    smaller = builder.clone(*maker)->getResult(0);
    smaller.setType(type);
  }
  builder.setInsertionPoint(store);
  Location loc = store->getLoc();
  ValueRange parts = splitLastDimension(builder, loc, value, half);
  store->setOperands(0, 2, {smaller, parts[0]});
  builder.clone(*store);

  OpOperand &column = store->getOpOperands().back();
  Value shift = createConstant(builder, loc, builder.getI32IntegerAttr(width));
  column.set(createOp(builder, loc, "arith.addi", {column.get(), shift},
                      shift.getType())
                 ->getResult(0));
  store->setOperand(1, parts[1]);
  return true;
}

bool triton::halveDescriptorStores(ModuleOp module) {
  DenseMap<Value, Value> halves;
  bool hasChanged = false;
  module.walk([&](Operation *op) {
    if (isNamed(op, "tt.descriptor_store", "tt.descriptor_reduce"))
      hasChanged |= halveStore(op, halves);
  });
  for (Value descriptor : llvm::make_first_range(halves))
    if (descriptor.use_empty())
      descriptor.getDefiningOp()->erase();
  return hasChanged;
}
