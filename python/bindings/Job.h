//===- Job.h - Work that runs without the GIL -------------------*- C++ -*-===//
//
// Results go to Python as JSON, from which it makes its typed objects.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_PYTHON_BINDINGS_JOB_H
#define SMEM_PYTHON_BINDINGS_JOB_H

#include "smem/Planner/Request.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/JSON.h"

#include <nanobind/nanobind.h>

namespace smem::python {

namespace nb = nanobind;
namespace json = llvm::json;

using ShouldStop = std::function<bool()>;

/// Runs `work` on a thread of its own, while this one waits without the GIL and
/// serves signals. If a handler raises, `work` is told to stop, and once it has
/// the exception is thrown.
void runInterruptibly(function_ref<void(const ShouldStop &)> work);

/// A context that collects its diagnostics.
class Job {
public:
  Job(const mlir::DialectRegistry &dialects, ShouldStop shouldStop);

  /// Null after an error.
  mlir::OwningOpRef<mlir::ModuleOp> parse(StringRef text, StringRef name);
  Location getUnknownLoc() { return mlir::UnknownLoc::get(&context); }

  /// `{"result": ..., "diagnostics": [...]}`, with the diagnostics since the
  /// last call. A null result stands for a failure.
  std::string finish(json::Value result);

  mlir::MLIRContext context;

private:
  json::Array diagnostics;
};

/// Stand-ins for Triton's dialects, and none of MLIR's.
mlir::DialectRegistry getStandIns();

json::Value toText(StringRef bytes);
/// The places in source files that `loc` names, innermost first.
json::Value describe(Location loc);
std::string print(mlir::ModuleOp module, mlir::OpPrintingFlags flags = {});

void bindReport(nb::module_ &module);

} // namespace smem::python

#endif // SMEM_PYTHON_BINDINGS_JOB_H
