//===- AccessBounds.cpp - Bytes that an access may reach ------------------===//

#include "smem/Models/Footprints.h"

#include "Boxes.h"
#include "smem/Models/Sizes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smem;

/// The bytes of `op`, which may be those of a whole warp.
static std::optional<Footprint> getReached(Model &model, Operation *op,
                                           Value buffer) {
  if (isa<gpu::SubgroupMmaLoadMatrixOp, gpu::SubgroupMmaStoreMatrixOp>(op))
    return getMatrix(op, buffer);
  auto rows = dyn_cast<nvgpu::LdMatrixOp>(op);
  if (!rows)
    return model.getFootprint(op, buffer);
  if (!getWholeBits(rows.getSrcMemref().getType().getElementType()))
    return std::nullopt;
  // Each lane gives the address of a row, which other lanes may receive.
  std::optional<Footprint> row = getBox(op, buffer, rows.getIndices(), {});
  if (row)
    row->runBytes = 16;
  return row;
}

namespace {

/// The box of elements that an op accesses, by the dimensions of its memref.
struct IndexedBox {
  AffineMap map;
  ValueRange operands;
  SmallVector<int64_t> extents;
  /// The indices of this many first dimensions must be within those.
  unsigned numBounded;
};

} // namespace

static std::optional<IndexedBox> getIndexedBox(Operation *op, Value buffer) {
  auto type = dyn_cast<MemRefType>(buffer.getType());
  if (!type || !type.hasStaticShape())
    return std::nullopt;
  unsigned rank = type.getRank();
  auto at = [&](ValueRange operands, AffineMap map = {}) {
    return IndexedBox{
        map ? map : AffineMap::getMultiDimIdentityMap(rank, op->getContext()),
        operands, SmallVector<int64_t>(rank, 1), rank};
  };
  using Result = std::optional<IndexedBox>;
  return llvm::TypeSwitch<Operation *, Result>(op)
      .Case<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp>(
          [&](auto access) { return at(access.getIndices()); })
      .Case<affine::AffineLoadOp, affine::AffineStoreOp>([&](auto access) {
        return at(access.getMapOperands(), access.getAffineMap());
      })
      .Case<vector::TransferReadOp, vector::TransferWriteOp>(
          [&](auto access) -> Result {
            if (!isPackedLikeMemref(access.getVectorType(), buffer))
              return std::nullopt;
            IndexedBox box = at(access.getIndices());
            box.extents = access.getTransferChunkAccessed();
            return box;
          })
      .Case<vector::LoadOp, vector::StoreOp>([&](auto access) -> Result {
        VectorType vector = access.getVectorType();
        if (vector.getRank() != 1 || rank == 0 ||
            !isPackedLikeMemref(vector, buffer))
          return std::nullopt;
        // It may go on past the end of its row.
        IndexedBox box = at(access.getIndices());
        box.extents.back() = vector.getNumElements();
        --box.numBounded;
        return box;
      })
      .Default([](Operation *) { return std::nullopt; });
}

/// `box`, with any index in each of `dimensions`.
static std::optional<Footprint> widenBox(Operation *op, Value buffer,
                                         IndexedBox box,
                                         ArrayRef<unsigned> dimensions) {
  MLIRContext *context = op->getContext();
  auto indices = llvm::to_vector(box.map.getResults());
  for (unsigned dimension : dimensions) {
    indices[dimension] = getAffineConstantExpr(0, context);
    box.extents[dimension] =
        cast<MemRefType>(buffer.getType()).getDimSize(dimension);
  }
  auto map = AffineMap::get(box.map.getNumDims(), box.map.getNumSymbols(),
                            indices, context);
  SmallVector<Value> operands(box.operands);
  affine::canonicalizeMapAndOperands(&map, &operands);
  return getBox(op, buffer, operands, box.extents, map);
}

/// Other ops may take just an address from a view, and go past its rows.
static bool keepsToElements(Operation *op) {
  return isa<affine::AffineLoadOp, affine::AffineStoreOp, linalg::LinalgOp,
             memref::AtomicRMWOp, memref::CopyOp, memref::LoadOp,
             memref::StoreOp, nvgpu::TmaAsyncStoreOp, vector::TransferReadOp,
             vector::TransferWriteOp>(op);
}

