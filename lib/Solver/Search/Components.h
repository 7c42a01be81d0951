//===- Components.h - Split a problem into independent parts ----*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_COMPONENTS_H
#define SMEM_LIB_SOLVER_SEARCH_COMPONENTS_H

#include "Instance.h"

#include <functional>
#include <vector>

namespace smem::solver {

/// A connected component of the conflict graph.
struct Component {
  Problem problem;
  /// For each buffer of the problem's instance, that of the whole instance.
  Order origins;
};

/// The components of at least two buffers that `isWanted` accepts.
std::vector<Component>
getComponents(const Instance &instance,
              const std::function<bool(const Order &)> &isWanted);

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_COMPONENTS_H
