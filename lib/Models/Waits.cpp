//===- Waits.cpp - Threads that wait for each other -----------------------===//

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/OpForms.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Indices.h"
#include "smem/Models/Linkage.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace smem;

//===--- Signals and waits ------------------------------------------------===//

static bool isWarpCollective(Operation *op) {
  return isa<NVVM::MatchSyncOp, NVVM::ReduxOp, NVVM::ShflOp, NVVM::SyncWarpOp,
             NVVM::VoteSyncOp>(op);
}

/// Whether `op` is made for memory that other threads access at that moment.
static bool isAtomicOrVolatile(Operation *op) {
  auto isMarked = [](auto access) {
    return access && (access.getVolatile_() ||
                      access.getOrdering() != LLVM::AtomicOrdering::not_atomic);
  };
  return isMarked(dyn_cast<LLVM::LoadOp>(op)) ||
         isMarked(dyn_cast<LLVM::StoreOp>(op)) ||
         isa<memref::AtomicRMWOp, memref::GenericAtomicRMWOp, LLVM::AtomicRMWOp,
             LLVM::AtomicCmpXchgOp, amdgpu::RawBufferAtomicCmpswapOp,
             ROCDL::RawBufferAtomicCmpSwap, ROCDL::RawPtrBufferAtomicCmpSwap>(
             op);
}

static bool runsOnce(const Model &model, Block *block) {
  Operation *parent = block->getParentOp();
  return block->isEntryBlock() &&
         (model.isFunction(parent) || (isa<ConcurrentOpInterface>(parent) &&
                                       runsOnce(model, parent->getBlock())));
}

/// Whether a thread finds the same `value` each time that it computes it.
static bool neverChanges(const Model &model, Value value, unsigned depth = 6) {
  Block *home = value.getParentBlock();
  if (runsOnce(model, home))
    return true;
  if (Operation *op = value.getDefiningOp())
    return depth != 0 && op->getNumRegions() == 0 &&
           (op->getNumOperands() != 0
                ? isMemoryEffectFree(op)
                : isa<gpu::ThreadIdOp>(op) || matchPattern(op, m_Constant())) &&
           llvm::all_of(op->getOperands(), [&](Value operand) {
             return neverChanges(model, operand, depth - 1);
           });
  auto concurrent = dyn_cast<ConcurrentOpInterface>(home->getParentOp());
  return concurrent && home->isEntryBlock() &&
         concurrent.getGroupSize(*home->getParent()) &&
         value == home->getArguments().back();
}

std::optional<Role> Model::getRole(Operation *op) const {
  std::optional<Role> guard = getGuard(op->getBlock());
  return guard && neverChanges(*this, guard->first) ? guard : std::nullopt;
}

Channel Model::getChannel(Operation *op) const {
  if (isWarpCollective(op))
    return TypeID::get<NVVM::SyncWarpOp>().getAsOpaquePointer();
  if (isa<NVVM::BarrierOp, NVVM::BarrierArriveOp>(op))
    return TypeID::get<NVVM::BarrierOp>().getAsOpaquePointer();
  if (isAtomicOrVolatile(op))
    return TypeID::get<memref::AtomicRMWOp>().getAsOpaquePointer();
  auto load = dyn_cast<nvgpu::TmaAsyncLoadOp>(op);
  if (!isa_and_present<nvgpu::NVGPUDialect>(op->getDialect()) ||
      (load && load.getMulticastMask()))
    return nullptr;
  for (Value operand : op->getOperands())
    if (operand.getDefiningOp<nvgpu::MBarrierCreateOp>())
      return operand.getAsOpaquePointer();
  return nullptr;
}

