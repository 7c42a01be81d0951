//===- Functions.h - Assign a function without threads ----------*- C++ -*-===//

#ifndef SMEM_LIB_SPACES_FUNCTIONS_H
#define SMEM_LIB_SPACES_FUNCTIONS_H

#include "Program.h"

#include "smem/Spaces/Assign.h"

namespace smem::spaces {

/// Gives `function` the attribute `smem.assignment`.
void record(Operation *function, mlir::Attribute fast, mlir::ArrayAttr buffers,
            Time time, std::optional<Time> before);

/// Rewrites `function` to the fastest plan that is found. Returns the bytes
/// that it keeps between calls.
FailureOr<int64_t> assignFunction(Model &model, Operation *function,
                                  const Options &options, int64_t capacity,
                                  bool checksPins);

} // namespace smem::spaces

#endif // SMEM_LIB_SPACES_FUNCTIONS_H
