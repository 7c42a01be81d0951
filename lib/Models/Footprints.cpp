//===- Footprints.cpp - The exact bytes of an access ----------------------===//

#include "smem/Models/Footprints.h"

#include "smem/Models/Sizes.h"
#include "smem/Models/ThreadIds.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smem;

namespace {

/// The constant strides of a memref, in bytes.
struct Strides {
  int64_t elementBytes;
  SmallVector<int64_t> bytes;
};

} // namespace

/// Constants beyond this are not followed, so that no product overflows.
static constexpr int64_t kMaxFactor = int64_t(1) << 28;

static bool isFactor(int64_t value) {
  return value >= 0 && value <= kMaxFactor;
}

static std::optional<Strides> getStrides(Value memref, Operation *scope) {
  auto type = dyn_cast<MemRefType>(memref.getType());
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  if (!type || failed(type.getStridesAndOffset(strides, offset)))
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
  if (!type || failed(type.getStridesAndOffset(strides, offset)) ||
      !isFactor(offset))
    return false;
  auto element = getElementLayout(type.getElementType(), scope);
  if (!element || !isFactor(element->size))
    return false;
  if (!isFromBase)
    footprint.start = footprint.start + offset * element->size;
  return true;
}

/// The box of `extents` elements, in the last dimensions of `memref`, whose
/// corner is `map` of `operands`, or without a map `operands` themselves.
static std::optional<Footprint> getBox(Operation *scope, Value memref,
                                       ValueRange operands,
                                       ArrayRef<int64_t> extents,
                                       AffineMap map = {}) {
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

/// The bits of a scalar that fills whole bytes in a memref, or else 0.
static unsigned getWholeBits(Type type) {
  unsigned bits = type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 0;
  return bits >= 8 && llvm::isPowerOf2_32(bits) ? bits : 0;
}

/// A vector of sub-byte or padded elements is packed unlike a memref of them.
static bool isPackedLikeMemref(VectorType vector, Value memref) {
  Type element = cast<ShapedType>(memref.getType()).getElementType();
  return !vector.isScalable() && vector.getElementType() == element &&
         getWholeBits(element) != 0;
}

/// The target of a transfer. Its stride is for the side in the default space.
template <typename Op>
static std::optional<Footprint> getDmaTarget(Op op, Value buffer,
                                             AffineMap map = {}) {
  auto source = cast<MemRefType>(op.getSrcMemRef().getType());
  auto type = cast<MemRefType>(buffer.getType());
  std::optional<int64_t> count = getConstantIntValue(op.getNumElements());
  if (op.getDstMemRef() != buffer || !count || type.getRank() == 0 ||
      source.getElementType() != type.getElementType() ||
      !getWholeBits(type.getElementType()) || !type.isLastDimUnitStride() ||
      (op.isStrided() && (source.getMemorySpace() || !type.getMemorySpace())))
    return std::nullopt;
  if (*count > type.getShape().back() &&
      !type.areTrailingDimsContiguous(type.getRank()))
    return std::nullopt;
  return getBox(op, buffer, op.getDstIndices(), {*count}, map);
}

std::optional<Footprint> Model::getViewFootprint(Value view, Operation *scope) {
  auto type = dyn_cast<MemRefType>(view.getType());
  if (!type || !type.hasStaticShape())
    return std::nullopt;
  return getBox(scope, view, {}, type.getShape());
}

std::optional<Footprint> Model::getFootprint(Operation *op, Value buffer) {
  using Result = std::optional<Footprint>;
  if (llvm::count(op->getOperands(), buffer) != 1 ||
      !isa<MemRefType>(buffer.getType()))
    return std::nullopt;
  return llvm::TypeSwitch<Operation *, Result>(op)
      .Case<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp>(
          [&](auto access) -> Result {
            if (access.getMemref() != buffer)
              return std::nullopt;
            return getBox(op, buffer, access.getIndices(), {});
          })
      .Case<affine::AffineLoadOp, affine::AffineStoreOp>(
          [&](auto access) -> Result {
            if (access.getMemRef() != buffer)
              return std::nullopt;
            return getBox(op, buffer, access.getMapOperands(), {},
                          access.getAffineMap());
          })
      .Case<affine::AffineVectorLoadOp, affine::AffineVectorStoreOp>(
          [&](auto access) -> Result {
            VectorType vector = access.getVectorType();
            if (!isPackedLikeMemref(vector, buffer))
              return std::nullopt;
            return getBox(op, buffer, access.getMapOperands(),
                          vector.getShape(), access.getAffineMap());
          })
      .Case<vector::LoadOp, vector::StoreOp>([&](auto access) -> Result {
        VectorType vector = access.getVectorType();
        if (vector == access.getMemRefType().getElementType())
          return getBox(op, buffer, access.getIndices(), {});
        if (!isPackedLikeMemref(vector, buffer))
          return std::nullopt;
        return getBox(op, buffer, access.getIndices(), vector.getShape());
      })
      .Case<vector::TransferReadOp, vector::TransferWriteOp>(
          [&](auto access) -> Result {
            VectorType vector = access.getVectorType();
            if (access.getMask() || access.isMasked() ||
                !isPackedLikeMemref(vector, buffer))
              return std::nullopt;
            ArrayRef<int64_t> shape = access.getShapedType().getShape();
            SmallVector<int64_t> extents(shape.size(), 1);
            for (auto [position, expr] :
                 llvm::enumerate(access.getPermutationMap().getResults())) {
              // Any other result is a broadcast.
              auto along = dyn_cast<AffineDimExpr>(expr);
              if (!along)
                continue;
              unsigned dimension = along.getPosition();
              extents[dimension] = vector.getDimSize(position);
              // Elements beyond the view are skipped, unless there are none.
              if (access.isDimInBounds(position))
                continue;
              Value index = access.getIndices()[dimension];
              auto [entry, isNew] = upperBounds.try_emplace(index);
              if (isNew)
                entry->second = getUpperBound(index);
              std::optional<int64_t> highest = entry->second;
              if (!highest || ShapedType::isDynamic(shape[dimension]) ||
                  *highest > shape[dimension] - extents[dimension])
                return std::nullopt;
            }
            return getBox(op, buffer, access.getIndices(), extents);
          })
      .Case([&](memref::DmaStartOp dma) { return getDmaTarget(dma, buffer); })
      .Case([&](affine::AffineDmaStartOp dma) {
        return getDmaTarget(dma, buffer, dma.getDstMap());
      })
      .Case([&](nvgpu::DeviceAsyncCopyOp copy) -> Result {
        if (copy.getDst() != buffer ||
            copy.getDst().getType().getElementTypeBitWidth() < 8)
          return std::nullopt;
        return getBox(op, buffer, copy.getDstIndices(),
                      {copy.getDstElements().getSExtValue()});
      })
      .Case([&](nvgpu::TmaAsyncLoadOp load) -> Result {
        Result footprint = getViewFootprint(buffer, op);
        if (!footprint || !footprint->dimensions.empty() ||
            load.getMulticastMask())
          return std::nullopt;
        footprint->predicate = load.getPredicate();
        return footprint;
      })
      .Default([&](Operation *) -> Result {
        bool overwrites = llvm::any_of(getEffects(op).effects, [&](auto &e) {
          return e.kind == BufferEffect::Kind::Overwrite && e.value == buffer;
        });
        return overwrites ? getViewFootprint(buffer, op) : std::nullopt;
      });
}

//===--- Ops that several threads perform together ------------------------===//

static constexpr int64_t kMatrixThreads = 32, kWarpgroupThreads = 128;

int64_t smem::getTeamSize(Team team, int64_t warpSize) {
  switch (team) {
  case Team::None:
    return 1;
  case Team::Matrix:
    return kMatrixThreads;
  case Team::Gather:
    return warpSize;
  case Team::Warpgroup:
    return kWarpgroupThreads;
  }
  llvm_unreachable("all teams are handled");
}

/// The memref gives only the first address, and the op the distance of rows.
template <typename Op>
static std::optional<Footprint> getMatrix(Op op, Value buffer, Type fragment) {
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

/// Transfers of other sizes leave gaps between the lanes.
static std::optional<Footprint> getFirstLane(amdgpu::GatherToLDSOp op) {
  auto vector = dyn_cast<VectorType>(op.getTransferType());
  Type element = getElementTypeOrSelf(op.getTransferType());
  int64_t bits = (vector ? vector.getNumElements() : 1) *
                 (element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 0);
  if ((bits != 32 && bits != 128) ||
      !getWholeBits(op.getDst().getType().getElementType()))
    return std::nullopt;
  std::optional<Footprint> footprint =
      getBox(op, op.getDst(), op.getDstIndices(), {});
  if (footprint)
    footprint->runBytes = bits / 8;
  return footprint;
}

/// The stock lowering finds the rows from the thread id in x. It starts each
/// further 64 rows N / 2 rows on, which is only right if N is 128.
static bool storesAllRows(nvgpu::WarpgroupMmaStoreOp op) {
  ArrayRef<int64_t> shape = op.getDstMemref().getType().getShape();
  return shape.size() == 2 && shape[1] % 8 == 0 &&
         (shape[0] == 64 || (shape[0] % 64 == 0 && shape[1] == 128));
}

/// Whether the threads of a block may run different iterations around `op`.
static bool isInSharedLoop(Operation *op) {
  while ((op = op->getParentOp()))
    if (getDistribution(op) == Distribution::SharedOut)
      return true;
  return false;
}

std::optional<TeamWrite> smem::getTeamWrite(Model &model, Operation *op,
                                            Value buffer) {
  auto by = [](Team team, std::optional<Footprint> footprint) {
    return footprint ? std::optional(TeamWrite{std::move(*footprint), team})
                     : std::nullopt;
  };
  if (auto store = dyn_cast<gpu::SubgroupMmaStoreMatrixOp>(op);
      store && keepsWarpsTogether(op))
    return by(Team::Matrix, getMatrix(store, buffer, store.getSrc().getType()));
  if (auto gather = dyn_cast<amdgpu::GatherToLDSOp>(op);
      gather && gather.getDst() == buffer && !isInSharedLoop(op))
    return by(Team::Gather, getFirstLane(gather));
  if (auto store = dyn_cast<nvgpu::WarpgroupMmaStoreOp>(op);
      store && storesAllRows(store) && !isInSharedLoop(op))
    return by(Team::Warpgroup, model.getViewFootprint(buffer, op));
  return std::nullopt;
}

/// The bytes of `op`, which may be those of a whole warp.
static std::optional<Footprint> getReached(Model &model, Operation *op,
                                           Value buffer) {
  if (auto load = dyn_cast<gpu::SubgroupMmaLoadMatrixOp>(op))
    return getMatrix(load, buffer, load.getType());
  if (auto store = dyn_cast<gpu::SubgroupMmaStoreMatrixOp>(op))
    return getMatrix(store, buffer, store.getSrc().getType());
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
  // Other ops may take just an address from the view, and go past its rows.
  return isa<affine::AffineLoadOp, affine::AffineStoreOp, linalg::LinalgOp,
             memref::AtomicRMWOp, memref::CopyOp, memref::LoadOp,
             memref::StoreOp, nvgpu::TmaAsyncStoreOp, vector::TransferReadOp,
             vector::TransferWriteOp>(op) &&
         offer(model.getViewFootprint(buffer, op));
}
