//===- Incumbent.cpp - The best result so far -----------------------------===//

#include "Incumbent.h"

using namespace smem::solver;

Incumbent::Incumbent(const Instance &instance, const Options &options,
                     int64_t lowerBound)
    : instance(instance), options(options),
      goal{lowerBound, instance.getProblem().capacity.value_or(kInfinity),
           options.anyFit} {}

Incumbent Incumbent::fork() {
  Incumbent child = *this;
  child.parent = this;
  return child;
}

void Incumbent::offer(Offsets placement) {
  int64_t placementPeak = instance.getPeak(placement);
  if (placementPeak >= peak)
    return;
  peak = placementPeak;
  offsets = std::move(placement);
  if (parent)
    parent->offer(offsets);
  report();
}

void Incumbent::raiseLowerBound(int64_t bound) {
  if (bound <= goal.lowerBound)
    return;
  goal.lowerBound = bound;
  if (parent)
    parent->raiseLowerBound(bound);
  report();
}

void Incumbent::report() const {
  if (!parent && options.onProgress)
    options.onProgress(peak, goal.lowerBound);
}

bool Incumbent::isStopped() {
  if (parent)
    return parent->isStopped();
  stopped = stopped || (options.shouldStop && options.shouldStop());
  return stopped;
}

bool Incumbent::isDone() {
  if (parent)
    return parent->isDone();
  return peak != kInfinity && (goal.isMetBy(peak) || isStopped());
}
