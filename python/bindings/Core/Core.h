//===- Core.h - The parts of the module _core -------------------*- C++ -*-===//

#ifndef SMEM_PYTHON_BINDINGS_CORE_CORE_H
#define SMEM_PYTHON_BINDINGS_CORE_CORE_H

#include "Job.h"

namespace smem::python {

void bindFitting(nb::module_ &module);
void bindSolver(nb::module_ &module);
void bindTriton(nb::module_ &module);

} // namespace smem::python

#endif // SMEM_PYTHON_BINDINGS_CORE_CORE_H
