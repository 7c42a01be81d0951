//===- Checks.h - What a plan must not allow --------------------*- C++ -*-===//

#ifndef SMEM_LIB_VERIFY_CHECKS_H
#define SMEM_LIB_VERIFY_CHECKS_H

#include "Flow.h"

namespace smem {
class Surroundings;
} // namespace smem

namespace smem::verify {

/// Two accesses that the plan must not allow.
struct Finding {
  /// Only a finding of the earliest kind is reported, since those of later
  /// kinds often follow from it.
  enum Kind {
    Exposed,
    SameOp,
    SamePhi,
    Escaped,
    InFlight,
    Overwritten,
    Concurrent,
    Divergent,
    Bypassed,
    Unsynced,
    Unfenced,
    NextCall,
  };
  Kind kind;
  /// The access at which it shows.
  Fact here;
  Fact other;
};

struct Findings {
  std::optional<Finding> first;
  /// All buffers that may be read after another has overwritten them.
  DenseSet<unsigned> overwritten;
};

/// Checks each step against the state before it.
Findings findHazards(const Model &model, Program &program, Shapes &shapes,
                     Flow &flow);

void reportFinding(const Program &program, const Finding &finding);

/// Checks the attributes of a function, and that its arena fits.
LogicalResult checkArena(Surroundings &surroundings, const Function &graph);

/// Checks that splitting hand-carved memory has changed no view's contents.
LogicalResult checkCarvedViews(Model &model, Surroundings &surroundings,
                               const Function &function);

/// For a function with a `smem.assignment`, checks that each read sees the
/// latest write to its buffer in either memory, and that callers do.
LogicalResult checkAssignment(const Context &context, const Function &function);

/// Checks that all threads reach each inserted barrier.
LogicalResult checkInsertedBarriers(const Context &context,
                                    const Function &function);

/// Checks that no inserted barrier holds back a signal that threads wait for.
LogicalResult checkWaits(const Context &context);

/// Those of `ops`, in `function`, at which some threads may still be waiting
/// for others, so that a barrier before them could deadlock.
DenseSet<Operation *>
findOpsWithWaitingThreads(const Context &context, const Function &function,
                          const DenseSet<Operation *> &ops);

/// Reads the plan into the buffers, and checks their sizes, bounds and pins.
LogicalResult placeBuffers(Program &program);

/// Checks the buffers that the function places, and adds what callers must
/// check to `summary`.
LogicalResult checkAlignments(Model &model, const Program &program,
                              Terms &terms, Summary &summary);

/// Adds what a call of the function does to `summary`. Fails with an error if a
/// buffer of its frame outlives it.
LogicalResult summarize(const Program &program, Flow &flow, Summary &summary);

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_CHECKS_H
