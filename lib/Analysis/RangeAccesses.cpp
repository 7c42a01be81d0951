//===- RangeAccesses.cpp - Accesses at their places -----------------------===//

#include "smem/Analysis/RangeAccesses.h"

#include "Limits.h"

using namespace mlir;
using namespace smem;

using Ends = CallSummary::Ends;

/// External buffers are given imaginary places from here on, above any
/// arena.
static constexpr int64_t kExternalBase = int64_t(1) << 62;
static constexpr Extent kAllExternal = {kExternalBase,
                                        std::numeric_limits<int64_t>::max()};

static Mode getMode(const Access &access) {
  return access.writes ? Mode::Write : Mode::Read;
}

const CallSummary *RangeAccesses::getCallee(unsigned node,
                                            unsigned kind) const {
  const OpFacts *facts = analysis.graph[node].facts;
  if (!facts || !facts->call)
    return nullptr;
  auto found = callees.find(module.getFunctions().lookup(facts->call->callee));
  return found == callees.end() ? nullptr : &found->second[kind];
}

bool RangeAccesses::synchronizes(unsigned index, unsigned kind) const {
  const Node &node = analysis.graph[index];
  if (const CallSummary *callee = getCallee(index, kind))
    return callee->alwaysSynchronizes;
  // All threads reach a barrier, or the kernel hangs. Not so a fence.
  return node.facts && node.facts->sync == kSyncKinds[kind] &&
         (kSyncKinds[kind] == Sync::Barrier ||
          !analysis.divergent.contains(index));
}

/// What `access` must come after, and what it leaves for later ones.
Ends RangeAccesses::getModes(const Access &access, unsigned kind) const {
  Mode mode = getMode(access);
  if (access.kind == Access::Kind::Call) {
    const CallSummary *callee = getCallee(access.node, kind);
    if (!callee)
      return {mode, mode};
    return access.calleeBuffer ? callee->buffers[*access.calleeBuffer]
                               : callee->frame;
  }
  bool isFence = kSyncKinds[kind] == Sync::ProxyFence;
  bool incoming =
      access.kind != Access::Kind::End && (!isFence || access.asyncProxy);
  bool outgoing =
      access.kind != Access::Kind::Start && !(isFence && access.asyncProxy);
  return {incoming ? mode : Mode::None, outgoing ? mode : Mode::None};
}

/// Whether the function's first accesses are to be ordered after the last of an
/// earlier call. Where no barrier can do that, its buffers lie apart.
bool RangeAccesses::followsEarlierCall() const {
  return analysis.function.hasUnknownCallers && !analysis.divergent.contains(0);
}

/// The nodes from which the return is reached with no synchronisation after
/// their own. `added` are the nodes that get a new one before them.
llvm::BitVector RangeAccesses::findLast(ArrayRef<unsigned> added,
                                        unsigned kind) const {
  const FlowGraph &graph = analysis.graph;
  llvm::BitVector isLast(graph.size());
  auto follows = [&](unsigned from, unsigned) {
    return graph[from].group ||
           !(llvm::binary_search(added, from) || synchronizes(from, kind));
  };
  SmallVector<unsigned> last = graph.getReturns();
  llvm::append_range(last,
                     graph.findReachable(Direction::Backward, last, follows));
  for (unsigned node : last)
    isLast.set(node);
  return isLast;
}

/// The extents of the buffers that can take part in a hazard.
std::vector<std::optional<Extent>>
RangeAccesses::getWatched(ArrayRef<Extent> extents) const {
  ArrayRef<Buffer> buffers = analysis.uses.buffers;
  std::vector<std::optional<Extent>> watched(buffers.size());
  SmallVector<unsigned> locals;
  for (auto [index, buffer] : llvm::enumerate(buffers)) {
    if (!buffer.site) {
      if (options.withinBuffers && buffer.isPassedPlanned)
        watched[index] = kAllExternal;
      continue;
    }
    int64_t external = kExternalBase + static_cast<int64_t>(index);
    Extent extent =
        buffer.isLocal ? extents[index] : Extent{external, external + 1};
    if (extent.begin == extent.end)
      continue;
    if (buffer.isLocal)
      locals.push_back(index);
    if (options.withinBuffers || buffer.mayRunAgain(analysis.graph) ||
        (followsEarlierCall() && !buffer.reallocations.empty()))
      watched[index] = extent;
  }

  llvm::sort(locals, [&](unsigned a, unsigned b) {
    return extents[a].begin < extents[b].begin;
  });
  int64_t end = 0;
  for (auto [position, index] : llvm::enumerate(locals)) {
    Extent extent = extents[index];
    if (extent.begin < end ||
        (position + 1 < locals.size() &&
         extents[locals[position + 1]].begin < extent.end))
      watched[index] = extent;
    end = std::max(end, extent.end);
  }
  return watched;
}

