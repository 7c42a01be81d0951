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
  template <typename Items>
  void shuffle(Items &items) {
    for (size_t count = items.size(); count > 1; --count)
      std::swap(items[count - 1], items[below(count)]);
  }

private:
  std::minstd_rand engine;
};

/// How to go about one buffer.
struct Choices {
  /// The longest idle stretch, over the time of a copy, that it stays through.
  double hold = std::numeric_limits<double>::infinity();
  /// If set, some choices are left to chance.
  Random *random = nullptr;
  /// Also keep what gains nothing yet.
  bool isHopeful = false;
};

/// Gives a buffer that is all in slow memory the best residence that it finds.
void place(Plan &plan, unsigned buffer, const Choices &choices);
/// For all its life, or not at all.
void pin(Plan &plan, unsigned buffer);

/// Gives each buffer the residence that it had.
void restore(Plan &plan, ArrayRef<std::pair<unsigned, Residence>> old);

/// The gaps from `near` towards `far` at which a copy of `size` bytes may have
/// its other end, the preferred one first.
SmallVector<unsigned, 4> getCopyEnds(const Plan &plan, unsigned body,
                                     int64_t size, unsigned near, unsigned far,
                                     Random *random);

/// The buffers that may move, by the time that they save for each byte.
std::vector<unsigned> rankBuffers(const Program &program,
                                  const Machine &machine);

/// Makes the links asynchronous, all or none among the buffers that they
/// connect. Returns those buffers for each set that succeeded.
std::vector<unsigned> replaceCopies(Plan &plan);

/// Buffers that play the same part in the trips of an unrolled repetition.
struct Repetition {
  /// The steps of a trip.
  unsigned period;
  /// Each in the order of its trips, and with one buffer for each.
  std::vector<std::vector<unsigned>> parts;
};
std::vector<Repetition> findRepetitions(const Program &program);
/// Plans one steady trip, and gives all trips that plan.
void planRepetition(Plan &plan, const Repetition &repetition);

Residences search(const Program &program, const Options &options,
                  int64_t capacity);

} // namespace smem::spaces

#endif // SMEM_LIB_SPACES_SEARCH_SEARCH_H
