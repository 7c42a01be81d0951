//===- Sizes.cpp - The bytes that memrefs take ----------------------------===//

#include "smem/Models/Sizes.h"

#include "smem/Dialect/Attributes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"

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
      error << "; to give it one, take its 'arith.minsi' with a constant, "
               "after any unsigned cast";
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
