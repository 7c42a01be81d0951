//===- RegisterTiles.cpp - Keep the sums of a reduction in registers ------===//

#include "RegisterTiles.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace smem;
using namespace smem::execution;

//===--- Choosing a tile --------------------------------------------------===//

/// How far `index` moves with one iteration of `loop`, if that is fixed.
static std::optional<int64_t> getStep(AffineExpr index, unsigned loop) {
  if (!index.isFunctionOfDim(loop))
    return 0;
  auto binary = dyn_cast<AffineBinaryOpExpr>(index);
  if (!binary)
    return 1;
  std::optional<int64_t> left = getStep(binary.getLHS(), loop);
  std::optional<int64_t> right = getStep(binary.getRHS(), loop);
  auto factor = dyn_cast<AffineConstantExpr>(binary.getRHS());
  if (left && right && index.getKind() == AffineExprKind::Add)
    return *left + *right;
  if (left && factor && index.getKind() == AffineExprKind::Mul)
    return *left * factor.getValue();
  return std::nullopt;
}

/// Whether `loop` moves along at most one dimension, and only forwards.
static bool walksLine(AffineMap map, unsigned loop) {
  auto moving = llvm::filter_to_vector(map.getResults(), [&](AffineExpr index) {
    return index.isFunctionOfDim(loop);
  });
  return moving.empty() || (moving.size() == 1 && getStep(moving[0], loop) > 0);
}

static bool isContiguousAlong(OpOperand &operand, AffineMap map,
                              unsigned loop) {
  return getStep(map.getResults().back(), loop) == 1 &&
         cast<MemRefType>(operand.get().getType()).isLastDimUnitStride();
}

static bool isVectorizable(linalg::LinalgOp op) {
  // A vector of any other type is laid out unlike an array.
  auto hasWholeBytes = [](Value value) {
    Type element = getElementTypeOrSelf(value);
    auto buffer = dyn_cast<MemRefType>(value.getType());
    return (buffer ? buffer.isStrided() : element == value.getType()) &&
           element.isSignlessIntOrFloat() &&
           llvm::is_contained({8U, 16U, 32U, 64U},
                              element.getIntOrFloatBitWidth());
  };
  auto isScalar = [](Type type) { return type.isSignlessIntOrFloat(); };
  return op.getNumDpsInits() == 1 &&
         llvm::all_of(op->getOperands(), hasWholeBytes) &&
         op.getIndexingMapsArray().back().isProjectedPermutation(
             /*allowZeroInResults=*/true) &&
         llvm::all_of(
             op.getBlock()->without_terminator(), [&](Operation &inner) {
               return isa<arith::ArithDialect>(inner.getDialect()) &&
                      llvm::all_of(inner.getOperandTypes(), isScalar) &&
                      llvm::all_of(inner.getResultTypes(), isScalar) &&
                      (isa<arith::ConstantOp>(inner) ||
                       OpTrait::hasElementwiseMappableTraits(&inner));
             });
}

/// The greatest divisor of `extent` that fills at least half of `most` lanes.
static int64_t chooseLanes(int64_t extent, int64_t most) {
  if (ShapedType::isDynamic(extent))
    return most;
  for (int64_t lanes : {most, most / 2})
    if (extent % lanes == 0)
      return lanes;
  for (int64_t lanes = most; lanes > most / 2; --lanes)
    if (extent % lanes == 0)
      return lanes;
  return std::min(extent, most);
}

