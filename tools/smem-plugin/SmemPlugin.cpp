//===- SmemPlugin.cpp - The dialect and passes for stock mlir-opt ---------===//

#include "smem/Transforms/Passes.h"
#include "smem/Triton/Passes.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/Config/llvm-config.h"

extern "C" LLVM_ATTRIBUTE_WEAK mlir::DialectPluginLibraryInfo
mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "smem", LLVM_VERSION_STRING,
          [](mlir::DialectRegistry *registry) {
            smem::registerDialects(*registry);
            smem::triton::registerStandIns(*registry);
          }};
}

extern "C" LLVM_ATTRIBUTE_WEAK mlir::PassPluginLibraryInfo
mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "smem", LLVM_VERSION_STRING, [] {
            smem::registerPasses();
            smem::triton::registerPasses();
          }};
}
