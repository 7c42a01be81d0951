//===- Shapes.cpp - Check sizes, views, and the shapes of operands --------===//

#include "CheckBuilder.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Sizes.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Interfaces/RuntimeVerifiableOpInterface.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace smem;
using namespace smem::execution;
using arith::CmpIPredicate;

static std::string describeMisfit(Operation *op, StringRef what) {
  return llvm::formatv("the shapes do not suit '{0}': {1}",
                       op->getName().getStringRef(), what);
}

//===--- Sizes ------------------------------------------------------------===//

static void checkSigns(CheckBuilder &builder, ArrayRef<OpFoldResult> sizes) {
  for (OpFoldResult size : sizes)
    if (auto value = dyn_cast<Value>(size))
      builder.require(
          builder.compare(CmpIPredicate::sge, value, builder.getIndex(0)),
          "a buffer has a negative size");
}

/// `unit` times all `sizes`, which it requires not to be negative. The product
/// is wide, and stops at the greatest index.
static Value multiplySizes(CheckBuilder &builder, int64_t unit,
                           ArrayRef<OpFoldResult> sizes) {
  checkSigns(builder, sizes);
  Value limit = builder.getWide(std::numeric_limits<int64_t>::max());
  Value product = builder.getWide(unit);
  for (OpFoldResult size : sizes)
    product = builder.createOrFold<arith::MinUIOp>(
        builder.multiply(product, builder.widen(size)), limit);
  return product;
}

static Value countBytes(CheckBuilder &builder, Value memref,
                        ArrayRef<OpFoldResult> sizes) {
  std::optional<ElementLayout> element =
      getElementLayout(getElementTypeOrSelf(memref), memref.getDefiningOp());
  return multiplySizes(builder, element ? element->size : 1, sizes);
}

void execution::addSizeChecks(ModuleOp module) {
  module.walk([](memref::AllocOp op) {
    CheckBuilder builder(op);
    builder.require(builder.compare(CmpIPredicate::ule,
                                    countBytes(builder, op, op.getMixedSizes()),
                                    builder.getWide(kMaxBytes)),
                    "the size of a buffer overflows the limit of 2^40 bytes");
    // The plan relies on bounds, whose proofs take it that nothing overflows.
    for (Value size : op.getDynamicSizes())
      if (std::optional<int64_t> bound = getUpperBound(size))
        builder.require(
            builder.compare(CmpIPredicate::sle, size, builder.getIndex(*bound)),
            "the size of a buffer comes from a computation that overflows");
  });
}

//===--- Views ------------------------------------------------------------===//

static void checkView(memref::SubViewOp op) {
  CheckBuilder builder(op);
  checkSigns(builder, op.getMixedSizes());
  for (auto [dim, range] :
       llvm::enumerate(getOrCreateRanges(op, builder, op.getLoc()))) {
    Value first = builder.getValue(range.offset);
    Value count = builder.getValue(range.size);
    Value size = builder.getSize(op.getSource(), dim);
    Value fits;
    if (isOneInteger(range.stride)) {
      fits = builder.areBelow(first, count, size);
    } else {
      Value reach = builder.multiply(
          builder.widen(builder.subtract(count, builder.getIndex(1))),
          builder.widen(range.stride));
      fits =
          builder.both(builder.isBelow(first, size),
                       builder.isBelow(builder.add(builder.widen(first), reach),
                                       builder.widen(size)));
    }
    builder.require(builder.either(fits, builder.isZero(count)),
                    "a slice is out of range in dimension " + Twine(dim));
  }
}

static void checkView(memref::ViewOp op) {
  // The plan has given this one its place.
  if (op->hasAttr(kBufferAttr))
    return;
  CheckBuilder builder(op);
  Value bytes = countBytes(
      builder, op,
      getMixedValues(op.getType().getShape(), op.getSizes(), builder));
  builder.require(
      builder.areBelow(builder.widen(op.getByteShift()), bytes,
                       builder.widen(builder.getSize(op.getSource(), 0))),
      "a view is out of range of its source");
}

static void checkView(memref::ExpandShapeOp op) {
  CheckBuilder builder(op);
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape();
  for (auto [dim, group] : llvm::enumerate(op.getReassociationIndices()))
    builder.require(
        builder.areEqual(
            multiplySizes(builder, 1,
                          ArrayRef(sizes).slice(group.front(), group.size())),
            builder.widen(builder.getSize(op.getSrc(), dim))),
        describeMisfit(op, "the numbers of elements differ"));
}

