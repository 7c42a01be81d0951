//===- Model.cpp - The example model, for tests in C++ --------------------===//

#include "Model.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace smem;

static constexpr int64_t kWidth = 8;

std::shared_ptr<const StaticModule> compileModel(const char *path,
                                                 bool managesOutputs) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  auto file = llvm::ExitOnError()(
      llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(path)));
  auto source =
      mlir::parseSourceString<mlir::ModuleOp>(file->getBuffer(), &context);
  StaticOptions options;
  options.managesOutputs = managesOutputs;
  auto module = source
                    ? StaticModule::compile(*source, options, file->getBuffer())
                    : nullptr;
  if (!module)
    std::exit(1);
  return module;
}

Inputs::Inputs(int64_t batch, float value)
    : x(batch * kWidth, value), weights(kWidth * kWidth, 1.0F / kWidth) {
  Tensor square{weights.data(), ElementType::F32, {kWidth, kWidth}};
  tensors = {{x.data(), ElementType::F32, {batch, kWidth}}, square, square};
}

bool Inputs::areAnswered(const StaticRuntime &runtime) const {
  const Tensor &result = runtime.getResults().front();
  ArrayRef<float> y(static_cast<const float *>(result.data), x.size());
  return result.shape == tensors[0].shape && llvm::all_of(y, [&](float each) {
           return each == x[0] * x[0] * x[0] * x[0];
         });
}
