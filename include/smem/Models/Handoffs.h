//===- Handoffs.h - A producer's signals and a consumer's waits -*- C++ -*-===//
//
//     if (producer)                     if (consumer)
//       for i in 0..n                     for i in 0..n
//         fill slot i mod S                 wait full[i mod S], (i / S) mod 2
//         arrive full[i mod S]              read slot i mod S
//                                         barrier of the consumers
//                                         write %result
//
// Waits for alternating parities each see one more phase of their mbarrier end.
// If a phase takes as many arrivals as one iteration can make, the consumer has
// therefore seen all of them after its loop, and the producer's accesses before
// those arrivals are over. This file finds such pairs of ops. Whether the
// indices and parities are as above is left to its clients to prove.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_MODELS_HANDOFFS_H
#define SMEM_MODELS_HANDOFFS_H

#include "smem/Models/Model.h"

namespace smem {

struct Handoff {
  /// One end, in an arm of a branch or a concurrent region that runs at most
  /// once.
  struct Side {
    Operation *op;
    Value index;
    Block *arm;
    /// The body of the loop in that arm, if there is one.
    Block *loop;
  };
  Side arrival, wait;
  Value parity;
  /// What decides how often the loops run, and whether a consumer waits.
  SmallVector<Value> controls;
  /// The waits that consumers may be held at.
  SmallVector<Operation *> consumerWaits;
  /// The mbarriers of the group that other ops arrive at, or that have too low
  /// a count. The two must use none of these.
  SmallVector<int64_t> otherIndices;

  /// The TMA loads whose bytes the arrival expects.
  SmallVector<Operation *, 2> loads;
  bool allProducersArrive = false;
  /// The first barrier of the whole block after both arms, if any.
  Operation *rejoin = nullptr;
  /// For an arm of a branch: its threads, and a named barrier that is free.
  int64_t numConsumers = 0;
  int64_t freeBarrier = 0;

  /// Whether, given the uniform values, the loops have the same bounds and no
  /// consumer waits for another. A barrier of the consumers then cannot hang.
  bool holdsIf(Model &model, function_ref<bool(Value)> isUniform) const;
  /// Whether an access by `op` is over once the consumer has made all its
  /// waits.
  bool covers(Operation *op, bool isAsync) const;
  /// The op of the consumer's arm that is or holds `op`, if any.
  Operation *getConsumerOp(Operation *op) const {
    return wait.arm->findAncestorOpInBlock(*op);
  }
  bool followsRejoin(Operation *op) const;
  /// Whether `op`, of the consumer's arm, is a barrier of all consumers.
  bool isConsumerBarrier(Model &model, Operation *op) const;
};

/// Finds none in a kernel without a block size, or in which some code may use
/// a barrier unseen, poll, or exit.
SmallVector<Handoff, 0> findHandoffs(Model &model, Operation *kernel);

} // namespace smem

#endif // SMEM_MODELS_HANDOFFS_H
