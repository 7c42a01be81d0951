//===- LiveRanges.cpp - Follow each buffer along each block ---------------===//

#include "Read/Reader.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Interfaces/AlignmentAttrInterface.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

/// Whether the views between `home` and `view` mean the same on a copy of
/// `home` without gaps.
static bool survivesPacking(Value view, Value home, bool isLocal) {
  auto type = cast<MemRefType>(home.getType());
  auto packed = MemRefType::get(type.getShape(), type.getElementType(),
                                AffineMap(), type.getMemorySpace());
  for (Value at = view; at != home; at = getViewSource(at))
    if (!isLocal &&
        isa<memref::ReinterpretCastOp, memref::ViewOp>(at.getDefiningOp()))
      return false;
  return type.isStrided() && (view == home || type == packed ||
                              memref::CastOp::areCastCompatible(packed, type));
}

/// Whether `op` counts on the distances between the rows of its operand, or on
/// their alignment.
static bool dependsOnStrides(Operation *op) {
  auto aligned = dyn_cast<AlignmentAttrOpInterface>(op);
  return (aligned && aligned.getMaybeAlign()) ||
         isa<vector::GatherOp, vector::ScatterOp, gpu::SubgroupMmaLoadMatrixOp,
             gpu::SubgroupMmaStoreMatrixOp>(op);
}

/// Whether the op stores every element of the operand, after reading it or not.
static bool writesAll(const Use &use) {
  auto op = dyn_cast<linalg::LinalgOp>(use.operand->getOwner());
  return use.overwrites ||
         (use.writes && op && !op.hasDynamicShape() &&
          !llvm::is_contained(op.getStaticLoopRanges(), 0) &&
          op.getMatchingIndexingMap(use.operand).isProjectedPermutation());
}

static bool areDisjoint(Value a, Value b) {
  auto x = a.getDefiningOp<memref::SubViewOp>();
  auto y = b.getDefiningOp<memref::SubViewOp>();
  auto endsBefore = [](memref::SubViewOp first, memref::SubViewOp second,
                       size_t dim) {
    int64_t offset = first.getStaticOffsets()[dim];
    return first.getStaticStrides()[dim] == 1 &&
           second.getStaticStrides()[dim] == 1 &&
           ShapedType::isStatic(offset) &&
           ShapedType::isStatic(second.getStaticOffsets()[dim]) &&
           offset + first.getStaticSizes()[dim] <=
               second.getStaticOffsets()[dim];
  };
  return llvm::any_of(llvm::seq(x.getStaticOffsets().size()), [&](size_t dim) {
    return endsBefore(x, y, dim) || endsBefore(y, x, dim);
  });
}

namespace {

class LiveRangeReader {
public:
  LiveRangeReader(Reader &reader, unsigned index,
                  const DenseSet<std::pair<unsigned, unsigned>> &kills)
      : reader(reader), program(reader.program), buffer(program.buffers[index]),
        bufferIndex(index), alias(reader.firstAliases[index]),
        root(buffer.members.front().value),
        isShared(!program.hasThreads && !reader.overlaps.isExclusive(root)),
        kills(kills) {
    for (auto [number, use] : llvm::enumerate(buffer.uses))
      if (use.writes)
        writers.push_back(number);
  }

  void run() {
    if (buffer.reason == Reason::None && buffer.size <= program.capacity)
      addWholeRanges();
    if (!program.hasThreads)
      addTiles();
    llvm::sort(buffer.ranges, [](const LiveRange &a, const LiveRange &b) {
      return std::tuple(a.rank, a.layer, a.points.front().uses.front()) <
             std::tuple(b.rank, b.layer, b.points.front().uses.front());
    });
  }

private:
  using Uses = SmallVector<unsigned, 2>;

  /// The uses from the step at `first` to that at `last`.
  std::pair<unsigned, unsigned> getUsesIn(unsigned block, unsigned first,
                                          unsigned last) const {
    auto countBefore = [&](unsigned node) -> unsigned {
      auto isBefore = [&](const Use &use) {
        return program.steps[use.step].first < node;
      };
      return llvm::partition_point(buffer.uses, isBefore) - buffer.uses.begin();
    };
    return {countBefore(program.getStep(block, first).first),
            countBefore(program.getStep(block, last).last + 1)};
  }

