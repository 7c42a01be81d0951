//===- Array.cpp - The contents of a memref in global memory --------------===//

#include "smem/Runner/Array.h"

#include "smem/Models/Sizes.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <random>

using namespace mlir;
using namespace smem;

static int64_t getElementSize(Type type) {
  // Every run has the default data layout.
  OwningOpRef<ModuleOp> scope =
      ModuleOp::create(UnknownLoc::get(type.getContext()));
  return getElementLayout(type, *scope)->size;
}

static Type getScalarType(Type type) {
  auto complex = dyn_cast<ComplexType>(type);
  return complex ? complex.getElementType() : getElementTypeOrSelf(type);
}

static bool hasShape(MemRefType type, ArrayRef<int64_t> shape) {
  return llvm::equal(type.getShape(), shape, [](int64_t wanted, int64_t given) {
    return given >= 0 && (ShapedType::isDynamic(wanted) || wanted == given);
  });
}

/// Fills in the dynamic strides, and returns the span in elements.
static uint64_t pack(Array &array) {
  uint64_t span = 1;
  for (size_t i = array.shape.size(); i-- > 0;) {
    if (ShapedType::isDynamic(array.strides[i]))
      array.strides[i] = std::min<uint64_t>(span, kMaxArrayBytes);
    span = llvm::SaturatingMultiplyAdd<uint64_t>(
        std::max<int64_t>(array.shape[i] - 1, 0), array.strides[i], span);
  }
  if (llvm::is_contained(array.shape, 0))
    return 0;
  return llvm::SaturatingAdd<uint64_t>(span, array.offset);
}

llvm::Expected<Array> Array::create(MemRefType type, ArrayRef<int64_t> shape) {
  Array array;
  array.elementType = type.getElementType();
  auto vector = dyn_cast<VectorType>(array.elementType);
  if (!getScalarType(array.elementType).isIntOrIndexOrFloat() ||
      (vector && vector.isScalable()))
    return llvm::createStringError("its elements are not numbers");
  if (!hasShape(type, shape))
    return llvm::createStringError("the shape does not match its type");
  auto isNegative = [](int64_t n) { return n < 0 && ShapedType::isStatic(n); };
  if (failed(type.getStridesAndOffset(array.strides, array.offset)) ||
      isNegative(array.offset) || llvm::any_of(array.strides, isNegative))
    return llvm::createStringError("its layout has no positive strides");

  array.elementSize = getElementSize(array.elementType);
  array.shape.assign(shape.begin(), shape.end());
  array.offset = std::max<int64_t>(array.offset, 0);
  // With a stride of 0 there are more elements than the span holds.
  uint64_t elements = std::max<uint64_t>(pack(array), array.getNumElements());
  if (elements > static_cast<uint64_t>(kMaxArrayBytes / array.elementSize))
    return llvm::createStringError("it is over the limit of 1 GiB");
  array.bytes.resize(pack(array) * array.elementSize);
  return array;
}

static APInt getSample(Type type, unsigned number) {
  auto real = dyn_cast<FloatType>(type);
  if (!real)
    return APInt(64, number % 16)
        .zextOrTrunc(type.isIndex() ? 64 : type.getIntOrFloatBitWidth());
  const llvm::fltSemantics &semantics = real.getFloatSemantics();
  APFloat value((static_cast<int>(number) - 16) / 8.0);
  if (!APFloat::semanticsHasSignedRepr(semantics))
    value.clearSign();
  bool isInexact = false;
  value.convert(semantics, APFloat::rmNearestTiesToEven, &isInexact);
  return value.bitcastToAPInt();
}

static void store(const APInt &bits, char *to) {
  llvm::StoreIntToMemory(bits, reinterpret_cast<uint8_t *>(to),
                         llvm::divideCeil(bits.getBitWidth(), 8));
}

void Array::fill(uint64_t seed) {
  Type scalar = getScalarType(elementType);
  // The lanes of a vector may be narrower than a byte.
  int64_t size = std::min(getElementSize(scalar), elementSize);
  SmallVector<APInt, 0> samples;
  for (unsigned number = 0; number <= 32; ++number)
    samples.push_back(getSample(scalar, number));
  std::mt19937_64 random(seed);
  for (size_t at = 0; at + size <= bytes.size(); at += size)
    store(samples[random() % samples.size()], &bytes[at]);
}

llvm::Error Array::assign(DenseElementsAttr values) {
  if (!elementType.isIntOrIndexOrFloat() ||
      values.getElementType() != elementType ||
      values.getNumElements() != getNumElements())
    return llvm::createStringError("its value is not a list of numbers");
  int64_t element = 0;
  auto append = [&](const APInt &bits) {
    store(bits, &bytes[getPosition(element++)]);
  };
  if (isa<FloatType>(elementType))
    for (const APFloat &value : values.getValues<APFloat>())
      append(value.bitcastToAPInt());
  else
    llvm::for_each(values.getValues<APInt>(), append);
  return llvm::Error::success();
}

int64_t Array::getNumElements() const {
  uint64_t count = 1;
  for (int64_t extent : shape)
    count = llvm::SaturatingMultiply<uint64_t>(count, extent);
  return std::min<uint64_t>(count, INT64_MAX);
}

int64_t Array::getPosition(int64_t element) const {
  int64_t position = offset;
  for (size_t i = shape.size(); i-- > 0; element /= shape[i])
    position += element % shape[i] * strides[i];
  return position * elementSize;
}
