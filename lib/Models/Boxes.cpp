//===- Boxes.cpp - Elements of a memref as bytes --------------------------===//

#include "Boxes.h"

#include "smem/Models/Sizes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace smem;

static constexpr int64_t kMaxFactor = int64_t(1) << 28;

bool smem::isFactor(int64_t value) { return value >= 0 && value <= kMaxFactor; }

/// MLIR goes through affine expressions even for the identity, which would take
/// a third of all planning.
static LogicalResult readLayout(MemRefType type, SmallVector<int64_t> &strides,
                                int64_t &offset) {
  if (!type.getLayout().isIdentity() || !type.hasStaticShape() ||
      !llvm::all_of(type.getShape(), [](int64_t extent) { return extent > 0; }))
    return type.getStridesAndOffset(strides, offset);
  strides.assign(type.getRank(), 1);
  for (int64_t dimension = type.getRank() - 1; dimension > 0; --dimension)
    if (llvm::MulOverflow(strides[dimension], type.getDimSize(dimension),
                          strides[dimension - 1]))
      return failure();
  offset = 0;
  return success();
}

std::optional<Strides> smem::getStrides(Value memref, Operation *scope) {
  auto type = dyn_cast<MemRefType>(memref.getType());
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  if (!type || failed(readLayout(type, strides, offset)))
    return std::nullopt;
  // An option of the stock lowerings can narrow an index, whatever the layout.
  auto element = getElementLayout(type.getElementType(), scope);
  if (!element || !isFactor(element->size) ||
      getElementTypeOrSelf(type.getElementType()).isIndex())
    return std::nullopt;
  for (int64_t &stride : strides) {
    if (!isFactor(stride) || !isFactor(stride * element->size))
      return std::nullopt;
    stride *= element->size;
  }
  return Strides{element->size, std::move(strides)};
}

static AffineExpr getExpr(Footprint &footprint, OpFoldResult index) {
  MLIRContext *context = footprint.start.getContext();
  if (auto constant = getConstantIntValue(index);
      constant && isFactor(*constant))
    return getAffineConstantExpr(*constant, context);
  auto value = dyn_cast<Value>(index);
  if (!value)
    return nullptr;
  footprint.operands.push_back(value);
  return getAffineDimExpr(footprint.operands.size() - 1, context);
}

static bool addIndices(Footprint &footprint, ArrayRef<OpFoldResult> indices,
                       ArrayRef<int64_t> strides) {
  for (auto [index, stride] : llvm::zip(indices, strides)) {
    AffineExpr expr = getExpr(footprint, index);
    if (!expr)
      return false;
    footprint.start = footprint.start + expr * stride;
  }
  return true;
}

/// Whether the first element of `op`'s result is that of its operand.
static bool keepsStart(Operation *op) {
  return isa<memref::AssumeAlignmentOp, memref::CastOp, memref::CollapseShapeOp,
             memref::ExpandShapeOp, memref::MemorySpaceCastOp,
             memref::TransposeOp>(op);
}

/// Moves `footprint.root` up the chain of views, adding their offsets.
static bool followViews(Footprint &footprint, Operation *scope) {
  // Each access walks its chain anew, so a long one would take quadratic time.
  constexpr unsigned kMaxViews = 64;
  // A `reinterpret_cast` counts from the base, and so drops earlier offsets.
  bool isFromBase = false;
  for (unsigned views = 0; Operation *op = footprint.root.getDefiningOp();
       ++views) {
    if (views > kMaxViews)
      return false;
    if (isFromBase && isa<memref::ExtractStridedMetadataOp,
                          memref::ReinterpretCastOp, memref::SubViewOp>(op)) {
      footprint.root = op->getOperand(0);
      continue;
    }
    if (auto cast = dyn_cast<memref::ReinterpretCastOp>(op)) {
      std::optional<Strides> strides = getStrides(cast, scope);
      if (!strides || !addIndices(footprint, cast.getMixedOffsets(),
                                  {strides->elementBytes}))
        return false;
      isFromBase = true;
    } else if (auto subview = dyn_cast<memref::SubViewOp>(op)) {
      std::optional<Strides> strides = getStrides(subview.getSource(), scope);
      if (!strides ||
          !addIndices(footprint, subview.getMixedOffsets(), strides->bytes))
        return false;
    } else if (auto view = dyn_cast<memref::ViewOp>(op)) {
      if (!addIndices(footprint, {view.getByteShift()}, {1}))
        return false;
      isFromBase = false;
    } else if (!keepsStart(op)) {
      break;
    }
    footprint.root = op->getOperand(0);
  }
  // The root's own layout may put its first element above its base.
  auto type = dyn_cast<MemRefType>(footprint.root.getType());
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  if (!type || failed(readLayout(type, strides, offset)) || !isFactor(offset))
    return false;
  auto element = getElementLayout(type.getElementType(), scope);
  if (!element || !isFactor(element->size))
    return false;
  if (!isFromBase && offset != 0)
    footprint.start = footprint.start + offset * element->size;
  return true;
}

