//===- Dependences.cpp - Which ops must keep their order ------------------===//

#include "Dependences.h"

#include "Transfers.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

/// The memrefs of a launch come from the function around it.
static Operation *getOverlapScope(Operation *kernel) {
  Operation *host = kernel->getParentOfType<FunctionOpInterface>();
  return host ? host : kernel;
}

Dependences::Dependences(Model &model, Operation *kernel)
    : model(model), overlaps(model, getOverlapScope(kernel)) {}

/// Many ops of the GPU dialects declare no effects. One that is given no
/// address still cannot write memory.
bool Dependences::reachesUnnamedMemory(Operation *op) {
  if (model.isUnknown(op) || isa<CallOpInterface>(op) ||
      getInlineAssembly(op) || isa<NVVM::CpAsyncBulkWaitGroupOp>(op))
    return true;
  // These take the descriptor of a buffer as a vector of integers.
  if (op->getName().getStringRef().starts_with("rocdl.raw.buffer"))
    return true;
  if (isa<nvgpu::TmaAsyncLoadOp, nvgpu::WarpgroupGenerateDescriptorOp>(op))
    return false;
  return llvm::any_of(op->getOperandTypes(), [](Type type) {
    return !isa<BaseMemRefType, BufferTypeInterface, gpu::MMAMatrixType,
                nvgpu::DeviceAsyncTokenType, nvgpu::MBarrierTokenType,
                nvgpu::WarpgroupAccumulatorType>(type) &&
           !getElementTypeOrSelf(type).isIntOrIndexOrFloat();
  });
}

SmallVector<MemoryAccess, 4> Dependences::getAccesses(Operation *op) {
  SmallVector<MemoryAccess, 4> accesses = overlaps.getAccesses(op);
  llvm::erase_if(accesses, [&](const MemoryAccess &access) {
    return access.frees || (!access.value && !reachesUnnamedMemory(op));
  });
  return accesses;
}

bool Dependences::mayOverlap(Value a, Value b) {
  auto isApart = [](Value onChip, Value other) {
    return onChip && other && isInGlobalMemory(other) &&
           (isPrivateSpace(getSpaceOf(onChip.getType())) ||
            isInWorkgroup(onChip));
  };
  // All globals of size 0 are the dynamic shared memory.
  auto isDynamicMemory = [](Value value) {
    auto use = value ? stripViews(value).getDefiningOp<memref::GetGlobalOp>()
                     : nullptr;
    return use && use.getType().getNumElements() == 0;
  };
  return !isApart(a, b) && !isApart(b, a) &&
         ((isDynamicMemory(a) && isDynamicMemory(b)) ||
          overlaps.mayOverlap(a, b));
}

Operation *Dependences::findWrite(Operation *top, Value memory,
                                  function_ref<bool(Operation *)> counts) {
  Operation *found = nullptr;
  top->walk([&](Operation *op) {
    if (op == top || isArithmetic(op) || (counts && !counts(op)))
      return WalkResult::advance();
    for (const MemoryAccess &access : getAccesses(op))
      if (access.writes && mayOverlap(access.value, memory) &&
          (memory || !access.value || !isInWorkgroup(access.value)))
        found = op;
    return WalkResult(success(!found));
  });
  return found;
}
