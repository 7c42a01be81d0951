//===- Verify.cpp - Check the ops of a whole block ------------------------===//

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/BlockBuilder.h"
#include "smem/Dialect/SmemDialect.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace smem;

static LogicalResult verifyShare(Operation *op, StringRef what, Value share,
                                 const TileLayout &layout) {
  int64_t has = cast<VectorType>(share.getType()).getNumElements();
  if (has == layout.registers.getNumInputs())
    return success();
  return op->emitOpError() << "has a layout that gives each thread "
                           << layout.registers.getNumInputs()
                           << " elements, but its " << what << " has " << has;
}

static FailureOr<TileLayout> verifyLayout(Operation *op,
                                          LayoutAttrInterface layout,
                                          ArrayRef<int64_t> tile) {
  FailureOr<TileLayout> expanded =
      expandLayout(layout, tile, [op] { return op->emitOpError(); });
  if (failed(expanded))
    return failure();
  Operation *function = op->getParentOp();
  while (function && !isa<gpu::LaunchOp, FunctionOpInterface>(function))
    function = function->getParentOp();
  if (failed(checkBlockShape(op, getNeededShape(*expanded),
                             function ? getDeclaredShape(function)
                                      : BlockShape())))
    return failure();
  return expanded;
}

static LogicalResult verifyDimension(Operation *op, StringRef name, int64_t dim,
                                     ArrayRef<int64_t> tile) {
  if (static_cast<size_t>(dim) < tile.size())
    return success();
  return op->emitOpError() << "has " << name << " " << dim
                           << ", but a tile of rank " << tile.size();
}

static LogicalResult verifyIndices(Operation *op, MemRefType type,
                                   ValueRange indices) {
  if (static_cast<int64_t>(indices.size()) == type.getRank())
    return success();
  return op->emitOpError() << "needs " << type.getRank() << " indices, but has "
                           << indices.size();
}

LogicalResult IndicesOp::verify() {
  FailureOr<TileLayout> layout = verifyLayout(*this, getLayout(), getTile());
  if (failed(layout) ||
      failed(verifyDimension(*this, "dim", getDimAttr().getInt(), getTile())))
    return failure();
  return verifyShare(*this, "result", getResult(), *layout);
}

LogicalResult ConvertLayoutOp::verify() {
  FailureOr<TileLayout> from = verifyLayout(*this, getFrom(), getTile());
  if (failed(from))
    return failure();
  FailureOr<TileLayout> to = verifyLayout(*this, getTo(), getTile());
  if (failed(to))
    return failure();
  for (auto [what, level] : {std::pair("lanes", &TileLayout::lanes),
                             std::pair("warps", &TileLayout::warps),
                             std::pair("blocks", &TileLayout::blocks)})
    if (((*from).*level).size() != ((*to).*level).size())
      return emitOpError() << "converts from a layout with "
                           << ((*from).*level).getNumInputs() << " " << what
                           << " to one with " << ((*to).*level).getNumInputs();
  return success(succeeded(verifyShare(*this, "source", getSource(), *from)) &&
                 succeeded(verifyShare(*this, "result", getResult(), *to)));
}

static SmallVector<Type> getElementTypes(ValueRange shares) {
  return llvm::map_to_vector(
      shares, [](Value share) { return getElementTypeOrSelf(share); });
}

template <typename Op>
static LogicalResult verifyCombining(Op op, bool dropsAxis) {
  constexpr size_t kMaxInputs = 16;
  if (op.getInputs().empty() || op.getInputs().size() > kMaxInputs)
    return op.emitOpError() << "needs 1 to " << kMaxInputs << " inputs";
  FailureOr<TileLayout> layout = verifyLayout(op, op.getLayout(), op.getTile());
  if (failed(layout) ||
      failed(
          verifyDimension(op, "axis", op.getAxisAttr().getInt(), op.getTile())))
    return failure();
  if (getElementTypes(op.getInputs()) != getElementTypes(op.getResults()))
    return op.emitOpError("needs one result for each input, with the same "
                          "type of element");
  TileLayout left =
      dropsAxis ? layout->without(getDimensionMask(op.getTile(), op.getAxis()))
                : *layout;
  for (auto [input, result] : llvm::zip(op.getInputs(), op.getResults()))
    if (failed(verifyShare(op, "input", input, *layout)) ||
        failed(verifyShare(op, "result", result, left)))
      return failure();
  return success();
}

