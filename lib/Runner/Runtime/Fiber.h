//===- Fiber.h - A stack on which a GPU thread can wait ---------*- C++ -*-===//

#ifndef SMEM_LIB_RUNNER_RUNTIME_FIBER_H
#define SMEM_LIB_RUNNER_RUNTIME_FIBER_H

#include "llvm/Support/Memory.h"

#include <memory>
#include <ucontext.h>

namespace smem::runner {

/// It tells AddressSanitizer of each change of stack.
class Fiber {
public:
  /// Null if there is no memory. Only the pages that are used take any.
  static std::unique_ptr<Fiber> create();

  /// Makes the next `resume` call `body`. The fiber must be idle.
  void start(void (*body)());
  /// Runs the fiber until it suspends or is idle again.
  void resume();
  /// Makes a suspended fiber idle. No destructor runs on its stack.
  void cancel();
  bool isIdle() const { return !body; }

  // Only the fiber itself calls these.
  void suspend();
  [[noreturn]] void exit();
  /// Whether the largest frame, and the runtime below it, still fit.
  bool hasRoomForCall() const;

private:
  static void enter();
  void finishEntering();

  llvm::sys::OwningMemoryBlock stack;
  ucontext_t own;
  ucontext_t resumer;
  void (*body)() = nullptr;
  bool isCancelled = false;
  // For the sanitizer.
  void *fakeStack = nullptr;
  const void *resumerStack = nullptr;
  size_t resumerStackSize = 0;
};

} // namespace smem::runner

#endif // SMEM_LIB_RUNNER_RUNTIME_FIBER_H
