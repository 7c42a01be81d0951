//===- Asynchrony.cpp - Prove that a fill can be asynchronous -------------===//

#include "Find/Addresses.h"
#include "Find/Find.h"
#include "Transfers.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Counters.h"
#include "smem/Models/Drains.h"
#include "smem/Models/Linkage.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

//===--- TMA --------------------------------------------------------------===//

static bool isOnlyForLoads(Value group) {
  using namespace nvgpu;
  return group.getDefiningOp<MBarrierCreateOp>() &&
         llvm::all_of(group.getUsers(), [](Operation *user) {
           auto load = dyn_cast<TmaAsyncLoadOp>(user);
           return load ? !load.getMulticastMask()
                       : isa<MBarrierArriveExpectTxOp, MBarrierInitOp,
                             MBarrierTryWaitParityOp>(user) ||
                             isOnlyInvalidated(user);
         });
}

bool multibuffer::waitsForOwnLoads(Operation *op) {
  auto wait = dyn_cast<nvgpu::MBarrierTryWaitParityOp>(op);
  return wait && isOnlyForLoads(wait.getBarriers());
}

/// Whether every thread finds the same `value` in each iteration.
static bool isInvariant(const LoopContext &context, Value value) {
  if (!value || !context.isInside(value))
    return true;
  Operation *op = value.getDefiningOp();
  return op && op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isInvariant(context, operand);
         });
}

/// The ring gets mbarriers of its own, which expect one arrival. So exactly one
/// thread must start the loads. That holds if it is the one that arrives at an
/// mbarrier with a count of 1, for which each iteration waits.
static MaybeObjection planTma(const LoopContext &context, Fill &fill) {
  using namespace nvgpu;
  auto first = cast<TmaAsyncLoadOp>(fill.writes.front().op);
  auto isOnBarrier = [&](auto op) {
    return op && op.getBarriers() == first.getBarriers() &&
           isComputedAlike(op.getMbarId(), first.getMbarId());
  };
  auto goesWithFirst = [&](auto op) {
    return isOnBarrier(op) && op->getBlock() == first->getBlock() &&
           op.getPredicate() == first.getPredicate();
  };
  bool isSimple = isOnlyForLoads(first.getBarriers()) &&
                  !context.isInside(first.getBarriers()) &&
                  isInvariant(context, first.getPredicate());
  for (const FillWrite &write : fill.writes)
    isSimple &= goesWithFirst(dyn_cast<TmaAsyncLoadOp>(write.op)) &&
                getMemRefType(write.target).hasStaticShape() &&
                getElementBytes(write.target) != 0;
  for (Operation *op = first->getParentOp(); op != context.loop;
       op = op->getParentOp())
    isSimple &= isa<scf::IfOp>(op) && isInvariant(context, op->getOperand(0));
  bool isWaitedFor = false;
  for (Operation *user : first.getBarriers().getUsers()) {
    if (auto init = dyn_cast<MBarrierInitOp>(user))
      isSimple &= isConstantIntValue(init.getCount(), 1);
    if (auto arrival = dyn_cast<MBarrierArriveExpectTxOp>(user);
        goesWithFirst(arrival))
      isSimple &= !std::exchange(fill.expectation, user);
    isWaitedFor |= isOnBarrier(dyn_cast<MBarrierTryWaitParityOp>(user)) &&
                   user->getBlock() == context.getBody() &&
                   context.getStatement(first)->isBeforeInBlock(user) &&
                   user->isBeforeInBlock(fill.firstUse);
  }
  if (!isSimple || !isWaitedFor || !fill.expectation)
    return Objection{
        "an op is not part of the plain form of a fill by TMA, in which one "
        "thread announces the bytes and starts the loads, and all threads then "
        "wait for that mbarrier",
        first};
  auto isOtherWrite = [&](Operation *op) { return !isa<TmaAsyncLoadOp>(op); };
  if (Operation *write = context.dependences.findWrite(
          context.loop, first.getDst(), isOtherWrite))
    return Objection{"an op writes a buffer that TMA fills", write};
  return std::nullopt;
}

//===--- Copies of views --------------------------------------------------===//

