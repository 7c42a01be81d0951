//===- Uniformity.h - Where the threads of a block diverge ------*- C++ -*-===//
//
// A value is *uniform* if all threads of the block agree on it, and a block is
// uniform if they all run it together. In a concurrent region, both are about
// the region's group of threads.
//
// This is a sparse, forward analysis over the whole module.
// Lattice: uniform < divergent, for each value, branch and block. Join: the
// higher. Transfer: a divergent operand makes the results of its op divergent,
// or else the branch that it controls. That makes each block divergent up to
// where the threads reconverge, and all functions called from there. Whatever a
// divergent block makes or passes on is divergent too, which covers the values
// that threads bring to a join, or out of a loop at different iterations.
//
//     %n = gpu.block_dim x          uniform
//     %t = gpu.thread_id x          divergent, by the model
//     %c = arith.cmpi ult, %t, %n   divergent
//     scf.if %c {                   a divergent branch
//       memref.store ...            in a divergent region
//     }
//     gpu.barrier                   uniform again
//
// A branch on a value from memory stays uniform if the author's barriers show
// that it is. A second run, from the thread ids alone, tells those values.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_ANALYSIS_UNIFORMITY_H
#define SMEM_ANALYSIS_UNIFORMITY_H

#include "smem/Analysis/FunctionGraph.h"
#include "smem/Analysis/WaitingThreads.h"

namespace smem {

class UniformityInfo {
public:
  UniformityInfo(Model &model, const FunctionGraph &functions);

  bool isUniform(Value value) const { return !varying.contains(value); }
  bool isUniform(Block *block) const {
    return !divergentBlocks.contains(block);
  }
  /// Whether threads that reach a terminator or an op with regions go on
  /// together.
  bool isUniformBranch(Operation *op) const {
    return !divergentBranches.contains(op);
  }
  const WaitingThreads &getWaitingThreads(const FlowGraph &graph) const {
    static const WaitingThreads none;
    auto found = waiting.find(&graph);
    return found == waiting.end() ? none : found->second;
  }

private:
  friend class UniformitySolver;
  UniformityInfo() = default;

  DenseSet<Value> varying;
  DenseSet<Block *> divergentBlocks;
  DenseSet<Operation *> divergentBranches;
  DenseMap<const FlowGraph *, WaitingThreads> waiting;
};

/// The connected parts of a function in which threads have diverged, or may
/// still be waiting. Threads may be anywhere in such a region at the same
/// moment, so it counts as one instant of *time* and has no place for a
/// barrier. It starts after a Branch node, at an entry, or with the function.
class DivergentRegions {
public:
  DivergentRegions(const FlowGraph &graph, const UniformityInfo &uniformity);

  bool contains(unsigned node) const { return isDivergent[node]; }
  /// Whether the node starts a region, and all threads reach it together.
  bool isEntry(unsigned node) const { return entries.contains(node); }
  /// Rises with the node's number, but is the same throughout a region.
  unsigned getTime(unsigned node) const { return times[node]; }
  unsigned getEndTime() const { return endTime; }

  /// Takes the regions at these times for uniform code. That serves estimates,
  /// and never a plan.
  void dissolve(const DenseSet<unsigned> &regions);

private:
  std::vector<bool> isDivergent;
  DenseSet<unsigned> entries;
  std::vector<unsigned> times;
  unsigned endTime = 0;
};

} // namespace smem

#endif // SMEM_ANALYSIS_UNIFORMITY_H
