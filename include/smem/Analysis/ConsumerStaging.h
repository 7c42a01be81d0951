//===- ConsumerStaging.h - A result in its inputs ---------------*- C++ -*-===//
//
// Buffers that two groups of threads use at once interfere. But once a consumer
// has waited for all that its producer signals (Models/Handoffs.h), it can
// stage its result in the bytes of its inputs, after a barrier of its own
// threads.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_ANALYSIS_CONSUMERSTAGING_H
#define SMEM_ANALYSIS_CONSUMERSTAGING_H

#include "smem/Dialect/Names.h"

#include "llvm/ADT/SetVector.h"

namespace smem {

struct ConsumerStaging {
  /// The op of the consumer that first accesses an output.
  Operation *first;
  /// Any input may share bytes with any output. Both are in rising order.
  SmallVector<unsigned> inputs, outputs;

  /// If they do, the consumer needs these just before `first`: a wait for each
  /// queue, and then a barrier.
  llvm::SmallSetVector<StringRef, 1> queues;
  bool needsBarrier = true;
  /// Outside a concurrent region, that is a named barrier for so many threads.
  int64_t namedBarrier = 0;
  int64_t numThreads = 0;

  bool passes(unsigned from, unsigned to) const {
    return llvm::binary_search(inputs, from) &&
           llvm::binary_search(outputs, to);
  }
};

} // namespace smem

#endif // SMEM_ANALYSIS_CONSUMERSTAGING_H
