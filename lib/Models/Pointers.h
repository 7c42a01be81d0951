//===- Pointers.h - What an op may do through raw pointers ------*- C++ -*-===//

#ifndef SMEM_LIB_MODELS_POINTERS_H
#define SMEM_LIB_MODELS_POINTERS_H

#include "smem/Dialect/Names.h"

namespace smem {

/// Whether `op` shows that blocks of a cluster may use each other's memory.
bool reachesOtherBlocks(Operation *op);

/// Whether `op` may hand an address to the copy engine or the tensor cores.
bool givesAddressToProxy(Operation *op);

} // namespace smem

#endif // SMEM_LIB_MODELS_POINTERS_H