/// Stock tiling gives each thread the same subview of a tile's source and of
/// its buffer. If those cover the tile, we may choose how threads divide it.
static bool isDistributed(const LoopContext &context, FillAddresses &addresses,
                          const FillWrite &write, const ViewCopy &copy) {
  auto from = copy.source.getDefiningOp<memref::SubViewOp>();
  auto to = copy.target.getDefiningOp<memref::SubViewOp>();
  auto isSame = [](OpFoldResult a, OpFoldResult b) {
    return isEqualConstantIntOrValue(a, b) ||
           (isa<Value>(a) && isa<Value>(b) &&
            isComputedAlike(cast<Value>(a), cast<Value>(b)));
  };
  if (!from || !to || !to.getType().hasStaticShape() || !from.hasUnitStride() ||
      !to.hasUnitStride() || from.getStaticSizes() != to.getStaticSizes() ||
      !llvm::equal(from.getMixedOffsets(), to.getMixedOffsets(), isSame))
    return false;
  MemRefType whole = to.getSourceType();
  const UniformityInfo &uniformity = context.analysis.uniformity;
  return whole.hasStaticShape() && whole.isLastDimUnitStride() &&
         whole.getShape() == from.getSourceType().getShape() &&
         uniformity.isUniform(from.getSource()) &&
         uniformity.isUniform(to.getSource()) &&
         addresses.covers(write, whole.getNumElements() *
                                     getElementBytes(copy.target));
}

static void describeWrite(const LoopContext &context, FillAddresses &addresses,
                          bool isAlone, FillWrite &write) {
  if (std::optional<ViewCopy> copy = matchViewCopy(write.op)) {
    const UniformityInfo &uniformity = context.analysis.uniformity;
    write.isDistributed =
        isAlone && isDistributed(context, addresses, write, *copy);
    write.isCooperative = write.isDistributed || isa<CopyStartOp>(write.op) ||
                          (uniformity.isUniform(write.op->getBlock()) &&
                           uniformity.isUniform(copy->source) &&
                           uniformity.isUniform(copy->target));
  }
  write.alignment = addresses.getAlignment(write);
}

static ViewCopy getCopied(const FillWrite &write) {
  ViewCopy copy = *matchViewCopy(write.op);
  return write.isDistributed ? copy.getWhole() : copy;
}

//===--- cp.async ---------------------------------------------------------===//

/// The bytes of the widest copy that can stand for storing `data`. 0 if that is
/// not loaded.
static int64_t getWidestCopy(const BoxAccess &store, Value data,
                             int64_t alignment) {
  if (auto both = getAlternatives(data))
    return std::max(getWidestCopy(store, both->first, alignment),
                    getWidestCopy(store, both->second, alignment));
  std::optional<BoxAccess> load = matchSource(store, data);
  return load ? std::gcd(alignment, getCommonRun(*load, store) *
                                        getElementBytes(store.memref))
              : 0;
}

static int64_t getWidestCopy(const FillWrite &write) {
  if (isa<nvgpu::DeviceAsyncCopyOp>(write.op))
    return kMaxCopyBytes;
  if (matchViewCopy(write.op))
    return getCopied(write).getCopyBytes(write.alignment);
  std::optional<BoxAccess> store = matchStore(write.op);
  return store ? getWidestCopy(*store, store->data, write.alignment) : 0;
}

static Objection objectToNoCopy(Operation *write) {
  return {"an op is no plain copy of numbers from global memory, and only "
          "such a copy can be asynchronous",
          write};
}

static MaybeObjection checkCpAsync(const Fill &fill) {
  const FillWrite *widest = &fill.writes.back();
  for (const FillWrite &write : fill.writes) {
    auto isCommit = llvm::IsaPred<nvgpu::DeviceAsyncCreateGroupOp>;
    if (!llvm::all_of(write.op->getUsers(), isCommit))
      return Objection{"the result of an op goes elsewhere than to "
                       "nvgpu.device_async_create_group",
                       write.op};
    if (isa<AsyncOpInterface>(write.op) && getWidestCopy(write) == 0)
      return objectToNoCopy(write.op);
    if (getWidestCopy(write) > getWidestCopy(*widest))
      widest = &write;
  }
  if (getWidestCopy(*widest) == 0)
    return objectToNoCopy(widest->op);
  if (getWidestCopy(*widest) < kMinCopyBytes)
    return Objection{"an op is not proven to write aligned runs of 4 bytes, "
                     "and cp.async copies no fewer",
                     widest->op};
  return std::nullopt;
}

//===--- Loads to LDS -----------------------------------------------------===//

