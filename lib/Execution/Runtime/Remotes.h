//===- Remotes.h - Accesses to other blocks ---------------------*- C++ -*-===//

#ifndef SMEM_LIB_EXECUTION_RUNTIME_REMOTES_H
#define SMEM_LIB_EXECUTION_RUNTIME_REMOTES_H

#include "Runtime/Clocks.h"
#include "Runtime/Monitor.h"

namespace smem::execution {

/// A block's memory is there from the start of its first thread to the end of
/// its last. A barrier must put each access by another block in between.
class Remotes {
public:
  Remotes(Monitor &monitor, const Clocks &clocks)
      : monitor(monitor), clocks(clocks) {}

  /// An access to the memory of block `rank`.
  void record(Actor actor, uint32_t rank);
  /// Once all threads have ended.
  void checkEnds();

private:
  struct Access {
    uint32_t point;
    uint32_t time;
  };

  bool holdsForAny(uint32_t rank, function_ref<bool(uint32_t)> holds) const;

  Monitor &monitor;
  const Clocks &clocks;
  /// By thread and rank.
  std::map<std::pair<uint32_t, uint32_t>, Access> latest;
};

} // namespace smem::execution

#endif // SMEM_LIB_EXECUTION_RUNTIME_REMOTES_H
