//===- TritonModel.h - What Triton's IR means for buffers -------*- C++ -*-===//

#ifndef SMEM_LIB_TRITON_TRITONMODEL_H
#define SMEM_LIB_TRITON_TRITONMODEL_H

#include "Queues.h"
#include "TensorMemory.h"
#include "WorkingCopy.h"

#include "smem/Models/Model.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/MapVector.h"

namespace smem::triton {

/// What a model of tensor memory looks at.
struct TensorView {
  /// Only the buffers that reach into this half are sites.
  solver::Half half = solver::Half::Both;
  /// Loads and stores end at once, as if a wait followed each.
  bool presumesWaits = false;
};

/// The model of a `WorkingCopy`, for shared memory or else for tensor memory. A
/// descriptor of the other is a reference too, but one that leads to no site.
class TritonModel final : public Model {
public:
  explicit TritonModel(Operation *module,
                       std::optional<TensorView> view = std::nullopt);

  bool isReference(Type type) const override { return isMemDesc(type); }
  LogicalResult getSites(Operation *op, SmallVectorImpl<Site> &sites) override;
  OpEffects getEffects(Operation *op) override;

  /// Whether `op` takes descriptors, and we do not know what it does to them.
  bool hasUnknownEffects(Operation *op);

  // Layouts are opaque, so no access is known by its bytes.
  std::optional<Footprint> getFootprint(Operation *, Value) override {
    return std::nullopt;
  }
  std::optional<Footprint> getViewFootprint(Value, Operation *) override {
    return std::nullopt;
  }

  bool isFunction(Operation *op) const override;
  bool isKernel(Operation *function) const override;
  ValueRange getParameters(Operation *function) const override;
  std::optional<Call> getCall(Operation *op) override;

  RegionFlow getRegionFlow(Operation *op) const override;
  SmallVector<Jump, 2> getEntries(Operation *op) const override;
  SmallVector<Jump, 2> getExits(Block &block) const override;
  SmallVector<Value> getControlOperands(Operation *op) const override;

  bool hasThreads(Operation *) const override { return true; }
  Uniformity getUniformity(Operation *op) override;
  bool isUniformArgument(mlir::BlockArgument) const override { return true; }

  /// The one allocation that `view` can refer to, if there is just one.
  Value getRoot(Value view);
  bool isAmd() const { return amd; }

  /// From 3.9 on, Triton puts the waits for loads and stores of tensor memory
  /// into the IR. Before that, the lowering of each op waits for it.
  bool hasTensorWaits() const { return tensorWaits; }
  bool followsTensorWaits() const {
    return tensorWaits && view && !view->presumesWaits;
  }
  /// The allocations that an operand of one multiply and its accumulator may
  /// refer to. Those of 64 lanes must be in the same half.
  std::vector<std::pair<Operation *, Operation *>> findTies();
  /// What keeps the tensor memory of `copy` as it is.
  std::optional<Reason> findTensorObstacle(const WorkingCopy &copy);

  const Queues &getQueues() const { return *queues; }

private:
  void addTensorSite(Operation *op, SmallVectorImpl<Site> &sites);

  Operation *module;
  std::optional<TensorView> view;
  bool amd;
  bool tensorWaits;
  /// Numbers for the `tmem_alloc`s, and the classes of those that are tied.
  llvm::MapVector<Operation *, unsigned> tensorNumbers;
  llvm::IntEqClasses tied;
  DenseMap<Attribute, Operation *> functions;
  DenseMap<Value, Value> roots;
  std::unique_ptr<Queues> queues;
};

/// The jumps of a well-formed `cf.br` or `cf.cond_br`, and else none.
SmallVector<Jump, 2> getBranchJumps(Operation *op);

} // namespace smem::triton

#endif // SMEM_LIB_TRITON_TRITONMODEL_H
