//===- Pools.h - Memory that its author has carved into views ---*- C++ -*-===//
//
// A *pool* is a kernel's dynamic shared memory, or a buffer of bytes, of which
// the program takes views. Views whose bytes may overlap, directly or through
// other views, form one *piece*. No byte of one piece is reached through a view
// of another, so each piece can become a buffer of its own.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_MODELS_POOLS_H
#define SMEM_MODELS_POOLS_H

#include "smem/Models/Unplanned.h"

namespace smem {

struct PoolPiece {
  /// The bytes of the pool. `begin` is a multiple of the alignment.
  int64_t begin;
  int64_t end;
  int64_t alignment;
  /// `memref.view`s and `memref.reinterpret_cast`s, whose first operand is the
  /// pool.
  SmallVector<Operation *> views;
};

struct Pool {
  /// The function with the views.
  Operation *function;
  bool isDynamic = false;
  /// The values that are the start of the pool.
  SmallVector<Value, 1> names;
  /// In order of address. If there is an obstacle, only the views with known
  /// bounds are in them.
  SmallVector<PoolPiece, 0> pieces;
  /// The bytes that the views in the function's entry block show the pool to
  /// have.
  int64_t leastBytes = 0;
  /// An op that keeps the pool from being split, and what it does.
  Operation *obstacle = nullptr;
  StringRef reason;

  /// The end of the last piece.
  int64_t getReach() const { return pieces.empty() ? 0 : pieces.back().end; }
};

/// The dynamic shared memory of `root`, if it or a callee takes that.
std::optional<Pool> findDynamicPool(Model &model, Surroundings &surroundings,
                                    Operation *root);

/// The planned buffers of bytes of which `function` takes several views.
SmallVector<Pool, 0> findStaticPools(Model &model, Operation *function);

/// Whether `op` reads the size that the launch gave the dynamic shared memory.
bool readsDynamicSize(Operation *op);

/// The global of size 0 in shared memory that the assembly of `op` names.
Operation *getDynamicGlobalInAssembly(Operation *op);

/// That operand of a `gpu.launch` or a `gpu.launch_func`.
mlir::MutableOperandRange getDynamicBytes(Operation *launch);

} // namespace smem

#endif // SMEM_MODELS_POOLS_H
