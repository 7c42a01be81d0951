//===- Instances.cpp - One instance of a buffer at a time -----------------===//

#include "smem/Analysis/Instances.h"

#include "smem/Analysis/Dataflow.h"

using namespace mlir;
using namespace smem;

InFlightDiagnostic smem::emitTwoInstances(const Site &site, StringRef reason) {
  return emitError(site.loc)
         << "this buffer has two live instances, and one offset cannot serve "
            "both: "
         << reason;
}

/// The reallocations of `buffer` after which `alias` is still used, and may
/// hold an earlier instance.
static SmallVector<unsigned, 1> findOutlived(const BufferUses &uses,
                                             const Liveness &references,
                                             unsigned alias, unsigned buffer) {
  SmallVector<unsigned, 1> nodes;
  if (!uses.mayBeOld(alias, buffer))
    return nodes;
  ArrayRef<unsigned> all = uses.buffers[buffer].reallocations;
  for (auto [begin, end] : references.getRanges(alias))
    for (const unsigned *node = llvm::lower_bound(all, begin);
         node != all.end() && *node < end; ++node)
      if (*node != uses.aliases.getAll()[alias].definition)
        nodes.push_back(*node);
  return nodes;
}

llvm::BitVector smem::findDoubledBuffers(const FunctionAnalysis &analysis) {
  Liveness references = Liveness::ofReferences(analysis);
  const BufferUses &uses = analysis.uses;
  llvm::BitVector doubled(uses.buffers.size());
  for (auto [index, alias] : llvm::enumerate(uses.aliases.getAll()))
    for (unsigned buffer : alias.buffers)
      if (uses.buffers[buffer].isReallocatedInFlight ||
          !findOutlived(uses, references, index, buffer).empty())
        doubled.set(buffer);
  return doubled;
}

