//===- Model.h - The example model, for tests in C++ ------------*- C++ -*-===//

#ifndef SMEM_TEST_HOST_MODEL_H
#define SMEM_TEST_HOST_MODEL_H

#include "smem/Execution/StaticRuntime.h"

/// Compiles examples/static/mlp.mlir from `path`, or ends the process.
std::shared_ptr<const smem::StaticModule> compileModel(const char *path,
                                                       bool managesOutputs);

/// Inputs of one value, for which the result is known.
struct Inputs {
  Inputs(int64_t batch, float value);
  bool areAnswered(const smem::StaticRuntime &runtime) const;

  std::vector<float> x, weights;
  std::vector<smem::Tensor> tensors;
};

#endif // SMEM_TEST_HOST_MODEL_H
