//===- Host.h - Run host functions from one slab ----------------*- C++ -*-===//
//
// docs/static-runtime.md says what becomes of each buffer.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_HOST_HOST_H
#define SMEM_HOST_HOST_H

#include "smem/Dialect/Names.h"
#include "smem/Report/Report.h"
#include "smem/Solver/Csv.h"
#include "smem/Solver/Solver.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir {
namespace memref {
class AllocaOp;
} // namespace memref
} // namespace mlir

namespace smem::host {

/// What a planned function calls for a buffer that outgrows its place.
inline constexpr llvm::StringLiteral kOverflowSymbol = "smem_overflow";

struct Options {
  /// Results get a slab of their own.
  bool managesOutputs = false;
  /// A result that may be any of several buffers becomes a copy.
  bool copiesResults = true;
  /// `no-reuse` turns reuse off.
  std::string strategy = "auto";
  unsigned effort = 1;
};

/// The buffers of one slab. It refers to no IR.
struct Slab {
  /// A dynamic buffer starts with the size 0.
  solver::Table table;
  std::vector<report::Location> locations;
  solver::Options options;
  solver::Solution solution;
  int64_t alignment = 1;
  /// The function reads the offsets from a table.
  bool isDynamic = false;

  /// Finds `solution` for the sizes in `table`.
  [[nodiscard]] std::optional<solver::Error> solve();
  /// How many of the buffers share a byte with another.
  size_t countReused() const;
  report::Arena describe(std::string name) const;
};

struct FunctionPlan {
  mlir::func::FuncOp function;
  /// That of the intermediates, and then any of the outputs.
  SmallVector<Slab, 2> slabs;
};

/// Adds the dialects of the ops that the functions below make.
void insertDialects(mlir::DialectRegistry &registry);

struct TensorOptions {
  /// Fuse elementwise ops with the stock pass, whatever that does to the slab.
  bool fuses = false;
  /// Rewrite ops on tensors, where that gives a smaller slab.
  bool rewrites = true;
};

/// Turns tensors into buffers. No function that others can call writes to its
/// tensors, and none without a body keeps one. `planning` judges the rewrites.
LogicalResult bufferize(mlir::ModuleOp module, const TensorOptions &options,
                        const Options &planning);

/// Inlines all calls but recursive ones, and drops private callees.
LogicalResult inlineCalls(mlir::ModuleOp module);

/// Makes a `memref.alloc` of each `memref.alloca` that `selects` accepts.
void moveStackToHeap(mlir::func::FuncOp function,
                     function_ref<bool(mlir::memref::AllocaOp)> selects);

/// Replaces each `memref.distinct_objects` by its operands. It promises LLVM
/// separate allocations, which two parts of a slab are not.
void dropDistinctObjects(mlir::ModuleOp module);

/// Frees each allocation that nothing frees yet, where that is safe.
LogicalResult addDeallocations(mlir::ModuleOp module);

struct ArgumentUse {
  bool isWritten = false;
  /// The other arguments, not written themselves, that may be read after an op
  /// has written this one, each with such a read.
  SmallVector<std::pair<unsigned, Operation *>, 0> laterReads;
};
FailureOr<std::vector<ArgumentUse>>
findArgumentUses(mlir::func::FuncOp function);

/// Plans and rewrites each function that nothing else names. After an error,
/// `module` is of no use.
FailureOr<std::vector<FunctionPlan>> plan(mlir::ModuleOp module,
                                          const Options &options);

report::Report describe(ArrayRef<Slab> slabs, StringRef function);

} // namespace smem::host

#endif // SMEM_HOST_HOST_H
