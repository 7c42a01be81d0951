//===- Flags.h - Threads that spin on atomics -------------------*- C++ -*-===//

#ifndef SMEM_LIB_RUNNER_RUNTIME_FLAGS_H
#define SMEM_LIB_RUNNER_RUNTIME_FLAGS_H

#include "Runtime/Scheduler.h"

namespace smem::runner {

/// An atomic op on whose result a loop ends comes after the earlier atomic
/// writes to its address, and after all that came before those. Other atomics
/// order nothing, so that a histogram hides no race.
///
/// An iteration of such a loop that changes nothing would repeat for ever, so
/// its thread is parked until another changes something.
class Flags {
public:
  /// The values that a loop carries.
  using Carried = std::array<uint64_t, 3>;

  Flags(Monitor &monitor, Memory &memory, Clocks &clocks, Scheduler &scheduler);

  /// Before each call of the runtime.
  void noteHook(Hook hook);
  /// After either half of an atomic op, which has read or written `value`.
  void noteAtomic(Actor actor, Address address, StringRef value);
  void acquire(Actor actor, Address address);
  void spin(Actor actor, bool repeats, const Carried &carried);

private:
  struct Spinner {
    /// The point, the number of changes and the values at its last iteration.
    std::tuple<uint32_t, uint64_t, Carried> iteration;
    /// Whether a cluster that has not run yet may be the one to answer.
    bool waitsForOthers = false;
  };

  void noteChange();

  Monitor &monitor;
  Memory &memory;
  Clocks &clocks;
  Scheduler &scheduler;
  bool isUsed;
  uint64_t changes = 0;
  /// The address, the number of changes and the value at the last atomic read.
  std::tuple<Address, uint64_t, std::string> lastRead;
  std::vector<Spinner> spinners;
  DenseMap<Address, Clocks::Pool> released;
};

} // namespace smem::runner

#endif // SMEM_LIB_RUNNER_RUNTIME_FLAGS_H
