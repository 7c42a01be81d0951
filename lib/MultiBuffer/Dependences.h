//===- Dependences.h - Which ops must keep their order ----------*- C++ -*-===//

#ifndef SMEM_LIB_MULTIBUFFER_DEPENDENCES_H
#define SMEM_LIB_MULTIBUFFER_DEPENDENCES_H

#include "smem/Models/Overlaps.h"

namespace smem::multibuffer {

/// `Overlaps` for a kernel, in which memories differ, and in which a barrier or
/// a shuffle accesses none of them. It holds while the kernel stays as it is.
class Dependences {
public:
  Dependences(Model &model, Operation *kernel);

  /// As in `Overlaps`, without deallocations.
  SmallVector<MemoryAccess, 4> getAccesses(Operation *op);
  bool mayOverlap(Value a, Value b);
  /// The first op within `top` that may write `memory`, and that `counts`.
  /// Null stands for global memory that has no name.
  Operation *findWrite(Operation *top, Value memory,
                       function_ref<bool(Operation *)> counts = nullptr);

private:
  bool reachesUnnamedMemory(Operation *op);

  Model &model;
  Overlaps overlaps;
};

/// Whether `op` makes all threads of the block wait for each other, and does no
/// more.
inline bool isPlainBarrier(Operation *op) {
  auto sync = llvm::dyn_cast_if_present<SyncOpInterface>(op);
  return sync && sync.getSync() == Sync::Barrier && op->getNumResults() == 0;
}

} // namespace smem::multibuffer

#endif // SMEM_LIB_MULTIBUFFER_DEPENDENCES_H
