//===- Skyline.h - Fill the valleys of a skyline ----------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_GREEDY_SKYLINE_H
#define SMEM_LIB_SOLVER_GREEDY_SKYLINE_H

#include "Greedy/Placers.h"
#include "Greedy/SpanTree.h"
#include "Instance.h"

namespace smem::solver {

/// Places all buffers from the bottom up, in passes of near-linear time. Each
/// valley of the skyline takes the heaviest buffer that lies within it, and is
/// wasted if there is none. A buffer weighs what its sections weigh, and those
/// that went too high in one pass weigh more in the next.
class Skyline {
public:
  explicit Skyline(const Instance &instance);

  /// Begins to learn anew. Styles differ in what they prefer.
  void start(unsigned style, unsigned seed);
  /// One pass, which learns from the sections that end above `goal`.
  Offsets place(int64_t goal);

  /// About how many steps of a `Budget` one pass takes.
  static size_t getCost(const Instance &instance);

private:
  std::vector<double> getPriorities() const;
  Offsets fillValleys(int64_t goal, TimelinePlacer *placer);
  Offsets placeByFloors(int64_t goal);
  void learn(const Offsets &offsets, int64_t goal);

  struct Extent {
    int64_t size;
    int64_t alignment;
  };

  const Instance &instance;
  SpanTree waiting;
  /// For each entry of the tree, as are the offsets of the private methods.
  std::vector<Extent> extents;
  std::vector<double> weights;
  bool prefersLarge = false;
  bool keepsLevel = false;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_GREEDY_SKYLINE_H
