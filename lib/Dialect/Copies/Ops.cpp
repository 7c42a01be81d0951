//===- Ops.cpp - The moves between two memories ---------------------------===//

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/SmemDialect.h"

using namespace mlir;
using namespace smem;

using Event = AsyncEvent::Kind;

static constexpr llvm::StringLiteral kQueue = "smem.copy";

LogicalResult CopyStartOp::verify() {
  if (!getSource().getType().isStrided() || !getTarget().getType().isStrided())
    return emitOpError("needs strided memrefs");
  IntegerAttr alignment = getAlignmentAttr();
  return alignment ? verifyAlignment(alignment.getInt(),
                                     [&] { return emitOpError(); })
                   : success();
}

void CopyStartOp::getBufferEffects(SmallVectorImpl<BufferEffect> &effects) {
  effects.push_back({BufferEffect::Kind::Overwrite, getTarget()});
}

void CopyStartOp::getAlignments(SmallVectorImpl<Alignment> &alignments) {
  if (IntegerAttr alignment = getAlignmentAttr())
    for (Value side : getOperands())
      alignments.push_back({side, alignment.getInt()});
}

void CopyStartOp::getAsyncEvents(SmallVectorImpl<AsyncEvent> &events) {
  events.push_back({Event::Read, kQueue, getSource(), {getTarget()}});
  events.push_back({Event::Write, kQueue, getTarget(), {getTarget()}});
}

void CopyWaitOp::getBufferEffects(SmallVectorImpl<BufferEffect> &) {}

void CopyWaitOp::getAsyncEvents(SmallVectorImpl<AsyncEvent> &events) {
  events.push_back({Event::WaitKey, kQueue, nullptr, {getTarget()}});
}

LogicalResult JoinOp::verify() {
  if (getSlices().empty())
    return emitOpError("needs a slice");
  auto slice = cast<MemRefType>(getSlices().front().getType());
  Type element = slice.getElementType();
  if (slice.getRank() == 0 || !slice.getLayout().isIdentity() ||
      !isJoinable(element))
    return emitOpError("needs slices with rows, without gaps, of numbers of 8, "
                       "16, 32 or 64 bits");
  SmallVector<int64_t> shape(slice.getShape());
  shape[0] *= static_cast<int64_t>(getSlices().size());
  MemRefType whole = slice.clone(shape);
  if (getType() != whole)
    return emitOpError() << "makes a " << whole << " of its slices";

  int64_t bytes = slice.getNumElements() * element.getIntOrFloatBitWidth() / 8;
  std::optional<uint64_t> next;
  for (Value value : getSlices()) {
    auto alloc = value.getDefiningOp<AllocOp>();
    std::optional<uint64_t> pin = alloc ? alloc.getPinned() : std::nullopt;
    if (!pin || (next && pin != next))
      return emitOpError("needs each slice to be a 'smem.alloc' that is pinned "
                         "just after the one before it");
    next = *pin + bytes;
  }
  return success();
}

bool JoinOp::isJoinable(Type element) {
  return element.isIntOrFloat() && !element.isTF32() &&
         llvm::is_contained({8U, 16U, 32U, 64U},
                            element.getIntOrFloatBitWidth());
}

void JoinOp::getBufferEffects(SmallVectorImpl<BufferEffect> &effects) {
  for (Value slice : getSlices())
    effects.push_back({BufferEffect::Kind::Alias, getResult(), slice});
}
