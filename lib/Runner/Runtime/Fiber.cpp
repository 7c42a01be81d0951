//===- Fiber.cpp - A stack on which a GPU thread can wait -----------------===//

#include "Runtime/Fiber.h"

#include "Program.h"

#include <sys/mman.h>

#if LLVM_ADDRESS_SANITIZER_BUILD
#include <sanitizer/common_interface_defs.h>
#endif

using namespace smem::runner;

static constexpr size_t kStackBytes = 2 * kMaxFrameBytes;
/// For the runtime, which reports findings from the fiber's stack.
static constexpr size_t kReserveBytes = size_t(256) * 1024;

/// `makecontext` cannot pass a pointer.
static thread_local Fiber *entering = nullptr;

/// A null `fakeStack` says that the stack being left has ended.
static void startSwitch(void **fakeStack, const void *bottom, size_t size) {
#if LLVM_ADDRESS_SANITIZER_BUILD
  __sanitizer_start_switch_fiber(fakeStack, bottom, size);
#endif
}

static void finishSwitch(void *fakeStack, const void **bottom, size_t *size) {
#if LLVM_ADDRESS_SANITIZER_BUILD
  __sanitizer_finish_switch_fiber(fakeStack, bottom, size);
#endif
}

std::unique_ptr<Fiber> Fiber::create() {
  std::error_code error;
  using llvm::sys::Memory;
  llvm::sys::MemoryBlock block = Memory::allocateMappedMemory(
      kStackBytes, nullptr, Memory::MF_READ | Memory::MF_WRITE, error);
  if (error)
    return nullptr;
#ifdef MADV_NOHUGEPAGE
  madvise(block.base(), kStackBytes, MADV_NOHUGEPAGE);
#endif
  auto fiber = std::make_unique<Fiber>();
  fiber->stack = llvm::sys::OwningMemoryBlock(block);
  getcontext(&fiber->own);
  return fiber;
}

void Fiber::start(void (*body)()) {
  this->body = body;
  isCancelled = false;
  fakeStack = nullptr;
  own.uc_stack.ss_sp = stack.base();
  own.uc_stack.ss_size = kStackBytes;
  own.uc_link = nullptr;
  makecontext(&own, enter, 0);
  // Otherwise the sanitizer wipes the whole stack's shadow at each switch.
  own.uc_stack = {};
}

void Fiber::resume() {
  entering = this;
  void *resumerFakeStack = nullptr;
  startSwitch(&resumerFakeStack, stack.base(), kStackBytes);
  swapcontext(&resumer, &own);
  finishSwitch(resumerFakeStack, nullptr, nullptr);
}

void Fiber::cancel() {
  isCancelled = true;
  resume();
}

void Fiber::finishEntering() {
  finishSwitch(fakeStack, &resumerStack, &resumerStackSize);
  if (isCancelled)
    exit();
}

// UBSan reads the bytes before a callee, and JIT code may start a page.
#ifdef __clang__
[[clang::no_sanitize("function")]]
#endif
void Fiber::enter() {
  Fiber *fiber = entering;
  fiber->finishEntering();
  fiber->body();
  fiber->exit();
}

void Fiber::suspend() {
  startSwitch(&fakeStack, resumerStack, resumerStackSize);
  swapcontext(&own, &resumer);
  finishEntering();
}

void Fiber::exit() {
  body = nullptr;
  startSwitch(nullptr, resumerStack, resumerStackSize);
  setcontext(&resumer);
  llvm::report_fatal_error("cannot leave a fiber");
}

bool Fiber::hasRoomForCall() const {
  auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  return here - reinterpret_cast<uintptr_t>(stack.base()) >
         kMaxFrameBytes + kReserveBytes;
}
