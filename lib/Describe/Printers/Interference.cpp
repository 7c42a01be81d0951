//===- Interference.cpp - Print which buffers interfere, and why ----------===//

#include "Labels.h"

#include "smem/Analysis/Interference.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Planner/Request.h"

using namespace mlir;
using namespace smem;

static constexpr size_t kMaxPrintedPairs = 10'000;
static constexpr llvm::StringLiteral kOpaque =
    "any thread may run the regions of this op, any number of times";

namespace {

/// Finds a witness for each pair that the solver must keep apart.
class InterferencePrinter {
public:
  InterferencePrinter(const FunctionAnalysis &analysis,
                      const PrintRequest &request)
      : module(request.module), analysis(analysis), graph(analysis.graph),
        uses(analysis.uses), labels(analysis, request.buffers),
        options(getOptionsFor(analysis.function.op, analysis.model.getSpace(),
                              request.options)),
        interference(analysis, options.overwrites, options.hasGroupBarriers(),
                     options.target),
        holders(uses.buffers.size()), liveNodes(uses.buffers.size()) {
    for (auto [a, b] : interference.problem.conflicts)
      conflicts.insert(std::minmax(a, b));
    for (auto [index, alias] : llvm::enumerate(uses.aliases.getAll()))
      for (unsigned buffer : alias.buffers)
        holders[buffer].push_back(index);
    for (const Access &access : uses.accesses)
      accesses[{access.alias, access.node}].push_back(&access);
    for (const InFlight &pending : uses.inFlight)
      starts.try_emplace({pending.alias, pending.node}, pending.start);
    for (auto [alias, node] : interference.overwrites)
      kills.insert({alias, node});
    for (const PhiInput &input : uses.aliases.getPhiInputs())
      if (input.source != input.target &&
          isLive(input.target, uses.aliases.getAll()[input.target].definition))
        phis.try_emplace({input.source, input.node}, input.target);
    for (auto [index, buffer] : llvm::enumerate(uses.buffers))
      if (buffer.isLocal)
        (labels.isSelected(index) ? selected : others).push_back(index);
    if (request.buffers.size() != 1)
      others.clear();
  }

  size_t countPairs() const {
    return selected.size() * (selected.size() - 1) / 2 +
           selected.size() * others.size();
  }

  void print() const {
    if (selected.size() == 1 && others.empty())
      emitRemark(labels.getLoc(selected[0]))
          << labels[selected[0]]
          << " has no other buffer to compare with in its function";
    for (auto [position, buffer] : llvm::enumerate(selected)) {
      SmallVector<unsigned> free;
      for (unsigned other : llvm::concat<const unsigned>(
               ArrayRef(selected).take_front(position), others)) {
        if (interfere(other, buffer))
          explain(other, buffer);
        else
          free.push_back(other);
      }
      if (!free.empty())
        emitRemark(labels.getLoc(buffer))
            << labels[buffer] << " may share bytes with " << labels.join(free);
    }
  }

private:
  bool interfere(unsigned a, unsigned b) const {
    const std::vector<solver::Buffer> &buffers = interference.problem.buffers;
    return conflicts.contains(std::minmax(a, b)) ||
           intersect(buffers[a].lifetime, buffers[b].lifetime);
  }

  bool isLive(unsigned alias, unsigned node) const {
    return interference.liveness.isLive(alias, node);
  }

  ArrayRef<const Access *> getAccesses(unsigned alias, unsigned node) const {
    auto found = accesses.find({alias, node});
    return found == accesses.end() ? ArrayRef<const Access *>() : found->second;
  }

  /// The nodes at which `buffer` is live, each with an alias that holds it.
  ArrayRef<AliasAtNode> getLiveNodes(unsigned buffer) const {
    std::vector<AliasAtNode> &all = liveNodes[buffer];
    if (!all.empty())
      return all;
    for (unsigned alias : holders[buffer])
      for (auto [begin, end] : interference.liveness.getRanges(alias))
        for (unsigned node : llvm::seq(begin, end))
          all.push_back({alias, node});
    // An op that accesses the buffer makes the clearest witness.
    auto getKey = [&](AliasAtNode live) {
      return std::tuple(getAccesses(live.alias, live.node).empty(), live.node,
                        live.alias);
    };
    llvm::sort(all, [&](AliasAtNode x, AliasAtNode y) {
      return getKey(x) < getKey(y);
    });
    return all;
  }

