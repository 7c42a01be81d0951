//===- Convergence.cpp - Keep each barrier in one place -------------------===//
//
// LLVM may copy a call into both arms of a branch, unless the callee is
// `convergent`. The threads of one warp then reach different copies of a
// barrier, which on NVIDIA's GPUs is a hang or a race. Stock MLIR marks no
// function. Like Clang, we mark all, and LLVM drops the mark where it can.
//
//===----------------------------------------------------------------------===//

#include "Rewrites.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Targets.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace smem;

/// Before gfx90a, stock MLIR makes inline assembly of `amdgpu.lds_barrier`, and
/// cannot mark that.
static void replaceAssemblyBarriers(Model &model, Operation *root) {
  auto mayBeOld = [](const Target *target) {
    return target->vendor == Vendor::Amd &&
           (target->name == "gfx908" || !lookupTarget(target->name));
  };
  if (llvm::none_of(getAllTargets(root, getRecordedTarget(root)), mayBeOld))
    return;
  for (Operation *function : Linkage(model).getReached(root))
    function->walk([](amdgpu::LDSBarrierOp barrier) {
      OpBuilder builder(barrier);
      gpu::BarrierOp::create(builder, barrier.getLoc());
      barrier.erase();
    });
}

void smem::markConvergent(Model &model, ArrayRef<Operation *> planned) {
  auto starts = llvm::filter_to_vector(planned, [&](Operation *function) {
    return function->hasAttr(kLoweredAttr) && model.hasThreads(function);
  });
  for (Operation *start : starts)
    replaceAssemblyBarriers(model, start);
  for (Operation *function : Linkage(model).getReached(starts)) {
    if (model.isKernel(function))
      continue;
    if (auto lowered = dyn_cast<LLVM::LLVMFuncOp>(function))
      lowered.setConvergent(true);
    // MLIR 22 passes on only the first name, and later ones only the second.
    if (isa<func::FuncOp>(function))
      for (StringRef name : {"convergent", "llvm.convergent"})
        function->setAttr(name, UnitAttr::get(function->getContext()));
  }
}
