//===- Rewrite.cpp - Make the residencies and the copies ------------------===//

#include "Rewrite/Rewrite.h"

#include "Read/Reader.h"

#include "smem/Dialect/Assert.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/Copies.h"
#include "smem/Dialect/OpForms.h"
#include "smem/Dialect/SmemDialect.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

static MemRefType inSpace(Type type, Attribute space) {
  return MemRefType::Builder(cast<MemRefType>(type)).setMemorySpace(space);
}

static MemRefType getPacked(Value home, Attribute space) {
  auto type = cast<MemRefType>(home.getType());
  return MemRefType::get(type.getShape(), type.getElementType(), AffineMap(),
                         space);
}

/// Computes `value` again at the insertion point, as far as `isStale` says that
/// its parts cannot be used there.
static Value recompute(OpBuilder &builder, Value value, IRMapping &mapping,
                       function_ref<bool(Operation *)> isStale) {
  Operation *op = value.getDefiningOp();
  if (!mapping.contains(value) && op && isStale(op)) {
    for (Value operand : op->getOperands())
      recompute(builder, operand, mapping, isStale);
    builder.clone(*op, mapping);
  }
  return mapping.lookupOrDefault(value);
}

namespace {

class Rewriter {
public:
  Rewriter(const Program &program, const Placement &placement)
      : program(program), placement(placement),
        builder(program.function->getContext()) {
    for (const BlockInfo &block : program.blocks)
      for (auto [number, op] : llvm::enumerate(*block.ir))
        order[&op] = number;
  }

  SmallVector<OwningOpRef<Operation *>> run() {
    for (auto [index, assignment] : llvm::enumerate(placement.assignments))
      setHome(index, assignment);
    for (auto [index, assignment] : llvm::enumerate(placement.assignments)) {
      for (auto [residency, offset] :
           llvm::zip(assignment.residencies, placement.offsets[index]))
        addResidency(index, residency, offset);
      for (const Replacement &replacement : assignment.replacements)
        addReplacement(index, replacement);
    }
    for (auto &[position, actions] : actionsAt)
      insertCopies(program.getStep(position.first, position.second).op,
                   actions);
    for (auto [loop, copy] : prologues) {
      builder.setInsertionPoint(loop);
      start(copy);
      builder.setInsertionPointAfter(loop);
      wait(copy);
    }
    for (Operation *op : replaced)
      op->erase();
    for (auto [home, number] : homes)
      if (!Overlaps::getArgument(home))
        home.getDefiningOp()->setAttr(kHomeAttr, number);
    return std::move(globals);
  }

private:
  struct Copy {
    unsigned buffer;
    Value source, target;
  };
  struct Action {
    /// Its own slot, and that of the other end.
    unsigned slot, otherSlot;
    bool isWait;
    Copy copy;
  };

  template <typename Op>
  Op mark(Op op, unsigned buffer) {
    op->setAttr(kBufferAttr, builder.getI64IntegerAttr(buffer));
    return op;
  }

  /// A kernel's offsets are left to the allocator, which counts barriers.
  IntegerAttr getPin(int64_t offset) {
    return program.hasThreads ? nullptr : builder.getI64IntegerAttr(offset);
  }

  void setHome(unsigned index, const Assignment &assignment) {
    const spaces::Buffer &buffer = program.buffers[index];
    if (program.hasThreads ? !assignment.isWhole
                           : assignment.isWhole && !buffer.isFixed)
      for (Value value : buffer.values)
        value.setType(inSpace(value.getType(),
                              program.hasThreads ? nullptr : buffer.fast));
    if (!assignment.isWhole)
      return;
    for (auto [value, offset] : buffer.members) {
      Operation *op = value ? value.getDefiningOp() : nullptr;
      if (!isAllocation(op))
        continue;
      mark(op, index);
      if (IntegerAttr pin = getPin(placement.offsets[index][0] + offset);
          pin && !buffer.pinnedOffset)
        op->setAttr(kPinnedOffsetAttr, pin);
    }
  }

  /// Sets the insertion point to `position`, and makes `value` available there.
  Value getAt(Value value, unsigned block, unsigned position) {
    Operation *next = program.getStep(block, position).op;
    builder.setInsertionPoint(next);
    IRMapping mapping;
    return recompute(builder, value, mapping, [&](Operation *op) {
      return op->getBlock() == next->getBlock() &&
             order.at(op) > order.at(next);
    });
  }

