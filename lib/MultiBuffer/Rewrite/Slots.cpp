//===- Slots.cpp - Put a slot in the place of a buffer --------------------===//

#include "Rewrite/Rewrite.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Attributions.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

Value multibuffer::allocateSlots(RingBuilder &builder, const Fill &fill,
                                 int64_t count) {
  auto type = MemRefType::get(count * fill.getSlotBytes(), builder.getI8Type(),
                              AffineMap(), fill.type.getMemorySpace());
  auto slots = memref::AllocOp::create(
      builder, fill.loc, type, builder.getI64IntegerAttr(fill.alignment));
  // Some slot is always in use, so a search for gaps would only cost time.
  slots->setAttr(kConservativeAttr, builder.getUnitAttr());
  return slots;
}

/// A view of `slot` with the type and the sizes of `buffer`.
static Value viewAs(OpBuilder &builder, Value buffer, MemRefType type,
                    Slot slot) {
  Location loc = buffer.getLoc();
  if (type.getLayout().isIdentity()) {
    ValueRange sizes = type.hasStaticShape()
                           ? ValueRange()
                           : buffer.getDefiningOp()->getOperands();
    return memref::ViewOp::create(builder, loc, type, slot.bytes, slot.shift,
                                  sizes.take_front(type.getNumDynamicDims()));
  }
  auto [strides, offset] = type.getStridesAndOffset();
  int64_t span = offset + 1;
  for (auto [extent, stride] : llvm::zip(type.getShape(), strides))
    span += (extent - 1) * stride;
  auto flat = MemRefType::get(span, type.getElementType(), AffineMap(),
                              type.getMemorySpace());
  return memref::ReinterpretCastOp::create(builder, loc, type,
                                           viewAs(builder, buffer, flat, slot),
                                           offset, type.getShape(), strides);
}

static bool isDeallocation(Operation *op) {
  return hasSingleEffect<MemoryEffects::Free>(op);
}

void multibuffer::redirect(ArrayRef<Operation *> statements,
                           const BufferRoot &root, MemRefType type, Slot slot) {
  DenseSet<Operation *> within;
  SmallVector<std::pair<Operation *, OpOperand *>> uses;
  for (Operation *statement : statements) {
    statement->walk<WalkOrder::PreOrder>([&](Operation *op) {
      within.insert(op);
      for (OpOperand &use : op->getOpOperands())
        if (Value value = use.get();
            root.is(value) ||
            (root.holds(value) && !within.contains(value.getDefiningOp())))
          uses.emplace_back(statement, &use);
    });
  }
  // A view that was made before the statements is made again, of the slot.
  IRMapping mapping;
  auto remake = [&](auto &self, OpBuilder &builder, Value value) -> Value {
    if (Value known = mapping.lookupOrNull(value))
      return known;
    if (OpOperand *viewed = getViewed(value)) {
      self(self, builder, viewed->get());
      builder.clone(*value.getDefiningOp(), mapping);
    } else {
      mapping.map(value, viewAs(builder, value, type, slot));
    }
    return mapping.lookup(value);
  };
  for (auto [statement, use] : uses) {
    OpBuilder builder(statement);
    if (isDeallocation(use->getOwner()))
      continue;
    use->set(remake(remake, builder, use->get()));
  }
}

static bool isUnused(Value value) {
  return llvm::all_of(value.getUsers(), [](Operation *user) {
    return isDeallocation(user) ||
           (user->getNumResults() == 1 && getViewed(user->getResult(0)) &&
            isUnused(user->getResult(0)));
  });
}

void multibuffer::eraseUsers(Value value) {
  while (!value.use_empty()) {
    Operation *user = *value.user_begin();
    llvm::for_each(user->getResults(), eraseUsers);
    user->erase();
  }
}

void multibuffer::eraseIfUnused(Value buffer) {
  if (!isUnused(buffer))
    return;
  eraseUsers(buffer);
  if (auto attribution = dyn_cast<BlockArgument>(buffer))
    eraseAttribution(attribution);
  else
    buffer.getDefiningOp()->erase();
}
