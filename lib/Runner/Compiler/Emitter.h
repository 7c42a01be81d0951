//===- Emitter.h - Build calls of the runtime -------------------*- C++ -*-===//

#ifndef SMEM_LIB_RUNNER_COMPILER_EMITTER_H
#define SMEM_LIB_RUNNER_COMPILER_EMITTER_H

#include "Program.h"

#include "smem/Jit/Lowering.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "llvm/ADT/MapVector.h"

namespace smem::runner {

using jit::collectOps;
using jit::emitCannotRun;

inline constexpr llvm::StringLiteral kRuntimeSymbol = "smem.runtime";
inline constexpr llvm::StringLiteral kKernelSymbol = "smem.kernel";

/// Memory that the optimiser sees as an LLVM global.
struct NamedObject {
  int64_t bytes = 0;
  int64_t alignment = 1;
  /// The point that makes it, if it is shared. Else it has an address.
  std::optional<int64_t> point;
  Address address = 0;
};

/// A builder for one kernel. A *word* is an `i64`.
class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  Emitter(const Launch &launch, Program &program);

  /// Builds before `op`, with its location.
  void moveTo(Operation *op);

  void declareRuntime();

  /// Registers `point`, and returns its number.
  int64_t add(Point point);
  /// The arguments may be of any type that `toWord` takes.
  Value call(int64_t point, ArrayRef<Value> arguments);
  Value call(Hook hook, ArrayRef<Value> arguments = {}, int64_t size = 0);
  void commit(Queue queue);
  void wait(Queue queue, int64_t remaining);
  /// Makes `message`, "KIND: text", a finding wherever `isWrong` holds.
  void check(Value isWrong, StringRef message);

  Value getWord(int64_t value);
  /// The bits of an index, a pointer, a handle or a number of up to 64 bits.
  Value toWord(Value value);
  Value fromWord(Value word, Type type);

  /// The address of `object`, as a word. To the optimiser, different names
  /// stand for different bytes.
  Value getObject(const llvm::Twine &name, const NamedObject &object);
  /// The same, of which the optimiser knows nothing.
  Value resolve(const NamedObject &object);

  /// All but `type` are words.
  Value makeMemRef(mlir::MemRefType type, Value address, Value offset,
                   ArrayRef<Value> sizes, ArrayRef<Value> strides);
  /// Adds `array` to the program, and returns a memref of it.
  FailureOr<Value> addArray(mlir::MemRefType type, Program::Global array);
  Value getArray(mlir::MemRefType type, size_t index);
  /// The address of an element, as a word. With no indices, of the first.
  Value getAddress(Value memref, ValueRange indices = {});
  /// For a type that `checkSupported` accepts.
  int64_t getElementSize(Type memref);

  const Launch &launch;
  Program &program;
  mlir::LLVMTypeConverter converter;
  /// The globals that the code refers to, if it is to be optimised.
  llvm::MapVector<mlir::StringAttr, NamedObject> objects;

private:
  Value castTo(Type type, Value value);

  mlir::LLVM::LLVMFunctionType runtimeType;
  int64_t arrayBytes = 0;
};

/// Whether `type` is one of the opaque types that become a word.
bool isHandle(Type type);

/// Marks the loads and stores into which an atomic op is lowered.
Location markAtomic(Location loc);
bool isAtomic(Location loc);

/// Replaces the results of `op` by `values`, and erases it.
void replace(Operation *op, ValueRange values);
/// Moves the ops of `body` before `op`, and returns what it yielded.
SmallVector<Value> inlineBody(Operation *op, Block &body);

} // namespace smem::runner

#endif // SMEM_LIB_RUNNER_COMPILER_EMITTER_H
