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

static std::string describeMisfit(Operation *op, StringRef what) {
  return llvm::formatv("the shapes do not suit '{0}': {1}",
                       op->getName().getStringRef(), what);
}

static void require(ImplicitLocOpBuilder &builder, arith::CmpIPredicate how,
                    Value a, Value b, StringRef message) {
  cf::AssertOp::create(builder, builder.createOrFold<arith::CmpIOp>(how, a, b),
                       message);
}

/// Upstream checks nothing if a loop has no trips.
static void checkLoopSizes(linalg::LinalgOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  SmallVector<Value> sizes(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (auto [dim, index] : llvm::enumerate(map.getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop || !isa<MemRefType>(operand.get().getType()))
        continue;
      Value size = builder.createOrFold<memref::DimOp>(operand.get(), dim);
      if (Value earlier = std::exchange(sizes[loop.getPosition()], size))
        require(builder, arith::CmpIPredicate::eq, earlier, size,
                describeMisfit(op, "two operands differ in a dimension"));
    }
  }
}

static void checkElementCount(memref::ReshapeOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op->getNextNode());
  auto count = [&](Value memref) {
    Value product = arith::ConstantIndexOp::create(builder, 1);
    for (int64_t dim : llvm::seq(cast<MemRefType>(memref.getType()).getRank()))
      product = arith::MulIOp::create(
          builder, product, builder.createOrFold<memref::DimOp>(memref, dim));
    return product;
  };
  require(builder, arith::CmpIPredicate::eq, count(op.getSource()),
          count(op.getResult()),
          describeMisfit(op, "the numbers of elements differ"));
}

static void checkSigns(Operation *op, ValueRange sizes) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  for (Value size : sizes)
    require(builder, arith::CmpIPredicate::sge, size,
            arith::ConstantIndexOp::create(builder, 0),
            "a buffer has a negative size");
}

void execution::addShapeChecks(ModuleOp module) {
  module.walk([](memref::AllocOp op) { checkSigns(op, op.getDynamicSizes()); });
  module.walk([](memref::ViewOp op) { checkSigns(op, op.getSizes()); });
  module.walk([](memref::ReshapeOp op) {
    if (isa<MemRefType>(op.getSource().getType()) &&
        isa<MemRefType>(op.getResult().getType()))
      checkElementCount(op);
  });
  SmallVector<RuntimeVerifiableOpInterface> ops;
  module.walk([&](RuntimeVerifiableOpInterface op) {
    if (isa<linalg::LinalgOp, memref::CastOp, memref::CopyOp,
            memref::ExpandShapeOp, memref::SubViewOp>(*op) &&
        hasDynamicShape(op))
      ops.push_back(op);
  });
  for (RuntimeVerifiableOpInterface op : ops) {
    OpBuilder builder(op);
    op.generateRuntimeVerification(builder, op->getLoc(), describeMisfit);
    if (auto structured = dyn_cast<linalg::LinalgOp>(*op))
      checkLoopSizes(structured);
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
