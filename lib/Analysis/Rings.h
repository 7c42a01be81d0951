//===- Rings.h - Where a pipeline has waited for all its slots --*- C++ -*-===//
//
//     start key 0
//     for k in 0..n
//       if k + 1 < n
//         start key (k + 1) mod 2    iteration k + 1 waits for this one
//       wait key k mod 2
//                                    so nothing is in flight here
//
// For a start, the claim is that each run of it is followed, in the same
// thread, by a wait with an equal key. Keys repeat with some period, so that
// wait lies within one period of iterations. Each of those is tried in turn,
// for each remainder of the start's own iteration.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_ANALYSIS_RINGS_H
#define SMEM_LIB_ANALYSIS_RINGS_H

#include "SymbolicIndices.h"
#include "smem/Models/KeyedEvents.h"

namespace smem {

class Rings {
public:
  Rings(const Model &model, Operation *function) : events(model, function) {}

  /// The op after which no access that `start` has put into `queue` is in
  /// flight. Null if none is proven.
  Operation *findEnd(Operation *start, StringRef queue);

private:
  KeyedEvents events;
  SymbolicIndices indices;
  DenseMap<std::pair<Operation *, StringRef>, Operation *> ends;
};

} // namespace smem

#endif // SMEM_LIB_ANALYSIS_RINGS_H