  bool isWrittenIn(std::pair<unsigned, unsigned> uses) const {
    const unsigned *writer = llvm::lower_bound(writers, uses.first);
    return writer != writers.end() && *writer < uses.second;
  }

  bool isLive(unsigned node) const {
    return buffer.isExternal || isShared ||
           reader.interference.liveness.isLive(alias, node);
  }

  void addWholeRanges() {
    llvm::MapVector<unsigned, Uses> byBlock;
    Region *outermost = root.getParentRegion();
    for (auto [number, use] : llvm::enumerate(buffer.uses)) {
      for (unsigned step = use.step;;) {
        unsigned index = program.steps[step].block;
        const BlockInfo &block = program.blocks[index];
        if (block.allowsCopies)
          byBlock[index].push_back(number);
        if (block.ir->getParent() == outermost)
          break;
        step = *block.parent;
      }
    }
    for (auto &[block, uses] : byBlock)
      add(makeRange(block, root, uses, nextLayer++));
  }

  void addTiles() {
    using Tiles = llvm::MapVector<Value, Uses>;
    llvm::MapVector<std::pair<Value, unsigned>, Tiles> layers;
    for (auto [number, use] : llvm::enumerate(buffer.uses)) {
      // Such a view may leave the tile that it is made of.
      for (Value view = use.operand->get();
           view != root && !isa<memref::ReinterpretCastOp, memref::ViewOp>(
                               view.getDefiningOp());
           view = getViewSource(view)) {
        unsigned block = reader.indexOfBlock.at(view.getParentBlock());
        if (view.getDefiningOp<memref::SubViewOp>() &&
            cast<MemRefType>(view.getType()).hasStaticShape() &&
            program.blocks[block].allowsCopies &&
            reader.getPosition(use.step, block))
          layers[{getViewSource(view), block}][view].push_back(number);
      }
    }
    for (auto &[key, tiles] : layers) {
      bool ownsBlock =
          !mayOverlapItself(key.first) && dividesBlock(key.second, tiles);
      unsigned layer = nextLayer++;
      for (auto &[tile, uses] : tiles)
        if (isSurelyInBounds(tile, key.second, uses))
          addTile(makeRange(key.second, tile, uses, layer), ownsBlock);
    }
  }

  static bool mayOverlapItself(Value view) {
    for (; view; view = getViewSource(view))
      if (view.getDefiningOp<memref::ReinterpretCastOp>())
        return true;
    return false;
  }

  /// Whether each run of `block` makes the use.
  bool alwaysRuns(unsigned use, unsigned block) const {
    for (const OpStep *step = &program.steps[buffer.uses[use].step];
         step->block != block;) {
      step = &program.steps[*program.blocks[step->block].parent];
      auto loop = dyn_cast<LoopLikeOpInterface>(step->op);
      std::optional<APInt> tripCount =
          loop ? loop.getStaticTripCount() : std::nullopt;
      if (!tripCount || tripCount->isZero())
        return false;
    }
    return true;
  }

  /// A tile that is only used under a condition may lie outside its buffer.
  bool isSurelyInBounds(Value tile, unsigned block,
                        ArrayRef<unsigned> uses) const {
    auto view = tile.getDefiningOp<memref::SubViewOp>();
    return (view.getSource() == root && view->getNumOperands() == 1 &&
            view.getSourceType().hasStaticShape()) ||
           llvm::any_of(uses,
                        [&](unsigned use) { return alwaysRuns(use, block); });
  }

  /// Whether each access in the block is to just one of `tiles`.
  bool dividesBlock(unsigned block,
                    const llvm::MapVector<Value, Uses> &tiles) const {
    constexpr size_t kMaxWrittenTiles = 64;
    auto [begin, end] =
        getUsesIn(block, 0, program.blocks[block].getLastPosition());
    if (tiles.size() > kMaxWrittenTiles || !isWrittenIn({begin, end}))
      return false;
    size_t covered = 0;
    for (const auto *tile = tiles.begin(); tile != tiles.end(); ++tile) {
      covered += llvm::count_if(
          tile->second, [&](unsigned use) { return !buffer.uses[use].frees; });
      for (const auto *other = tiles.begin(); other != tile; ++other)
        if (!areDisjoint(tile->first, other->first))
          return false;
    }
    return covered + (buffer.uses[end - 1].frees ? 1 : 0) == end - begin;
  }