  void explain(unsigned a, unsigned b) const {
    InFlightDiagnostic remark = emitRemark(labels.getLoc(b));
    remark << labels[b] << " interferes with " << labels[a] << ": ";
    ArrayRef<AliasAtNode> ofA = getLiveNodes(a), ofB = getLiveNodes(b);
    if (!explainCommonAccess(remark, ofB, a) &&
        !explainSameOp(remark, ofB, a) && !explainSameOp(remark, ofA, b) &&
        !explainDivergence(remark, ofA, ofB) && !explainGroups(remark, a, b))
      explainPhi(remark, a, b);
  }

  Diagnostic &noteAt(InFlightDiagnostic &remark, unsigned node) const {
    return remark.attachNote(labels.getNodeLoc(node));
  }

  /// No reordering helps if one op accesses both.
  bool explainCommonAccess(InFlightDiagnostic &remark,
                           ArrayRef<AliasAtNode> live, unsigned other) const {
    for (auto [alias, node] : live) {
      if (getAccesses(alias, node).empty())
        break;
      const Access *own = findOwnAccess(alias, node);
      for (unsigned holder : holders[other]) {
        const Access *theirs = findOwnAccess(holder, node);
        if (!own || !theirs || holder == alias)
          continue;
        remark << "one op accesses both";
        noteAt(remark, node) << "this op";
        if (own->value && own->value == theirs->value)
          remark.attachNote(own->value.getLoc())
              << "through this value, which may refer to either";
        return true;
      }
    }
    return false;
  }

  /// One that the op of `node` makes or starts, and does not merely wait for.
  const Access *findOwnAccess(unsigned alias, unsigned node) const {
    for (const Access *access : getAccesses(alias, node))
      if (access->kind != Access::Kind::End)
        return access;
    return nullptr;
  }

  bool explainSameOp(InFlightDiagnostic &remark, ArrayRef<AliasAtNode> live,
                     unsigned other) const {
    for (auto [alias, node] : live) {
      for (unsigned holder : holders[other]) {
        if (holder == alias || !isLive(holder, node))
          continue;
        remark << "both are live at one op";
        noteAt(remark, node) << "both are live here";
        explainLive(remark, alias, node);
        explainLive(remark, holder, node);
        return true;
      }
    }
    return false;
  }

  bool explainDivergence(InFlightDiagnostic &remark, ArrayRef<AliasAtNode> ofA,
                         ArrayRef<AliasAtNode> ofB) const {
    const DivergentRegions &divergent = analysis.divergent;
    DenseMap<unsigned, AliasAtNode> byTime;
    for (AliasAtNode live : ofA)
      byTime.try_emplace(divergent.getTime(live.node), live);
    for (AliasAtNode live : ofB) {
      auto other = byTime.find(divergent.getTime(live.node));
      if (other == byTime.end() || other->second.alias == live.alias)
        continue;
      remark << "both are live in one divergent region, where threads may be "
                "at different ops";
      unsigned start = 0;
      while (divergent.getTime(start) != other->first)
        ++start;
      bool isBranch = graph[start].kind == Node::Kind::Start && start != 0;
      Diagnostic &note =
          noteAt(remark, isBranch ? graph[start].predecessors.front() : start);
      if (start == 0 && analysis.function.hasUnknownCallers)
        note << "callers outside the module may run this function with some "
                "threads only; if it is a kernel, mark it 'gpu.kernel'";
      else if (start == 0)
        note << "only some threads may run this function, or some may exit in "
                "it";
      else if (analysis.uniformity.getWaitingThreads(graph).contains(start))
        note << "from here, some threads may be waiting for others";
      else if (isOpaque(graph[start].kind == Node::Kind::Start
                            ? graph[start].block->getParentOp()
                            : graph[start].op))
        note << kOpaque;
      else
        note << "threads may diverge here";
      for (auto [alias, node] : {other->second, live}) {
        noteAt(remark, node) << labels[alias] << " is live here";
        explainLive(remark, alias, node);
      }
      return true;
    }
    return false;
  }

  /// A buffer that a group accesses, or has in flight, stands apart.
  bool explainGroups(InFlightDiagnostic &remark, unsigned a, unsigned b) const {
    auto isUsedIn = [&](unsigned buffer, NodeRange span) {
      return llvm::any_of(holders[buffer], [&](unsigned alias) {
        return llvm::any_of(llvm::seq(span.begin, span.end),
                            [&](unsigned node) { return isLive(alias, node); });
      });
    };
    for (auto [first, node] : llvm::enumerate(graph)) {
      if (!node.startsOp || !graph.hasSpan(node.op) ||
          !analysis.model.isConcurrent(node.op))
        continue;
      NodeRange span{static_cast<unsigned>(first),
                     graph.getSpan(node.op).second};
      // In divergent code, the op's start has the time of all that code.
      bool isDivergent = analysis.divergent.contains(first);
      if (isDivergent ? !isUsedIn(a, span) && !isUsedIn(b, span)
                      : !isUsedIn(a, span) || !isUsedIn(b, span))
        continue;
      remark << "groups of threads that run at the same time may need both";
      noteAt(remark, first)
          << (options.hasGroupBarriers()
                  ? "the regions of this op run at the same time"
                  : "on this target, the regions of this op have no barriers");
      return true;
    }
    return false;
  }

