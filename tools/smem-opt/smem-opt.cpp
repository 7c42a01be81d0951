//===- smem-opt.cpp - mlir-opt with the smem dialect and passes -----------===//

#include "smem/Transforms/Passes.h"
#include "smem/Triton/Passes.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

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
  return mlir::asMainReturnCode(mlir::MlirOptMain(
      argc, argv, "Plans the shared memory of GPU kernels\n", registry));
}