std::optional<RegisterTile> execution::chooseRegisterTile(linalg::LinalgOp op) {
  // Six rows of two 32-byte registers leave four of sixteen for the operands.
  constexpr int64_t kRowBytes = 64, kMaxRows = 6;
  SmallVector<int64_t> extents = op.getStaticLoopRanges();
  if (op.getNumReductionLoops() == 0 || !isVectorizable(op) ||
      llvm::is_contained(extents, 0))
    return std::nullopt;
  AffineMap output = op.getIndexingMapsArray().back();
  SmallVector<unsigned> loops;
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray())) {
    if (linalg::isParallelIterator(kind) != output.isFunctionOfDim(loop))
      return std::nullopt;
    if (linalg::isParallelIterator(kind) && extents[loop] != 1)
      loops.push_back(loop);
  }
  int64_t most =
      kRowBytes * 8 /
      std::max(
          32U,
          getElementTypeOrSelf(op.getDpsInits()[0]).getIntOrFloatBitWidth());

  // A loop has a lower cost if more of the vectors can be loaded at once, and
  // if it fills more lanes. Weights are packed, so they need no unaligned
  // loads.
  std::optional<RegisterTile> tile;
  double least = 0;
  for (unsigned loop : loops) {
    int64_t lanes = chooseLanes(extents[loop], most);
    bool isWhole =
        ShapedType::isStatic(extents[loop]) && extents[loop] % lanes == 0;
    double cost = 1;
    for (OpOperand *input : op.getDpsInputOperands()) {
      AffineMap map = op.getMatchingIndexingMap(input);
      if (!walksLine(map, loop))
        cost = INFINITY;
      else if (map.isFunctionOfDim(loop) &&
               !(isWhole && ConstantPacker::getElements(*input)))
        cost += isContiguousAlong(*input, map, loop) ? 1 : lanes;
    }
    cost /= lanes;
    if (std::isfinite(cost) && (!tile || cost <= least)) {
      tile = {loop, lanes};
      least = cost;
    }
  }
  if (!tile)
    return std::nullopt;

  // The rows should share the vectors that they load.
  auto countLoads = [&](unsigned loop) {
    return llvm::count_if(op.getIndexingMapsArray(), [&](AffineMap map) {
      return map.isFunctionOfDim(loop) && map.isFunctionOfDim(tile->laneLoop);
    });
  };
  for (unsigned loop : loops)
    if (loop != tile->laneLoop &&
        (!tile->rowLoop || countLoads(loop) <= countLoads(*tile->rowLoop)))
      tile->rowLoop = loop;
  if (tile->rowLoop) {
    int64_t extent = extents[*tile->rowLoop];
    // Rows that share nothing only hide latency.
    int64_t rows = countLoads(*tile->rowLoop) > 1 ? kMaxRows / 2 + 1 : kMaxRows;
    tile->rows = ShapedType::isDynamic(extent)
                     ? rows
                     : llvm::divideCeilSigned(
                           extent, llvm::divideCeilSigned(extent, rows));
  }
  return tile;
}

//===--- Building its loops -----------------------------------------------===//

namespace {

class TileBuilder {
public:
  TileBuilder(linalg::LinalgOp op, const RegisterTile &tile)
      : op(op), tile(tile), builder(op), counts(op.getNumLoops(), 1) {
    for (Range range : op.createLoopRanges(builder, op.getLoc()))
      extents.push_back(builder.getValue(range.size));
    indices.assign(extents.size(), builder.getIndex(0));
    op.getParallelDims(order);
    // The vectors that rows share then stay in the cache for all other rows.
    auto indexesSharedVector = [&](unsigned loop) {
      return llvm::any_of(op.getIndexingMapsArray(), [&](AffineMap map) {
        return map.isFunctionOfDim(loop) &&
               map.isFunctionOfDim(tile.laneLoop) && tile.rowLoop &&
               !map.isFunctionOfDim(*tile.rowLoop);
      });
    };
    llvm::sort(order, [&](unsigned a, unsigned b) {
      return std::pair(!indexesSharedVector(a), a) <
             std::pair(!indexesSharedVector(b), b);
    });
  }

  void build() { buildLoops(order); }

private:
  /// Whole tiles come first. The rest is one smaller tile if its size is known.
  void buildLoops(ArrayRef<unsigned> loops) {
    if (loops.empty())
      return buildTile();
    unsigned loop = loops.front();
    auto buildRange = [&](Value begin, Value end, int64_t step) {
      OpBuilder::InsertionGuard guard(builder);
      auto nest =
          scf::ForOp::create(builder, begin, end, builder.getIndex(step));
      builder.setInsertionPointToStart(nest.getBody());
      indices[loop] = nest.getInductionVar();
      counts[loop] = step;
      buildLoops(loops.drop_front());
    };
    int64_t step = loop == tile.laneLoop  ? tile.lanes
                   : loop == tile.rowLoop ? tile.rows
                                          : 1;
    Value rest = builder.createOrFold<arith::RemUIOp>(extents[loop],
                                                      builder.getIndex(step));
    Value middle = builder.subtract(extents[loop], rest);
    buildRange(builder.getIndex(0), middle, step);
    if (int64_t size = getConstantIntValue(rest).value_or(1))
      buildRange(middle, extents[loop], size);
  }

