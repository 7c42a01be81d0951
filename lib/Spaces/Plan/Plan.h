//===- Plan.h - What is in fast memory, and when ----------------*- C++ -*-===//

#ifndef SMEM_LIB_SPACES_PLAN_PLAN_H
#define SMEM_LIB_SPACES_PLAN_PLAN_H

#include "Plan/Timeline.h"
#include "Plan/Usage.h"

#include "smem/Spaces/Assign.h"

#include <set>

namespace smem::spaces {

/// A live range is in fast memory from use point `first` to `last`.
struct Residency {
  unsigned range;
  unsigned first, last;
  /// The position at which the prefetch of each slice starts, in rising order.
  /// Empty if the first use needs no contents.
  SmallVector<unsigned, 1> prefetches;
  /// The prefetch starts in the previous iteration.
  bool wraps = false;
  /// It is there between calls too.
  bool isKept = false;
  struct Eviction {
    unsigned start, wait;
  };
  std::optional<Eviction> eviction;
};

/// A `SyncCopy` that has become asynchronous.
struct Replacement {
  unsigned copy;
  unsigned start, wait;
};

/// All that is decided about one buffer.
struct Assignment {
  bool isWhole = false;
  SmallVector<Residency, 1> residencies;
  /// Those of which it is the fast side. It is then whole.
  SmallVector<Replacement, 0> replacements;

  bool isSlow() const { return !isWhole && residencies.empty(); }
};

/// By buffer.
using Assignments = std::vector<Assignment>;

/// The first `bytes` of a residency are needed during `time`.
struct Claim {
  Interval time;
  int64_t bytes;
};

/// Sorted and disjoint.
SmallVector<Claim, 2> getClaims(const Program &program, const Buffer &buffer,
                                const Residency &residency);
std::vector<Interval> getLifetime(const Program &program, const Buffer &buffer,
                                  const Assignment &assignment);
SmallVector<Transfer, 2> getTransfers(const Buffer &buffer,
                                      const Residency &residency);
Transfer getTransfer(const Program &program, const Replacement &replacement);

/// Keeps to the capacity, apart from fragmentation, and to the limits on
/// copies. What it refuses leaves it as it was.
class Plan {
public:
  /// Has the buffers that must be whole, even if they do not fit.
  Plan(const Program &program, const Options &options, int64_t capacity);

  const Assignment &operator[](unsigned buffer) const {
    return assignments[buffer];
  }
  const Assignments &getAssignments() const { return assignments; }

  bool push(unsigned buffer, const Residency &residency);
  void pop(unsigned buffer);
  /// For a buffer that is all in slow memory.
  bool set(unsigned buffer, const Assignment &assignment);
  Assignment clear(unsigned buffer);
  /// For a new plan.
  void setAll(const Assignments &all);

  bool hasRoom(Interval time, int64_t bytes) const {
    return bytes + load.getPeak(time) <= capacity;
  }
  bool refuse(Reason why) {
    refusal = why;
    return false;
  }
  Time getCost() { return timeline.getCost(); }
  /// Grows with the time spent.
  size_t getWork() const { return timeline.work + work; }

  const Program &program;
  const Options &options;
  /// Why the latest residency or buffer was turned down.
  Reason refusal = Reason::None;

private:
  bool keepsOrder(Interval time) const;
  bool addTransfers(ArrayRef<Transfer> transfers);
  void apply(const Transfer &transfer, int sign);
  void apply(const Buffer &buffer, const Residency &residency, int sign);
  void applyWhole(const Buffer &buffer, const Assignment &assignment, int sign);

  int64_t capacity;
  Assignments assignments;
  Timeline timeline;
  Usage load;
  /// Prefetches, and evictions.
  std::array<Usage, 2> inFlight;
  /// With `isFifo`: the first and the last moment of each copy.
  std::multiset<std::pair<Moment, Moment>> copyTimes;
  size_t work = 0;
};

} // namespace smem::spaces

#endif // SMEM_LIB_SPACES_PLAN_PLAN_H
