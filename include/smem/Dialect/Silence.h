//===- Silence.h - Trials whose errors are not shown ------------*- C++ -*-===//

#ifndef SMEM_DIALECT_SILENCE_H
#define SMEM_DIALECT_SILENCE_H

#include "mlir/IR/Diagnostics.h"

#include <thread>

namespace smem {

/// While it lives, drops the diagnostics of this thread, and of no other.
class SilencedDiagnostics : mlir::ScopedDiagnosticHandler {
public:
  explicit SilencedDiagnostics(mlir::MLIRContext *context)
      : ScopedDiagnosticHandler(
            context, [this, thread = std::this_thread::get_id()](
                         mlir::Diagnostic &dropped) {
              if (thread != std::this_thread::get_id())
                return mlir::failure();
              if (!first)
                first.emplace(dropped.getLocation(), dropped.str());
              return mlir::success();
            }) {}

  /// The place and the text of the first that was dropped.
  std::optional<std::pair<mlir::Location, std::string>> first;
};

} // namespace smem

#endif // SMEM_DIALECT_SILENCE_H
