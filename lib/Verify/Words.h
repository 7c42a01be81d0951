//===- Words.h - Terms as functions of bits ---------------------*- C++ -*-===//

#ifndef SMEM_LIB_VERIFY_WORDS_H
#define SMEM_LIB_VERIFY_WORDS_H

#include "Bits.h"
#include "Terms.h"

#include <map>

namespace smem::verify {

/// Terms in which each value that only the running kernel knows has a leaf of
/// its own.
class SymbolicTerms : public Terms {
public:
  using Terms::Terms;

  /// For the body of a loop with one variable.
  std::optional<LoopTerms> getLoop(Block *block) {
    SmallVector<LoopTerms, 1> loops = getLoops(block);
    return loops.size() == 1 ? std::optional(loops.front()) : std::nullopt;
  }
  /// Null for any other leaf.
  Value getSymbol(TermId id) const { return symbols.lookup(id); }

private:
  TermId refine(Value value, TermId id) override;

  DenseMap<TermId, Value> symbols;
};

/// The values of terms as one thread sees them, in one iteration of each loop
/// within `scope`. Symbols have 30 bits.
class Words {
public:
  /// What all iterations have in common.
  using Shared = std::map<TermId, Word>;

  Words(SymbolicTerms &terms, Bits &bits, Block *scope, Shared &shared)
      : terms(terms), bits(bits), scope(scope), shared(shared) {}
  Words(const Words &) = default;
  virtual ~Words() = default;

  Word evaluate(TermId id);
  void bind(TermId leaf, Word word) { known[leaf] = std::move(word); }
  Bit holds(TermId id) {
    return bits.negate(bits.equal(evaluate(id), {kFalse}));
  }

  /// Gives the variable of `loop` a new word. Returns whether the loop runs
  /// with that value; nothing if its step is no positive constant.
  std::optional<Bit> enter(const LoopTerms &loop);
  /// Drops all that is known about the blocks from `depth` on.
  void leave(unsigned depth);

  /// The variable words that `enter` has made, and those of the symbols that
  /// may change between iterations.
  DenseSet<unsigned> loopWords, varyingWords;

protected:
  virtual Word compute(TermId id);
  /// The word of a term that cannot be computed.
  virtual Word makeUnknown(TermId id);
  /// Whether that word is not shared.
  virtual bool varies(TermId id);
  /// Whether to take a term for a symbol, though it could be computed from
  /// `a` and the constant `b`.
  virtual bool isTooCostly(Term::Kind kind, const Word &a, int64_t b) const {
    return false;
  }

  SymbolicTerms &terms;
  Bits &bits;

private:
  std::optional<Word> computeBinary(const Term &term, Word a, Word b);
  std::optional<Word> divide(const Term &term, const Word &a, int64_t divisor);
  Bit compare(const Term &term, const Word &a, const Word &b);
  std::optional<Word> computeCounter(Value value);
  /// That of the innermost loop within `scope` that `id` may change in, or 0.
  unsigned getLoopDepth(TermId id);

  Block *scope;
  Shared &shared;
  std::map<TermId, Word> known;
};

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_WORDS_H
