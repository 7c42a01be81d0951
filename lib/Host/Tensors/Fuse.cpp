//===- Fuse.cpp - Fuse elementwise ops into their users -------------------===//

#include "Rewrites.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace smem;
using namespace smem::host;

/// Whether `op` is a transposition or a broadcast.
static bool onlyMovesElements(linalg::LinalgOp op) {
  return op.getBlock()->without_terminator().empty();
}

static bool isWorthFusing(OpOperand &use) {
  auto producer = use.get().getDefiningOp<linalg::LinalgOp>();
  auto consumer = cast<linalg::LinalgOp>(use.getOwner());
  if (!isParallel(producer) || producer->getBlock() != consumer->getBlock() ||
      producer.payloadUsesValueFromOperand(producer.getDpsInitOperand(0)) ||
      !llvm::all_of(producer.getIndexingMapsArray(), [](AffineMap map) {
        return map.isProjectedPermutation(/*allowZeroInResults=*/true);
      }))
    return false;
  bool isReadOnce = consumer.getMatchingIndexingMap(&use).isPermutation();
  if (onlyMovesElements(producer)) {
    // A contraction is slow on transposed data, but constants are packed
    // anyway.
    return isParallel(consumer) ||
           (producer.getNumDpsInputs() == 1 &&
            isa<linalg::GenericOp, linalg::TransposeOp>(producer) &&
            producer.getIndexingMapsArray()[0].isPermutation() &&
            matchPattern(producer->getOperand(0), m_Constant()));
  }
  return isReadOnce && use.get().hasOneUse();
}

namespace {
struct FuseProducer : OpInterfaceRewritePattern<linalg::LinalgOp> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(linalg::LinalgOp consumer,
                                PatternRewriter &rewriter) const override {
    // Each operand takes a register, and each fusion copies the whole body.
    constexpr unsigned kMaxOperands = 12, kMaxOps = 256;
    if (!isRewritable(consumer))
      return failure();
    for (OpOperand *use : consumer.getDpsInputOperands()) {
      if (!isWorthFusing(*use))
        continue;
      auto producer = use->get().getDefiningOp<linalg::LinalgOp>();
      if (producer->getNumOperands() + consumer->getNumOperands() >
              kMaxOperands ||
          llvm::hasNItemsOrMore(*producer.getBlock(), kMaxOps))
        continue;
      // Upstream fuses only generic ops.
      for (linalg::LinalgOp op : {producer, consumer}) {
        rewriter.setInsertionPoint(op);
        if (succeeded(linalg::generalizeNamedOp(rewriter, op)))
          return success();
      }
      if (!linalg::areElementwiseOpsFusable(use))
        continue;
      rewriter.setInsertionPoint(consumer);
      auto fusion = linalg::fuseElementwiseOps(rewriter, use);
      if (failed(fusion))
        continue;
      rewriter.replaceOp(consumer,
                         fusion->replacements.at(consumer->getResult(0)));
      return success();
    }
    return failure();
  }
};
} // namespace

/// Upstream offers this only together with folds of fills that change results.
static LogicalResult collapseFill(tensor::CollapseShapeOp op,
                                  PatternRewriter &rewriter) {
  auto fill = op.getSrc().getDefiningOp<linalg::FillOp>();
  if (!isRewritable(fill) || !op.getType().hasStaticShape())
    return failure();
  Value room = tensor::EmptyOp::create(rewriter, fill.getLoc(), op.getType(),
                                       ValueRange());
  rewriter.replaceOp(
      op, linalg::FillOp::create(rewriter, fill.getLoc(), fill.value(), room));
  return success();
}

void host::fuseElementwiseOps(ModuleOp module) {
  MLIRContext *context = module.getContext();
  RewritePatternSet patterns(context);
  patterns.add<FuseProducer>(context);
  linalg::populateEraseUnusedOperandsAndResultsPatterns(patterns);
  // A reshape would come between a depthwise convolution and its consumers.
  linalg::populateSimplifyDepthwiseConvPatterns(patterns);
  patterns.add(collapseFill);
  tensor::CollapseShapeOp::getCanonicalizationPatterns(patterns, context);
  tensor::populateFoldTensorEmptyPatterns(patterns);
  simplify(module, std::move(patterns));
}
