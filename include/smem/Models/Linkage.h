//===- Linkage.h - What functions reach through symbols ---------*- C++ -*-===//

#ifndef SMEM_MODELS_LINKAGE_H
#define SMEM_MODELS_LINKAGE_H

#include "smem/Models/Model.h"

namespace smem {

/// Visits the ops in `function`, apart from those of functions within it.
void walkOwnOps(const Model &model, Operation *function,
                function_ref<void(Operation *)> visit);

/// Visits the ops in `table`, apart from those of symbol tables within it.
void walkSymbolTable(Operation *table, function_ref<void(Operation *)> visit);

/// Whether `top`, or any op within it, `matches`.
bool containsOp(Operation *top, function_ref<bool(Operation *)> matches);

/// The text of `op` if it is inline assembly, and else nothing.
std::optional<StringRef> getInlineAssembly(Operation *op);
/// That, or the name of the LLVM intrinsic that `op` calls.
std::optional<StringRef> getAssemblyOrIntrinsic(Operation *op);

/// Unlike a call graph, this also follows functions whose address is taken, and
/// knows where control leaves the module. It holds while no symbol changes.
class Linkage {
public:
  struct Links {
    /// The functions with a body that it calls, or whose address it takes.
    SmallVector<Operation *, 2> functions;
    /// Its `memref.get_global`s and `llvm.mlir.addressof`s, with their globals.
    SmallVector<std::pair<Operation *, Operation *>, 0> globals;
    /// Its first call of code that is not in the module, apart from the
    /// vendors' libraries of mathematics.
    Operation *outsideCall = nullptr;
    bool hasAssembly = false;
  };

  explicit Linkage(Model &model) : model(model) {}

  /// Valid until the next query.
  const Links &get(Operation *function);

  /// `starts`, and then all functions that they may run.
  SmallVector<Operation *> getReached(ArrayRef<Operation *> starts);

  /// The function or global whose address is the result of `op`, if any.
  Operation *getAddressed(Operation *op);

private:
  Model &model;
  mlir::SymbolTableCollection symbols;
  DenseMap<Operation *, Links> links;
};

/// The names of the workgroup globals of `table` that code elsewhere may reach
/// in the same block as code here. Such a global must stay the object it is.
SmallVector<Attribute> findLinkedGlobals(Model &model, Operation *table);

} // namespace smem

#endif // SMEM_MODELS_LINKAGE_H
