//===- Tools.h - The parts of the module _tools -----------------*- C++ -*-===//

#ifndef SMEM_PYTHON_BINDINGS_TOOLS_TOOLS_H
#define SMEM_PYTHON_BINDINGS_TOOLS_TOOLS_H

#include "Job.h"

namespace smem::python {

/// Runs `work` interruptibly in a job with all dialects, and finishes that. A
/// crash in a stock pass becomes an error.
std::string runJob(function_ref<json::Value(Job &, const ShouldStop &)> work);

void bindPasses(nb::module_ &module);
void bindRunner(nb::module_ &module);
void bindStatic(nb::module_ &module);

} // namespace smem::python

#endif // SMEM_PYTHON_BINDINGS_TOOLS_TOOLS_H
