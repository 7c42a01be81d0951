//===- Layouts.cpp - Layouts of tiles -------------------------------------===//

#include "smem/Dialect/Layouts.h"

#include "smem/Dialect/SmemDialect.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smem;

#include "smem/Dialect/LayoutInterfaces.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "smem/Dialect/Layouts.cpp.inc"

static constexpr size_t kMaxRank = 8;
static constexpr size_t kMaxRegisterBits = 10;
static constexpr size_t kMaxThreadBits = 10;
static constexpr size_t kMaxBlockBits = 3;
static constexpr size_t kMaxTileBits =
    kMaxRegisterBits + kMaxThreadBits + kMaxBlockBits;

void SmemDialect::registerLayouts() {
  // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): within MLIR.
  addAttributes<
#define GET_ATTRDEF_LIST
#include "smem/Dialect/Layouts.cpp.inc"
      >();
}

static LogicalResult verifyCounts(EmitError emitError, StringRef name,
                                  ArrayRef<int64_t> counts, size_t rank) {
  if (rank > kMaxRank)
    return emitError() << "a tile has at most " << kMaxRank << " dimensions";
  if (counts.size() != rank)
    return emitError() << "'" << name << "' needs " << rank
                       << " entries, but has " << counts.size();
  size_t bits = 0;
  for (int64_t count : counts) {
    if (count <= 0 || !llvm::isPowerOf2_64(count))
      return emitError() << "'" << name << "' takes powers of two, but has "
                         << count;
    bits += llvm::Log2_64(count);
  }
  if (bits > kMaxTileBits)
    return emitError() << "'" << name << "' is over the limit of 2^"
                       << kMaxTileBits << " in all";
  return success();
}

static LogicalResult verifyOrder(EmitError emitError, ArrayRef<int64_t> order,
                                 size_t rank) {
  if (order.size() == rank && isPermutationVector(order))
    return success();
  return emitError() << "'order' must name each of the " << rank
                     << " dimensions once";
}

static LogicalResult verifyLanes(EmitError emitError, size_t bits) {
  if (bits == 5 || bits == 6)
    return success();
  return emitError() << "a warp has 32 or 64 lanes, but this layout has 2^"
                     << bits;
}

static LogicalResult verifyMatrixWarps(EmitError emitError,
                                       ArrayRef<int64_t> warps) {
  if (warps.size() != 2 && warps.size() != 3)
    return emitError() << "'warps' needs 2 entries, or 3 with a batch";
  return verifyCounts(emitError, "warps", warps, warps.size());
}

FailureOr<TileLayout> smem::expandLayout(LayoutAttrInterface layout,
                                         ArrayRef<int64_t> shape,
                                         EmitError emitError) {
  if (layout.getRank() != shape.size())
    return emitError() << "has a tile of rank " << shape.size()
                       << ", but a layout of rank " << layout.getRank();
  if (failed(verifyCounts(emitError, "tile", shape, shape.size())))
    return failure();
  FailureOr<TileLayout> expanded = layout.expand(shape, emitError);
  if (failed(expanded) ||
      failed(verifyLanes(emitError, expanded->lanes.size())))
    return failure();
  for (auto [what, bits, limit] :
       {std::tuple("registers", expanded->registers.size(), kMaxRegisterBits),
        std::tuple("threads", expanded->getThreads().size(), kMaxThreadBits),
        std::tuple("blocks", expanded->blocks.size(), kMaxBlockBits)})
    if (bits > limit)
      return emitError() << "has a layout with 2^" << bits << " " << what
                         << ", which is over the limit of " << (1 << limit);

  uint32_t reached = 0;
  LinearMap columns = expanded->getHolders();
  columns.append(expanded->registers);
  for (uint32_t column : columns) {
    if (llvm::popcount(column) > 1 || (reached & column) != 0 ||
        column >= llvm::product_of(shape))
      return emitError() << "has a layout in which two bits move alike, or one "
                            "by no power of two";
    reached |= column;
  }
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    uint32_t mask = getDimensionMask(shape, dim);
    if (uint32_t missing = mask & ~reached)
      return emitError() << "has a layout in which no thread holds index "
                         << (missing & -missing) / (mask & -mask)
                         << " of dimension " << dim;
  }
  return expanded;
}