  void explainPhi(InFlightDiagnostic &remark, unsigned a, unsigned b) const {
    remark << "one phi may hold both at once";
    for (unsigned phi : holders[a])
      if (llvm::is_contained(holders[b], phi) &&
          !interference.liveness.getRanges(phi).empty())
        remark.attachNote(labels.getLoc(phi))
            << (analysis.uniformity.isUniform(uses.aliases.getAll()[phi].value)
                    ? "an access may still be in flight through "
                    : "threads may disagree on ")
            << labels[phi];
  }

  bool isOpaque(Operation *op) const {
    return op && op->getNumRegions() != 0 && !analysis.model.isFunction(op) &&
           llvm::is_contained({RegionFlow::Opaque, RegionFlow::Parallel},
                              analysis.model.getRegionFlow(op));
  }

  /// Gives the cause that is hardest to remove. An access by the op itself
  /// needs no note.
  void explainLive(InFlightDiagnostic &remark, unsigned alias,
                   unsigned node) const {
    if (alias >= uses.buffers.size())
      remark.attachNote(labels.getLoc(alias))
          << labels[alias] << " may hold "
          << labels.join(uses.getBuffers(alias));
    if (explainPermanent(remark, alias, node) || findOwnAccess(alias, node))
      return;
    if (auto start = starts.find({alias, node}); start != starts.end())
      return explainPending(remark, alias, start->second);
    if (!explainLaterRead(remark, alias, node))
      remark.attachNote(labels.getLoc(alias))
          << labels[alias] << " is held by the threads that skip this code";
  }

  bool explainPermanent(InFlightDiagnostic &remark, unsigned alias,
                        unsigned node) const {
    if (alias >= uses.buffers.size())
      return false;
    const Buffer &buffer = uses.buffers[alias];
    auto always = [](unsigned, unsigned) { return true; };
    for (auto [holder, at] : buffer.isExposed ? uses.exposures : uses.escapes) {
      if (!llvm::is_contained(uses.getBuffers(holder), alias) ||
          !(buffer.isExposed || at == node ||
            graph.findReachable(Direction::Forward, at, always).contains(node)))
        continue;
      noteAt(remark, at)
          << "the address of " << labels[alias]
          << (buffer.isExposed ? " reaches other blocks or unknown code here, "
                                 "so it is live for the whole kernel"
                               : " escapes here, so it is live to the end");
      return true;
    }
    if (!meetsNextCall(analysis, buffer) &&
        !isKeptBetweenCalls(analysis, buffer))
      return false;
    remark.attachNote(analysis.function.op->getLoc())
        << "callers outside the module may call this function again while "
        << labels[alias]
        << " is in use; if it is a kernel, mark it 'gpu.kernel'";
    return true;
  }

  /// The op that starts an access which a call leaves in flight, if it is
  /// known.
  const Node *findStartInCallee(const FunctionAnalysis &caller, unsigned alias,
                                unsigned call) const {
    const FunctionAnalysis &callee =
        module.get(caller.graph[call].facts->call->callee);
    for (const Access &access : caller.uses.accesses) {
      if (access.node != call || access.alias != alias || !access.calleeBuffer)
        continue;
      for (const InFlight &pending : callee.uses.inFlight) {
        unsigned start = pending.start;
        if (!callee.graph[pending.node].isReturn ||
            !llvm::is_contained(callee.uses.getBuffers(pending.alias),
                                *access.calleeBuffer))
          continue;
        if (!callee.graph[start].facts->call)
          return &callee.graph[start];
        if (!callee.function.isRecursive)
          return findStartInCallee(callee, pending.alias, start);
      }
    }
    return nullptr;
  }

