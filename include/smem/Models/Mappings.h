//===- Mappings.h - Loops that are mapped to blocks or threads --*- C++ -*-===//

#ifndef SMEM_MODELS_MAPPINGS_H
#define SMEM_MODELS_MAPPINGS_H

#include "smem/Dialect/Mapping.h"
#include "smem/Models/Model.h"

namespace smem {

/// Who runs the iterations of `op`, if it is an `scf.forall` whose mapping
/// attributes all say the same. Warps and lanes are no level that is known.
MappingLevel getMappingLevel(Operation *op);

/// Whether `function` is a kernel by its form: nothing in the module refers to
/// it, and it uses shared memory, but only in loops that are mapped to blocks.
bool isDispatch(const Model &model, Operation *function);

/// Lets the attributes of unregistered dialects stand in the mapping of an
/// `scf.forall`, whose verifier otherwise refuses them.
void allowUnregisteredMappings(mlir::DialectRegistry &registry);

} // namespace smem

#endif // SMEM_MODELS_MAPPINGS_H
