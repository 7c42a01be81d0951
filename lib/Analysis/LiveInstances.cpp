//===- LiveInstances.cpp - Find two instances that are live at once -------===//
//
// Wherever an allocation runs while a name still refers to an earlier instance,
// that name and the buffer's own are a pair that holds two instances. Pairs are
// followed through merges for as long as both names are still to be used:
//
//     for iter_args(%old = %first)
//       %new = alloc             the pair (old, new) starts,
//       load %old                and ends; a store to %new before this is an
//       error yield %new
//
//===----------------------------------------------------------------------===//

#include "smem/Analysis/Instances.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace smem;

namespace {

class InstanceChecker {
public:
  InstanceChecker(const FunctionAnalysis &analysis, const Liveness &contents)
      : analysis(analysis), graph(analysis.graph), uses(analysis.uses),
        names(uses.aliases.getNames()), contents(contents),
        references(Liveness::ofReferences(analysis)) {
    for (const NameFlow &flow : uses.aliases.getFlows()) {
      if (!references.isLive(flow.target, names[flow.target].definition))
        continue;
      targetsAt[{flow.source, flow.node}].push_back(flow.target);
      usesOf[flow.source].push_back(flow.node);
    }
    for (const Access &access : uses.accesses)
      usesOf[access.name].push_back(access.node);
    for (auto [name, node] :
         llvm::concat<const NameAtNode>(uses.returns, uses.escapes)) {
      handedOut.insert({name, node});
      usesOf[name].push_back(node);
    }
    for (auto [index, name] : llvm::enumerate(names))
      for (unsigned buffer : name.buffers)
        holders[buffer].push_back(index);
    for (const Node &node : graph)
      if (hasBarrier(node))
        blocksWithBarriers.insert(node.block);
  }

  /// A node at which two instances of `buffer` both need their bytes.
  std::optional<unsigned> findClash(unsigned buffer) const {
    SetVector<std::tuple<unsigned, unsigned, unsigned>> pairs;
    auto add = [&](unsigned a, unsigned b, unsigned node) {
      if (references.isLive(a, node) && references.isLive(b, node))
        pairs.insert({a, b, node});
    };
    ArrayRef<unsigned> renewals = uses.buffers[buffer].renewals;
    for (unsigned name : holders.at(buffer))
      if (uses.mayBeOld(name, buffer))
        for (auto [begin, end] : references.getRanges(name))
          for (const unsigned *node = llvm::lower_bound(renewals, begin);
               node != renewals.end() && *node < end; ++node)
            if (*node != names[name].definition)
              add(name, buffer, *node);

    for (size_t next = 0; next < pairs.size(); ++next) {
      auto [a, b, node] = pairs[next];
      if (areNeededTogether(a, b, node))
        return node;
      SmallVector<unsigned, 2> targets = {node};
      for (const Edge &edge : graph[node].edges)
        targets.push_back(edge.target);
      for (unsigned target : targets) {
        for (unsigned x : follow(a, node, target)) {
          for (unsigned y : follow(b, node, target)) {
            if (x != y)
              add(x, y, target);
            else if (!analysis.divergence.isUniform(names[x].value))
              return node;
          }
        }
      }
    }
    return std::nullopt;
  }

  /// Where threads go on with an instance of `buffer` while others make a new
  /// one at `renewal`. No path has both, so there is no pair.
  ///
  ///     scf.if %some { %new = alloc; yield %new } else { yield %old }
  std::optional<unsigned> findBypass(unsigned buffer, unsigned renewal,
                                     bool acrossGroups) const {
    auto isApart = [&](unsigned node) {
      return acrossGroups ? graph[node].group != nullptr
                          : !analysis.divergence.isUniform(graph[node].block);
    };
    // All threads of the block, or of the group, take a path that has a
    // barrier.
    auto goesOn = [&](unsigned node) {
      return isApart(node) &&
             (acrossGroups || !blocksWithBarriers.contains(graph[node].block) ||
              (node != renewal && !hasBarrier(graph[node])));
    };
    SetVector<unsigned> leading;
    leading.insert(renewal);
    for (size_t next = 0; next < leading.size(); ++next)
      if (goesOn(leading[next]))
        leading.insert_range(graph[leading[next]].predecessors);

    SetVector<unsigned> bypassing;
    for (unsigned branch : leading) {
      if (graph[branch].edges.size() < 2 || (acrossGroups && isApart(branch)))
        continue;
      for (const Edge &edge : graph[branch].edges) {
        if (isApart(edge.target) && leading.contains(edge.target))
          continue;
        if (takesAlong(buffer, branch, edge.target))
          return branch;
        bypassing.insert(edge.target);
      }
    }
    // Those threads may also make an instance of their own, by another call.
    ArrayRef<unsigned> renewals = uses.buffers[buffer].renewals;
    for (size_t next = 0; renewals.size() > 1 && next < bypassing.size();
         ++next) {
      unsigned node = bypassing[next];
      if (!isApart(node) || (!acrossGroups && hasBarrier(graph[node])))
        continue;
      if (node != renewal && llvm::binary_search(renewals, node))
        return node;
      for (const Edge &edge : graph[node].edges)
        bypassing.insert(edge.target);
    }
    return std::nullopt;
  }

private:
  static bool hasBarrier(const Node &node) {
    return node.facts &&
           (node.facts->sync == Sync::Barrier || node.facts->meetsInside);
  }

