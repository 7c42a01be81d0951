//===- Search.h - Decide whether a limit can be met -------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_SEARCH_H
#define SMEM_LIB_SOLVER_SEARCH_SEARCH_H

#include "Support.h"

namespace smem::solver {

/// Looks for a placement of a connected instance, none of whose sizes is 0.
class Search {
public:
  enum class Outcome { Found, Refuted, Unknown };

  virtual ~Search() = default;

  /// Gives up when the budget is spent. The next run then goes on from there,
  /// if it has the same limit.
  virtual Outcome run(int64_t limit, Budget &budget) = 0;

  /// Tells it of a placement that is not far above the next limit.
  virtual void adopt(const Offsets &) {}

  /// After `Found`, the placement.
  virtual Offsets getOffsets() const = 0;
  /// After `Refuted`, a value above the limit, below which it finds no peak.
  virtual int64_t getLowerBound() const = 0;
  /// Whether it misses no placement, so that its bounds are the instance's.
  virtual bool isComplete() const = 0;
};

/// Says when to start afresh: after 1, 1, 2, 1, 1, 2, 4, ... times `unit` dead
/// ends, as Luby, Sinclair and Zuckerman propose. A run of any length comes, so
/// the search stays complete.
class Restarts {
public:
  explicit Restarts(int64_t unit) : unit(unit), failuresLeft(unit) {}

  /// Of the current run, in units.
  int64_t getLength() const { return length; }

  /// Counts a dead end.
  bool isDue() {
    if (--failuresLeft > 0)
      return false;
    advance();
    return true;
  }

  /// Goes on to the next run.
  void advance() {
    if ((round & -round) == length) {
      ++round;
      length = 1;
    } else {
      length *= 2;
    }
    failuresLeft = unit * length;
  }

private:
  int64_t unit;
  int64_t failuresLeft;
  int64_t round = 1;
  int64_t length = 1;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_SEARCH_H
