//===- Mapping.h - What a loop's mapping means ------------------*- C++ -*-===//

#ifndef SMEM_DIALECT_MAPPING_H
#define SMEM_DIALECT_MAPPING_H

#include "mlir/IR/Attributes.h"

namespace smem {

enum class MappingLevel {
  Unknown,
  /// Each iteration has a block of threads, and so a shared memory, of its own.
  Blocks,
  /// The threads of one block share out the iterations, and run each of them.
  Threads,
};

} // namespace smem

#include "smem/Dialect/MappingInterfaces.h.inc"

#endif // SMEM_DIALECT_MAPPING_H
