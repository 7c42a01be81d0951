//===- WorkingCopy.h - Triton's IR with nothing left unsaid -----*- C++ -*-===//

#ifndef SMEM_LIB_TRITON_WORKINGCOPY_H
#define SMEM_LIB_TRITON_WORKINGCOPY_H

#include "smem/Triton/Replan.h"

namespace smem::triton {

/// A copy of a module in which the buffers and barriers that only Triton's
/// lowering makes are ops, and in which each buffer has a size, an alignment
/// and `smem.triton_offset`. For one thing,
///
///     warp_specialize(%a) {default} {partitions {^(%x): ...}}
///
/// becomes
///
///     scratch; barrier; groups {default} {... with %a for %x}; barrier
struct WorkingCopy {
  /// Fails with a diagnostic if `source` is malformed.
  static FailureOr<WorkingCopy> create(mlir::ModuleOp source);

  /// The ops of the source before which an op goes in order to run just before
  /// `op`.
  SmallVector<Operation *, 1> getPlacesBefore(Operation *op) const;

  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// For each op here, the op of the source that it stands for or before.
  DenseMap<Operation *, Operation *> sources;
  /// The ops here whose buffers the source records, in the order of the text.
  SmallVector<Operation *> buffers;
  /// The `tmem_alloc`s, likewise. None before Triton has placed them.
  SmallVector<Operation *> tensorBuffers;
  /// `ttg.shared` and `ttg.tensor_memory_size`.
  int64_t bytes = 0;
  int64_t columns = 0;
  /// Otherwise the placement of that memory is Triton's own.
  bool isReplanned = false;
  bool isTensorMemoryReplanned = false;
  /// If not, the copy cannot be analysed, and an obstacle says so.
  bool hasSizes = true;
  /// What keeps the whole module as it is.
  std::vector<Reason> obstacles;
};

/// Also fails, with a diagnostic, if the size of a buffer is missing.
FailureOr<WorkingCopy> copyWithSizes(mlir::ModuleOp module);

} // namespace smem::triton

#endif // SMEM_LIB_TRITON_WORKINGCOPY_H
