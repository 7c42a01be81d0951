//===- Origins.h - Where a function's buffers come from and go --*- C++ -*-===//

#ifndef SMEM_LIB_HOST_ORIGINS_H
#define SMEM_LIB_HOST_ORIGINS_H

#include "smem/Analysis/LoneAnalysis.h"
#include "smem/Host/Host.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace smem::host {

/// Host code, in the default space. An `async.execute` accesses its buffers
/// from its start to the wait for it.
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
};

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

enum class Sort { Intermediate, Output, Heap };

struct Origin {
  mlir::memref::AllocOp alloc;
  Sort sort = Sort::Intermediate;
  /// For `Heap`, why.
  StringRef reason;
  /// It is on the heap only because an earlier instance is still needed, and no
  /// task uses it.
  bool isOnlyDoubled = false;
  bool isFreed = false;
  /// Only it and its views refer to it, and only until its block ends.
  bool staysInBlock = true;
};

/// Sorts the allocations of one function. What is none of them is an argument,
/// a constant, or comes from an op that we do not know.
class Origins {
public:
  static FailureOr<Origins> find(mlir::func::FuncOp function,
                                 bool managesOutputs);

  /// The allocations that `value` may refer to.
  SmallVector<const Origin *, 2> getAllocations(Value value) const;
  /// All the buffers that it may refer to, of whatever kind.
  size_t countBuffers(Value value) const;

  std::vector<Origin> allocations;
  llvm::BitVector writtenArguments;
  /// The `memref.dealloc` ops of buffers that do not stay on the heap.
  SmallVector<Operation *> spentFrees;

private:
  SmallVector<unsigned, 2> getBuffers(Value value) const;
  void sort(bool managesOutputs);
  void spreadHeap(bool managesOutputs);

  std::unique_ptr<Model> model;
  std::unique_ptr<LoneAnalysis> lone;
  /// For the analysis's buffers that are allocations.
  DenseMap<unsigned, unsigned> originOf;
};

/// Changes `function` so that more of its buffers can be managed.
LogicalResult makeManageable(mlir::func::FuncOp function,
                             const Options &options);

/// Gives `function` its slabs as arguments, and makes each of `buffers` a view.
void addSlab(mlir::func::FuncOp function, const Slab &slab,
             ArrayRef<mlir::memref::AllocOp> buffers, StringRef role);

} // namespace smem::host

#endif // SMEM_LIB_HOST_ORIGINS_H
