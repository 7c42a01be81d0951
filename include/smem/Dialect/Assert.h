//===- Assert.h - Invariants that hold in every build -----------*- C++ -*-===//

#ifndef SMEM_DIALECT_ASSERT_H
#define SMEM_DIALECT_ASSERT_H

#include "llvm/Support/ErrorHandling.h"

/// Like `assert`, but `NDEBUG` does not turn it off: a broken invariant may
/// mean a plan with a race, which is worse than a crash. So keep the condition
/// cheap. Bad input must get a diagnostic before it reaches one of these.
#define SMEM_ASSERT(condition, invariant)                                      \
  (LLVM_LIKELY(condition)                                                      \
       ? void()                                                                \
       : llvm::reportFatalInternalError("smem: broken invariant: " invariant))

#endif // SMEM_DIALECT_ASSERT_H
