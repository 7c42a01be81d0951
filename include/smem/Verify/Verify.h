//===- Verify.h - Check a plan, whoever made it -----------------*- C++ -*-===//
//
// The verifier shares the op models with the allocator, and nothing else.
// docs/checking.md gives its rules and its method.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_VERIFY_VERIFY_H
#define SMEM_VERIFY_VERIFY_H

#include "smem/Models/Model.h"

namespace smem {

/// Checks the plans of all functions in `top` that are not yet lowered. Reports
/// the first fault of each function whose callees have none.
LogicalResult verifyPlans(Operation *top);

/// The same for the space of `model` alone, as `model` reads the IR.
LogicalResult verifyPlans(Model &model, Operation *top);

} // namespace smem

#endif // SMEM_VERIFY_VERIFY_H
