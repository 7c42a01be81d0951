//===- Hardware.h - What a size is worth on a module's GPU ------*- C++ -*-===//

#ifndef SMEM_LIB_TRITON_HARDWARE_H
#define SMEM_LIB_TRITON_HARDWARE_H

#include "smem/Triton/Replan.h"

namespace smem::triton {

struct Hardware {
  /// Without a target in `options`, the module's is used.
  static Hardware read(mlir::ModuleOp module, AllocationOptions options);

  /// The most of each memory that is as good as `least`, and no more than
  /// `now`.
  Usage getRoom(Usage least, Usage now) const;

  AllocationOptions options;
  std::optional<int64_t> threads;
  int64_t columnLimit =
      getColumnLimit(options.target ? options.target->name : "");

private:
  int64_t getBlocks(Usage usage) const;
};

} // namespace smem::triton

#endif // SMEM_LIB_TRITON_HARDWARE_H
