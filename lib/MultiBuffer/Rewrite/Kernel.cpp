//===- Kernel.cpp - Rewrite the loops of a kernel, and tidy it ------------===//

#include "Rewrite/Rewrite.h"
#include "smem/Dialect/Assert.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Linkage.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/SCF/Utils/Utils.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

/// `fill`, for the copy of its kernel.
static Fill remap(Fill fill, const IRMapping &mapping) {
  auto update = [&](Operation *&op) { op = mapping.lookupOrDefault(op); };
  if (fill.root.value)
    fill.root.value = mapping.lookupOrDefault(fill.root.value);
  for (FillWrite &write : fill.writes) {
    update(write.op);
    write.target = mapping.lookupOrDefault(write.target);
  }
  auto slice = fill.slice.takeVector();
  llvm::for_each(slice, update);
  fill.slice.insert_range(slice);
  llvm::for_each(fill.afterBarrier, update);
  llvm::for_each(llvm::make_first_range(fill.tripCounts), update);
  llvm::for_each(fill.deadWrites, update);
  update(fill.firstUse);
  update(fill.expectation);
  return fill;
}

static void eraseDeadOps(Region &region) {
  for (bool hasErased = true; std::exchange(hasErased, false);) {
    region.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
      // A loop that only reads may be waiting for another thread.
      if (isOpTriviallyDead(op) &&
          !containsOp(op, llvm::IsaPred<scf::WhileOp>)) {
        op->erase();
        hasErased = true;
      }
    });
  }
}

/// Leaves one of each number, at the start.
static void gatherConstants(Region &region) {
  DenseMap<Attribute, Value> known;
  Block &entry = region.front();
  Operation *last = nullptr;
  region.walk([&](arith::ConstantOp op) {
    if (!op.getType().isIntOrIndex() ||
        op->getParentWithTrait<OpTrait::IsIsolatedFromAbove>() !=
            entry.front().getParentWithTrait<OpTrait::IsIsolatedFromAbove>())
      return;
    if (auto [first, isNew] = known.try_emplace(op.getValue(), op); !isNew) {
      op.replaceAllUsesWith(first->second);
      op.erase();
      return;
    }
    if (last ? op->getPrevNode() != last : op != &entry.front())
      last ? op->moveAfter(last) : op->moveBefore(&entry.front());
    last = op;
  });
}

static void unroll(PipelinedLoop &loop) {
  int64_t factor = loop.period;
  if (std::optional<APInt> count = loop.op.getStaticTripCount())
    factor = static_cast<int64_t>(count->getLimitedValue(factor));
  if (factor > 1 && factor <= kMaxUnrolled)
    (void)loopUnrollByFactor(loop.op, factor);
}

static bool needsDimensions(Operation *op) {
  return isa_and_present<affine::AffineDialect>(op->getDialect()) &&
         !isa<affine::AffineApplyOp, affine::AffineDelinearizeIndexOp,
              affine::AffineLinearizeIndexOp, affine::AffineMaxOp,
              affine::AffineMinOp>(op);
}

/// What takes the place of an affine loop's variable is no affine dimension.
static void lowerAffineOps(Region &region) {
  MLIRContext *context = region.getContext();
  ConversionTarget target(*context);
  target.markUnknownOpDynamicallyLegal(std::not_fn(needsDimensions));
  RewritePatternSet patterns(context);
  populateAffineToStdConversionPatterns(patterns);
  populateAffineToVectorConversionPatterns(patterns);
  LogicalResult lowered = applyPartialConversion(
      llvm::to_vector(llvm::make_pointer_range(region.getOps())), target,
      std::move(patterns));
  SMEM_ASSERT(succeeded(lowered), "stock MLIR lowers every affine op");
}

void multibuffer::rewriteKernel(Operation *kernel, ArrayRef<FilledLoop> loops,
                                ArrayRef<int64_t> depths, CopyEngine engine,
                                const IRMapping &mapping) {
  SmallVector<PipelinedLoop, 1> pipelined;
  llvm::SetVector<Value> replaced;
  bool isAffine = false;
  for (const FilledLoop &loop : loops) {
    SmallVector<RingChoice, 2> choices;
    for (const Fill &fill : loop.fills)
      if (int64_t depth = depths.consume_front(); depth > 1)
        choices.push_back({remap(fill, mapping), depth});
    if (choices.empty())
      continue;
    for (const RingChoice &choice : choices)
      if (choice.fill.root.value)
        replaced.insert(choice.fill.root.value);
    Operation *op = mapping.lookupOrDefault(loop.op);
    isAffine |= containsOp(op, needsDimensions);
    pipelined.push_back(pipelineLoop(op, choices, engine));
  }
  if (pipelined.empty())
    return;

  Region &body = kernel->getRegion(0);
  llvm::for_each(replaced, eraseIfUnused);
  eraseDeadOps(body);
  // An outer loop may lose the barriers around an inner one, so that goes
  // first.
  for (const PipelinedLoop &loop : llvm::reverse(pipelined))
    removeNeedlessSync(kernel, loop);
  for (PipelinedLoop &loop : llvm::reverse(pipelined)) {
    if (engine.keepsSlotsApart) {
      OpBuilder builder(loop.op->getBlock()->getTerminator());
      KeepAliveOp::create(builder, loop.op.getLoc(), loop.slots);
    }
    unroll(loop);
  }
  if (isAffine)
    lowerAffineOps(body);
  eraseDeadOps(body);
  gatherConstants(body);
}
