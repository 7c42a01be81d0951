//===- Flags.h - The command line of smem-solve -----------------*- C++ -*-===//

#ifndef SMEM_TOOLS_SMEM_SOLVE_FLAGS_H
#define SMEM_TOOLS_SMEM_SOLVE_FLAGS_H

#include "smem/Report/Report.h"
#include "smem/Solver/Solver.h"

#include <optional>
#include <string>

namespace smem::tool {

enum ExitCode : uint8_t {
  kSuccess = 0,
  /// Nothing fits, nothing that fits was found, or a solution is wrong.
  kNoPlacement = 1,
  kBadInput = 2,
};

/// In a path, "-" is the standard input or output.
struct Flags {
  std::string input;
  /// Empty if the solution is only drawn.
  std::string output;
  std::optional<int64_t> capacity;
  std::optional<double> timeoutSeconds;
  std::optional<unsigned> effort;
  /// All but the effort.
  solver::Options options;
  /// The solution to check. Empty if it is the input's `offset` column.
  std::optional<std::string> check;
  /// Empty if none is wanted.
  std::string report;
  report::Format reportFormat = report::Format::Html;
  bool printsLatex = false;
  bool isQuiet = false;

  solver::Options getOptions(size_t numBuffers) const;
};

/// Reports what is wrong with them, if anything.
std::optional<Flags> parseFlags(int argc, char **argv);

} // namespace smem::tool

#endif // SMEM_TOOLS_SMEM_SOLVE_FLAGS_H
