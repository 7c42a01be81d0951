//===- Request.h - The allocator's options as users give them ---*- C++ -*-===//

#ifndef SMEM_PLANNER_REQUEST_H
#define SMEM_PLANNER_REQUEST_H

#include "smem/Analysis/Allocation.h"

namespace smem {

/// The options of `smem-allocate`. An empty text, or 0 registers, means none.
struct AllocationRequest {
  std::string target;
  std::string capacity;
  std::string strategy = "auto";
  std::string objective = "bytes";
  unsigned effort = 1;
  unsigned registers = 0;
};

/// Reports an error at `loc`. The solver will stop at an `Interruption` of its
/// context.
FailureOr<AllocationOptions> readOptions(const AllocationRequest &request,
                                         Location loc);

/// Without a target in `options`, those of its `gpu.module` apply to the
/// workgroup memory of `op`. The result has the strictest of their limits.
AllocationOptions getOptionsFor(Operation *op, Attribute space,
                                AllocationOptions options);

/// Reads the option `space`, and gives it its canonical form. Null after an
/// error at `loc`.
Attribute readSpace(StringRef text, Location loc);

/// Reads the option `hazards`, and tells whether it is `all`. Reports an error
/// at `loc`.
FailureOr<bool> readHazards(StringRef text, Location loc);

/// Reports what keeps the buffers under `top` from being planned in this way.
LogicalResult checkPlannable(Operation *top, const AllocationOptions &options,
                             Attribute space);

} // namespace smem

#endif // SMEM_PLANNER_REQUEST_H
