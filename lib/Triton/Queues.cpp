//===- Queues.cpp - Which op ends which asynchronous access ---------------===//

#include "Queues.h"

#include "TritonModel.h"

#include "llvm/ADT/SetVector.h"

#include <map>

using namespace mlir;
using namespace smem;
using namespace smem::triton;

static constexpr llvm::StringLiteral kEndlessQueue = "endless";

/// The context keeps the text.
static StringRef makeQueueName(Operation *op, StringRef name, size_t number) {
  return StringAttr::get(op->getContext(), name + "." + Twine(number));
}

Queues::Queues(TritonModel &model, Operation *module) {
  findWorkers(model, module);
  findEnds(model, module);
}

//===--- Commit groups ----------------------------------------------------===//

void Queues::findWorkers(TritonModel &model, Operation *module) {
  SmallVector<Region *> regions;
  module->walk([&](Operation *op) {
    if (getKind(op) == OpKind::Groups)
      for (Region &region : op->getRegions().drop_front())
        workers.try_emplace(regions.emplace_back(&region), workers.size());
  });
  while (!regions.empty()) {
    regions.pop_back_val()->walk([&](Operation *op) {
      std::optional<Call> call = model.getCall(op);
      if (call && workerCallees.insert(call->callee).second)
        regions.push_back(&call->callee->getRegion(0));
    });
  }
}

StringRef Queues::getOwn(Operation *op, StringRef name) const {
  for (Region *at = op->getParentRegion(); at; at = at->getParentRegion())
    if (auto found = workers.find(at); found != workers.end())
      return makeQueueName(op, name, found->second);
  return name;
}

StringRef Queues::getForStart(Operation *op, StringRef name) const {
  for (Operation *at = op; at; at = at->getParentOp())
    if (workerCallees.contains(at))
      return kEndlessQueue;
  return getOwn(op, name);
}

//===--- Mbarriers --------------------------------------------------------===//

/// Whether `condition` holds whenever `predicate` does. Null always holds.
static bool followsFrom(Value condition, Value predicate) {
  return !condition || condition == predicate || getConstant(condition) == 1;
}

/// Whether `block` may run more than once in a launch.
static bool mayRepeat(Block *block) {
  Operation *parent = block->getParentOp();
  if (block->isReachable(block) ||
      parent->getName().getDialectNamespace() == "scf")
    return true;
  return getKind(parent) == OpKind::Function
             ? getString(parent, "sym_visibility") == "private"
             : parent->getBlock() && mayRepeat(parent->getBlock());
}

/// Whether `wait`, under `condition`, runs if `start` has run under
/// `predicate`. In a loop, one value may stand for those of two iterations.
static bool isNeverSkipped(Operation *wait, Value condition, Operation *start,
                           Value predicate) {
  if (followsFrom(condition, nullptr))
    return true;
  return condition == predicate && ((start->getBlock() == wait->getBlock() &&
                                     start->isBeforeInBlock(wait)) ||
                                    !mayRepeat(predicate.getParentBlock()));
}

namespace {
/// An mbarrier, and the predicate, if any, under which an op uses it.
struct MbarrierUse {
  Value mbarrier;
  Value predicate;
};
} // namespace

