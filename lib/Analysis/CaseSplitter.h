//===- CaseSplitter.h - Prove a claim about integers ------------*- C++ -*-===//
//
// A claim is a function that computes with linear expressions of variables, and
// branches on their signs. It is run once for each combination of signs that
// some integers give, which MLIR's Presburger library decides.
//
//     cases.holdsAlways([&] {
//       Linear n = cases.makeVariable(0, 1000);
//       return cases.isNegative(n - 8) || !cases.isNegative(n - 4);
//     });
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_ANALYSIS_CASESPLITTER_H
#define SMEM_LIB_ANALYSIS_CASESPLITTER_H

#include "smem/Dialect/Names.h"

#include <map>
#include <vector>

namespace smem {

struct Linear {
  Linear(int64_t constant = 0) // NOLINT(google-explicit-constructor)
      : constant(constant) {}

  std::optional<int64_t> getConstant() const {
    return factors.empty() ? std::optional(constant) : std::nullopt;
  }
  Linear operator+(const Linear &other) const;
  Linear operator-(const Linear &other) const { return *this + other * -1; }
  Linear operator*(int64_t factor) const;
  bool operator<(const Linear &other) const {
    return std::tie(constant, factors) <
           std::tie(other.constant, other.factors);
  }

  int64_t constant;
  /// By variable. None is 0.
  std::map<unsigned, int64_t> factors;
};

class CaseSplitter {
public:
  /// False also if there are too many cases. Each run of `claim` starts with no
  /// variables, and must act on nothing but the answers that it gets.
  bool holdsAlways(function_ref<bool()> claim);

  Linear makeVariable(int64_t low, int64_t high);
  Linear floorDiv(const Linear &dividend, int64_t divisor);
  bool isNegative(const Linear &value);
  bool isZero(const Linear &value) {
    return !isNegative(value) && isNegative(value - 1);
  }

private:
  struct Interval {
    int64_t low, high;
  };
  /// By the bounds of its variables alone, which settles many signs cheaply.
  Interval getInterval(const Linear &value) const;
  Linear addVariable(Interval bounds);
  bool mayBeNatural(const Linear &value) const;

  struct Choice {
    bool isNegative;
    /// The other sign is possible too, and has not been tried.
    bool hasOther;
  };
  /// Those of the current case. Each run replays them, and may add more.
  std::vector<Choice> choices;
  size_t numChosen = 0;

  /// By variable.
  std::vector<Interval> intervals;
  /// What is known in the current case: none of these is negative.
  std::vector<Linear> naturals;
  std::map<Linear, bool> signs;
  std::map<std::pair<Linear, int64_t>, Linear> quotients;
};

} // namespace smem

#endif // SMEM_LIB_ANALYSIS_CASESPLITTER_H
