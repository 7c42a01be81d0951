//===- OffsetSet.h - The offsets that an item may have ----------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_OFFSETSET_H
#define SMEM_LIB_SOLVER_SEARCH_OFFSETSET_H

#include "Support.h"

namespace smem::solver {

/// The offsets that leave one of some residues when divided by a period. An
/// alignment has the one residue 0, and a pin has the period `kInfinity`.
class OffsetSet {
public:
  /// The residues are sorted, and there is at least one.
  OffsetSet(int64_t period, Offsets residues)
      : period(period), residues(std::move(residues)) {}
  static OffsetSet aligned(int64_t alignment) { return {alignment, {0}}; }
  static OffsetSet pinned(int64_t offset) { return {kInfinity, {offset}}; }

  int64_t getPeriod() const { return period; }
  const Offsets &getResidues() const { return residues; }

  /// The lowest from `height` on, or `kInfinity`.
  int64_t getFrom(int64_t height) const {
    if (period == 1)
      return height;
    int64_t own = getResidue(height);
    for (int64_t residue : residues)
      if (residue >= own)
        return addSaturating(height, residue - own);
    return addSaturating(addSaturating(height - own, period), residues.front());
  }
  /// The highest up to `height`, which is not negative. Negative if none is.
  int64_t getUpTo(int64_t height) const {
    if (period == 1)
      return height;
    int64_t own = getResidue(height);
    for (auto residue = residues.rbegin(); residue != residues.rend();
         ++residue)
      if (*residue <= own)
        return height - own + *residue;
    return height - own - (period - residues.back());
  }
  /// For heuristics: one in how many multiples of the granule is in the set.
  double getRarity(int64_t granule) const {
    constexpr double kRarityOfPins = 4;
    if (period == kInfinity)
      return kRarityOfPins;
    return static_cast<double>(std::max<int64_t>(period / granule, 1)) /
           static_cast<double>(residues.size());
  }

  bool operator==(const OffsetSet &other) const {
    return period == other.period && residues == other.residues;
  }

private:
  int64_t getResidue(int64_t offset) const {
    if (offset < period)
      return offset;
    return (period & (period - 1)) == 0 ? offset & (period - 1)
                                        : offset % period;
  }

  int64_t period;
  Offsets residues;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_OFFSETSET_H
