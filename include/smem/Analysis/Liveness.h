//===- Liveness.h - Where contents matter -----------------------*- C++ -*-===//
//
// `mlir::Liveness` follows SSA values, so it keeps a buffer live from its
// allocation to its last use. This follows contents, so a buffer may be dead
// between a read and the next complete overwrite. At each node,
//
//     live = (readLater & writtenEarlier) | accessed | inFlight | escaped
//
// Two dense analyses find that. Lattice: a set of aliases. Join: union.
//  - Backward, `readLater`. Transfer: a read adds its alias, and a *kill*
//    removes it. The kills are an allocation, the definition of a phi, and a
//    proven complete overwrite. Passing an alias to a phi that is read counts
//    as a read.
//  - Forward, `writtenEarlier` and `escaped`. Transfer: a write or an escape
//    adds the alias. A kill ends `writtenEarlier`, and nothing ends `escaped`.
//
//                       readLater  writtenEarlier  live
//     %a = alloc        a (kill)
//     store %a[%i]      a          a               a
//     load %a[%j]       a          a               a
//     load %b[%j]
//     fill %a           a (kill)   a               a
//     load %a[%j]       a          a               a
//
//===----------------------------------------------------------------------===//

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

/// Whether `buffer` is a global of a function that is no kernel, and so may be
/// called again and find it.
bool isKeptBetweenCalls(const FunctionAnalysis &analysis, const Buffer &buffer);

/// The nodes at which each alias needs the bytes of its buffers.
class Liveness {
public:
  /// At each of `overwrites`, the old contents of the alias end.
  Liveness(const FunctionAnalysis &analysis, ArrayRef<AliasAtNode> overwrites);

  /// The nodes from where an alias gets its instance to where it is last
  /// accessed, returned or let escape, whether or not that has any contents.
  static Liveness ofReferences(const FunctionAnalysis &analysis);

  /// Follows the parts of buffers, whose numbers in `BufferUses::numberParts`
  /// take the place of aliases. The overwrites are of buffers and of parts.
  static Liveness ofParts(const FunctionAnalysis &analysis,
                          ArrayRef<AliasAtNode> overwrites,
                          ArrayRef<AliasAtNode> partOverwrites);

  /// Sorted and disjoint.
  ArrayRef<NodeRange> getRanges(unsigned alias) const { return ranges[alias]; }
  bool isLive(unsigned alias, unsigned node) const;

private:
  Liveness() = default;

  std::vector<SmallVector<NodeRange, 1>> ranges;
};

} // namespace smem

#endif // SMEM_ANALYSIS_LIVENESS_H
