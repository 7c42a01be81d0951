//===- Task.h - Work that is done in turns ----------------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_TASK_H
#define SMEM_LIB_SOLVER_TASK_H

#include "Incumbent.h"

#include <memory>

namespace smem::solver {

/// Work that improves an incumbent a little at a time. The effort may decide
/// when a task ends, but never what it does next. So more effort only adds to
/// what less has done, and cannot give a worse result.
class Task {
public:
  virtual ~Task() = default;
  /// Returns the steps that a worker took, or nothing if the task is over.
  virtual std::optional<int64_t> step() = 0;

  void run(Incumbent &best) {
    while (!best.isDone() && step())
      continue;
  }
};

/// A task of one step.
class Once final : public Task {
public:
  Once(std::function<void()> job, int64_t steps)
      : job(std::move(job)), steps(steps) {}

  std::optional<int64_t> step() override {
    if (!job)
      return std::nullopt;
    std::exchange(job, nullptr)();
    return steps;
  }

private:
  std::function<void()> job;
  int64_t steps;
};

/// Lets tasks take turns, so that each gets its share of the steps.
class Schedule final : public Task {
public:
  /// It is as if the task had taken `delay` steps already.
  void add(std::unique_ptr<Task> task, unsigned share, int64_t delay = 0) {
    entries.push_back({std::move(task), share, delay / share});
  }

  std::optional<int64_t> step() override {
    auto next = std::min_element(
        entries.begin(), entries.end(),
        [](const Entry &a, const Entry &b) { return a.time < b.time; });
    if (next == entries.end())
      return std::nullopt;
    std::optional<int64_t> steps = next->task->step();
    if (steps)
      next->time += *steps / next->share + 1;
    else
      entries.erase(next);
    return steps.value_or(0);
  }

private:
  struct Entry {
    std::unique_ptr<Task> task;
    unsigned share;
    int64_t time;
  };
  std::vector<Entry> entries;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_TASK_H
