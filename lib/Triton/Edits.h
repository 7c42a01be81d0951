//===- Edits.h - Write a plan into Triton's IR ------------------*- C++ -*-===//

#ifndef SMEM_LIB_TRITON_EDITS_H
#define SMEM_LIB_TRITON_EDITS_H

#include "WorkingCopy.h"

#include "smem/Analysis/Allocation.h"

namespace smem::triton {

/// Changes to a module, which are undone unless they are kept.
class Edits {
public:
  Edits(mlir::ModuleOp module, const ReplanOptions &options)
      : module(module), options(options) {}
  Edits(const Edits &) = delete;
  Edits &operator=(const Edits &) = delete;
  ~Edits();

  void set(Operation *op, StringRef name, Attribute value);
  void setI32(Operation *op, StringRef name, int64_t value);
  /// Takes over an op that has just been inserted.
  void add(Operation *op);

  /// Adds the barriers and fences that were planned on `copy`, and those that
  /// Triton's passes may then leave out.
  void synchronize(const WorkingCopy &copy, ArrayRef<Insertion> insertions);

  /// Fails, with a diagnostic, unless the verifier accepts the module. Counts
  /// the barriers and fences in `outcome`.
  LogicalResult keep(Outcome &outcome);

private:
  void insert(Operation *before, Sync kind);

  mlir::ModuleOp module;
  const ReplanOptions &options;
  SmallVector<std::pair<Operation *, mlir::DictionaryAttr>> earlier;
  SmallVector<Operation *> added;
  unsigned barriers = 0;
  unsigned fences = 0;
};

} // namespace smem::triton

#endif // SMEM_LIB_TRITON_EDITS_H
