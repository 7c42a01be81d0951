//===- Bounds.h - Integer bounds that learn from conflicts ------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_BOUNDS_H
#define SMEM_LIB_SOLVER_SEARCH_BOUNDS_H

#include "Support.h"

#include <optional>

namespace smem::solver {

/// The bounds of integer variables during a search, each with its reason. From
/// a conflict it learns a clause, as in lazy clause generation. The number of a
/// variable is even, and the next number stands for its negation, so that every
/// bound is a lower one.
class Bounds {
public:
  /// The variable is at least the value.
  struct Literal {
    unsigned variable;
    int64_t value;

    Literal operator~() const { return {variable ^ 1, 1 - value}; }
  };

  struct Reason {
    enum class Kind : uint8_t {
      /// A decision or, before the first of those, a given.
      None,
      /// The two literals imply the bound.
      Pair,
      /// While `first` holds, the bound is `second` plus a constant.
      Difference,
      /// The bound is `second`, rounded up to a multiple of `alignment`.
      Rounding,
      Clause,
    };
    Kind kind = Kind::None;
    Literal first = {};
    Literal second = {};
    unsigned clause = 0;
    int64_t alignment = 1;
  };

  /// Returns its number.
  unsigned addVariable(int64_t least, int64_t most);
  int64_t operator[](unsigned variable) const { return values[variable]; }
  bool holds(Literal literal) const {
    return values[literal.variable] >= literal.value;
  }
  /// High for a variable that took part in recent conflicts.
  double getActivity(unsigned variable) const {
    return activities[variable / 2] / bump;
  }

  size_t getLevel() const { return levels.size(); }
  size_t getNumEvents() const { return trail.size(); }
  void decide(Literal literal);
  /// Returns false at a conflict.
  bool imply(Literal literal, const Reason &reason);
  /// Whether a bound with a reason of the kind `Difference` closes a cycle of
  /// differences and roundings that would raise it for ever. That is a
  /// conflict.
  bool closesCycle(Literal literal, const Reason &reason);

  /// Whether some bound has risen since `propagateNext` last looked.
  bool hasPending() const { return numPropagated < trail.size(); }
  /// Applies the clauses to the next bound that has risen, and returns that
  /// bound, or nothing at a conflict.
  std::optional<Literal> propagateNext();

  /// After a conflict, jumps back and rules it out. Returns false if no
  /// decision is to blame.
  bool learn();
  /// Takes back all decisions, and forgets the less useful of the old clauses.
  void restart();
  /// The steps of a `Budget` since the last call.
  size_t takeSteps() { return std::exchange(steps, 0); }

private:
  static constexpr unsigned kNoEvent = ~0U;

  struct Event {
    Literal literal;
    int64_t oldValue;
    /// The last event of the same variable.
    unsigned previous;
    unsigned level;
    Reason reason;
  };
  struct Clause {
    /// Empty if it is forgotten. The first two are watched.
    std::vector<Literal> literals;
    unsigned numLevels;
  };
  struct Watch {
    /// The bound that makes the watched literal false.
    int64_t value;
    /// Another literal of the clause.
    Literal blocker;
    unsigned clause;
  };

  unsigned findEvent(Literal literal) const;
  void explain(const Event &event, int64_t value,
               std::vector<Literal> &causes) const;
  Clause analyze(unsigned level);
  void watch(unsigned clause, unsigned position);
  void backtrack(size_t level);

  std::vector<int64_t> values;
  Order lastEvents;
  std::vector<Event> trail;
  size_t numPropagated = 0;
  /// Where in the trail each decision is.
  Order levels;
  /// Literals that hold, and cannot hold together.
  std::vector<Literal> conflict;

  std::vector<Clause> clauses;
  size_t numSifted = 0;
  std::vector<std::vector<Watch>> watches;
  std::vector<double> activities;
  double bump = 1;
  size_t steps = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_BOUNDS_H
