//===- Tile.cpp - Tile ops together with their consumers ------------------===//
//
// A group of ops becomes one copy for each tile of its result:
//
//     %p = pad %x                  %p0 = pad (slice %x)
//     %a = conv %p, fill           %y0 = requantize (conv %p0, fill)
//     %y = requantize %a           %p1 = pad (slice %x)
//                                  %y1 = requantize (conv %p1, fill)
//                                  %y = concat %y0, %y1
//
// If all users of `%y` are tiled too, they read `%y0` and `%y1`, and the whole
// of
// `%y` never exists. That is why the tiles are unrolled: each is a buffer with
// a lifetime of its own.
//
//===----------------------------------------------------------------------===//

#include "Rewrites.h"

#include "mlir/Dialect/Tensor/IR/TensorTilingInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/TilingInterface.h"

using namespace mlir;
using namespace smem;
using namespace smem::host;

/// Upstream computes the slice of an operand rightly only for such indices.
static bool isSumOfLoops(AffineExpr index) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(index);
  if (index.getKind() == AffineExprKind::Add)
    return isSumOfLoops(binary.getLHS()) && isSumOfLoops(binary.getRHS());
  if (index.getKind() != AffineExprKind::Mul)
    return isa<AffineDimExpr>(index);
  auto factor = dyn_cast<AffineConstantExpr>(binary.getRHS());
  return factor && factor.getValue() > 0 && isSumOfLoops(binary.getLHS());
}

static bool isTileable(Operation *op) {
  if (!isRewritable(op))
    return false;
  auto structured = cast<linalg::LinalgOp>(op);
  SmallVector<AffineMap> maps = structured.getIndexingMapsArray();
  return maps.back().isProjectedPermutation() &&
         llvm::all_of(structured.getStaticLoopRanges(),
                      [](int64_t n) { return n > 0; }) &&
         llvm::all_of(maps, [](AffineMap map) {
           return llvm::all_of(map.getResults(), [](AffineExpr index) {
             return isSumOfLoops(index) || isa<AffineConstantExpr>(index);
           });
         });
}

/// Near enough to choose the number of tiles.
static int64_t getBytes(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return 0;
  Type element = type.getElementType();
  return type.getNumElements() *
         (element.isIntOrFloat()
              ? llvm::divideCeil(element.getIntOrFloatBitWidth(), 8)
              : 8);
}

