//===- Exchange.h - Move tiles between threads ------------------*- C++ -*-===//

#ifndef SMEM_LIB_DIALECT_BLOCKOPS_EXCHANGE_H
#define SMEM_LIB_DIALECT_BLOCKOPS_EXCHANGE_H

#include "smem/Dialect/BlockBuilder.h"
#include "smem/Dialect/Interfaces.h"
#include "smem/Layout/Staging.h"

namespace smem {

/// What one thread holds of some tiles with one layout, each element once.
struct Share {
  /// Takes `vectors` apart.
  static Share split(BlockBuilder &builder, const TileLayout &layout,
                     ValueRange vectors);
  /// The vectors for `wanted`, which may repeat elements or bring back bits
  /// that were reduced away.
  SmallVector<Value> join(BlockBuilder &builder, const LinearMap &wanted) const;

  /// Only the bits of `element` that are in registers count.
  const Tuple &at(uint32_t element) const {
    return registers[layout.registers.locate(element)];
  }
  Tuple &at(uint32_t element) {
    return registers[layout.registers.locate(element)];
  }

  TileLayout layout;
  SmallVector<Tuple, 0> registers;
};

/// A change of layout for the elements of an op's inputs. An op makes the same
/// ones to declare its scratch and to lower itself.
class Exchange {
public:
  Exchange(Operation *op, const TileLayout &from, const TileLayout &to,
           ValueRange inputs);

  /// Its size is 0 if no element leaves its warp.
  Scratch getScratch() const { return scratch; }

  /// `share` has the layout `from`. A barrier must lie between this and any
  /// other access to `bytes`.
  Share apply(BlockBuilder &builder, const Share &share, Value bytes) const;

private:
  struct Part {
    Staging staging;
    int64_t offset;
  };
  friend class Stager;

  TileLayout from, to;
  /// One for each input.
  SmallVector<Part, 1> parts;
  Scratch scratch{0, 1};
};

/// Appends the one buffer that serves `exchanges` in turn, if any needs it.
void addScratch(ArrayRef<Exchange> exchanges,
                SmallVectorImpl<Scratch> &scratch);

/// The one buffer that `attachScratch` was given, or null.
inline Value getOnly(ValueRange bytes) {
  return bytes.empty() ? nullptr : bytes.front();
}

} // namespace smem

#endif // SMEM_LIB_DIALECT_BLOCKOPS_EXCHANGE_H
