//===- Accesses.cpp - Check the indices of loads and stores ---------------===//
//
// Every view is checked against its source, so an access is safe once it lies
// in the shape of its own memref.
//
//===----------------------------------------------------------------------===//

#include "CheckBuilder.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smem;
using namespace smem::execution;
using arith::CmpIPredicate;

static std::string describeBadIndex(size_t dim) {
  return "an index is out of range in dimension " + std::to_string(dim);
}

//===--- Elements ---------------------------------------------------------===//

/// The variable of `loop` that `index` follows, and their fixed distance, which
/// is null for none.
static std::pair<Value, Value> splitIndex(Operation *loop, Value index) {
  if (auto sum = index.getDefiningOp<arith::AddIOp>())
    for (auto [variable, offset] :
         {std::pair<Value, Value>(sum.getLhs(), sum.getRhs()),
          {sum.getRhs(), sum.getLhs()}})
      if (!loop->isAncestor(offset.getParentBlock()->getParentOp()))
        return {variable, offset};
  return {index, nullptr};
}

/// A check in an inner loop would keep LLVM from vectorising it. So an index
/// that counts with the loop around `access` is checked before that, for all
/// iterations at once.
static bool checkBeforeLoop(Operation *access, Value memref, size_t dim,
                            Value index) {
  Operation *loop = access->getParentOp();
  if (loop->isAncestor(memref.getParentBlock()->getParentOp()))
    return false;
  auto [variable, offset] = splitIndex(loop, index);
  CheckBuilder builder(access);
  builder.setInsertionPoint(loop);
  Value first;
  Value tripCount;
  Value isEmpty;
  auto plain = dyn_cast<scf::ForOp>(loop);
  auto counter = variable.getDefiningOp<linalg::IndexOp>();
  if (plain && variable == plain.getInductionVar() &&
      isOneInteger(plain.getStep()) && !plain.getUnsignedCmp()) {
    first = plain.getLowerBound();
    tripCount = builder.subtract(plain.getUpperBound(), first);
    isEmpty = builder.compare(CmpIPredicate::sge, first, plain.getUpperBound());
  } else if (counter && counter->getParentOp() == loop) {
    SmallVector<Range, 4> ranges =
        cast<linalg::LinalgOp>(loop).createLoopRanges(builder, loop->getLoc());
    first = builder.getIndex(0);
    tripCount = builder.getValue(ranges[counter.getDim()].size);
    isEmpty = builder.getBool(false);
    for (const Range &range : ranges)
      isEmpty = builder.either(
          builder.areEqual(builder.getValue(range.size), first), isEmpty);
  } else {
    return false;
  }
  Value start = offset ? builder.add(first, offset) : first;
  builder.require(builder.either(builder.areBelow(start, tripCount,
                                                  builder.getSize(memref, dim)),
                                 isEmpty),
                  describeBadIndex(dim));
  return true;
}

static void checkElement(Operation *op, Value memref, ValueRange indices) {
  CheckBuilder builder(op);
  for (auto [dim, index] : llvm::enumerate(indices))
    if (!checkBeforeLoop(op, memref, dim, index))
      builder.require(builder.isBelow(index, builder.getSize(memref, dim)),
                      describeBadIndex(dim));
}

static void checkPosition(Operation *op, VectorType type,
                          ArrayRef<OpFoldResult> position) {
  CheckBuilder builder(op);
  for (auto [dim, index] : llvm::enumerate(position))
    if (auto value = dyn_cast<Value>(index))
      builder.require(
          builder.isBelow(value, builder.getIndex(type.getDimSize(dim))),
          describeBadIndex(dim));
}

static void checkDimension(memref::DimOp op) {
  CheckBuilder builder(op);
  builder.require(
      builder.isBelow(op.getIndex(),
                      builder.createOrFold<memref::RankOp>(op.getSource())),
      "the number of a dimension is out of range");
}

//===--- Vectors ----------------------------------------------------------===//

