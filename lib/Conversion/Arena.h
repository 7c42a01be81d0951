//===- Arena.h - The memory behind the views --------------------*- C++ -*-===//

#ifndef SMEM_LIB_CONVERSION_ARENA_H
#define SMEM_LIB_CONVERSION_ARENA_H

#include "Partition.h"
#include "smem/Analysis/ModuleAnalysis.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace smem {

mlir::MemRefType getBytesType(int64_t size, Attribute space);

/// A buffer of `type` at byte `offset` of `base`.
Value createView(OpBuilder &builder, Location loc, mlir::MemRefType type,
                 Value base, Value offset, ValueRange dynamicSizes);

/// Makes the arenas of roots, and keeps them apart from the shared memory that
/// is not planned.
class Arenas {
public:
  Arenas(Surroundings &surroundings, mlir::SymbolTableCollection &symbols)
      : surroundings(surroundings), symbols(symbols) {}

  /// Decides which arenas are dynamic. Changes no IR. Only ops within `top` may
  /// be changed later.
  LogicalResult prepare(const ModuleAnalysis &module, Operation *top);

  /// The spelling of the planned space that all arenas and frames have.
  Attribute getSpace() const { return space; }

  /// Whether `function` takes dynamic memory that moves behind an arena.
  bool isShifted(Operation *function) const {
    return shiftedFunctions.contains(function);
  }

  /// Returns the bytes of each part of the arena of a root, at the start of its
  /// body.
  SmallVector<Value> create(const FunctionAnalysis &analysis,
                            ArrayRef<Part> parts);

  /// Comes after all arenas are made. Gives the rest of each module's dynamic
  /// memory one name, and aligns it and the unplanned globals for their users.
  void finish(Operation *top);

private:
  struct Root {
    bool isDynamic = false;
    /// The rest is for a dynamic arena. Its bytes include the padding before
    /// the kernel's own dynamic memory.
    int64_t bytes = 0;
    int64_t alignment = 1;
    SmallVector<Operation *, 1> launches;
    /// Where the kernel, or a callee, takes the dynamic memory.
    SmallVector<Operation *, 0> dynamicUses;
  };

  LogicalResult addRoot(const FunctionAnalysis &analysis, Operation *top);
  LogicalResult checkShifts(const ModuleAnalysis &module, Operation *top);
  LogicalResult findUnplannedUses(Model &model, Operation *top);
  mlir::memref::GlobalOp createGlobal(Operation *user, Attribute space,
                                      int64_t size, int64_t alignment,
                                      size_t part = 0);
  Value createDynamicArena(OpBuilder &builder, Operation *function);
  Value createAllocation(OpBuilder &builder, const FunctionAnalysis &root,
                         int64_t size);
  void redirect(Operation *use, mlir::memref::GlobalOp global, int64_t shift);
  void unifyDynamicUses(Operation *table, ArrayRef<Operation *> uses);

  Surroundings &surroundings;
  mlir::SymbolTableCollection &symbols;
  Attribute space;
  DenseMap<Operation *, Root> roots;
  /// With the root whose arena comes first.
  DenseMap<Operation *, Operation *> shiftedFunctions;
  /// By module for its dynamic memory, and by unplanned global.
  DenseMap<Operation *, int64_t> dynamicAlignments;
  DenseMap<Operation *, int64_t> globalAlignments;
  /// Globals of size 0 that have lost a use.
  DenseSet<Operation *> replacedGlobals;
};

} // namespace smem

#endif // SMEM_LIB_CONVERSION_ARENA_H
