//===- Drains.cpp - Waits that can be added to a kernel -------------------===//

#include "smem/Models/Drains.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace smem;

bool smem::canDrain(StringRef queue) {
  return llvm::is_contained(
      {kCopyQueue, kBulkStoreQueue, kMmaQueue, kAmdLoadQueue}, queue);
}

SmallVector<Operation *, 2> smem::createDrain(OpBuilder &builder, Location loc,
                                              StringRef queue, bool commits) {
  SmallVector<Operation *, 2> ops;
  IntegerAttr zero = builder.getI32IntegerAttr(0);
  if (queue == kCopyQueue) {
    if (commits)
      ops.push_back(NVVM::CpAsyncCommitGroupOp::create(builder, loc));
    ops.push_back(NVVM::CpAsyncWaitGroupOp::create(builder, loc, zero));
  } else if (queue == kBulkStoreQueue) {
    if (commits)
      ops.push_back(NVVM::CpAsyncBulkCommitGroupOp::create(builder, loc));
    ops.push_back(NVVM::CpAsyncBulkWaitGroupOp::create(
        builder, loc, zero, /*read=*/builder.getUnitAttr()));
  } else if (queue == kMmaQueue) {
    // `nvgpu.warpgroup.mma` closes its own group.
    ops.push_back(NVVM::WgmmaWaitGroupSyncOp::create(builder, loc, 0));
  } else {
    ops.push_back(amdgpu::MemoryCounterWaitOp::create(
        builder, loc, TypeRange(), ValueRange(),
        builder.getNamedAttr("load", zero)));
  }
  return ops;
}

Operation *smem::createProxyFence(OpBuilder &builder, Location loc) {
  return NVVM::FenceProxyOp::create(
      builder, loc, NVVM::ProxyKind::async_shared,
      builder.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
}
