//===- Spaces.h - Memory spaces, and the ops that take any ------*- C++ -*-===//

#ifndef SMEM_MODELS_SPACES_H
#define SMEM_MODELS_SPACES_H

#include "smem/Dialect/Names.h"

namespace smem {

/// The `gpu` dialect must be loaded, here and below.
Attribute getWorkgroupSpace(mlir::MLIRContext *context);

/// Gives all spellings of a space one form: `3` becomes the workgroup space,
/// `5` the private one, and the default space the `i64` 0.
Attribute canonicalizeSpace(mlir::MLIRContext *context, Attribute space);

/// Reads `workgroup`, `private`, `global`, a number or any attribute. Null if
/// `text` is none of these.
Attribute parseSpace(mlir::MLIRContext *context, StringRef text);

bool isWorkgroupSpace(Attribute space);
bool isPrivateSpace(Attribute space);

/// The space of a memref or buffer type as it is spelt there; null for the
/// default space.
Attribute getSpaceOf(Type type);

/// Whether its op works with this memref in fast and in slow memory.
bool takesEitherSpace(mlir::OpOperand &operand);

} // namespace smem

#endif // SMEM_MODELS_SPACES_H
