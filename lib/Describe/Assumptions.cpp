//===- Assumptions.cpp - Where the analyses assume the worst --------------===//

#include "Assumptions.h"

#include "smem/Models/Footprints.h"
#include "smem/Models/Indices.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace smem;

using report::Assumption;

static bool isAssumedAccess(const FlowGraph &graph, const Access &access) {
  const OpFacts *facts = graph[access.node].facts;
  return facts && facts->isAssumed;
}

static constexpr double kManyTrips = 1e12;

/// The iterations of `loop` in one thread, or very many if that is not known.
static double estimateTrips(Operation *loop) {
  auto bounded = cast<LoopLikeOpInterface>(loop);
  auto getConstant = [](std::optional<OpFoldResult> value) {
    return value ? getConstantIntValue(*value) : std::nullopt;
  };
  auto lower = getConstant(bounded.getSingleLowerBound());
  auto upper = getConstant(bounded.getSingleUpperBound());
  auto step = getConstant(bounded.getSingleStep());
  if (!upper || step.value_or(1) <= 0)
    return kManyTrips;
  return std::ceil((static_cast<double>(*upper) - lower.value_or(0)) /
                   step.value_or(1));
}

namespace {

class AssumptionFinder {
public:
  explicit AssumptionFinder(const FunctionAnalysis &analysis)
      : analysis(analysis), function(analysis.function), graph(analysis.graph),
        uses(analysis.uses), accesses(uses.buffers.size()) {
    for (const Access &access : uses.accesses)
      for (unsigned buffer : uses.getBuffers(access.alias))
        accesses[buffer].push_back(&access);
    for (SmallVector<const Access *> &own : accesses)
      llvm::sort(own, [](const Access *a, const Access *b) {
        return std::tuple(a->node, !a->reads, a) <
               std::tuple(b->node, !b->reads, b);
      });
  }

  std::vector<Assumed> run(const ModuleDoubts &callees) {
    addEvents(uses.escapes, Assumption::Escape);
    addEvents(uses.exposures, Assumption::Exposure);
    for (auto [index, buffer] : llvm::enumerate(uses.buffers)) {
      if (!buffer.isLocal)
        continue;
      if (!buffer.callee) {
        addLifetime(buffer, index);
        addWrites(index);
      } else if (auto inside = callees.find(buffer.callee);
                 inside != callees.end() && inside->second.cost != 0) {
        const Doubt &doubt = inside->second.doubts.front();
        found.push_back({doubt.assumption, doubt.op, Assumed::Subject::Frame,
                         static_cast<unsigned>(index)});
      }
    }
    addRegions();
    return std::move(found);
  }

private:
  Operation *getOp(unsigned node) const {
    return graph[node].op ? graph[node].op : graph[node].block->getParentOp();
  }

  void add(Assumption assumption, Operation *op, unsigned buffer,
           unsigned node = 0) {
    found.push_back({assumption, op, Assumed::Subject::Buffer, buffer, node});
  }

  void addEvents(ArrayRef<AliasAtNode> events, Assumption assumption) {
    DenseSet<unsigned> seen;
    for (auto [alias, node] : events)
      for (unsigned buffer : uses.getBuffers(alias))
        if (uses.buffers[buffer].isLocal && seen.insert(buffer).second)
          add(assumption, getOp(node), buffer);
  }

  void addLifetime(const Buffer &buffer, unsigned index) {
    const Access *unknown = nullptr, *start = nullptr;
    for (const Access *access : accesses[index]) {
      if (access->kind == Access::Kind::End)
        continue;
      if (isAssumedAccess(graph, *access))
        unknown = access;
      else if (access->kind != Access::Kind::Plain)
        start = access;
    }
    if (unknown)
      add(Assumption::UnknownOp, getOp(unknown->node), index);
    // The transfer that an escape may start goes with the escape.
    if (start && !buffer.pendingAtReturn.empty() && !buffer.escapes)
      add(Assumption::NoWait, getOp(start->node), index);
    if (function.hasUnknownCallers && isKeptBetweenCalls(analysis, buffer))
      add(Assumption::UnknownCallers, function.op, index);
  }

