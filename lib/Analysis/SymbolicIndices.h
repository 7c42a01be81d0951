//===- SymbolicIndices.h - Indices of values known at run time --*- C++ -*-===//
//
// `Indices` gives up on a value that only the running kernel knows. Here such a
// value is a variable, a *symbol*, so that claims can be proven for whatever it
// is. Everything is as one thread sees it, so a thread id is a symbol too.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_ANALYSIS_SYMBOLICINDICES_H
#define SMEM_LIB_ANALYSIS_SYMBOLICINDICES_H

#include "CaseSplitter.h"
#include "smem/Models/Counters.h"
#include "smem/Models/Indices.h"

namespace smem {

/// The atom that counts the iterations of a loop with one variable.
inline std::optional<unsigned> getIteration(const Indices::Entry &entry) {
  return entry.iterations.size() == 1 ? std::optional(entry.iterations.front())
                                      : std::nullopt;
}

class SymbolicIndices : public Indices {
public:
  SymbolicIndices() : Indices(/*hasThreads=*/false, std::nullopt) {}

  /// The value for which a variable stands, if it is a symbol that may change
  /// while the kernel runs.
  Value getSymbol(unsigned atom) const { return symbols.lookup(atom); }

protected:
  /// For claims about several threads, whose ids are then those of `Indices`.
  SymbolicIndices(BlockSize blockSize, std::optional<int64_t> warpSize)
      : Indices(/*hasThreads=*/true, blockSize, warpSize) {}

  bool readsEmptyLoops() const override { return true; }
  Index refine(Value value, Index index) override;
  Index makeSymbol(Value value, int64_t low, int64_t high);
  Index makeSymbol(Value value);

private:
  Index readCounter(Value value, Counter counter);
  Index readEitherSign(Operation *op);
  Index lessUnsigned(const Index &a, const Index &b);

  DenseMap<unsigned, Value> symbols;
  std::array<Index, 3> threadIdSymbols;
};

/// The values of indices in one case of a claim, and in one iteration of each
/// loop within `scope`.
class IndexEvaluator {
public:
  /// What all iterations have in common.
  struct Shared {
    std::map<unsigned, Linear> symbols;
    std::map<std::tuple<IndexAlgebra::Kind, Linear, Linear>, Linear> nonlinear;
  };

  IndexEvaluator(SymbolicIndices &indices, CaseSplitter &cases, Block *scope,
                 Shared &shared)
      : indices(indices), cases(cases), scope(scope), shared(shared) {}

  void bind(unsigned atom, const Linear &value) { atoms[atom] = value; }
  /// Gives a variable any value, whatever other evaluators have for it.
  void vary(unsigned atom) {
    bind(atom, makeVariable(indices.getAlgebra().getAtom(atom)));
  }
  /// `index` must be known.
  Linear evaluate(const Index &index);
  bool holds(const Index &condition) {
    return !cases.isNegative(evaluate(condition) - 1);
  }

private:
  Linear evaluateAtom(unsigned number);
  Linear evaluateVariable(unsigned number);
  Linear makeVariable(const IndexAlgebra::Atom &atom);

  SymbolicIndices &indices;
  CaseSplitter &cases;
  Block *scope;
  Shared &shared;
  std::map<unsigned, Linear> atoms;
};

} // namespace smem

#endif // SMEM_LIB_ANALYSIS_SYMBOLICINDICES_H
