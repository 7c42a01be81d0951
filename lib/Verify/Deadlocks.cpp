//===- Deadlocks.cpp - Inserted barriers that some threads cannot reach ---===//

#include "Checks.h"

#include "smem/Dialect/Attributes.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

/// One just before an op in which all threads meet is as good as the author's.
static bool isInsertedBarrier(const Function &function, Operation *op) {
  if (function.getEffects(op).sync != Sync::Barrier ||
      !op->hasAttr(kInsertedAttr))
    return false;
  Operation *next = op->getNextNode();
  return !next || !function.getEffects(next).meetsInside;
}

namespace {

/// What some path has met since the author's last barrier.
struct Past {
  /// A wait in divergent code, and an inserted barrier after one.
  Operation *wait = nullptr;
  Operation *barrier = nullptr;
  /// Set if the threads of just this role have been through all those waits.
  std::optional<Role> role;

  unsigned getRank() const { return barrier ? 2 : wait ? 1 : 0; }

  /// Returns whether that has changed anything that matters.
  bool add(const Past &other) {
    if (!other.wait)
      return false;
    auto before = std::pair(getRank(), role);
    role = !wait || role == other.role ? other.role : std::nullopt;
    if (other.getRank() > getRank()) {
      wait = other.wait;
      barrier = other.barrier;
    }
    return before != std::pair(getRank(), role);
  }
};

/// Searches for a path from a wait that only some threads run, over an inserted
/// barrier, to a signal of other threads. The first may wait for ever for the
/// signal, and the others for them.
class DeadlockSearch {
public:
  explicit DeadlockSearch(const Context &context)
      : context(context), model(context.module.model) {}

  LogicalResult run() {
    // Callees come first, so no call has to be followed.
    for (ArrayRef<Function *> component : context.module.components)
      for (const Function *function : component)
        for (unsigned rank = 0; rank < (function->isCalled ? 3 : 1); ++rank)
          summarize(*function, rank);
    for (const Function &function : context.module.functions)
      if (const Effect &effect = effects[{&function, 0}]; effect.signal)
        return report(effect);
    return success();
  }

private:
  /// What a function does, given a past of some rank.
  struct Effect {
    Past atReturn;
    /// The end of a faulty path, and what lies behind it.
    Operation *signal = nullptr;
    Past atSignal;
  };

  static LogicalResult report(const Effect &effect) {
    InFlightDiagnostic error = emitError(effect.atSignal.barrier->getLoc());
    error << "some threads may never reach this inserted barrier, since they "
             "wait for others that are held at it";
    error.attachNote(effect.atSignal.wait->getLoc()) << "they wait here";
    error.attachNote(effect.signal->getLoc()) << "for this op";
    return error;
  }

  /// In a callee's effect, the callee itself stands for the caller's ops.
  static Past resolve(Past inner, const Past &outer, const Function &callee) {
    if (inner.wait == callee.op) {
      inner.wait = outer.wait;
      inner.role = outer.role;
    } else {
      inner.role.reset();
    }
    if (inner.barrier == callee.op)
      inner.barrier = outer.barrier;
    return inner;
  }

  /// With a `channel`, only its waits count, and the signals that can end them.
  void pass(const Function &function, Operation *op,
            std::optional<Value> channel, Past &past, Effect &effect) {
    bool isOwnRole = past.role && past.role == model.getRole(op);
    if (const Function *callee = context.module.getCallee(op)) {
      auto found = effects.find({callee, past.getRank()});
      if (found == effects.end())
        return;
      Effect inner = found->second;
      if (inner.signal && !(isOwnRole && inner.atSignal.wait == callee->op))
        effect = {effect.atReturn, inner.signal,
                  resolve(inner.atSignal, past, *callee)};
      past = resolve(inner.atReturn, past, *callee);
      return;
    }
    Sync sync = function.getEffects(op).sync;
    if (isInsertedBarrier(function, op))
      past.barrier = past.wait ? op : nullptr;
    else if (sync == Sync::Barrier)
      past = {};
    if (!isSignal(sync) && !isWait(sync))
      return;
    Value own = model.getChannel(op);
    bool isOnChannel = !channel || own == *channel;
    if (isSignal(sync) && past.barrier && !isOwnRole &&
        (isOnChannel || !own || !*channel))
      effect = {effect.atReturn, op, past};
    if (isWait(sync) && isOnChannel &&
        context.divergence.getStretch(op->getBlock())) {
      bool isPartOfRole =
          context.divergence.getStretch(op->getParentOp()->getBlock());
      past.add({op, nullptr, isPartOfRole ? std::nullopt : model.getRole(op)});
    }
  }

  /// Channels are only told apart if there seems to be a fault.
  void summarize(const Function &function, unsigned rank) {
    Effect effect = follow(function, rank, std::nullopt);
    if (effect.signal) {
      llvm::SetVector<Value> channels;
      channels.insert(nullptr);
      for (const Function::Node &node : function.nodes)
        for (Operation *op : node.ops)
          if (isWait(function.getEffects(op).sync))
            channels.insert(model.getChannel(op));
      for (Value channel : channels) {
        Effect found = follow(function, rank, channel);
        effect = {effect.atReturn, found.signal, found.atSignal};
        if (found.signal)
          break;
      }
    }
    effects[{&function, rank}] = effect;
  }

  Effect follow(const Function &function, unsigned rank,
                std::optional<Value> channel) {
    Effect effect;
    std::vector<Past> entries(function.nodes.size());
    entries[0] = {rank > 0 ? function.op : nullptr,
                  rank > 1 ? function.op : nullptr};
    for (bool hasChanged = true; std::exchange(hasChanged, false);) {
      for (unsigned index : function.order) {
        const Function::Node &node = function.nodes[index];
        Past past = entries[index];
        for (Operation *op : node.ops)
          pass(function, op, channel, past, effect);
        if (node.edges.empty())
          effect.atReturn.add(past);
        Region *group = function.blocks.lookup(node.block).group;
        for (unsigned edge : node.edges) {
          unsigned target = function.edges[edge].target;
          // A group's waits are answered before it ends.
          if (!group ||
              function.blocks.lookup(function.nodes[target].block).group)
            hasChanged |= entries[target].add(past);
        }
      }
    }
    return effect;
  }

  const Context &context;
  Model &model;
  DenseMap<std::pair<const Function *, unsigned>, Effect> effects;
};

} // namespace

LogicalResult verify::checkWaits(const Context &context) {
  auto hasWait = [](const Function &function) {
    return llvm::any_of(function.effects, [](const auto &entry) {
      return isWait(entry.second.sync);
    });
  };
  if (llvm::none_of(context.module.functions, hasWait))
    return success();
  return DeadlockSearch(context).run();
}

LogicalResult verify::checkInsertedBarriers(const Context &context,
                                            const Function &function) {
  for (unsigned index : function.order) {
    const Function::Node &node = function.nodes[index];
    if (!context.divergence.getStretch(node.block))
      continue;
    for (Operation *op : node.ops)
      if (isInsertedBarrier(function, op))
        return emitError(op->getLoc(),
                         "some threads may never reach this inserted barrier");
  }
  return success();
}