std::optional<Footprint> smem::getBox(Operation *scope, Value memref,
                                      ValueRange operands,
                                      ArrayRef<int64_t> extents,
                                      AffineMap map) {
  std::optional<Strides> strides = getStrides(memref, scope);
  if (!strides || extents.size() > strides->bytes.size() ||
      !llvm::all_of(extents, isFactor))
    return std::nullopt;
  Footprint footprint{memref, getAffineConstantExpr(0, memref.getContext())};
  footprint.runBytes = strides->elementBytes;
  if (map) {
    SmallVector<AffineExpr> exprs;
    for (Value operand : operands)
      exprs.push_back(getExpr(footprint, operand));
    for (auto [result, stride] : llvm::zip(map.getResults(), strides->bytes))
      footprint.start =
          footprint.start + result.replaceDimsAndSymbols(
                                ArrayRef(exprs).take_front(map.getNumDims()),
                                ArrayRef(exprs).drop_front(map.getNumDims())) *
                                stride;
  } else if (!addIndices(footprint, getAsOpFoldResult(operands),
                         strides->bytes)) {
    return std::nullopt;
  }
  for (auto [extent, stride] :
       llvm::zip(llvm::reverse(extents), llvm::reverse(strides->bytes))) {
    if (extent == 0)
      return std::nullopt;
    if (stride == footprint.runBytes)
      footprint.runBytes *= extent;
    else if (extent != 1)
      footprint.dimensions.push_back({extent, stride});
  }
  if (!followViews(footprint, scope))
    return std::nullopt;
  return footprint;
}

unsigned smem::getWholeBits(Type type) {
  unsigned bits = type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 0;
  return bits >= 8 && llvm::isPowerOf2_32(bits) ? bits : 0;
}

bool smem::isPackedLikeMemref(VectorType vector, Value memref) {
  Type element = cast<ShapedType>(memref.getType()).getElementType();
  return !vector.isScalable() && vector.getElementType() == element &&
         getWholeBits(element) != 0;
}

/// The memref gives only the first address, and the op the distance of rows.
template <typename Op>
static std::optional<Footprint> getMatrixBox(Op op, Value buffer,
                                             Type fragment) {
  auto matrix = cast<gpu::MMAMatrixType>(fragment);
  int64_t rows = matrix.getShape()[0], columns = matrix.getShape()[1];
  int64_t lead = op.getLeadDimension().getSExtValue();
  if (op.getTranspose())
    std::swap(rows, columns);
  if (getWholeBits(cast<MemRefType>(buffer.getType()).getElementType()) !=
          matrix.getElementType().getIntOrFloatBitWidth() ||
      !llvm::all_of(std::array{rows, columns, lead}, isFactor) || rows == 0 ||
      columns == 0)
    return std::nullopt;
  std::optional<Footprint> footprint = getBox(op, buffer, op.getIndices(), {});
  if (footprint) {
    footprint->dimensions.push_back({rows, lead * footprint->runBytes});
    footprint->runBytes *= columns;
  }
  return footprint;
}

std::optional<Footprint> smem::getMatrix(Operation *op, Value buffer) {
  if (auto load = dyn_cast<gpu::SubgroupMmaLoadMatrixOp>(op))
    return getMatrixBox(load, buffer, load.getType());
  auto store = cast<gpu::SubgroupMmaStoreMatrixOp>(op);
  return getMatrixBox(store, buffer, store.getSrc().getType());
}

bool smem::overwritesView(Model &model, Operation *op, Value view) {
  return llvm::any_of(model.getEffects(op).effects, [&](auto &effect) {
    return effect.kind == BufferEffect::Kind::Overwrite && effect.value == view;
  });
}
