//===- TritonModel.h - What Triton's IR means for buffers -------*- C++ -*-===//

#ifndef SMEM_LIB_TRITON_TRITONMODEL_H
#define SMEM_LIB_TRITON_TRITONMODEL_H

#include "Queues.h"

#include "smem/Models/Model.h"

namespace smem::triton {

/// The model of a `WorkingCopy`. A descriptor of tensor memory is a reference
/// too, but one that leads to no site.
class TritonModel final : public Model {
public:
  explicit TritonModel(Operation *module);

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
  const Queues &getQueues() const { return *queues; }

private:
  bool amd;
  DenseMap<Attribute, Operation *> functions;
  DenseMap<Value, Value> roots;
  std::unique_ptr<Queues> queues;
};

/// The jumps of a well-formed `cf.br` or `cf.cond_br`, and else none.
SmallVector<Jump, 2> getBranchJumps(Operation *op);

} // namespace smem::triton

#endif // SMEM_LIB_TRITON_TRITONMODEL_H
