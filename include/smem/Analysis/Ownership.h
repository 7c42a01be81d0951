//===- Ownership.h - Which thread accesses a byte ---------------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_OWNERSHIP_H
#define SMEM_ANALYSIS_OWNERSHIP_H

#include "smem/Analysis/ModuleAnalysis.h"
#include "smem/Models/Indices.h"

namespace smem {

/// One thread id as a digit of the address: byte x is accessed only by threads
/// whose id is (x - phase) / stride, modulo that id's extent. Two accesses with
/// the same digits for all ids need no barrier between them.
struct ThreadDigit {
  int64_t stride;
  /// The stride times the id's extent.
  int64_t period;
  /// From the start of the buffer.
  int64_t phase;
};

/// One digit for each thread id that takes several values.
using Ownership = SmallVector<ThreadDigit, 1>;

std::optional<Ownership> findOwnership(const FunctionAnalysis &analysis,
                                       const Access &access);

} // namespace smem

#endif // SMEM_ANALYSIS_OWNERSHIP_H
