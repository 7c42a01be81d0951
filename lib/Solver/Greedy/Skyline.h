//===- Skyline.h - Passes that learn from each other ------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_GREEDY_SKYLINE_H
#define SMEM_LIB_SOLVER_GREEDY_SKYLINE_H

#include "Greedy/Valleys.h"

namespace smem::solver {

/// Places all buffers from the bottom up, again and again. The sections that
/// went too high in one pass weigh more in the next.
class Skyline {
public:
  Skyline(const Instance &instance, Random random);

  /// Begins to learn anew. Styles differ in what they prefer.
  void start(unsigned style);
  /// One pass, which learns from the sections that end above `goal`.
  Offsets place(int64_t goal);

  /// About how many steps of a `Budget` one pass takes.
  static size_t getCost(const Instance &instance);

private:
  Offsets placeByFloors();
  void learn(const Offsets &offsets);

  const Instance &instance;
  Random random;
  Valleys valleys;
  Valleys::Request request = {};
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_GREEDY_SKYLINE_H