/// A phi in a divergent loop is redefined on each iteration, with no place for
/// a barrier. Its instance of `buffer` is still known if that can only come
/// from one phi outside, which dominates all that pass it on.
unsigned RangeAccesses::getOrigin(unsigned alias, unsigned buffer) const {
  const Aliases &aliases = analysis.uses.aliases;
  ArrayRef<Alias> all = aliases.getAll();
  llvm::SmallSetVector<unsigned, 4> inside, outside;
  auto add = [&](unsigned other) {
    bool isInside = all[other].isPhi() &&
                    analysis.divergent.contains(all[other].definition);
    if (llvm::binary_search(all[other].buffers, buffer))
      (isInside ? inside : outside).insert(other);
  };
  add(alias);
  for (size_t next = 0; next < inside.size(); ++next) {
    Value value = all[inside[next]].value;
    // A call may return an instance that it has made.
    Operation *op = value.getDefiningOp();
    if (next == kMaxDivergentPhis || (op && analysis.model.getCall(op)))
      return RangeAccess::kUnknown;
    for (Value source : aliases.getSources(value))
      llvm::for_each(aliases.lookup(source), add);
  }
  if (outside.size() != 1)
    return RangeAccess::kUnknown;
  Value origin = all[outside.front()].value;
  auto isDominated = [&](unsigned phi) {
    Value value = all[phi].value;
    Operation *op = value.getDefiningOp();
    return dominance.properlyDominates(
        origin, op ? op : &value.getParentBlock()->front());
  };
  return origin && llvm::all_of(inside, isDominated) ? outside.front()
                                                     : RangeAccess::kUnknown;
}

SmallVector<RangeAccess, 1>
RangeAccesses::getRanges(unsigned alias,
                         ArrayRef<std::optional<Extent>> watched) const {
  const BufferUses &uses = analysis.uses;
  SmallVector<RangeAccess, 1> ranges;
  llvm::SmallDenseMap<std::tuple<int64_t, int64_t, solver::Half>, size_t>
      positions;
  for (unsigned buffer : uses.getBuffers(alias)) {
    std::optional<Extent> extent = watched[buffer];
    if (!extent)
      continue;
    RangeAccess range{*extent, alias, buffer};
    range.buffer = buffer;
    if (auto existing = uses.buffers[buffer].getExistingOffset())
      range.shift = extent->begin - *existing;
    auto [position, isNew] = positions.try_emplace(
        {extent->begin, extent->end, extent->half}, ranges.size());
    if (!uses.buffers[buffer].site)
      range.instance = RangeAccess::kParameter;
    else if (!isNew)
      range.instance = RangeAccess::kUnknown;
    else if (uses.mayBeOld(alias, buffer))
      range.instance = getOrigin(alias, buffer);
    if (isNew) {
      ranges.push_back(range);
      continue;
    }
    RangeAccess &twin = ranges[position->second];
    if (twin.shift != range.shift)
      range.shift.reset();
    twin = range;
  }
  return ranges;
}

unsigned RangeAccesses::getPattern(const Access &access, int64_t offset) {
  if (access.kind != Access::Kind::Plain)
    return RangeAccess::kUnknown;
  if (options.withinBuffers &&
      analysis.model.isAtomic(analysis.graph[access.node].op))
    return RangeAccess::kAtomic;
  if (offset >= kExternalBase)
    return RangeAccess::kUnknown;
  auto [ownership, isNew] = ownerships.try_emplace(&access);
  if (isNew)
    ownership->second = findOwnership(analysis, access);
  if (!ownership->second)
    return RangeAccess::kUnknown;
  SmallVector<int64_t, 3> key;
  for (ThreadDigit digit : *ownership->second)
    key.append({digit.stride, llvm::mod(offset + digit.phase, digit.period)});
  return patterns.try_emplace(key, patterns.size()).first->second;
}

/// Tells the thread that runs `node`, where a branch around it admits only one.
unsigned RangeAccesses::getOnlyThread(const Node &node) {
  Model &model = analysis.model;
  Region *group = node.group;
  Operation *scope = group ? group->getParentOp() : analysis.function.op;
  for (Operation *op = node.op; op && op != scope; op = op->getParentOp()) {
    std::optional<Role> role = model.getRole(op);
    if (!role)
      continue;
    auto [entry, isNew] = singleThreads.try_emplace(
        {role->first, role->second, group}, RangeAccess::kUnknown);
    if (isNew && model.countThreads(op) == 1)
      entry->second = singleThreads.size();
    if (entry->second != RangeAccess::kUnknown)
      return entry->second;
  }
  return RangeAccess::kUnknown;
}

