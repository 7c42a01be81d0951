//===- Loop.cpp - Start the fills of a loop in earlier iterations ---------===//
//
// The new loop counts its iterations from 0. A fill for an iteration beyond the
// last is skipped. On AMD, whose waits count loads, it repeats the last
// instead.
//
// LLVM's AMD back end waits for all loads to LDS before it reads an object that
// they may write. So there each slot is an object, the loop hands them round,
// and it is later unrolled until each use names its own.
//
//===----------------------------------------------------------------------===//

#include "Dependences.h"
#include "Rewrite/Rewrite.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Drains.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

#include <map>
#include <numeric>

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

namespace {

struct Ring {
  const Fill &fill;
  int64_t depth;
  /// One buffer of all slots, or each slot with the current one first.
  SmallVector<Value> buffers;
  /// The values of `Fill::carried` in the iteration that is filled next.
  SmallVector<Value> ahead;
  std::optional<SlotBarriers> mbarriers;
};

class LoopPipeliner {
public:
  LoopPipeliner(Operation *op, CopyEngine engine)
      : old(cast<LoopLikeOpInterface>(op)), body(op->getRegion(0).front()),
        engine(engine), builder(op) {}

  PipelinedLoop run(ArrayRef<RingChoice> choices);

private:
  bool isAmd() const { return engine.ldsLoadBytes != 0; }
  void countIterations();
  Value getVariable(Value iteration);
  void allocate(const RingChoice &choice);
  Slot getSlot(const Ring &ring, Value iteration, int64_t position);
  SmallVector<Value> copyFill(const Ring &ring, Value iteration, Slot slot);
  void startFill(Ring &ring, Value iteration, int64_t position);
  void startFills(function_ref<bool(Ring &)> start);
  void buildPrologue();
  int64_t countPending() const;
  void buildStep(Value iteration);
  void eraseFill(const Fill &fill);
  Operation *findLastBarrier() const;
  void buildLoop();
  void buildEpilogue();

  LoopLikeOpInterface old;
  Block &body;
  CopyEngine engine;
  RingBuilder builder;
  Value lower, step, tripCount;
  SmallVector<Ring, 2> rings;
  PipelinedLoop result;
};

} // namespace

/// The difference of the bounds may only fit their type as an unsigned number.
void LoopPipeliner::countIterations() {
  Value upper;
  bool isUnsigned = false;
  if (auto loop = dyn_cast<scf::ForOp>(*old)) {
    lower = loop.getLowerBound();
    upper = loop.getUpperBound();
    step = loop.getStep();
    isUnsigned = loop.getUnsignedCmp();
  } else {
    auto affineLoop = cast<affine::AffineForOp>(*old);
    lower = lowerAffineLowerBound(affineLoop, builder);
    upper = lowerAffineUpperBound(affineLoop, builder);
    step = builder.getIndex(affineLoop.getStepAsInt());
  }
  if (lower.getType().isIndex() && !isUnsigned && isZeroInteger(lower) &&
      isOneInteger(step)) {
    tripCount = upper;
    return;
  }
  Value one = arith::ConstantOp::create(
      builder, builder.getIntegerAttr(lower.getType(), 1));
  Value last = builder.apply<arith::SubIOp>(
      builder.apply<arith::SubIOp>(upper, lower), one);
  Value count = builder.add(builder.apply<arith::DivUIOp>(last, step), one);
  Value runs = builder.compare(isUnsigned ? arith::CmpIPredicate::ult
                                          : arith::CmpIPredicate::slt,
                               lower, upper);
  tripCount = builder.createOrFold<arith::SelectOp>(
      runs, count.getType().isIndex() ? count : builder.toIndex(count),
      builder.getIndex(0));
}

Value LoopPipeliner::getVariable(Value iteration) {
  if (!lower.getType().isIndex())
    iteration =
        builder.createOrFold<arith::IndexCastUIOp>(lower.getType(), iteration);
  return builder.add(builder.multiply(iteration, step), lower);
}

void LoopPipeliner::allocate(const RingChoice &choice) {
  Ring &ring = rings.emplace_back(Ring{choice.fill, choice.depth});
  int64_t slotsEach = isAmd() ? 1 : ring.depth;
  for (int64_t slot = 0; slot < ring.depth; slot += slotsEach)
    ring.buffers.push_back(allocateSlots(builder, ring.fill, slotsEach));
  for (unsigned position : ring.fill.carried)
    ring.ahead.push_back(old.getInits()[position]);
  if (ring.fill.expectation)
    ring.mbarriers.emplace(builder, ring.fill.loc, ring.depth);
  llvm::append_range(result.slots, ring.buffers);
  result.period = std::min<int64_t>(
      std::lcm<int64_t>(result.period, ring.buffers.size()), INT32_MAX);
}

