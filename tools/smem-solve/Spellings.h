//===- Spellings.h - MiniMalloc's ways to write flags -----------*- C++ -*-===//

#ifndef SMEM_TOOLS_SMEM_SOLVE_SPELLINGS_H
#define SMEM_TOOLS_SMEM_SOLVE_SPELLINGS_H

#include "llvm/ADT/ArrayRef.h"

#include <optional>
#include <string>
#include <vector>

namespace smem::tool {

struct Respelled {
  std::vector<std::string> arguments;
  /// The paths of those that were read.
  std::vector<std::string> flagFiles;
};

/// Rewrites arguments for LLVM's parser, whose options must be registered. It
/// reads each `--flagfile`, drops the unknown flags that `--undefok` names, and
/// respells the hyphenated flags of MiniMalloc's Python command. Reports what
/// is wrong, if anything.
std::optional<Respelled> respell(llvm::ArrayRef<char *> arguments);

} // namespace smem::tool

#endif // SMEM_TOOLS_SMEM_SOLVE_SPELLINGS_H
