//===- Instances.h - One instance of a buffer at a time ---------*- C++ -*-===//
//
// Each run of an allocation makes a new *instance*, and all get the same
// offset. So no two may be needed at once.
//
// A dense, forward analysis looks for two, one buffer at a time.
// Lattice: a set of pairs of aliases that hold different instances. Join:
// union. Transfer: an allocation pairs the buffer with each alias that still
// refers to an earlier instance. An edge passes each side on to its phis, and a
// pair ends where either side has no further use.
//
//                                    pairs
//     for iter_args(%old = %first)
//       %new = alloc                 (old, new)
//       load %old                    (old, new)   an error if %new is live here
//       yield %new
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_ANALYSIS_INSTANCES_H
#define SMEM_ANALYSIS_INSTANCES_H

#include "smem/Analysis/Liveness.h"

namespace smem {

/// Fails where two instances of an allocation are live at once.
LogicalResult checkLiveInstances(const FunctionAnalysis &analysis,
                                 const Liveness &liveness);

/// The buffers with any pair, or with an access in flight at a reallocation.
llvm::BitVector findDoubledBuffers(const FunctionAnalysis &analysis);

/// The error for all such cases; `reason` ends its sentence.
mlir::InFlightDiagnostic emitTwoInstances(const Site &site, StringRef reason);

} // namespace smem

#endif // SMEM_ANALYSIS_INSTANCES_H
