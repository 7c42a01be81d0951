//===- Origins.h - Where a function's buffers come from and go --*- C++ -*-===//

#ifndef SMEM_LIB_HOST_ORIGINS_H
#define SMEM_LIB_HOST_ORIGINS_H

#include "smem/Analysis/ModuleAnalysis.h"
#include "smem/Host/Host.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/MapVector.h"

namespace smem::host {

/// Host code, in the default space. An `async.execute` accesses its buffers
/// from its start to the wait for it. Code that we cannot see accesses those
/// that it is given until they are freed.
class HostModel : public Model {
public:
  explicit HostModel(mlir::MLIRContext *context);

  OpEffects getEffects(Operation *op) override;
  RegionFlow getRegionFlow(Operation *op) const override;
  std::optional<Call> getCall(Operation *) override { return std::nullopt; }

protected:
  /// Whether a buffer that a region of `async.execute` makes is among those
  /// that the op accesses.
  virtual bool lastsThroughTask(Value) const { return false; }
  /// Null if it is no `func.func`.
  mlir::func::FuncOp getCallee(mlir::func::CallOp call);

private:
  OpEffects getCallEffects(mlir::func::CallOp call);

  mlir::SymbolTableCollection callees;
};

/// As `stripViews`, but it stops at the other results of a view-like op.
Value getViewRoot(Value value);

/// The names of functions that are called and not inlined, and that only borrow
/// their arguments: they neither keep nor free one. Each of their results is
/// part of an argument, or of an allocation that the caller then owns.
using Borrowers = DenseSet<StringRef>;
FailureOr<Borrowers> findBorrowers(mlir::ModuleOp module);

/// The tokens of the `async.execute` ops that are done once `op` is.
SmallVector<Value> getAwaitedTokens(Operation *op);

/// A task starts before its token exists, so while this lives, a value just
/// before each task stands for it.
class TaskKeys {
public:
  explicit TaskKeys(Operation *function);
  TaskKeys(const TaskKeys &) = delete;
  ~TaskKeys();

private:
  SmallVector<Operation *> keys;
};

enum class Category { Intermediate, Output, Heap };

struct Origin {
  mlir::memref::AllocOp alloc;
  Category category = Category::Intermediate;
  /// For `Heap`, why.
  StringRef reason;
  /// It is on the heap only because an earlier instance is still needed, and no
  /// task uses it.
  bool isOnlyDoubled = false;
  /// It is made in a loop.
  bool isRepeated = false;
  bool isFreed = false;
};

/// An allocation, or a result of a borrower, that nothing frees, and that is of
/// no use once no value refers to it.
struct Unfreed {
  Value value;
  /// The function's body, or the nearest region that may run beside other code.
  Region *scope;
  /// The phis that may hold an earlier instance where the next is made. Nothing
  /// else can, apart from their views.
  SmallVector<Value, 2> phis;
  bool isRepeated = false;
  /// Only it and its views refer to it, and only until its block ends.
  bool staysInBlock = false;
};

/// Classifies the allocations of one function. Any other buffer is an argument,
/// a constant, or comes from an op that we do not know.
class Origins {
public:
  static FailureOr<Origins> find(mlir::func::FuncOp function,
                                 const Borrowers &borrowers,
                                 bool managesOutputs = false);

  /// The allocations that `value` may refer to.
  SmallVector<const Origin *, 2> getAllocations(Value value) const;
  /// All the buffers that it may refer to, of whatever kind.
  SmallVector<unsigned, 2> getBuffers(Value value) const;

  /// Whether the function is as `Borrowers` says, if those that it calls are.
  bool onlyBorrows() const;
  std::vector<ArgumentUse> getArgumentUses() const;

  std::vector<Origin> allocations;
  llvm::MapVector<Value, Unfreed> unfreed;
  /// The `memref.dealloc` ops of buffers that do not stay on the heap.
  SmallVector<Operation *> deadFrees;

private:
  void classify(bool managesOutputs);
  void spreadHeap(bool managesOutputs);
  void findUnfreed(const Borrowers &borrowers);

  std::unique_ptr<Model> model;
  std::unique_ptr<ModuleAnalysis> module;
  Operation *function = nullptr;
  /// For the analysis's buffers that are allocations.
  DenseMap<unsigned, unsigned> originOf;
};

/// Changes `function` so that more of its buffers can be managed.
LogicalResult makeManageable(mlir::func::FuncOp function,
                             const Borrowers &borrowers,
                             const Options &options);

/// Adds a `memref.dealloc` that stock MLIR can lower, whatever the space.
void addFree(OpBuilder builder, Location loc, Value buffer);

/// Frees each instance of `buffer`, unless it is returned. The analyses cannot
/// follow the code that this may add, so it comes after them.
void deallocate(const Unfreed &buffer);
LogicalResult deallocateAll(mlir::func::FuncOp function,
                            const Borrowers &borrowers);

/// Gives `function` its slabs as arguments, and makes each of `buffers` a view.
void addSlab(mlir::func::FuncOp function, const Slab &slab,
             ArrayRef<mlir::memref::AllocOp> buffers, StringRef role);

} // namespace smem::host

#endif // SMEM_LIB_HOST_ORIGINS_H
