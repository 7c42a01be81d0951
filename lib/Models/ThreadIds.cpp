//===- ThreadIds.cpp - How threads tell themselves apart ------------------===//

#include "smem/Models/ThreadIds.h"

#include "smem/Dialect/Compatibility.h"
#include "smem/Dialect/Interfaces.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smem;

//===--- Registers --------------------------------------------------------===//

static std::optional<ThreadRegister> getLaunchRegister(BlockArgument argument) {
  auto launch =
      dyn_cast_if_present<gpu::LaunchOp>(argument.getOwner()->getParentOp());
  if (!launch)
    return std::nullopt;
  for (auto [kind, all] :
       {std::pair(ThreadRegister::ThreadId, launch.getThreadIds()),
        std::pair(ThreadRegister::BlockSize, launch.getBlockSize())})
    for (auto [dimension, own] :
         llvm::enumerate(std::array{all.x, all.y, all.z}))
      if (own == argument)
        return ThreadRegister{kind, static_cast<unsigned>(dimension)};
  return std::nullopt;
}

/// AMD's chips have no register for the lane, but count the lanes below it.
static bool countsLowerLanes(ROCDL::MbcntHiOp high) {
  auto low = high->getOperand(1).getDefiningOp<ROCDL::MbcntLoOp>();
  return low && isConstantIntValue(high->getOperand(0), -1) &&
         isConstantIntValue(low->getOperand(0), -1) &&
         isConstantIntValue(low->getOperand(1), 0);
}

std::optional<ThreadRegister> smem::getThreadRegister(Value value) {
  using Result = std::optional<ThreadRegister>;
  if (auto argument = dyn_cast<BlockArgument>(value))
    return getLaunchRegister(argument);
  if (std::optional<unsigned> axis =
          getRocdlBlockDimAxis(value.getDefiningOp()))
    return ThreadRegister{ThreadRegister::BlockSize, *axis};
  auto is = [](ThreadRegister::Kind kind, unsigned dimension = 0) {
    return [=](auto) { return ThreadRegister{kind, dimension}; };
  };
  auto along = [](ThreadRegister::Kind kind) {
    return [=](auto op) {
      return ThreadRegister{kind, static_cast<unsigned>(op.getDimension())};
    };
  };
  // NVVM's `warpid` is left out: it says where the warp runs at the moment.
  return llvm::TypeSwitch<Operation *, Result>(value.getDefiningOp())
      .Case<gpu::ThreadIdOp>(along(ThreadRegister::ThreadId))
      .Case<NVVM::ThreadIdXOp, ROCDL::ThreadIdXOp>(
          is(ThreadRegister::ThreadId, 0))
      .Case<NVVM::ThreadIdYOp, ROCDL::ThreadIdYOp>(
          is(ThreadRegister::ThreadId, 1))
      .Case<NVVM::ThreadIdZOp, ROCDL::ThreadIdZOp>(
          is(ThreadRegister::ThreadId, 2))
      .Case<gpu::BlockDimOp>(along(ThreadRegister::BlockSize))
      .Case<NVVM::BlockDimXOp>(is(ThreadRegister::BlockSize, 0))
      .Case<NVVM::BlockDimYOp>(is(ThreadRegister::BlockSize, 1))
      .Case<NVVM::BlockDimZOp>(is(ThreadRegister::BlockSize, 2))
      .Case<gpu::LaneIdOp, NVVM::LaneIdOp>(is(ThreadRegister::LaneId))
      .Case([](ROCDL::MbcntHiOp op) {
        return countsLowerLanes(op)
                   ? Result(ThreadRegister{ThreadRegister::LaneId})
                   : std::nullopt;
      })
      .Case<gpu::SubgroupIdOp>(is(ThreadRegister::WarpId))
      .Case<gpu::SubgroupSizeOp, NVVM::WarpSizeOp, ROCDL::WavefrontSizeOp>(
          is(ThreadRegister::WarpSize))
      .Case<gpu::NumSubgroupsOp>(is(ThreadRegister::NumWarps))
      .Default(std::nullopt);
}

//===--- Parallel loops ---------------------------------------------------===//

// The parts of a thread's position that choose its iterations, with a bit for
// each dimension: its lane, and its warp.
static constexpr unsigned kLaneParts = 0b000111, kWarpParts = 0b111000;

static unsigned getAxisParts(int64_t dimension) { return 0b1001U << dimension; }

static std::optional<unsigned> getMappedParts(Attribute mapping) {
  if (auto thread = dyn_cast<gpu::GPUThreadMappingAttr>(mapping))
    return thread.isLinearMapping() ? kLaneParts | kWarpParts
                                    : getAxisParts(thread.getRelativeIndex());
  if (isa<gpu::GPUWarpMappingAttr, gpu::GPUWarpgroupMappingAttr>(mapping))
    return kWarpParts;
  if (isa<gpu::GPULaneMappingAttr>(mapping))
    return kLaneParts;
  auto dimension = dyn_cast<gpu::ParallelLoopDimMappingAttr>(mapping);
  if (!dimension || !dimension.getMap().isIdentity() ||
      !dimension.getBound().isIdentity())
    return std::nullopt;
  switch (dimension.getProcessor()) {
  case gpu::Processor::Sequential:
    return 0;
  case gpu::Processor::ThreadX:
    return getAxisParts(0);
  case gpu::Processor::ThreadY:
    return getAxisParts(1);
  case gpu::Processor::ThreadZ:
    return getAxisParts(2);
  default:
    return std::nullopt;
  }
}

static bool isParallelLoop(Operation *op) {
  return isa<scf::ForallOp, scf::ParallelOp, affine::AffineParallelOp>(op);
}

/// Nothing if `loop` may be mapped to anything but the threads of one block.
static std::optional<unsigned> getLoopParts(Operation *loop) {
  Attribute attribute = loop->getAttr("mapping");
  if (!attribute)
    return 0;
  auto mappings = dyn_cast<ArrayAttr>(attribute);
  if (!mappings)
    return std::nullopt;
  unsigned all = 0;
  for (Attribute mapping : mappings) {
    std::optional<unsigned> parts = getMappedParts(mapping);
    if (!parts)
      return std::nullopt;
    all |= *parts;
  }
  return all;
}

Distribution smem::getDistribution(Operation *op) {
  std::optional<unsigned> own =
      isParallelLoop(op) ? getLoopParts(op) : std::nullopt;
  if (!own)
    return Distribution::Unknown;
  if (*own == 0)
    return Distribution::Replicated;
  // Of two loops that the same part chooses from, only the diagonal runs.
  for (Operation *outer = op->getParentOp(); outer;
       outer = outer->getParentOp())
    if (isa<ConcurrentOpInterface>(outer) ||
        (isParallelLoop(outer) && (getLoopParts(outer).value_or(0) & *own)))
      return Distribution::Unknown;
  return Distribution::SharedOut;
}

bool smem::keepsWarpsTogether(Operation *op) {
  while ((op = op->getParentOp()))
    if (isParallelLoop(op) && (getLoopParts(op).value_or(0) & kLaneParts))
      return false;
  return true;
}
