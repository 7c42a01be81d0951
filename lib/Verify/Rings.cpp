//===- Rings.cpp - Starts that later iterations wait for ------------------===//
//
// The claim, for all symbols and all iterations of the loops around a start: if
// the start runs, there are later iterations in which a wait runs with an equal
// key. It is computed as a function of the bits of all those values.
//
//===----------------------------------------------------------------------===//

#include "Checks.h"
#include "Words.h"

#include "smem/Models/KeyedEvents.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

namespace {

/// A diagram that relates a word to a large multiple of it is too large. This
/// may take such a product, if no loop changes it, for any multiple of the
/// factor's power of two.
class RingWords : public Words {
public:
  RingWords(SymbolicTerms &terms, Bits &bits, Block *scope, Shared &shared,
            bool *hasHidden)
      : Words(terms, bits, scope, shared), hasHidden(hasHidden) {}

private:
  Word compute(TermId id) override {
    constexpr int64_t kLargeFactor = 16;
    Term term = terms[id];
    auto isLarge = [&](TermId operand) {
      return operand && terms[operand].kind == Term::Constant &&
             terms[operand].value >= (term.kind == Term::Mul
                                          ? kLargeFactor
                                          : llvm::Log2_64(kLargeFactor));
    };
    if (!hasHidden || (term.kind != Term::Mul && term.kind != Term::Shl) ||
        llvm::count_if(term.operands, isLarge) != 1 || varies(id))
      return Words::compute(id);
    *hasHidden = true;
    Word word = makeUnknown(id);
    std::fill_n(word.begin(), std::min<size_t>(term.zeros, word.size() - 1),
                kFalse);
    // A product of values that are never negative keeps its sign.
    auto isNatural = [&](TermId operand) {
      return evaluate(operand).back() == kFalse;
    };
    if (isNatural(term.operands[0]) && isNatural(term.operands[1]))
      word.back() = kFalse;
    return word;
  }

  /// Null if all products are to be computed.
  bool *hasHidden;
};

class WaitClaim {
public:
  WaitClaim(SymbolicTerms &terms, const WaitSpan &span, bool *hasHidden)
      : terms(terms), span(span), blocks(span.getBlocksAround(span.start.op)),
        atStart(terms, bits, span.last->getBlock(), shared, hasHidden) {}

  bool holds() {
    Bit starts = kTrue;
    for (Block *block : blocks)
      starts = bits.both(starts, enter(atStart, block).value_or(kTrue));
    if (Value predicate = span.start.predicate)
      starts = bits.both(starts, atStart.holds(terms.get(predicate)));
    for (Value index : span.start.indices)
      key.push_back(atStart.evaluate(terms.get(index)));

    Bit isOpen = starts;
    for (const KeyedEvent *wait : span.waits) {
      SmallVector<Block *> theirs = span.getBlocksAround(wait->op);
      size_t common = llvm::mismatch(blocks, theirs).first - blocks.begin();
      for (size_t level = 0; level <= common; ++level)
        if (level == common ? comesLater(wait->op, common)
                            : terms.getLoop(blocks[level]).has_value())
          isOpen = bits.both(
              isOpen, bits.negate(waits(*wait, theirs, level, level < common)));
    }
    return isOpen == kFalse && !bits.isExhausted();
  }

  bool isExhausted() const { return bits.isExhausted(); }

private:
  /// Whether `block` runs. Nothing if that is unknown.
  std::optional<Bit> enter(Words &words, Block *block) {
    if (std::optional<TermId> guard = terms.getGuard(block))
      return words.holds(*guard);
    std::optional<LoopTerms> loop = terms.getLoop(block);
    return loop ? words.enter(*loop) : std::nullopt;
  }

  bool comesLater(Operation *wait, size_t common) const {
    Block *block = common ? blocks[common - 1] : span.last->getBlock();
    return block->findAncestorOpInBlock(*span.start.op)
        ->isBeforeInBlock(block->findAncestorOpInBlock(*wait));
  }

  /// Whether `wait` runs with the key, in the start's own iterations of the
  /// blocks above `level`, and with `isLater` in a later one at that level.
  Bit waits(const KeyedEvent &wait, ArrayRef<Block *> theirs, size_t level,
            bool isLater) {
    RingWords atWait = atStart;
    atWait.loopWords.clear();
    atWait.varyingWords.clear();
    atWait.leave(terms.getDepth(span.last->getBlock()) + level + 1);
    Bit runs = kTrue;
    for (Block *block : theirs.drop_front(level))
      runs = bits.both(runs, enter(atWait, block).value_or(kFalse));
    if (isLater) {
      TermId variable = terms.getLoop(theirs[level])->variable;
      Word started = atStart.evaluate(variable);
      runs = bits.both(runs, bits.less(started, atWait.evaluate(variable)));
    }
    if (wait.predicate)
      runs = bits.both(runs, atWait.holds(terms.get(wait.predicate)));
    for (auto [index, part] : llvm::zip(wait.indices, key))
      runs =
          bits.both(runs, bits.equal(atWait.evaluate(terms.get(index)), part));
    Bit mayFail = bits.exists(atWait.varyingWords, bits.negate(runs));
    return bits.exists(atWait.loopWords, bits.negate(mayFail));
  }

  SymbolicTerms &terms;
  const WaitSpan &span;
  SmallVector<Block *> blocks;
  Bits bits;
  Words::Shared shared;
  RingWords atStart;
  SmallVector<Word, 1> key;
};

} // namespace

void verify::findRingEnds(const Model &model, const Function &function,
                          TranslationOptions &options) {
  KeyedEvents events(model, function.op);
  SymbolicTerms terms(function);
  // How many more diagrams may grow too large.
  int failuresLeft = 3;
  auto waitsForAll = [&](const WaitSpan &span) {
    auto prove = [&](bool *hasHidden) {
      WaitClaim claim(terms, span, hasHidden);
      bool holds = failuresLeft > 0 && claim.holds();
      failuresLeft -= claim.isExhausted();
      return holds;
    };
    bool hasHidden = false;
    return prove(&hasHidden) || (hasHidden && prove(nullptr));
  };
  for (auto [start, queue] : events.getStarts()) {
    std::optional<WaitSpan> span = events.findSpan(start, queue, waitsForAll);
    if (!span)
      continue;
    for (const KeyedEvent *wait : span->waits)
      options.possibleEnds[wait->op].emplace_back(start, queue);
    options.ends[span->last->getNextNode()].emplace_back(start, queue);
  }
}