/// Dimensions that become one must have no gaps between them.
static void checkView(memref::CollapseShapeOp op) {
  if (memref::CollapseShapeOp::isGuaranteedCollapsible(
          op.getSrcType(), op.getReassociationIndices()))
    return;
  CheckBuilder builder(op);
  auto source = memref::ExtractStridedMetadataOp::create(builder, op.getSrc());
  Value zero = builder.getIndex(0);
  Value isEmpty = builder.getBool(false);
  Value fits = builder.getBool(true);
  for (const ReassociationIndices &group : op.getReassociationIndices()) {
    // The stride that the next dimension needs, or 0 while any will do.
    Value needed = zero;
    for (int64_t dim : llvm::reverse(group)) {
      Value size = source.getSizes()[dim];
      Value stride = source.getStrides()[dim];
      Value isUnit = builder.areEqual(size, builder.getIndex(1));
      Value follows = builder.either(builder.areEqual(needed, zero),
                                     builder.areEqual(needed, stride));
      fits = builder.both(builder.either(isUnit, follows), fits);
      isEmpty = builder.either(builder.areEqual(size, zero), isEmpty);
      needed = arith::SelectOp::create(builder, isUnit, needed,
                                       builder.multiply(stride, size));
    }
  }
  builder.require(builder.either(fits, isEmpty),
                  describeMisfit(op, "the dimensions are not contiguous"));
}

static void checkView(memref::ReshapeOp op) {
  if (!isa<MemRefType>(op.getSource().getType()) ||
      !isa<MemRefType>(op.getResult().getType()))
    return;
  CheckBuilder builder(op);
  builder.setInsertionPointAfter(op);
  auto count = [&](Value memref) {
    return multiplySizes(builder, 1,
                         memref::getMixedSizes(builder, op.getLoc(), memref));
  };
  Value before = count(op.getSource());
  builder.require(builder.areEqual(before, count(op.getResult())),
                  describeMisfit(op, "the numbers of elements differ"));
}

/// The whole buffer whose address `value` has, or null if that is not known.
static Value findWholeBuffer(Value value) {
  while (Operation *op = value.getDefiningOp()) {
    if (isa<memref::AllocaOp, memref::AllocOp, memref::GetGlobalOp,
            memref::ViewOp>(op))
      return value;
    if (!isa<memref::ExtractStridedMetadataOp, memref::TransposeOp,
             ViewLikeOpInterface>(op))
      return nullptr;
    value = op->getOperand(0);
  }
  auto function = dyn_cast<func::FuncOp>(value.getParentBlock()->getParentOp());
  return function && function.isPublic() &&
                 value.getParentBlock()->isEntryBlock()
             ? value
             : nullptr;
}

namespace {
/// The smallest and greatest offset of an element, both wide.
struct Reach {
  Value lowest, highest, isEmpty;
};
} // namespace

static Reach getReach(CheckBuilder &builder, OpFoldResult offset,
                      ArrayRef<OpFoldResult> sizes,
                      ArrayRef<OpFoldResult> strides) {
  Value start = builder.widen(offset);
  Reach reach{start, start, builder.getBool(false)};
  for (auto [size, stride] : llvm::zip(sizes, strides)) {
    Value count = builder.widen(size);
    Value span = builder.multiply(builder.subtract(count, builder.getWide(1)),
                                  builder.widen(stride));
    auto clamp = [&](int64_t low, int64_t high) {
      return builder.createOrFold<arith::MinSIOp>(
          builder.createOrFold<arith::MaxSIOp>(span, builder.getWide(low)),
          builder.getWide(high));
    };
    using Limits = std::numeric_limits<int64_t>;
    reach.lowest = builder.add(reach.lowest, clamp(Limits::min(), 0));
    reach.highest = builder.add(reach.highest, clamp(0, Limits::max()));
    reach.isEmpty = builder.either(builder.areEqual(count, builder.getWide(0)),
                                   reach.isEmpty);
  }
  return reach;
}

