//===- EdgeTiles.cpp - Overwrites up to a run-time bound ------------------===//

#include "EdgeTiles.h"

#include "Coverage.h"
#include "Limits.h"
#include "smem/Models/Counters.h"

using namespace mlir;
using namespace smem;

static bool hasRead(ArrayRef<const Access *> reads, unsigned first,
                    unsigned last) {
  const auto *next = llvm::partition_point(
      reads, [&](const Access *read) { return read->node < first; });
  return next != reads.end() && (*next)->node <= last;
}

namespace {

/// The search in one buffer.
class EdgeTileSearch {
public:
  EdgeTileSearch(const FunctionAnalysis &analysis, TileAccesses &accesses,
                 unsigned buffer, ArrayRef<const Access *> reads)
      : analysis(analysis), graph(analysis.graph), accesses(accesses),
        buffer(buffer), reads(reads) {}

  /// Enters a write in each uniform block around it.
  void addWrite(const Access &access) {
    const Node &node = graph[access.node];
    if (node.kind != Node::Kind::Op || node.group || !access.value ||
        analysis.uniformity.getWaitingThreads(graph).contains(access.node))
      return;
    std::optional<CutFootprint> footprint =
        getCutWrite(analysis.model, node.op, access.value);
    if (!footprint || !isOwn(footprint->root) ||
        !analysis.uniformity.isUniform(footprint->root))
      return;
    Operation *op = node.op;
    for (unsigned level = 0;
         level <= kMaxWriteLevels && op != analysis.function.op;
         ++level, op = op->getParentOp()) {
      Block *block = op->getBlock();
      if (analysis.uniformity.isUniform(block)) {
        std::optional<TileAccess> write =
            accesses.read(node.op, *footprint, block, /*isWrite=*/true);
        if (!write)
          return;
        auto [first, last] = graph.getSpan(op);
        if (hasRead(reads, first, last))
          return;
        isCutShort |= accesses.isCutShort(*write);
        writes.push_back({first, last, block, std::move(*write)});
      }
      if (block == footprint->root.getParentBlock())
        return;
    }
  }

  /// The nodes at which the old contents end, besides `ends`.
  SmallVector<unsigned> run(DenseSet<unsigned> ends, int64_t &budget) {
    if (!isCutShort)
      return {};
    SmallVector<unsigned> starts;
    for (const Write &write : llvm::reverse(writes))
      if (ends.insert(write.first).second)
        starts.push_back(write.first);
    for (size_t before = 0;
         std::exchange(before, starts.size()) != starts.size();)
      llvm::erase_if(starts, [&](unsigned start) {
        return !hidesOldContents(start, ends, budget) && ends.erase(start);
      });
    return starts;
  }

private:
  struct Write {
    /// The nodes of the op of `block` that holds it.
    unsigned first, last;
    Block *block;
    TileAccess access;
  };

  bool isOwn(Value root) const {
    return analysis.uses.aliases.getOwnAlias(root) == buffer;
  }

  bool hidesOldContents(unsigned start, const DenseSet<unsigned> &ends,
                        int64_t &budget) {
    if (budget < 0)
      return false;
    FlowGraph::NodeSet reached = graph.findReachable(
        Direction::Forward, {start},
        [&](unsigned, unsigned to) { return !ends.contains(to); });
    budget -= reached.size() + reads.size();
    Block *block = graph[start].block;
    SmallVector<const Access *> later;
    for (const Access *read : reads) {
      if (!reached.contains(read->node))
        continue;
      const Node &node = graph[read->node];
      if (read->node < start || node.group || !read->value ||
          !block->findAncestorOpInBlock(*node.op))
        return false;
      later.push_back(read);
    }
    return llvm::all_of(later, [&](const Access *read) {
      return proven.contains({start, read}) ||
             (isCovered(*read, start) && proven.insert({start, read}).second);
    });
  }

