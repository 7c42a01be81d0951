//===- Sizes.cpp - The bytes that memrefs take ----------------------------===//

#include "smem/Models/Sizes.h"

#include "smem/Dialect/Attributes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

using namespace mlir;
using namespace smem;

static std::optional<uint64_t> getBitWidth(Type type, Operation *scope) {
  if (type.isIntOrFloat())
    return type.getIntOrFloatBitWidth();
  if (type.isIndex() || isa<DataLayoutTypeInterface>(type))
    return DataLayout::closest(scope).getTypeSizeInBits(type).getFixedValue();
  return std::nullopt;
}

static uint64_t roundUpToBytes(uint64_t bits) {
  return llvm::PowerOf2Ceil(std::max<uint64_t>(llvm::divideCeil(bits, 8), 1));
}

std::optional<ElementLayout> smem::getElementLayout(Type type,
                                                    Operation *scope) {
  // LLVM has arrays for all but a vector's last dimension, and a struct for a
  // complex number. Only the innermost piece is padded.
  uint64_t lanes = 1;
  uint64_t pieces = 1;
  if (auto vector = dyn_cast<VectorType>(type)) {
    if (vector.isScalable())
      return std::nullopt;
    for (int64_t extent : vector.getShape())
      pieces = llvm::SaturatingMultiply<uint64_t>(pieces,
                                                  std::exchange(lanes, extent));
    type = vector.getElementType();
  } else if (auto complex = dyn_cast<ComplexType>(type)) {
    pieces = 2;
    type = complex.getElementType();
  }
  std::optional<uint64_t> bits = getBitWidth(type, scope);
  if (!bits)
    return std::nullopt;
  constexpr uint64_t kTooLarge = 2 * kMaxBytes;
  uint64_t piece = roundUpToBytes(
      std::min(llvm::SaturatingMultiply(*bits, lanes), 8 * kTooLarge));
  uint64_t size = std::min(llvm::SaturatingMultiply(piece, pieces), kTooLarge);
  return ElementLayout{static_cast<int64_t>(size), static_cast<int64_t>(piece)};
}

/// Upstream's range of `x mod m` is too narrow where x spans less than m and
/// crosses a multiple of it. Its range of a quotient divides by whatever the
/// divisor may be, zero too.
static bool hasUnsoundRange(Operation *op) {
  auto apply = dyn_cast<affine::AffineApplyOp>(op);
  bool found = false;
  if (apply)
    apply.getMap().walkExprs([&](AffineExpr expr) {
      auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
      if (!binary ||
          llvm::is_contained({AffineExprKind::Add, AffineExprKind::Mul},
                             expr.getKind()))
        return;
      auto divisor = dyn_cast<AffineConstantExpr>(binary.getRHS());
      if (auto symbol = dyn_cast<AffineSymbolExpr>(binary.getRHS());
          symbol && expr.getKind() != AffineExprKind::Mod)
        found |=
            getConstantIntValue(apply.getSymbolOperands()[symbol.getPosition()])
                .value_or(0) <= 0;
      else
        found |= expr.getKind() == AffineExprKind::Mod || !divisor ||
                 divisor.getValue() <= 0;
    });
  return found;
}

/// Upstream's bound on a loop's result takes its trip count to be negative
/// where the lower bound exceeds the upper.
static bool hasUnsoundLoopBound(Value value) {
  auto loop = value.getDefiningOp<scf::ForOp>();
  if (!loop)
    return false;
  std::optional<int64_t> lower = getConstantIntValue(loop.getLowerBound());
  std::optional<int64_t> upper = getConstantIntValue(loop.getUpperBound());
  return !lower || !upper || *lower < 0 || *lower > *upper;
}

using KnownRanges = DenseMap<Value, ConstantIntRanges>;

/// The range of `value` by its defining ops, followed `depth` levels deep.
static ConstantIntRanges inferRange(Value value, BlockSize blockSize,
                                    unsigned depth, KnownRanges &known) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  auto getExtent = [&](gpu::Dimension dimension) {
    return APInt(IndexType::kInternalStorageBitWidth,
                 (*blockSize)[static_cast<size_t>(dimension)]);
  };
  if (auto size = value.getDefiningOp<gpu::BlockDimOp>(); size && blockSize)
    return ConstantIntRanges::constant(getExtent(size.getDimension()));
  if (auto id = value.getDefiningOp<gpu::ThreadIdOp>(); id && blockSize)
    return ConstantIntRanges::fromUnsigned(
        APInt::getZero(IndexType::kInternalStorageBitWidth),
        getExtent(id.getDimension()) - 1);

  ConstantIntRanges range = ConstantIntRanges::maxRange(
      ConstantIntRanges::getStorageBitwidth(value.getType()));
  auto op = value.getDefiningOp<InferIntRangeInterface>();
  auto isInteger = [](Type type) { return type.isIntOrIndex(); };
  if (!op || depth == 0 || !llvm::all_of(op->getOperandTypes(), isInteger) ||
      hasUnsoundRange(op))
    return range;
  SmallVector<ConstantIntRanges> operands;
  for (Value operand : op->getOperands())
    operands.push_back(inferRange(operand, blockSize, depth - 1, known));
  op.inferResultRanges(operands, [&](Value result, const auto &inferred) {
    if (result == value)
      range = inferred;
  });
  known.try_emplace(value, range);
  return range;
}