static LogicalResult verifyCombiner(Operation *op) {
  Block &body = op->getRegion(0).front();
  SmallVector<Type> elements = getElementTypes(op->getOperands());
  SmallVector<Type> both = elements;
  both.append(elements);
  if (!llvm::equal(body.getArgumentTypes(), both))
    return op->emitOpError() << "needs a combiner with the arguments " << both;
  auto yield = body.empty() ? nullptr : dyn_cast<YieldOp>(body.back());
  if (!yield || !llvm::equal(yield.getOperandTypes(), elements))
    return op->emitOpError()
           << "needs a combiner that ends in 'smem.yield' of " << elements;
  for (Operation &nested : body)
    if (!isPlainArithmetic(&nested))
      return nested.emitOpError("cannot be in a combiner, which only computes");
  return success();
}

LogicalResult ReduceOp::verify() {
  return verifyCombining(*this, /*dropsAxis=*/!getBroadcast());
}
LogicalResult ReduceOp::verifyRegions() { return verifyCombiner(*this); }

LogicalResult ScanOp::verify() {
  return verifyCombining(*this, /*dropsAxis=*/false);
}
LogicalResult ScanOp::verifyRegions() { return verifyCombiner(*this); }

static LogicalResult verifyBulk(StoreAsyncOp op, const TileLayout &layout) {
  constexpr unsigned kBulkBytes = 16;
  if (op.getAlignment().value_or(1) < kBulkBytes)
    return op.emitOpError("needs an alignment of at least 16 for a bulk copy");
  unsigned bits = getElementBits(getElementTypeOrSelf(op.getValue()), op);
  if (bits < 8 || !llvm::isPowerOf2_32(bits) ||
      !op.getMemref().getType().isLastDimUnitStride())
    return op.emitOpError("needs rows without gaps, of elements of whole "
                          "bytes, for a bulk copy");
  if (getElementBits(IndexType::get(op.getContext()), op) < 64)
    return op.emitOpError(
        "needs an index of 64 bits for the address of a bulk copy");
  uint32_t run = getRunMask(op.getTile(), layout.getBlockMask());
  if (int64_t bytes = int64_t{bits / 8} * (run + 1); bytes < kBulkBytes)
    return op.emitOpError() << "needs rows of at least 16 bytes for a bulk "
                               "copy, but those of a block have "
                            << bytes;
  return success();
}

LogicalResult StoreAsyncOp::verify() {
  MemRefType type = getMemref().getType();
  FailureOr<TileLayout> layout = verifyLayout(*this, getLayout(), getTile());
  if (failed(layout) ||
      failed(verifyShare(*this, "value", getValue(), *layout)) ||
      failed(verifyIndices(*this, type, getIndices())))
    return failure();
  Attribute space = type.getMemorySpace();
  auto number = dyn_cast_if_present<IntegerAttr>(space);
  auto named = dyn_cast_if_present<gpu::AddressSpaceAttr>(space);
  if (space && !(number && number.getValue().isOne()) &&
      !(named && named.getValue() == gpu::AddressSpace::Global))
    return emitOpError() << "stores to global memory, but is given " << type;
  if (!type.isStrided() || getTile().empty() ||
      getTile().size() > getIndices().size())
    return emitOpError() << "cannot store a tile of rank " << getTile().size()
                         << " to " << type;

  size_t first = getIndices().size() - getTile().size();
  for (auto [dim, extent] : llvm::enumerate(getTile())) {
    int64_t room = type.getDimSize(first + dim);
    if (ShapedType::isStatic(room) && room < extent)
      return emitOpError() << "stores outside " << type << " in dimension "
                           << first + dim;
  }
  if (IntegerAttr alignment = getAlignmentAttr())
    if (failed(
            verifyAlignment(alignment.getInt(), [&] { return emitOpError(); })))
      return failure();
  return getBulk() ? verifyBulk(*this, *layout) : success();
}

LogicalResult AtomicRMWOp::verify() {
  using Kind = arith::AtomicRMWKind;
  StringRef name = arith::stringifyAtomicRMWKind(getKind());
  if (getKind() == Kind::mulf || getKind() == Kind::muli)
    return emitOpError() << "has no instruction for '" << name << "'";
  if (getKind() != Kind::assign &&
      name.ends_with("f") != isa<FloatType>(getType()))
    return emitOpError() << "cannot apply '" << name << "' to " << getType();
  return verifyIndices(*this, getMemref().getType(), getIndices());
}

LogicalResult AtomicCASOp::verify() {
  return verifyIndices(*this, getMemref().getType(), getIndices());
}