  void buildTile() {
    OpOperand &output = *op.getDpsInitOperand(0);
    int64_t rows = tile.rowLoop ? counts[*tile.rowLoop] : 1;
    SmallVector<Value> lines, sums;
    for (int64_t row : llvm::seq(rows)) {
      lines.push_back(getLine(output, row));
      sums.push_back(copyToRegisters(lines.back()));
    }
    {
      OpBuilder::InsertionGuard guard(builder);
      llvm::SaveAndRestore outside(indices);
      SmallVector<unsigned> reductions;
      op.getReductionDims(reductions);
      for (unsigned loop : reductions)
        indices[loop] = builder.enterLoop(extents[loop]);
      SmallVector<Value> inputs(op.getNumDpsInputs());
      for (int64_t row : llvm::seq(rows)) {
        for (auto [value, input] : llvm::zip(inputs, op.getDpsInputOperands()))
          if (row == 0 ||
              op.getMatchingIndexingMap(input).isFunctionOfDim(*tile.rowLoop))
            value = read(*input, row);
        accumulate(inputs, sums[row]);
      }
    }
    for (auto [sum, line] : llvm::zip(sums, lines))
      copy(sum, line);
  }

  SmallVector<Value> getPosition(OpOperand &operand, int64_t row) {
    SmallVector<Value> iteration = indices;
    if (tile.rowLoop)
      iteration[*tile.rowLoop] =
          builder.add(iteration[*tile.rowLoop], builder.getIndex(row));
    return *affine::expandAffineMap(builder, builder.getLoc(),
                                    op.getMatchingIndexingMap(&operand),
                                    iteration);
  }

  /// The view, of rank 1, that has the lanes of `operand`.
  Value getLine(OpOperand &operand, int64_t row) {
    SmallVector<OpFoldResult> sizes, strides;
    for (AffineExpr index : op.getMatchingIndexingMap(&operand).getResults()) {
      int64_t step = *getStep(index, tile.laneLoop);
      sizes.push_back(
          builder.getIndexAttr(step == 0 ? 1 : counts[tile.laneLoop]));
      strides.push_back(builder.getIndexAttr(std::max<int64_t>(step, 1)));
    }
    SmallVector<OpFoldResult> offsets =
        getAsOpFoldResult(getPosition(operand, row));
    MemRefType type = memref::SubViewOp::inferRankReducedResultType(
        {counts[tile.laneLoop]}, cast<MemRefType>(operand.get().getType()),
        offsets, sizes, strides);
    return memref::SubViewOp::create(builder, type, operand.get(), offsets,
                                     sizes, strides);
  }

  /// A line if `input` differs between lanes, and otherwise a number.
  Value read(OpOperand &input, int64_t row) {
    if (!isa<MemRefType>(input.get().getType()))
      return input.get();
    if (!op.getMatchingIndexingMap(&input).isFunctionOfDim(tile.laneLoop))
      return memref::LoadOp::create(builder, input.get(),
                                    getPosition(input, row));
    Value line = getLine(input, row);
    return isContiguous(line) ? line : copyToRegisters(line);
  }

  static bool isContiguous(Value line) {
    return cast<MemRefType>(line.getType()).isLastDimUnitStride();
  }

  /// LLVM turns the buffer into registers.
  Value copyToRegisters(Value line) {
    auto type = cast<MemRefType>(line.getType());
    auto entry = OpBuilder::atBlockBegin(op->getBlock());
    Value buffer = memref::AllocaOp::create(
        entry, builder.getLoc(),
        MemRefType::get(type.getShape(), type.getElementType()));
    copy(line, buffer);
    return buffer;
  }

  void copy(Value from, Value to) {
    auto copy = linalg::CopyOp::create(builder, from, to);
    if (isContiguous(from) && isContiguous(to))
      vectorize(copy);
  }

  /// Runs the op's body once on each lane.
  void accumulate(ArrayRef<Value> inputs, Value sum) {
    SmallVector<AffineMap> maps;
    for (Value input : inputs)
      maps.push_back(isa<MemRefType>(input.getType())
                         ? builder.getDimIdentityMap()
                         : AffineMap::get(1, 0, op.getContext()));
    maps.push_back(builder.getDimIdentityMap());
    auto step = linalg::GenericOp::create(
        builder, inputs, sum, maps, ArrayRef(utils::IteratorType::parallel));
    IRMapping mapping;
    op->getRegion(0).cloneInto(&step.getRegion(), mapping);
    vectorize(step);
  }

  /// If upstream declines, `step` becomes a plain loop later.
  static void vectorize(Operation *step) {
    IRRewriter rewriter(step);
    if (succeeded(linalg::vectorize(rewriter, step)))
      step->erase();
  }

  linalg::LinalgOp op;
  const RegisterTile &tile;
  CheckBuilder builder;
  /// The parallel loops, from the outermost.
  SmallVector<unsigned> order;
  // For each loop. The tile that is being built starts at `indices`.
  SmallVector<Value> extents, indices;
  SmallVector<int64_t> counts;
};

} // namespace

void execution::tileInRegisters(linalg::LinalgOp op, const RegisterTile &tile) {
  TileBuilder(op, tile).build();
  op->erase();
}
