//===- Arena.h - The memory behind the views --------------------*- C++ -*-===//

#ifndef SMEM_CONVERSION_ARENA_H
#define SMEM_CONVERSION_ARENA_H

#include "smem/Analysis/ModuleAnalysis.h"
#include "smem/Analysis/RecordedPlan.h"
#include "smem/Target/Target.h"

namespace smem {

mlir::MemRefType getBytesType(int64_t size, Attribute space);

/// A buffer of `type` at byte `offset` of `base`.
Value createView(OpBuilder &builder, Location loc, mlir::MemRefType type,
                 Value base, Value offset, ValueRange dynamicSizes);

/// Makes the arenas of roots, and keeps them apart from the dynamic shared
/// memory that their authors use.
class Arenas {
public:
  /// Decides which arenas are dynamic. Changes no IR. Only ops within `top` may
  /// be changed later.
  LogicalResult prepare(const ModuleAnalysis &module, Operation *top);

  /// The spelling of the planned space that all arenas and frames have.
  Attribute getSpace() const { return space; }

  /// Returns the bytes of the arena of a root, at the start of its body, or
  /// null if it needs none.
  Value create(const FunctionAnalysis &analysis);

private:
  struct Root {
    bool isDynamic = false;
    SmallVector<Operation *, 1> launches;
    /// Where it, or a callee, takes the dynamic shared memory.
    SmallVector<Operation *, 0> dynamicUses;
  };

  Value createGlobal(OpBuilder &builder, Operation *root, int64_t size,
                     int64_t alignment);
  Value createAllocation(OpBuilder &builder, const FunctionAnalysis &root,
                         int64_t size);
  void separateDynamicUses(const Root &root, Value arena, int64_t shift);

  Attribute space;
  int64_t dynamicAlignment = 0;
  DenseMap<Operation *, Root> roots;
  DenseSet<Operation *> replacedUses;
  mlir::SymbolTableCollection symbols;
};

} // namespace smem

#endif // SMEM_CONVERSION_ARENA_H