  void explainPending(InFlightDiagnostic &remark, unsigned alias,
                      unsigned start) const {
    const Node *node = &graph[start];
    if (node->facts->call) {
      noteAt(remark, start) << "this call may leave an access to "
                            << labels[alias] << " in flight";
      if (!(node = findStartInCallee(analysis, alias, start)))
        return;
    }
    bool neverEnds = llvm::any_of(graph.getReturns(), [&](unsigned end) {
      return starts.lookup_or({alias, end}, end) == start;
    });
    Diagnostic &note = remark.attachNote(node->op->getLoc());
    // To the model of upstream IR, Triton's ops are unknown too.
    if (node->facts->sync == Sync::SignalAndWait &&
        analysis.model.isUnknown(node->op))
      note << "this op is unknown, so it may go on using " << labels[alias]
           << "; if it does not, mark it '" << kSynchronousAttr << "'";
    else
      note << "an asynchronous access to " << labels[alias]
           << " starts here, and may still be in flight"
           << (neverEnds ? "; on some path, no wait is known to end it" : "");
  }

  /// Follows the contents, through phis, to the nearest op that reads them.
  bool explainLaterRead(InFlightDiagnostic &remark, unsigned alias,
                        unsigned node,
                        SmallVector<unsigned> passed = {}) const {
    passed.push_back(alias);
    auto follows = [&](unsigned, unsigned to) {
      return isLive(alias, to) && !kills.contains({alias, to});
    };
    SmallVector<unsigned> ahead = {node};
    llvm::append_range(ahead,
                       graph.findReachable(Direction::Forward, node, follows));
    for (unsigned at : ahead) {
      StringRef use = describeRead(alias, at);
      if (use.empty())
        continue;
      const unsigned *write =
          llvm::find_if(llvm::drop_begin(ahead), [&](unsigned other) {
            return other != at && findOwnAccess(alias, other) &&
                   describeRead(alias, other).empty() &&
                   graph
                       .findReachable(Direction::Forward, other,
                                      [&](unsigned from, unsigned to) {
                                        return to != node && follows(from, to);
                                      })
                       .contains(at);
          });
      Diagnostic &note = noteAt(remark, at) << labels[alias] << use;
      if (at < node)
        note << (isOpaque(graph[at].block->getParentOp())
                     ? ", in another run of its region"
                     : ", in a later iteration");
      if (write != ahead.end())
        noteAt(remark, *write)
            << "this write is not proven to replace all of " << labels[alias];
      return true;
    }
    for (unsigned at : ahead) {
      auto phi = phis.find({alias, at});
      if (phi == phis.end() || llvm::is_contained(passed, phi->second))
        continue;
      noteAt(remark, at) << labels[alias] << " is passed on to "
                         << labels[phi->second] << " here";
      explainLaterRead(remark, phi->second,
                       uses.aliases.getAll()[phi->second].definition, passed);
      return true;
    }
    return false;
  }

  StringRef describeRead(unsigned alias, unsigned node) const {
    for (const Access *access : getAccesses(alias, node))
      if (access->reads && access->kind != Access::Kind::End)
        return graph[node].facts->isAssumed ? " may be read here, by an op "
                                              "that does not say what it does"
                                            : " is read here";
    bool isReturned = graph[node].isReturn &&
                      llvm::any_of(uses.returns, [&](AliasAtNode returned) {
                        return returned.alias == alias && returned.node == node;
                      });
    return isReturned ? " is returned here" : "";
  }

  const ModuleAnalysis &module;
  const FunctionAnalysis &analysis;
  const FlowGraph &graph;
  const BufferUses &uses;
  Labels labels;
  AllocationOptions options;
  Interference interference;
  DenseSet<solver::BufferPair> conflicts;
  /// For each buffer, the aliases that may refer to it.
  std::vector<SmallVector<unsigned, 1>> holders;
  DenseMap<std::pair<unsigned, unsigned>, SmallVector<const Access *, 1>>
      accesses;
  /// By alias and node: the start of an access in flight, and the phi that the
  /// alias is passed to.
  DenseMap<std::pair<unsigned, unsigned>, unsigned> starts, phis;
  DenseSet<std::pair<unsigned, unsigned>> kills;
  mutable std::vector<std::vector<AliasAtNode>> liveNodes;
  /// The local buffers that are asked about, and those that they are also
  /// compared with.
  SmallVector<unsigned> selected, others;
};

} // namespace

LogicalResult smem::printInterference(const PrintRequest &request) {
  std::deque<InterferencePrinter> printers;
  for (const Function *function :
       request.module.getFunctions().getInTextOrder())
    if (printers.emplace_back(request.module.get(*function), request)
            .countPairs() > kMaxPrintedPairs)
      return emitError(function->op->getLoc())
             << "this function has more than the limit of " << kMaxPrintedPairs
             << " pairs of buffers to print; choose some with buffers=a,b";
  for (const InterferencePrinter &printer : printers)
    printer.print();
  return success();
}
