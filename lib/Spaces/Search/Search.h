//===- Search.h - Find a good plan ------------------------------*- C++ -*-===//

#ifndef SMEM_LIB_SPACES_SEARCH_SEARCH_H
#define SMEM_LIB_SPACES_SEARCH_SEARCH_H

#include "Plan/Plan.h"

#include <random>

namespace smem::spaces {

/// The standard fixes this generator's numbers, but not its distributions.
class Random {
public:
  unsigned below(size_t count) { return engine() % count; }
  bool oneIn(unsigned count) { return below(count) == 0; }

private:
  std::minstd_rand engine;
};

/// How to go about one buffer.
struct Choices {
  /// The longest idle time that a residency spans, in units of the time of a
  /// copy.
  double maxIdle = std::numeric_limits<double>::infinity();
  /// If set, some choices are left to chance.
  Random *random = nullptr;
  /// Also keep what gains nothing yet.
  bool acceptsNoGain = false;

  bool byChance(unsigned count) const { return random && random->oneIn(count); }
};

/// Gives a buffer that is all in slow memory the best assignment that it finds.
void place(Plan &plan, unsigned buffer, const Choices &choices);
/// For all its life, or not at all.
void pin(Plan &plan, unsigned buffer);

/// Gives each buffer the assignment that it had.
void restore(Plan &plan, ArrayRef<std::pair<unsigned, Assignment>> old);

/// The positions from `near` towards `far` at which a copy of `size` bytes may
/// have its other end, the preferred one first.
SmallVector<unsigned, 4> getCopyEnds(const Plan &plan, unsigned block,
                                     int64_t size, unsigned near, unsigned far,
                                     Random *random = nullptr);

/// Makes the synchronous copies asynchronous, all or none among the buffers
/// that they connect. Returns those buffers for each set that succeeded.
std::vector<unsigned> replaceCopies(Plan &plan);

/// Buffers that play the same part in each iteration of an unrolled loop.
struct Repetition {
  /// The steps of an iteration.
  unsigned period;
  /// Each in the order of the iterations, with one buffer for each.
  std::vector<std::vector<unsigned>> parts;
};
std::vector<Repetition> findRepetitions(const Program &program);
/// Plans one steady-state iteration, and gives all iterations that plan.
void planRepetition(Plan &plan, const Repetition &repetition);

Assignments search(const Program &program, const Options &options,
                   int64_t capacity);

/// A plan that fits.
struct Placement {
  Assignments assignments;
  /// By buffer: its offset if it is whole, and else that of each residency. One
  /// that is kept between calls is outside the arena.
  std::vector<SmallVector<int64_t, 1>> offsets;
  int64_t keptBytes = 0;
  /// At least the fast memory that the plan uses.
  int64_t peak = 0;
};

/// Reports the buffers that must be in fast memory, if they do not fit.
LogicalResult checkPins(const Program &program);

/// Searches, and finds offsets. Where fragmentation is in the way, it repacks,
/// and else gives up buffers.
Placement planWithOffsets(const Program &program, const Options &options);

} // namespace smem::spaces

#endif // SMEM_LIB_SPACES_SEARCH_SEARCH_H
