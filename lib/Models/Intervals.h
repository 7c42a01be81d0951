//===- Intervals.h - Both bounds of an integer ------------------*- C++ -*-===//

#ifndef SMEM_LIB_MODELS_INTERVALS_H
#define SMEM_LIB_MODELS_INTERVALS_H

#include "smem/Models/Sizes.h"

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Value.h"

namespace smem {

/// The signed values from `low` to `high`, both included.
struct ValueInterval {
  int64_t low = std::numeric_limits<int64_t>::min();
  int64_t high = std::numeric_limits<int64_t>::max();

  bool isPoint() const { return low == high; }
};

/// Bounds the arithmetic that selects a slot of a ring: that of constants,
/// thread ids, loop variables, and counters that a loop carries.
class ValueIntervals {
public:
  explicit ValueIntervals(BlockSize blockSize) : blockSize(blockSize) {}

  ValueInterval get(Value value);

private:
  ValueInterval get(mlir::AffineExpr expr, ValueRange operands,
                    unsigned dimensions);
  ValueInterval readResult(Operation *op);
  ValueInterval readArgument(mlir::BlockArgument argument);
  ValueInterval readCounter(mlir::BlockArgument counter, Value first,
                            Value next);
  ValueInterval getThreadId(unsigned dimension) const;

  BlockSize blockSize;
  DenseMap<Value, ValueInterval> known;
  /// While one counter is followed, the others may have any value.
  bool followsCounter = false;
  unsigned depth = 0;
};

} // namespace smem

#endif // SMEM_LIB_MODELS_INTERVALS_H
