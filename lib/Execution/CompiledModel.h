//===- CompiledModel.h - A host function as machine code --------*- C++ -*-===//

#ifndef SMEM_LIB_EXECUTION_COMPILEDMODEL_H
#define SMEM_LIB_EXECUTION_COMPILEDMODEL_H

#include "smem/Execution/StaticRuntime.h"

namespace smem::execution {

/// An argument that may be read after another is written. If the two overlap, a
/// copy of the first would miss that write.
struct LaterRead {
  unsigned read, written;
  report::Location location;
  /// Some op's code takes the two for distinct.
  bool areInOneOp = false;
};

/// The entry takes a pointer to each word of: its arguments, its slabs, whether
/// to profile, and last a pointer to room for its results.
struct CompiledModel {
  std::string name;
  std::vector<Parameter> arguments, results;
  std::vector<LaterRead> laterReads;
  /// None if it uses the heap.
  SmallVector<host::Slab, 2> slabs;
  std::vector<Profile::Op> ops;
  /// By the number that `failCheck` is given.
  std::vector<std::string> messages;
  llvm::BumpPtrAllocator constants;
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
inline constexpr llvm::StringLiteral kHasStack = "__smem_has_stack";

/// Null if there is no memory.
void *allocate(size_t bytes);
/// LLVM makes this of an allocation that is then cleared.
void *allocateZeros(size_t count, size_t bytes);
void release(void *memory);
void overflow(Descriptor<char, 1> *result, Descriptor<int64_t, 2> *table,
              int64_t row, uint64_t bytes);
/// With the op's number before it, and with -1 after it.
void tick(int64_t op);
[[noreturn]] void failCheck(int64_t message);
/// Not 0 if there is room for another call.
int64_t hasStack();
} // namespace hooks

/// The names of the ops' functions start so.
inline constexpr llvm::StringLiteral kOpPrefix = "__smem_op";

inline constexpr llvm::StringLiteral kNoMemory =
    "there is no memory for a buffer";

/// `message` after the file, line and column, if they are known.
std::string addPlace(const report::Location &place, StringRef message);

//===--- The steps of compiling, in order ---------------------------------===//

/// Before bufferization, whose folding takes bad steps and divisors for absent.
void addStepAndAffineChecks(mlir::ModuleOp module);

// Before memory is planned.

/// Drops what tells LLVM about alignment and aliasing, which no run checks.
void dropPromises(mlir::ModuleOp module);
/// Makes an allocation of each `memref.alloca` that could exhaust the stack.
void boundStack(mlir::ModuleOp module);
void addSizeChecks(mlir::ModuleOp module);

// After that.

/// Runs each `async.execute` where it stands, which is one of its schedules.
void runTasksInOrder(mlir::ModuleOp module);
/// The CPU has one memory.
void dropMemorySpaces(mlir::ModuleOp module);
LogicalResult lowerAffine(mlir::ModuleOp module);
void addDivisionChecks(mlir::ModuleOp module);
void addAccessChecks(mlir::ModuleOp module);
/// Asserts that views lie in their sources, and that operands agree.
void addShapeChecks(mlir::ModuleOp module);
/// Asserts that allocations succeed, and that calls find room on the stack.
void addMemoryChecks(mlir::ModuleOp module);
/// The ops that the common lowering lacks, or gets wrong.
LogicalResult lowerUnsupportedOps(mlir::ModuleOp module);
/// Makes each `linalg` op and copy a call, which knows that its buffers are
/// distinct. `entry` gets the flag for profiling.
void outlineOps(mlir::ModuleOp module, mlir::func::FuncOp entry,
                bool checksOverlap, CompiledModel &model);
/// Keeps the time to compile `entry` in step with its length.
void divideIntoSegments(mlir::func::FuncOp entry);
void replaceAssertions(mlir::ModuleOp module, CompiledModel &model);
/// Tells LLVM, once the module is lowered, that a failed check never returns.
void markFailureAsFinal(mlir::ModuleOp module);

} // namespace smem::execution

#endif // SMEM_LIB_EXECUTION_COMPILEDMODEL_H
