//===- Module.cpp - The compiled part of mlir_smem ------------------------===//
//
// mlir_smem/_core.pyi has the signatures.
//
//===----------------------------------------------------------------------===//

#include "Job.h"

using namespace smem::python;

NB_MODULE(_core, module) { // NOLINT: the macro's own names and copies
  module.attr("VERSION") = SMEM_VERSION;
  bindFitting(module);
  bindPasses(module);
  bindReport(module);
  bindRunner(module);
  bindSolver(module);
  bindStatic(module);
  bindTriton(module);
}
