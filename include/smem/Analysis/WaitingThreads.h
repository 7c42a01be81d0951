//===- WaitingThreads.h - Where a barrier would deadlock --------*- C++ -*-===//
//
// Some threads may wait for a signal that others give later. Until then the
// threads do not reconverge, the order of the text is not the order in time,
// and a barrier would deadlock. Such code lasts at most to the author's next
// barrier.
//
// Two dense analyses run for each channel, such as one mbarrier.
// Lattice: no threads < those of one role or group < any. Join: the least
// above. Transfer: forward, a wait adds its threads; backward, a signal adds
// its own. The author's barrier stops both. A node is in the result if threads
// that may be waiting there are not the very threads that may signal later.
//
//                                  waiting     will signal
//     if (producer) wait %empty                consumers
//     memref.store ...             producers   consumers    <- no barrier here
//     if (consumer) signal %empty  producers   consumers
//     memref.load ...              producers
//
// Threads may be left waiting after:
// - a wait that some threads may pass while others are held;
// - a concurrent op with a wait, since its groups leave it one by one;
// - the entry of a function with unknown callers, who may call it with some
//   threads, and signal after it;
// - a loop that polls, which any later write may end;
// - a use of the block's barrier by some threads, which ours would disturb.
// The last two need no signal.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_ANALYSIS_WAITINGTHREADS_H
#define SMEM_ANALYSIS_WAITINGTHREADS_H

#include "smem/Analysis/FunctionGraph.h"

#include "llvm/ADT/BitVector.h"

namespace smem {

class UniformityInfo;

struct WaitingThreads {
  /// The nodes at which some threads may be waiting. Empty if there are none.
  llvm::BitVector nodes;
  /// Those of them that all threads reach together, so that a barrier can still
  /// go just before.
  DenseSet<unsigned> entries;

  /// What callers must know.
  struct Summary {
    /// Some threads may wait for a signal when others return.
    bool leavesWaiting = false;
    /// The same, for waiting that needs no signal.
    bool leavesPolling = false;
    /// A signal may come before the first barrier.
    bool signals = false;
    /// It or a callee has a wait, anywhere.
    bool waits = false;
    /// All threads synchronise on every path through it.
    bool synchronizes = false;

    auto tie() const {
      return std::tie(leavesWaiting, leavesPolling, signals, waits,
                      synchronizes);
    }
  } summary;

  bool contains(unsigned node) const { return !nodes.empty() && nodes[node]; }
};

/// `getCallee` gives the summary of a function, as far as it is known.
WaitingThreads findWaitingThreads(
    Model &model, const Function &function, const UniformityInfo &uniformity,
    function_ref<WaitingThreads::Summary(Operation *)> getCallee);

} // namespace smem

#endif // SMEM_ANALYSIS_WAITINGTHREADS_H