/// The mbarrier that a TMA load or a tcgen05 op signals or that a wait is for.
/// Nothing if it has none for certain, or lacks the form that we know.
static std::optional<MbarrierUse> getMbarrierUse(Operation *op) {
  if (hasUnknownAttribute(op))
    return std::nullopt;
  ValueRange operands = op->getOperands();
  SmallVector<ValueRange> groups = getOperandGroups(op);
  switch (getKind(op)) {
  case OpKind::MbarrierWait:
    // The mbarrier, the phase, a predicate, and buffers to keep alive.
    if (groups.size() != 4 || groups[0].size() != 1)
      return std::nullopt;
    return MbarrierUse{groups[0][0],
                       groups[2].empty() ? nullptr : groups[2][0]};
  case OpKind::TmaLoad:
    // The last are the mbarrier, the destination and a predicate.
    if (operands.size() < 3)
      return std::nullopt;
    return MbarrierUse{operands.take_back(3)[0], operands.back()};
  case OpKind::Tcgen05Commit:
    // The mbarrier, a predicate, and buffers of other blocks.
    if (operands.empty())
      return std::nullopt;
    return MbarrierUse{operands[0],
                       operands.size() > 1 ? operands[1] : nullptr};
  case OpKind::Tcgen05Mma: {
    // The last are a predicate, mbarriers, and a predicate for each.
    ArrayRef<ValueRange> last = ArrayRef(groups).take_back(3);
    if (last.size() == 3 && last[0].size() == 1)
      for (auto [mbarrier, condition] : llvm::zip(last[1], last[2]))
        if (followsFrom(condition, last[0][0]))
          return MbarrierUse{mbarrier, last[0][0]};
    return std::nullopt;
  }
  default:
    return std::nullopt;
  }
}

/// A tcgen05 op's signal also tracks all such ops before it.
static std::optional<MbarrierUse> findSignal(Operation *start) {
  if (std::optional<MbarrierUse> own = getMbarrierUse(start))
    return own;
  for (Operation *op = start->getNextNode();
       op && getKind(op) != OpKind::MbarrierInvalidate;
       op = op->getNextNode()) {
    std::optional<MbarrierUse> use = getMbarrierUse(op);
    if (use && followsFrom(use->predicate, nullptr) &&
        llvm::is_contained({OpKind::Tcgen05Mma, OpKind::Tcgen05Commit},
                           getKind(op)))
      return use;
  }
  return std::nullopt;
}

static bool mayWaitForMbarrier(Operation &op) {
  return containsOp(&op, [](Operation *inner) {
    return llvm::is_contained(
               {OpKind::MbarrierWait, OpKind::Call, OpKind::InlineAssembly},
               getKind(inner)) ||
           (getKind(inner) == OpKind::Unknown &&
            llvm::any_of(inner->getOperandTypes(), isMemDesc));
  });
}

namespace {

/// The ops that may end tracked accesses, by the allocation that they use.
struct PossibleEnds {
  PossibleEnds(TritonModel &model, Operation *module) : model(model) {
    module->walk([&](Block *block) {
      addInvalidations(*block);
      addReads(*block);
    });
    for (Operation &op : module->getRegion(0).getOps())
      if (model.isFunction(&op) && model.isKernel(&op))
        addLastWaits(op.getRegion(0));
  }

  void addInvalidations(Block &block) {
    DenseMap<Value, DenseSet<int64_t>> slots;
    for (Operation &op : block) {
      if (getKind(&op) == OpKind::MbarrierInit)
        slots.clear();
      if (getKind(&op) != OpKind::MbarrierInvalidate ||
          op.getNumOperands() != 1)
        continue;
      if (Value whole = getWholeBuffer(op.getOperand(0))) {
        invalidations[whole].push_back(&op);
        continue;
      }
      Operation *view = op.getOperand(0).getDefiningOp();
      if (!view || getKind(view) != OpKind::Index ||
          view->getNumOperands() != 2)
        continue;
      Value array = view->getOperand(0);
      int64_t count = getLeadingExtent(array.getType()).value_or(0);
      int64_t slot = getConstant(view->getOperand(1)).value_or(-1);
      if (slot >= 0 && slot < count && slots[array].insert(slot).second &&
          slots[array].size() == count)
        invalidations[array].push_back(&op);
    }
  }

  void addReads(Block &block) {
    for (Operation &op : block)
      if (isNamed(&op, "ttg.local_load") || getKind(&op) == OpKind::Wgmma ||
          getKind(&op) == OpKind::TensorLoad)
        for (Value operand : op.getOperands())
          if (Value whole = getWholeBuffer(operand))
            reads[whole].push_back(&op);
  }

