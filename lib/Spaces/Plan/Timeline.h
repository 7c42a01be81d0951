//===- Timeline.h - The time of a plan, kept up to date ---------*- C++ -*-===//
//
// Each position has two *slots*. In the first, evictions end; in the second,
// copies start, prefetches end and the step runs. Only the copy engine's
// backlog passes from one slot to the next, so a change is propagated only
// until the backlog is as it was. A loop that prefetches across iterations has
// the slots of two iterations, of which the second counts.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_SPACES_PLAN_TIMELINE_H
#define SMEM_LIB_SPACES_PLAN_TIMELINE_H

#include "Program.h"

#include <map>

namespace smem::spaces {

/// A copy between two positions of a block.
struct Transfer {
  unsigned block;
  unsigned start, wait;
  int64_t size;
  bool isEviction = false;
  /// The wait is in the next iteration.
  bool wraps = false;

  unsigned getWaitSlot() const { return 2 * wait + (isEviction ? 0 : 1); }
  unsigned getStartSlot() const {
    return 2 * start + (isEviction && start == wait ? 0 : 1);
  }
};

class Timeline {
public:
  Timeline(const Program &program, const Machine &machine);

  /// With `sign` -1, each takes back what it did with 1.
  void add(const Transfer &transfer, int sign);
  void makeFast(const Use &use, int sign);
  void drop(unsigned step, int sign);

  /// The time of a call, and a little for each access to slow memory, which
  /// decides among plans that take the same time.
  Time getCost();

  /// Grows with the time spent.
  size_t work = 0;

private:
  struct Start {
    unsigned waitSlot;
    Time time;
    bool operator==(const Start &other) const {
      return waitSlot == other.waitSlot && time == other.time;
    }
  };
  struct Slot {
    SmallVector<Start, 1> starts;
    Time started = 0;
    /// The slots at which the copies that end here have started.
    SmallVector<unsigned, 1> waits;
    Time backlog = 0;
    Time cost = 0;
    /// What the engine leaves unused.
    Time idle = 0;
  };
  struct Schedule {
    std::vector<Slot> slots;
    /// The number of slots in one iteration.
    unsigned period;
    Time cost = 0;
    Time idle = 0;
    /// The copies before the first and after the last iteration.
    Time edgeCost = 0;
    /// What the parent step's state already includes.
    Time propagatedCost = 0;
    Time propagatedIdle = 0;
  };
  struct State {
    Work work;
    bool isDropped = false;
    Time nestedCost = 0;
    Time nestedIdle = 0;
  };

  void invalidate(unsigned step);
  Time getStall(const Schedule &schedule, unsigned at, Time backlog);
  /// Returns whether the slot's backlog has changed.
  bool update(unsigned block, unsigned at);
  void propagateToParent(unsigned block);

  const Program &program;
  const Machine &machine;
  std::vector<Schedule> schedules;
  std::vector<State> states;
  /// Ranges of slots, with both ends. Inner blocks come first.
  std::map<unsigned, SmallVector<std::pair<unsigned, unsigned>>, std::greater<>>
      stale;
  Time total = 0;
};

} // namespace smem::spaces

#endif // SMEM_LIB_SPACES_PLAN_TIMELINE_H