/// The dimensions of a batch of matrices, fastest first.
static SmallVector<int64_t, 3> getMatrixOrder(size_t rank, size_t fastest) {
  auto order = llvm::to_vector<3>(llvm::reverse(llvm::seq<int64_t>(rank)));
  if (order[0] != static_cast<int64_t>(fastest))
    std::swap(order[0], order[1]);
  return order;
}

/// Those along `copied`, the K of an operand, all hold the same.
static void spreadAll(LayoutBuilder &builder, LinearMap &level,
                      ArrayRef<int64_t> counts, ArrayRef<int64_t> order,
                      std::optional<size_t> copied = std::nullopt) {
  for (size_t dim : order) {
    if (dim == copied)
      builder.copy(level, counts[dim]);
    else
      builder.spread(level, dim, counts[dim]);
  }
}

//===--- blocked ----------------------------------------------------------===//

LogicalResult BlockedAttr::verify(EmitError emitError, DenseI64ArrayAttr thread,
                                  DenseI64ArrayAttr lanes,
                                  DenseI64ArrayAttr warps,
                                  DenseI64ArrayAttr order) {
  size_t rank = thread.size();
  if (failed(verifyCounts(emitError, "per_thread", thread, rank)) ||
      failed(verifyCounts(emitError, "lanes", lanes, rank)) ||
      failed(verifyCounts(emitError, "warps", warps, rank)) ||
      failed(verifyOrder(emitError, order, rank)))
    return failure();
  return verifyLanes(emitError,
                     llvm::Log2_64(llvm::product_of(lanes.asArrayRef())));
}

size_t BlockedAttr::getRank() const { return getOrder().size(); }

static TileLayout expandBlocked(BlockedAttr blocked, ArrayRef<int64_t> shape,
                                std::optional<size_t> k) {
  LayoutBuilder builder(shape);
  ArrayRef<int64_t> order = blocked.getOrder();
  SmallVector<int64_t> perThread(blocked.getPerThread().asArrayRef());
  if (k)
    perThread[*k] = shape[*k];
  spreadAll(builder, builder.layout.registers, perThread, order);
  spreadAll(builder, builder.layout.lanes, blocked.getLanes(), order, k);
  spreadAll(builder, builder.layout.warps, blocked.getWarps(), order, k);
  return builder.finish(order);
}

FailureOr<TileLayout> BlockedAttr::expand(ArrayRef<int64_t> shape,
                                          EmitError) const {
  return expandBlocked(*this, shape, std::nullopt);
}

//===--- mma --------------------------------------------------------------===//

LogicalResult MmaAttr::verify(EmitError emitError, DenseI64ArrayAttr warps,
                              int64_t n) {
  if (n != 0 && (n < 8 || n > 256 || !llvm::isPowerOf2_64(n)))
    return emitError() << "'wgmma_n' is a power of two from 8 to 256";
  return verifyMatrixWarps(emitError, warps);
}

size_t MmaAttr::getRank() const { return getWarps().size(); }

/// Four lanes lie along `inner`, each with a run of `width`, and eight across.
/// One instruction covers `across` by `along`.
static TileLayout expandMma(MmaAttr mma, ArrayRef<int64_t> shape, size_t inner,
                            int64_t width, int64_t across, int64_t along,
                            std::optional<size_t> k) {
  size_t rank = shape.size();
  SmallVector<int64_t, 3> order = getMatrixOrder(rank, inner);
  LayoutBuilder builder(shape);
  TileLayout &layout = builder.layout;
  builder.spread(layout.registers, inner, width);
  builder.spread(layout.lanes, inner, 4);
  builder.spread(layout.lanes, order[1], 8);
  builder.spread(layout.registers, order[1], across / 8);
  builder.spread(layout.registers, inner, along / (4 * width));
  spreadAll(builder, layout.warps, mma.getWarps(),
            getMatrixOrder(rank, mma.getWgmmaN() ? rank - 2 : rank - 1), k);
  return builder.finish(order);
}

FailureOr<TileLayout> MmaAttr::expand(ArrayRef<int64_t> shape,
                                      EmitError) const {
  return expandMma(*this, shape, shape.size() - 1, /*width=*/2, /*across=*/16,
                   std::max<int64_t>(getWgmmaN(), 8), std::nullopt);
}

