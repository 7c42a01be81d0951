//===- Envelope.h - A problem without windows or ties -----------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_ENVELOPE_H
#define SMEM_LIB_SOLVER_ENVELOPE_H

#include "Support.h"

namespace smem::solver {

/// Makes one buffer of those that share an offset, which is whole wherever one
/// of them needs any byte:
///
///     AAAA                EEEEEE  EEE
///     AAAAAA  BBB   ->    EEEEEE  EEE
///     AAAAAA  BBB         EEEEEE  EEE
///
/// A placement of the envelope is one of the problem, but not the reverse.
struct Envelope {
  /// Takes a problem that `checkProblem` accepts.
  explicit Envelope(const Problem &original);

  /// Its buffers are in the order of their first members. Only its pins may
  /// overlap where their shapes do not.
  Problem problem;
  /// For each original buffer, the one that holds it.
  std::vector<unsigned> holders;
  /// For each interval of each lifetime, the bytes that are really needed.
  std::vector<std::vector<ByteRange>> bytes;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_ENVELOPE_H
