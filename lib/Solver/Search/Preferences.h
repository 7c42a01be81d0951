//===- Preferences.h - Where and what a line search tries first -*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_PREFERENCES_H
#define SMEM_LIB_SOLVER_SEARCH_PREFERENCES_H

#include "Search/StackOrder.h"
#include "Search/Terrain.h"

namespace smem::solver {

/// The heuristics of a `LineSearch`, on which its speed depends but never its
/// answer. No one setting suits all problems, so each restart draws its own.
class Preferences {
public:
  Preferences(const Terrain &terrain, Random &random);

  void redraw();
  void learn(const Terrain::DeadEnd &deadEnd);

  /// High for a section that often failed, with few ways to go on, and with
  /// little slack as a share of the bytes above it.
  double getUrgency(unsigned section, unsigned numChoices, double slack) const {
    return (failures[section] + baseWeight) /
           (numChoices * (1 + slackWeight * slack));
  }

  /// What to multiply the urgency by in a valley with this many bytes above it.
  double getValleyWeight(int64_t room) const {
    double square = static_cast<double>(room) * static_cast<double>(room);
    return prefersLow ? square * square * square : 1;
  }

  /// High for an item that is long, hard to align and short of holes between
  /// pins, and suits this place.
  /// `slack` is the least that its sections have, and matters only with
  /// padding.
  double getPriority(unsigned index, int64_t slack);

  /// The steps of a `Budget` since the last call.
  size_t takeSteps() { return std::exchange(steps, 0) + siblings.takeSteps(); }

private:
  bool canStackRest(unsigned item, int64_t top);

  const Terrain &terrain;
  const Items &items;
  Random &random;

  std::vector<double> failures;
  double baseWeight = 3;
  double slackWeight = 10;
  bool prefersLow = false;
  std::vector<double> lengths;
  /// What an item gains where it needs no padding.
  std::vector<double> rarities;

  StackOrder siblings;
  size_t steps = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_PREFERENCES_H
