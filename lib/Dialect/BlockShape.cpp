//===- BlockShape.cpp - The threads that an op runs on --------------------===//

#include "smem/Dialect/BlockShape.h"

#include "smem/Dialect/SmemDialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace smem;

LogicalResult smem::checkBlockShape(Operation *op, const BlockShape &needs,
                                    const BlockShape &given) {
  auto differ = [](auto a, auto b) { return a && b && a != b; };
  if (differ(needs.hasClusters, given.hasClusters))
    return op->emitOpError()
           << (needs.blocks ? "has a layout over the blocks of a cluster"
                            : "makes a bulk copy")
           << ", which needs sm_90 or later";
  if (differ(needs.lanes, given.lanes))
    return op->emitOpError() << "has a layout for warps of " << *needs.lanes
                             << " lanes, but a warp has " << *given.lanes;
  std::optional<ThreadGroup> group = getThreadGroup(op);
  if (auto threads = group ? group->count : given.threads;
      differ(needs.threads, threads))
    return op->emitOpError()
           << "has a layout for " << *needs.threads << " threads, but the "
           << (group ? "group" : "block") << " has " << *threads;
  if (group && needs.lanes && group->first % *needs.lanes != 0)
    return op->emitOpError("is in a group that starts within a warp");
  if (group && needs.blocks)
    return op->emitOpError("has a layout over the blocks of a cluster, which "
                           "needs all their threads and not a group");
  if (differ(needs.blocks, given.blocks))
    return op->emitOpError()
           << "has a layout for " << *needs.blocks
           << " blocks, but the cluster has " << *given.blocks;
  return success();
}

std::optional<ThreadGroup> smem::getThreadGroup(Operation *op) {
  auto parent = op->getParentOfType<ConcurrentOp>();
  if (!parent)
    return std::nullopt;
  while (op->getParentOp() != parent)
    op = op->getParentOp();
  unsigned index = op->getParentRegion()->getRegionNumber();
  ArrayRef<int64_t> threads = parent.getThreads();
  return ThreadGroup{llvm::sum_of(threads.take_front(index)), threads[index]};
}

/// Nothing for sizes that no GPU has, whose product could overflow.
template <typename Sizes>
static std::optional<int64_t> getProduct(const Sizes &sizes) {
  constexpr int64_t kMaxExtent = 1 << 16;
  if (llvm::any_of(sizes, [](int64_t n) { return n < 1 || n > kMaxExtent; }))
    return std::nullopt;
  return llvm::product_of(sizes, int64_t{1});
}

static std::optional<int64_t> getProduct(gpu::KernelDim3 sizes) {
  auto values =
      getConstantIntValues(getAsOpFoldResult({sizes.x, sizes.y, sizes.z}));
  return values ? getProduct(*values) : std::nullopt;
}

static std::optional<int64_t> getKnown(Operation *kernel,
                                       const std::string &name) {
  auto known = kernel->getAttrOfType<DenseI32ArrayAttr>(name);
  if (!known)
    known = kernel->getAttrOfType<DenseI32ArrayAttr>("gpu." + name);
  return known && known.size() == 3 ? getProduct(known.asArrayRef())
                                    : std::nullopt;
}

BlockShape smem::getDeclaredShape(Operation *launchOrKernel) {
  BlockShape shape;
  if (auto launch = dyn_cast<gpu::LaunchOp>(launchOrKernel)) {
    shape.threads = getProduct(launch.getBlockSizeOperandValues());
    auto cluster = launch.getClusterSizeOperandValues();
    shape.blocks = cluster ? getProduct(*cluster) : 1;
  } else if (auto call = dyn_cast<gpu::LaunchFuncOp>(launchOrKernel)) {
    shape.threads = getProduct(call.getBlockSizeOperandValues());
    shape.blocks = call.hasClusterSize()
                       ? getProduct(call.getClusterSizeOperandValues())
                       : 1;
  } else {
    shape.threads = getKnown(launchOrKernel, "known_block_size");
    shape.blocks = getKnown(launchOrKernel, "known_cluster_size");
  }
  return shape;
}

void smem::insertBlockOpDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, gpu::GPUDialect, LLVM::LLVMDialect,
                  memref::MemRefDialect, nvgpu::NVGPUDialect, NVVM::NVVMDialect,
                  scf::SCFDialect, SmemDialect, vector::VectorDialect>();
}

bool smem::isTileElement(Type type) {
  if (!type.isSignlessIntOrFloat())
    return isa<IndexType, LLVM::LLVMPointerType>(type);
  unsigned width = type.getIntOrFloatBitWidth();
  return width != 0 && width <= 64 && !type.isTF32();
}
