//===- Version.h - The version of smem --------------------------*- C++ -*-===//

#ifndef SMEM_REPORT_VERSION_H
#define SMEM_REPORT_VERSION_H

#include "llvm/ADT/StringRef.h"

namespace smem {

/// Such as "0.1.0".
llvm::StringRef getVersion();

/// Has `--version` print `tool` with our version, and then LLVM's. The name
/// must outlive the parsing of the command line.
void setVersionPrinter(llvm::StringRef tool);

} // namespace smem

#endif // SMEM_REPORT_VERSION_H