  /// The outermost loop or divergent branch around `write` that lies between
  /// two nodes, or else its own op. Also gives how often it repeats `write`.
  std::pair<Operation *, double> widen(const Access &write, unsigned after,
                                       unsigned before) const {
    Operation *outer = getOp(write.node);
    // A loop of blocks has no bounds to read.
    const Node &node = graph[write.node];
    double trips = node.inCycle && !node.block->isEntryBlock() ? kManyTrips : 1;
    for (Operation *parent = outer->getParentOp();
         graph.hasSpan(parent) && parent != function.op;
         parent = parent->getParentOp()) {
      auto [first, last] = graph.getSpan(parent);
      bool isLoop = isa<LoopLikeOpInterface>(parent);
      if (first <= after || last >= before ||
          (!isLoop && analysis.uniformity.isUniformBranch(parent)))
        break;
      trips *= isLoop ? estimateTrips(parent) : 1;
      outer = parent;
    }
    return {outer, trips};
  }

  /// The most bytes that all threads may write in one run of an access.
  double estimateBytes(const Access &write) const {
    constexpr int64_t kMaxThreads = 1024;
    Operation *op = getOp(write.node);
    std::optional<Footprint> footprint =
        write.value ? analysis.model.getFootprint(op, write.value)
                    : std::nullopt;
    if (!footprint)
      return std::numeric_limits<float>::max();
    double bytes = footprint->runBytes;
    for (Footprint::Dimension dimension : footprint->dimensions)
      bytes *= dimension.extent;
    if (llvm::all_of(footprint->operands, [&](Value operand) {
          return analysis.uniformity.isUniform(operand);
        }))
      return bytes;
    return bytes * analysis.model.countThreads(op).value_or(
                       function.getThreads().value_or(kMaxThreads));
  }

  /// The fewest bytes whose writes may end the contents of `buffer`. A read at
  /// an unknown place is taken to see all, but may keep to one slot or skip
  /// padding.
  int64_t getLeastOverwrite(unsigned buffer) {
    constexpr int64_t kMaxSlots = 8;
    int64_t size = uses.buffers[buffer].site->size;
    auto isAtUnknownPlace = [&](const Access *access) {
      if (!access->reads || access->kind == Access::Kind::End)
        return false;
      if (!access->value)
        return true;
      auto footprint =
          analysis.model.getFootprint(getOp(access->node), access->value);
      return footprint && !analysis.indices.getStart(*footprint).isKnown;
    };
    auto [entry, isNew] = leastOverwrites.try_emplace(buffer, size);
    if (isNew && llvm::any_of(accesses[buffer], isAtUnknownPlace))
      entry->second = std::min(size, std::max(size / kMaxSlots, kMinPartBytes));
    return entry->second;
  }

  /// Finds the writes between two reads that are enough to cover `buffer`.
  void addWrites(unsigned buffer) {
    ArrayRef<unsigned> made = uses.buffers[buffer].reallocations;
    unsigned after = made.empty() ? 0 : made.front();
    auto isRead = [](const Access *access) { return access->reads; };
    for (ArrayRef<const Access *> rest = accesses[buffer]; !rest.empty();) {
      ArrayRef<const Access *> writes = rest.take_until(isRead);
      rest = rest.drop_front(writes.size());
      unsigned before = rest.empty() ? graph.size() : rest.front()->node;
      addWrites(buffer, writes, after, before);
      after = before;
      rest = rest.drop_front(!rest.empty());
    }
  }

  void addWrites(unsigned buffer, ArrayRef<const Access *> writes,
                 unsigned after, unsigned before) {
    std::optional<std::pair<Operation *, unsigned>> first;
    double bytes = 0;
    for (const Access *write : writes) {
      if (!write->writes || write->alias != buffer || write->node == after ||
          isAssumedAccess(graph, *write))
        continue;
      auto [outer, trips] = widen(*write, after, before);
      bytes += trips * estimateBytes(*write);
      if (!first)
        first = {getOp(write->node), graph.hasSpan(outer)
                                         ? graph.getSpan(outer).first
                                         : write->node};
    }
    if (first && bytes >= getLeastOverwrite(buffer))
      add(function.blockSize || !function.hasThreads ? Assumption::PartialWrite
                                                     : Assumption::BlockSize,
          first->first, buffer, first->second);
  }

