//===- Deadlocks.cpp - Inserted barriers that some threads cannot reach ---===//

#include "Checks.h"

#include "smem/Dialect/Attributes.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

/// A barrier just before an op that synchronises all threads anyway counts as
/// the author's.
static bool isInsertedBarrier(const Function &function, Operation *op) {
  if (function.getEffects(op).sync != Sync::Barrier ||
      !op->hasAttr(kInsertedAttr))
    return false;
  Operation *next = op->getNextNode();
  return !next || !function.getEffects(next).synchronizesInside;
}

namespace {

/// What some path has passed since the author's last barrier.
struct WaitState {
  /// A wait that may block some threads, and an inserted barrier after one.
  Operation *wait = nullptr;
  Operation *barrier = nullptr;
  /// Set if the threads of just this role have been through all those waits.
  std::optional<Role> role;
  /// The same for the threads of a concurrent region.
  Region *group = nullptr;

  unsigned getRank() const { return barrier ? 2 : wait ? 1 : 0; }

  /// Returns whether that has changed anything that matters.
  bool add(const WaitState &other) {
    if (!other.wait)
      return false;
    auto before = std::tuple(getRank(), role, group);
    role = !wait || role == other.role ? other.role : std::nullopt;
    group = !wait || group == other.group ? other.group : nullptr;
    if (other.getRank() > getRank()) {
      wait = other.wait;
      barrier = other.barrier;
    }
    return before != std::tuple(getRank(), role, group);
  }
};

/// What a function does, given an entry state of some rank.
struct Outcome {
  WaitState atReturn;
  /// The end of a faulty path, and the state just before it.
  Operation *signal = nullptr;
  WaitState atSignal;
};

/// What blocks threads.
enum class Blocker {
  /// A wait, until a signal.
  Wait,
  /// A loop that polls, until any write.
  Poll,
  /// The author's use of the block's barrier, which ours would disturb.
  BlockBarrier,
};

/// Searches for a path from a wait that may block some threads, over an
/// inserted barrier, to a signal of other threads. The first may wait for ever
/// for the signal, and the others for them.
class DeadlockSearch {
public:
  /// With `trials`, barriers are assumed before those ops and nowhere else.
  DeadlockSearch(const Context &context, Blocker blocker,
                 const DenseSet<Operation *> *trials)
      : context(context), model(context.module.model), blocker(blocker),
        trials(trials) {}

  /// Has no signal if there is no such path.
  Outcome run() {
    // Callees come first, so no call has to be followed.
    for (ArrayRef<Function *> component : context.module.components)
      for (const Function *function : component)
        for (unsigned rank = 0; rank < 3; ++rank)
          if (function->isCalled || rank == isWaitedFor(*function))
            summarize(*function, rank);
    for (const Function &function : context.module.functions) {
      Outcome outcome = outcomes[{&function, isWaitedFor(function)}];
      if (outcome.signal)
        return outcome;
      if (isWaitedFor(function) && outcome.atReturn.barrier)
        return {{}, function.op, outcome.atReturn};
    }
    return {};
  }

private:
  /// Unknown callers may block some threads, and signal after the return.
  bool isWaitedFor(const Function &function) const {
    return blocker == Blocker::Wait && function.isRoot &&
           model.hasUnknownCallers(function.op);
  }

  bool passTogether(const Function &function, Operation *op,
                    Block *uniformBlock) const {
    return !context.divergence.isDivergent(uniformBlock) &&
           model.releasesTogether(
               op, function.getEffects(op).sync, [&](Value value) {
                 return context.divergence.isUniformIn(function, value);
               });
  }

  /// Whether `op` blocks some threads while others of its own scope go on or,
  /// with `beyondGroup`, others of the block.
  bool blocksThreads(const Function &function, Operation *op,
                     std::optional<Channel> channel, bool beyondGroup) const {
    const OpEffects &own = function.getEffects(op);
    if (blocker == Blocker::Poll)
      return own.polls && context.divergence.isDivergent(op->getBlock());
    bool applies = blocker == Blocker::BlockBarrier
                       ? own.usesBlockBarrier && isSignal(own.sync)
                       : isWait(own.sync) &&
                             (!channel || model.getChannel(op) == *channel);
    return applies && (beyondGroup || !isWait(own.sync) ||
                       !passTogether(function, op, op->getBlock()));
  }

