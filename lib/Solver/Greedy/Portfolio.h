//===- Portfolio.h - The best of many greedy placements ---------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_GREEDY_PORTFOLIO_H
#define SMEM_LIB_SOLVER_GREEDY_PORTFOLIO_H

#include "Greedy/Skyline.h"
#include "Task.h"
#include "Workers.h"

#include <array>

namespace smem::solver {

/// First fit by size, by alignment, by number of conflicts and by start, until
/// the incumbent is done.
void tryOrders(const Instance &instance, Incumbent &best);

/// A skyline in each worker, which goes through the styles in turn.
class Skylines final : public Task {
public:
  Skylines(const Instance &instance, const Options &options, Incumbent &best,
           int64_t maxRounds = kInfinity)
      : instance(instance), options(options), best(best),
        roundsLeft(maxRounds) {}

  /// Makes a pass in each worker.
  std::optional<int64_t> step() override;

private:
  const Instance &instance;
  const Options &options;
  Incumbent &best;
  int64_t roundsLeft;
  std::array<std::optional<Skyline>, kNumWorkers> skylines;
  unsigned nextStyle = 0;
  unsigned passesLeft = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_GREEDY_PORTFOLIO_H
