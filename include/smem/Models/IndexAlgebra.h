//===- IndexAlgebra.h - Integers that cannot wrap ---------------*- C++ -*-===//

#ifndef SMEM_MODELS_INDEXALGEBRA_H
#define SMEM_MODELS_INDEXALGEBRA_H

#include "smem/Dialect/Names.h"

#include <map>
#include <vector>

namespace smem {

/// A constant plus multiples of *atoms*, with bounds. An atom is a variable, or
/// an operation that is not linear. Any operation on an unknown index, or with
/// a result beyond 32 bits, gives an unknown one.
struct Index {
  struct Term {
    unsigned atom;
    int64_t factor;

    bool operator==(const Term &other) const {
      return atom == other.atom && factor == other.factor;
    }
  };

  Index() = default;
  /// Targets may give `index` as few as 32 bits.
  Index(int64_t value) // NOLINT(google-explicit-constructor)
      : isKnown(llvm::isInt<32>(value)), constant(value), low(value),
        high(value) {}

  std::optional<int64_t> getConstant() const {
    return isKnown && terms.empty() ? std::optional(constant) : std::nullopt;
  }
  bool isNatural() const { return isKnown && low >= 0; }

  bool isKnown = false;
  int64_t constant = 0;
  /// In rising order of atoms.
  SmallVector<Term, 2> terms;
  int64_t low = 0;
  int64_t high = 0;
  /// Bit d is set if thread id d went into it, even if it has folded away.
  unsigned threadIds = 0;
  /// The same for the iterations of loops: bit `atom % 64` stands for each.
  uint64_t iterations = 0;
};

/// Makes indices, and owns their atoms. Equal operations give the same atom, so
/// `x / c * c + x % c` is `x` again.
class IndexAlgebra {
public:
  enum class Kind { Variable, FloorDiv, Multiply, And, Or, Xor, Less };
  struct Atom {
    Kind kind;
    /// Made of earlier atoms.
    Index lhs;
    Index rhs;
    int64_t low;
    int64_t high;
  };

  const Atom &getAtom(unsigned atom) const { return atoms[atom]; }

  /// A new variable, from 0 to `extent` - 1.
  Index makeVariable(int64_t extent);
  /// a + factor · b.
  Index add(const Index &a, const Index &b, int64_t factor = 1) const;
  Index multiply(const Index &a, const Index &b);
  /// The divisor must be a positive constant.
  Index floorDiv(const Index &a, const Index &divisor);
  Index mod(const Index &a, const Index &divisor);
  /// And, Or or Xor of natural numbers.
  Index bitwise(Kind kind, const Index &a, const Index &b);
  /// These give 0 or 1.
  Index less(const Index &a, const Index &b);
  Index equal(const Index &a, const Index &b);
  Index negate(const Index &condition) const { return add(1, condition, -1); }
  Index select(const Index &condition, const Index &a, const Index &b);
  /// `index`, which is known by other means to lie from `low` to `high`.
  Index narrow(Index index, int64_t low, int64_t high) const;

  /// The atoms that `indices` depend on, in rising order.
  SmallVector<unsigned> getSupport(ArrayRef<const Index *> indices) const;

  /// Calls `visit` for each assignment to the variables of `support`. Its
  /// argument evaluates an index. Outside the bounds given to `narrow`, the
  /// values mean nothing.
  using Evaluator = function_ref<int64_t(const Index &)>;
  void enumerate(ArrayRef<unsigned> support,
                 function_ref<void(Evaluator)> visit);

private:
  Index makeAtom(Atom atom);

  std::vector<Atom> atoms;
  std::map<std::vector<int64_t>, unsigned> uniqueAtoms;
  std::vector<int64_t> values;
};

} // namespace smem

#endif // SMEM_MODELS_INDEXALGEBRA_H
