//===- MBarriers.h - Barriers that count threads and bytes ------*- C++ -*-===//

#ifndef SMEM_LIB_RUNNER_RUNTIME_MBARRIERS_H
#define SMEM_LIB_RUNNER_RUNTIME_MBARRIERS_H

#include "Runtime/Scheduler.h"
#include "Runtime/Transfers.h"

namespace smem::runner {

/// To the shadow, an mbarrier is a write that is in flight from its
/// initialisation to its invalidation, so any other use of its bytes is a race.
class MBarriers {
public:
  MBarriers(Monitor &monitor, Memory &memory, Shadow &shadow, Clocks &clocks,
            Transfers &transfers, Scheduler &scheduler);

  void initialize(Actor actor, Address address, int64_t count);
  void invalidate(Actor actor, Address address);
  /// Returns the phase that the thread arrived in.
  uint64_t arrive(Actor actor, Address address, int64_t bytes);
  /// Counts the bytes of a load, whose `accesses` complete with this phase.
  void deliver(Actor actor, Address address, int64_t bytes,
               const Transfers::PendingAccesses &accesses);
  bool testPhase(Actor actor, Address address, uint64_t phase);
  void waitForParity(Actor actor, Address address, uint64_t parity);

private:
  struct State {
    Actor initializer;
    uint32_t initializedAt;
    Transfers::PendingAccesses ownBytes;
    /// Whom the loads count as made by, once they are complete.
    uint32_t agent;
    int64_t count;
    int64_t missingThreads;
    int64_t missingBytes = 0;
    uint64_t phase = 0;
    Transfers::PendingAccesses loads;
    Scheduler::Threads waiting;
    /// Of all arrivals so far, and of those in phases that have ended.
    Clocks::Pool pool;
    Clocks::Knowledge ended;
  };

  /// Null after a report.
  State *use(Actor actor, Address address);
  void endPhaseIfComplete(State &state);

  Monitor &monitor;
  Memory &memory;
  Shadow &shadow;
  Clocks &clocks;
  Transfers &transfers;
  Scheduler &scheduler;
  std::map<Address, State> states;
};

} // namespace smem::runner

#endif // SMEM_LIB_RUNNER_RUNTIME_MBARRIERS_H