namespace {

/// What a vector covers of one dimension of a memref.
struct LaneRange {
  Value start;
  int64_t lanes = 1;
  /// The lanes beyond the dimension's end make no access.
  bool isClipped = false;
};

class VectorAccessChecker {
public:
  /// `ownMask` may be null.
  VectorAccessChecker(Operation *op, Value memref, ValueRange indices,
                      Value ownMask)
      : builder(op), memref(memref), mask(ownMask) {
    if (auto around = dyn_cast<vector::MaskOp>(op->getParentOp())) {
      builder.setInsertionPoint(around);
      mask = around.getMask();
    }
    for (Value index : indices)
      box.push_back({index});
  }

  /// A vector that lies in the last dimensions, unless it is one element.
  void checkTrailing(VectorType type) {
    if (!isa<VectorType>(getElementTypeOrSelf(memref)))
      for (auto [range, lanes] :
           llvm::zip(llvm::reverse(box), llvm::reverse(type.getShape())))
        range.lanes = lanes;
    checkBox();
  }

  void checkTransfer(VectorTransferOpInterface op) {
    for (auto [axis, result] :
         llvm::enumerate(op.getPermutationMap().getResults())) {
      if (auto dim = dyn_cast<AffineDimExpr>(result)) {
        box[dim.getPosition()].lanes = op.getVectorType().getDimSize(axis);
        box[dim.getPosition()].isClipped = !op.isDimInBounds(axis);
      }
    }
    checkBox();
  }

  /// The active lanes follow each other in memory.
  void checkPacked() {
    auto type = cast<VectorType>(mask.getType());
    Value ones =
        arith::ExtUIOp::create(builder, type.clone(builder.getI64Type()), mask);
    Value count = arith::IndexCastOp::create(
        builder, builder.getIndexType(),
        vector::ReductionOp::create(builder, vector::CombiningKind::ADD,
                                    builder.flatten(ones)));
    Value fits = builder.getBool(true);
    for (auto [dim, range] : llvm::enumerate(box))
      fits = builder.both(
          builder.areBelow(range.start,
                           dim + 1 == box.size() ? count : builder.getIndex(1),
                           builder.getSize(memref, dim)),
          fits);
    builder.require(builder.either(fits, builder.isZero(count)), kMessage);
  }

  /// An offset may lead into other rows if they follow without gaps, which
  /// upstream's vectoriser relies on.
  void checkOffsets(Value offsets) {
    auto type = cast<MemRefType>(memref.getType());
    Value start = builder.getIndex(0);
    Value size = builder.getIndex(1);
    Value hasRow = builder.getBool(true);
    for (auto [dim, range] : llvm::enumerate(box)) {
      Value extent = builder.getSize(memref, dim);
      if (dim + 1 != box.size())
        hasRow = builder.both(builder.isBelow(range.start, extent), hasRow);
      if (dim + 1 != box.size() && !type.areTrailingDimsContiguous(
                                       static_cast<int64_t>(box.size() - dim)))
        continue;
      start = builder.add(builder.multiply(start, extent), range.start);
      size = builder.multiply(size, extent);
    }
    Value flat = builder.flatten(offsets);
    checkLanes(
        cast<VectorType>(flat.getType()).getNumElements(), [&](Value lane) {
          Value offset = vector::ExtractOp::create(builder, flat, lane);
          if (!offset.getType().isIndex())
            offset = arith::IndexCastOp::create(builder, builder.getIndexType(),
                                                offset);
          return builder.both(builder.isBelow(builder.add(start, offset), size),
                              hasRow);
        });
  }

private:
  static constexpr llvm::StringLiteral kMessage =
      "an index is out of range in a lane of this vector";

  /// Requires `isSafe` of each lane that the mask leaves on.
  void checkLanes(int64_t count, function_ref<Value(Value)> isSafe) {
    Value flat = mask ? builder.flatten(mask) : nullptr;
    Value lane = builder.enterLoop(builder.getIndex(count));
    Value condition = isSafe(lane);
    if (flat)
      condition = arith::SelectOp::create(
          builder, vector::ExtractOp::create(builder, flat, lane), condition,
          builder.getBool(true));
    builder.require(condition, kMessage);
  }

