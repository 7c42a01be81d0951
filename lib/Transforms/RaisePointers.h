//===- RaisePointers.h - Make a buffer of an LLVM global --------*- C++ -*-===//

#ifndef SMEM_LIB_TRANSFORMS_RAISEPOINTERS_H
#define SMEM_LIB_TRANSFORMS_RAISEPOINTERS_H

#include "smem/Models/Linkage.h"

namespace smem {

/// The addresses of each LLVM global in shared memory that only `kernel` uses,
/// and only for plain loads and stores that stay within the global.
SmallVector<SmallVector<Value, 1>> findRaisableGlobals(Linkage &linkage,
                                                       Operation *kernel);

/// Replaces such a global by an allocation, and its accesses by those of views.
void raisePointers(Operation *kernel, ArrayRef<Value> addresses);

} // namespace smem

#endif // SMEM_LIB_TRANSFORMS_RAISEPOINTERS_H
