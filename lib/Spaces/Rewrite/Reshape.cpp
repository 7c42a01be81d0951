//===- Reshape.cpp - Other forms of a function ----------------------------===//
//
// Cutting an op along a parallel loop gives each operand tiles, which the
// planner can then place one by one. A *split* cuts all users of a buffer
// alike. A *window* cuts off an op's first rows. Unrolling a loop once lets one
// iteration's tile arrive while the other's is in use.
//
//===----------------------------------------------------------------------===//

#include "Rewrite/Rewrite.h"

#include "smem/Models/Overlaps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/Utils/Utils.h"

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

using Cut = Reshaping::Cut;

static SmallVector<Operation *> listOps(Operation *function) {
  SmallVector<Operation *> ops;
  function->walk([&](Operation *op) { ops.push_back(op); });
  return ops;
}

/// The loop that alone indexes dimension `dim` of `operand`, if its iterations
/// are independent and it is never part of a compound index.
static std::optional<unsigned>
getCuttableLoop(Overlaps &overlaps, OpOperand &operand, unsigned dim) {
  auto op = dyn_cast<linalg::LinalgOp>(operand.getOwner());
  if (!op || !op.hasPureBufferSemantics() || op.hasDynamicShape() ||
      op.hasIndexSemantics() ||
      !llvm::all_of(*op.getBlock(), [](Operation &nested) {
        return isMemoryEffectFree(&nested);
      }))
    return std::nullopt;
  auto loop = dyn_cast<AffineDimExpr>(
      op.getMatchingIndexingMap(&operand).getResult(dim));
  if (!loop || op.getIteratorTypesArray()[loop.getPosition()] !=
                   utils::IteratorType::parallel)
    return std::nullopt;
  for (OpOperand &other : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&other);
    auto count = llvm::count_if(map.getResults(), [&](AffineExpr index) {
      return index.isFunctionOfDim(loop.getPosition());
    });
    bool hasLoop = map.getResultPosition(loop).has_value();
    if (count != (hasLoop ? 1 : 0) || (op.isDpsInit(&other) && !hasLoop))
      return std::nullopt;
    for (OpOperand &output : op.getDpsInitsMutable())
      if (isa<MemRefType>(other.get().getType()) &&
          overlaps.mayOverlap(other.get(), output.get()) &&
          (other.get() != output.get() ||
           map != op.getMatchingIndexingMap(&output) ||
           overlaps.mayOverlapItself(output.get())))
        return std::nullopt;
  }
  return loop.getPosition();
}

namespace {

class Proposer {
public:
  Proposer(Model &model, const Program &program, const Assignments &assignments)
      : program(program), assignments(assignments),
        overlaps(model, program.function) {
    for (auto [number, op] : llvm::enumerate(listOps(program.function)))
      numbers[op] = number;
  }

  void addSplits() {
    for (auto [buffer, assignment] : llvm::zip(program.buffers, assignments)) {
      if (!buffer.isUnconstrained() || !assignment.isSlow() ||
          buffer.uses.size() < 2)
        continue;
      Value root = buffer.members.front().value;
      for (unsigned dim = 0; dim < cast<MemRefType>(root.getType()).getRank();
           ++dim)
        if (trySplit(buffer, root, dim))
          break;
    }
  }

  void addWindows() {
    for (auto [buffer, assignment] : llvm::zip(program.buffers, assignments))
      if (buffer.isUnconstrained() && assignment.isSlow())
        for (const Use &use : buffer.uses)
          if (use.reads && !use.writes && use.takesEitherSpace)
            tryWindow(*use.operand);
  }

  void addUnrollings() {
    constexpr size_t kMaxSteps = 32;
    for (const BlockInfo &block : program.blocks) {
      if (!block.wraps || block.steps.size() > kMaxSteps)
        continue;
      auto loop = cast<scf::ForOp>(block.ir->getParentOp());
      if (loop.getStaticTripCount()->ugt(3) && !loop.getUnsignedCmp() &&
          llvm::all_of(block.steps, [&](unsigned step) {
            return isLeaf(program.steps[step].op);
          }))
        found.push_back({Reshaping::Kind::Unroll, {Cut{numbers.at(loop)}}});
    }
  }

  bool tryAdd(Reshaping reshaping) {
    DenseMap<unsigned, const Cut *> own;
    for (const Cut &cut : reshaping.cuts) {
      auto known = cuts.find(cut.op);
      const Cut &other = known != cuts.end()
                             ? known->second
                             : *own.try_emplace(cut.op, &cut).first->second;
      if (other.loop != cut.loop || other.parts != cut.parts)
        return false;
    }
    for (const Cut &cut : reshaping.cuts)
      cuts.try_emplace(cut.op, cut);
    found.push_back(std::move(reshaping));
    return true;
  }

