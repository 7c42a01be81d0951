//===- BarrierEvidence.h - Branches that barriers show uniform --*- C++ -*-===//
//
// All threads reach each barrier that the author wrote. So they all take a way
// out of a branch, or none does, if every path along it meets a barrier that
// the other ways cannot lead to first:
//
//     scf.if %loaded {          uniform
//       gpu.barrier
//     }
//     scf.if %loaded {          not shown: %other may never hold
//       scf.if %other {
//         gpu.barrier
//       }
//     }
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_ANALYSIS_BARRIEREVIDENCE_H
#define SMEM_LIB_ANALYSIS_BARRIEREVIDENCE_H

#include "smem/Analysis/FunctionGraph.h"

namespace smem {

class BarrierEvidence {
public:
  explicit BarrierEvidence(const FunctionGraph &functions);

  /// Whether threads that reach `op` together stay together up to the node
  /// `join`. `op` has regions or successors.
  bool keepsTogether(const FlowGraph &graph, Operation *op,
                     unsigned join) const;

private:
  /// Where the paths from a node first come to an end.
  struct Outcome {
    SmallVector<unsigned, 2> barriers;
    /// Some path comes to the join, or returns.
    bool passes = false;
    /// Some path ends its thread.
    bool exits = false;

    bool synchronizes() const { return !barriers.empty() && !passes && !exits; }
  };

  Outcome follow(const FlowGraph &graph, unsigned start,
                 std::optional<unsigned> join) const;
  bool isUnanimous(const FlowGraph &graph, const Node &choice,
                   unsigned join) const;

  /// From the entry of each function that is called and is not recursive.
  DenseMap<Operation *, Outcome> callees;
};

} // namespace smem

#endif // SMEM_LIB_ANALYSIS_BARRIEREVIDENCE_H
