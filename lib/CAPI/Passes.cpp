//===- Passes.cpp - The C interface of the dialect and passes -------------===//

#include "smem-c/Passes.h"

#include "smem/Analysis/Allocation.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Transforms/Passes.h"
#include "smem/Triton/Passes.h"

#include "mlir/CAPI/Diagnostics.h"
#include "mlir/CAPI/Registration.h"

// MLIR's macro would register the dialect without the models.
MlirDialectHandle mlirGetDialectHandle__smem__() {
  static MlirDialectRegistrationHooks hooks = {
      [](MlirDialectRegistry registry) {
        smem::registerDialects(*unwrap(registry));
      },
      [](MlirContext context) {
        mlir::DialectRegistry registry;
        smem::registerDialects(registry);
        unwrap(context)->appendDialectRegistry(registry);
        return wrap(unwrap(context)->getOrLoadDialect<smem::SmemDialect>());
      },
      [] { return wrap(smem::SmemDialect::getDialectNamespace()); }};
  return {&hooks};
}

void smemRegisterPasses() {
  smem::registerPasses();
  smem::triton::registerPasses();
}

void smemInsertTritonStandIns(MlirDialectRegistry registry) {
  smem::triton::registerStandIns(*unwrap(registry));
}

bool smemDiagnosticIsDoesNotFit(MlirDiagnostic diagnostic, int64_t *needed,
                                int64_t *limit) {
  auto excess = smem::DoesNotFit::read(unwrap(diagnostic));
  if (excess && needed)
    *needed = excess->needed;
  if (excess && limit)
    *limit = excess->limit;
  return excess.has_value();
}