  /// Unless it has its bytes to itself, nothing may write between its uses.
  void addTile(LiveRange range, bool ownsBlock) {
    if (range.size > program.capacity || range.size == 0)
      return;
    if (ownsBlock)
      return add(std::move(range));
    auto uses = getUsesIn(range.block, range.points.front().position,
                          range.points.back().position);
    if (isWrittenIn(uses))
      return;
    const unsigned *next = llvm::lower_bound(writers, uses.first);
    std::optional<unsigned> written =
        next == writers.begin()
            ? std::nullopt
            : reader.getPosition(buffer.uses[*std::prev(next)].step,
                                 range.block);
    for (UsePoint &point : range.points) {
      point.needsContents = true;
      point.earliest = std::max(point.earliest, written ? *written + 1 : 0);
    }
    range.wraps = mayWrap(range);
    program.blocks[range.block].wraps |= range.wraps;
    add(std::move(range));
  }

  bool mayWrap(const LiveRange &range) {
    const BlockInfo &block = program.blocks[range.block];
    auto loop = dyn_cast<scf::ForOp>(block.ir->getParentOp());
    std::optional<APInt> tripCount =
        loop ? loop.getStaticTripCount() : std::nullopt;
    if (!tripCount || tripCount->ule(1) ||
        !program.blocks[program.steps[*block.parent].block].allowsCopies ||
        isWrittenIn(getUsesIn(range.block, 0, block.getLastPosition())) ||
        getOverlapping(range.block).writes.getNext(0) != kNoPosition)
      return false;
    constexpr size_t kMaxValues = 32;
    SmallVector<Value> needed = {range.home};
    for (size_t next = 0; next < needed.size(); ++next) {
      Value value = needed[next];
      Operation *op = value.getDefiningOp();
      if (value.getParentBlock() != block.ir || value == loop.getInductionVar())
        continue;
      if (!op || op->getNumRegions() != 0 || !isPure(op) ||
          needed.size() > kMaxValues)
        return false;
      llvm::append_range(needed, op->getOperands());
    }
    return true;
  }

  void add(LiveRange range) {
    if (range.size != 0 &&
        llvm::any_of(range.points,
                     [](const UsePoint &point) { return point.canBeFast; }))
      buffer.ranges.push_back(std::move(range));
  }

  void addUse(UsePoint &point, const LiveRange &range, unsigned number) const {
    const Use &use = buffer.uses[number];
    const OpStep &step = program.steps[use.step];
    double outer = program.blocks[range.block].totalRuns;
    point.uses.push_back(number);
    point.bytes +=
        outer == 0 ? 0
                   : use.bytes * program.blocks[step.block].totalRuns / outer;
    point.writes |= use.writes;
    bool isPacked =
        cast<MemRefType>(range.home.getType()).getLayout().isIdentity();
    point.canBeFast &=
        use.takesEitherSpace && !use.frees &&
        (isPacked || !dependsOnStrides(step.op)) &&
        survivesPacking(use.operand->get(), range.home,
                        range.home == root && !buffer.isExternal);
  }

  /// Whether the earlier contents of the range are dead at `point`.
  bool endsContents(const LiveRange &range, const UsePoint &point) const {
    const OpStep &step = program.getStep(range.block, point.position);
    if (!isLeaf(step.op))
      return !isLive(step.first) && range.home == root;
    if (reads(point))
      return false;
    if (range.home == root && !buffer.isExternal && !isShared &&
        isOverwrite(range, point))
      return true;
    return llvm::any_of(point.uses, [&](unsigned number) {
      const Use &use = buffer.uses[number];
      return use.operand->getOwner() == step.op &&
             (use.frees ||
              (use.overwrites && use.operand->get() == range.home));
    });
  }

  bool reads(const UsePoint &point) const {
    return llvm::any_of(point.uses,
                        [&](unsigned use) { return buffer.uses[use].reads; });
  }