//===--- mfma -------------------------------------------------------------===//

static constexpr int64_t kMfmaLanes = 64;

LogicalResult MfmaAttr::verify(EmitError emitError, DenseI64ArrayAttr warps,
                               int64_t size, bool) {
  if (size != 16 && size != 32)
    return emitError() << "'size' is 16 or 32";
  return verifyMatrixWarps(emitError, warps);
}

size_t MfmaAttr::getRank() const { return getWarps().size(); }

/// Each lane holds `runs` runs of `width` along `inner`.
static TileLayout expandMfma(MfmaAttr mfma, ArrayRef<int64_t> shape,
                             size_t inner, int64_t width, int64_t runs,
                             std::optional<size_t> k) {
  size_t rank = shape.size();
  LayoutBuilder builder(shape);
  TileLayout &layout = builder.layout;
  builder.spread(layout.registers, inner, width);
  builder.spread(layout.lanes, getMatrixOrder(rank, inner)[1], mfma.getSize());
  builder.spread(layout.lanes, inner, kMfmaLanes / mfma.getSize());
  builder.spread(layout.registers, inner, runs);
  spreadAll(builder, layout.warps, mfma.getWarps(),
            getMatrixOrder(rank, rank - 1), k);
  return builder.finish(getMatrixOrder(rank, k.value_or(rank - 1)));
}

FailureOr<TileLayout> MfmaAttr::expand(ArrayRef<int64_t> shape,
                                       EmitError) const {
  constexpr int64_t kRun = 4;
  return expandMfma(*this, shape, shape.size() - (getTransposed() ? 1 : 2),
                    kRun, getSize() * getSize() / (kMfmaLanes * kRun),
                    std::nullopt);
}

//===--- dot_operand ------------------------------------------------------===//

LogicalResult DotOperandAttr::verify(EmitError emitError, int64_t index,
                                     int64_t width,
                                     LayoutAttrInterface parent) {
  if (index != 0 && index != 1)
    return emitError() << "'index' is 0 or 1";
  if (!isa<BlockedAttr, MmaAttr, MfmaAttr>(parent) || parent.getRank() < 2)
    return emitError() << "'parent' is a blocked, mma or mfma layout of a "
                          "matrix; a cluster layout goes around this one";
  if (auto mma = dyn_cast<MmaAttr>(parent); mma && mma.getWgmmaN() && index)
    return emitError() << "wgmma takes operand 1 from shared memory, and not "
                          "from registers";
  if (!isa<BlockedAttr>(parent))
    return verifyCounts(emitError, "k_width", width, 1);
  if (width != 0)
    return emitError() << "there is no 'k_width' under a blocked layout";
  return success();
}

size_t DotOperandAttr::getRank() const { return getParent().getRank(); }

FailureOr<TileLayout> DotOperandAttr::expand(ArrayRef<int64_t> shape,
                                             EmitError) const {
  size_t k = shape.size() - 1 - getIndex();
  if (auto mma = dyn_cast<MmaAttr>(getParent()))
    return expandMma(mma, shape, k, getKWidth(), getIndex() == 0 ? 16 : 8,
                     8 * getKWidth(), k);
  if (auto mfma = dyn_cast<MfmaAttr>(getParent()))
    return expandMfma(mfma, shape, k, getKWidth(), /*runs=*/1, k);
  return expandBlocked(cast<BlockedAttr>(getParent()), shape, k);
}

//===--- slice ------------------------------------------------------------===//

LogicalResult SliceAttr::verify(EmitError emitError, int64_t dim,
                                LayoutAttrInterface parent) {
  if (static_cast<size_t>(dim) >= parent.getRank())
    return emitError() << "'dim' is " << dim << ", but the parent has rank "
                       << parent.getRank();
  return success();
}

size_t SliceAttr::getRank() const { return getParent().getRank() - 1; }

FailureOr<TileLayout> SliceAttr::expand(ArrayRef<int64_t> shape,
                                        EmitError emitError) const {
  SmallVector<int64_t> whole(shape);
  whole.insert(whole.begin() + getDim(), 1);
  FailureOr<TileLayout> parent = getParent().expand(whole, emitError);
  if (failed(parent))
    return failure();
  return parent->without(0);
}

