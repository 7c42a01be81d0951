//===- Counters.h - Integers that loops carry -------------------*- C++ -*-===//

#ifndef SMEM_MODELS_COUNTERS_H
#define SMEM_MODELS_COUNTERS_H

#include "smem/Dialect/Names.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace smem {

/// A value that a loop carries, such as the slot of a ring. After i iterations
/// it is `cycle[i % cycle.size()] + i * increment`.
struct Counter {
  mlir::scf::ForOp loop;
  /// An `i1` is 0 or 1, and all others are signed.
  SmallVector<int64_t> cycle;
  int64_t increment = 0;
};

/// For an argument or a result of a loop that starts it from a constant.
std::optional<Counter> getCounter(Value value);

/// Whether `value` is an id or a size, and so is never negative.
bool isIdOrSize(Value value);

/// Whether two values are computed alike from the same values.
bool isComputedAlike(Value a, Value b, unsigned depth = 6);

} // namespace smem

#endif // SMEM_MODELS_COUNTERS_H