static void checkView(memref::ReinterpretCastOp op) {
  CheckBuilder builder(op);
  checkSigns(builder, op.getMixedSizes());
  Value whole = findWholeBuffer(op.getSource());
  if (!whole)
    return;
  auto layout = memref::ExtractStridedMetadataOp::create(builder, whole);
  Reach outer = getReach(builder, layout.getConstifiedMixedOffset(),
                         layout.getConstifiedMixedSizes(),
                         layout.getConstifiedMixedStrides());
  Reach inner = getReach(builder, op.getMixedOffsets()[0], op.getMixedSizes(),
                         op.getMixedStrides());
  Value fits = builder.both(
      builder.compare(CmpIPredicate::sge, inner.lowest, outer.lowest),
      builder.compare(CmpIPredicate::sle, inner.highest, outer.highest));
  builder.require(
      builder.either(builder.createOrFold<arith::SelectOp>(
                         outer.isEmpty, builder.getBool(false), fits),
                     inner.isEmpty),
      "a view is out of range of its source");
}

//===--- Operands ---------------------------------------------------------===//

static bool hasDynamicShape(Operation *op) {
  return llvm::any_of(
      llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()),
      [](Type type) {
        auto memref = dyn_cast<MemRefType>(type);
        return memref && !memref.hasStaticShape();
      });
}

static void addUpstreamChecks(Operation *op) {
  OpBuilder builder(op);
  if (auto checked = dyn_cast<RuntimeVerifiableOpInterface>(op))
    checked.generateRuntimeVerification(builder, op->getLoc(), describeMisfit);
}

/// Upstream checks nothing if a loop has no iterations.
static void checkLoopSizes(linalg::LinalgOp op) {
  CheckBuilder builder(op);
  SmallVector<Value> sizes(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (auto [dim, index] : llvm::enumerate(map.getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop || !isa<MemRefType>(operand.get().getType()))
        continue;
      Value size = builder.getSize(operand.get(), dim);
      if (Value earlier = std::exchange(sizes[loop.getPosition()], size))
        builder.require(
            builder.areEqual(earlier, size),
            describeMisfit(op, "two operands differ in a dimension"));
    }
  }
}

static bool mayFall(AffineExpr index) {
  auto check = [](AffineExpr expr) {
    auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
    auto factor = expr.getKind() == AffineExprKind::Mul
                      ? dyn_cast<AffineConstantExpr>(binary.getRHS())
                      : nullptr;
    return expr.getKind() == AffineExprKind::Mod ||
                   (factor && factor.getValue() < 0)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return index.walk(check).wasInterrupted();
}

/// Upstream looks at the first and the last iteration, which is enough for an
/// index that only rises. Any other is checked in each iteration, in a copy of
/// the loops that accesses nothing.
static void checkFallingIndices(linalg::LinalgOp op) {
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (auto [dim, index] : llvm::enumerate(map.getResults())) {
      if (!mayFall(index))
        continue;
      CheckBuilder builder(op);
      SmallVector<Value> iteration;
      for (auto [loop, range] :
           llvm::enumerate(op.createLoopRanges(builder, op.getLoc()))) {
        // Of the loops that the index ignores, one iteration will do.
        Value end = builder.getValue(range.size);
        if (!index.isFunctionOfDim(loop))
          end = builder.createOrFold<arith::MinUIOp>(end, builder.getIndex(1));
        iteration.push_back(builder.enterLoop(end));
      }
      if (Value value = affine::expandAffineExpr(builder, op.getLoc(), index,
                                                 iteration, {}))
        builder.require(
            builder.isBelow(value, builder.getSize(operand.get(), dim)),
            describeMisfit(op, "an index is out of range"));
    }
  }
}

void execution::addShapeChecks(ModuleOp module) {
  using namespace memref;
  for (Operation *op : jit::collectOps(module))
    llvm::TypeSwitch<Operation *>(op)
        .Case<CollapseShapeOp, ExpandShapeOp, ReinterpretCastOp, ReshapeOp,
              SubViewOp, ViewOp>([](auto view) { checkView(view); })
        .Case([](CastOp cast) { addUpstreamChecks(cast); })
        .Case([](CopyOp copy) {
          if (hasDynamicShape(copy))
            addUpstreamChecks(copy);
        })
        .Case([](linalg::LinalgOp structured) {
          if (hasDynamicShape(structured)) {
            addUpstreamChecks(structured);
            checkLoopSizes(structured);
          }
          checkFallingIndices(structured);
        });
}