/// Shuffles give a lane the offset of another, so all need the same base.
static bool hasOneBase(const LoopContext &context, Value memref) {
  while (!context.analysis.uniformity.isUniform(memref)) {
    auto view = memref.getDefiningOp<ViewLikeOpInterface>();
    if (!view || isa<memref::ViewOp>(view))
      return false;
    memref = view.getViewSource();
  }
  return true;
}

/// How many loads to LDS each wave makes at least for `store`.
static std::optional<int64_t> countLdsLoads(const LoopContext &context,
                                            FillAddresses &addresses,
                                            const FillWrite &write,
                                            const BoxAccess &store) {
  std::optional<BoxAccess> load = matchSource(store, store.data);
  int64_t elements = llvm::product_of(store.extents);
  int64_t bytes = elements * getElementBytes(write.target);
  int64_t aligned = std::gcd(bytes, write.alignment);
  int64_t width = getLdsLoadBytes(aligned, context.engine.ldsLoadBytes);
  if (!load || !load->isWhole() || !store.isWhole() ||
      getCommonRun(*load, store) != elements ||
      !hasOneBase(context, load->memref) || aligned < kMinCopyBytes ||
      width < getElementBytes(write.target))
    return std::nullopt;
  std::optional<int64_t> runs = addresses.countWaveRuns(write, bytes);
  return runs ? std::optional(*runs * bytes / width) : std::nullopt;
}

static std::optional<int64_t> countLdsLoads(const LoopContext &context,
                                            FillAddresses &addresses,
                                            const FillWrite &write) {
  if (isa<amdgpu::GatherToLDSOp>(write.op))
    return addresses.countWaveRuns(write, std::nullopt).value_or(0);
  if (std::optional<BoxAccess> store = matchStore(write.op))
    return countLdsLoads(context, addresses, write, *store);
  if (!write.isCooperative)
    return std::nullopt;
  ViewCopy copy = getCopied(write);
  MemRefType type = getMemRefType(copy.target);
  int64_t element = getElementBytes(copy.target);
  int64_t aligned = copy.getCopyBytes(write.alignment);
  int64_t width = getLdsLoadBytes(aligned, context.engine.ldsLoadBytes);
  std::optional<int64_t> runs = addresses.countWaveRuns(write, std::nullopt);
  if (!runs || !type.hasStaticShape() || aligned < kMinCopyBytes ||
      width < element)
    return std::nullopt;
  int64_t bytes = type.getNumElements() * element;
  int64_t adjacent = type.areTrailingDimsContiguous(type.getRank())
                         ? bytes
                         : type.getShape().back() * element;
  if (adjacent % (kWaveLanes * width) != 0)
    return std::nullopt;
  return *runs * (bytes / width / context.engine.threads);
}

/// A test at run time would leave the number of loads unknown.
static bool readsAlignedWords(const FillWrite &write) {
  if (std::optional<BoxAccess> store = matchStore(write.op))
    return matchSource(*store, store->data)->alignment >= kMinCopyBytes;
  return !write.isCooperative ||
         getCopied(write).getSourceAlignment() >= kMinCopyBytes;
}

static MaybeObjection planLdsLoads(const LoopContext &context,
                                   FillAddresses &addresses, Fill &fill) {
  context.getBody()->walk([&](scf::ForOp loop) {
    auto isWithin = [&](const FillWrite &write) {
      return loop->isAncestor(write.op);
    };
    if (llvm::any_of(fill.writes, isWithin))
      if (std::optional<int64_t> count = addresses.getFixedTripCount(loop))
        fill.tripCounts.emplace_back(loop, *count);
  });
  for (const FillWrite &write : fill.writes) {
    std::optional<int64_t> loads = countLdsLoads(context, addresses, write);
    fill.loadsPerWave += loads.value_or(0);
    if (loads && !readsAlignedWords(write))
      return Objection{"a load to LDS reads aligned words, and an op is not "
                       "proven to; promise that with memref.assume_alignment",
                       write.op};
    if (loads)
      continue;
    if (getWidestCopy(write) == 0)
      return objectToNoCopy(write.op);
    return Objection{
        context.analysis.function.blockSize
            ? "a load to LDS needs all 64 lanes of a wave to write "
              "adjacent words, and an op is not proven to do so"
            : "loads to LDS are counted for each wave, so the kernel must "
              "declare known_block_size",
        context.analysis.function.blockSize ? write.op : nullptr};
  }
  return std::nullopt;
}