  /// The names that have at `target` what `name` has at `node`.
  SmallVector<unsigned, 2> follow(unsigned name, unsigned node,
                                  unsigned target) const {
    SmallVector<unsigned, 2> heirs;
    bool isReplaced =
        names[name].isMerge()
            ? names[name].definition == target
            : llvm::binary_search(uses.buffers[name].renewals, target);
    if (target == node || !isReplaced)
      heirs.push_back(name);
    for (unsigned merge : targetsAt.lookup({name, node}))
      if (names[merge].definition == target)
        heirs.push_back(merge);
    return heirs;
  }

  /// Whether an instance of `buffer` that is still to be used crosses an edge.
  bool takesAlong(unsigned buffer, unsigned node, unsigned target) const {
    return llvm::any_of(holders.at(buffer), [&](unsigned name) {
      return references.isLive(name, node) &&
             llvm::any_of(follow(name, node, target), [&](unsigned heir) {
               return references.isLive(heir, target);
             });
    });
  }

  /// Whether threads part at `branch`, and use `name` before they rejoin.
  bool isUsedApart(unsigned name, unsigned branch) const {
    const Node &node = graph[branch];
    if (node.kind != Node::Kind::Branch || !node.op ||
        (analysis.divergence.isUniformBranch(node.op) &&
         !analysis.model.isConcurrent(node.op)))
      return false;
    auto isApart = [&](unsigned use) {
      if (node.op->getNumRegions() != 0)
        return branch <= use && use < graph.getSpan(node.op).second;
      return use == branch || llvm::any_of(node.edges, [&](const Edge &edge) {
               return analysis.zones.contains(use) &&
                      analysis.zones.getTime(use) ==
                          analysis.zones.getTime(edge.target);
             });
    };
    return llvm::any_of(usesOf.lookup(name), isApart);
  }

  bool areNeededTogether(unsigned a, unsigned b, unsigned node) const {
    return (contents.isLive(a, node) && contents.isLive(b, node)) ||
           handedOut.contains({a, node}) || handedOut.contains({b, node}) ||
           (isUsedApart(a, node) && isUsedApart(b, node));
  }

  const FunctionAnalysis &analysis;
  const FlowGraph &graph;
  const BufferUses &uses;
  ArrayRef<Name> names;
  const Liveness &contents;
  Liveness references;
  /// By name and node, the merges that get it there and are used later.
  DenseMap<std::pair<unsigned, unsigned>, SmallVector<unsigned, 1>> targetsAt;
  /// By name, the nodes that access it or pass it on.
  DenseMap<unsigned, SmallVector<unsigned, 2>> usesOf;
  /// The names that are returned or escape, with their nodes.
  DenseSet<std::pair<unsigned, unsigned>> handedOut;
  /// By buffer, the names that may refer to it.
  DenseMap<unsigned, SmallVector<unsigned, 2>> holders;
  DenseSet<Block *> blocksWithBarriers;
};

} // namespace

LogicalResult smem::checkLiveInstances(const FunctionAnalysis &analysis,
                                       const Liveness &liveness) {
  std::optional<InstanceChecker> checker;
  for (auto [index, buffer] : llvm::enumerate(analysis.uses.buffers)) {
    if (!buffer.mayRunAgain(analysis.graph) || buffer.getPriorOffset())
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
    for (unsigned renewal : buffer.renewals)
      for (bool acrossGroups : {false, true})
        if (auto node = checker->findBypass(index, renewal, acrossGroups))
          return refuse("some threads make a new one while others keep theirs",
                        *node, "the others have theirs here");
    if (std::optional<unsigned> node = checker->findClash(index))
      return refuse("an earlier one is still needed", *node,
                    "both are live here");
  }
  return success();
}