  /// The tile `home` in the iteration of `loop` whose index is `index`.
  Value getInIteration(Value home, scf::ForOp loop, Value index) {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), index);
    return recompute(builder, home, mapping, [&](Operation *op) {
      return op->getBlock() == loop.getBody();
    });
  }

  Value allocate(unsigned buffer, Value home, MemRefType type, int64_t offset) {
    const spaces::Buffer &own = program.buffers[buffer];
    auto alloc = smem::AllocOp::create(builder, own.loc, type, ValueRange(),
                                       builder.getI64IntegerAttr(own.alignment),
                                       getPin(offset));
    IntegerAttr next =
        builder.getI64IntegerAttr(static_cast<int64_t>(homes.size()));
    alloc->setAttr(kHomeAttr, homes.try_emplace(home, next).first->second);
    return mark(alloc, buffer);
  }

  void schedule(const Transfer &transfer, const Copy &started,
                const Copy &awaited) {
    unsigned start = transfer.getStartSlot();
    unsigned wait = transfer.getWaitSlot();
    SMEM_ASSERT(transfer.wraps || start <= wait,
                "a copy starts before its wait");
    unsigned period =
        transfer.wraps ? 2 * program.blocks[transfer.block].steps.size() : 0;
    actionsAt[{transfer.block, transfer.start}].push_back(
        {start, wait + period, false, started});
    actionsAt[{transfer.block, transfer.wait}].push_back(
        {wait, start, true, awaited});
  }

  Value prefetchSlices(unsigned index, const LiveRange &range,
                       ArrayRef<Transfer> transfers, int64_t offset) {
    Location loc = program.buffers[index].loc;
    Value home = getAt(range.home, range.block, transfers.front().start);
    MemRefType whole = getPacked(home, program.buffers[index].fast);
    SmallVector<int64_t> shape(whole.getShape());
    shape[0] /= static_cast<int64_t>(transfers.size());
    SmallVector<int64_t> origin(shape.size(), 0);
    SmallVector<Value> slices;
    for (const Transfer &transfer : transfers) {
      Value source =
          memref::SubViewOp::create(builder, loc, home, origin, shape,
                                    SmallVector<int64_t>(shape.size(), 1));
      slices.push_back(allocate(index, range.home, whole.clone(shape), offset));
      Copy copy{index, source, slices.back()};
      schedule(transfer, copy, copy);
      origin[0] += shape[0];
      offset += transfer.size;
    }
    return JoinOp::create(builder, loc, whole, slices);
  }

  /// The last iteration fetches its own tile again, so that every start has a
  /// wait.
  Value prefetchAcrossIterations(unsigned index, const LiveRange &range,
                                 const Transfer &transfer, int64_t offset) {
    auto loop = cast<scf::ForOp>(program.blocks[range.block].ir->getParentOp());
    Location loc = loop.getLoc();
    builder.setInsertionPoint(loop);
    Value fast =
        allocate(index, range.home,
                 getPacked(range.home, program.buffers[index].fast), offset);
    prologues.push_back(
        {loop,
         {index, getInIteration(range.home, loop, loop.getLowerBound()),
          fast}});

    builder.setInsertionPoint(program.getStep(range.block, transfer.start).op);
    Value now = loop.getInductionVar();
    Value left = arith::SubIOp::create(builder, loc, loop.getUpperBound(), now);
    Value hasNext = arith::CmpIOp::create(
        builder, loc, arith::CmpIPredicate::ugt, left, loop.getStep());
    Value next = arith::SelectOp::create(
        builder, loc, hasNext,
        arith::AddIOp::create(builder, loc, now, loop.getStep()), now);
    schedule(transfer, {index, getInIteration(range.home, loop, next), fast},
             {index, range.home, fast});
    return fast;
  }

  Value addGlobal(StringRef role, MemRefType type, Attribute contents,
                  unsigned index) {
    const spaces::Buffer &buffer = program.buffers[index];
    std::string name = llvm::formatv("__smem_{0}_{1}", role, index);
    while (SymbolTable::lookupSymbolIn(
        SymbolTable::getNearestSymbolTable(program.function), name))
      name += "_";
    OpBuilder detached(builder.getContext());
    globals.emplace_back(memref::GlobalOp::create(
        detached, buffer.loc, name, builder.getStringAttr("private"), type,
        contents,
        /*constant=*/false, builder.getI64IntegerAttr(buffer.alignment)));
    return memref::GetGlobalOp::create(builder, buffer.loc, type, name);
  }

  Value keep(unsigned index, const LiveRange &range) {
    Location loc = program.buffers[index].loc;
    Value home = getAt(range.home, range.block, range.points.front().earliest);
    Value fast = addGlobal("kept", getPacked(home, program.buffers[index].fast),
                           builder.getUnitAttr(), index);
    mark(fast.getDefiningOp(), index);
    Type flag = builder.getI1Type();
    Value isEmpty = addGlobal(
        "empty", MemRefType::get({}, flag),
        DenseElementsAttr::get(RankedTensorType::get({}, flag), true), index);
    auto once = scf::IfOp::create(
        builder, loc, memref::LoadOp::create(builder, loc, isEmpty));
    once->setAttr(kFirstCallAttr, builder.getUnitAttr());
    builder.setInsertionPoint(once.thenYield());
    start({index, home, fast});
    wait({index, home, fast});
    memref::StoreOp::create(builder, loc,
                            arith::ConstantIntOp::create(builder, loc, flag, 0),
                            isEmpty);
    return fast;
  }

  void redirect(const Use &use, Value home, Value fast) {
    Attribute space = cast<MemRefType>(fast.getType()).getMemorySpace();
    OpOperand &operand = *use.operand;
    builder.setInsertionPoint(operand.getOwner());
    SmallVector<Operation *> views;
    for (Value view = operand.get(); view != home; view = getViewSource(view))
      views.push_back(view.getDefiningOp());
    if (Type like = inSpace(home.getType(), space);
        !views.empty() && like != fast.getType())
      fast = memref::CastOp::create(builder, home.getLoc(), like, fast);
    for (Operation *view : llvm::reverse(views)) {
      Operation *copy = builder.clone(*view);
      copy->setOperand(0, fast);
      fast = copy->getResult(0);
      fast.setType(inSpace(fast.getType(), space));
    }
    operand.set(fast);
  }

  void addResidency(unsigned index, const Residency &residency,
                    int64_t offset) {
    const spaces::Buffer &buffer = program.buffers[index];
    const LiveRange &range = buffer.ranges[residency.range];
    SmallVector<Transfer, 2> transfers = getTransfers(buffer, residency);
    Value fast;
    if (residency.isKept) {
      fast = keep(index, range);
    } else if (residency.wraps) {
      fast = prefetchAcrossIterations(index, range, transfers.front(), offset);
    } else if (residency.prefetches.size() > 1) {
      fast = prefetchSlices(
          index, range,
          ArrayRef(transfers).take_front(residency.prefetches.size()), offset);
    } else {
      bool prefetches = !residency.prefetches.empty();
      Value home = getAt(range.home, range.block,
                         prefetches ? residency.prefetches[0]
                                    : range.points[residency.first].position);
      fast = allocate(index, range.home, getPacked(home, buffer.fast), offset);
      if (prefetches)
        schedule(transfers.front(), {index, home, fast}, {index, home, fast});
    }
    if (residency.eviction)
      schedule(transfers.back(), {index, fast, range.home},
               {index, fast, range.home});
    for (unsigned point = residency.first; point <= residency.last; ++point)
      for (unsigned use : range.points[point].uses)
        redirect(buffer.uses[use], range.home, fast);
  }

  void addReplacement(unsigned index, const Replacement &replacement) {
    const SyncCopy &original = program.copies[replacement.copy];
    const OpStep &step = program.steps[original.step];
    Operation *next = program.getStep(step.block, replacement.start).op;
    Operation *alloc =
        step.op->getOperand(original.isTargetFast ? 1 : 0).getDefiningOp();
    if (alloc->getBlock() == next->getBlock() &&
        order.at(alloc) > order.at(next)) {
      alloc->moveBefore(next);
      order[alloc] = order.at(next);
    }
    Copy copy{index,
              getAt(step.op->getOperand(0), step.block, replacement.start),
              getAt(step.op->getOperand(1), step.block, replacement.start)};
    schedule(getTransfer(program, replacement), copy, copy);
    replaced.push_back(step.op);
  }

  void start(const Copy &copy) {
    // A workspace is aligned like its buffers.
    const spaces::Buffer &buffer = program.buffers[copy.buffer];
    IntegerAttr alignment = program.hasThreads
                                ? builder.getI64IntegerAttr(buffer.alignment)
                                : nullptr;
    mark(CopyStartOp::create(builder, buffer.loc, copy.source, copy.target,
                             alignment),
         copy.buffer);
  }

  void wait(const Copy &copy) {
    mark(CopyWaitOp::create(builder, program.buffers[copy.buffer].loc,
                            copy.source, copy.target),
         copy.buffer);
  }

  /// In a kernel, barriers put a start after all threads' accesses, and those
  /// after a wait.
  void insertCopies(Operation *next, MutableArrayRef<Action> actions) {
    auto getKey = [&](const Action &action) {
      return std::tuple(action.slot, action.isWait, action.otherSlot,
                        action.copy.buffer);
    };
    SmallVector<const Action *> sorted(llvm::make_pointer_range(actions));
    llvm::sort(sorted, [&](const Action *a, const Action *b) {
      return std::pair(getKey(*a), a) < std::pair(getKey(*b), b);
    });
    builder.setInsertionPoint(next);
    auto isFullBarrier = [](Operation *op) {
      return isGpuBarrierFor(op, "workgroup") && isGpuBarrierFor(op, "global");
    };
    bool needsBarrier = !isFullBarrier(next->getPrevNode());
    auto synchronize = [&] {
      if (program.hasThreads && std::exchange(needsBarrier, false))
        gpu::BarrierOp::create(builder, next->getLoc());
    };
    for (const Action *action : sorted) {
      if (action->isWait) {
        wait(action->copy);
        needsBarrier = true;
      } else {
        synchronize();
        start(action->copy);
      }
    }
    if (sorted.back()->isWait && !isFullBarrier(next))
      synchronize();
  }

  const Program &program;
  const Placement &placement;
  OpBuilder builder;
  /// Of the ops that the function had, within their blocks.
  DenseMap<Operation *, size_t> order;
  std::map<std::pair<unsigned, unsigned>, SmallVector<Action, 2>> actionsAt;
  SmallVector<std::pair<Operation *, Copy>> prologues;
  SmallVector<Operation *> replaced;
  DenseMap<Value, IntegerAttr> homes;
  SmallVector<OwningOpRef<Operation *>> globals;
};

} // namespace

