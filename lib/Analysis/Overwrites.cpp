//===- Overwrites.cpp - Where old contents end ----------------------------===//

#include "Coverage.h"
#include "EdgeTiles.h"
#include "Limits.h"
#include "Steps.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Targets.h"

#include "llvm/ADT/MapVector.h"

#include <functional>
#include <set>

using namespace mlir;
using namespace smem;

namespace {

/// A write, seen from a block around it.
struct Write : Sweep {
  /// The op of that block.
  Operation *op = nullptr;
  SmallVector<unsigned, 2> iterations;
  unsigned sharedThreadIds = 0;
  /// A parallel loop around it gives each iteration to only some threads.
  bool isSharedOut = false;
  /// `op` is a call that reads the buffer only after it has written this.
  bool precedesReads = false;
};

/// What the proofs for a function and for its callees share.
struct OverwriteProofs {
  std::optional<int64_t> warpSize;
  bool dependsOnWarpSize = false;
  int64_t budget = kMaxProofWork;
  /// By callee, its buffer, and the depth of the call.
  std::map<std::tuple<const FunctionAnalysis *, unsigned, unsigned>, bool>
      fills;
};

/// Whether each thread writes the same bytes in `write` as in one of `others`.
bool hasTwin(const Write &write, ArrayRef<const Write *> others) {
  constexpr size_t kMaxCompared = 64;
  auto getShape = [](const Write &any) {
    SmallVector<int64_t> shape = {any.start.constant, any.start.threadIds,
                                  any.footprint->runBytes};
    for (auto [extent, stride] : any.footprint->dimensions)
      shape.append({extent, stride});
    return shape;
  };
  return llvm::any_of(others.take_front(kMaxCompared), [&](const Write *other) {
    return other->start.isKnown && !other->footprint->predicate &&
           other->start.terms == write.start.terms &&
           getShape(*other) == getShape(write);
  });
}

class OverwriteFinder {
public:
  /// `depth` counts the calls that lead to the function.
  OverwriteFinder(const FunctionAnalysis &analysis, OverwriteProofs &proofs,
                  unsigned depth = 0)
      : analysis(analysis), graph(analysis.graph), uses(analysis.uses),
        proofs(proofs), depth(depth),
        indices(analysis.function.hasThreads, analysis.function.blockSize,
                proofs.warpSize),
        sweeper(indices, proofs.budget), reads(uses.buffers.size()),
        writes(uses.aliases.getAll().size()),
        firstWrites(uses.buffers.size(), graph.size()) {
    for (const Access &access : uses.accesses) {
      if (access.kind == Access::Kind::End)
        continue;
      for (unsigned buffer : uses.getBuffers(access.alias)) {
        if (access.reads)
          reads[buffer].push_back(&access);
        if (access.writes)
          firstWrites[buffer] = std::min(firstWrites[buffer], access.node);
      }
      if (access.writes)
        writes[access.alias].push_back(&access);
    }
  }

  std::vector<AliasAtNode> run() {
    seeksEdgeTiles = plansModule() && !isConservative(analysis.function);
    for (auto [alias, accesses] : llvm::enumerate(writes))
      if (!accesses.empty() && mayHaveContents(alias, accesses.back()->node))
        if (std::optional<int64_t> size = getSize(alias))
          findFor(alias, Coverage(*size));
    proofs.dependsOnWarpSize |= indices.dependsOnWarpSize();
    if (seeksEdgeTiles && !cutShort.empty()) {
      EdgeTiles tiles(analysis, proofs.warpSize, proofs.budget);
      for (unsigned alias : cutShort)
        if (alias < uses.buffers.size() && !isConservative(uses.buffers[alias]))
          tiles.addOverwrites(alias, reads[alias], writes[alias], found);
      proofs.dependsOnWarpSize |= tiles.dependsOnWarpSize();
    }
    return std::move(found);
  }