//===--- The order of writes ----------------------------------------------===//

static bool hasBarrierBetween(Operation *first, Operation *last) {
  for (Operation *op = first; op != last; op = op->getNextNode())
    if (containsOp(op, isBlockBarrier))
      return true;
  return false;
}

/// Whether the ops of the body from `first` to `last` may wait for a copy.
static bool waitsWithin(Operation *first, Operation *last) {
  auto isWait = [](Operation *op) {
    SmallVector<AsyncEvent> events;
    if (auto async = dyn_cast<AsyncOpInterface>(op))
      async.getAsyncEvents(events);
    return isa<CallOpInterface>(op) ||
           llvm::any_of(events, [](const AsyncEvent &event) {
             return event.kind == AsyncEvent::Kind::WaitGroups;
           });
  };
  return llvm::any_of(
      llvm::make_range(first->getIterator(), ++last->getIterator()),
      [&](Operation &op) { return containsOp(&op, isWait); });
}

/// An asynchronous copy may land after any later write, so no later write may
/// reach its bytes.
static MaybeObjection checkOrder(const LoopContext &context,
                                 FillAddresses &addresses, Fill &fill) {
  auto isAsync = [](const FillWrite &write) {
    return isa<AsyncOpInterface>(write.op) ||
           getWidestCopy(write) >= kMinCopyBytes;
  };
  Operation *start =
      context.getStatement(llvm::find_if(fill.writes, isAsync)->op);
  SmallVector<const FillWrite *> unordered;
  bool acrossThreads = false;
  Operation *previous = nullptr;
  for (const FillWrite &write : fill.writes) {
    Operation *statement = context.getStatement(write.op);
    if (containsOp(statement, isBlockBarrier))
      return Objection{"an op of the fill contains a barrier", statement};
    if (previous && previous != statement &&
        (hasBarrierBetween(previous, statement) || write.isCooperative)) {
      if (start->isBeforeInBlock(statement))
        acrossThreads |= hasBarrierBetween(previous, statement);
      else
        fill.afterBarrier.push_back(statement);
    }
    previous = statement;
    // One of two alternatives stands for both. So does a copy for a store that
    // has set its bytes just before.
    auto replaces = [&](const FillWrite *earlier) {
      return (insideMutuallyExclusiveRegions(earlier->op, write.op) ||
              (!isAsync(*earlier) && !write.isCooperative)) &&
             addresses.areAlike(*earlier, write);
    };
    if (statement->isBeforeInBlock(start))
      continue;
    if (!unordered.empty() && replaces(unordered.back()))
      unordered.pop_back();
    unordered.push_back(&write);
  }

  const FillWrite &last = fill.writes.back();
  bool runsOnce = unordered.size() == 1;
  for (Operation *op = last.op->getParentOp(); op != context.loop;
       op = op->getParentOp())
    runsOnce &= isa<scf::IfOp>(op);
  // The author's own copies had no order to lose.
  bool isAuthors = llvm::all_of(unordered, [](const FillWrite *write) {
    return isa<amdgpu::GatherToLDSOp, nvgpu::DeviceAsyncCopyOp>(write->op);
  });
  if (runsOnce || (isAuthors && !waitsWithin(start, previous)) ||
      addresses.areDisjoint(unordered, acrossThreads))
    return std::nullopt;
  return Objection{
      std::string("the fill is not proven to write each byte only once, and "
                  "asynchronous copies land in any order") +
      (context.analysis.function.blockSize ? ""
                                           : "; declare known_block_size")};
}

MaybeObjection multibuffer::planCopies(const LoopContext &context, Fill &fill) {
  if (isa<nvgpu::TmaAsyncLoadOp>(fill.writes.front().op))
    return planTma(context, fill);
  if (!context.engine.hasCpAsync && context.engine.ldsLoadBytes == 0)
    return Objection{"the target has no asynchronous copies to shared memory"};
  FillAddresses addresses(context.analysis, context.getBody(), fill.root);
  for (FillWrite &write : fill.writes)
    describeWrite(context, addresses, fill.writes.size() == 1, write);
  if (MaybeObjection objection = context.engine.hasCpAsync
                                     ? checkCpAsync(fill)
                                     : planLdsLoads(context, addresses, fill))
    return objection;
  return checkOrder(context, addresses, fill);
}
