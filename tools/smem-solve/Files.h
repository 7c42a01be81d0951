//===- Files.h - Input, output and messages of smem-solve -------*- C++ -*-===//

#ifndef SMEM_TOOLS_SMEM_SOLVE_FILES_H
#define SMEM_TOOLS_SMEM_SOLVE_FILES_H

#include "smem/Solver/Csv.h"
#include "smem/Solver/Solver.h"

#include "llvm/ADT/Twine.h"

namespace smem::tool {

void complain(const llvm::Twine &message);

// The following report their own failures.

struct TableFile : solver::Table {
  static std::optional<TableFile> read(const std::string &path);

  /// Writes a message of some severity at a buffer's row.
  void report(unsigned buffer, llvm::StringRef severity,
              const llvm::Twine &message) const;
  void report(const solver::Error &error) const;

  std::string name;
};

/// Finds out before a long search that its result would be lost, or would
/// replace the problem.
bool checkOutput(const std::string &output, const std::string &input);
/// Complains if the output is the file at `path`, which `what` describes.
bool checkKeeps(const std::string &output, const std::string &path,
                llvm::StringRef what);

/// A regular file is replaced whole or not at all.
bool writeFile(const std::string &path, llvm::StringRef text);

} // namespace smem::tool

#endif // SMEM_TOOLS_SMEM_SOLVE_FILES_H
