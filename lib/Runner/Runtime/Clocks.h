//===- Clocks.h - Which accesses barriers have ordered ----------*- C++ -*-===//

#ifndef SMEM_LIB_RUNNER_RUNTIME_CLOCKS_H
#define SMEM_LIB_RUNNER_RUNTIME_CLOCKS_H

#include <cstdint>
#include <memory>
#include <vector>

namespace smem::runner {

/// Vector clocks. A thread's time counts the barriers that it has arrived at,
/// from 1. Threads that leave a barrier together share one vector.
class Clocks {
public:
  /// For each thread, its last time that is known to be over.
  using Knowledge = std::vector<uint32_t>;
  using SharedKnowledge = std::shared_ptr<const Knowledge>;

  /// What the threads that have arrived at a barrier know between them.
  struct Pool {
    Knowledge knowledge;
    SharedKnowledge lastMerged;
  };

  explicit Clocks(uint32_t threads);

  /// Adds a thread that never runs, and returns its number.
  uint32_t addAgent();

  uint32_t getTime(uint32_t thread) const { return times[thread]; }

  /// Whether what `thread` did at `time` is before what `observer` does now.
  bool isOrdered(uint32_t thread, uint32_t time, uint32_t observer) const {
    const Knowledge &seen = *known[observer];
    return thread == observer || (thread < seen.size() && seen[thread] >= time);
  }

  void arrive(uint32_t thread, Pool &pool);
  /// `knowledge` is that of a pool at which `thread` has arrived.
  void leave(uint32_t thread, const SharedKnowledge &knowledge) {
    known[thread] = knowledge;
  }
  /// Orders what `pool` has gathered before what `thread` does next.
  void observe(uint32_t thread, const Knowledge &pool);

private:
  std::vector<uint32_t> times;
  std::vector<SharedKnowledge> known;
};

} // namespace smem::runner

#endif // SMEM_LIB_RUNNER_RUNTIME_CLOCKS_H
