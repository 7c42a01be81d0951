//===- NoReuse.cpp - Give every buffer bytes of its own -------------------===//

#include "Greedy/Fit.h"
#include "Strategy.h"

using namespace smem::solver;

void smem::solver::runNoReuse(const Instance &instance, const Options &,
                              Incumbent &best) {
  Offsets offsets = instance.getInitialOffsets();
  Stack stack(instance);
  for (unsigned i : instance.getMovable())
    offsets[i] = stack.push(instance[i].size, instance[i].alignment);
  best.offer(std::move(offsets));
}
