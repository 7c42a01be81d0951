//===- BlockBuilder.h - Code for a whole block ------------------*- C++ -*-===//

#ifndef SMEM_DIALECT_BLOCKBUILDER_H
#define SMEM_DIALECT_BLOCKBUILDER_H

#include "smem/Dialect/BlockShape.h"
#include "smem/Dialect/Layouts.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace smem {

/// One element of each of an op's inputs.
using Tuple = SmallVector<Value, 2>;

/// For a layout that its op's verifier has accepted.
TileLayout expandVerified(LayoutAttrInterface layout, ArrayRef<int64_t> tile);
BlockShape getNeededShape(const TileLayout &layout);
/// The true size of a tile's element. `scope` gives the data layout.
unsigned getElementBits(Type type, Operation *scope);
/// The lowest bits of the last dimension, up to the first that `held` lacks.
uint32_t getRunMask(ArrayRef<int64_t> tile, uint32_t held);
/// Whether `op` may be copied and run by any thread, any number of times.
bool isPlainArithmetic(Operation *op);

/// Builds before an op of a whole block. Numbers are of type `i32`.
class BlockBuilder : public mlir::ImplicitLocOpBuilder {
public:
  BlockBuilder(OpBuilder &builder, Operation *op);

  Value getNumber(uint32_t value);
  Value toIndex(Value number);
  template <typename Op>
  Value apply(Value lhs, Value rhs) {
    return createOrFold<Op>(lhs, rhs);
  }
  template <typename Op>
  Value apply(Value lhs, uint32_t rhs) {
    return apply<Op>(lhs, getNumber(rhs));
  }
  Value apply(const LinearMap &map, Value input);
  Value compare(mlir::arith::CmpIPredicate predicate, Value lhs, Value rhs);
  Value hasAny(Value number, uint32_t bits);
  Tuple select(Value condition, const Tuple &yes, const Tuple &no);
  /// Builds `body` for the threads in which `number` has none of `bits`.
  void unless(Value number, uint32_t bits, function_ref<void()> body);
  void when(Value condition, function_ref<void()> body);

  /// The linear id in the block, or in the op's concurrent region.
  Value getThread();
  Value getNumThreads();
  /// See `TileLayout::getHolders`.
  Value getHolder(const TileLayout &layout);

  Value resize(Value integer, unsigned bits);
  /// The bits of an element, and back from the lowest of `integer`.
  Value toInteger(Value value);
  Value fromInteger(Value integer, Type type);

  /// Packs values into 32-bit words. Each takes at least `minBits`, and is
  /// rounded up to a power of two.
  SmallVector<Value> pack(ValueRange values, unsigned minBits = 1);
  SmallVector<Value> unpack(ValueRange words, mlir::TypeRange types,
                            unsigned minBits = 1);
  SmallVector<Value> shuffle(ValueRange values, mlir::gpu::ShuffleMode mode,
                             Value offset, Value width);
  /// Copies `combiner`, which has one block.
  Tuple combine(Region &combiner, const Tuple &lhs, const Tuple &rhs);

  /// `bytes` of `scratch` from `offset`, as an array of `type`.
  Value view(Value scratch, int64_t offset, int64_t bytes, Type type);
  /// The type of one access of 8 to 128 bits.
  Type getUnitType(unsigned bits);
  Value toUnit(ValueRange words, unsigned bits);
  SmallVector<Value> toWords(Value unit);
  /// The address of the first element of `memref`, as an `i64`.
  Value getAddress(Value memref);
  /// `address` plus `bytes`, a number, as a pointer into `space`.
  Value getPointer(Value address, Value bytes, unsigned space);

  /// Replaces the op's results, and erases it.
  void finish(ValueRange results);

  Operation *const op;

private:
  template <typename Size>
  Value getSize(mlir::gpu::Dimension axis);
  template <typename Id, typename Size>
  Value linearize();
};

} // namespace smem

#endif // SMEM_DIALECT_BLOCKBUILDER_H
