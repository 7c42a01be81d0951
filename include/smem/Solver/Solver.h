//===- Solver.h - Find offsets for a problem's buffers ----------*- C++ -*-===//

#ifndef SMEM_SOLVER_SOLVER_H
#define SMEM_SOLVER_SOLVER_H

#include "smem/Solver/Problem.h"

#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <variant>

namespace smem::solver {

/// The names that `Options::strategy` accepts, the default first.
std::vector<std::string_view> getStrategyNames();

/// As `Options::effort`: search until there is a proof or `shouldStop` says so.
constexpr unsigned kUnlimitedEffort = std::numeric_limits<unsigned>::max();

struct Options {
  std::string strategy = "auto";
  /// Scales the budget of the searches, which is counted in work and never in
  /// time. With 0 there is no search.
  unsigned effort = 1;
  /// Stop at the first placement that fits the capacity.
  bool anyFit = false;
  /// The most threads to use, of which two are of use. The result is the same
  /// for any number.
  unsigned threads = 1;
  /// Picks the stream of random choices.
  unsigned seed = 0;
  /// The cap on the swaps that `hill-climb` tries, whatever the effort.
  unsigned maxIterations = 99'999;

  // These two are called on the thread that called `solve`.

  /// True makes the best placement so far the result.
  std::function<bool()> shouldStop;
  /// Told of each better peak or lower bound.
  std::function<void(int64_t peak, int64_t lowerBound)> onProgress;
};

enum class Status {
  /// The placement fits, and none is smaller.
  ProvenLeast,
  /// The placement fits.
  Feasible,
  /// No placement fits the capacity.
  Infeasible,
  /// No placement that fits was found, but one may exist.
  OutOfBudget,
};

/// The best placement found. It is free of conflicts whatever the status, even
/// where it exceeds the capacity.
struct Solution {
  Status status = Status::Feasible;
  std::vector<int64_t> offsets;
  /// The highest end of a buffer, not rounded up.
  int64_t peak = 0;
  /// No placement has a lower peak.
  int64_t lowerBound = 0;
  /// Buffers of which no two may overlap at all, with the greatest total size
  /// that was found: what is live at the peak. In increasing order.
  std::vector<unsigned> heaviestClique;
};

/// What is wrong with a problem, with options, or with a placement.
struct Error {
  enum class Kind {
    UnknownStrategy,
    /// A negative size, an alignment below 1, or a malformed lifetime, window,
    /// conflict or shared offset.
    InvalidBuffer,
    /// Sizes or offsets add up to more than 64 bits hold.
    Overflow,
    /// A negative or misaligned pin, or pins of conflicting buffers that
    /// overlap.
    InvalidPin,
    InvalidPlacement,
  };
  Kind kind;
  /// Names no buffer by index, so that callers can add their own locations.
  std::string message;
  /// The one or two buffers at fault, if any.
  std::vector<unsigned> buffers;
};

std::optional<Error> checkProblem(const Problem &problem);

/// Checks all that the problem asks but the capacity.
std::optional<Error> checkPlacement(const Problem &problem,
                                    const std::vector<int64_t> &offsets);

/// Checks the problem, solves it, and checks the placement. The same input
/// gives the same result on every machine.
std::variant<Solution, Error> solve(const Problem &problem,
                                    const Options &options = {});

/// Buffers that do not fit the capacity even without the others.
struct InfeasibleSet {
  /// In increasing order.
  std::vector<unsigned> buffers;
  /// Whether they fit once any one is left out. False if the effort did not
  /// suffice to show that.
  bool isMinimal = false;
};

/// Explains a solution of `problem` whose status is `Infeasible`.
InfeasibleSet findInfeasibleSet(const Problem &problem,
                                const Solution &solution,
                                const Options &options = {});

} // namespace smem::solver

#endif // SMEM_SOLVER_SOLVER_H
