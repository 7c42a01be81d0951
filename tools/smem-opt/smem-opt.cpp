//===- smem-opt.cpp - mlir-opt with the smem dialect and passes -----------===//

#include "smem/Analysis/Remarks.h"
#include "smem/Transforms/Passes.h"
#include "smem/Triton/Passes.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"

/// In the form of MLIR's report, which this follows.
static void printStatistics() {
  llvm::StringRef pass;
  for (const smem::statistics::Counter *counter : smem::statistics::getAll()) {
    if (counter->getValue() == 0)
      continue;
    if (std::exchange(pass, counter->getDebugType()) != counter->getDebugType())
      llvm::errs() << pass << "\n";
    llvm::errs() << "  (S) " << counter->getValue() << " " << counter->getName()
                 << " - " << counter->getDesc() << "\n";
  }
}

int main(int argc, char **argv) {
  mlir::registerAllPasses();
  smem::registerPasses();
  smem::triton::registerPasses();

  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllGPUToLLVMIRTranslations(registry);
  smem::registerDialects(registry);
  smem::triton::registerStandIns(registry);
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "Plans the shared memory of GPU kernels\n", registry);
  smem::reserveFile(input == "-" ? "/dev/stdin" : input);
  smem::reserveFile(output == "-" ? "/dev/stdout" : output);
  bool wantsStatistics = llvm::cl::getRegisteredOptions()
                             .lookup("mlir-pass-statistics")
                             ->getNumOccurrences() != 0;
  mlir::LogicalResult result =
      mlir::MlirOptMain(argc, argv, input, output, registry);
  if (wantsStatistics)
    printStatistics();
  return mlir::asMainReturnCode(result);
}
