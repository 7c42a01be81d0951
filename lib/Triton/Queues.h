//===- Queues.h - Which op ends which asynchronous access -------*- C++ -*-===//

#ifndef SMEM_LIB_TRITON_QUEUES_H
#define SMEM_LIB_TRITON_QUEUES_H

#include "Ops.h"

namespace smem::triton {

class TritonModel;

/// Sorts the asynchronous accesses of a `WorkingCopy` into the queues of
/// `AsyncEvent`, so that a wait applies only to those that it is proven to end.
class Queues {
public:
  Queues(TritonModel &model, Operation *module);

  /// Commit groups belong to a thread. This is the queue called `name` of the
  /// warps that run `op`.
  StringRef getOwn(Operation *op, StringRef name) const;
  /// As `getOwn`, but a queue that nothing waits for if several sets of warps
  /// may run `op`.
  StringRef getForStart(Operation *op, StringRef name) const;

  /// For a TMA load or a tcgen05 op, which an mbarrier tracks.
  ///
  /// A wait names a phase that is counted at run time, and may be for an
  /// earlier access. A `local_dealloc` waits for nothing. But a kernel without
  /// races has seen the access end before
  ///  - it has invalidated all mbarriers of the array that the access signals;
  ///  - it reads all of the buffer that the access writes, which for a
  ///    multiply counts only after a wait for that array;
  ///  - it leaves the last of all its waits for an mbarrier.
  StringRef getTracked(Operation *op) const;
  /// The results of `getTracked` for the accesses that `op` ends.
  ArrayRef<StringRef> getEnded(Operation *op) const;

private:
  void findWorkers(TritonModel &model, Operation *module);
  void findEnds(TritonModel &model, Operation *module);

  /// A number for each partition but the default ones.
  DenseMap<mlir::Region *, unsigned> workers;
  /// The functions that these may call.
  DenseSet<Operation *> workerCallees;
  DenseMap<Operation *, StringRef> tracked;
  DenseMap<Operation *, SmallVector<StringRef, 1>> ended;
};

} // namespace smem::triton

#endif // SMEM_LIB_TRITON_QUEUES_H
