//===- OpForms.h - Upstream ops in a form that we know ----------*- C++ -*-===//
//
// A newer MLIR may give a barrier or a wait an attribute that makes it do less.
// So an op orders memory only if we know each of its attributes.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_DIALECT_OPFORMS_H
#define SMEM_DIALECT_OPFORMS_H

#include "smem/Dialect/Interfaces.h"

namespace smem {

/// The attributes that belong to the definition of `op`: its properties, and
/// those whose names have no dialect as a prefix. By convention, a name that
/// starts with an underscore is a pass's mark.
SmallVector<mlir::NamedAttribute> getInherentAttributes(Operation *op);

/// For an upstream op that synchronises or is asynchronous: whether we know
/// what each of its inherent attributes means. If not, it may do less than its
/// name says, and must order nothing.
bool hasKnownForm(Operation *op);

/// Leaves what is safe to assume of an op without a known form. It ends no
/// access, and no wait ends those that it starts. Its events are those from
/// `first` on.
void weaken(SmallVectorImpl<AsyncEvent> &events, size_t first);
/// Such an op may still hold some threads until others arrive.
Sync weaken(Sync sync);

/// Whether `op` is an upstream barrier or wait for other threads that has no
/// known form. Its author may rely on it in ways that we cannot tell.
bool waitsInUnknownForm(Operation *op);

/// Whether `op` is, in its plain form, an upstream barrier of the whole block.
bool isBlockBarrierByName(Operation *op);

/// Whether `op` is a `gpu.barrier` at which all threads of the block wait, and
/// that orders their accesses to `space`, such as "workgroup" or "global".
bool isGpuBarrierFor(Operation *op, StringRef space);

} // namespace smem

#endif // SMEM_DIALECT_OPFORMS_H
