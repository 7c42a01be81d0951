//===- Threads.cpp - Where the threads of a block differ ------------------===//

#include "smem/Models/Threads.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/OpForms.h"
#include "smem/Models/Indices.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using namespace smem;

bool Model::hasThreads(Operation *function) const {
  if (isWorkgroupSpace(space))
    return true;
  return !isPrivateSpace(space) &&
         (isKernel(function) || function->getParentOfType<gpu::GPUModuleOp>());
}

bool Model::isUniformArgument(BlockArgument argument) const {
  Operation *function = argument.getOwner()->getParentOp();
  if (auto launch = dyn_cast<gpu::LaunchOp>(function)) {
    gpu::KernelDim3 ids = launch.getThreadIds();
    gpu::KernelDim3 sizes = launch.getBlockSizeOperandValues();
    for (auto [id, size] :
         {std::pair(ids.x, sizes.x), std::pair(ids.y, sizes.y),
          std::pair(ids.z, sizes.z)})
      if (argument == id)
        return getConstantIntValue(size) == 1;
    return !llvm::is_contained(launch.getPrivateAttributions(), argument);
  }
  if (auto kernel = dyn_cast<gpu::GPUFuncOp>(function))
    if (llvm::is_contained(kernel.getPrivateAttributions(), argument))
      return false;
  // Callers outside the module may pass each thread a value of its own.
  return isKernel(function) ||
         argument.getArgNumber() >= getParameters(function).size();
}

/// Whether any use of `memory` or of a view of it `isHarmful`.
static bool anyUse(ValueRange memory,
                   function_ref<bool(OpOperand &)> isHarmful) {
  SmallVector<Value> views(memory);
  while (!views.empty()) {
    for (OpOperand &use : views.pop_back_val().getUses()) {
      if (auto view = dyn_cast<ViewLikeOpInterface>(use.getOwner()))
        views.push_back(view.getViewDest());
      else if (isHarmful(use))
        return true;
    }
  }
  return false;
}

static bool onlyReads(OpOperand &use) {
  SmallVector<MemoryEffects::EffectInstance> effects;
  cast<MemoryEffectOpInterface>(use.getOwner()).getEffects(effects);
  llvm::erase_if(effects, [&](const MemoryEffects::EffectInstance &effect) {
    return effect.getValue() && effect.getValue() != use.get();
  });
  return !effects.empty() && llvm::all_of(effects, [](const auto &effect) {
    return isa<MemoryEffects::Read>(effect.getEffect());
  });
}

/// Whether threads that load one address at one point see one value. Only a
/// race can break that, or threads that take turns. So memory is stable unless
/// either is common practice: atomics on a counter, a flag that any block may
/// store to, or memory that is written in a kernel whose threads wait for each
/// other. An argument may be written through another one.
bool Model::isStableMemory(Value memory, Operation *load) {
  memory = stripViews(memory);
  if (auto found = stableMemory.find(memory); found != stableMemory.end())
    return found->second;

  auto argument = dyn_cast<BlockArgument>(memory);
  Operation *owner = argument ? argument.getOwner()->getParentOp() : nullptr;
  bool isEntryArgument =
      owner && isFunction(owner) && argument.getOwner()->isEntryBlock();
  bool isShared = isWorkgroupSpace(getSpaceOf(memory.getType()));
  bool isWhole = isEntryArgument
                     ? isKernel(owner)
                     : isShared && memory.getDefiningOp() &&
                           memory.getDefiningOp()->getNumOperands() == 0 &&
                           !memory.getDefiningOp<gpu::DynamicSharedMemoryOp>();
  SmallVector<Value, 1> values = {memory};
  if (auto global = memory.getDefiningOp<memref::GetGlobalOp>()) {
    values = getModuleFacts(load).globalValues.lookup(global.getNameAttr());
    // The blocks of other kernels have an object of their own.
    llvm::SmallBitVector roots = getKernelFacts(load).roots;
    llvm::erase_if(values, [&](Value value) {
      return !getKernelFacts(value.getDefiningOp()).roots.anyCommon(roots);
    });
  }

  auto isHarmful = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(user) ||
        !isa<MemoryEffectOpInterface>(user) ||
        !getReferences(user->getResults()).empty())
      return true;
    return !isShared && !isa<memref::DimOp>(user) && !onlyReads(use);
  };
  bool mayTakeTurns =
      getKernelFacts(load).hasWaits &&
      (isShared || !isEntryArgument || !getBufferAttr(memory, "llvm.noalias"));
  bool isStable =
      isWhole && !mayTakeTurns && !values.empty() && !anyUse(values, isHarmful);
  for (Value value : values)
    if (value == memory ||
        getFunctionOf(value.getDefiningOp()) == getFunctionOf(load))
      stableMemory[value] = isStable;
  return isStable;
}

/// Whether `op` reads a register that holds a block's id or a size.
static bool readsBlockRegister(Operation *op) {
  static constexpr llvm::StringLiteral kPrefixes[] = {
      "nvvm.read.ptx.sreg.cluster",
      "nvvm.read.ptx.sreg.ctaid",
      "nvvm.read.ptx.sreg.nctaid",
      "nvvm.read.ptx.sreg.ntid",
      "rocdl.grid.dim",
      "rocdl.workgroup."};
  return llvm::any_of(kPrefixes, [&](StringRef prefix) {
    return op->getName().getStringRef().starts_with(prefix);
  });
}

/// Purity alone is not enough: reading a thread's id is pure as well.
static bool isFunctionOfOperands(Operation *op) {
  static constexpr llvm::StringLiteral kDialects[] = {
      "affine", "arith", "complex", "index", "math", "memref", "vector"};
  return op->hasTrait<OpTrait::ConstantLike>() ||
         (op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
          (op->hasTrait<OpTrait::Elementwise>() ||
           isa<ViewLikeOpInterface>(op) ||
           llvm::is_contained(kDialects, op->getName().getDialectNamespace())));
}