  void addLastWaits(Region &body) {
    llvm::SetVector<Block *> beforeWaits;
    for (Block &block : body)
      if (llvm::any_of(block, mayWaitForMbarrier))
        beforeWaits.insert_range(block.getPredecessors());
    for (size_t next = 0; next < beforeWaits.size(); ++next)
      beforeWaits.insert_range(beforeWaits[next]->getPredecessors());
    for (Block &block : body) {
      auto ops = llvm::reverse(block);
      auto last = llvm::find_if(ops, mayWaitForMbarrier);
      if (last == ops.end() || beforeWaits.contains(&block))
        continue;
      if (std::optional<MbarrierUse> use = getMbarrierUse(&*last))
        lastWaits[model.getRoot(use->mbarrier)].push_back(&*last);
    }
  }

  /// Triton's pipeliner runs a load of `accumulator` even in a stage that has
  /// nothing to do, and skips only the wait. So the load must follow a wait for
  /// `array` that is not skipped if the multiply has run.
  bool followsWait(Operation *load, Value accumulator, Value array,
                   Operation *multiply) {
    for (Operation *op = load->getPrevNode(); op && op->getNumRegions() == 0;
         op = op->getPrevNode()) {
      std::optional<Accumulation> sum = getAccumulation(op);
      if (sum && llvm::is_contained({accumulator, Value()},
                                    model.getRoot(sum->accumulator)))
        return false;
      if (getKind(op) != OpKind::MbarrierWait)
        continue;
      std::optional<MbarrierUse> use = getMbarrierUse(op);
      if (use && model.getRoot(use->mbarrier) == array &&
          isNeverSkipped(op, use->predicate, multiply,
                         getAccumulation(multiply)->predicate))
        return true;
    }
    return false;
  }

  SmallVector<Operation *> find(Operation *start) {
    SmallVector<Operation *> ends;
    std::optional<MbarrierUse> signal = findSignal(start);
    if (!signal)
      return ends;
    if (getKind(start) == OpKind::TmaLoad && start->getNumOperands() >= 3)
      ends = reads.lookup(
          model.getRoot(start->getOperand(start->getNumOperands() - 2)));
    if (Value array = model.getRoot(signal->mbarrier)) {
      llvm::append_range(ends, invalidations.lookup(array));
      for (Operation *wait : lastWaits.lookup(array))
        if (isNeverSkipped(wait, getMbarrierUse(wait)->predicate, start,
                           signal->predicate))
          ends.push_back(wait);
      std::optional<Accumulation> sum = getAccumulation(start);
      if (Value accumulator = sum ? model.getRoot(sum->accumulator) : nullptr)
        for (Operation *load : reads.lookup(accumulator))
          if (followsWait(load, accumulator, array, start))
            ends.push_back(load);
    }
    return ends;
  }

  TritonModel &model;
  DenseMap<Value, SmallVector<Operation *>> invalidations, reads, lastWaits;
};

} // namespace

void Queues::findEnds(TritonModel &model, Operation *module) {
  PossibleEnds possible(model, module);
  // Accesses with the same ends are followed together.
  std::map<SmallVector<Operation *>, StringRef> names;
  module->walk([&](Operation *op) {
    if (!llvm::is_contained(
            {OpKind::TmaLoad, OpKind::Tcgen05Mma, OpKind::Tcgen05Copy},
            getKind(op)))
      return;
    auto [entry, isNew] = names.try_emplace(possible.find(op));
    if (isNew) {
      entry->second = makeQueueName(op, "tracked", names.size());
      for (Operation *end : entry->first)
        ended[end].push_back(entry->second);
    }
    tracked[op] = entry->second;
  });
}

StringRef Queues::getTracked(Operation *op) const {
  return tracked.lookup_or(op, kEndlessQueue);
}

ArrayRef<StringRef> Queues::getEnded(Operation *op) const {
  auto found = ended.find(op);
  return found == ended.end() ? ArrayRef<StringRef>() : found->second;
}
