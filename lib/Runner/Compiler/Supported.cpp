//===- Supported.cpp - The ops and types that can run ---------------------===//

#include "Compiler/Compiler.h"

#include "smem/Dialect/Compatibility.h"
#include "smem/Dialect/OpForms.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Sizes.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

static constexpr uint64_t kMaxLanes = 4096;
static constexpr unsigned kMaxIntegerBits = 128;

/// Here an index has 64 bits, so a buffer that was planned for narrower ones
/// would not fit its place.
static bool holdsNarrowIndices(Type type, Operation *scope) {
  auto memref = dyn_cast<MemRefType>(type);
  Type element =
      memref ? getElementTypeOrSelf(memref.getElementType()) : nullptr;
  return element && element.isIndex() &&
         getElementLayout(element, scope)->size != 8;
}

bool runner::isSupportedType(Type type, Operation *scope) {
  if (auto memref = dyn_cast<MemRefType>(type))
    return memref.isStrided() && !holdsNarrowIndices(type, scope) &&
           isSupportedType(memref.getElementType(), scope) &&
           getElementLayout(memref.getElementType(), scope);
  if (auto vector = dyn_cast<VectorType>(type)) {
    uint64_t lanes = 1;
    for (int64_t extent : vector.getShape())
      lanes = llvm::SaturatingMultiply<uint64_t>(lanes, extent);
    return !vector.isScalable() && lanes <= kMaxLanes &&
           isSupportedType(vector.getElementType(), scope);
  }
  if (auto complex = dyn_cast<ComplexType>(type))
    return isSupportedType(complex.getElementType(), scope);
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.getWidth() > 0 && integer.getWidth() <= kMaxIntegerBits;
  // LLVM's x86 back end gives some other spaces a meaning of its own.
  if (auto pointer = dyn_cast<LLVM::LLVMPointerType>(type))
    return pointer.getAddressSpace() < 256;
  return isa<IndexType, FloatType>(type) || isHandle(type) ||
         isSupportedMatrixType(type);
}

/// Threads exchange values one word at a time.
static bool isMadeOfWords(Type type) {
  Type element = getElementTypeOrSelf(type);
  return element.isIntOrFloat() && element.getIntOrFloatBitWidth() <= 64;
}

static bool isSupportedGpuOp(Operation *op) {
  using namespace gpu;
  if (isa<ShuffleOp, AllReduceOp, SubgroupReduceOp>(op))
    return isMadeOfWords(op->getResult(0).getType());
  if (isa<BarrierOp>(op))
    return isGpuBarrierFor(op, "workgroup");
  if (isa<NVVM::BarrierOp>(op) || isBarrier0(op))
    return op->getNumResults() == 0 && hasKnownForm(op);
  // The bare instruction is a barrier for LDS once that has been waited for.
  if (isa<ROCDL::SBarrierOp>(op)) {
    auto wait =
        dyn_cast_if_present<amdgpu::MemoryCounterWaitOp>(op->getPrevNode());
    return wait && wait.getDs() == 0;
  }
  // The two halves of a cluster's barrier only run as one.
  if (isa<NVVM::ClusterArriveOp>(op))
    return isa_and_present<NVVM::ClusterWaitOp>(op->getNextNode());
  if (isa<NVVM::ClusterWaitOp>(op))
    return isa_and_present<NVVM::ClusterArriveOp>(op->getPrevNode());
  if (auto copy = dyn_cast<NVVM::CpAsyncBulkSharedCTAToGlobalOp>(op))
    return !copy.getByteMask();
  return isa<ClusterIdOp, ClusterDimOp, ClusterBlockIdOp, ClusterDimBlocksOp,
             NVVM::MapaOp, ThreadIdOp, BlockIdOp, BlockDimOp, GridDimOp,
             GlobalIdOp, LaneIdOp, SubgroupIdOp, SubgroupSizeOp, NumSubgroupsOp,
             ReturnOp, TerminatorOp, gpu::YieldOp, DynamicSharedMemoryOp,
             nvgpu::DeviceAsyncCopyOp, nvgpu::DeviceAsyncCreateGroupOp,
             nvgpu::DeviceAsyncWaitOp, NVVM::BarrierArriveOp,
             NVVM::CpAsyncCommitGroupOp, NVVM::CpAsyncWaitGroupOp,
             NVVM::FenceProxyOp, amdgpu::LDSBarrierOp, amdgpu::GatherToLDSOp,
             amdgpu::MemoryCounterWaitOp, ROCDL::BarrierOp, ROCDL::SWaitcntOp,
             ROCDL::WaitLoadcntOp, ROCDL::WaitDscntOp, ROCDL::WaitStorecntOp,
             SubgroupMmaLoadMatrixOp, SubgroupMmaStoreMatrixOp,
             SubgroupMmaConstantMatrixOp, SubgroupMmaComputeOp>(op);
}

static bool isSupported(Operation *op) {
  if (isa<scf::ForallOp, scf::ParallelOp>(op))
    return isSupportedParallelLoop(op);
  if (!op->isRegistered() || isa<vector::PrintOp, memref::ReallocOp>(op))
    return false;
  StringRef dialect = op->getName().getDialectNamespace();
  if (dialect == "llvm")
    return isa<LLVM::LoadOp, LLVM::StoreOp, LLVM::AtomicRMWOp, LLVM::AllocaOp,
               LLVM::AddressOfOp, LLVM::FenceOp>(op) ||
           (isMemoryEffectFree(op) &&
            !isa<SymbolUserOpInterface, LLVM::InlineAsmOp>(op) &&
            !op->hasTrait<OpTrait::IsTerminator>());
  static constexpr StringRef kDialects[] = {
      "affine", "arith",  "cf",  "complex", "index", "linalg",
      "math",   "memref", "scf", "smem",    "ub",    "vector"};
  return llvm::is_contained(kDialects, dialect) ||
         isa<func::CallOp, func::ReturnOp>(op) || isSupportedGpuOp(op) ||
         isSupportedHopperOp(op) || isSupportedRegister(op);
}

LogicalResult runner::checkSupported(Operation *op) {
  if (!isSupported(op))
    return emitCannotRun(op);
  SmallVector<Type> types(op->getOperandTypes());
  llvm::append_range(types, op->getResultTypes());
  for (Type type : types)
    if (!isSupportedType(type, op))
      return emitCannotRun(op)
             << " on " << type
             << (holdsNarrowIndices(type, op)
                     ? " unless the data layout gives an index 64 bits"
                     : "");
  return success();
}