  std::vector<Reshaping> found;

private:
  /// All parts but the last are equal, and each fits beside another.
  bool trySplit(const spaces::Buffer &buffer, Value root, unsigned dim) {
    constexpr int64_t kMaxParts = 8;
    int64_t extent = cast<MemRefType>(root.getType()).getDimSize(dim);
    int64_t count = 2;
    while (count < kMaxParts && 2 * buffer.size / count > program.capacity)
      count *= 2;
    if (extent < count || buffer.size / count > program.capacity)
      return false;
    SmallVector<int64_t, 4> parts;
    for (int64_t left = extent; left > 0; left -= parts.back())
      parts.push_back(std::min(left, llvm::divideCeilSigned(extent, count)));

    Reshaping split{Reshaping::Kind::Split};
    for (const Use &use : buffer.uses) {
      if (use.frees)
        continue;
      std::optional<unsigned> loop =
          use.operand->get() == root
              ? getCuttableLoop(overlaps, *use.operand, dim)
              : std::nullopt;
      if (!loop)
        return false;
      split.cuts.push_back({numbers.at(use.operand->getOwner()), *loop, parts,
                            use.operand->getOperandNumber()});
    }
    return tryAdd(std::move(split));
  }

  /// As many rows as take a quarter of the fast memory.
  void tryWindow(OpOperand &operand) {
    auto type = cast<MemRefType>(operand.get().getType());
    for (unsigned dim = 0; dim < type.getRank(); ++dim) {
      std::optional<unsigned> loop = getCuttableLoop(overlaps, operand, dim);
      if (!loop)
        continue;
      int64_t extent = type.getDimSize(dim);
      double share = static_cast<double>(program.capacity) / 4 /
                     getBytes(type, program.function);
      auto rows = static_cast<int64_t>(std::min(share, 0.5) *
                                       static_cast<double>(extent));
      if (rows > 0 && tryAdd({Reshaping::Kind::Window,
                              {{numbers.at(operand.getOwner()),
                                *loop,
                                {rows, extent - rows},
                                operand.getOperandNumber()}}}))
        return;
    }
  }

  const Program &program;
  const Assignments &assignments;
  Overlaps overlaps;
  DenseMap<Operation *, unsigned> numbers;
  DenseMap<unsigned, Cut> cuts;
};

/// Makes each tile once, just after its buffer, so that ops share it.
class Cutter {
public:
  /// Returns the op's parts.
  ArrayRef<Operation *> cut(Operation *whole, const Cut &how) {
    auto [entry, isNew] = partsOf.try_emplace(whole);
    if (!isNew)
      return entry->second;
    auto op = cast<linalg::LinalgOp>(whole);
    AffineExpr loop = getAffineDimExpr(how.loop, op.getContext());
    int64_t first = 0;
    for (int64_t size : how.parts) {
      Operation *part = OpBuilder(whole).clone(*whole);
      for (OpOperand &operand : whole->getOpOperands())
        if (auto dim =
                op.getMatchingIndexingMap(&operand).getResultPosition(loop))
          part->setOperand(operand.getOperandNumber(),
                           getTile(operand.get(), *dim, first, size));
      entry->second.push_back(part);
      first += size;
    }
    whole->erase();
    return entry->second;
  }

private:
  Value getTile(Value source, unsigned dim, int64_t first, int64_t size) {
    Value &tile = tiles[{source, dim, first, size}];
    if (tile)
      return tile;
    SmallVector<int64_t> sizes(cast<MemRefType>(source.getType()).getShape());
    SmallVector<int64_t> origin(sizes.size(), 0);
    sizes[dim] = size;
    origin[dim] = first;
    OpBuilder builder(source.getContext());
    builder.setInsertionPointAfterValue(source);
    return tile = memref::SubViewOp::create(
               builder, source.getLoc(), source, origin, sizes,
               SmallVector<int64_t>(sizes.size(), 1));
  }

  DenseMap<Operation *, SmallVector<Operation *>> partsOf;
  DenseMap<std::tuple<Value, unsigned, int64_t, int64_t>, Value> tiles;
};

} // namespace

std::vector<Reshaping> spaces::proposeReshapings(Model &model,
                                                 const Program &program,
                                                 Reshaping::Kind kind,
                                                 const Assignments &assignments,
                                                 ArrayRef<Reshaping> accepted) {
  Proposer proposer(model, program, assignments);
  for (const Reshaping &reshaping : accepted)
    proposer.tryAdd(reshaping);
  if (kind == Reshaping::Kind::Split)
    proposer.addSplits();
  else if (kind == Reshaping::Kind::Window)
    proposer.addWindows();
  else
    proposer.addUnrollings();
  return std::move(proposer.found);
}

std::vector<SmallVector<Value>>
spaces::reshape(Operation *function, ArrayRef<Reshaping> reshapings) {
  SmallVector<Operation *> ops = listOps(function);
  std::vector<SmallVector<Value>> tiles(reshapings.size());
  Cutter cutter;
  for (auto [reshaping, made] : llvm::zip(reshapings, tiles))
    if (reshaping.kind != Reshaping::Kind::Unroll)
      for (const Cut &cut : reshaping.cuts)
        for (Operation *part : cutter.cut(ops[cut.op], cut))
          made.push_back(part->getOperand(cut.operand));
  for (auto [reshaping, made] : llvm::zip(reshapings, tiles)) {
    if (reshaping.kind != Reshaping::Kind::Unroll)
      continue;
    auto loop = cast<scf::ForOp>(ops[reshaping.cuts[0].op]);
    if (succeeded(loopUnrollByFactor(loop, 2)))
      loop.walk(
          [&, &made = made](memref::SubViewOp tile) { made.push_back(tile); });
  }
  return tiles;
}
