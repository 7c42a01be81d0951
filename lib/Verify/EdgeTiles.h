//===- EdgeTiles.h - Overwrites up to a run-time bound ----------*- C++ -*-===//

#ifndef SMEM_LIB_VERIFY_EDGETILES_H
#define SMEM_LIB_VERIFY_EDGETILES_H

#include "Program.h"

namespace smem::verify {

/// Finds the ops from which each read of a buffer in `wanted` sees only bytes
/// that are written after the op, whatever the values that bound both. Returns
/// whether it has added any to `options.overwrites`.
bool findEdgeOverwrites(const Context &context, const Program &program,
                        const DenseSet<unsigned> &wanted,
                        TranslationOptions &options);

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_EDGETILES_H