std::optional<int64_t> Model::countThreads(Operation *op) {
  BlockSize size = getBlockSize(getFunctionOf(op));
  std::optional<int64_t> all;
  auto concurrent = op->getParentOfType<ConcurrentOpInterface>();
  if (concurrent) {
    Region *group = op->getParentRegion();
    while (group->getParentOp() != concurrent)
      group = group->getParentRegion();
    all = concurrent.getGroupSize(*group);
  } else if (size) {
    all = llvm::product_of(*size);
  }
  std::optional<Role> role = getRole(op);
  Indices indices(/*hasThreads=*/true, size);
  Index condition = role ? indices.get(role->first) : Index();
  constexpr int64_t kMaxThreads = 1024;
  if (!all || *all > kMaxThreads || !condition.isKnown ||
      (concurrent && condition.threadIds))
    return all;
  int64_t tried = 0;
  int64_t taken = 0;
  IndexAlgebra &algebra = indices.getAlgebra();
  algebra.enumerate(algebra.getSupport({&condition}),
                    [&](IndexAlgebra::Evaluator evaluate) {
                      ++tried;
                      taken += evaluate(condition) == role->second;
                    });
  return *all / tried * taken;
}

bool smem::isAgreed(Model &model, Value value,
                    function_ref<bool(Value)> isUniform, unsigned depth) {
  if (isUniform(value))
    return true;
  Operation *op = value.getDefiningOp();
  return op && depth != 0 && op->getNumRegions() == 0 &&
         isMemoryEffectFree(op) &&
         model.getUniformity(op) == Uniformity::FromOperands &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isAgreed(model, operand, isUniform, depth - 1);
         });
}

bool Model::releasesTogether(Operation *wait, Sync sync,
                             function_ref<bool(Value)> isUniform) {
  if (isWarpCollective(wait) || isa<ROCDL::SBarrierOp>(wait) ||
      (isa<gpu::BarrierOp>(wait) && hasKnownForm(wait)))
    return true;
  auto isShared = [&](Value value) {
    return isAgreed(*this, value, isUniform);
  };
  if (sync == Sync::Wait)
    return llvm::all_of(wait->getOperands(), isShared);
  auto barrier = dyn_cast<NVVM::BarrierOp>(wait);
  if (!barrier || !hasKnownForm(barrier) ||
      (barrier.getBarrierId() && !isShared(barrier.getBarrierId())))
    return false;
  if (!barrier.getNumberOfThreads())
    return true;
  // A named barrier lets through the first warps that make up its count, and
  // the arrivals of other threads are among those.
  constexpr int64_t kWarpSize = 32;
  std::optional<int64_t> threads = countThreads(wait);
  return threads &&
         (*threads <= kWarpSize ||
          (threads == getConstantIntValue(barrier.getNumberOfThreads()) &&
           !getKernelFacts(wait).hasArrivals));
}

/// `gpu.barrier` is barrier 0 on NVIDIA's targets, and barrier -1 on AMD's.
static bool mayUseBlockBarrier(Model &model, Operation *op) {
  if (isa<ROCDL::BarrierSignalOp, ROCDL::BarrierSignalIsfirstOp,
          ROCDL::BarrierWaitOp>(op))
    return op->getAttrOfType<IntegerAttr>("id").getValue().isAllOnes();
  Value id;
  if (auto barrier = dyn_cast<NVVM::BarrierOp>(op))
    id = barrier.getBarrierId();
  else if (auto arrival = dyn_cast<NVVM::BarrierArriveOp>(op))
    id = arrival.getBarrierId();
  else
    return false;
  Operation *function = model.getFunctionOf(op);
  if (!id || !function)
    return true;
  BlockSize size = model.getBlockSize(function);
  Index number = Indices(/*hasThreads=*/true, size).get(id);
  return !number.isKnown || number.low <= 0 || (number.threadIds && !size);
}

//===--- Loops that poll --------------------------------------------------===//

static bool hasAuthorsBarrier(Block &block) {
  return llvm::any_of(block.getOps<SyncOpInterface>(), [](SyncOpInterface op) {
    return op.getSync() == Sync::Barrier && !op->hasAttr(kInsertedAttr);
  });
}

