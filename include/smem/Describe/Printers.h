//===- Printers.h - Each analysis as remarks on the IR ----------*- C++ -*-===//
//
// docs/concepts.md takes one kernel through each of them.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_DESCRIBE_PRINTERS_H
#define SMEM_DESCRIBE_PRINTERS_H

#include "smem/Planner/Barriers.h"

namespace smem {

struct PrintRequest {
  const ModuleAnalysis &module;
  AllocationOptions options;
  /// The names or line numbers of the buffers to speak of. Empty for all.
  ArrayRef<std::string> buffers;
};

/// Fails, with an error at `loc`, for an entry that matches no buffer.
LogicalResult checkSelection(const PrintRequest &request, Location loc);

void printAliases(const PrintRequest &request);
void printUniformity(const PrintRequest &request);
void printLiveness(const PrintRequest &request);
/// Fails, before it prints, if there are too many pairs of buffers.
LogicalResult printInterference(const PrintRequest &request);
/// For the plan that the IR carries. Fails for a hazard that no barrier can
/// order.
LogicalResult printHazards(const PrintRequest &request,
                           OrderingOptions options);

} // namespace smem

#endif // SMEM_DESCRIBE_PRINTERS_H