  std::vector<AliasAtNode> runOnParts() {
    std::vector<AliasAtNode> ofParts;
    unsigned number = 0;
    for (auto [index, buffer] : llvm::enumerate(uses.buffers)) {
      SmallVector<const Access *, 2> allReads = reads[index];
      SmallVector<const Access *, 2> allWrites = writes[index];
      for (unsigned part = 0; part < buffer.getNumParts(); ++part, ++number) {
        auto reaches = [&](const Access *access) {
          return (access->parts >> part & 1) != 0;
        };
        reads[index] = llvm::filter_to_vector<2>(allReads, reaches);
        writes[index] = llvm::filter_to_vector<2>(allWrites, reaches);
        findForPart(index, part);
        for (AliasAtNode overwrite : std::exchange(found, {}))
          ofParts.push_back({number, overwrite.node});
      }
    }
    proofs.dependsOnWarpSize |= indices.dependsOnWarpSize();
    return ofParts;
  }

private:
  /// `reads` and `writes` must have just the accesses that may reach the part.
  void findForPart(unsigned index, unsigned part) {
    const Buffer &buffer = uses.buffers[index];
    if (writes[index].empty())
      return;
    firstWrites[index] = writes[index].front()->node;
    llvm::erase_if(writes[index],
                   [](const Access *write) { return !write->value; });
    // The search in the whole buffer has tried all other writes.
    if (llvm::any_of(writes[index], [&](const Access *write) {
          auto [begin, end] = buffer.getBytes(write->parts);
          return end - begin != buffer.site->size &&
                 mayHaveContents(index, write->node);
        }))
      findFor(index, Coverage({buffer.cuts[part], buffer.cuts[part + 1]}));
  }

  /// Whether every path writes all elements of a parameter before it reads any
  /// or returns.
  bool fillsParameter(unsigned buffer) {
    Operation *function = analysis.function.op;
    Value value =
        analysis.model.getParameters(function)[uses.buffers[buffer].parameter];
    Coverage elements;
    if (auto view = analysis.model.getViewFootprint(value, function))
      if (Sweep all{&*view, indices.getStart(*view)}; all.start.isKnown)
        sweeper.add(all, elements);
    elements.intersect(Coverage(kMaxBytes));
    findFor(buffer, elements);
    proofs.dependsOnWarpSize |= indices.dependsOnWarpSize();

    DenseSet<unsigned> kills;
    for (AliasAtNode overwrite : found)
      kills.insert(overwrite.node);
    FlowGraph::NodeSet unfilled = graph.findReachable(
        Direction::Forward, {0},
        [&](unsigned, unsigned to) { return !kills.contains(to); });
    return llvm::none_of(unfilled, [&](unsigned node) {
      return graph[node].isReturn || isRead(buffer, node, node);
    });
  }

  /// The argument through which `call` is made, if the callee fills it and no
  /// other access of the call reads the same buffers.
  Value getFilledArgument(const Access &call) {
    const Call &facts = *graph[call.node].facts->call;
    const FunctionAnalysis &callee = analysis.module.get(facts.callee);
    const Buffer &theirs = callee.uses.buffers[*call.calleeBuffer];
    if (theirs.site || callee.function.isRecursive ||
        depth == kMaxOverwriteCalls)
      return nullptr;
    for (unsigned buffer : uses.getBuffers(call.alias))
      for (const Access *read : getReads(buffer, call.node, call.node))
        if (read != &call)
          return nullptr;
    auto [entry, isNew] =
        proofs.fills.try_emplace({&callee, *call.calleeBuffer, depth}, false);
    if (isNew && (proofs.budget -= callee.graph.size()) > 0)
      entry->second = OverwriteFinder(callee, proofs, depth + 1)
                          .fillsParameter(*call.calleeBuffer);
    return entry->second ? facts.arguments[theirs.parameter] : nullptr;
  }

  /// Whether a write may come before `node`. If not, a proof would gain
  /// nothing.
  bool mayHaveContents(unsigned alias, unsigned node) const {
    if (alias >= uses.buffers.size() || !uses.buffers[alias].site ||
        firstWrites[alias] < node)
      return true;
    ArrayRef<unsigned> reallocations = uses.buffers[alias].reallocations;
    return graph[node].inCycle &&
           (reallocations.size() != 1 ||
            graph[reallocations[0]].block != graph[node].block);
  }

