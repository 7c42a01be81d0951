//===- Scheduler.h - Run and synchronise a cluster's threads ----*- C++ -*-===//

#ifndef SMEM_LIB_RUNNER_RUNTIME_SCHEDULER_H
#define SMEM_LIB_RUNNER_RUNTIME_SCHEDULER_H

#include "Runtime/Fiber.h"
#include "Runtime/Memory.h"

#include <deque>

namespace smem::runner {

/// Threads with consecutive linear ids.
struct Team {
  uint32_t first;
  uint32_t count;
};

/// Each thread runs until it must wait. The order is the same after each
/// barrier, so that adding one changes as little as it can.
class Scheduler {
public:
  using Threads = SmallVector<uint32_t, 0>;

  Scheduler(Monitor &monitor, Memory &memory, Clocks &clocks, uint64_t seed);

  /// Runs `kernel` in every thread, to the end or to the first report.
  void run(KernelFunction kernel);

  uint32_t getCurrent() const { return current; }
  bool hasRoomForCall() const {
    return threads[current].fiber->hasRoomForCall();
  }

  // These only decide that the current thread must wait. Threads synchronise if
  // they are at the same point by the same `path`.
  void yield();
  /// Until `wake`.
  void sleep(Actor actor);
  /// Until some time after the next `noteChange`.
  void park(Actor actor);
  void passBarrier(Actor actor, uint32_t path, Team team);
  void passNamedBarrier(Actor actor, uint32_t path, uint64_t id, uint64_t count,
                        bool waits);
  void exchange(Actor actor, uint32_t path, Team team, uint64_t value);

  void wake(Threads &members);
  /// Something has happened that a parked thread may be waiting for.
  void noteChange() { mayUnpark = !parked.empty(); }

  /// Does the waiting. After a report it never returns, so the callers must
  /// have nothing to destroy.
  void switchIfDue();

  /// What `thread` gave to the current thread's last exchange.
  uint64_t peek(uint64_t thread) const;

private:
  using Values = DenseMap<uint32_t, uint64_t>;

  struct Thread {
    /// Only while the thread has started and not ended.
    std::unique_ptr<Fiber> fiber;
    /// Its place in the seeded order.
    uint32_t rank = 0;
    bool isFinished = false;
    /// Where it last waited, and for whom; none if anyone may come.
    uint32_t point = 0;
    Team team = {};
    uint32_t path = 0;
    uint64_t offered = 0;
    std::shared_ptr<const Values> received;
  };

  /// A warp at a named barrier.
  struct Arrival {
    uint32_t point;
    /// Each of its threads, with the time at which that arrived.
    SmallVector<std::pair<uint32_t, uint32_t>, 0> times;
  };

  /// Counts whole warps, as the hardware does.
  struct NamedBarrier {
    uint64_t expected = 0;
    /// Those since it last completed, and those that completed it.
    std::vector<Arrival> arrivals;
    std::vector<Arrival> previous;
    Threads waiting;
    Clocks::Pool pool;
  };

  Threads gather(Actor actor, uint32_t path, Team team);

  Team getWarp(uint32_t thread) const;
  LogicalResult reportOverlap(Actor actor, uint64_t id, const Arrival &other);
  LogicalResult checkFollows(Actor actor, uint64_t id, Team warp);
  LogicalResult takeBarrierZero(Actor actor, Team block);
  void completeBarrier(Actor actor, Team team, Threads &members);
  size_t countExited(Team block) const;
  void excuseExitedWarps();
  void unpark();
  void release(Threads &members, Clocks::Pool &pool);
  void resume(KernelFunction kernel);
  void reportDeadlock();

  Monitor &monitor;
  Memory &memory;
  Clocks &clocks;
  std::vector<Thread> threads;
  std::deque<uint32_t> ready;
  uint32_t current = 0;
  bool mustWait = false;
  Threads parked;
  bool mayUnpark = false;
  /// By point, path and team, those who have come so far.
  DenseMap<std::tuple<uint32_t, uint32_t, uint32_t, uint32_t>, Threads>
      gathered;
  /// By the block's rank.
  std::vector<std::array<NamedBarrier, 16>> namedBarriers;
};

} // namespace smem::runner

#endif // SMEM_LIB_RUNNER_RUNTIME_SCHEDULER_H
