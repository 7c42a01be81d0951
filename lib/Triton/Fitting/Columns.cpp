//===- Columns.cpp - Changes that save tensor memory ----------------------===//

#include "../TensorMemory.h"

#include "smem/Triton/Fitting.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

bool triton::forbidAccumulatorSlots(ModuleOp module) {
  constexpr llvm::StringLiteral kOneSlotAttr = "tt.disallow_acc_multi_buffer";
  bool hasChanged = false;
  module.walk([&](Operation *op) {
    if (isNamed(op, "scf.for") && !op->hasAttr(kOneSlotAttr)) {
      op->setDiscardableAttr(kOneSlotAttr, UnitAttr::get(op->getContext()));
      hasChanged = true;
    }
  });
  return hasChanged;
}

std::vector<LeftOperand> triton::findLeftOperands(ModuleOp module) {
  std::vector<LeftOperand> operands;
  module.walk([&](Operation *op) {
    if (!getAccumulation(op))
      return;
    Value left = op->getOperand(0);
    Operation *source = left.getDefiningOp();
    operands.push_back({op, source ? nameContents(source) : "",
                        getDataBytes(left.getType()),
                        isInTensorMemory(left.getType())});
  });
  return operands;
}

static constexpr llvm::StringLiteral kHidesAttr = "smem.hides_operand";

/// The pass takes only operands that come straight from a `local_alloc`, and it
/// folds any view that changes nothing.
void triton::hideLeftOperand(Operation *multiply) {
  OpBuilder builder(multiply);
  Value left = multiply->getOperand(0);
  OperationState state(multiply->getLoc(), "scf.execute_region", ValueRange(),
                       left.getType());
  state.addAttribute(kHidesAttr, builder.getUnitAttr());
  Block &body = state.addRegion()->emplaceBlock();
  multiply->setOperand(0, builder.create(state)->getResult(0));
  builder.setInsertionPointToEnd(&body);
  createOp(builder, multiply->getLoc(), "scf.yield", left, {});
}

void triton::revealLeftOperands(ModuleOp module) {
  module.walk([&](Operation *op) {
    if (!op->hasAttr(kHidesAttr))
      return;
    op->replaceAllUsesWith(op->getRegion(0).front().back().getOperands());
    op->erase();
  });
}
