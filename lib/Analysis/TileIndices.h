//===- TileIndices.h - Symbolic indices of a whole block --------*- C++ -*-===//

#ifndef SMEM_LIB_ANALYSIS_TILEINDICES_H
#define SMEM_LIB_ANALYSIS_TILEINDICES_H

#include "SymbolicIndices.h"

namespace smem {

/// Indices for claims about two threads of a block. A symbol that depends on
/// the thread would hide which element that thread has, so they are kept to
/// the parts of a value that are really unknown.
class TileIndices : public SymbolicIndices {
public:
  TileIndices(BlockSize blockSize, std::optional<int64_t> warpSize)
      : SymbolicIndices(blockSize, warpSize) {}

  /// A sum of indices, each times its stride. Unlike an `Index`, it may exceed
  /// 32 bits, as an address does where its guards fail.
  using Address = SmallVector<std::pair<Index, int64_t>, 2>;
  /// The first byte of `footprint`.
  std::optional<Address> getAddress(const Footprint &footprint);
  /// The atoms of kind `Variable` that `index` depends on, in rising order.
  SmallVector<unsigned> getVariables(const Index &index);

private:
  Index refine(Value value, Index index) override;
  Index getLargeMultiple(Value value, int64_t factor) override;
  bool isLargeSymbol(const Index &index);
  bool hasProduct(const Index &index);

  DenseMap<std::pair<Value, int64_t>, Index> multiples;
};

} // namespace smem

#endif // SMEM_LIB_ANALYSIS_TILEINDICES_H