bool smem::tryAccessBounds(Model &model, Operation *op, Value buffer,
                           function_ref<bool(const Footprint &)> accepts) {
  auto offer = [&](const std::optional<Footprint> &bound) {
    return bound && accepts(*bound);
  };
  if (offer(getReached(model, op, buffer)))
    return true;
  if (std::optional<IndexedBox> box = getIndexedBox(op, buffer)) {
    SmallVector<unsigned> varying;
    for (unsigned dimension : llvm::seq(box->numBounded)) {
      AffineExpr index = box->map.getResult(dimension);
      auto operand = dyn_cast<AffineDimExpr>(index);
      if (operand ? !getConstantIntValue(box->operands[operand.getPosition()])
                  : !isa<AffineConstantExpr>(index))
        varying.push_back(dimension);
    }
    for (unsigned dimension : varying)
      if (varying.size() > 1 && offer(widenBox(op, buffer, *box, dimension)))
        return true;
    if (varying.size() < box->extents.size() &&
        offer(widenBox(op, buffer, *box, varying)))
      return true;
  }
  return keepsToElements(op) && offer(model.getViewFootprint(buffer, op));
}

//===--- Accesses that are cut short at run time --------------------------===//

/// As `getBox`, with a dimension for each of `extents`.
static std::optional<CutFootprint> getCutBox(Operation *scope, Value memref,
                                             ValueRange corner,
                                             ArrayRef<int64_t> extents,
                                             SmallVector<Value, 2> counts) {
  std::optional<Footprint> element = getBox(scope, memref, corner, {});
  if (!element)
    return std::nullopt;
  SmallVector<int64_t> strides = getStrides(memref, scope)->bytes;
  if (extents.size() > strides.size())
    return std::nullopt;
  for (auto [extent, stride] :
       llvm::zip(extents, ArrayRef(strides).take_back(extents.size()))) {
    if (extent == 0 || !isFactor(extent))
      return std::nullopt;
    element->dimensions.push_back({extent, stride});
  }
  return CutFootprint{std::move(*element), std::move(counts)};
}

static std::optional<CutFootprint> getMaskedBox(Operation *op, Value buffer) {
  using Result = std::optional<CutFootprint>;
  auto get = [&](auto access) -> Result {
    Value mask = access.getMask();
    auto box = mask ? mask.getDefiningOp<vector::CreateMaskOp>() : nullptr;
    VectorType vector = access.getVectorType();
    if (!box || vector.getRank() == 0 || !isPackedLikeMemref(vector, buffer))
      return std::nullopt;
    return getCutBox(op, buffer, access.getIndices(), vector.getShape(),
                     llvm::to_vector<2>(box.getOperands()));
  };
  return llvm::TypeSwitch<Operation *, Result>(op)
      .Case<vector::MaskedLoadOp, vector::MaskedStoreOp>(get)
      .Case<vector::TransferReadOp, vector::TransferWriteOp>([&](auto access) {
        return access.isMasked() || access.hasOutOfBoundsDim() ||
                       !access.getPermutationMap().isMinorIdentity()
                   ? std::nullopt
                   : get(access);
      })
      .Default(std::nullopt);
}

/// The elements of a subview, which are no more than those of its source.
static std::optional<CutFootprint> getCutView(Operation *scope, Value view) {
  auto subview = view.getDefiningOp<memref::SubViewOp>();
  if (!subview || subview.getType().hasStaticShape() ||
      !subview.hasUnitStride())
    return std::nullopt;
  SmallVector<int64_t> extents;
  SmallVector<Value, 2> counts;
  llvm::SmallBitVector dropped = subview.getDroppedDims();
  for (auto [dimension, size] : llvm::enumerate(subview.getMixedSizes())) {
    if (dropped[dimension])
      continue;
    counts.push_back(dyn_cast<Value>(size));
    extents.push_back(counts.back()
                          ? subview.getSourceType().getDimSize(dimension)
                          : subview.getStaticSize(dimension));
  }
  return getCutBox(scope, view, {}, extents, std::move(counts));
}

std::optional<CutFootprint> smem::getCutWrite(Model &model, Operation *op,
                                              Value buffer) {
  if (std::optional<Footprint> whole = model.getFootprint(op, buffer))
    return CutFootprint{std::move(*whole)};
  if (llvm::count(op->getOperands(), buffer) != 1)
    return std::nullopt;
  std::optional<CutFootprint> view = getCutView(op, buffer);
  return view && overwritesView(model, op, buffer) ? view
                                                   : getMaskedBox(op, buffer);
}

std::optional<CutFootprint> smem::getCutRead(Model &model, Operation *op,
                                             Value buffer) {
  if (std::optional<CutFootprint> masked = getMaskedBox(op, buffer))
    return masked;
  std::optional<CutFootprint> smallest;
  auto keep = [&](const Footprint &bound) {
    smallest = CutFootprint{bound};
    return true;
  };
  if (tryAccessBounds(model, op, buffer, keep))
    return smallest;
  // A subview stays within its source.
  while (keepsToElements(op) && buffer.getDefiningOp<memref::SubViewOp>()) {
    if (std::optional<CutFootprint> view = getCutView(op, buffer))
      return view;
    buffer = buffer.getDefiningOp()->getOperand(0);
  }
  return std::nullopt;
}
