//===- Figures.h - What a report says of a placement ------------*- C++ -*-===//

#ifndef SMEM_REPORT_FIGURES_H
#define SMEM_REPORT_FIGURES_H

#include "smem/Report/Report.h"
#include "smem/Solver/Csv.h"
#include "smem/Solver/Solver.h"
#include "smem/Target/Target.h"

namespace smem::report {

/// Sets `leastBytes` and the savings of `arena`, whose buffers are those of
/// `problem`. `smallest` is the size of a known placement.
void addSavings(Arena &arena, const solver::Problem &problem, int64_t smallest,
                const solver::Options &options);

/// What `problem` takes with `strategy=no-reuse`.
int64_t getBytesWithoutReuse(solver::Problem problem);

Occupancy getOccupancy(const Target &target, int64_t bytes,
                       const BlockResources &resources);

/// Beyond this a page is of no use, so callers refuse to describe a problem.
constexpr size_t kMaxRows = 100'000;

/// `file` is where the table was read from, if anywhere.
Report describeSolution(const solver::Table &table,
                        const solver::Solution &solution,
                        const solver::Options &options,
                        const std::string &file);

/// If more bytes are live at a time when some buffer has a window than at the
/// peak that is marked, marks that time instead.
void markPeakOfWindows(Arena &arena);

} // namespace smem::report

#endif // SMEM_REPORT_FIGURES_H
