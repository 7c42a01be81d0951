//===- Plan.h - What is in fast memory, and when ----------------*- C++ -*-===//

#ifndef SMEM_LIB_SPACES_PLAN_PLAN_H
#define SMEM_LIB_SPACES_PLAN_PLAN_H

#include "Plan/Timeline.h"
#include "Plan/Usage.h"

#include "smem/Spaces/Assign.h"

#include <set>

namespace smem::spaces {

/// A track is in fast memory from one visit to another.
struct Stay {
  unsigned track;
  unsigned first, last;
  /// The gap at which each slice's prefetch starts, in rising order. Empty if
  /// the first visit needs no contents.
  SmallVector<unsigned, 1> prefetches;
  /// That gap is one of the trip before.
  bool wraps = false;
  /// It is there between calls too.
  bool isKept = false;
  struct Eviction {
    unsigned start, wait;
  };
  std::optional<Eviction> eviction;
};

/// A link that has become asynchronous.
struct Replacement {
  unsigned link;
  unsigned start, wait;
};

/// All that is decided about one buffer.
struct Residence {
  bool isWhole = false;
  SmallVector<Stay, 1> stays;
  /// Those of which it is the fast side. It is then whole.
  SmallVector<Replacement, 0> replacements;

  bool isSlow() const { return !isWhole && stays.empty(); }
};

/// By buffer.
using Residences = std::vector<Residence>;

/// The first `bytes` of a stay's or a whole buffer's place, for some time.
struct Claim {
  Interval time;
  int64_t bytes;
};

/// Sorted and disjoint.
SmallVector<Claim, 2> getClaims(const Program &program, const Buffer &buffer,
                                const Stay &stay);
std::vector<Interval> getLifetime(const Program &program, const Buffer &buffer,
                                  const Residence &residence);
SmallVector<Transfer, 2> getTransfers(const Buffer &buffer, const Stay &stay);
Transfer getTransfer(const Program &program, const Replacement &replacement);

/// Keeps to the capacity, apart from fragmentation, and to the limits on
/// copies. What it refuses leaves it as it was.
class Plan {
public:
  /// Has the buffers that must be whole, even if they do not fit.
  Plan(const Program &program, const Options &options, int64_t capacity);

  const Residence &operator[](unsigned buffer) const {
    return residences[buffer];
  }
  const std::vector<Residence> &getResidences() const { return residences; }

  bool push(unsigned buffer, const Stay &stay);
  void pop(unsigned buffer);
  /// For a buffer that is all in slow memory.
  bool set(unsigned buffer, const Residence &residence);
  Residence clear(unsigned buffer);
  /// For a new plan.
  void setAll(const Residences &all);

  bool hasRoom(Interval time, int64_t bytes) const {
    return bytes + load.getPeak(time) <= capacity;
  }
  Time getCost() { return timeline.getCost(); }
  /// Grows with the time spent.
  size_t getWork() const { return timeline.work + work; }

  const Program &program;
  const Options &options;
  /// Why the latest stay or buffer was turned down.
  Reason refusal = Reason::None;

private:
  SmallVector<Interval, 2> getFlight(const Transfer &transfer) const;
  bool keepsOrder(Interval flight) const;
  bool addTransfers(ArrayRef<Transfer> transfers);
  void apply(const Transfer &transfer, int sign);
  void apply(const Buffer &buffer, const Stay &stay, int sign);
  void applyWhole(const Buffer &buffer, const Residence &residence, int sign);
  bool refuse(Reason why) {
    refusal = why;
    return false;
  }

  int64_t capacity;
  std::vector<Residence> residences;
  Timeline timeline;
  Usage load;
  /// Prefetches, and evictions.
  std::array<Usage, 2> inFlight;
  /// With `isFifo`: the first and the last moment of each copy.
  std::multiset<std::pair<Moment, Moment>> flights;
  size_t work = 0;
};

} // namespace smem::spaces

#endif // SMEM_LIB_SPACES_PLAN_PLAN_H
