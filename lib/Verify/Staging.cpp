//===- Staging.cpp - Outputs in the bytes of a consumer's inputs ----------===//

#include "Checks.h"
#include "Words.h"

#include "smem/Models/Handoffs.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

/// Whether the waits alternate between the parities on each mbarrier, from 0,
/// and come as often as the arrivals there.
static bool waitsForEachPhase(const Context &context, const Function &function,
                              const Handoff &handoff) {
  constexpr int64_t kMaxSlots = 16;
  if (!handoff.holdsIf(context.module.model, [&](Value value) {
        return context.divergence.isUniformIn(function, value);
      }))
    return false;
  SymbolicTerms terms(function);
  Bits bits;
  Words::Shared shared;
  Words words(terms, bits, &function.op->getRegion(0).front(), shared);
  Bit runs = kTrue;
  Word iteration = {kFalse};
  if (handoff.wait.loop) {
    LoopTerms loop = *terms.getLoop(handoff.wait.loop);
    LoopTerms other = *terms.getLoop(handoff.arrival.loop);
    std::optional<Bit> entered = words.enter(loop);
    if (!entered)
      return false;
    runs = *entered;
    Word variable = words.evaluate(loop.variable);
    // The two loops have the same bounds and step.
    words.bind(other.variable, variable);
    iteration = bits.divide(bits.subtract(variable, words.evaluate(loop.lower)),
                            terms[loop.step].value)
                    .first;
  }
  auto isAlways = [&](Bit claim) {
    return bits.both(runs, bits.negate(claim)) == kFalse && !bits.isExhausted();
  };
  Word index = words.evaluate(terms.get(handoff.wait.index));
  Bit parity = words.holds(terms.get(handoff.parity));
  auto isUnused = [&](int64_t other) {
    return isAlways(bits.negate(bits.equal(index, Bits::makeConstant(other))));
  };
  if (!isAlways(bits.equal(index,
                           words.evaluate(terms.get(handoff.arrival.index)))) ||
      !llvm::all_of(handoff.otherIndices, isUnused))
    return false;
  return llvm::any_of(
      llvm::seq_inclusive<int64_t>(1, kMaxSlots), [&](int64_t slots) {
        auto [round, slot] = bits.divide(iteration, slots);
        // Each bit of the first mbarrier's index is constant.
        auto isConstant = [&](Bit bit) {
          return isAlways(bit) || isAlways(bits.negate(bit));
        };
        return isAlways(bits.negate(bits.differ(parity, round.front()))) &&
               llvm::all_of(bits.subtract(index, slot), isConstant);
      });
}

/// By buffer, the steps that use it. Other blocks may use one at any time, and
/// then it has none.
static std::vector<SmallVector<const Step *>> getUses(const Program &program) {
  std::vector<SmallVector<const Step *>> uses(program.buffers.size());
  for (const Program::Node &node : program.nodes)
    for (const Step &step : node.steps)
      if (step.kind == Step::Use || step.kind == Step::Start)
        for (Key buffer : program.getBuffers(program.getAlias(step)))
          uses[buffer].push_back(&step);
  for (unsigned access : program.exposures)
    for (Key buffer : program.getBuffers(program.accesses[access].alias))
      uses[buffer].clear();
  return uses;
}

/// The last barrier of the consumer that follows its waits and precedes all of
/// `uses`. Null if there is none.
static Operation *findBarrierBefore(Model &model, const Program &program,
                                    const Handoff &handoff,
                                    ArrayRef<const Step *> uses) {
  Operation *first = handoff.wait.arm->getTerminator();
  for (const Step *step : uses) {
    const Access &access = program.accesses[step->access];
    Operation *op = handoff.getConsumerOp(access.op);
    if ((!op && !handoff.followsRejoin(access.op)) ||
        (access.byProxy && access.writes))
      return nullptr;
    if (op && op->isBeforeInBlock(first))
      first = op;
  }
  Operation *waits = handoff.getConsumerOp(handoff.wait.op);
  for (Operation *op = first; waits->isBeforeInBlock(op);)
    if (op = op->getPrevNode(); handoff.isConsumerBarrier(model, op))
      return op;
  return nullptr;
}

void verify::findStagings(const Context &context, const Program &program,
                          TranslationOptions &options) {
  Model &model = context.module.model;
  for (const Handoff &handoff : findHandoffs(model, program.function.op)) {
    if (!waitsForEachPhase(context, program.function, handoff))
      continue;
    std::vector<SmallVector<const Step *>> uses = getUses(program);
    for (auto [output, later] : llvm::enumerate(uses)) {
      Operation *barrier =
          later.empty() ? nullptr
                        : findBarrierBefore(model, program, handoff, later);
      auto isOver = [&](const Step *step) {
        Operation *user = program.accesses[step->access].op;
        if (Operation *op = handoff.getConsumerOp(user))
          return op->isBeforeInBlock(barrier);
        // A load has a use as well as its start.
        return llvm::is_contained(handoff.loads, user) ||
               handoff.covers(user, step->kind == Step::Start &&
                                        step->queue != kAroundRegions);
      };
      for (auto [input, earlier] : llvm::enumerate(uses))
        if (barrier && !earlier.empty() &&
            !program.buffers[input]
                 .bytes.intersect(program.buffers[output].bytes)
                 .isEmpty() &&
            llvm::all_of(earlier, isOver))
          options.stagings[barrier].emplace_back(input, output);
    }
  }
}