std::vector<NodeAccesses>
RangeAccesses::getNodeAccesses(ArrayRef<Extent> extents, unsigned kind) {
  const BufferUses &uses = analysis.uses;
  SMEM_ASSERT(extents.size() == uses.buffers.size(),
              "each buffer has an extent");
  if (!analysis.function.hasThreads ||
      (kSyncKinds[kind] == Sync::ProxyFence && !module.usesAsyncProxy()))
    return {};
  std::vector<std::optional<Extent>> watched = getWatched(extents);
  if (llvm::none_of(watched, [](auto &extent) { return extent.has_value(); }))
    return {};

  std::vector<NodeAccesses> nodes(analysis.graph.size());
  std::vector<SmallVector<RangeAccess, 1>> ranges;
  for (auto [index, alias] : llvm::enumerate(uses.aliases.getAll())) {
    if (ranges.emplace_back(getRanges(index, watched)).empty())
      continue;
    for (unsigned node : alias.isPhi()
                             ? ArrayRef(alias.definition)
                             : ArrayRef(uses.buffers[index].reallocations))
      nodes[node].redefined.push_back(index);
  }
  bool hasIncoming = false;
  for (const Access &access : uses.accesses) {
    auto [first, last] = getModes(access, kind);
    for (RangeAccess range : ranges[access.alias]) {
      range.node = access.node;
      if (access.isOfOldInstance)
        range.alias = range.instance = RangeAccess::kUnknown;
      if (kSyncKinds[kind] == Sync::Barrier)
        range.pattern = getPattern(access, range.bytes.begin);
      if (const Buffer &buffer = uses.buffers[range.buffer];
          buffer.isLocal && !buffer.cuts.empty()) {
        auto [begin, end] = buffer.getBytes(access.parts);
        range.bytes = {range.bytes.begin + begin, range.bytes.begin + end};
      }
      if (kSyncKinds[kind] == Sync::Barrier && options.withinBuffers)
        range.thread = getOnlyThread(analysis.graph[access.node]);
      if ((range.mode = first) != Mode::None)
        nodes[access.node].incoming.push_back(range);
      if ((range.mode = last) != Mode::None)
        nodes[access.node].outgoing.push_back(range);
      hasIncoming |= first != Mode::None;
    }
  }
  // A wait in a callee may end a caller's write to any buffer that it passes.
  if (options.withinBuffers && !analysis.function.isRoot &&
      kSyncKinds[kind] == Sync::Barrier)
    for (unsigned node : uses.waits)
      nodes[node].outgoing.push_back({kAllExternal,
                                      RangeAccess::kUnknown,
                                      RangeAccess::kParameter,
                                      RangeAccess::kUnknown,
                                      Mode::Write,
                                      {},
                                      RangeAccess::kUnknown,
                                      0,
                                      node});
  if (!hasIncoming)
    return {};
  if (followsEarlierCall()) {
    SmallVector<RangeAccess, 0> earlier;
    llvm::BitVector isLast = findLast({}, kind);
    for (unsigned node : isLast.set_bits())
      llvm::append_range(earlier, nodes[node].outgoing);
    nodes[0].outgoing = std::move(earlier);
  }
  for (auto [node, here] : llvm::enumerate(nodes)) {
    const OpFacts *facts = analysis.graph[node].facts;
    here.synchronizesInside =
        kSyncKinds[kind] == Sync::Barrier && facts && facts->synchronizesInside;
    here.synchronizes = synchronizes(node, kind);
  }
  return nodes;
}

CallSummary RangeAccesses::summarize(ArrayRef<unsigned> added,
                                     unsigned kind) const {
  const FlowGraph &graph = analysis.graph;
  auto follows = [&](unsigned from, unsigned to) {
    return (graph[from].group || !synchronizes(from, kind)) &&
           (graph[to].group || !llvm::binary_search(added, to));
  };
  FlowGraph::NodeSet isFirst =
      graph.findReachable(Direction::Forward, 0, follows);
  CallSummary result{std::vector<Ends>(analysis.uses.buffers.size())};
  result.alwaysSynchronizes = llvm::none_of(
      isFirst, [&](unsigned node) { return graph[node].isReturn; });

  llvm::BitVector isLast = findLast(added, kind);
  for (const Access &access : analysis.uses.accesses) {
    auto [first, last] = getModes(access, kind);
    for (unsigned buffer : analysis.uses.getBuffers(access.alias)) {
      Ends &own = analysis.uses.buffers[buffer].isLocal
                      ? result.frame
                      : result.buffers[buffer];
      own.first = std::max(own.first,
                           isFirst.contains(access.node) ? first : Mode::None);
      own.last = std::max(own.last, isLast[access.node] ? last : Mode::None);
    }
  }
  return result;
}
