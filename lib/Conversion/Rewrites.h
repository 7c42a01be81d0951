//===- Rewrites.h - The changes that lowering makes, in order ---*- C++ -*-===//

#ifndef SMEM_LIB_CONVERSION_REWRITES_H
#define SMEM_LIB_CONVERSION_REWRITES_H

#include "Arena.h"
#include "smem/Analysis/Hazards.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace smem {

/// A caller in another module passes no frame, and the plan knows nothing of
/// it. So a public callee that lowering changes becomes private, under a new
/// name. Where stock MLIR can lower it as it was, an unplanned copy keeps the
/// old one. Comes before any buffer is replaced. Returns the globals that the
/// copies use.
DenseSet<Operation *> separateExports(const ModuleAnalysis &module,
                                      const Arenas &arenas,
                                      mlir::SymbolTableCollection &symbols);

/// Fails for anything in the function that `replaceBuffers` could not do.
LogicalResult checkReplaceable(const FunctionAnalysis &analysis);

/// Replaces the buffers of one function by views. A callee gets an argument for
/// each part of its frame, and then one for each buffer that a root places.
/// Returns those parameters.
SmallVector<mlir::BlockArgument> replaceBuffers(const ModuleAnalysis &module,
                                                const Function &function,
                                                ArrayRef<Extent> extents,
                                                const Partitions &partitions,
                                                Arenas &arenas);

/// Removes each of `parameters` for which all calls pass the same bytes of a
/// global, and has the callee name that global, so that LLVM knows it without
/// inlining. The parameters are those that `replaceBuffers` has added, callees
/// first. The globals of the roots in `needOrder` stay with those roots.
void propagateConstantArguments(Model &model, Operation *top,
                                ArrayRef<mlir::BlockArgument> parameters,
                                const DenseSet<Operation *> &needOrder);

/// Turns each `smem.concurrent` into branches on the linear thread id, and the
/// barriers in it into named ones.
class GroupLowering {
public:
  /// Gives each group its barrier. Changes no IR.
  static FailureOr<GroupLowering> prepare(const ModuleAnalysis &module,
                                          Linkage &linkage);

  /// The ops, and the barriers in them, must still be there.
  void apply() const;

private:
  struct Group {
    int64_t barrier = 0;
    int64_t threads = 0;
    /// The barriers that were there before any op was lowered.
    llvm::SetVector<Operation *> ops;
  };
  friend class BarrierNumbering;

  SmallVector<Operation *> ops;
  llvm::MapVector<Region *, Group> groups;
};

/// Removes from lowered code what tells LLVM that two views of an arena are
/// separate objects: `memref.distinct_objects`, `llvm.noalias`, alias scopes
/// and type tags. `planned` has the functions that a plan is about, callers
/// first, and `hasEscapes` says whether any of them lets the address of a
/// buffer escape. Each buffer of the kernels in `unshared` has become a global
/// of its own, so their promises still hold.
void dropAliasingPromises(Model &model, Operation *top,
                          const llvm::SetVector<Operation *> &planned,
                          const DenseSet<Operation *> &unshared,
                          bool hasEscapes);

/// Keeps LLVM from copying into branches a barrier that the threads of a plan
/// may run.
void markConvergent(Model &model, ArrayRef<Operation *> planned);

} // namespace smem

#endif // SMEM_LIB_CONVERSION_REWRITES_H
