//===- Assumptions.h - Where the analyses assume the worst ------*- C++ -*-===//

#ifndef SMEM_LIB_DESCRIBE_ASSUMPTIONS_H
#define SMEM_LIB_DESCRIBE_ASSUMPTIONS_H

#include "smem/Describe/Doubts.h"

namespace smem {

/// One place at which the analyses have assumed the worst.
struct Assumed {
  enum class Subject { Buffer, Frame, Region };
  report::Assumption assumption;
  Operation *op;
  Subject subject;
  /// The index of the buffer or frame, or the time of the divergent region.
  unsigned index;
  /// For writes that may cover the buffer, the node at which they start.
  unsigned node = 0;
};

std::vector<Assumed> findAssumptions(const FunctionAnalysis &analysis,
                                     const ModuleDoubts &callees);

/// The solver's problem if none of `dropped` were assumed. Its frames are
/// empty.
solver::Problem getProblemWithout(const FunctionAnalysis &analysis,
                                  ArrayRef<Assumed> dropped,
                                  const AllocationOptions &options);

} // namespace smem

#endif // SMEM_LIB_DESCRIBE_ASSUMPTIONS_H
