//===- Version.cpp - The version of smem ----------------------------------===//

#include "smem/Report/Version.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/raw_ostream.h"

llvm::StringRef smem::getVersion() { return SMEM_VERSION; }

void smem::setVersionPrinter(llvm::StringRef tool) {
  llvm::cl::SetVersionPrinter([tool](llvm::raw_ostream &stream) {
    stream << tool << " " << getVersion()
           << "\nLLVM version " LLVM_VERSION_STRING "\n";
  });
}
