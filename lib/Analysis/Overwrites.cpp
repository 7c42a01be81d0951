//===- Overwrites.cpp - Where old contents end ----------------------------===//

#include "Limits.h"
#include "Steps.h"
#include "smem/Models/Indices.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace smem;

using Dimension = Footprint::Dimension;

namespace {

/// A set of bytes.
class Coverage {
public:
  void add(int64_t begin, int64_t bytes) {
    total += bytes;
    if (!runs.empty() && runs.back().second == begin)
      runs.back().second += bytes;
    else
      runs.emplace_back(begin, begin + bytes);
  }

  void add(int64_t begin, ArrayRef<Dimension> dimensions, int64_t bytes) {
    if (dimensions.empty())
      return add(begin, bytes);
    for (int64_t i = 0; i < dimensions.back().extent; ++i)
      add(begin + i * dimensions.back().stride, dimensions.drop_back(), bytes);
  }

  bool contains(int64_t size) {
    if (total < size)
      return false;
    llvm::sort(runs);
    int64_t end = 0;
    for (auto [from, to] : std::exchange(runs, {})) {
      from = std::max(from, end);
      if (std::min(to, size) <= from)
        continue;
      total = runs.empty() ? 0 : total;
      end = std::min(to, size);
      add(from, end - from);
    }
    return !runs.empty() && total == size;
  }

private:
  std::vector<std::pair<int64_t, int64_t>> runs;
  /// With repeats, so at least the number of bytes.
  int64_t total = 0;
};

/// A write, seen from a block around it.
struct Write {
  /// The op of that block.
  Operation *op;
  const Footprint *footprint;
  Index start;
  /// Each is 1 where the write happens.
  SmallVector<Index, 1> conditions;
  SmallVector<unsigned, 2> iterations;
  unsigned sharedThreadIds = 0;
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
  explicit OverwriteFinder(const FunctionAnalysis &analysis)
      : analysis(analysis), graph(analysis.graph), uses(analysis.uses),
        indices(analysis.function.hasThreads, analysis.function.blockSize),
        algebra(indices.getAlgebra()), reads(uses.buffers.size()),
        firstWrites(uses.buffers.size(), graph.size()) {}

