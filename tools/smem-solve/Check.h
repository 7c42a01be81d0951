//===- Check.h - Check a solution that any tool made ------------*- C++ -*-===//

#ifndef SMEM_TOOLS_SMEM_SOLVE_CHECK_H
#define SMEM_TOOLS_SMEM_SOLVE_CHECK_H

#include "Files.h"
#include "Flags.h"

namespace smem::tool {

/// Checks the offsets of the file at `path` against the problem. If the path is
/// empty, the problem's pins are the offsets.
ExitCode checkSolution(TableFile problem, const std::string &path,
                       const Flags &flags);

} // namespace smem::tool

#endif // SMEM_TOOLS_SMEM_SOLVE_CHECK_H