  /// The bytes that an overwrite must cover. Nothing for a parameter.
  std::optional<int64_t> getSize(unsigned alias) const {
    int64_t size = 0;
    for (unsigned buffer : uses.getBuffers(alias)) {
      if (!uses.buffers[buffer].site)
        return std::nullopt;
      size = std::max(size, uses.buffers[buffer].site->size);
    }
    return size;
  }

  ArrayRef<const Access *> getReads(unsigned buffer, unsigned first,
                                    unsigned last) const {
    auto from = [&](unsigned node) {
      return llvm::partition_point(
          reads[buffer], [&](const Access *read) { return read->node < node; });
    };
    return {from(first), from(last + 1)};
  }

  bool isRead(unsigned alias, unsigned first, unsigned last) const {
    return llvm::any_of(uses.getBuffers(alias), [&](unsigned buffer) {
      return !getReads(buffer, first, last).empty();
    });
  }

  /// A client that analyses one function moves whole buffers, and may have
  /// other threads write them.
  bool plansModule() const {
    return analysis.module.getScope() != AnalysisScope::Function;
  }

  bool isWhole(Value value, unsigned alias) const {
    return uses.aliases.getOwnAlias(value) == alias &&
           analysis.uniformity.isUniform(value);
  }

  bool overwritesAllocation(const Access &access) const {
    const Node &node = graph[access.node];
    return access.alias < uses.buffers.size() &&
           isWhole(access.value, access.alias) &&
           analysis.uniformity.isUniform(node.block) &&
           !isRead(access.alias, access.node, access.node) &&
           llvm::any_of(
               node.facts->effects,
               [&](const BufferEffect &effect) {
                 return effect.kind == BufferEffect::Kind::Overwrite &&
                        effect.value == access.value;
               });
  }

  std::optional<TeamWrite> getWritten(const Access &access) {
    Operation *op = graph[access.node].op;
    std::optional<Footprint> footprint;
    if (access.value)
      footprint = analysis.model.getFootprint(op, access.value);
    else if (Value argument =
                 access.calleeBuffer ? getFilledArgument(access) : nullptr)
      footprint = analysis.model.getViewFootprint(argument, op);
    if (footprint)
      return TeamWrite{std::move(*footprint), Team::None};
    if (!access.value || !plansModule() || !analysis.function.hasThreads)
      return std::nullopt;
    return getTeamWrite(analysis.model, op, access.value);
  }

  /// Finds the overwrites of all `bytes`, and then of those that are read.
  void findFor(unsigned alias, const Coverage &bytes) {
    std::deque<Footprint> footprints;
    SmallVector<Write, 2> known;
    for (const Access *access : writes[alias]) {
      // Where threads may be waiting, a write may come after a read that
      // follows it in the text.
      if (graph[access->node].kind != Node::Kind::Op ||
          analysis.uniformity.getWaitingThreads(graph).contains(access->node))
        continue;
      if (access->value && overwritesAllocation(*access)) {
        found.push_back({alias, access->node});
        continue;
      }
      std::optional<TeamWrite> written = getWritten(*access);
      if (seeksEdgeTiles && alias < uses.buffers.size() &&
          mayWriteEdgeTile(analysis, indices, *access,
                           written ? &written->footprint : nullptr,
                           reads[alias]))
        cutShort.insert(alias);
      if (!written || !isWhole(written->footprint.root, alias))
        continue;
      const Footprint &kept =
          footprints.emplace_back(std::move(written->footprint));
      Write &write = known.emplace_back();
      write.footprint = &kept;
      write.start = indices.getStart(kept);
      write.team = written->team;
      write.op = graph[access->node].op;
      write.precedesReads = access->kind == Access::Kind::Call;
    }
    DenseMap<Block *, SmallVector<const Write *, 1>> direct;
    for (const Write &write : known)
      if (write.team == Team::None)
        direct[write.op->getBlock()].push_back(&write);
    llvm::MapVector<Block *, SmallVector<Write, 1>> blocks;
    for (const Write &write : known) {
      auto others =
          direct.find(indices.getEntry(write.op->getBlock()).otherArm);
      addToBlocks(write,
                  write.team == Team::None && others != direct.end() &&
                      hasTwin(write, others->second),
                  blocks);
    }

    llvm::SmallSetVector<unsigned, 4> starts;
    bool isPartial = false;
    for (auto &[block, own] : blocks)
      isPartial |= findRuns(alias, bytes, own, starts);
    if (isPartial && plansModule() && alias < uses.buffers.size())
      if (auto read =
              findReadBytes(analysis, sweeper, alias, reads[alias], bytes))
        for (auto &[block, own] : blocks)
          findRuns(alias, *read, own, starts);
    for (unsigned node : starts)
      found.push_back({alias, node});
  }

