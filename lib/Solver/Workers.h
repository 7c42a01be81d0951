//===- Workers.h - Two jobs whose result ignores threads --------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_WORKERS_H
#define SMEM_LIB_SOLVER_WORKERS_H

#include <cstdint>
#include <future>

namespace smem::solver {

constexpr unsigned kNumWorkers = 2;

/// Calls `job(0)` and `job(1)`, which must not write to what the other reads,
/// and take about `steps` each. Returns how many count: only the first if it
/// returns true, since one thread then never starts the second.
template <typename Job>
unsigned runWorkers(unsigned threads, int64_t steps, Job job) {
  constexpr int64_t kStepsWorthAThread = 200'000;
  bool isParallel = threads > 1 && steps >= kStepsWorthAThread;
  auto second =
      std::async(isParallel ? std::launch::async | std::launch::deferred
                            : std::launch::deferred,
                 job, 1U);
  if (job(0U))
    return 1;
  second.get();
  return kNumWorkers;
}

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_WORKERS_H