  /// Whether the writes from `start` up to `read` have all that it sees.
  bool isCovered(const Access &read, unsigned start) {
    Operation *op = graph[read.node].op;
    Block *block = graph[start].block;
    std::optional<CutFootprint> footprint =
        getCutRead(analysis.model, op, read.value);
    if (!footprint || !isOwn(footprint->root))
      return false;
    std::optional<TileAccess> seen =
        accesses.read(op, *footprint, block, /*isWrite=*/false);
    SmallVector<TileAccess *> between;
    for (Write &write : writes)
      if (write.block == block && write.first >= start &&
          write.last < read.node)
        between.push_back(&write.access);
    return seen && accesses.covers(between, *seen, block,
                                   analysis.uses.buffers[buffer].site->size);
  }

  const FunctionAnalysis &analysis;
  const FlowGraph &graph;
  TileAccesses &accesses;
  unsigned buffer;
  /// In the order of their nodes.
  ArrayRef<const Access *> reads;
  std::vector<Write> writes;
  bool isCutShort = false;
  DenseSet<std::pair<unsigned, const Access *>> proven;
};

} // namespace

/// Whether a guard or loop around `op`, with no read in it, has a run-time
/// bound.
static bool hasRunTimeBound(const FunctionAnalysis &analysis, Indices &indices,
                            Operation *op, ArrayRef<const Access *> reads) {
  for (unsigned level = 0;
       level < kMaxWriteLevels && op->getParentOp() != analysis.function.op;
       ++level, op = op->getParentOp()) {
    auto [first, last] = analysis.graph.getSpan(op->getParentOp());
    if (hasRead(reads, first, last))
      return false;
    if (!indices.getEntry(op->getBlock()).condition.isKnown)
      return true;
  }
  return false;
}

/// Whether `slot` is chosen at run time, and all `reads` name it.
static bool isSlotOfAll(const FunctionAnalysis &analysis, Value slot,
                        ArrayRef<const Access *> reads) {
  auto names = [&](const Access *read) {
    std::optional<CutFootprint> seen =
        read->value ? getCutRead(analysis.model, analysis.graph[read->node].op,
                                 read->value)
                    : std::nullopt;
    return seen && llvm::any_of(seen->operands, [&](Value index) {
             return isComputedAlike(index, slot);
           });
  };
  return slot.getDefiningOp() && analysis.uniformity.isUniform(slot) &&
         llvm::all_of(reads, names);
}

bool smem::mayWriteEdgeTile(const FunctionAnalysis &analysis, Indices &indices,
                            const Access &write, const Footprint *footprint,
                            ArrayRef<const Access *> reads) {
  const Node &node = analysis.graph[write.node];
  if (!footprint)
    return write.value && getCutWrite(analysis.model, node.op, write.value);
  return hasRunTimeBound(analysis, indices, node.op, reads) ||
         (node.inCycle &&
          hasRead(reads, write.node, analysis.graph.size() - 1) &&
          llvm::any_of(footprint->operands, [&](Value slot) {
            return isSlotOfAll(analysis, slot, reads);
          }));
}

void EdgeTiles::addOverwrites(unsigned buffer, ArrayRef<const Access *> reads,
                              ArrayRef<const Access *> writes,
                              std::vector<AliasAtNode> &found) {
  if (!analysis.function.hasThreads || !analysis.function.blockSize ||
      writes.size() > kMaxEdgeWrites || analysis.uses.buffers[buffer].escapes ||
      !isOnlyReadBy(analysis, buffer, reads) || (budget -= found.size()) < 0)
    return;
  EdgeTileSearch search(analysis, accesses, buffer, reads);
  for (const Access *write : writes)
    search.addWrite(*write);
  DenseSet<unsigned> ends(llvm::from_range,
                          analysis.uses.buffers[buffer].reallocations);
  for (auto [alias, node] : found)
    if (alias == buffer)
      ends.insert(node);
  for (unsigned node : search.run(std::move(ends), budget))
    found.push_back({buffer, node});
}
