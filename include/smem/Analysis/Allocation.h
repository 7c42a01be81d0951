//===- Allocation.h - What an embedder is told of a plan --------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_ALLOCATION_H
#define SMEM_ANALYSIS_ALLOCATION_H

#include "smem/Analysis/Options.h"
#include "smem/Models/Model.h"

namespace smem {

/// A barrier, a fence or a wait that is to be added.
struct Insertion {
  Operation *before;
  Sync kind;
  /// For `Sync::Wait`: the arguments of `createDrain`.
  StringRef queue;
  bool commits = false;
  /// For `Sync::SignalAndWait`: the id of a named barrier, and its threads.
  int64_t namedBarrier = 0;
  int64_t numThreads = 0;
};

/// What the error of a root that exceeds the limit says, in numbers.
struct DoesNotFit {
  int64_t needed;
  int64_t limit;
  /// No placement needs fewer bytes.
  int64_t lowerBound;
  /// The buffers that are live at the peak, with their sizes.
  SmallVector<std::pair<Location, int64_t>> peak;

  /// Nothing for any other diagnostic.
  static std::optional<DoesNotFit> read(mlir::Diagnostic &diagnostic);
};

} // namespace smem

#endif // SMEM_ANALYSIS_ALLOCATION_H
