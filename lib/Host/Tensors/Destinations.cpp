//===- Destinations.cpp - Choose the tensor that each op writes -----------===//
//
// These only name destinations. Bufferization still proves each write safe, and
// makes a copy where it is not.
//
//===----------------------------------------------------------------------===//

#include "Rewrites.h"

#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace smem;
using namespace smem::host;

static bool isStaticEmpty(Operation *op) {
  return isa_and_present<tensor::EmptyOp>(op) && op->getNumOperands() == 0;
}

//===--- Fills ------------------------------------------------------------===//

static bool isCheapToRepeat(Operation *op) {
  if (!isParallel(op))
    return isStaticEmpty(op);
  auto fill = cast<linalg::LinalgOp>(op);
  return fill.getBlock()->without_terminator().empty() &&
         isStaticEmpty(fill.getDpsInits()[0].getDefiningOp()) &&
         llvm::all_of(fill.getDpsInputs(), [](Value input) {
           return !isa<TensorType>(input.getType()) ||
                  matchPattern(input, m_Constant());
         });
}

void host::rematerializeFills(ModuleOp module) {
  // Backwards, so that each new fill gets its own empty tensor too.
  SmallVector<Operation *> ops = collect<Operation *>(module);
  for (Operation *op : llvm::reverse(ops)) {
    if (!isCheapToRepeat(op))
      continue;
    for (OpOperand &use : llvm::make_early_inc_range(op->getUses())) {
      // A user in a loop might need it in each iteration.
      Operation *user = op->getBlock()->findAncestorOpInBlock(*use.getOwner());
      if (user == use.getOwner())
        use.set(OpBuilder(user).clone(*op)->getResult(0));
    }
    if (op->use_empty())
      op->erase();
  }
}

//===--- In place ---------------------------------------------------------===//

static bool isView(Operation *op) {
  return isa_and_present<tensor::CollapseShapeOp, tensor::ExpandShapeOp,
                         tensor::ExtractSliceOp>(op);
}

/// Whether `tensor`, or a view of it, has a use that `accepts`.
static bool hasUse(Value tensor, function_ref<bool(OpOperand &)> accepts) {
  return llvm::any_of(tensor.getUses(), [&](OpOperand &use) {
    return isView(use.getOwner())
               ? hasUse(use.getOwner()->getResult(0), accepts)
               : accepts(use);
  });
}

/// The op that made `input`, if the user of `input` may write over it.
static Operation *findOverwritable(OpOperand &input) {
  auto op = cast<linalg::LinalgOp>(input.getOwner());
  Operation *producer = input.get().getDefiningOp();
  while (
      isa_and_present<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(producer))
    producer = producer->getOperand(0).getDefiningOp();
  if (input.get().getType() != op->getResultTypes()[0] ||
      !(isRewritable(producer) ||
        isa_and_present<tensor::ConcatOp>(producer)) ||
      producer->getBlock() != op->getBlock())
    return nullptr;
  bool isNeeded = hasUse(producer->getResult(0), [&](OpOperand &use) {
    if (use.getOwner() == op)
      return use.get() != input.get() ||
             !op.getMatchingIndexingMap(&use).isIdentity();
    Operation *user = op->getBlock()->findAncestorOpInBlock(*use.getOwner());
    return !user || !user->isBeforeInBlock(op);
  });
  return isNeeded ? nullptr : producer;
}

void host::computeInPlace(ModuleOp module) {
  // Stock bufferization takes time cubic in the ops that write one buffer.
  constexpr int kMaxWriters = 16;
  DenseMap<Operation *, int> earlierWriters;
  module.walk([&](linalg::LinalgOp op) {
    if (!isParallel(op) || isa<linalg::CopyOp>(op))
      return;
    OpOperand *init = op.getDpsInitOperand(0);
    // What a function or a loop hands on keeps a buffer of its own.
    if (!isStaticEmpty(init->get().getDefiningOp()) ||
        op.payloadUsesValueFromOperand(init) ||
        !op.getMatchingIndexingMap(init).isIdentity() ||
        hasUse(op->getResult(0), [](OpOperand &use) {
          return use.getOwner()->hasTrait<OpTrait::IsTerminator>();
        }))
      return;
    // The latest input is the likeliest to be in the cache.
    Operation *latest = nullptr;
    for (OpOperand *input : op.getDpsInputOperands()) {
      Operation *producer = findOverwritable(*input);
      int count = earlierWriters.lookup(producer) + 1;
      if (producer && count < kMaxWriters &&
          (!latest || latest->isBeforeInBlock(producer))) {
        earlierWriters[op] = count;
        latest = producer;
        init->set(input->get());
      }
    }
  });
}

//===--- Padding and concatenation ----------------------------------------===//

void host::writeIntoConsumers(ModuleOp module) {
  // Both become insertions, which the stock elimination of empty tensors
  // follows.
  RewritePatternSet patterns(module.getContext());
  tensor::populateDecomposeTensorConcatPatterns(patterns);
  simplify(module, std::move(patterns));
  for (tensor::PadOp pad : collect<tensor::PadOp>(module)) {
    if (!isStaticPad(pad))
      continue;
    IRRewriter rewriter(pad);
    Location loc = pad.getLoc();
    Value whole =
        tensor::EmptyOp::create(rewriter, loc, pad.getType(), ValueRange());
    whole = linalg::FillOp::create(rewriter, loc, pad.getConstantPaddingValue(),
                                   whole)
                .getResult(0);
    rewriter.replaceOpWithNewOp<tensor::InsertSliceOp>(
        pad, pad.getSource(), whole, pad.getMixedLowPad(),
        tensor::getMixedSizes(rewriter, loc, pad.getSource()),
        SmallVector<OpFoldResult>(pad.getType().getRank(),
                                  rewriter.getIndexAttr(1)));
  }
}
