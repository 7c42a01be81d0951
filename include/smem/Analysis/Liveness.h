//===- Liveness.h - Where contents matter -----------------------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_LIVENESS_H
#define SMEM_ANALYSIS_LIVENESS_H

#include "smem/Analysis/ModuleAnalysis.h"

namespace smem {

/// The nodes from `begin` up to, but not including, `end`.
struct NodeRange {
  unsigned begin;
  unsigned end;
};

/// Whether `buffer` may still be in use during the next call from outside the
/// module: nothing ends its accesses, or no barrier can go between two calls.
bool meetsNextCall(const FunctionAnalysis &analysis, const Buffer &buffer);

/// The nodes at which each name needs the bytes of its buffers.
class Liveness {
public:
  /// At each of `overwrites`, the old contents of the name end.
  Liveness(const FunctionAnalysis &analysis, ArrayRef<NameAtNode> overwrites);

  /// The nodes from where a name gets its instance to where it is last
  /// accessed, returned or let escape, whether or not that has any contents.
  static Liveness ofReferences(const FunctionAnalysis &analysis);

  /// Sorted and disjoint.
  ArrayRef<NodeRange> getRanges(unsigned name) const { return ranges[name]; }
  bool isLive(unsigned name, unsigned node) const;

private:
  Liveness() = default;

  std::vector<SmallVector<NodeRange, 1>> ranges;
};

} // namespace smem

#endif // SMEM_ANALYSIS_LIVENESS_H