//===--- cluster ----------------------------------------------------------===//

LogicalResult ClusterAttr::verify(EmitError emitError, DenseI64ArrayAttr blocks,
                                  DenseI64ArrayAttr split,
                                  DenseI64ArrayAttr order,
                                  LayoutAttrInterface parent) {
  size_t rank = parent.getRank();
  if (failed(verifyCounts(emitError, "blocks", blocks, rank)) ||
      failed(verifyCounts(emitError, "split", split, rank)))
    return failure();
  if (!llvm::equal(split.asArrayRef(), blocks.asArrayRef(), std::less_equal()))
    return emitError() << "'split' has more parts than there are 'blocks'";
  return verifyOrder(emitError, order, rank);
}

size_t ClusterAttr::getRank() const { return getParent().getRank(); }

FailureOr<TileLayout> ClusterAttr::expand(ArrayRef<int64_t> shape,
                                          EmitError emitError) const {
  LayoutBuilder builder(shape);
  SmallVector<int64_t> part(shape);
  LinearMap inTile;
  for (size_t dim : llvm::reverse(llvm::seq(shape.size()))) {
    part[dim] = std::max<int64_t>(shape[dim] / getSplit()[dim], 1);
    builder.spread(inTile, dim, part[dim]);
  }
  FailureOr<TileLayout> layout = getParent().expand(part, emitError);
  if (failed(layout))
    return failure();
  if (!layout->blocks.empty())
    return emitError() << "has a cluster layout whose parent has blocks too";
  for (LinearMap *level : {&layout->registers, &layout->lanes, &layout->warps})
    *level = inTile.after(*level);
  for (size_t dim : getOrder().asArrayRef())
    builder.spread(layout->blocks, dim, getBlocks()[dim]);
  return layout;
}

//===--- linear -----------------------------------------------------------===//

/// Nothing unless `move` is a list of 64-bit integers.
static std::optional<SmallVector<int64_t, 2>> getMove(Attribute move) {
  auto list = dyn_cast<ArrayAttr>(move);
  if (!list)
    return std::nullopt;
  SmallVector<int64_t, 2> steps;
  for (Attribute entry : list) {
    auto step = dyn_cast<IntegerAttr>(entry);
    if (!step || !step.getType().isSignlessInteger(64))
      return std::nullopt;
    steps.push_back(step.getInt());
  }
  return steps;
}

LogicalResult LinearAttr::verify(EmitError emitError, ArrayAttr registers,
                                 ArrayAttr lanes, ArrayAttr warps,
                                 ArrayAttr blocks) {
  if (failed(verifyLanes(emitError, lanes.size())))
    return failure();
  std::optional<size_t> rank;
  for (ArrayAttr level : {registers, lanes, warps, blocks}) {
    for (Attribute move : level ? level.getValue() : ArrayRef<Attribute>()) {
      auto steps = getMove(move);
      if (!steps || steps->size() != rank.value_or(steps->size()))
        return emitError() << "each bit needs one integer for each dimension, "
                              "but one has "
                           << move;
      rank = steps->size();
      llvm::erase(*steps, 0);
      if (steps->size() > 1 ||
          (!steps->empty() &&
           ((*steps)[0] < 0 || !llvm::isPowerOf2_64((*steps)[0]))))
        return emitError() << "a bit moves by a power of two in one dimension "
                              "or not at all, but one moves by "
                           << move;
    }
  }
  return success();
}

size_t LinearAttr::getRank() const {
  return cast<ArrayAttr>(getLanes()[0]).size();
}

/// A move past the end of the tile makes copies, as in every other layout.
FailureOr<TileLayout> LinearAttr::expand(ArrayRef<int64_t> shape,
                                         EmitError) const {
  SmallVector<int64_t> strides = computeStrides(shape);
  auto convert = [&](ArrayAttr level) {
    LinearMap map;
    for (Attribute move : level ? level.getValue() : ArrayRef<Attribute>()) {
      uint32_t &column = map.emplace_back(0);
      for (auto [dim, step] : llvm::enumerate(*getMove(move)))
        column += step % shape[dim] * strides[dim];
    }
    return map;
  };
  return TileLayout{convert(getRegisters()), convert(getLanes()),
                    convert(getWarps()), convert(getBlocks())};
}
