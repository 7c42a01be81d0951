//===- Cost.h - How long ops and copies take --------------------*- C++ -*-===//
//
// An op takes as long as its arithmetic or as its accesses, whichever is more.
// One engine makes the copies in the order of their starts, with the bandwidth
// of the slow memory that the running op leaves.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_SPACES_COST_H
#define SMEM_SPACES_COST_H

#include "smem/Models/Model.h"

namespace smem::spaces {

/// Whole picoseconds, so that sums are exact in any order.
using Time = double;

/// An op's demands, with its accesses sorted by memory.
struct Work {
  double flops = 0;
  double slowBytes = 0;
  double fastBytes = 0;
};

struct Machine {
  /// Operations and bytes in a nanosecond.
  double computeRate;
  double slowBandwidth;
  double fastBandwidth;
  /// Nanoseconds of the engine for each copy.
  double copyLatency;

  /// `npu`, `dsp` or `gpu`.
  static std::optional<Machine> getPreset(StringRef name);

  Time getTime(const Work &work) const;
  /// How long the work keeps the slow memory busy.
  Time getSlowTime(const Work &work) const;
  Time getCopyTime(int64_t bytes) const;
};

/// The bytes of all elements. An unknown extent counts as 64.
double getBytes(Type type, Operation *scope);

/// For one run of `op` by one thread, without the ops in its regions unless
/// it is a leaf.
OpCost estimateCost(Model &model, Operation *op);
/// Whether `op` is costed as a whole, as a `linalg` op is.
bool isLeaf(Operation *op);
/// How often `region` runs for each run of its op, on average.
double estimateRuns(Region &region);

/// The cost of `op`, for `threads` threads. The fast memory is the model's.
Work getWork(Model &model, Operation *op, const OpCost &cost, double threads);
/// 1 for a function without threads, and 128 if their number is unknown.
double estimateThreads(Model &model, Operation *function);

/// The time of one call of `function`, but not of the first. The fast memory is
/// the model's. Callees and launches take no time.
Time simulate(Model &model, Operation *function, const Machine &machine);

} // namespace smem::spaces

#endif // SMEM_SPACES_COST_H