Uniformity Model::getUniformity(Operation *op) {
  if (isArithmetic(op))
    return Uniformity::FromOperands;
  if (auto declared = dyn_cast<UniformityOpInterface>(op))
    return declared.getUniformity();

  bool isUniform = false;
  if (op->getNumRegions() != 0) {
    isUniform = getRegionFlow(op) == RegionFlow::Branching &&
                isa<scf::ExecuteRegionOp, scf::ForOp, scf::ForallOp, scf::IfOp,
                    scf::IndexSwitchOp, scf::WhileOp, affine::AffineForOp,
                    affine::AffineIfOp, memref::AllocaScopeOp>(op);
  } else if (auto id = dyn_cast<gpu::ThreadIdOp>(op)) {
    Operation *function = getFunctionOf(op);
    auto size = function ? getBlockSize(function) : std::nullopt;
    isUniform = size && (*size)[static_cast<size_t>(id.getDimension())] == 1;
  } else if (isa<memref::LoadOp, affine::AffineLoadOp, vector::LoadOp,
                 vector::TransferReadOp>(op) &&
             isReference(op->getOperand(0).getType())) {
    isUniform = isStableMemory(op->getOperand(0), op);
  } else if (op->getNumResults() == 1 && isReference(op->getResultTypes()[0]) &&
             (isa<nvgpu::MBarrierCreateOp>(op) ||
              hasEffect<MemoryEffects::Allocate>(op, op->getResult(0)))) {
    // Memory in any other space is allocated by each thread for itself.
    isUniform = isWorkgroupSpace(getSpaceOf(op->getResultTypes()[0]));
  } else {
    isUniform = isa<BranchOpInterface, gpu::BlockDimOp, gpu::BlockIdOp,
                    gpu::ClusterBlockIdOp, gpu::ClusterDimBlocksOp,
                    gpu::ClusterDimOp, gpu::ClusterIdOp, gpu::GridDimOp,
                    gpu::NumSubgroupsOp, gpu::SubgroupSizeOp>(op) ||
                isFunctionOfOperands(op) || readsBlockRegister(op);
  }
  return isUniform ? Uniformity::FromOperands : Uniformity::Varying;
}

bool smem::broadcastsResults(Operation *op) {
  auto barrier = dyn_cast<NVVM::BarrierOp>(op);
  return isa<gpu::AllReduceOp>(op) ||
         (barrier && hasKnownForm(barrier) && !barrier.getBarrierId() &&
          !barrier.getNumberOfThreads());
}

/// An op with no operands can only differ by who runs it, and code that we
/// cannot see may ask for an id. A thread may keep one in its own memory, or
/// draw one from an atomic counter.
bool smem::mayReadThreadId(Model &model, Operation *op) {
  StringRef name = op->getName().getStringRef();
  return op->getNumOperands() == 0 || isa<CallOpInterface>(op) ||
         hasEffect<MemoryEffects::Allocate>(op) ||
         isa<memref::AtomicRMWOp, LLVM::AtomicRMWOp, LLVM::AtomicCmpXchgOp>(
             op) ||
         getAssemblyOrIntrinsic(op) || model.isUnknown(op) ||
         isa<UniformityOpInterface>(op) || name.starts_with("rocdl.mbcnt") ||
         name == "nvvm.elect.sync";
}

/// Whether `value` may be made from a thread's own memory or a warp's number.
static bool mayLeadToRole(Value value, unsigned depth = 6) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return isa<BaseMemRefType>(value.getType()) &&
           isPrivateSpace(getSpaceOf(value.getType()));
  auto divides = [](AffineExpr part) {
    return part.getKind() == AffineExprKind::FloorDiv ? WalkResult::interrupt()
                                                      : WalkResult::advance();
  };
  auto apply = dyn_cast<affine::AffineApplyOp>(op);
  return isa<memref::AllocaOp, LLVM::AllocaOp, gpu::SubgroupIdOp,
             NVVM::WarpIdOp, affine::AffineDelinearizeIndexOp, arith::DivSIOp,
             arith::DivUIOp, arith::FloorDivSIOp, arith::ShRSIOp,
             arith::ShRUIOp, index::DivSOp, index::DivUOp, index::ShrSOp,
             index::ShrUOp, LLVM::AShrOp, LLVM::LShrOp, LLVM::SDivOp,
             LLVM::UDivOp>(op) ||
         (apply &&
          apply.getMap().getResult(0).walk(divides).wasInterrupted()) ||
         (depth != 0 && llvm::any_of(op->getOperands(), [&](Value operand) {
            return mayLeadToRole(operand, depth - 1);
          }));
}

bool smem::loadsData(Model &model, Operation *op) {
  auto isAddress = [&](Type type) {
    return model.isReference(type) || isa<LLVM::LLVMPointerType>(type);
  };
  return llvm::any_of(op->getOperandTypes(), isAddress) &&
         !isMemoryEffectFree(op) && !isa<RegionBranchOpInterface>(op) &&
         !op->hasTrait<OpTrait::IsTerminator>() &&
         !mayReadThreadId(model, op) &&
         llvm::none_of(op->getOperands(),
                       [](Value operand) { return mayLeadToRole(operand); });
}

bool smem::hasFixedTripCount(Model &model, Operation *op) {
  BlockSize size = model.getBlockSize(model.getFunctionOf(op));
  if (!size || !isa<scf::ForOp, affine::AffineForOp>(op))
    return false;
  Index runs = Indices(/*hasThreads=*/true, size)
                   .getEntry(&op->getRegion(0).front())
                   .condition;
  return runs.isKnown && runs.low == 1;
}