static bool isAccessed(Value value) {
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    return isView(user) ? isAccessed(user->getResult(0))
                        : !isa<memref::DeallocOp, smem::DeallocOp>(user);
  });
}

static void eraseWithUsers(Operation *op) {
  while (!op->use_empty())
    eraseWithUsers(*op->user_begin());
  op->erase();
}

/// A home is kept, since the verifier needs it to identify its residencies.
static void eraseUnusedViews(Value value) {
  for (Operation *user : llvm::make_early_inc_range(value.getUsers())) {
    if (!isView(user))
      continue;
    eraseUnusedViews(user->getResult(0));
    if (user->use_empty() && !user->hasAttr(kHomeAttr))
      user->erase();
  }
}

/// Returns whether `root` is an allocation that nothing accesses any more.
static bool eraseIfUnused(Value root) {
  Operation *op = root.getDefiningOp();
  bool isUnused = isAllocation(op) && !isAccessed(root);
  if (isUnused)
    eraseWithUsers(op);
  else
    eraseUnusedViews(root);
  return isUnused;
}

SmallVector<OwningOpRef<Operation *>>
spaces::rewrite(Model &model, const Program &program,
                const Placement &placement) {
  SmallVector<OwningOpRef<Operation *>> globals =
      Rewriter(program, placement).run();
  SmallVector<Spilled> spilled;
  for (auto [buffer, assignment] :
       llvm::zip(program.buffers, placement.assignments)) {
    if (!assignment.residencies.empty() &&
        eraseIfUnused(buffer.members.front().value))
      continue;
    if (!program.hasThreads || assignment.isWhole)
      continue;
    for (const Use &use : buffer.uses)
      if (use.frees)
        program.steps[use.step].op->erase();
    for (const spaces::Buffer::Member &member : buffer.members)
      spilled.push_back(
          {member.value.getDefiningOp(), buffer.alignment, buffer.reallocates});
  }
  if (!spilled.empty())
    moveToWorkspace(model, program.function, spilled);
  return globals;
}