/// `iteration` lies `position` after the current one.
Slot LoopPipeliner::getSlot(const Ring &ring, Value iteration,
                            int64_t position) {
  if (isAmd())
    return {ring.buffers[position], builder.getIndex(0)};
  return {ring.buffers.front(),
          builder.multiply(builder.getRemainder(iteration, ring.depth),
                           ring.fill.getSlotBytes())};
}

/// Erases from the copy of `op` what is no part of `slice`.
static void prune(Operation *op, const llvm::SetVector<Operation *> &slice,
                  const IRMapping &mapping) {
  SmallVector<Operation *> others;
  op->walk<WalkOrder::PreOrder>([&](Operation *nested) {
    if (slice.contains(nested))
      return WalkResult::advance();
    others.push_back(mapping.lookup(nested));
    return WalkResult::skip();
  });
  for (Operation *other : others)
    other->dropAllReferences();
  for (Operation *other : others)
    other->erase();
}

/// Returns the next values of `ring.ahead`.
SmallVector<Value> LoopPipeliner::copyFill(const Ring &ring, Value iteration,
                                           Slot slot) {
  const Fill &fill = ring.fill;
  IRMapping mapping;
  mapping.map(body.getArgument(0), getVariable(iteration));
  for (auto [position, value] : llvm::zip(fill.carried, ring.ahead))
    mapping.map(body.getArgument(position + 1), value);
  SmallVector<Operation *> statements;
  for (Operation &op : body) {
    if (!fill.slice.contains(&op))
      continue;
    if (llvm::is_contained(fill.afterBarrier, &op))
      gpu::BarrierOp::create(builder);
    statements.push_back(builder.clone(op, mapping));
    prune(&op, fill.slice, mapping);
  }
  BufferRoot root = fill.root;
  if (root.value)
    root.value = mapping.lookupOrDefault(root.value);
  redirect(statements, root, fill.type, slot);

  auto writes = llvm::map_to_vector(fill.writes, [&](const FillWrite &write) {
    return mapping.lookup(write.op);
  });
  if (ring.mbarriers)
    ring.mbarriers->takeOver(writes, iteration);
  for (auto [op, write] : llvm::zip(writes, fill.writes))
    isAmd() ? convertToLdsLoads(op, write, engine)
            : convertToCpAsync(op, write);
  for (auto [loop, count] : fill.tripCounts)
    unrollLoads(cast<scf::ForOp>(mapping.lookup(loop)), count);
  return llvm::map_to_vector(fill.carried, [&](unsigned position) {
    return mapping.lookupOrDefault(body.getTerminator()->getOperand(position));
  });
}

void LoopPipeliner::startFill(Ring &ring, Value iteration, int64_t position) {
  if (!isAmd()) {
    ring.ahead =
        builder.updateIf(builder.isLess(iteration, tripCount), ring.ahead, [&] {
          return copyFill(ring, iteration, getSlot(ring, iteration, position));
        });
    return;
  }
  Value last = builder.add(tripCount, -1);
  SmallVector<Value> next =
      copyFill(ring, builder.apply<arith::MinSIOp>(iteration, last),
               getSlot(ring, iteration, position));
  Value goesOn = builder.isLess(iteration, last);
  for (auto [value, later] : llvm::zip(ring.ahead, next))
    value = builder.createOrFold<arith::SelectOp>(goesOn, later, value);
}

/// Waits end copies in order, so the fills that are needed first start first.
/// The rings of one depth share a group. `start` says whether it has begun one.
void LoopPipeliner::startFills(function_ref<bool(Ring &)> start) {
  std::map<int64_t, SmallVector<Ring *>> byDepth;
  for (Ring &ring : rings)
    byDepth[ring.depth].push_back(&ring);
  for (ArrayRef<Ring *> group : llvm::make_second_range(byDepth)) {
    bool commits = false;
    for (Ring *ring : group)
      commits |= start(*ring) && !ring->mbarriers;
    if (commits && !isAmd())
      NVVM::CpAsyncCommitGroupOp::create(builder);
  }
}

