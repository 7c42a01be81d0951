//===- Footprints.cpp - The exact bytes of an access ----------------------===//

#include "smem/Models/Footprints.h"

#include "Boxes.h"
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
  auto [entry, isNew] =
      footprintNumbers.try_emplace({op, buffer}, footprints.size());
  return isNew ? footprints.emplace_back(readFootprint(op, buffer))
               : footprints[entry->second];
}

std::optional<Footprint> Model::readFootprint(Operation *op, Value buffer) {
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
        return overwritesView(*this, op, buffer) ? getViewFootprint(buffer, op)
                                                 : std::nullopt;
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
    return by(Team::Matrix, getMatrix(store, buffer));
  if (auto gather = dyn_cast<amdgpu::GatherToLDSOp>(op);
      gather && gather.getDst() == buffer && !isInSharedLoop(op))
    return by(Team::Gather, getFirstLane(gather));
  if (auto store = dyn_cast<nvgpu::WarpgroupMmaStoreOp>(op);
      store && storesAllRows(store) && !isInSharedLoop(op))
    return by(Team::Warpgroup, model.getViewFootprint(buffer, op));
  return std::nullopt;
}
