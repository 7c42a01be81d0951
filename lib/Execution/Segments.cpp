//===- Segments.cpp - Divide a long function for LLVM ---------------------===//
//
// Each run-time check is a branch, and LLVM's time grows faster than the number
// of branches in a function. With dynamic shapes there are several for each op.
//
//===----------------------------------------------------------------------===//

#include "CheckBuilder.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace smem;
using namespace smem::execution;

/// Replaces `ops`, which follow each other, by a call of a new function.
static void outlineSegment(ArrayRef<Operation *> ops, SymbolTable &symbols) {
  Location loc = ops.front()->getLoc();
  OpBuilder caller(ops.back()->getNextNode());
  auto function =
      func::FuncOp::create(loc, kOpPrefix, caller.getFunctionType({}, {}));
  function.setPrivate();
  symbols.insert(function);
  Block *body = function.addEntryBlock();
  for (Operation *op : ops)
    op->moveBefore(body, body->end());
  auto isOutside = [&](OpOperand &use) {
    return !function->isAncestor(use.getOwner());
  };

  llvm::SetVector<Value> inputs;
  function.walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (!function.getBody().isAncestor(operand.getParentRegion()))
        inputs.insert(operand);
  });
  SmallVector<Value> arguments, results;
  for (Value input : inputs) {
    Value inner;
    if (matchPattern(input, m_Constant())) {
      inner = OpBuilder::atBlockBegin(body)
                  .clone(*input.getDefiningOp())
                  ->getResult(0);
    } else {
      inner = body->addArgument(input.getType(), loc);
      arguments.push_back(input);
    }
    input.replaceUsesWithIf(inner, std::not_fn(isOutside));
  }
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUses(), isOutside))
        results.push_back(result);
  auto end = OpBuilder::atBlockEnd(body);
  func::ReturnOp::create(end, loc, results);
  function.setType(end.getFunctionType(body->getArgumentTypes(),
                                       ValueRange(results).getTypes()));
  auto call = func::CallOp::create(caller, loc, function, arguments);
  for (auto [inner, outer] : llvm::zip(results, call.getResults()))
    inner.replaceUsesWithIf(outer, isOutside);
}

void execution::divideIntoSegments(func::FuncOp entry) {
  constexpr int kChecksInSegment = 128;
  SymbolTable symbols(entry->getParentOp());
  for (Block &block : entry) {
    SmallVector<Operation *> segment;
    int checks = 0;
    for (Operation &op :
         llvm::make_early_inc_range(block.without_terminator())) {
      // A buffer on the stack would end with the segment.
      if (isa<memref::AllocaOp>(op)) {
        segment.clear();
        checks = 0;
      } else if (!op.hasTrait<OpTrait::ConstantLike>()) {
        segment.push_back(&op);
        checks += isa<cf::AssertOp>(op);
      }
      if (checks == kChecksInSegment) {
        outlineSegment(std::exchange(segment, {}), symbols);
        checks = 0;
      }
    }
  }
}
