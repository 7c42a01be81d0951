//===- Hardware.h - What a size is worth on a module's GPU ------*- C++ -*-===//

#ifndef SMEM_LIB_TRITON_HARDWARE_H
#define SMEM_LIB_TRITON_HARDWARE_H

#include "smem/Analysis/Allocation.h"

#include "mlir/IR/BuiltinOps.h"

namespace smem::triton {

struct Hardware {
  /// Without a target in `options`, the module's is used.
  static Hardware read(mlir::ModuleOp module, AllocationOptions options);

  /// The most bytes that are as good as `smallest`, if that is better than
  /// `bytes`.
  std::optional<int64_t> getRoom(int64_t smallest, int64_t bytes) const;

  AllocationOptions options;
  std::optional<int64_t> threads;

private:
  int64_t getBlocks(int64_t bytes) const;
};

} // namespace smem::triton

#endif // SMEM_LIB_TRITON_HARDWARE_H
