//===- Portfolio.h - The best of many greedy placements ---------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_GREEDY_PORTFOLIO_H
#define SMEM_LIB_SOLVER_GREEDY_PORTFOLIO_H

#include "Greedy/Skyline.h"
#include "Incumbent.h"
#include "Workers.h"

#include <array>

namespace smem::solver {

/// First fit by size, by alignment, by number of conflicts and by start, until
/// the incumbent is done.
void tryOrders(const Instance &instance, Incumbent &best);

/// A skyline in each worker, which goes through the styles in turn.
class Skylines {
public:
  Skylines(const Instance &instance, const Options &options, Incumbent &best)
      : instance(instance), options(options), best(best) {}

  /// Makes up to this many passes in each worker, until the incumbent is done.
  void run(int64_t count);
  int64_t getNumRounds() const { return numRounds; }

private:
  void runRound();

  const Instance &instance;
  const Options &options;
  Incumbent &best;
  std::array<std::optional<Skyline>, kNumWorkers> skylines;
  int64_t numRounds = 0;
  unsigned nextStyle = 0;
  unsigned passesLeft = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_GREEDY_PORTFOLIO_H
