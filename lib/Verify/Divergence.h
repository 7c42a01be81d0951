//===- Divergence.h - Where threads may diverge -----------------*- C++ -*-===//

#ifndef SMEM_LIB_VERIFY_DIVERGENCE_H
#define SMEM_LIB_VERIFY_DIVERGENCE_H

#include "Convergence.h"

#include "mlir/IR/Dominance.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace smem::verify {

/// Identifies a divergent region: code in which different threads may be at
/// different places at once.
using DivergentRegion = const void *;

/// Propagates divergence from the values on which threads may differ, to the
/// code that depends on them, and into callees. It stops at a branch where the
/// author's barriers forbid it, unless it has come from the ids of threads.
class Divergence {
public:
  enum class Sources {
    All,
    /// The ids of threads, but not the data that is loaded with them.
    Ids,
  };

  explicit Divergence(const Module &module, Sources sources = Sources::All);

  bool isUniform(Value value) const { return !varying.contains(value); }
  /// The threads of a launch agree on each value from outside it.
  bool isUniformIn(const Function &function, Value value) const {
    return isUniform(value) ||
           threaded.lookup(value.getParentBlock()) != &function;
  }

  /// Whether threads may have come to `value`, a block argument or a result, by
  /// different jumps.
  bool isSyncDependent(Value value) const {
    return syncDependent.contains(value);
  }

  /// Null if all threads of the block, or of the group, run `block` together.
  DivergentRegion getRegion(Block *block) const;
  bool isDivergent(Block *block) const { return divergent.contains(block); }
  /// Whether threads may choose different successors or regions of `op`.
  bool isDivergent(Operation *op) const { return branches.contains(op); }

private:
  void seed(const Function &function);
  void seed(const Function &function, Operation *op);
  void seedRegions(const Function &function, Operation *op);

  void markVarying(Value value);
  void markSyncDependent(ValueRange values);
  void markBlock(Block *block, DivergentRegion cause);
  void markRegions(Operation *op, DivergentRegion cause);
  void markCallee(Operation *op);
  void markReturned(Operation *exit, std::optional<unsigned> index);
  void markExit(const Function &function);
  void markBranch(Operation *op);
  void markChoice(Operation *op, Value control);
  void markOwnValues(Operation *op, Value control);
  void markResults(Operation *op);
  Block *findJoin(Operation *branch);
  void markUntilJoin(Operation *branch);
  void markReachable(Operation *branch);

  void propagate(Value value);
  void propagate(mlir::OpOperand &use);
  void propagate(Block *block);

  const Module &module;
  Model &model;
  Sources sources;
  /// Both are made when they are first needed.
  std::unique_ptr<Convergence> convergence;
  std::unique_ptr<Divergence> ids;
  /// The blocks of the functions that several threads run.
  DenseMap<Block *, const Function *> threaded;
  DenseMap<Value, SmallVector<Value, 1>> flows;
  /// The calls of those functions, by callee.
  DenseMap<Operation *, SmallVector<Operation *, 1>> calls;
  mlir::PostDominanceInfo postDominance;

  DenseSet<Value> varying, syncDependent;
  DenseSet<Block *> divergent, neverReconverged;
  DenseSet<Operation *> branches;
  DenseSet<const Function *> exited;
  llvm::EquivalenceClasses<DivergentRegion> regions;
  SmallVector<Value> newValues;
  SmallVector<Block *> newBlocks;
};

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_DIVERGENCE_H