namespace {

using AliasPairs = llvm::SmallSetVector<std::pair<unsigned, unsigned>, 2>;

class InstanceChecker
    : public DenseAnalysis<InstanceChecker, AliasPairs, Direction::Forward> {
public:
  InstanceChecker(const FunctionAnalysis &analysis, const Liveness &contents)
      : DenseAnalysis(analysis.graph), analysis(analysis), uses(analysis.uses),
        aliases(uses.aliases.getAll()), contents(contents),
        references(Liveness::ofReferences(analysis)) {
    for (const PhiInput &flow : uses.aliases.getPhiInputs()) {
      if (!references.isLive(flow.target, aliases[flow.target].definition))
        continue;
      targetsAt[{flow.source, flow.node}].push_back(flow.target);
      usesOf[flow.source].push_back(flow.node);
    }
    for (const Access &access : uses.accesses)
      usesOf[access.alias].push_back(access.node);
    for (auto [alias, node] :
         llvm::concat<const AliasAtNode>(uses.returns, uses.escapes)) {
      handedOut.insert({alias, node});
      usesOf[alias].push_back(node);
    }
    for (auto [index, alias] : llvm::enumerate(aliases))
      for (unsigned buffer : alias.buffers)
        holders[buffer].push_back(index);
    for (const Node &node : graph)
      if (hasBarrier(node))
        blocksWithBarriers.insert(node.block);
  }

  /// A node at which two instances of `buffer` both need their bytes.
  std::optional<unsigned> findConflict(unsigned buffer) {
    reset();
    for (unsigned alias : holders.at(buffer)) {
      for (unsigned node : findOutlived(uses, references, alias, buffer)) {
        AliasPairs start;
        addIfUsed(start, alias, buffer, node);
        seed(node, start);
      }
    }
    solve();
    return std::exchange(conflict, std::nullopt);
  }

  static bool join(AliasPairs &into, const AliasPairs &from) {
    return into.set_union(from);
  }

  /// A call passes aliases on to its results within its own node.
  bool transfer(unsigned node, AliasPairs &pairs) {
    for (size_t next = 0; next < pairs.size(); ++next) {
      if (areNeededTogether(pairs[next].first, pairs[next].second, node))
        conflict = conflict.value_or(node);
      passOn(pairs[next], node, node, pairs);
    }
    return !conflict;
  }

  AliasPairs transferEdge(unsigned node, const Edge &edge,
                          const AliasPairs &pairs) {
    AliasPairs passed;
    for (auto pair : pairs)
      passOn(pair, node, edge.target, passed);
    return passed;
  }

  /// Where threads go on with an instance of `buffer` while others make a new
  /// one at `reallocation`. No path has both, so there is no pair.
  ///
  ///     scf.if %some { %new = alloc; yield %new } else { yield %old }
  std::optional<unsigned> findBypass(unsigned buffer, unsigned reallocation,
                                     bool acrossGroups) const {
    auto isApart = [&](unsigned node) {
      return acrossGroups ? graph[node].group != nullptr
                          : !analysis.uniformity.isUniform(graph[node].block);
    };
    // All threads of the block, or of the group, take a path that has a
    // barrier.
    auto goesOn = [&](unsigned node) {
      return isApart(node) &&
             (acrossGroups || !blocksWithBarriers.contains(graph[node].block) ||
              (node != reallocation && !hasBarrier(graph[node])));
    };
    FlowGraph::NodeSet leading;
    leading.insert(reallocation);
    leading.insert_range(graph.findReachable(
        Direction::Backward, reallocation,
        [&](unsigned from, unsigned) { return goesOn(from); }));

    SmallVector<unsigned> bypasses;
    for (unsigned branch : leading) {
      if (graph[branch].edges.size() < 2 || (acrossGroups && isApart(branch)))
        continue;
      for (const Edge &edge : graph[branch].edges) {
        if (isApart(edge.target) && leading.contains(edge.target))
          continue;
        if (takesAlong(buffer, branch, edge.target))
          return branch;
        bypasses.push_back(edge.target);
      }
    }
    // Those threads may also make an instance of their own, by another call.
    ArrayRef<unsigned> reallocations = uses.buffers[buffer].reallocations;
    auto staysApart = [&](unsigned node, unsigned = 0) {
      return isApart(node) && (acrossGroups || !hasBarrier(graph[node]));
    };
    if (reallocations.size() > 1)
      llvm::append_range(bypasses, graph.findReachable(Direction::Forward,
                                                       bypasses, staysApart));
    for (unsigned node : bypasses)
      if (staysApart(node) && node != reallocation &&
          llvm::binary_search(reallocations, node))
        return node;
    return std::nullopt;
  }

private:
  static bool hasBarrier(const Node &node) {
    return node.facts && (node.facts->sync == Sync::Barrier ||
                          node.facts->synchronizesInside);
  }

  void addIfUsed(AliasPairs &pairs, unsigned a, unsigned b,
                 unsigned node) const {
    if (references.isLive(a, node) && references.isLive(b, node))
      pairs.insert({a, b});
  }

  /// If threads disagree on the input of a phi, it holds both instances.
  void passOn(std::pair<unsigned, unsigned> pair, unsigned node,
              unsigned target, AliasPairs &passed) {
    for (unsigned a : follow(pair.first, node, target)) {
      for (unsigned b : follow(pair.second, node, target)) {
        if (a != b)
          addIfUsed(passed, a, b, target);
        else if (!analysis.uniformity.isUniform(aliases[a].value))
          conflict = conflict.value_or(node);
      }
    }
  }

  /// The aliases that have at `target` what `alias` has at `node`.
  SmallVector<unsigned, 2> follow(unsigned alias, unsigned node,
                                  unsigned target) const {
    SmallVector<unsigned, 2> next;
    bool isReplaced =
        aliases[alias].isPhi()
            ? aliases[alias].definition == target
            : llvm::binary_search(uses.buffers[alias].reallocations, target);
    if (target == node || !isReplaced)
      next.push_back(alias);
    for (unsigned phi : targetsAt.lookup({alias, node}))
      if (aliases[phi].definition == target)
        next.push_back(phi);
    return next;
  }

  /// Whether an instance of `buffer` that is still to be used crosses an edge.
  bool takesAlong(unsigned buffer, unsigned node, unsigned target) const {
    return llvm::any_of(holders.at(buffer), [&](unsigned alias) {
      return references.isLive(alias, node) &&
             llvm::any_of(follow(alias, node, target), [&](unsigned holder) {
               return references.isLive(holder, target);
             });
    });
  }

  /// Whether threads diverge at `branch`, and use `alias` before they
  /// reconverge.
  bool isUsedApart(unsigned alias, unsigned branch) const {
    const Node &node = graph[branch];
    if (node.kind != Node::Kind::Branch || !node.op ||
        (analysis.uniformity.isUniformBranch(node.op) &&
         !analysis.model.isConcurrent(node.op)))
      return false;
    auto isApart = [&](unsigned use) {
      if (node.op->getNumRegions() != 0)
        return branch <= use && use < graph.getSpan(node.op).second;
      return use == branch || llvm::any_of(node.edges, [&](const Edge &edge) {
               return analysis.divergent.contains(use) &&
                      analysis.divergent.getTime(use) ==
                          analysis.divergent.getTime(edge.target);
             });
    };
    return llvm::any_of(usesOf.lookup(alias), isApart);
  }

  bool areNeededTogether(unsigned a, unsigned b, unsigned node) const {
    return (contents.isLive(a, node) && contents.isLive(b, node)) ||
           handedOut.contains({a, node}) || handedOut.contains({b, node}) ||
           (isUsedApart(a, node) && isUsedApart(b, node));
  }

  const FunctionAnalysis &analysis;
  const BufferUses &uses;
  ArrayRef<Alias> aliases;
  const Liveness &contents;
  Liveness references;
  /// By alias and node, the phis that get it there and are used later.
  DenseMap<std::pair<unsigned, unsigned>, SmallVector<unsigned, 1>> targetsAt;
  /// By alias, the nodes that access it or pass it on.
  DenseMap<unsigned, SmallVector<unsigned, 2>> usesOf;
  /// The aliases that are returned or escape, with their nodes.
  DenseSet<std::pair<unsigned, unsigned>> handedOut;
  /// By buffer, the aliases that may refer to it.
  DenseMap<unsigned, SmallVector<unsigned, 2>> holders;
  DenseSet<Block *> blocksWithBarriers;
  std::optional<unsigned> conflict;
};

} // namespace

LogicalResult smem::checkLiveInstances(const FunctionAnalysis &analysis,
                                       const Liveness &liveness) {
  std::optional<InstanceChecker> checker;
  for (auto [index, buffer] : llvm::enumerate(analysis.uses.buffers)) {
    if (!buffer.mayRunAgain(analysis.graph) || buffer.getExistingOffset())
      continue;
    if (!checker)
      checker.emplace(analysis, liveness);
    auto refuse = [&, site = buffer.site](StringRef why, unsigned node,
                                          StringRef note) {
      InFlightDiagnostic error = emitTwoInstances(*site, why);
      if (Operation *op = analysis.graph[node].op)
        error.attachNote(op->getLoc()) << note;
      return error;
    };
    for (unsigned reallocation : buffer.reallocations)
      for (bool acrossGroups : {false, true})
        if (auto node = checker->findBypass(index, reallocation, acrossGroups))
          return refuse("some threads make a new one while others keep theirs",
                        *node, "the others have theirs here");
    if (std::optional<unsigned> node = checker->findConflict(index))
      return refuse("an earlier one is still needed", *node,
                    "both are live here");
  }
  return success();
}
