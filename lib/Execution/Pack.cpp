//===- Pack.cpp - Lay out weights in the order in which they are read -----===//
//
// The loop over the lanes, n, becomes two, and the op reads a packed copy:
//
//     weights[n][k]      becomes      packed[n / lanes][k][n % lanes]
//
//===----------------------------------------------------------------------===//

#include "Constants.h"
#include "RegisterTiles.h"

using namespace mlir;
using namespace smem;
using namespace smem::execution;

std::optional<ArrayRef<char>> ConstantPacker::getElements(OpOperand &operand) {
  auto op = cast<linalg::LinalgOp>(operand.getOwner());
  auto type = dyn_cast<MemRefType>(operand.get().getType());
  Operation *source = operand.get().getDefiningOp();
  while (
      isa_and_present<memref::CollapseShapeOp, memref::ExpandShapeOp>(source))
    source = source->getOperand(0).getDefiningOp();
  auto address = dyn_cast_if_present<memref::GetGlobalOp>(source);
  if (!address || !type || !type.getLayout().isIdentity() ||
      !type.hasStaticShape() || !op.isDpsInput(&operand) ||
      !op.getMatchingIndexingMap(&operand).isProjectedPermutation())
    return std::nullopt;
  return getRawElements(SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
      address, address.getNameAttr()));
}

/// From `[outer][size][inner]` to `[size / lanes][outer][inner][lanes]`.
static std::vector<char> transpose(ArrayRef<char> bytes, MemRefType type,
                                   unsigned dim, int64_t lanes) {
  int64_t width = type.getElementTypeBitWidth() / 8;
  int64_t size = type.getDimSize(dim);
  int64_t outer = llvm::product_of(type.getShape().take_front(dim));
  int64_t inner = llvm::product_of(type.getShape().drop_front(dim + 1));
  std::vector<char> result(bytes.size());
  char *next = result.data();
  for (int64_t first = 0; first < size; first += lanes)
    for (int64_t i : llvm::seq(outer))
      for (int64_t j : llvm::seq(inner))
        for (int64_t n : llvm::seq(first, first + lanes))
          next = std::copy_n(&bytes[((i * size + n) * inner + j) * width],
                             width, next);
  return result;
}

Value ConstantPacker::getPacked(CheckBuilder &builder, OpOperand &operand,
                                unsigned dim, int64_t lanes) {
  auto type = cast<MemRefType>(operand.get().getType());
  ArrayRef<char> bytes = *getElements(operand);
  memref::GlobalOp &global = packed[{bytes.data(), type, dim, lanes}];
  SmallVector<int64_t> shape(type.getShape());
  shape.erase(shape.begin() + dim);
  shape.insert(shape.begin(), type.getDimSize(dim) / lanes);
  shape.push_back(lanes);
  if (!global) {
    OpBuilder detached(builder.getContext());
    global = memref::GlobalOp::create(
        detached, builder.getLoc(), "__smem_packed",
        builder.getStringAttr("private"),
        MemRefType::get(shape, type.getElementType()),
        DenseElementsAttr::getFromRawBuffer(
            RankedTensorType::get(shape, type.getElementType()),
            transpose(bytes, type, dim, lanes)),
        /*constant=*/true, builder.getI64IntegerAttr(64));
    symbols.insert(global);
  }
  return memref::GetGlobalOp::create(builder, global.getType(),
                                     global.getName());
}

linalg::LinalgOp ConstantPacker::pack(linalg::LinalgOp op, RegisterTile &tile) {
  int64_t extent = op.getStaticLoopRanges()[tile.laneLoop];
  if (ShapedType::isDynamic(extent) || extent % tile.lanes != 0)
    return op;
  CheckBuilder builder(op);
  unsigned numLoops = op.getNumLoops();
  AffineExpr outer = builder.getAffineDimExpr(tile.laneLoop);
  AffineExpr inner = builder.getAffineDimExpr(numLoops);
  SmallVector<Value> inputs = op.getDpsInputs();
  SmallVector<AffineMap> maps;
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    std::optional<unsigned> dim = map.getResultPosition(outer);
    if (!dim || !getElements(operand)) {
      maps.push_back(
          map.replace(outer, outer * tile.lanes + inner, numLoops + 1, 0));
      continue;
    }
    inputs[operand.getOperandNumber()] =
        getPacked(builder, operand, *dim, tile.lanes);
    SmallVector<AffineExpr> indices = {outer};
    llvm::append_range(indices, map.dropResult(*dim).getResults());
    indices.push_back(inner);
    maps.push_back(AffineMap::get(numLoops + 1, 0, indices, op.getContext()));
  }
  if (inputs == op.getDpsInputs())
    return op;
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  iterators.push_back(utils::IteratorType::parallel);
  auto generic = linalg::GenericOp::create(builder, inputs, op.getDpsInits(),
                                           maps, iterators);
  generic.getRegion().takeBody(op->getRegion(0));
  op->erase();
  tile.laneLoop = numLoops;
  return generic;
}
