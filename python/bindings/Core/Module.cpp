//===- Module.cpp - The solver, and the planner for Triton ----------------===//
//
// This module is small, since it has none of MLIR's passes and none of LLVM's
// backends. mlir_smem/_core.pyi has the signatures.
//
//===----------------------------------------------------------------------===//

#include "Core.h"

#include "smem/Report/Version.h"

using namespace smem::python;

NB_MODULE(_core, module) { // NOLINT: the macro's own names and copies
  module.attr("VERSION") = smem::getVersion().data();
  bindFitting(module);
  bindReport(module);
  bindSolver(module);
  bindTriton(module);
}