  /// In a callee's outcome, the callee itself stands for the caller's ops.
  static WaitState resolve(WaitState inner, const WaitState &outer,
                           const Function &callee) {
    if (inner.wait == callee.op) {
      inner.wait = outer.wait;
      inner.role = outer.role;
      inner.group = outer.group;
    } else {
      inner.role.reset();
      inner.group = nullptr;
    }
    if (inner.barrier == callee.op)
      inner.barrier = outer.barrier;
    return inner;
  }

  /// Whether the threads that run `op` have all been through the waits.
  bool hasPassed(const Function &function, Operation *op,
                 const WaitState &state) const {
    return (state.role && state.role == model.getRole(op)) ||
           (state.group &&
            state.group == function.blocks.lookup(op->getBlock()).group);
  }

  /// The state just after `op`, which blocks threads.
  WaitState getStateAfter(const Function &function, Operation *op) const {
    WaitState state{op};
    if (blocker != Blocker::Wait)
      return state;
    if (passTogether(function, op, op->getBlock()))
      state.group = function.blocks.lookup(op->getBlock()).group;
    else if (std::optional<Role> role = model.getRole(op);
             role && passTogether(function, op, op->getParentOp()->getBlock()))
      state.role = role;
    return state;
  }

  void transferCall(const Function &function, Operation *op,
                    const Function &callee, WaitState &state,
                    Outcome &outcome) {
    auto found = outcomes.find({&callee, state.getRank()});
    if (found == outcomes.end())
      return;
    Outcome inner = found->second;
    if (inner.signal &&
        !(hasPassed(function, op, state) && inner.atSignal.wait == callee.op))
      outcome = {outcome.atReturn, inner.signal,
                 resolve(inner.atSignal, state, callee)};
    state = resolve(inner.atReturn, state, callee);
  }

  /// With a `channel`, only its waits count, and the signals that can end them.
  void transfer(const Function &function, Operation *op,
                std::optional<Channel> channel, WaitState &state,
                Outcome &outcome) {
    const OpEffects &own = function.getEffects(op);
    bool isInserted = isInsertedBarrier(function, op);
    if (state.wait && (trials ? trials->contains(op) : isInserted)) {
      state.barrier = op;
      if (blocker != Blocker::Wait)
        outcome = {outcome.atReturn, op, state};
    }
    if (const Function *callee = context.module.getCallee(op)) {
      transferCall(function, op, *callee, state, outcome);
    } else if (own.synchronizesInside ||
               (own.sync == Sync::Barrier && !isInserted) ||
               (blocker == Blocker::BlockBarrier && own.usesBlockBarrier &&
                isWait(own.sync) &&
                passTogether(function, op, op->getBlock()))) {
      state = {};
    } else if (blocker == Blocker::Wait && isSignal(own.sync) &&
               state.barrier && !hasPassed(function, op, state)) {
      Channel signalled = model.getChannel(op);
      if (!channel || !*channel || !signalled || signalled == *channel)
        outcome = {outcome.atReturn, op, state};
    }
    if (blocksThreads(function, op, channel, /*beyondGroup=*/false))
      state.add(getStateAfter(function, op));
  }

  /// Channels are only told apart if there seems to be a fault.
  void summarize(const Function &function, unsigned rank) {
    Outcome outcome = follow(function, rank, std::nullopt);
    if (outcome.signal && blocker == Blocker::Wait) {
      llvm::SetVector<Channel> channels;
      channels.insert(nullptr);
      for (const Function::Node &node : function.nodes)
        for (Operation *op : node.ops)
          if (isWait(function.getEffects(op).sync))
            channels.insert(model.getChannel(op));
      for (Channel channel : channels) {
        Outcome found = follow(function, rank, channel);
        outcome = {outcome.atReturn, found.signal, found.atSignal};
        if (found.signal)
          break;
      }
    }
    outcomes[{&function, rank}] = outcome;
  }