/// True also for the blocks that lie between two such cycles.
bool Model::isOnCycleWithoutBarrier(Block *block) {
  Region &region = *block->getParent();
  if (region.hasOneBlock())
    return false;
  if (auto found = cyclicBlocks.find(block); found != cyclicBlocks.end())
    return found->second;
  SmallVector<Block *> stack;
  for (Block &other : region) {
    cyclicBlocks[&other] = !hasAuthorsBarrier(other);
    stack.push_back(&other);
  }
  auto isLeft = [&](Block *other) { return cyclicBlocks[other]; };
  while (!stack.empty()) {
    Block *next = stack.pop_back_val();
    if (!isLeft(next) || (llvm::any_of(next->getPredecessors(), isLeft) &&
                          llvm::any_of(next->getSuccessors(), isLeft)))
      continue;
    cyclicBlocks[next] = false;
    llvm::append_range(stack, next->getPredecessors());
    llvm::append_range(stack, next->getSuccessors());
  }
  return cyclicBlocks[block];
}

static bool isAtomicRead(Operation *op) {
  return !op->use_empty() && isAtomicOrVolatile(op);
}

bool Model::callsPoll(Operation *op) {
  std::optional<Call> call =
      op->use_empty() ? std::nullopt : Model::getCall(op);
  if (!call)
    return false;
  if (auto [entry, isNew] = pollingFunctions.try_emplace(call->callee); !isNew)
    return entry->second;
  bool found = containsOp(call->callee, [&](Operation *nested) {
    return isAtomicRead(nested) || isUnknown(nested) || callsPoll(nested);
  });
  return pollingFunctions[call->callee] = found;
}

static bool isPlainLoad(Operation *op) {
  return isa<affine::AffineLoadOp, LLVM::LoadOp, memref::LoadOp,
             vector::LoadOp>(op) &&
         !isAtomicRead(op);
}

/// Whether the results of `op` may decide where control goes. Unless `op` is a
/// plain load, they may also do so by way of memory.
static bool mayDecideBranch(Operation *op) {
  constexpr size_t kMaxUsers = 64;
  llvm::SetVector<Operation *> reached;
  reached.insert(op);
  for (size_t next = 0; next < reached.size(); ++next) {
    for (OpOperand &use : reached[next]->getUses()) {
      Operation *user = use.getOwner();
      bool isStored = use.getOperandNumber() == 0 && !isMemoryEffectFree(user);
      if (user->hasTrait<OpTrait::IsTerminator>() ||
          isa<RegionBranchOpInterface>(user) || reached.size() > kMaxUsers ||
          (!isPlainLoad(op) && (isStored || isa<CallOpInterface>(user))))
        return true;
      reached.insert(user);
    }
  }
  return false;
}

/// LLVM takes a plain load out of its loop, unless something there stops it.
/// Atomics on the same memory show the author's intent as well.
static bool mayLoadFlag(Operation *load) {
  Operation *loop = load->getParentOfType<scf::WhileOp>();
  return llvm::any_of(load->getOperand(0).getUsers(), isAtomicOrVolatile) ||
         containsOp(loop ? loop : load->getParentOp(),
                    llvm::IsaPred<LLVM::FenceOp, NVVM::MembarOp,
                                  NVVM::NanosleepOp, ROCDL::SSleepOp>);
}

/// Whether `op` takes a number from a counter, which needs no second try.
static bool takesNumber(Operation *op) {
  auto atomic = dyn_cast<memref::AtomicRMWOp>(op);
  return atomic &&
         llvm::is_contained(
             {arith::AtomicRMWKind::addi, arith::AtomicRMWKind::addf},
             atomic.getKind()) &&
         !matchPattern(atomic.getValue(), m_Zero());
}

static bool isRecursive(Model &model, Operation *function) {
  if (model.isKernel(function))
    return false;
  Linkage linkage(model);
  auto callees = linkage.get(function).functions;
  return llvm::is_contained(linkage.getReached(callees), function);
}

/// Whether a thread may run the region of `block` again and again.
static bool isSequentialLoop(const Model &model, Block *block) {
  auto loop = dyn_cast<RegionBranchOpInterface>(block->getParentOp());
  return loop && !isa<scf::ForallOp, scf::IfOp, scf::IndexSwitchOp>(*loop) &&
         model.getRegionFlow(loop) == RegionFlow::Branching &&
         loop.isRepetitiveRegion(block->getParent()->getRegionNumber());
}