std::optional<int64_t> smem::getUpperBound(Value value, BlockSize blockSize) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return constant;

  // Value bounds know affine ops and loops; integer ranges know the rest of
  // `arith`, such as `minui` and `remui`.
  constexpr unsigned kDepth = 256;
  KnownRanges known;
  std::optional<int64_t> bound;
  llvm::APInt highest = inferRange(value, blockSize, kDepth, known).smax();
  // The range of a 32-bit type says nothing about a size.
  if (!highest.isMaxSignedValue() &&
      (highest.getBitWidth() < 32 ||
       highest.slt(std::numeric_limits<int32_t>::max())))
    bound = highest.trySExtValue();
  if (!value.getType().isIndex())
    return bound;
  // Their time grows with the cube of the number of values.
  constexpr unsigned kMaxValues = 32;
  unsigned numValues = 0;
  auto stops = [&](Value next, std::optional<int64_t>,
                   ValueBoundsConstraintSet &) {
    return ++numValues > kMaxValues || hasUnsoundLoopBound(next);
  };
  FailureOr<int64_t> affine = ValueBoundsConstraintSet::computeConstantBound(
      presburger::BoundType::UB, value, stops, /*closedUB=*/true);
  if (succeeded(affine) &&
      *affine < bound.value_or(std::numeric_limits<int32_t>::max()))
    bound = affine;
  return bound;
}

static FailureOr<MemRefType> getBoundedType(MemRefType type,
                                            ValueRange dynamicSizes,
                                            BlockSize blockSize, Location loc) {
  SmallVector<int64_t> shape(type.getShape());
  for (auto [dimension, extent] : llvm::enumerate(shape)) {
    if (!ShapedType::isDynamic(extent))
      continue;
    std::optional<int64_t> bound;
    if (dynamicSizes.size() == static_cast<size_t>(type.getNumDynamicDims()))
      bound = getUpperBound(dynamicSizes[type.getDynamicDimIndex(dimension)],
                            blockSize);
    if (!bound) {
      InFlightDiagnostic error = emitError(loc);
      error << "the size of dimension " << dimension << " of " << type
            << " has no provable upper bound";
      if (!blockSize && !dynamicSizes.empty() &&
          Value(dynamicSizes.front())
              .getParentRegion()
              ->getParentOfType<gpu::GPUFuncOp>())
        error << "; if it depends on the block's size, declare "
                 "'known_block_size'";
      return error;
    }
    extent = std::max<int64_t>(*bound, 0);
  }
  return MemRefType(MemRefType::Builder(type).setShape(shape));
}

/// Saturates, so that a span too large for any arena stays too large.
static FailureOr<uint64_t> getSpanInElements(MemRefType type, Location loc) {
  if (llvm::is_contained(type.getShape(), 0))
    return 0;
  uint64_t span = 1;
  if (type.getLayout().isIdentity()) {
    for (int64_t extent : type.getShape())
      span = llvm::SaturatingMultiply<uint64_t>(span, extent);
    return span;
  }
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  // A dynamic stride or offset is stored as a negative number.
  if (failed(type.getStridesAndOffset(strides, offset)) || offset < 0 ||
      llvm::any_of(strides, [](int64_t stride) { return stride < 0; }))
    return emitError(loc) << "the layout of " << type
                          << " needs constant strides and a constant offset, "
                             "none of them negative";
  span += offset;
  for (auto [extent, stride] : llvm::zip(type.getShape(), strides))
    span = llvm::SaturatingMultiplyAdd<uint64_t>(extent - 1, stride, span);
  return span;
}

FailureOr<int64_t> smem::getSpanInBytes(MemRefType type,
                                        ValueRange dynamicSizes,
                                        BlockSize blockSize, Operation *scope,
                                        Location loc) {
  std::optional<ElementLayout> element =
      getElementLayout(type.getElementType(), scope);
  if (!element)
    return emitError(loc) << "the elements of " << type
                          << " have no fixed size";
  FailureOr<MemRefType> bounded =
      getBoundedType(type, dynamicSizes, blockSize, loc);
  if (failed(bounded))
    return failure();
  FailureOr<uint64_t> span = getSpanInElements(*bounded, loc);
  if (failed(span))
    return failure();
  uint64_t bytes = llvm::SaturatingMultiply<uint64_t>(*span, element->size);
  if (bytes <= kMaxBytes)
    return static_cast<int64_t>(bytes);
  InFlightDiagnostic error = emitError(loc);
  error << "the size of " << type << " overflows the limit of 2^40 bytes";
  if (!dynamicSizes.empty())
    error << " at the best upper bound that could be proven";
  return error;
}
