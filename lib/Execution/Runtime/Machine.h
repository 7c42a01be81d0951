//===- Machine.h - The GPU that compiled code calls -------------*- C++ -*-===//

#ifndef SMEM_EXECUTION_RUNTIME_MACHINE_H
#define SMEM_EXECUTION_RUNTIME_MACHINE_H

#include "Launch.h"
#include "Program.h"

namespace smem::execution {

/// Runs the clusters one after another, on the arrays of `program`, which stay
/// there. Without clusters, each block is one.
RunResult runGrid(Program &program, const Launch &launch,
                  const RunOptions &options, KernelFunction kernel);

} // namespace smem::execution

#endif // SMEM_EXECUTION_RUNTIME_MACHINE_H
