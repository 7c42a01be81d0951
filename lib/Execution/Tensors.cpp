//===- Tensors.cpp - Arguments as compiled code needs them ----------------===//

#include "Tensors.h"

#include "llvm/Support/FormatVariadic.h"

#include <cstdlib>

using namespace smem;
using namespace smem::execution;
using mlir::ShapedType;

StringRef smem::getName(ElementType type) {
  static constexpr std::array kNames = {"i1",   "i8",   "i16", "i32", "i64",
                                        "f16",  "bf16", "f32", "f64", "ui8",
                                        "ui16", "ui32", "ui64"};
  return kNames[static_cast<size_t>(type)];
}

int64_t smem::getByteSize(ElementType type) {
  static constexpr std::array kSizes = {1, 1, 2, 4, 8, 2, 2, 4, 8, 1, 2, 4, 8};
  return kSizes[static_cast<size_t>(type)];
}

bool HostMemory::provide(uint64_t bytes, int64_t alignment) {
  constexpr uint64_t kCacheLine = 64;
  constexpr uint64_t kMaxBytes = uint64_t{1} << 40;
  if (block && bytes <= size && block.use_count() == 1) {
    // The last holder may have been another thread, whose reads come first.
    // use_count() orders nothing, but dropping a reference does.
    block = std::shared_ptr<char>(block);
    return true;
  }
  reset();
  uint64_t step = std::max<uint64_t>(alignment, kCacheLine);
  void *data = bytes > kMaxBytes
                   ? nullptr
                   : std::aligned_alloc(step, llvm::alignTo(bytes + 1, step));
  if (!data)
    return false;
  block = {static_cast<char *>(data), std::free};
  size = bytes;
  return true;
}

Tensor::Extents execution::getPackedStrides(ArrayRef<int64_t> shape) {
  Tensor::Extents strides(shape.size(), 1);
  for (size_t dim = shape.size(); dim-- > 1;)
    strides[dim - 1] = strides[dim] * shape[dim];
  return strides;
}

Addresses execution::getAddresses(const Tensor &tensor) {
  if (llvm::is_contained(tensor.shape, 0))
    return {};
  auto first = reinterpret_cast<uintptr_t>(tensor.data);
  int64_t bytes = getByteSize(tensor.type);
  Addresses range{first, first + bytes};
  for (auto [size, stride] : llvm::zip(tensor.shape, tensor.strides))
    (stride < 0 ? range.begin : range.end) += (size - 1) * stride * bytes;
  return range;
}

bool execution::mayOverlapItself(const Tensor &tensor) {
  SmallVector<std::pair<int64_t, int64_t>, 8> dimensions;
  for (auto [size, stride] : llvm::zip(tensor.shape, tensor.strides))
    if (size > 1)
      dimensions.emplace_back(std::abs(stride), size);
  llvm::sort(dimensions);
  int64_t reach = 0;
  for (auto [stride, size] : dimensions) {
    if (stride <= reach)
      return !llvm::is_contained(tensor.shape, 0);
    reach += (size - 1) * stride;
  }
  return false;
}

static void visitBytes(const Tensor &tensor, size_t dim, uintptr_t address,
                       function_ref<void(uintptr_t)> visit) {
  int64_t bytes = getByteSize(tensor.type);
  bool isElement = dim == tensor.shape.size();
  for (int64_t index : llvm::seq(isElement ? bytes : tensor.shape[dim])) {
    if (isElement)
      visit(address + index);
    else
      visitBytes(tensor, dim + 1, address + index * tensor.strides[dim] * bytes,
                 visit);
  }
}

bool execution::shareBytes(const Tensor &a, const Tensor &b) {
  Addresses range = getAddresses(a);
  if (!range.overlaps(getAddresses(b)))
    return false;
  if (a.data == b.data)
    return true;
  std::vector<bool> isInA(range.end - range.begin);
  visitBytes(a, 0, reinterpret_cast<uintptr_t>(a.data),
             [&](uintptr_t byte) { isInA[byte - range.begin] = true; });
  bool isShared = false;
  visitBytes(b, 0, reinterpret_cast<uintptr_t>(b.data), [&](uintptr_t byte) {
    isShared |= byte - range.begin < isInA.size() && isInA[byte - range.begin];
  });
  return isShared;
}

bool execution::hasLayoutOf(const Tensor &tensor, const Parameter &parameter) {
  if (llvm::is_contained(tensor.shape, 0))
    return true;
  int64_t packed = 1;
  for (size_t dim = tensor.shape.size(); dim-- > 0;
       packed *= tensor.shape[dim]) {
    int64_t wanted =
        parameter.strides.empty() ? packed : parameter.strides[dim];
    if (tensor.shape[dim] > 1 && ShapedType::isStatic(wanted) &&
        wanted != tensor.strides[dim])
      return false;
  }
  return reinterpret_cast<uintptr_t>(tensor.data) % getByteSize(tensor.type) ==
         0;
}

static void copyFrom(size_t dim, const Tensor &from, const char *source,
                     const Tensor &to, char *target) {
  int64_t bytes = getByteSize(from.type);
  if (dim == from.shape.size()) {
    std::memcpy(target, source, bytes);
    return;
  }
  if (dim + 1 == from.shape.size() && from.strides[dim] == 1 &&
      to.strides[dim] == 1) {
    std::memcpy(target, source, from.shape[dim] * bytes);
    return;
  }
  for (int64_t index = 0; index < from.shape[dim]; ++index)
    copyFrom(dim + 1, from, source + index * from.strides[dim] * bytes, to,
             target + index * to.strides[dim] * bytes);
}

void execution::copyElements(const Tensor &from, const Tensor &to) {
  if (!llvm::is_contained(from.shape, 0))
    copyFrom(0, from, static_cast<const char *>(from.data), to,
             static_cast<char *>(to.data));
}

static std::string format(ArrayRef<int64_t> shape) {
  std::string text;
  for (int64_t size : shape)
    text += (text.empty() ? "" : ", ") +
            (ShapedType::isDynamic(size) ? "?" : std::to_string(size));
  return "[" + text + "]";
}

llvm::Error execution::checkArgument(const Tensor &tensor,
                                     const Parameter &parameter) {
  auto refuse = [&](const llvm::Twine &why) {
    return llvm::createStringError("argument '" + parameter.name + "' " + why);
  };
  if (tensor.type != parameter.type)
    return refuse("needs elements of type " + getName(parameter.type) +
                  ", but has " + getName(tensor.type));
  auto suits = [](int64_t size, int64_t wanted) {
    return size >= 0 && (ShapedType::isDynamic(wanted) || size == wanted);
  };
  if (!llvm::equal(tensor.shape, parameter.shape, suits))
    return refuse("needs the shape " + format(parameter.shape) + ", but has " +
                  format(tensor.shape));
  if (!tensor.strides.empty() && tensor.strides.size() != tensor.shape.size())
    return refuse("needs one stride for each dimension");
  if (!tensor.data && !llvm::is_contained(tensor.shape, 0))
    return refuse("has no data");
  if (parameter.isWritten && !tensor.isWritable)
    return refuse("is written, but is read-only");
  return llvm::Error::success();
}