  void addRegions() {
    const WaitingThreads &waiting =
        analysis.uniformity.getWaitingThreads(graph);
    llvm::MapVector<unsigned, Assumed> regions;
    for (unsigned node = 0; node < graph.size(); ++node) {
      if (!analysis.divergent.contains(node) ||
          (analysis.uniformity.isUniform(graph[node].block) &&
           !waiting.contains(node)))
        continue;
      unsigned time = analysis.divergent.getTime(node);
      Assumed region{Assumption::Divergence, getOp(node),
                     Assumed::Subject::Region, time};
      if (node == 0 && function.hasUnknownCallers)
        region.assumption = Assumption::UnknownCallers;
      else if (analysis.uniformity.isUniform(graph[node].block))
        region.assumption = Assumption::WaitingThreads;
      else if (!graph[node].block->isEntryBlock() &&
               !graph[node].predecessors.empty())
        region.op = getOp(graph[node].predecessors.front());
      auto [entry, isNew] = regions.insert({time, region});
      // A wait under a branch joins that branch to the code after it.
      if (!isNew && entry->second.assumption == Assumption::Divergence &&
          region.assumption == Assumption::WaitingThreads)
        entry->second.assumption = Assumption::WaitingThreads;
    }
    llvm::append_range(found, llvm::make_second_range(regions));
  }

  const FunctionAnalysis &analysis;
  const Function &function;
  const FlowGraph &graph;
  const BufferUses &uses;
  DenseMap<unsigned, int64_t> leastOverwrites;
  /// For each buffer, in program order.
  std::vector<SmallVector<const Access *>> accesses;
  std::vector<Assumed> found;
};

} // namespace

std::vector<Assumed> smem::findAssumptions(const FunctionAnalysis &analysis,
                                           const ModuleDoubts &callees) {
  return AssumptionFinder(analysis).run(callees);
}

/// As if each asynchronous access to `buffers` ended where it starts.
static void endAtOnce(BufferUses &uses, const DenseSet<unsigned> &buffers) {
  auto isMeant = [&](unsigned alias) {
    return llvm::any_of(uses.getBuffers(alias), [&](unsigned buffer) {
      return buffers.contains(buffer);
    });
  };
  llvm::erase_if(uses.inFlight, [&](const InFlight &pending) {
    return isMeant(pending.alias);
  });
  llvm::erase_if(uses.accesses, [&](const Access &access) {
    return access.kind == Access::Kind::End && isMeant(access.alias);
  });
  for (unsigned buffer : buffers)
    uses.buffers[buffer].pendingAtReturn.clear();
}

solver::Problem smem::getProblemWithout(const FunctionAnalysis &analysis,
                                        ArrayRef<Assumed> dropped,
                                        const AllocationOptions &options) {
  FunctionAnalysis hopeful = analysis;
  BufferUses &uses = hopeful.uses;
  DenseSet<unsigned> regions, contained, described, awaited;
  std::deque<Site> sites;
  for (const Assumed &assumed : dropped) {
    if (assumed.subject == Assumed::Subject::Region)
      regions.insert(assumed.index);
    if (assumed.subject != Assumed::Subject::Buffer)
      continue;
    Buffer &buffer = uses.buffers[assumed.index];
    if (assumed.assumption == Assumption::Escape) {
      contained.insert(assumed.index);
      buffer.leaks = false;
      if (!buffer.pendingAtReturn.empty())
        awaited.insert(assumed.index);
    } else if (assumed.assumption == Assumption::Exposure) {
      buffer.isExposed = false;
    } else if (assumed.assumption == Assumption::UnknownOp) {
      described.insert(assumed.index);
      awaited.insert(assumed.index);
    } else if (assumed.assumption == Assumption::NoWait) {
      awaited.insert(assumed.index);
    } else if (assumed.assumption == Assumption::UnknownCallers) {
      sites.emplace_back(*buffer.site).kind = Site::Kind::Attribution;
      buffer.site = &sites.back();
    } else {
      buffer.reallocations.push_back(assumed.node);
    }
  }
  auto isAmong = [&](unsigned alias, const DenseSet<unsigned> &buffers) {
    return llvm::any_of(uses.getBuffers(alias), [&](unsigned buffer) {
      return buffers.contains(buffer);
    });
  };
  llvm::erase_if(uses.escapes, [&](AliasAtNode escape) {
    return isAmong(escape.alias, contained);
  });
  for (Access &access : uses.accesses)
    if (isAssumedAccess(analysis.graph, access) &&
        isAmong(access.alias, described))
      access.reads = false;
  endAtOnce(uses, awaited);
  hopeful.divergent.dissolve(regions);
  Interference interference(hopeful, options.overwrites,
                            options.hasGroupBarriers(), options.target);
  return interference.getProblemOfParts().value_or(interference.problem);
}