/// The steps of the iterations before the first, without their waits.
void LoopPipeliner::buildPrologue() {
  // One of these may show earlier writes of the source to TMA.
  auto copyProxyFences = [&] {
    body.walk([&](NVVM::FenceProxyOp fence) { builder.clone(*fence); });
  };
  if (llvm::any_of(rings, [](const Ring &ring) {
        return ring.mbarriers || ring.fill.isSourceWrittenBefore;
      })) {
    copyProxyFences();
    gpu::BarrierOp::create(builder);
    copyProxyFences();
  }
  auto getAhead = [&] {
    SmallVector<Value> all;
    for (const Ring &ring : rings)
      llvm::append_range(all, ring.ahead);
    return all;
  };
  int64_t deepest = 0;
  for (const Ring &ring : rings)
    deepest = std::max(deepest, ring.depth);
  auto buildSteps = [&] {
    for (int64_t current = 1 - deepest; current < 0; ++current) {
      startFills([&](Ring &ring) {
        int64_t iteration = current + ring.depth - 1;
        if (iteration >= 0)
          startFill(ring, builder.getIndex(iteration), iteration);
        return iteration >= 0;
      });
    }
    return getAhead();
  };
  if (!isAmd()) {
    buildSteps();
    return;
  }
  SmallVector<Value> all = builder.updateIf(
      builder.isLess(builder.getIndex(0), tripCount), getAhead(), buildSteps);
  const Value *next = all.begin();
  for (Ring &ring : rings)
    for (Value &value : ring.ahead)
      value = *next++;
}

/// How many groups, or on AMD loads, have been started after the last that an
/// iteration needs. That one is of the shallowest rings. -1 if TMA fills all.
int64_t LoopPipeliner::countPending() const {
  std::map<int64_t, int64_t> byDepth;
  for (const Ring &ring : rings)
    if (!ring.mbarriers)
      byDepth[ring.depth] =
          isAmd() ? byDepth[ring.depth] + ring.fill.loadsPerWave : 1;
  if (byDepth.empty())
    return -1;
  auto [shallowest, own] = *byDepth.begin();
  return llvm::sum_of(llvm::make_second_range(byDepth)) * (shallowest - 1) -
         own;
}

void LoopPipeliner::buildStep(Value iteration) {
  int64_t pending = countPending();
  if (isAmd()) {
    result.barrier = createLdsBarrier(builder, pending);
  } else {
    if (pending >= 0)
      NVVM::CpAsyncWaitGroupOp::create(builder, pending);
    if (llvm::any_of(rings, [](const Ring &ring) {
          return ring.fill.isReadByProxy && !ring.mbarriers;
        }))
      createProxyFence(builder, builder.getLoc());
    result.barrier = gpu::BarrierOp::create(builder);
  }
  startFills([&](Ring &ring) {
    startFill(ring, builder.add(iteration, ring.depth - 1), ring.depth - 1);
    return true;
  });
  for (const Ring &ring : rings)
    if (ring.mbarriers)
      ring.mbarriers->wait(builder, iteration);
}

void LoopPipeliner::eraseFill(const Fill &fill) {
  if (fill.expectation)
    releaseMBarrier(fill);
  for (const FillWrite &write : fill.writes) {
    // The author's waits may have counted this load to end earlier ones.
    if (isa<amdgpu::GatherToLDSOp>(write.op)) {
      OpBuilder after(body.findAncestorOpInBlock(*write.op)->getNextNode());
      createDrain(after, write.op->getLoc(), kAmdLoadQueue, /*commits=*/false);
    }
    while (!write.op->use_empty()) {
      OpOperand &token = *write.op->use_begin();
      Operation *group = token.getOwner();
      group->eraseOperand(token.getOperandNumber());
      // Else the parser would take the next op's result for an operand.
      if (group->getNumOperands() == 0)
        group->setAttr("_empty", builder.getUnitAttr());
    }
    getWithMask(write.op)->erase();
  }
  for (Operation *write : fill.deadWrites)
    write->erase();
  body.walk([&](CopyWaitOp wait) {
    if (fill.root.holds(wait.getTarget()))
      wait.erase();
  });
}

