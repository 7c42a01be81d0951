//===- Rings.cpp - Where a pipeline has waited for all its slots ----------===//

#include "Rings.h"

#include "Limits.h"

#include <numeric>

using namespace mlir;
using namespace smem;

namespace {

/// An event, with the loops and branches of the span that lie around it.
struct NestedEvent {
  Operation *op;
  SmallVector<Block *> blocks;
  SmallVector<Indices::Entry> entries;
  SmallVector<Index, 1> key;
  Index predicate = 1;

  /// The level of the outermost block that may be a loop's body.
  size_t getLoopLevel() const {
    return llvm::find_if(entries,
                         [](const Indices::Entry &entry) {
                           return getIteration(entry) ||
                                  !entry.condition.isKnown;
                         }) -
           entries.begin();
  }
  Block *getLoop() const {
    return getLoopLevel() < blocks.size() ? blocks[getLoopLevel()] : nullptr;
  }
};

class RingProof {
public:
  RingProof(SymbolicIndices &indices, const WaitSpan &span)
      : indices(indices), algebra(indices.getAlgebra()), span(span),
        start(read(span.start)) {
    for (const KeyedEvent *event : span.waits) {
      NestedEvent wait = read(*event);
      if (hasKnownKey(wait) && wait.predicate.isKnown &&
          llvm::all_of(wait.entries, [](const Indices::Entry &entry) {
            return entry.condition.isKnown;
          }))
        waits.push_back(std::move(wait));
    }
  }

  bool run() {
    if (!hasKnownKey(start))
      return false;
    addPeriod(start);
    for (const NestedEvent &wait : waits)
      addPeriod(wait);
    // A short loop, such as a prologue, gets a case for each iteration.
    int64_t count = start.getLoop() ? getExtent(start.getLoopLevel()) : 1;
    int64_t modulus = count <= kMaxSlots ? count : period;
    return llvm::all_of(llvm::seq(modulus), [&](int64_t remainder) {
      return cases.holdsAlways(
          [&] { return isWaitedFor(count, modulus, remainder); });
    });
  }

private:
  NestedEvent read(const KeyedEvent &event) {
    NestedEvent nested{event.op, span.getBlocksAround(event.op)};
    for (Block *block : nested.blocks)
      nested.entries.push_back(indices.getEntry(block));
    for (Value index : event.indices)
      nested.key.push_back(indices.get(index));
    if (event.predicate)
      nested.predicate = indices.get(event.predicate);
    return nested;
  }

  static bool hasKnownKey(const NestedEvent &event) {
    return llvm::all_of(event.key, std::mem_fn(&Index::isKnown));
  }

  /// Any period is sound. A multiple of the divisors makes keys constant.
  void addPeriod(const NestedEvent &event) {
    SmallVector<const Index *> parts(llvm::make_pointer_range(event.key));
    for (unsigned number : algebra.getSupport(parts)) {
      const IndexAlgebra::Atom &atom = algebra.getAtom(number);
      if (atom.kind == IndexAlgebra::Kind::FloorDiv &&
          std::lcm(period, atom.rhs.constant) <= kMaxSlots)
        period = std::lcm(period, atom.rhs.constant);
    }
  }

  int64_t getExtent(size_t level) const {
    std::optional<unsigned> iteration = getIteration(start.entries[level]);
    return iteration ? algebra.getAtom(*iteration).high + 1 : 1;
  }

  /// Whether `event` happens if the loop at each level is in the iteration that
  /// `choose` gives. Where that is unknown, it may happen.
  bool happens(const NestedEvent &event, IndexEvaluator &evaluator,
               function_ref<Linear(size_t)> choose) {
    for (auto [level, entry] : llvm::enumerate(event.entries)) {
      if (getIteration(entry)) {
        Linear iteration = choose(level);
        if (cases.isNegative(
                Linear(algebra.getAtom(*getIteration(entry)).high) - iteration))
          return false;
        evaluator.bind(*getIteration(entry), iteration);
      }
      if (entry.condition.isKnown && !evaluator.holds(entry.condition))
        return false;
    }
    return !event.predicate.isKnown || evaluator.holds(event.predicate);
  }

  /// Whether `wait` comes after the start, and no loop but `loop` has both.
  bool followsWithin(const NestedEvent &wait, Block *loop) const {
    size_t level = 0;
    for (; level < std::min(start.blocks.size(), wait.blocks.size()) &&
           start.blocks[level] == wait.blocks[level];
         ++level)
      if (getIteration(wait.entries[level]) && wait.blocks[level] != loop)
        return false;
    Block *common = level ? wait.blocks[level - 1] : span.last->getBlock();
    return common->findAncestorOpInBlock(*start.op)->isBeforeInBlock(
        common->findAncestorOpInBlock(*wait.op));
  }

  bool isWaitedFor(int64_t count, int64_t modulus, int64_t remainder) {
    IndexEvaluator::Shared shared;
    const IndexEvaluator fresh(indices, cases, span.last->getBlock(), shared);
    IndexEvaluator atStart = fresh;
    Linear iteration =
        cases.makeVariable(0, (count - 1) / modulus) * modulus + remainder;
    if (!happens(start, atStart, [&](size_t level) {
          return level == start.getLoopLevel()
                     ? iteration
                     : cases.makeVariable(0, getExtent(level) - 1);
        }))
      return true;
    SmallVector<Linear, 1> key;
    for (const Index &part : start.key)
      key.push_back(atStart.evaluate(part));

    // The inner loops of a wait are taken in their first iteration.
    auto matches = [&](const NestedEvent &wait, IndexEvaluator atWait,
                       const Linear &outer) {
      return happens(wait, atWait,
                     [&](size_t level) {
                       return level == wait.getLoopLevel() ? outer : 0;
                     }) &&
             llvm::all_of(llvm::zip(wait.key, key), [&](auto parts) {
               auto &[theirs, ours] = parts;
               return cases.isZero(atWait.evaluate(theirs) - ours);
             });
    };
    int64_t reach = period == 1 ? kMaxSlots : period;
    return llvm::any_of(waits, [&](const NestedEvent &wait) {
      Block *loop = wait.getLoop();
      if (!loop || loop != start.getLoop())
        return followsWithin(wait, nullptr) &&
               llvm::any_of(llvm::seq(loop ? reach : 1), [&](int64_t first) {
                 return matches(wait, fresh, first);
               });
      return (followsWithin(wait, loop) && matches(wait, atStart, iteration)) ||
             llvm::any_of(llvm::seq(reach), [&](int64_t skipped) {
               return matches(wait, fresh, iteration + skipped + 1);
             });
    });
  }

  SymbolicIndices &indices;
  IndexAlgebra &algebra;
  const WaitSpan &span;
  NestedEvent start;
  SmallVector<NestedEvent, 1> waits;
  int64_t period = 1;
  CaseSplitter cases;
};

} // namespace

Operation *Rings::findEnd(Operation *start, StringRef queue) {
  auto [entry, isNew] = ends.try_emplace({start, queue});
  auto waitsForAll = [&](const WaitSpan &span) {
    return RingProof(indices, span).run();
  };
  if (isNew)
    if (std::optional<WaitSpan> span =
            events.findSpan(start, queue, waitsForAll))
      entry->second = span->last;
  return entry->second;
}
