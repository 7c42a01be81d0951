//===- BestFit.cpp - Largest first, each into the smallest hole -----------===//
//
// The method of XLA's heap simulator.
//
//===----------------------------------------------------------------------===//

#include "Greedy/Fit.h"
#include "Strategy.h"

using namespace smem::solver;

void smem::solver::runBestFit(const Instance &instance, const Options &,
                              Incumbent &best) {
  Order order = instance.getMovableBy([&](unsigned i) {
    return std::pair(-instance[i].size, ~getDuration(instance[i]));
  });
  best.offer(placeInOrder(instance, order, Fit::Best, &best));
}
