//===- Runner.h - Run a GPU kernel on the CPU, and check it -----*- C++ -*-===//
//
// docs/checking.md says what is checked. Findings and errors are diagnostics of
// the module's context, which must have the LLVM translations registered.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_RUNNER_RUNNER_H
#define SMEM_RUNNER_RUNNER_H

#include "smem/Runner/Array.h"

#include "mlir/IR/BuiltinOps.h"

#include <array>
#include <map>

namespace smem {

/// The values are the exit codes of `smem-run`.
enum class Verdict { Clean = 0, Finding = 1, BadInput = 2 };

/// Sizes in x, y and z.
using Extents = std::array<int64_t, 3>;

inline constexpr uint64_t kDefaultMaxSteps = 500'000'000;

/// What is left unset comes from the kernel and its launch.
struct RunOptions {
  /// A kernel's name; or `NAME:N`, the N-th kernel so named, from 0. A
  /// `gpu.launch` has the name of the function around it.
  std::string kernel;
  std::optional<Extents> block;
  std::optional<Extents> grid;
  /// The blocks of a cluster.
  std::optional<Extents> cluster;
  /// 32 or 64.
  std::optional<int64_t> warpSize;
  std::optional<int64_t> dynamicSharedBytes;
  /// By position: a number, a shape such as `4x8`, or the path of a `.npy`.
  std::map<unsigned, std::string> arguments;
  /// By position, in place of an argument: the bytes of a `.npy` file, and a
  /// number that is never taken for a shape.
  std::map<unsigned, std::string> arrays;
  std::map<unsigned, std::string> numbers;
  uint64_t seed = 0;
  uint64_t maxSteps = kDefaultMaxSteps;
  /// Also makes a remark at each op that has any.
  bool countBankConflicts = false;
  /// Runs what LLVM's optimiser makes of the kernel. That may read bytes which
  /// it does not need, so races and reads of unwritten bytes are no findings.
  bool optimize = false;
  /// Asked now and then. True ends the run as one with bad input.
  std::function<bool()> shouldStop;
};

struct RunResult {
  Verdict verdict = Verdict::BadInput;
  /// By position, the memref arguments as a clean run left them.
  std::map<unsigned, Array> arrays;
  /// If they were counted: the extra turns that shared accesses took.
  uint64_t bankConflicts = 0;
};

/// Runs one kernel of `module`, which may be unplanned, annotated or lowered,
/// up to its first finding. The module is not changed.
RunResult runKernel(mlir::ModuleOp module, const RunOptions &options);

/// Options in the syntax of a pass pipeline.
struct PlanOptions {
  /// Of `smem-allocate`, for the plan with reuse.
  std::string allocate;
  /// Of `smem-insert-barriers`, for both plans.
  std::string barriers;
};

/// Plans copies of `module` with and without reuse, by the registered passes,
/// and runs both. A difference in any memref argument is a finding.
RunResult compareWithoutReuse(mlir::ModuleOp module, const RunOptions &options,
                              const PlanOptions &plan);

} // namespace smem

#endif // SMEM_RUNNER_RUNNER_H