  Outcome follow(const Function &function, unsigned rank,
                 std::optional<Channel> channel) {
    Outcome outcome;
    std::vector<WaitState> entries(function.nodes.size());
    entries[0] = {rank > 0 ? function.op : nullptr,
                  rank > 1 ? function.op : nullptr};
    // The groups of a concurrent op leave it one by one.
    for (auto [node, entry] : llvm::zip(function.nodes, entries))
      if (model.isConcurrent(node.resumes))
        node.resumes->walk([&, &state = entry](Operation *op) {
          if (blocksThreads(function, op, channel, /*beyondGroup=*/true))
            state.add(getStateAfter(function, op));
        });
    for (bool hasChanged = true; std::exchange(hasChanged, false);) {
      for (unsigned index : function.order) {
        const Function::Node &node = function.nodes[index];
        WaitState state = entries[index];
        for (Operation *op : node.ops)
          transfer(function, op, channel, state, outcome);
        if (node.edges.empty())
          outcome.atReturn.add(state);
        for (unsigned edge : node.edges)
          hasChanged |= entries[function.edges[edge].target].add(state);
      }
    }
    return outcome;
  }

  const Context &context;
  Model &model;
  Blocker blocker;
  const DenseSet<Operation *> *trials;
  DenseMap<std::pair<const Function *, unsigned>, Outcome> outcomes;
};

} // namespace

/// The kinds of blocker that the module may have.
static std::set<Blocker> getBlockers(const Module &module) {
  std::set<Blocker> blockers;
  for (const Function &function : module.functions) {
    if (!module.model.hasThreads(function.op))
      continue;
    if (function.isRoot && module.model.hasUnknownCallers(function.op))
      blockers.insert(Blocker::Wait);
    for (const OpEffects &effects : llvm::make_second_range(function.effects)) {
      if (isWait(effects.sync))
        blockers.insert(Blocker::Wait);
      if (effects.polls)
        blockers.insert(Blocker::Poll);
      if (effects.usesBlockBarrier)
        blockers.insert(Blocker::BlockBarrier);
    }
  }
  return blockers;
}

LogicalResult verify::checkWaits(const Context &context) {
  for (Blocker blocker : getBlockers(context.module)) {
    Outcome found = DeadlockSearch(context, blocker, nullptr).run();
    if (!found.signal)
      continue;
    Operation *wait = found.atSignal.wait;
    InFlightDiagnostic error = emitError(found.atSignal.barrier->getLoc());
    if (blocker == Blocker::BlockBarrier) {
      error << "this inserted barrier is the block's, which some threads may "
               "still be using";
      error.attachNote(wait->getLoc()) << "they use it here";
    } else if (context.module.model.isFunction(wait)) {
      error << "some threads may never reach this inserted barrier, since "
               "callers outside the module may run the function without them";
      error.attachNote(wait->getLoc())
          << "if this is a kernel, mark it 'gpu.kernel'";
    } else {
      error << "some threads may never reach this inserted barrier, since they "
               "wait for others that are held at it";
      error.attachNote(wait->getLoc()) << "they wait here";
      if (blocker == Blocker::Wait)
        error.attachNote(found.signal->getLoc()) << "for this op";
    }
    return error;
  }
  return success();
}

DenseSet<Operation *>
verify::findOpsWithWaitingThreads(const Context &context,
                                  const Function &function,
                                  const DenseSet<Operation *> &ops) {
  // Ops with no synchronisation between them have the same answer.
  DenseMap<Operation *, SmallVector<Operation *, 1>> runs;
  for (const Function::Node &node : function.nodes) {
    Operation *first = nullptr;
    for (Operation *op : node.ops) {
      const OpEffects &effects = function.getEffects(op);
      if (ops.contains(op))
        runs[first = first ? first : op].push_back(op);
      if (effects.sync != Sync::None || effects.synchronizesInside ||
          effects.polls || context.module.getCallee(op))
        first = nullptr;
    }
  }
  DenseSet<Operation *> trials(llvm::from_range, llvm::make_first_range(runs));
  DenseSet<Operation *> found;
  for (Blocker kind : getBlockers(context.module)) {
    while (Operation *first =
               DeadlockSearch(context, kind, &trials).run().atSignal.barrier) {
      trials.erase(first);
      found.insert_range(runs[first]);
    }
  }
  return found;
}

LogicalResult verify::checkInsertedBarriers(const Context &context,
                                            const Function &function) {
  for (unsigned index : function.order) {
    const Function::Node &node = function.nodes[index];
    if (!context.divergence.isDivergent(node.block))
      continue;
    for (Operation *op : node.ops)
      if (isInsertedBarrier(function, op))
        return emitError(op->getLoc(),
                         "some threads may never reach this inserted barrier");
  }
  return success();
}
