//===- Silence.h - Trials whose errors are not shown ------------*- C++ -*-===//

#ifndef SMEM_LIB_TRANSFORMS_SILENCE_H
#define SMEM_LIB_TRANSFORMS_SILENCE_H

#include "mlir/IR/Diagnostics.h"

#include <thread>

namespace smem {

/// While it lives, drops the diagnostics of this thread, and of no other.
class SilencedDiagnostics : mlir::ScopedDiagnosticHandler {
public:
  explicit SilencedDiagnostics(mlir::MLIRContext *context)
      : ScopedDiagnosticHandler(
            context, [thread = std::this_thread::get_id()](mlir::Diagnostic &) {
              return mlir::success(thread == std::this_thread::get_id());
            }) {}
};

} // namespace smem

#endif // SMEM_LIB_TRANSFORMS_SILENCE_H