static bool isConstant(Value value) {
  while (isa_and_present<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return matchPattern(value, m_Constant());
}

/// The only user of `op`'s result, if that is elementwise.
static Operation *findElementwiseUser(Operation *op) {
  Operation *user = op->use_empty() ? nullptr : *op->user_begin();
  if (!isParallel(user) || !isTileable(user) ||
      user->getBlock() != op->getBlock())
    return nullptr;
  auto structured = cast<linalg::LinalgOp>(user);
  bool isInStep = llvm::all_of(op->getUses(), [&](OpOperand &use) {
    return use.getOwner() == user &&
           structured.getMatchingIndexingMap(&use) ==
               structured.getIndexingMapsArray().back();
  });
  return isInStep ? user : nullptr;
}

namespace {

/// Ops that are tiled together.
struct Group {
  linalg::LinalgOp first;
  /// It has the result.
  Operation *last;
  /// With the pads and the fill that `first` takes.
  llvm::SmallSetVector<Operation *, 8> ops;

  explicit Group(linalg::LinalgOp first) : first(first), last(first) {
    for (OpOperand &operand : first->getOpOperands()) {
      Operation *op = operand.get().getDefiningOp();
      if (isStaticPad(op) || (first.isDpsInit(&operand) && isParallel(op) &&
                              isTileable(op) && op->hasOneUse()))
        ops.insert(op);
    }
    ops.insert(first);
    while (Operation *user = findElementwiseUser(last))
      ops.insert(last = user);
  }

  /// Of all the tensors that the ops take and make, but for constants.
  int64_t countBytes() const {
    DenseSet<Value> tensors;
    for (Operation *op : ops) {
      tensors.insert(op->getResult(0));
      for (Value input : op->getOperands().drop_back(isStaticPad(op) ? 0 : 1))
        if (!isConstant(input))
          tensors.insert(input);
    }
    return llvm::sum_of(llvm::map_range(tensors, getBytes));
  }

  /// What the group needs however small its tiles are. The result can take the
  /// place of the inputs that nothing else reads.
  int64_t countLeastBytes() const {
    DenseSet<Value> inputs;
    for (Operation *op : ops)
      for (Value input : op->getOperands())
        if (Operation *producer = input.getDefiningOp();
            producer && !ops.contains(producer) && !isConstant(input) &&
            !isa<tensor::EmptyOp>(producer))
          inputs.insert(input);
    int64_t ending = 0, lasting = 0;
    for (Value input : inputs)
      (llvm::all_of(input.getUsers(),
                    [&](Operation *user) { return ops.contains(user); })
           ? ending
           : lasting) += getBytes(input);
    return lasting + std::max(ending, getBytes(last->getResult(0)));
  }

  /// The dimension of the result to divide: the first along which a window
  /// slides, so that convolutions agree on it, or else the first of all.
  std::optional<unsigned> chooseDimension() {
    SmallVector<AffineMap> maps = first.getIndexingMapsArray();
    std::optional<unsigned> chosen;
    for (auto [dim, size] :
         llvm::enumerate(first.getShape(first.getDpsInitOperand(0)))) {
      unsigned loop = maps.back().getDimPosition(dim);
      if (size < 2 ||
          !linalg::isParallelIterator(first.getIteratorTypesArray()[loop]))
        continue;
      if (llvm::any_of(maps[0].getResults(), [&](AffineExpr index) {
            return !isa<AffineDimExpr>(index) && index.isFunctionOfDim(loop);
          }))
        return dim;
      chosen = chosen.value_or(dim);
    }
    return chosen;
  }

  /// Each tile reads the weights again. Unless they stay in the cache, it must
  /// have enough uses for each.
  int64_t getMaxTiles() {
    constexpr int64_t kMaxTiles = 32, kCacheBytes = 32 << 10, kMinUses = 32;
    int64_t most = kMaxTiles;
    SmallVector<int64_t> extents = first.getStaticLoopRanges();
    for (OpOperand *input : first.getDpsInputOperands()) {
      if (!isConstant(input->get()) || getBytes(input->get()) <= kCacheBytes)
        continue;
      uint64_t uses = 1;
      for (auto [loop, extent] : llvm::enumerate(extents))
        if (!first.getMatchingIndexingMap(input).isFunctionOfDim(loop))
          uses = llvm::SaturatingMultiply<uint64_t>(uses, extent);
      most = std::min(most, static_cast<int64_t>(uses / kMinUses));
    }
    return most;
  }
};

class Tiler {
public:
  Tiler(ModuleOp module, int64_t tileBytes)
      : module(module), tileBytes(tileBytes), builder(module.getContext()) {}

  int64_t run() {
    SmallVector<linalg::LinalgOp> firsts;
    DenseSet<Operation *> grouped;
    int64_t least = 0;
    for (linalg::LinalgOp op : collect<linalg::LinalgOp>(module)) {
      if (grouped.contains(op) || !isTileable(op) || isInitialValue(op))
        continue;
      Group group(op);
      firsts.push_back(op);
      grouped.insert_range(group.ops);
      least = std::max(least, group.countLeastBytes());
    }
    for (linalg::LinalgOp op : firsts) {
      Group group(op);
      // An op that is far below the peak can afford larger tiles.
      int64_t room = std::max<int64_t>(least - group.countLeastBytes(), 0);
      if (savesMemory(group))
        tile(group, tileBytes + room / 2);
    }
    // The ops that were tiled go first, since they still use whole tensors.
    tidy();
    for (tensor::ConcatOp concat : collect<tensor::ConcatOp>(module))
      if (concat->removeAttr(kTilesAttr) &&
          llvm::all_of(concat->getUsers(), isPlainSlice))
        for (Operation *slice : llvm::to_vector(concat->getUsers()))
          readTiles(cast<tensor::ExtractSliceOp>(slice), concat);
    tidy();
    return numTiles;
  }

private:
  /// Marks the concatenations of tiles, until `run` ends.
  static constexpr llvm::StringLiteral kTilesAttr = "smem.tiles";

  static bool isInitialValue(Operation *op) {
    auto user = op->hasOneUse() ? dyn_cast<linalg::LinalgOp>(*op->user_begin())
                                : nullptr;
    return isParallel(op) && user && user.isDpsInit(&*op->use_begin());
  }

  static bool isPlainSlice(Operation *op) {
    auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
    return slice && op->getNumOperands() == 1 && slice.hasUnitStride() &&
           slice.getType().getNumElements() != 0 &&
           slice.getType().getRank() == slice.getSourceType().getRank();
  }

  /// Whether the group has a tensor within it, or reads tiles that can then
  /// end.
  static bool savesMemory(Group &group) {
    return group.last != group.first || llvm::any_of(group.ops, isStaticPad) ||
           llvm::any_of(group.first->getOperands(), [](Value input) {
             if (auto slice = input.getDefiningOp<tensor::ExtractSliceOp>())
               input = slice.getSource();
             return input.getDefiningOp() &&
                    input.getDefiningOp()->hasAttr(kTilesAttr);
           });
  }

  void tidy() {
    MLIRContext *context = module.getContext();
    RewritePatternSet patterns(context);
    tensor::populateFoldTensorEmptyPatterns(patterns);
    tensor::populateMergeConsecutiveInsertExtractSlicePatterns(patterns);
    simplify(module, std::move(patterns));
  }

  void tile(Group &group, int64_t bytes) {
    std::optional<unsigned> dim = group.chooseDimension();
    // Powers of two make the tiles of one op meet those of the next.
    int64_t count = std::min<int64_t>(
        llvm::PowerOf2Ceil(llvm::divideCeil(group.countBytes(), bytes)),
        llvm::bit_floor<uint64_t>(group.getMaxTiles()));
    if (!dim || count < 2)
      return;
    Value whole = group.last->getResult(0);
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(whole.getUses()));
    SmallVector<int64_t> sizes(cast<ShapedType>(whole.getType()).getShape());
    SmallVector<int64_t> offsets(sizes.size());
    int64_t extent = sizes[*dim];
    int64_t step = llvm::divideCeilSigned(extent, count);
    SmallVector<Value> tiles;
    for (; offsets[*dim] < extent; offsets[*dim] += step) {
      sizes[*dim] = std::min(step, extent - offsets[*dim]);
      builder.setInsertionPointAfter(
          tiles.empty() ? group.last : tiles.back().getDefiningOp());
      tiles.push_back(compute(group, makeSlice(whole, offsets, sizes)));
    }
    builder.setInsertionPointAfterValue(tiles.back());
    auto concat =
        tensor::ConcatOp::create(builder, whole.getLoc(), *dim, tiles);
    numTiles += static_cast<int64_t>(tiles.size());
    concat->setAttr(kTilesAttr, builder.getUnitAttr());
    for (OpOperand *use : uses)
      use->set(concat);
  }

  tensor::ExtractSliceOp makeSlice(Value tensor, ArrayRef<int64_t> offsets,
                                   ArrayRef<int64_t> sizes) {
    return tensor::ExtractSliceOp::create(
        builder, tensor.getLoc(), tensor,
        getAsIndexOpFoldResult(builder.getContext(), offsets),
        getAsIndexOpFoldResult(builder.getContext(), sizes),
        SmallVector<OpFoldResult>(sizes.size(), builder.getIndexAttr(1)));
  }

  /// Computes `slice` alone, if it is a slice of an op of `group`.
  Value compute(const Group &group, tensor::ExtractSliceOp slice) {
    auto result = dyn_cast<OpResult>(slice.getSource());
    if (!result || !group.ops.contains(result.getOwner()))
      return slice;
    builder.setInsertionPoint(slice);
    auto pad = dyn_cast<tensor::PadOp>(result.getOwner());
    FailureOr<TilingResult> tiled =
        pad ? tensor::bubbleUpPadSlice(builder, pad, slice.getMixedOffsets(),
                                       slice.getMixedSizes(),
                                       /*generateZeroSliceGuard=*/false)
            : tensor::replaceExtractSliceWithTiledProducer(builder, slice,
                                                           result);
    if (failed(tiled))
      return slice;
    for (Operation *operand : tiled->generatedSlices)
      if (auto inner = dyn_cast_if_present<tensor::ExtractSliceOp>(operand))
        compute(group, inner);
    slice.replaceAllUsesWith(tiled->tiledValues[0]);
    return tiled->tiledValues[0];
  }

  /// Makes `slice` from those operands of `concat` that it meets.
  void readTiles(tensor::ExtractSliceOp slice, tensor::ConcatOp concat) {
    builder.setInsertionPoint(slice);
    Location loc = slice.getLoc();
    uint64_t dim = concat.getDim();
    SmallVector<int64_t> offsets(slice.getStaticOffsets());
    SmallVector<int64_t> sizes(slice.getStaticSizes());
    int64_t begin = offsets[dim], end = begin + sizes[dim];
    SmallVector<Value> pieces;
    for (Value tile : concat.getInputs()) {
      int64_t extent = cast<ShapedType>(tile.getType()).getDimSize(dim);
      offsets[dim] = std::max<int64_t>(begin, 0);
      sizes[dim] = std::min(end, extent) - offsets[dim];
      if (sizes[dim] > 0)
        pieces.push_back(makeSlice(tile, offsets, sizes));
      begin -= extent;
      end -= extent;
    }
    // Without a copy, a tile would be computed in the tensor that takes it,
    // which would then exist long before it is needed.
    if (pieces.size() > 1 ||
        llvm::any_of(slice->getUsers(), llvm::IsaPred<tensor::PadOp>))
      for (Value &piece : pieces) {
        Value room = tensor::EmptyOp::create(builder, loc, piece.getType(),
                                             ValueRange());
        piece = linalg::CopyOp::create(builder, loc, piece, room).getResult(0);
      }
    builder.replaceOp(slice,
                      builder.createOrFold<tensor::ConcatOp>(loc, dim, pieces));
  }

  ModuleOp module;
  int64_t tileBytes;
  IRRewriter builder;
  int64_t numTiles = 0;
};

} // namespace

int64_t host::tileAndFuse(ModuleOp module, int64_t tileBytes) {
  return Tiler(module, tileBytes).run();
}