  std::vector<AliasAtNode> run() {
    std::vector<SmallVector<const Access *, 2>> writes(
        uses.aliases.getAll().size());
    for (const Access &access : uses.accesses) {
      if (access.kind == Access::Kind::End)
        continue;
      for (unsigned buffer : uses.getBuffers(access.alias)) {
        if (access.reads)
          reads[buffer].push_back(access.node);
        if (access.writes)
          firstWrites[buffer] = std::min(firstWrites[buffer], access.node);
      }
      if (access.writes)
        writes[access.alias].push_back(&access);
    }
    for (auto [alias, accesses] : llvm::enumerate(writes))
      if (!accesses.empty() && mayHaveContents(alias, accesses.back()->node))
        findFor(alias, accesses);
    return std::move(found);
  }

private:
  /// Whether a write may come before `node`. If not, a proof would gain
  /// nothing.
  bool mayHaveContents(unsigned alias, unsigned node) const {
    if (alias >= uses.buffers.size() || firstWrites[alias] < node)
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

  bool isRead(unsigned alias, unsigned first, unsigned last) const {
    return llvm::any_of(uses.getBuffers(alias), [&](unsigned buffer) {
      const unsigned *read = llvm::lower_bound(reads[buffer], first);
      return read != reads[buffer].end() && *read <= last;
    });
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

  void findFor(unsigned alias, ArrayRef<const Access *> accesses) {
    std::optional<int64_t> size = getSize(alias);
    if (!size)
      return;
    std::deque<Footprint> footprints;
    SmallVector<Write> writes;
    for (const Access *access : accesses) {
      Operation *op = graph[access->node].op;
      // Where threads may be waiting, a write may come after a read that
      // follows it in the text.
      if (!access->value || graph[access->node].kind != Node::Kind::Op ||
          analysis.uniformity.getWaitingThreads(graph).contains(access->node))
        continue;
      if (overwritesAllocation(*access)) {
        found.push_back({alias, access->node});
        continue;
      }
      auto footprint = analysis.model.getFootprint(op, access->value);
      if (footprint && isWhole(footprint->root, alias)) {
        const Footprint &kept = footprints.emplace_back(std::move(*footprint));
        writes.push_back({op, &kept, indices.getStart(kept)});
      }
    }
    DenseMap<Block *, SmallVector<const Write *, 1>> direct;
    for (const Write &write : writes)
      direct[write.op->getBlock()].push_back(&write);
    llvm::MapVector<Block *, SmallVector<Write, 1>> blocks;
    for (const Write &write : writes) {
      auto others =
          direct.find(indices.getEntry(write.op->getBlock()).otherArm);
      addToBlocks(write,
                  others != direct.end() && hasTwin(write, others->second),
                  blocks);
    }
    for (auto &[block, own] : blocks)
      findRuns(alias, *size, own);
  }

  /// Enters a write in each uniform block around it. If the other arm of its
  /// branch makes it too, the condition does not matter.
  void addToBlocks(Write write, bool isInBothArms,
                   llvm::MapVector<Block *, SmallVector<Write, 1>> &blocks) {
    constexpr unsigned kMaxLevels = 8;
    const Footprint &footprint = *write.footprint;
    auto require = [&](const Index &condition) {
      write.conditions.push_back(condition);
      return condition.isKnown && condition.high != 0;
    };
    if (!write.start.isKnown ||
        (footprint.predicate && !require(indices.get(footprint.predicate))))
      return;
    for (unsigned level = 0; level < kMaxLevels; ++level) {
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
      if (entry.iteration)
        write.iterations.push_back(*entry.iteration);
      write.sharedThreadIds |= entry.sharedThreadId;
      write.op = block->getParentOp();
    }
  }

  /// Going backwards finds the latest start of each run.
  void findRuns(unsigned alias, int64_t size, ArrayRef<Write> writes) {
    Coverage coverage;
    std::optional<unsigned> next;
    for (const Write &write : llvm::reverse(writes)) {
      auto [first, last] = graph.getSpan(write.op);
      if (next && isRead(alias, first, *next))
        coverage = Coverage();
      next = first;
      if (isRead(alias, first, last) || !mayHaveContents(alias, first))
        continue;
      cover(write, coverage);
      if (coverage.contains(size)) {
        found.push_back({alias, first});
        coverage = Coverage();
      }
    }
  }

  /// Whether the write happens for every value of every variable in `support`,
  /// as far as its conditions allow.
  bool rangesFreely(const Write &write, ArrayRef<unsigned> support) {
    unsigned threadIds = write.start.threadIds;
    for (const Index &condition : write.conditions)
      threadIds |= condition.threadIds;
    Region *group = graph[graph.getSpan(write.op).first].group;
    if (group ? (threadIds | write.sharedThreadIds) != 0
              : (threadIds & write.sharedThreadIds) != 0)
      return false;

    auto free = write.iterations;
    for (const Index &id : {group ? indices.getGroupIndex(*group) : Index(),
                            indices.getThreadId(0), indices.getThreadId(1),
                            indices.getThreadId(2)})
      for (Index::Term term : id.terms)
        free.push_back(term.atom);
    return llvm::all_of(support, [&](unsigned atom) {
      return !isVariable(atom) || llvm::is_contained(free, atom);
    });
  }

  bool isVariable(unsigned atom) const {
    return algebra.getAtom(atom).kind == IndexAlgebra::Kind::Variable;
  }

  /// Pays for visiting all points of `dimensions`, if the budget allows.
  bool afford(ArrayRef<Dimension> dimensions, size_t cost) {
    int64_t points = 1;
    for (Dimension dimension : dimensions)
      if ((points *= dimension.extent) > kMaxPoints)
        return false;
    int64_t work = points * static_cast<int64_t>(cost + 1);
    if (work > budget)
      return false;
    budget -= work;
    return true;
  }

  void cover(const Write &write, Coverage &coverage) {
    SmallVector<const Index *> parts = {&write.start};
    for (const Index &condition : write.conditions)
      if (condition.low != 1)
        parts.push_back(&condition);
    SmallVector<unsigned> support = algebra.getSupport(parts);
    if (!rangesFreely(write, support))
      return;
    if (parts.size() == 1 &&
        llvm::all_of(support, [&](unsigned atom) { return isVariable(atom); }))
      return coverBox(write, coverage);

    auto all = write.footprint->dimensions;
    for (unsigned atom : support)
      if (isVariable(atom))
        all.push_back({algebra.getAtom(atom).high + 1, 0});
    if (!afford(all, support.size()))
      return;
    algebra.enumerate(support, [&](IndexAlgebra::Evaluator evaluate) {
      if (llvm::all_of(llvm::drop_begin(parts), [&](const Index *holds) {
            return evaluate(*holds) == 1;
          }))
        coverage.add(evaluate(write.start), write.footprint->dimensions,
                     write.footprint->runBytes);
    });
  }

  /// For a linear address with no condition. A dense tiling becomes one run.
  void coverBox(const Write &write, Coverage &coverage) {
    int64_t begin = write.start.constant;
    auto dimensions = write.footprint->dimensions;
    for (auto [atom, factor] : write.start.terms) {
      int64_t high = algebra.getAtom(atom).high;
      begin += std::min<int64_t>(factor, 0) * high;
      dimensions.push_back({high + 1, std::abs(factor)});
    }
    llvm::sort(dimensions,
               [](Dimension a, Dimension b) { return a.stride < b.stride; });
    int64_t bytes = write.footprint->runBytes;
    ArrayRef<Dimension> rest = dimensions;
    for (; !rest.empty() && rest[0].stride <= bytes; rest = rest.drop_front())
      bytes += (rest[0].extent - 1) * rest[0].stride;
    if (rest.empty() || afford(rest, 0))
      coverage.add(begin, rest, bytes);
  }

  const FunctionAnalysis &analysis;
  const FlowGraph &graph;
  const BufferUses &uses;
  Indices indices;
  IndexAlgebra &algebra;
  /// For each buffer, in rising order.
  std::vector<SmallVector<unsigned, 2>> reads;
  std::vector<unsigned> firstWrites;
  std::vector<AliasAtNode> found;
  int64_t budget = kMaxProofWork;
};

} // namespace

std::vector<AliasAtNode>
smem::findOverwrites(const FunctionAnalysis &analysis) {
  return OverwriteFinder(analysis).run();
}