  const OverlappingAccesses &getOverlapping(unsigned block) {
    auto [entry, isNew] = overlapping.try_emplace(block);
    if (isNew)
      entry->second = reader.getOverlapping(bufferIndex, block);
    return entry->second;
  }

  /// An eviction stores all bytes. Those that the function leaves alone may be
  /// another thread's, or in memory that cannot be written.
  bool mayBeEvicted(const LiveRange &range, const UsePoint &point) const {
    return !isShared || llvm::any_of(point.uses, [&](unsigned number) {
      const Use &use = buffer.uses[number];
      return use.operand->get() == range.home && writesAll(use) &&
             alwaysRuns(number, range.block);
    });
  }

  void addOverlaps(LiveRange &range) {
    const auto &[all, writes] = getOverlapping(range.block);
    for (UsePoint &point : range.points) {
      unsigned position = point.position;
      point.earliest = writes.getSettledPosition(position);
      point.nextOverlap = all.getNext(position + 1);
      point.nextOverlappingWrite = writes.getNext(position + 1);
      if ((point.writes ? all : writes).getNext(position) == position ||
          (point.writes && !mayBeEvicted(range, point))) {
        point.canBeFast = false;
        buffer.mayOverlap = true;
      }
    }
  }

  LiveRange makeRange(unsigned index, Value home, ArrayRef<unsigned> uses,
                      unsigned layer) {
    const BlockInfo &block = program.blocks[index];
    auto size = static_cast<int64_t>(
        std::min<double>(getBytes(home.getType(), program.function),
                         static_cast<double>(program.capacity) + 1));
    LiveRange range{index, home, size, layer,
                    2 * block.depth + (home == root ? 0 : 1)};
    range.isConstant = home == root && writers.empty() &&
                       reader.model.isConstant(root) &&
                       block.ir == &program.function->getRegion(0).front();
    for (unsigned use : uses) {
      unsigned position = *reader.getPosition(buffer.uses[use].step, index);
      if (range.points.empty() || range.points.back().position != position)
        range.points.push_back({position});
      addUse(range.points.back(), range, use);
    }
    addOverlaps(range);

    unsigned next = block.getLastPosition();
    bool isNeeded = isLive(program.steps[block.steps.back()].last);
    bool isReadNext = true;
    for (UsePoint &point : llvm::reverse(range.points)) {
      bool isKill = endsContents(range, point);
      isNeeded |= point.nextOverlap <= std::exchange(next, point.position);
      point.isNeededAfter = isNeeded;
      point.needsContents = isNeeded = !isKill && (isNeeded || reads(point));
      // An overwrite that takes several steps is complete by the next read.
      point.fills = !program.hasThreads ||
                    (isKill && isReadNext && isOverwrite(range, point));
      isReadNext = reads(point);
    }
    bool hasContents = isLive(reader.analysis.graph.getStart(block.ir));
    unsigned earliest = reader.getFirstAvailable(home, index);
    for (UsePoint &point : range.points) {
      point.needsContents &= hasContents;
      point.earliest = std::max(point.earliest, earliest);
      hasContents |= point.writes;
      earliest = point.writes ? point.position + 1 : earliest;
    }
    return range;
  }

  bool isOverwrite(const LiveRange &range, const UsePoint &point) const {
    return kills.contains(
        {alias, program.getStep(range.block, point.position).first});
  }

  Reader &reader;
  Program &program;
  spaces::Buffer &buffer;
  unsigned bufferIndex;
  unsigned alias;
  Value root;
  /// Other buffers may overlap it.
  bool isShared;
  const DenseSet<std::pair<unsigned, unsigned>> &kills;
  SmallVector<unsigned> writers;
  /// By block.
  std::map<unsigned, OverlappingAccesses> overlapping;
  unsigned nextLayer = 0;
};

} // namespace

void Reader::readLiveRanges() {
  DenseSet<std::pair<unsigned, unsigned>> kills;
  for (auto [alias, node] : interference.overwrites)
    kills.insert({alias, node});
  for (auto [index, buffer] : llvm::enumerate(program.buffers))
    if (buffer.mayHaveResidencies())
      LiveRangeReader(*this, index, kills).run();
}