  /// Enters a write in each uniform block around it. If the other arm of its
  /// branch makes it too, the condition does not matter.
  void addToBlocks(Write write, bool isInBothArms,
                   llvm::MapVector<Block *, SmallVector<Write, 1>> &blocks) {
    const Footprint &footprint = *write.footprint;
    auto require = [&](const Index &condition) {
      write.conditions.push_back(condition);
      return condition.isKnown && condition.high != 0;
    };
    if (!write.start.isKnown ||
        (footprint.predicate && !require(indices.get(footprint.predicate))))
      return;
    for (unsigned level = 0; level < kMaxWriteLevels; ++level) {
      Block *block = write.op->getBlock();
      if (analysis.uniformity.isUniform(block))
        blocks[block].push_back(write);
      if (block == Value(footprint.root).getParentBlock())
        return;
      Indices::Entry entry = level == 0 && isInBothArms
                                 ? Indices::Entry{1}
                                 : indices.getEntry(block);
      if (!require(entry.condition) ||
          (write.sharedThreadIds & entry.sharedThreadId) != 0)
        return;
      write.iterations.append(entry.iterations);
      write.isSharedOut |= entry.isSharedOut;
      write.precedesReads = false;
      write.sharedThreadIds |= entry.sharedThreadId;
      write.op = block->getParentOp();
    }
  }

  /// Going backwards finds the latest start of each run that covers `needed`.
  /// Returns whether some run writes only a part of that.
  bool findRuns(unsigned alias, const Coverage &needed, ArrayRef<Write> inBlock,
                llvm::SmallSetVector<unsigned, 4> &starts) {
    Coverage coverage;
    bool isPartial = false;
    std::optional<unsigned> next;
    for (const Write &write : llvm::reverse(inBlock)) {
      auto [first, last] = graph.getSpan(write.op);
      if (next && isRead(alias, first, *next))
        isPartial |= !std::exchange(coverage, {}).isEmpty();
      next = first;
      if ((!write.precedesReads && isRead(alias, first, last)) ||
          !mayHaveContents(alias, first))
        continue;
      bool isExtended = !coverage.isEmpty();
      cover(alias, write, coverage);
      if (coverage.contains(needed)) {
        // Fewer bytes may let the overwrite start later.
        isPartial |= isExtended;
        starts.insert(first);
        coverage = Coverage();
      }
    }
    return isPartial || !coverage.isEmpty();
  }

  /// The verifier tries each iteration of the loops around `write.op` that have
  /// gone into the write. Returns whether those are too many.
  bool spansLongLoops(const Write &write) {
    uint64_t used = write.start.iterations;
    for (const Index &condition : write.conditions)
      used |= condition.iterations;
    SmallVector<unsigned> outer;
    for (Operation *op = write.op;
         used != 0 && op->getParentOp() != analysis.function.op;
         op = op->getParentOp())
      for (unsigned atom : indices.getEntry(op->getBlock()).iterations)
        if (used >> atom % 64 & 1)
          outer.push_back(atom);
    if (outer.empty())
      return false;
    double points = analysis.function.getThreads().value_or(1);
    for (unsigned atom : llvm::concat<const unsigned>(outer, write.iterations))
      points *=
          static_cast<double>(indices.getAlgebra().getAtom(atom).high + 1);
    for (Footprint::Dimension dimension : write.footprint->dimensions)
      points *= static_cast<double>(dimension.extent);
    return points > kMaxPoints;
  }

