//===- TileLayout.h - Who holds each element of a tile ----------*- C++ -*-===//
//
// All extents are powers of two, so the row-major index of an element is a set
// of bits. A layout says which bit of the register, lane, warp or block number
// decides each of them. A number's bit that decides none makes copies.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LAYOUT_TILELAYOUT_H
#define SMEM_LAYOUT_TILELAYOUT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>

namespace smem {

/// A linear map over bits: column i is the image of bit i, and images add by
/// exclusive or.
struct LinearMap : llvm::SmallVector<uint32_t, 8> {
  using SmallVector::SmallVector;

  /// Has one column for each bit of `mask`, lowest first.
  static LinearMap fromMask(uint32_t mask);

  uint32_t operator()(uint32_t input) const;
  /// This map applied to the images of `inner`.
  LinearMap after(const LinearMap &inner) const;
  uint32_t getNumInputs() const { return uint32_t{1} << size(); }
  /// The bits that any column has.
  uint32_t getMask() const;
  /// The bits of the input whose columns are 0.
  uint32_t getIgnoredInputs() const;
  /// The bits of the input whose columns lie in `image`. Where each column is
  /// a bit of its own or 0, this inverts the map.
  uint32_t locate(uint32_t image) const;
  /// `locate` applied to the images of `inner`.
  LinearMap locateAfter(const LinearMap &inner) const;
};

/// Each column is 0, or a bit of an element's index that no other column has.
struct TileLayout {
  LinearMap registers, lanes, warps, blocks;

  /// The columns of a thread's *holder* number, which is its linear id in the
  /// block, and above that the block's rank in the cluster.
  LinearMap getHolders() const;
  /// The columns of a thread's linear id.
  LinearMap getThreads() const;
  /// The bits of the elements that one block holds.
  uint32_t getBlockMask() const;

  /// The layout of what is left when `bits` are reduced away. No thread holds
  /// an element twice.
  TileLayout without(uint32_t bits) const;
};

/// Whether each holder that `from` tells apart by these columns has the same
/// elements under `to`, or some of them.
bool staysWithin(const LinearMap &from, const LinearMap &to);

/// The bits of an element's index that make up its coordinate in `dim`.
uint32_t getDimensionMask(llvm::ArrayRef<int64_t> shape, size_t dim);

/// Builds a layout by handing out the bits of each dimension, lowest first.
class LayoutBuilder {
public:
  explicit LayoutBuilder(llvm::ArrayRef<int64_t> shape);

  /// Spreads `count` neighbours along `dim` over `level`. Past the end of the
  /// tile they are copies.
  void spread(LinearMap &level, size_t dim, int64_t count);
  void copy(LinearMap &level, int64_t count);
  /// Puts what is left of each dimension of `order` in registers.
  TileLayout finish(llvm::ArrayRef<int64_t> order);

  TileLayout layout;

private:
  /// By dimension.
  llvm::SmallVector<uint32_t, 4> unused;
};

} // namespace smem

#endif // SMEM_LAYOUT_TILELAYOUT_H
