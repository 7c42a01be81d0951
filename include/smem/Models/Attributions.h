//===- Attributions.h - Remove a function's attribution ---------*- C++ -*-===//

#ifndef SMEM_MODELS_ATTRIBUTIONS_H
#define SMEM_MODELS_ATTRIBUTIONS_H

#include "mlir/IR/Value.h"

namespace smem {

/// Removes an unused attribution from its `gpu.func` or `gpu.launch`.
void eraseAttribution(mlir::BlockArgument argument);

} // namespace smem

#endif // SMEM_MODELS_ATTRIBUTIONS_H
