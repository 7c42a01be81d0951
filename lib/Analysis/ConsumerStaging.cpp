//===- ConsumerStaging.cpp - A result in its inputs -----------------------===//

#include "Limits.h"
#include "Steps.h"
#include "SymbolicIndices.h"
#include "smem/Models/Drains.h"
#include "smem/Models/Handoffs.h"

using namespace mlir;
using namespace smem;

/// Whether both sides use mbarrier `first` + i mod `slots` in iteration i, for
/// some constant `first`, and the wait is for parity (i / `slots`) mod 2.
static bool takesTurns(SymbolicIndices &indices, const Handoff &handoff,
                       int64_t slots) {
  Index parity = indices.get(handoff.parity);
  CaseSplitter cases;
  std::optional<int64_t> first;
  auto holds = [&](const Handoff::Side &side, int64_t remainder) {
    Index index = indices.get(side.index);
    IndexEvaluator::Shared shared;
    IndexEvaluator evaluator(indices, cases, side.arm, shared);
    if (side.loop) {
      Indices::Entry entry = indices.getEntry(side.loop);
      if (!getIteration(entry) || !entry.condition.isKnown)
        return false;
      int64_t last = indices.getAlgebra().getAtom(*getIteration(entry)).high;
      if (remainder > last)
        return true;
      Linear rounds = cases.makeVariable(0, (last - remainder) / (2 * slots));
      evaluator.bind(*getIteration(entry), rounds * (2 * slots) + remainder);
      if (!evaluator.holds(entry.condition))
        return true;
    }
    Linear base = evaluator.evaluate(index) - remainder % slots;
    first = first ? first : base.getConstant();
    return first && cases.isZero(base - *first) &&
           (&side == &handoff.arrival ||
            evaluator.holds(parity) == (remainder >= slots));
  };
  for (int64_t remainder : llvm::seq(handoff.wait.loop ? 2 * slots : 1))
    for (const Handoff::Side *side : {&handoff.arrival, &handoff.wait})
      if (!cases.holdsAlways([&] { return holds(*side, remainder); }))
        return false;
  return first && llvm::none_of(handoff.otherIndices, [&](int64_t other) {
           return other >= *first && other < *first + slots;
         });
}

static bool seesAllArrivals(const FunctionAnalysis &analysis,
                            const Handoff &handoff) {
  SymbolicIndices indices;
  return handoff.holdsIf(analysis.model,
                         [&](Value value) {
                           return analysis.uniformity.isUniform(value);
                         }) &&
         llvm::any_of(llvm::seq_inclusive<int64_t>(1, kMaxSlots),
                      [&](int64_t slots) {
                        return takesTurns(indices, handoff, slots);
                      });
}

namespace {

/// Where the accesses to one buffer lie.
struct Usage {
  bool mayBeInput = true;
  bool mayBeOutput = true;
  /// The first and the last of the consumer's ops.
  Operation *first = nullptr;
  Operation *last = nullptr;
  /// Those of its asynchronous accesses.
  llvm::SmallSetVector<StringRef, 1> queues;
};

class StagingFinder {
public:
  StagingFinder(const FunctionAnalysis &analysis, const Handoff &handoff)
      : analysis(analysis), graph(analysis.graph), uses(analysis.uses),
        handoff(handoff), usages(uses.buffers.size()) {
    for (const Access &access : uses.accesses)
      if (access.kind != Access::Kind::End)
        for (unsigned buffer : uses.getBuffers(access.alias))
          add(access, usages[buffer]);
    for (auto [buffer, usage] : llvm::zip(uses.buffers, usages))
      if (!buffer.isLocal || buffer.escapes || buffer.isExposed)
        usage.mayBeInput = usage.mayBeOutput = false;
  }

  /// The largest output decides where the consumer synchronises.
  std::optional<ConsumerStaging> run() const {
    Operation *waits = handoff.getConsumerOp(handoff.wait.op);
    ConsumerStaging staging{nullptr};
    int64_t largest = 0;
    for (auto [buffer, usage] : llvm::zip(uses.buffers, usages)) {
      if (usage.mayBeOutput && usage.first &&
          waits->isBeforeInBlock(usage.first) && buffer.site->size > largest) {
        largest = buffer.site->size;
        staging.first = usage.first;
      }
    }
    if (!staging.first)
      return std::nullopt;

    // A barrier of the author's will do if the inputs are finished there.
    Operation *barrier = staging.first;
    while (barrier != waits &&
           !handoff.isConsumerBarrier(analysis.model, barrier))
      barrier = barrier->getPrevNode();
    staging.needsBarrier = barrier == waits;
    for (auto [index, usage] : llvm::enumerate(usages)) {
      if (usage.mayBeOutput && usage.first &&
          !usage.first->isBeforeInBlock(staging.first))
        staging.outputs.push_back(index);
      if (!usage.mayBeInput ||
          (usage.last && !usage.last->isBeforeInBlock(staging.first)))
        continue;
      if (isInFlight(index, staging.first)) {
        if (!llvm::all_of(usage.queues, canDrain))
          continue;
        staging.queues.set_union(usage.queues);
      }
      staging.inputs.push_back(index);
      staging.needsBarrier =
          staging.needsBarrier || !staging.queues.empty() ||
          (usage.last && barrier->isBeforeInBlock(usage.last)) ||
          isInFlight(index, barrier);
    }
    if (handoff.numConsumers != 0) {
      staging.namedBarrier = handoff.freeBarrier;
      staging.numThreads = handoff.numConsumers;
    }
    return staging.inputs.empty() ? std::nullopt : std::optional(staging);
  }

private:
  void add(const Access &access, Usage &usage) const {
    const Node &node = graph[access.node];
    bool isAsync = access.kind == Access::Kind::Start;
    Operation *op = handoff.getConsumerOp(node.op);
    // The copy engine would need a fence first.
    usage.mayBeOutput &= (op || handoff.followsRejoin(node.op)) &&
                         !(access.asyncProxy && access.writes);
    // This keeps what the two sides have in flight in different bundles.
    usage.mayBeInput &=
        op ? !(isAsync && access.writes) : handoff.covers(node.op, isAsync);
    if (!op)
      return;
    if (!usage.first || op->isBeforeInBlock(usage.first))
      usage.first = op;
    if (!usage.last || usage.last->isBeforeInBlock(op))
      usage.last = op;
    for (const AsyncEvent &event : node.facts->async)
      if (isAsync && event.buffer)
        usage.queues.insert(event.queue);
  }

  /// Whether an access of the consumer's may be in flight when it reaches `op`.
  bool isInFlight(unsigned buffer, Operation *op) const {
    unsigned node = graph.getSpan(op).first;
    return llvm::any_of(uses.inFlight, [&](const InFlight &pending) {
      return pending.node == node &&
             handoff.getConsumerOp(graph[pending.start].op) &&
             llvm::is_contained(uses.getBuffers(pending.alias), buffer);
    });
  }

  const FunctionAnalysis &analysis;
  const FlowGraph &graph;
  const BufferUses &uses;
  const Handoff &handoff;
  std::vector<Usage> usages;
};

} // namespace

SmallVector<ConsumerStaging, 0>
smem::findStagings(const FunctionAnalysis &analysis) {
  SmallVector<ConsumerStaging, 0> stagings;
  for (const Handoff &handoff :
       findHandoffs(analysis.model, analysis.function.op))
    if (std::optional<ConsumerStaging> staging =
            StagingFinder(analysis, handoff).run();
        staging && seesAllArrivals(analysis, handoff))
      stagings.push_back(std::move(*staging));
  return stagings;
}
