//===- KeyedEvents.cpp - The starts and waits of a ring -------------------===//

#include "smem/Models/KeyedEvents.h"

#include "smem/Models/Linkage.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace smem;

/// These bound the number of proofs for one object, and the size of each.
static constexpr size_t kMaxKeyedEvents = 256;
static constexpr unsigned kMaxSpans = 8;

SmallVector<Block *> WaitSpan::getBlocksAround(Operation *op) const {
  SmallVector<Block *> blocks;
  for (; op->getBlock() != last->getBlock(); op = op->getParentOp())
    blocks.insert(blocks.begin(), op->getBlock());
  return blocks;
}

static bool rotates(const KeyedEvent &event) {
  return !llvm::all_of(event.indices, [](Value index) {
    return getConstantIntValue(index).has_value();
  });
}

KeyedEvents::KeyedEvents(const Model &model, Operation *function)
    : model(model) {
  // The accesses of an op end together, so they must have one key.
  walkOwnOps(model, function, [&](Operation *op) {
    auto async = dyn_cast<AsyncOpInterface>(op);
    SmallVector<AsyncEvent> own;
    if (async && op->getNumRegions() == 0)
      async.getAsyncEvents(own);
    for (const AsyncEvent &event : own) {
      if (event.key != own[0].key || event.predicate != own[0].predicate ||
          event.queue != own[0].queue ||
          static_cast<bool>(event.buffer) != static_cast<bool>(own[0].buffer))
        return;
    }
    if (!own.empty() && own[0].key.size() > 1)
      events[{own[0].queue, own[0].key[0]}].push_back(
          {op, SmallVector<Value, 1>(ArrayRef(own[0].key).drop_front()),
           own[0].predicate, own[0].kind == AsyncEvent::Kind::WaitKey});
  });
  events.remove_if([](const auto &entry) {
    return entry.second.size() > kMaxKeyedEvents ||
           llvm::none_of(entry.second, rotates) ||
           llvm::none_of(entry.second, std::mem_fn(&KeyedEvent::isWait));
  });
  for (const auto &[key, all] : events)
    for (auto [position, event] : llvm::enumerate(all))
      if (!event.isWait)
        starts[{event.op, key.first}] = {key.second, position};
}

SmallVector<std::pair<Operation *, StringRef>> KeyedEvents::getStarts() const {
  SmallVector<std::pair<Operation *, StringRef>> all;
  for (const auto &[key, own] : events)
    for (const KeyedEvent &event : own)
      if (!event.isWait)
        all.emplace_back(event.op, key.first);
  return all;
}

/// Whether the thread that runs `op` runs its regions, by structured jumps.
static bool isStructured(const Model &model, Operation *op) {
  return !model.isFunction(op) &&
         model.getRegionFlow(op) == RegionFlow::Branching &&
         llvm::all_of(op->getRegions(), [](Region &region) {
           return region.empty() || region.hasOneBlock();
         });
}

/// Whether `wait` may be for `start`, and not for an access from before it. A
/// wait that rotates is for several, so they must rotate too.
static bool accountsFor(const KeyedEvent &start, const KeyedEvent &wait) {
  return !start.isWait &&
         (rotates(start) ||
          (!rotates(wait) && llvm::equal(start.indices, wait.indices,
                                         isEqualConstantIntOrValue)));
}

/// Whether one of `later` is a wait for an access from before them all.
static bool waitsForEarlier(ArrayRef<KeyedEvent> later) {
  return llvm::any_of(llvm::enumerate(later), [&](auto entry) {
    const KeyedEvent &wait = entry.value();
    auto loop = wait.op->getParentOfType<LoopLikeOpInterface>();
    return wait.isWait &&
           llvm::none_of(llvm::enumerate(later), [&](auto other) {
             // The starts of a ring's main loop follow those of its prologue.
             bool mayComeFirst = other.index() < entry.index() ||
                                 (!later.front().isWait && rotates(wait) &&
                                  loop && loop->isAncestor(other.value().op));
             return mayComeFirst && accountsFor(other.value(), wait);
           });
  });
}

/// Whether a wait from `position` on may be for an access that has started by
/// `last`, also in the next iteration of a loop around it.
static bool mayWaitLater(ArrayRef<KeyedEvent> all, size_t position,
                         Operation *last) {
  Operation *next = position < all.size() ? all[position].op : nullptr;
  for (Operation *loop = last;
       (loop = loop->getParentOfType<LoopLikeOpInterface>()) &&
       !(next && loop->isAncestor(next));) {
    auto isInside = [&](const KeyedEvent &event) {
      return loop->isAncestor(event.op);
    };
    if (waitsForEarlier(all.drop_until(isInside).take_while(isInside)))
      return true;
  }
  return waitsForEarlier(all.drop_front(position));
}

std::optional<WaitSpan>
KeyedEvents::findSpan(Operation *start, StringRef queue,
                      function_ref<bool(const WaitSpan &)> waitsForAll) const {
  auto found = starts.find({start, queue});
  if (found == starts.end())
    return std::nullopt;
  auto [object, position] = found->second;
  ArrayRef<KeyedEvent> all = events.find({queue, object})->second;
  unsigned numSpans = 0;
  for (Operation *first = start;; first = first->getParentOp()) {
    Block *block = first->getBlock();
    auto getHolder = [&](size_t index) {
      return index < all.size() ? block->findAncestorOpInBlock(*all[index].op)
                                : nullptr;
    };
    auto isReached = [&](Operation *op) {
      while (op->getBlock() != block && isStructured(model, op->getParentOp()))
        op = op->getParentOp();
      return op->getBlock() == block;
    };
    size_t index = position;
    while (index != 0 && getHolder(index - 1) == first)
      --index;
    WaitSpan span{all[position]};
    for (size_t numTried = 0; (span.last = getHolder(index)); ++index) {
      if (all[index].isWait && isReached(all[index].op) &&
          all[index].indices.size() == span.start.indices.size())
        span.waits.push_back(&all[index]);
      if (span.waits.size() == numTried || getHolder(index + 1) == span.last ||
          !span.last->getNextNode() || mayWaitLater(all, index + 1, span.last))
        continue;
      numTried = span.waits.size();
      if (waitsForAll(span))
        return span;
      if (++numSpans == kMaxSpans)
        return std::nullopt;
    }
    // Further out, the object may be another one in each iteration.
    if (object.getParentBlock() == block ||
        !isStructured(model, first->getParentOp()))
      return std::nullopt;
  }
}
