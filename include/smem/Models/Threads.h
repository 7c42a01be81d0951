//===- Threads.h - Why the threads of a block differ ------------*- C++ -*-===//

#ifndef SMEM_MODELS_THREADS_H
#define SMEM_MODELS_THREADS_H

#include "smem/Models/Model.h"

namespace smem {

/// Whether all threads that run `op` together get the same results from it,
/// whatever their operands, as from a reduction over the block.
bool broadcastsResults(Operation *op);

/// For an op that the model calls varying: whether it may give a thread its own
/// id, or that of its lane or warp.
bool mayReadThreadId(Model &model, Operation *op);

/// Whether the results of `op` come from memory, and are taken for data even if
/// the address depends on ids. That excludes a thread's own variables, atomics,
/// and tables with an entry for each warp, which may all hold roles.
bool loadsData(Model &model, Operation *op);

/// Whether `op` is a loop that makes the same number of iterations in every
/// thread, wherever it starts.
bool hasFixedTripCount(Model &model, Operation *op);

} // namespace smem

#endif // SMEM_MODELS_THREADS_H
