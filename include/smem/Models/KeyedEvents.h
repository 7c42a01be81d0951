//===- KeyedEvents.h - The starts and waits of a ring -----------*- C++ -*-===//
//
// A pipeline gives each slot of its ring a key: an mbarrier of a group, or an
// element of an array of tags. The first part of such a key is the *object*,
// and the other parts are computed from the iteration.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_MODELS_KEYEDEVENTS_H
#define SMEM_MODELS_KEYEDEVENTS_H

#include "smem/Models/Model.h"

#include "llvm/ADT/MapVector.h"

#include <vector>

namespace smem {

struct KeyedEvent {
  Operation *op;
  /// The parts of the key after the object.
  SmallVector<Value, 1> indices;
  Value predicate;
  bool isWait;
};

/// The ops of one block, from the one that holds `start` up to `last`.
struct WaitSpan {
  const KeyedEvent &start;
  Operation *last;
  /// Those with the same object.
  SmallVector<const KeyedEvent *> waits;

  /// The blocks from that of `last` down to that of `op`, without the first.
  SmallVector<Block *> getBlocksAround(Operation *op) const;
};

/// The events of the objects in one function whose indices are not constant.
class KeyedEvents {
public:
  KeyedEvents(const Model &model, Operation *function);

  /// Each op that starts an access, with its queue.
  SmallVector<std::pair<Operation *, StringRef>> getStarts() const;

  /// The first span, innermost and shortest first, for which `waitsForAll`
  /// holds. A wait may be for an earlier use of its key, so no span ends before
  /// a further wait that has no start of its own.
  std::optional<WaitSpan>
  findSpan(Operation *start, StringRef queue,
           function_ref<bool(const WaitSpan &)> waitsForAll) const;

private:
  const Model &model;
  /// By queue and object, in the order of the text.
  llvm::MapVector<std::pair<StringRef, Value>, std::vector<KeyedEvent>> events;
  DenseMap<std::pair<Operation *, StringRef>, std::pair<Value, size_t>> starts;
};

} // namespace smem

#endif // SMEM_MODELS_KEYEDEVENTS_H