  /// Looks at single lanes only if the whole box is not safe. A mask has the
  /// dimensions of the memref in their order, whatever the vector's is.
  void checkBox() {
    // Adding a lane to a start below this cannot overflow.
    constexpr int64_t kFarthestStart = int64_t{1} << 62;
    Value fits = builder.getBool(true);
    int64_t count = 1;
    for (auto [dim, range] : llvm::enumerate(box)) {
      fits = builder.both(
          range.isClipped
              ? builder.isBelow(range.start, builder.getIndex(kFarthestStart))
              : builder.areBelow(range.start, builder.getIndex(range.lanes),
                                 builder.getSize(memref, dim)),
          fits);
      count *= range.lanes;
    }
    if (matchPattern(fits, m_One()) ||
        (!mask && llvm::none_of(box, std::mem_fn(&LaneRange::isClipped))))
      return builder.require(fits, kMessage);
    builder.setInsertionPointToStart(
        scf::IfOp::create(builder, fits, /*withElseRegion=*/true).elseBlock());
    checkLanes(count, [&](Value lane) { return isSafeLane(lane); });
  }

  Value isSafeLane(Value lane) {
    Value isInside = builder.getBool(true);
    Value isSkipped = builder.getBool(false);
    for (size_t dim = box.size(); dim-- > 0;) {
      Value lanes = builder.getIndex(box[dim].lanes);
      Value size = builder.getSize(memref, dim);
      Value index = builder.add(
          box[dim].start, builder.createOrFold<arith::RemUIOp>(lane, lanes));
      lane = builder.createOrFold<arith::DivUIOp>(lane, lanes);
      isInside = builder.both(builder.isBelow(index, size), isInside);
      if (box[dim].isClipped)
        isSkipped = builder.either(
            builder.compare(CmpIPredicate::sge, index, size), isSkipped);
    }
    return builder.either(isInside, isSkipped);
  }

  CheckBuilder builder;
  Value memref, mask;
  SmallVector<LaneRange, 4> box;
};

} // namespace

void execution::addAccessChecks(ModuleOp module) {
  using namespace vector;
  for (Operation *op : jit::collectOps(module))
    llvm::TypeSwitch<Operation *>(op)
        .Case<memref::AtomicRMWOp, memref::GenericAtomicRMWOp, memref::LoadOp,
              memref::StoreOp>([&](auto access) {
          checkElement(op, access.getMemref(), access.getIndices());
        })
        .Case([](memref::DimOp size) { checkDimension(size); })
        .Case([&](ExtractOp part) {
          checkPosition(op, part.getSourceVectorType(),
                        part.getMixedPosition());
        })
        .Case([&](InsertOp part) {
          checkPosition(op, part.getDestVectorType(), part.getMixedPosition());
        })
        .Case<LoadOp, StoreOp>([&](auto access) {
          VectorAccessChecker(op, access.getBase(), access.getIndices(), {})
              .checkTrailing(access.getVectorType());
        })
        .Case<MaskedLoadOp, MaskedStoreOp>([&](auto access) {
          VectorAccessChecker(op, access.getBase(), access.getIndices(),
                              access.getMask())
              .checkTrailing(access.getVectorType());
        })
        .Case<CompressStoreOp, ExpandLoadOp>([&](auto access) {
          VectorAccessChecker(op, access.getBase(), access.getIndices(),
                              access.getMask())
              .checkPacked();
        })
        .Case<GatherOp, ScatterOp>([&](auto access) {
          VectorAccessChecker(op, access.getBase(), access.getOffsets(),
                              access.getMask())
              .checkOffsets(access.getIndices());
        })
        .Case([&](VectorTransferOpInterface access) {
          VectorAccessChecker(op, access.getBase(), access.getIndices(),
                              access.getMask())
              .checkTransfer(access);
        });
}
