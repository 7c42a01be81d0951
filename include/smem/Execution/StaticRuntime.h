//===- StaticRuntime.h - Run a model with no allocation ---------*- C++ -*-===//
//
// docs/static-runtime.md has examples, and the rules for arguments and results.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_EXECUTION_STATICRUNTIME_H
#define SMEM_EXECUTION_STATICRUNTIME_H

#include "smem/Host/Host.h"

#include "llvm/Support/Error.h"

#include <future>

namespace smem {

/// An `index` is an `I64`, and a signed integer such as `si8` is an `I8`.
enum class ElementType {
  I1,
  I8,
  I16,
  I32,
  I64,
  F16,
  BF16,
  F32,
  F64,
  U8,
  U16,
  U32,
  U64
};
StringRef getName(ElementType type);
int64_t getByteSize(ElementType type);

/// Elements in memory. A number has no dimensions.
struct Tensor {
  /// So that making one allocates nothing.
  using Extents = SmallVector<int64_t, 8>;

  /// The first element.
  void *data = nullptr;
  ElementType type = ElementType::F32;
  Extents shape;
  /// In elements. Empty stands for rows without gaps.
  Extents strides;
  bool isWritable = true;
  /// Keeps `data` alive. A result always has one, unless it is a part of an
  /// argument that has none.
  std::shared_ptr<const void> owner;
  /// For a result: the argument that it is a part of.
  std::optional<unsigned> argument;
};

struct NamedTensor {
  StringRef name;
  Tensor tensor;
};

/// An argument or a result of a compiled function.
struct Parameter {
  std::string name;
  ElementType type;
  bool isNumber;
  /// With `ShapedType::kDynamic` where any will do.
  Tensor::Extents shape, strides;
  int64_t offset = 0;
  bool isWritten = false;
};

struct StaticOptions : host::Options, host::TensorOptions {
  /// By default the only public function, or else `main`.
  std::string function;
  /// Before each `linalg` op, check that no output overlaps another operand.
  bool checksOverlap = false;
  /// No plan, but stock MLIR's malloc and free: the baseline.
  bool usesHeap = false;
};

namespace execution {
struct CompiledModel;
class Session;
} // namespace execution

/// Compiled once, never changed, and shared by any threads. It needs neither
/// its IR nor the context any more.
class StaticModule {
public:
  /// The context must have upstream's dialects and extensions registered. Null
  /// after an error. `text`, if the module was parsed from it, names the
  /// arguments.
  static std::shared_ptr<const StaticModule>
  compile(mlir::ModuleOp module, const StaticOptions &options = {},
          StringRef text = "");
  ~StaticModule();

  ArrayRef<Parameter> getArguments() const;
  ArrayRef<Parameter> getResults() const;

private:
  friend class StaticRuntime;
  StaticModule();
  std::unique_ptr<execution::CompiledModel> model;
};

struct Profile {
  struct Op {
    std::string name;
    report::Location location;
    double seconds = 0;
  };
  /// Means of the runs. The ops are the `linalg` ops and copies.
  std::vector<Op> ops;
  /// By the ops' names, the slowest first.
  std::vector<std::pair<std::string, double>> kinds;
  double seconds = 0;
  /// The part of that outside the compiled function.
  double setUpSeconds = 0;
};

struct SlabFigures {
  int64_t bytes = 0;
  int64_t lowerBound = 0;
  int64_t outputBytes = 0;
  /// The sum of the managed intermediates, their number, and how many of them
  /// share bytes.
  int64_t managedBytes = 0;
  size_t buffers = 0;
  size_t reusedBuffers = 0;
};

/// Owns the slabs, and serves one call at a time. After any error it is as
/// usable as before, though a run that fails may have written to arguments.
class StaticRuntime {
public:
  explicit StaticRuntime(std::shared_ptr<const StaticModule> module);
  ~StaticRuntime();

  llvm::Error run(ArrayRef<Tensor> positional,
                  ArrayRef<NamedTensor> named = {});
  /// On a thread of its own. The runtime must outlive the future.
  std::future<llvm::Error> runAsync(std::vector<Tensor> positional);

  /// Those of the last run.
  ArrayRef<Tensor> getResults() const;
  /// With managed outputs, this must come between two runs. Their bytes are
  /// used again only once no copy of a result holds them.
  llvm::Error releaseOutputs();

  /// Fails if a run has left heap memory that is no result. It has been freed.
  llvm::Error checkForLeaks() const;

  /// Runs once to warm up and then `runs` times, and releases the outputs.
  llvm::Expected<Profile> profile(ArrayRef<Tensor> positional, unsigned runs);
  SlabFigures getFigures() const;
  report::Report describe() const;

private:
  std::unique_ptr<execution::Session> session;
};

} // namespace smem

#endif // SMEM_EXECUTION_STATICRUNTIME_H