/// A loop with a barrier lets the other threads run. One with a trip count may
/// be a poll with a time limit. Such a loop, and a plain load, only count as
/// polls if the address is loop-invariant.
bool Model::isPoll(Operation *op) {
  bool isPlain = isPlainLoad(op);
  if (!isPlain && !isAtomicRead(op) && !isUnknown(op) && !callsPoll(op))
    return false;
  auto isInvariant = [&](function_ref<bool(Value)> isMadeInLoop) {
    return llvm::all_of(op->getOperands(), [&](Value operand) {
      return !isMadeInLoop(operand) || matchPattern(operand, m_Constant());
    });
  };
  auto mayRepeat = [&](function_ref<bool(Value)> isMadeInLoop) {
    return (!isPlain || isInvariant(isMadeInLoop)) && mayDecideBranch(op) &&
           (!isPlain || mayLoadFlag(op));
  };
  for (Block *block = op->getBlock(); block;
       block = block->getParentOp()->getBlock()) {
    auto isOnCycle = [&](Value value) {
      Block *home = value.getParentBlock();
      return home == op->getBlock() || isOnCycleWithoutBarrier(home);
    };
    if (isOnCycleWithoutBarrier(block) && mayRepeat(isOnCycle))
      return true;
    Operation *parent = block->getParentOp();
    if (isFunction(parent))
      return !isPlain && mayDecideBranch(op) && isRecursive(*this, parent);
    auto isMadeInLoop = [&](Value value) {
      return parent->isAncestor(value.getParentBlock()->getParentOp());
    };
    bool mayPoll = getCountedLoop(parent) || isa<affine::AffineForOp>(parent)
                       ? !isPlain && !isUnknown(op) && !takesNumber(op) &&
                             isInvariant(isMadeInLoop)
                       : isSequentialLoop(*this, block);
    if (mayPoll && mayRepeat(isMadeInLoop) &&
        llvm::none_of(parent->getRegions(), [](Region &region) {
          return !region.empty() && hasAuthorsBarrier(region.front());
        }))
      return true;
  }
  return false;
}

/// Whether `op` may order the accesses of different warps, short of a barrier.
bool Model::ordersWarps(Operation *op) {
  if (auto sync = dyn_cast<SyncOpInterface>(op))
    return isWait(sync.getSync()) && !isWarpCollective(op);
  return isUnknown(op) || (!isPlainLoad(op) && isPoll(op));
}

bool Model::mayWaitForOtherBlocks(Operation *op) {
  if (auto sync = dyn_cast<SyncOpInterface>(op))
    return isWait(sync.getSync()) && !isWarpCollective(op) &&
           !isa<NVVM::BarrierOp, ROCDL::BarrierWaitOp, ROCDL::SBarrierOp>(op);
  return isUnknown(op) || isAtomicRead(op) ||
         (isa<AtomicCASOp, smem::AtomicRMWOp>(op) && !op->use_empty()) ||
         isa<LLVM::FenceOp, NVVM::GriddepcontrolOp, NVVM::MembarOp>(op) ||
         isPoll(op);
}

static bool mayRunForUnknownCaller(Model &model, Operation *function,
                                   const DenseSet<Operation *> &callees) {
  if (model.isKernel(function) || !callees.contains(function))
    return !model.isKernel(function);
  SmallVector<Operation *> roots;
  for (Operation &other : *function->getBlock())
    if (model.isFunction(&other) && !model.isKernel(&other) &&
        !callees.contains(&other))
      roots.push_back(&other);
  return llvm::is_contained(Linkage(model).getReached(roots), function);
}

void Model::addWaitEffects(Operation *op, OpEffects &effects) {
  effects.polls = isPoll(op);
  // An unknown op may spin on a flag, and so may a caller outside the module.
  Operation *function = isAtomicOrVolatile(op) ? getFunctionOf(op) : nullptr;
  if (function && hasThreads(function) &&
      (getKernelFacts(op).hasUnknownOps ||
       mayRunForUnknownCaller(*this, function, getModuleFacts(op).callees)))
    effects.sync = Sync::Signal;
  effects.usesBlockBarrier =
      effects.sync != Sync::Barrier && mayUseBlockBarrier(*this, op);
}
