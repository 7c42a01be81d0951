//===- Tensors.h - Arguments as compiled code needs them --------*- C++ -*-===//

#ifndef SMEM_LIB_EXECUTION_TENSORS_H
#define SMEM_LIB_EXECUTION_TENSORS_H

#include "CompiledModel.h"

namespace smem::execution {

/// Bytes that results may go on holding.
class HostMemory {
public:
  /// Keeps the bytes that it has, if they will do and no result holds them.
  /// False if there is no memory.
  bool provide(uint64_t bytes, int64_t alignment);
  void reset() { *this = {}; }

  char *getData() const { return block.get(); }
  uint64_t getSize() const { return size; }
  const std::shared_ptr<char> &getOwner() const { return block; }

private:
  std::shared_ptr<char> block;
  uint64_t size = 0;
};

struct Addresses {
  uintptr_t begin = 0;
  uintptr_t end = 0;
  bool overlaps(const Addresses &other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }
};

Tensor::Extents getPackedStrides(ArrayRef<int64_t> shape);

// These take tensors whose strides are filled in.

/// From the lowest element to past the highest.
Addresses getAddresses(const Tensor &tensor);
/// Whether two elements may be at one address.
bool mayOverlapItself(const Tensor &tensor);
bool shareBytes(const Tensor &a, const Tensor &b);
/// Whether compiled code can use `tensor`, which has the right shape, in place.
bool hasLayoutOf(const Tensor &tensor, const Parameter &parameter);
void copyElements(const Tensor &from, const Tensor &to);

/// What cannot be corrected: the type, the shape, and being read-only.
llvm::Error checkArgument(const Tensor &tensor, const Parameter &parameter);

} // namespace smem::execution

#endif // SMEM_LIB_EXECUTION_TENSORS_H
