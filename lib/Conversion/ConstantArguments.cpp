//===- ConstantArguments.cpp - Let callees name their globals -------------===//

#include "Rewrites.h"

#include "smem/Dialect/Assert.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace smem;

namespace {

/// A byte of a global.
struct GlobalByte {
  memref::GetGlobalOp use;
  int64_t offset = 0;
};

class ArgumentPropagator {
public:
  ArgumentPropagator(Model &model, Operation *top,
                     const DenseSet<Operation *> &needOrder)
      : model(model), needOrder(needOrder) {
    top->walk([&](Operation *op) {
      if (std::optional<Call> call = model.getCall(op))
        calls[call->callee].push_back(op);
    });
  }

  void propagate(BlockArgument parameter) {
    std::optional<GlobalByte> start = findCommonStart(parameter);
    if (!start)
      return;
    auto builder = OpBuilder::atBlockBegin(parameter.getOwner());
    Location loc = parameter.getLoc();
    Value global = builder.clone(*start->use)->getResult(0);
    Value offset = arith::ConstantIndexOp::create(builder, loc, start->offset);
    parameter.replaceAllUsesWith(
        createView(builder, loc, cast<MemRefType>(parameter.getType()), global,
                   offset, {}));
    erase(parameter);
  }

private:
  void erase(BlockArgument parameter) {
    Operation *callee = parameter.getOwner()->getParentOp();
    unsigned index = parameter.getArgNumber();
    for (Operation *op : calls[callee]) {
      auto call = cast<CallOpInterface>(op);
      call.getArgOperandsMutable().erase(index);
      if (ArrayAttr known = call.getArgAttrsAttr();
          known && index < known.size()) {
        SmallVector<Attribute> kept(known.getValue());
        kept.erase(kept.begin() + index);
        call.setArgAttrsAttr(ArrayAttr::get(op->getContext(), kept));
      }
    }
    LogicalResult erased =
        cast<FunctionOpInterface>(callee).eraseArgument(index);
    SMEM_ASSERT(succeeded(erased), "the function had this type before");
  }

  static std::optional<GlobalByte> findStart(Value bytes) {
    int64_t offset = 0;
    while (auto view = bytes.getDefiningOp<memref::ViewOp>()) {
      std::optional<int64_t> shift = getConstantIntValue(view.getByteShift());
      if (!shift)
        return std::nullopt;
      offset += *shift;
      bytes = view.getSource();
    }
    if (auto use = bytes.getDefiningOp<memref::GetGlobalOp>())
      return GlobalByte{use, offset};
    return std::nullopt;
  }

  /// A dynamic arena is one object, so its name would tell LLVM nothing. PTX
  /// declares a global that two functions name apart from the others.
  bool mayName(Operation *callee, memref::GetGlobalOp use) const {
    return use.getType().getNumElements() != 0 &&
           !needOrder.contains(model.getFunctionOf(use)) &&
           SymbolTable::getNearestSymbolTable(use) == callee->getParentOp();
  }

  std::optional<GlobalByte> findCommonStart(BlockArgument parameter) {
    Operation *callee = parameter.getOwner()->getParentOp();
    std::optional<GlobalByte> common;
    for (Operation *call : calls[callee]) {
      ValueRange arguments = cast<CallOpInterface>(call).getArgOperands();
      std::optional<GlobalByte> own =
          findStart(arguments[parameter.getArgNumber()]);
      if (!own || !mayName(callee, own->use) ||
          (common && (common->use.getName() != own->use.getName() ||
                      common->offset != own->offset)))
        return std::nullopt;
      common = own;
    }
    return common;
  }

  Model &model;
  const DenseSet<Operation *> &needOrder;
  DenseMap<Operation *, SmallVector<Operation *, 1>> calls;
};

} // namespace

void smem::propagateConstantArguments(Model &model, Operation *top,
                                      ArrayRef<BlockArgument> parameters,
                                      const DenseSet<Operation *> &needOrder) {
  ArgumentPropagator propagator(model, top, needOrder);
  for (BlockArgument parameter : llvm::reverse(parameters))
    propagator.propagate(parameter);
}
