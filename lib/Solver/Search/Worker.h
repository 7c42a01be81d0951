//===- Worker.h - Searches that take turns on one component -----*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_WORKER_H
#define SMEM_LIB_SOLVER_SEARCH_WORKER_H

#include "Incumbent.h"
#include "Search/Items.h"
#include "Search/Search.h"

#include <memory>

namespace smem::solver {

/// What is known of one component.
struct Progress {
  Offsets offsets;
  int64_t peak = kInfinity;
  Goal goal;
};

/// Chooses the searches for a connected instance, and the limits that they try.
class Worker {
public:
  Worker(const Instance &instance, unsigned seed, unsigned index);
  Worker(const Worker &) = delete;

  /// Whether no method can meet the goal or get any nearer to it.
  bool isExhausted(const Progress &progress) const;
  /// Tries limits until one takes all the work that is left. A search learns
  /// while its limit stays the same, so each worker keeps to one kind.
  void runRound(Progress &progress, Budget &budget);

private:
  struct Method {
    std::unique_ptr<Search> search;
    /// Its shares of the steps, at a limit near the load and at a higher one.
    int64_t tightShare = 1;
    int64_t looseShare = tightShare;
    /// It finds no peak below this.
    int64_t floor = 0;
  };

  void addLocalSearches();
  bool isComplete() const {
    return !methods.empty() && methods.back().search->isComplete();
  }
  int64_t getFloor() const;
  void tryBelowPeak(int64_t floor, Progress &progress, Budget &budget);
  Search::Outcome tryLimit(int64_t limit, Progress &progress, Budget &budget);

  const Instance &instance;
  unsigned index;
  Random random;
  std::optional<Items> items;
  /// If any is complete, the last is.
  std::vector<Method> methods;
  int64_t maxTightLimit = 0;
  int64_t stride = kInfinity;
  int64_t adoptedPeak = kInfinity;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_WORKER_H
