//===- Session.h - The state of one runtime ---------------------*- C++ -*-===//

#ifndef SMEM_LIB_EXECUTION_SESSION_H
#define SMEM_LIB_EXECUTION_SESSION_H

#include "Tensors.h"

#include <atomic>
#include <chrono>
#include <csetjmp>

namespace smem::execution {

/// A slab as this runtime has grown it.
struct LiveSlab {
  explicit LiveSlab(const host::Slab &first)
      : plan(first), spares(first.locations.size()) {}

  /// False if there is no memory.
  bool prepare();
  /// Plans again if a buffer has outgrown its place.
  void replan();

  host::Slab plan;
  HostMemory memory;
  /// For each buffer, its offset and its size.
  std::vector<int64_t> table;
  /// For each buffer, what it has been given in place of its own bytes.
  std::vector<HostMemory> spares;
  bool hasOverflowed = false;
};

class Session {
public:
  using Clock = std::chrono::steady_clock;

  Session(std::shared_ptr<const void> module, const CompiledModel &model);

  llvm::Error run(ArrayRef<Tensor> positional, ArrayRef<NamedTensor> named);

  /// Leaves compiled code, whose frames need no cleaning up.
  [[noreturn]] void stop(StringRef why, const report::Location &place = {});

  std::shared_ptr<const void> module;
  const CompiledModel &model;
  std::atomic<bool> isBusy = false;
  SmallVector<LiveSlab, 2> slabs;
  std::vector<Tensor> results;
  bool holdsOutputs = false;

  /// What compiled code has taken from the heap in this run, with the sizes.
  DenseMap<void *, size_t> heap;
  size_t leakedBlocks = 0;
  size_t leakedBytes = 0;

  /// While `isProfiled`, runs add to this and to `codeTime`.
  std::vector<Clock::duration> opTimes;
  Clock::duration codeTime{};
  Clock::time_point opStart;
  int64_t runningOp = 0;
  bool isProfiled = false;

private:
  struct Argument {
    const Tensor *given;
    /// What compiled code gets: that, or a copy in `staging`.
    Tensor passed;
    HostMemory staging;
    bool isStaged;
  };

  llvm::Error bind(ArrayRef<Tensor> positional, ArrayRef<NamedTensor> named);
  llvm::Error accept(size_t position);
  llvm::Error stage(size_t position);
  bool needsWrites(size_t read, size_t written) const;
  llvm::Error separate();
  llvm::Error checkLaterReads() const;
  void pack();
  bool call();
  void findOwner(void *allocated, Tensor &result);
  void collect();
  void reclaim(bool isLeak);

  std::vector<Argument> arguments;
  std::vector<Tensor> lastResults;
  std::vector<int64_t> words;
  std::vector<void *> pointers;
  std::vector<int64_t> returned;
  /// Of each result in `returned`, in bytes.
  std::vector<size_t> resultOffsets;
  /// For each result that is a number.
  std::vector<HostMemory> numbers;
  std::jmp_buf escape;
  std::string failure;
};

/// The one whose compiled code runs on this thread.
extern thread_local Session *currentSession;

} // namespace smem::execution

#endif // SMEM_LIB_EXECUTION_SESSION_H