/// The step goes after the last barrier before any ring is used, which it makes
/// needless. If there is none, it goes first, and so follows the body's last.
Operation *LoopPipeliner::findLastBarrier() const {
  Operation *found = nullptr;
  for (Operation &op : body) {
    if (llvm::any_of(
            rings, [&](const Ring &ring) { return ring.fill.firstUse == &op; }))
      break;
    if (isPlainBarrier(&op))
      found = &op;
  }
  return found;
}

void LoopPipeliner::buildLoop() {
  auto forEachState = [&](function_ref<void(Value &)> visit) {
    for (Ring &ring : rings) {
      llvm::for_each(ring.ahead, visit);
      if (isAmd())
        llvm::for_each(ring.buffers, visit);
    }
  };
  SmallVector<Value> inits(old.getInits());
  size_t numOld = inits.size();
  forEachState([&](Value &value) { inits.push_back(value); });
  Value zero = builder.getIndex(0);
  result.op = scf::ForOp::create(builder, zero, tripCount, builder.getIndex(1),
                                 inits, [](auto &&...) {});
  result.op->setDiscardableAttrs(old->getDiscardableAttrDictionary());
  Block &fresh = *result.op.getBody();
  Value iteration = result.op.getInductionVar();
  size_t next = numOld;
  forEachState(
      [&](Value &value) { value = result.op.getRegionIterArgs()[next++]; });

  builder.setInsertionPointToEnd(&fresh);
  auto yield = scf::YieldOp::create(builder);
  builder.setInsertionPoint(yield);
  SmallVector<Value> arguments = {getVariable(iteration)};
  llvm::append_range(arguments,
                     result.op.getRegionIterArgs().take_front(numOld));
  auto slots = llvm::map_to_vector(
      rings, [&](const Ring &ring) { return getSlot(ring, iteration, 0); });
  Operation *start = builder.getIndex(0).getDefiningOp();
  buildStep(iteration);
  for (Operation *op = start; op != yield; op = op->getNextNode())
    if (!wouldOpBeTriviallyDead(op))
      result.added.insert(op);

  Operation *previous = findLastBarrier();
  for (const Ring &ring : rings)
    eraseFill(ring.fill);
  for (auto [ring, slot] : llvm::zip(rings, slots)) {
    redirect(llvm::to_vector(llvm::make_pointer_range(body)), ring.fill.root,
             ring.fill.type, slot);
    std::rotate(ring.buffers.begin(), ring.buffers.begin() + 1,
                ring.buffers.end());
  }
  SmallVector<Value> yielded(body.getTerminator()->getOperands());
  forEachState([&](Value &value) { yielded.push_back(value); });
  yield->setOperands(yielded);
  body.getTerminator()->erase();
  fresh.getOperations().splice(
      start->getIterator(), body.getOperations(), body.begin(),
      previous ? ++previous->getIterator() : body.begin());
  fresh.getOperations().splice(yield->getIterator(), body.getOperations());
  for (auto [argument, value] : llvm::zip(body.getArguments(), arguments))
    argument.replaceAllUsesWith(value);
  old->replaceAllUsesWith(result.op.getResults().take_front(numOld));
  builder.setInsertionPoint(old);
}

/// Only AMD has copies left to wait for, but the planner cannot tell that the
/// last groups of `cp.async` are empty.
void LoopPipeliner::buildEpilogue() {
  if (countPending() >= 0)
    createDrain(builder, builder.getLoc(), isAmd() ? kAmdLoadQueue : kCopyQueue,
                /*commits=*/false);
  if (llvm::any_of(rings, [&](const Ring &ring) {
        return ring.mbarriers || (isAmd() && ring.fill.isSourceWrittenAfter);
      }))
    result.end = gpu::BarrierOp::create(builder);
  else
    result.end = builder.getInsertionPoint()->getPrevNode();
  for (const Ring &ring : rings)
    if (ring.mbarriers)
      ring.mbarriers->invalidate(builder);
}

PipelinedLoop LoopPipeliner::run(ArrayRef<RingChoice> choices) {
  countIterations();
  for (const RingChoice &choice : choices) {
    allocate(choice);
    if (Operation *expectation = choice.fill.expectation)
      result.authorsMBarriers.insert(expectation->getOperand(0));
  }
  buildPrologue();
  buildLoop();
  buildEpilogue();
  old->erase();
  return std::move(result);
}

PipelinedLoop multibuffer::pipelineLoop(Operation *loop,
                                        ArrayRef<RingChoice> choices,
                                        CopyEngine engine) {
  return LoopPipeliner(loop, engine).run(choices);
}
