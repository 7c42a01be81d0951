//===- EdgeTiles.cpp - Overwrites up to a run-time bound ------------------===//
//
// Each op of a uniform block that holds a write starts as a candidate. It is
// struck out if it reaches a read, with no other candidate in between, that may
// see a byte which has not been written since. A read is then covered from the
// last of the remaining candidates on any path to it.
//
//===----------------------------------------------------------------------===//

#include "EdgeTiles.h"

#include "Checks.h"
#include "WrittenBytes.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Targets.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

namespace {

/// What the searches in the buffers of a function share.
struct EdgeState {
  EdgeState(const Context &context, const Program &program)
      : context(context), program(program), terms(program.function) {
    Operation *function = program.function.op;
    auto target = function->getAttrOfType<StringAttr>(kTargetAttr);
    warpSizes = getWarpSizes(function, target ? lookupTarget(target.getValue())
                                              : nullptr);
    for (auto [node, ops] : llvm::enumerate(program.function.nodes))
      for (auto [index, op] : llvm::enumerate(ops.ops))
        places[op] = {node, index};
  }

  const Context &context;
  const Program &program;
  SymbolicTerms terms;
  SmallVector<int64_t, 2> warpSizes;
  /// The node of each op, and its index there.
  DenseMap<Operation *, std::pair<unsigned, size_t>> places;
  /// How many more diagrams may grow too large.
  int failuresLeft = 16;
};

class EdgeSearch {
public:
  EdgeSearch(EdgeState &state, unsigned buffer)
      : state(state), model(state.context.module.model),
        divergence(state.context.divergence), program(state.program),
        function(program.function), buffer(buffer),
        own(program.buffers[buffer].own) {}

  bool run(TranslationOptions &options) {
    if (!collectAccesses() ||
        !llvm::any_of(writes, [&](const CutAccess &write) {
          return mayBeCutShort(write);
        }))
      return false;
    if (const Site &site = *program.buffers[buffer].site; site.reallocates)
      ends.insert(site.op);
    for (auto &[op, values] : options.overwrites)
      for (Value value : values)
        if (program.aliasOf.lookup(value) == own)
          ends.insert(op);
    for (const CutAccess &write : llvm::reverse(writes))
      addCandidates(write);
    for (size_t before = 0;
         std::exchange(before, candidates.size()) != candidates.size();)
      llvm::erase_if(candidates, [&](std::pair<Operation *, Value> candidate) {
        return !hidesOldContents(candidate.first) &&
               ends.erase(candidate.first);
      });
    for (auto [op, root] : candidates)
      options.overwrites[op].push_back(root);
    return !candidates.empty();
  }

private:
  bool isOwn(const std::optional<CutFootprint> &footprint) const {
    return footprint && program.aliasOf.lookup(footprint->root) == own;
  }

  /// A select comes after the allocation that it chooses, so only a jump or a
  /// call can bring an older instance to `phi`.
  bool mayBeOld(Alias phi) const {
    llvm::SmallSetVector<Value, 4> sources;
    for (auto [value, alias] : program.aliasOf)
      if (alias == phi)
        sources.insert(value);
    for (size_t next = 0; next < sources.size(); ++next) {
      Alias alias = program.aliasOf.lookup(sources[next]);
      if (alias == own ||
          (alias && !llvm::is_contained(program.getBuffers(alias), buffer)))
        continue;
      Operation *op = sources[next].getDefiningOp();
      if (op && op->getNumRegions() == 0 && !model.getCall(op))
        sources.insert_range(model.getReferences(op->getOperands()));
      else if (alias)
        return true;
    }
    return sources.empty();
  }

  /// Fails if a read may be of an older instance, or with too many writes.
  bool collectAccesses() {
    constexpr size_t kMaxWrites = 256;
    DenseSet<Operation *> ops;
    for (const Access &access : program.accesses) {
      if (!llvm::is_contained(program.getBuffers(access.alias), buffer))
        continue;
      if (access.reads) {
        if (access.alias != own && mayBeOld(access.alias))
          return false;
        reads[access.op].push_back(access.operand);
      } else if (access.writes && access.operand &&
                 !function.blocks.lookup(access.op->getBlock()).group) {
        auto footprint = getCutWrite(model, access.op, access.operand);
        if (isOwn(footprint) && ops.insert(access.op).second)
          writes.push_back({access.op, std::move(*footprint)});
      }
    }
    // A thread that is still waiting may write after a read that follows in the
    // text.
    DenseSet<Operation *> delayed =
        findOpsWithWaitingThreads(state.context, function, ops);
    llvm::erase_if(writes, [&](const CutAccess &write) {
      return delayed.contains(write.op);
    });
    return writes.size() <= kMaxWrites;
  }

  /// Any other write has the same bytes each time, which are enumerated.
  bool mayBeCutShort(const CutAccess &write) const {
    return !write.footprint.counts.empty() || write.footprint.predicate ||
           write.op->getParentOp() != function.op ||
           llvm::any_of(write.footprint.operands, [&](Value index) {
             return divergence.isUniformIn(function, index);
           });
  }

