//===- Checks.cpp - Tasks and assertions, for the runtime -----------------===//

#include "Static/CompiledModel.h"

#include "smem/Analysis/Description.h"

#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/RuntimeVerifiableOpInterface.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace smem;
using namespace smem::execution;

void execution::runTasksInOrder(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  auto unwrap = [&](ValueRange values) {
    for (Value value : values) {
      if (auto wrapper = dyn_cast<async::ValueType>(value.getType()))
        value.setType(wrapper.getValueType());
      else if (isa<async::TokenType, async::GroupType>(value.getType()))
        value.setType(rewriter.getIndexType());
    }
  };
  SmallVector<Operation *> ops;
  module.walk([&](Block *block) {
    unwrap(block->getArguments());
    for (Operation &op : *block) {
      unwrap(op.getResults());
      if (isa<async::AddToGroupOp, async::AwaitAllOp, async::AwaitOp,
              async::CreateGroupOp, async::ExecuteOp>(op))
        ops.push_back(&op);
    }
  });
  for (Operation *op : ops) {
    rewriter.setInsertionPoint(op);
    SmallVector<Value> results = {
        arith::ConstantIndexOp::create(rewriter, op->getLoc(), 0)};
    if (isa<async::AwaitOp>(op))
      results = op->getOperands();
    if (isa<async::ExecuteOp>(op)) {
      Block *body = &op->getRegion(0).front();
      Operation *end = body->getTerminator();
      rewriter.inlineBlockBefore(
          body, op, op->getOperands().take_back(body->getNumArguments()));
      llvm::append_range(results, end->getOperands());
      end->erase();
    }
    rewriter.replaceOp(op, ArrayRef(results).take_front(op->getNumResults()));
  }
}

static bool hasDynamicShape(Operation *op) {
  return llvm::any_of(
      llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()),
      [](Type type) {
        auto memref = dyn_cast<MemRefType>(type);
        return memref && !memref.hasStaticShape();
      });
}

void execution::addShapeChecks(ModuleOp module) {
  SmallVector<RuntimeVerifiableOpInterface> ops;
  module.walk([&](RuntimeVerifiableOpInterface op) {
    if (isa<linalg::LinalgOp, memref::CastOp, memref::CopyOp,
            memref::ExpandShapeOp, memref::SubViewOp>(*op) &&
        hasDynamicShape(op))
      ops.push_back(op);
  });
  for (RuntimeVerifiableOpInterface op : ops) {
    OpBuilder builder(op);
    op.generateRuntimeVerification(
        builder, op->getLoc(), [](Operation *at, StringRef what) {
          return llvm::formatv("the shapes do not suit '{0}': {1}",
                               at->getName().getStringRef(), what)
              .str();
        });
  }
}

void execution::replaceAssertions(ModuleOp module, CompiledModel &model) {
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(module.getLoc(), module.getBody());
  auto fail =
      func::FuncOp::create(builder, hooks::kFail,
                           builder.getFunctionType(builder.getIndexType(), {}));
  fail.setPrivate();
  module.walk([&](cf::AssertOp check) {
    builder.setInsertionPoint(check);
    auto branch =
        scf::IfOp::create(builder, check.getArg(), /*withElseRegion=*/true);
    builder.setInsertionPointToStart(branch.elseBlock());
    Value number = arith::ConstantIndexOp::create(
        builder, static_cast<int64_t>(model.messages.size()));
    func::CallOp::create(builder, fail, number);
    report::Location place = describeLocation(check.getLoc());
    model.messages.push_back(
        (place.empty() ? ""
                       : llvm::formatv("{0}:{1}:{2}: ", place[0].file,
                                       place[0].line, place[0].column)
                             .str()) +
        check.getMsg().str());
    check.erase();
  });
}
