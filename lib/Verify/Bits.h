//===- Bits.h - Integers as binary decision diagrams ------------*- C++ -*-===//
//
// A `Bit` is a Boolean function of variables, as a reduced, ordered binary
// decision diagram, and a `Word` is a list of them. Equal functions are the
// same node, so a claim holds for all values exactly if it is `kTrue`. The bits
// of all variable words are interleaved, which keeps sums and comparisons
// small.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_VERIFY_BITS_H
#define SMEM_LIB_VERIFY_BITS_H

#include "smem/Dialect/Names.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

#include <vector>

namespace smem::verify {

using Bit = unsigned;
inline constexpr Bit kFalse = 0;
inline constexpr Bit kTrue = 1;

/// In two's complement, lowest bit first. The last bit is the sign, and stands
/// for all higher ones, so no operation overflows.
using Word = std::vector<Bit>;

class Bits {
public:
  /// After this many steps, or words, results mean nothing.
  static constexpr size_t kMaxSteps = size_t(1) << 22;
  static constexpr unsigned kMaxWords = 1024;
  bool isExhausted() const {
    return choices.size() > kMaxSteps || numWords > kMaxWords;
  }

  Bit choose(Bit condition, Bit a, Bit b);
  Bit negate(Bit a) { return choose(a, kFalse, kTrue); }
  Bit both(Bit a, Bit b) { return choose(a, b, kFalse); }
  Bit either(Bit a, Bit b) { return choose(a, kTrue, b); }
  Bit differ(Bit a, Bit b) { return choose(a, negate(b), b); }

  /// The number that the next variable word gets.
  unsigned getNumWords() const { return numWords; }
  /// Has `width` variable bits, with or before its sign.
  Word makeWord(unsigned width, bool isSigned);
  /// Whether some values of the variable `words` make `a` true.
  Bit exists(const DenseSet<unsigned> &words, Bit a);

  static Word makeConstant(int64_t value);
  static std::optional<int64_t> getConstant(const Word &word);
  /// Keeps the lowest `width` bits.
  static Word wrap(Word word, unsigned width, bool isSigned);

  Word map(const Word &a, const Word &b, function_ref<Bit(Bit, Bit)> combine);
  Word select(Bit condition, const Word &a, const Word &b);
  Word add(const Word &a, const Word &b, bool subtracts = false);
  Word subtract(const Word &a, const Word &b) { return add(a, b, true); }
  /// The time grows with the bits of `b`.
  Word multiply(const Word &a, const Word &b);
  /// The quotient, rounded down, and the remainder. `divisor` is positive.
  std::pair<Word, Word> divide(const Word &a, int64_t divisor);
  Bit less(const Word &a, const Word &b);
  Bit equal(const Word &a, const Word &b);

private:
  struct Node {
    unsigned variable;
    Bit low, high;
  };
  Bit makeNode(unsigned variable, Bit low, Bit high);
  Bit exists(const DenseSet<unsigned> &words, Bit a, DenseMap<Bit, Bit> &known);

  /// The two constants come after all variables.
  std::vector<Node> nodes = {{~0U, kFalse, kFalse}, {~0U, kTrue, kTrue}};
  DenseMap<std::tuple<unsigned, Bit, Bit>, Bit> uniqueNodes, choices;
  unsigned numWords = 0;
};

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_BITS_H
