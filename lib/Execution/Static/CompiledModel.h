//===- CompiledModel.h - A host function as machine code --------*- C++ -*-===//

#ifndef SMEM_LIB_EXECUTION_STATIC_COMPILEDMODEL_H
#define SMEM_LIB_EXECUTION_STATIC_COMPILEDMODEL_H

#include "smem/Execution/StaticRuntime.h"

namespace smem::execution {

/// The entry takes a pointer to each word of: its arguments, its slabs, whether
/// to profile, and last a pointer to room for its results.
struct CompiledModel {
  std::string name;
  std::vector<Parameter> arguments, results;
  /// None if it uses the heap.
  SmallVector<host::Slab, 2> slabs;
  std::vector<Profile::Op> ops;
  /// By the number that `failCheck` is given.
  std::vector<std::string> messages;
  std::shared_ptr<void> engine;
  void (*entry)(void **) = nullptr;
};

/// A memref of rank 1, or with `Rank` 2 a table, as compiled code passes it.
template <typename Element, size_t Rank>
struct Descriptor {
  Element *allocated;
  Element *aligned;
  int64_t offset;
  std::array<int64_t, Rank> sizes, strides;
};

// What compiled code calls. They serve the run on the calling thread.
namespace hooks {
inline constexpr llvm::StringLiteral kTick = "__smem_tick";
inline constexpr llvm::StringLiteral kFail = "__smem_fail";

void *allocate(size_t bytes);
void release(void *memory);
void overflow(Descriptor<char, 1> *result, Descriptor<int64_t, 2> *table,
              int64_t row, uint64_t bytes);
/// With the op's number before it, and with -1 after it.
void tick(int64_t op);
[[noreturn]] void failCheck(int64_t message);
} // namespace hooks

/// The names of the ops' functions start so.
inline constexpr llvm::StringLiteral kOpPrefix = "__smem_op";

//===--- The steps of compiling, in order ---------------------------------===//

/// Runs each `async.execute` where it stands, which is one of its schedules.
void runTasksInOrder(mlir::ModuleOp module);
/// Asserts that dynamic shapes agree.
void addShapeChecks(mlir::ModuleOp module);
/// Makes each `linalg` op and copy a call, which knows that its buffers are
/// distinct. `entry` gets the flag for profiling.
void outlineOps(mlir::ModuleOp module, mlir::func::FuncOp entry,
                bool checksOverlap, CompiledModel &model);
void replaceAssertions(mlir::ModuleOp module, CompiledModel &model);

} // namespace smem::execution

#endif // SMEM_LIB_EXECUTION_STATIC_COMPILEDMODEL_H
