// Runs the pipeline of its argument on one buffer, and prints the outcome.

#include "smem-c/Passes.h"

#include "mlir-c/Pass.h"

#include <stdio.h>

static void print(MlirStringRef text, void *stream) {
  fwrite(text.data, 1, text.length, stream);
}

static MlirLogicalResult onDiagnostic(MlirDiagnostic diagnostic, void *stream) {
  int64_t needed;
  if (smemDiagnosticIsDoesNotFit(diagnostic, &needed, NULL))
    fprintf(stream, "needs %d\n", (int)needed);
  else
    mlirDiagnosticPrint(diagnostic, print, stream);
  return mlirLogicalResultSuccess();
}

static const char *kKernel = "gpu.module @m { gpu.func @k() kernel {"
                             "  %a = smem.alloc() : memref<64xf32, 3>"
                             "  smem.keep_alive %a : memref<64xf32, 3>"
                             "  gpu.return } }";

int main(int argc, char **argv) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirDialectHandleInsertDialect(mlirGetDialectHandle__smem__(), registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  mlirContextAttachDiagnosticHandler(context, onDiagnostic, stdout, NULL);
  smemRegisterPasses();

  MlirOperation module = mlirModuleGetOperation(
      mlirModuleCreateParse(context, mlirStringRefCreateFromCString(kKernel)));
  MlirPassManager manager = mlirPassManagerCreate(context);
  if (mlirLogicalResultIsSuccess(mlirParsePassPipeline(
          mlirPassManagerGetAsOpPassManager(manager),
          mlirStringRefCreateFromCString(argv[argc - 1]), print, stdout)) &&
      mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, module)))
    mlirOperationPrint(module, print, stdout);
}
