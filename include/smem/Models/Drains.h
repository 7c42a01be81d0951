//===- Drains.h - Waits that can be added to a kernel -----------*- C++ -*-===//

#ifndef SMEM_MODELS_DRAINS_H
#define SMEM_MODELS_DRAINS_H

#include "smem/Dialect/Names.h"

namespace smem {

/// The queues of upstream ops whose waits count groups.
inline constexpr llvm::StringLiteral kCopyQueue = "cp.async";
inline constexpr llvm::StringLiteral kBulkStoreQueue = "tma.store";
inline constexpr llvm::StringLiteral kMmaQueue = "wgmma";
inline constexpr llvm::StringLiteral kAmdLoadQueue = "amdgpu.load";

/// Whether any thread can wait for all of its accesses in `queue`, and needs to
/// know nothing about them.
bool canDrain(StringRef queue);

/// Creates that wait. With `commits`, it also covers the accesses that are in
/// no group yet. Returns the new ops.
SmallVector<Operation *, 2> createDrain(OpBuilder &builder, Location loc,
                                        StringRef queue, bool commits);

/// Creates the op for `Sync::ProxyFence`.
Operation *createProxyFence(OpBuilder &builder, Location loc);

/// Whether `op` takes the address of an mbarrier, and only to invalidate it.
bool isOnlyInvalidated(Operation *op);

} // namespace smem

#endif // SMEM_MODELS_DRAINS_H
