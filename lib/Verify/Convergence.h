//===- Convergence.h - What the author's barriers promise -------*- C++ -*-===//

#ifndef SMEM_LIB_VERIFY_CONVERGENCE_H
#define SMEM_LIB_VERIFY_CONVERGENCE_H

#include "Graph.h"

namespace smem::verify {

/// Refutes that two threads part at a branch: wherever each went next, one of
/// them would come to a barrier of the author's that the other does not.
class Convergence {
public:
  explicit Convergence(const Module &module);

  /// `branch` has regions, or else successors that meet again at `join`.
  bool forbidsParting(const Function &function, Operation *branch,
                      Block *join) const;

private:
  /// The ops at which a thread may next stop, as barriers or calls with one.
  struct Stops {
    llvm::SmallPtrSet<Operation *, 2> barriers;
    bool mayLeave = false;
    bool mayEnd = false;

    bool isCertain() const { return !mayLeave && !mayEnd && !barriers.empty(); }
  };

  /// Returns whether a thread may get through `node`.
  bool scan(const Function &function, const Function::Node &node, Region *group,
            Stops &stops) const;
  Stops findStops(const Function &function, unsigned start,
                  function_ref<bool(const Function::Node &)> isJoin) const;

  const Module &module;
  DenseMap<const Function *, Stops> entries;
  /// The nodes that choose a path for each op with regions or successors.
  DenseMap<Operation *, SmallVector<const Function::Node *, 2>> choices;
};

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_CONVERGENCE_H
