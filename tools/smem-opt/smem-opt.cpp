//===- smem-opt.cpp - mlir-opt with the smem dialect and passes -----------===//

#include "Commands.h"

#include "smem/Conversion/Printing.h"
#include "smem/Describe/Remarks.h"
#include "smem/Models/Mappings.h"
#include "smem/Report/Version.h"
#include "smem/Transforms/Passes.h"
#include "smem/Triton/Passes.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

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

/// As `MlirOptMain` does, but so that the text can be read again.
static mlir::LogicalResult optimize(llvm::StringRef input,
                                    llvm::StringRef output,
                                    mlir::DialectRegistry &registry,
                                    const mlir::MlirOptMainConfig &config) {
  std::string error;
  auto source = mlir::openInputFile(input, &error);
  auto file = source ? mlir::openOutputFile(output, &error) : nullptr;
  if (!file) {
    llvm::errs() << error << "\n";
    return mlir::failure();
  }
  std::string text;
  llvm::raw_string_ostream stream(text);
  mlir::LogicalResult result =
      mlir::MlirOptMain(stream, std::move(source), registry, config);
  file->os() << (config.shouldEmitBytecode()
                     ? text
                     : smem::makeBarriersParsable(text));
  if (mlir::succeeded(result))
    file->keep();
  return result;
}

int smem::optMain(int argc, char **argv) {
  smem::setVersionPrinter("smem-opt");
  mlir::registerAllPasses();
  smem::registerPasses();
  smem::triton::registerPasses();

  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllGPUToLLVMIRTranslations(registry);
  smem::registerDialects(registry);
  smem::allowUnregisteredMappings(registry);
  smem::triton::registerStandIns(registry);
  // MLIR keeps pointers into a pass's options, which the parser frees if it has
  // read them from a response file itself.
  llvm::BumpPtrAllocator allocator;
  llvm::SmallVector<const char *> words(argv, argv + argc);
  llvm::cl::ExpansionContext files(allocator, llvm::cl::TokenizeGNUCommandLine);
  if (llvm::Error error = files.expandResponseFiles(words)) {
    llvm::errs() << llvm::toString(std::move(error)) << "\n";
    return 1;
  }
  argc = static_cast<int>(words.size());
  argv = const_cast<char **>(words.data());
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "Plans the shared memory of GPU kernels\n", registry);
  smem::reserveFile(input == "-" ? "/dev/stdin" : input);
  smem::reserveFile(output == "-" ? "/dev/stdout" : output);
  bool wantsStatistics = llvm::cl::getRegisteredOptions()
                             .lookup("mlir-pass-statistics")
                             ->getNumOccurrences() != 0;
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return mlir::asMainReturnCode(
        mlir::MlirOptMain(argc, argv, input, output, registry));
  llvm::InitLLVM init(argc, argv);
  mlir::LogicalResult result = optimize(input, output, registry, config);
  if (wantsStatistics)
    printStatistics();
  return mlir::asMainReturnCode(result);
}