  /// Adds the bytes of `write`, if it happens for every value of its variables,
  /// as far as its conditions allow.
  void cover(unsigned alias, const Write &write, Coverage &coverage) {
    unsigned threadIds = write.start.threadIds;
    for (const Index &condition : write.conditions)
      threadIds |= condition.threadIds;
    Region *group = graph[graph.getSpan(write.op).first].group;
    if (group || write.isSharedOut ? (threadIds | write.sharedThreadIds) != 0
                                   : (threadIds & write.sharedThreadIds) != 0)
      return;

    SmallVector<unsigned> ids = sweeper.getVariables(write.getParts());
    llvm::erase_if(ids, [&](unsigned atom) {
      return llvm::is_contained(write.iterations, atom);
    });
    bool isSameForAll = ids.empty() && (threadIds | write.sharedThreadIds) == 0;
    for (const Index &id : {group ? indices.getGroupIndex(*group) : Index(),
                            indices.getThreadId(0), indices.getThreadId(1),
                            indices.getThreadId(2)})
      for (Index::Term term : id.terms)
        llvm::erase(ids, term.atom);
    if (!ids.empty() || spansLongLoops(write)) {
      // The iteration of an outer loop may be in a guard.
      if (ids.empty() || write.getParts().size() > 1)
        cutShort.insert(alias);
      return;
    }

    Sweep sweep = write;
    if (write.team == Team::Matrix && isSameForAll)
      sweep.team = Team::None;
    if (sweep.team == Team::None || !group)
      sweeper.add(sweep, coverage);
  }

  const FunctionAnalysis &analysis;
  const FlowGraph &graph;
  const BufferUses &uses;
  OverwriteProofs &proofs;
  unsigned depth;
  Indices indices;
  Sweeper sweeper;
  /// For each buffer, in the order of their nodes.
  std::vector<SmallVector<const Access *, 2>> reads;
  /// For each alias.
  std::vector<SmallVector<const Access *, 2>> writes;
  std::vector<unsigned> firstWrites;
  std::vector<AliasAtNode> found;
  bool seeksEdgeTiles = false;
  /// The aliases that may be edge tiles.
  llvm::SmallSetVector<unsigned, 2> cutShort;
};

} // namespace

using OverwriteSearch = std::vector<AliasAtNode> (OverwriteFinder::*)();

static std::vector<AliasAtNode>
searchWithAllWarps(const FunctionAnalysis &analysis, const Target *target,
                   OverwriteSearch search) {
  OverwriteProofs proofs;
  if (analysis.module.getScope() == AnalysisScope::Function)
    return std::invoke(search, OverwriteFinder(analysis, proofs));
  SmallVector<int64_t, 2> sizes = getWarpSizes(analysis.function.op, target);
  proofs.warpSize = sizes.pop_back_val();
  std::vector<AliasAtNode> found =
      std::invoke(search, OverwriteFinder(analysis, proofs));
  if (!proofs.dependsOnWarpSize)
    return found;
  // An overwrite must be complete with warps of each size.
  for (int64_t size : sizes) {
    OverwriteProofs again{size};
    std::set<std::pair<unsigned, unsigned>> confirmed;
    for (auto [alias, node] :
         std::invoke(search, OverwriteFinder(analysis, again)))
      confirmed.emplace(alias, node);
    llvm::erase_if(found, [&](AliasAtNode overwrite) {
      return confirmed.count({overwrite.alias, overwrite.node}) == 0;
    });
  }
  return found;
}

std::vector<AliasAtNode> smem::findOverwrites(const FunctionAnalysis &analysis,
                                              const Target *target) {
  return searchWithAllWarps(analysis, target, &OverwriteFinder::run);
}

std::vector<AliasAtNode>
smem::findOverwritesOfParts(const FunctionAnalysis &analysis,
                            const Target *target) {
  return searchWithAllWarps(analysis, target, &OverwriteFinder::runOnParts);
}