  void addCandidates(const CutAccess &write) {
    Value root = write.footprint.root;
    for (Operation *op = write.op; op != function.op; op = op->getParentOp()) {
      if (!divergence.isDivergent(op->getBlock()) && ends.insert(op).second)
        candidates.emplace_back(op, root);
      if (op->getBlock() == root.getParentBlock())
        return;
    }
  }

  /// The ops that read the buffer from `start` on, before any other end.
  SmallVector<Operation *> findReads(Operation *start) const {
    SmallVector<Operation *> found;
    llvm::SetVector<std::pair<unsigned, size_t>> reached;
    reached.insert(state.places.lookup(start));
    for (size_t next = 0; next < reached.size(); ++next) {
      const Function::Node &node = function.nodes[reached[next].first];
      ArrayRef<Operation *> ops =
          ArrayRef(node.ops).drop_front(reached[next].second);
      const auto *end =
          std::find_if(ops.begin() + (next == 0), ops.end(),
                       [&](Operation *op) { return ends.contains(op); });
      std::copy_if(ops.begin(), end, std::back_inserter(found),
                   [&](Operation *op) { return reads.contains(op); });
      if (end == ops.end())
        for (unsigned edge : node.edges)
          reached.insert({function.edges[edge].target, 0});
    }
    return found;
  }

  bool hidesOldContents(Operation *start) {
    // By the op of the block that holds them.
    llvm::MapVector<Operation *, SmallVector<CutAccess, 1>> later;
    for (Operation *op : findReads(start)) {
      Operation *holder = start->getBlock()->findAncestorOpInBlock(*op);
      if (!holder || !start->isBeforeInBlock(holder))
        return false;
      if (!seen.insert({start, op}).second)
        continue;
      for (Value operand : reads[op]) {
        auto footprint =
            operand ? getCutRead(model, op, operand) : std::nullopt;
        if (!isOwn(footprint))
          return false;
        later[holder].push_back({op, std::move(*footprint)});
      }
    }
    for (auto &[holder, accesses] : later)
      for (int64_t warpSize : state.warpSizes) {
        if (!areCovered(accesses, start, holder, warpSize))
          return false;
        if (!state.terms.hasWarpSize())
          break;
      }
    return true;
  }

  /// Whether the writes from `start` up to `end` have all that `accesses` read.
  bool areCovered(ArrayRef<CutAccess> accesses, Operation *start,
                  Operation *end, int64_t warpSize) {
    using Precision = WrittenBytes::Precision;
    Block *block = start->getBlock();
    int64_t size = program.buffers[buffer].site->size;
    SmallVector<const CutAccess *> between;
    for (const CutAccess &write : writes)
      if (Operation *holder = block->findAncestorOpInBlock(*write.op);
          holder && !holder->isBeforeInBlock(start) &&
          holder->isBeforeInBlock(end))
        between.push_back(&write);
    int64_t rowBytes =
        WrittenBytes::getRowBytes(between.front()->footprint).value_or(size);

    for (Precision precision :
         {Precision::Bounds, Precision::Sums, Precision::Full}) {
      // Where earlier reads have used up the steps, the next starts afresh.
      for (bool goesOn = true;
           goesOn && !accesses.empty() && state.failuresLeft > 0;) {
        WrittenBytes bytes(state.terms, {function, divergence, block, size,
                                         warpSize, rowBytes, precision});
        for (const CutAccess *write : between)
          bytes.add(*write);
        size_t before = accesses.size();
        accesses = accesses.drop_while(
            [&](const CutAccess &read) { return bytes.covers(read); });
        goesOn = bytes.isExhausted() && accesses.size() != before;
        state.failuresLeft -= bytes.isExhausted() && !goesOn;
      }
    }
    return accesses.empty();
  }

  EdgeState &state;
  Model &model;
  const Divergence &divergence;
  const Program &program;
  const Function &function;
  unsigned buffer;
  Alias own;
  /// The operands through which each op reads, or null for an unknown one.
  DenseMap<Operation *, SmallVector<Value, 1>> reads;
  SmallVector<CutAccess, 2> writes;
  /// Each with a value that is the buffer.
  SmallVector<std::pair<Operation *, Value>> candidates;
  /// The candidates, and the ops at which the old contents surely end.
  DenseSet<Operation *> ends;
  /// The reads that each candidate has been checked for.
  DenseSet<std::pair<Operation *, Operation *>> seen;
};

} // namespace

bool verify::findEdgeOverwrites(const Context &context, const Program &program,
                                const DenseSet<unsigned> &wanted,
                                TranslationOptions &options) {
  const Model &model = context.module.model;
  if (wanted.empty() || !program.function.blockSize ||
      !model.hasThreads(program.function.op))
    return false;
  EdgeState state(context, program);
  bool hasAdded = false;
  for (unsigned buffer = 0; buffer < program.buffers.size(); ++buffer)
    if (wanted.contains(buffer) && staysInFunction(model, program, buffer) &&
        program.getWhole(buffer).site->size > 0 &&
        program.isExact(program.buffers[buffer].own))
      hasAdded |= EdgeSearch(state, buffer).run(options);
  return hasAdded;
}
