//===- Incumbent.h - The best result so far ---------------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_INCUMBENT_H
#define SMEM_LIB_SOLVER_INCUMBENT_H

#include "Instance.h"
#include "smem/Solver/Solver.h"

namespace smem::solver {

/// When a peak is low enough.
struct Goal {
  int64_t lowerBound = 0;
  int64_t capacity = kInfinity;
  bool anyFit = false;

  /// Whether a placement with this peak would leave nothing to look for.
  bool isMetBy(int64_t peak) const {
    return peak <= lowerBound ||
           (anyFit && (peak <= capacity || lowerBound > capacity));
  }
};

/// The best placement and the best lower bound so far. Only for the thread that
/// called `solve`.
class Incumbent {
public:
  Incumbent(const Instance &instance, const Options &options,
            int64_t lowerBound);

  /// A copy that passes on what it learns, and is done when this one is, but
  /// hears of nothing else. A strategy runs on it as if it ran alone.
  Incumbent fork();

  /// Keeps a placement, which must be valid, if its peak is the lowest yet.
  void offer(Offsets placement);
  void raiseLowerBound(int64_t bound);

  const Offsets &getOffsets() const { return offsets; }
  /// `kInfinity` before the first offer.
  int64_t getPeak() const { return peak; }
  const Goal &getGoal() const { return goal; }

  /// Whether the peak is within some percent of the bound, and fits if it
  /// could. A problem that is too large for its budget gets more work only
  /// until then.
  bool isNearBound(int64_t percent) const {
    return peak - goal.lowerBound <= goal.lowerBound / 100 * percent &&
           (peak <= goal.capacity || goal.lowerBound > goal.capacity);
  }

  /// Whether the caller has asked to stop.
  bool isStopped();
  /// Whether there is a placement, and no reason to look for another.
  bool isDone();

private:
  void report() const;

  const Instance &instance;
  const Options &options;
  Incumbent *parent = nullptr;
  Goal goal;
  int64_t peak = kInfinity;
  Offsets offsets;
  bool stopped = false;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_INCUMBENT_H
