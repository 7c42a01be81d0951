//===- Latex.h - Draw a placement in TikZ -----------------------*- C++ -*-===//

#ifndef SMEM_TOOLS_SMEM_SOLVE_LATEX_H
#define SMEM_TOOLS_SMEM_SOLVE_LATEX_H

#include "smem/Solver/Csv.h"

namespace smem::tool {

/// A whole document, with time to the right and offsets up to `height` upwards.
std::string drawInLatex(const solver::Table &table,
                        const std::vector<int64_t> &offsets, int64_t height);

} // namespace smem::tool

#endif // SMEM_TOOLS_SMEM_SOLVE_LATEX_H
