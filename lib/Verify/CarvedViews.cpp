//===- CarvedViews.cpp - Check the pieces of a pool -----------------------===//
//
// An allocation with `smem.carved` is a piece of memory that its author had
// carved into views. The views still see what they saw there if each stays
// within its piece, and no two pieces had a byte of the pool in common.
//
//===----------------------------------------------------------------------===//

#include "Checks.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Unplanned.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/IR/ConstantRange.h"

#include <map>
#include <set>

using namespace mlir;
using namespace smem;
using namespace smem::verify;

using llvm::ConstantRange;

/// Ranges are this wide, so that no operation on terms wraps around in them.
static constexpr unsigned kRangeBits = 192;

static APInt widen(int64_t value) {
  return APInt(kRangeBits, value, /*isSigned=*/true);
}

static ConstantRange between(int64_t low, int64_t high) {
  return ConstantRange(widen(low), widen(high) + 1);
}

static ConstantRange getAllValues(unsigned width) {
  return between(llvm::minIntN(width), llvm::maxIntN(width));
}

static ConstantRange asUnsigned(const ConstantRange &range, unsigned width) {
  return range.truncate(width).zeroExtend(kRangeBits);
}

namespace {

/// Gives each loop variable and each unknown value a leaf of its own, and
/// bounds formulas with LLVM's ranges.
class RangedTerms : public Terms {
public:
  explicit RangedTerms(const Function &function)
      : Terms(function), function(function) {}

  std::pair<int64_t, int64_t> getBounds(Value value) {
    return getBounds(get(value), {});
  }

private:
  /// A counter that a loop carries, and one of its values.
  using Assumption = std::pair<TermId, int64_t>;

  TermId refine(Value value, TermId id) override {
    const Term &term = (*this)[id];
    if (term.kind != Term::LoopVariable &&
        (term.kind != Term::Unknown || term.value != 0))
      return id;
    leaves.push_back(value);
    return getLeaf(Term::Unknown, static_cast<int64_t>(leaves.size()));
  }

  std::pair<int64_t, int64_t> getBounds(TermId id, Assumption assumed) {
    ConstantRange range = getRange(id, assumed);
    return {range.getSignedMin().getSExtValue(),
            range.getSignedMax().getSExtValue()};
  }

  ConstantRange getRange(TermId id, Assumption assumed) {
    if (id == assumed.first)
      return widen(assumed.second);
    if (auto found = ranges.find({id, assumed}); found != ranges.end())
      return found->second;
    Term term = (*this)[id];
    Value leaf = term.kind == Term::Unknown && term.value != 0
                     ? leaves[term.value - 1]
                     : nullptr;
    if (leaf && leaf.getType().isInteger())
      term.width = std::clamp(leaf.getType().getIntOrFloatBitWidth(), 1U, 64U);
    ConstantRange range =
        leaf ? boundLeaf(leaf, id, assumed) : boundOperation(term, assumed);
    if (range.isEmptySet() || !getAllValues(term.width).contains(range))
      range = getAllValues(term.width);
    ranges.try_emplace({id, assumed}, range);
    return range;
  }

  ConstantRange boundLeaf(Value value, TermId id, Assumption assumed) {
    auto argument = dyn_cast<BlockArgument>(value);
    if (!argument || !function.blocks.contains(argument.getOwner()))
      return getAllValues(64);
    if (argument.getArgNumber() != 0)
      return assumed.first ? getAllValues(64) : boundCounter(argument, id);
    SmallVector<LoopTerms, 1> loops = getLoops(argument.getOwner());
    if (loops.empty())
      return getAllValues(64);
    const LoopTerms *loop = &loops.front();
    auto [first, latestFirst] = getBounds(loop->lower, assumed);
    auto [step, longestStep] = getBounds(loop->step, assumed);
    int64_t end = getBounds(loop->upper, assumed).second;
    if (first < 0 || step < 1)
      return getAllValues(64);
    if (first != latestFirst || step != longestStep)
      step = 1;
    int64_t steps = end > first ? (end - first - 1) / step : 0;
    return between(first, first + steps * step);
  }

  /// The hull of a set that has the counter's first value, and that an
  /// iteration maps into itself.
  ConstantRange boundCounter(BlockArgument counter, TermId id) {
    constexpr size_t kMaxValues = 64;
    auto loop = dyn_cast<scf::ForOp>(counter.getOwner()->getParentOp());
    if (!loop)
      return getAllValues(64);
    TermId next = get(loop.getTiedLoopYieldedValue(counter)->get());
    std::set<int64_t> seen;
    SmallVector<std::pair<int64_t, int64_t>> open = {
        getBounds(loop.getTiedLoopInit(counter)->get())};
    while (!open.empty()) {
      auto [low, high] = open.pop_back_val();
      if (low < high)
        open.emplace_back(low + 1, high);
      if (seen.insert(low).second)
        open.push_back(getBounds(next, {id, low}));
      if (seen.size() > kMaxValues)
        return getAllValues(64);
    }
    return between(*seen.begin(), *seen.rbegin());
  }

  ConstantRange boundOperation(const Term &term, Assumption assumed) {
    auto operand = [&](unsigned index) {
      return term.operands[index] ? getRange(term.operands[index], assumed)
                                  : getAllValues(64);
    };
    ConstantRange a = operand(0), b = operand(1);
    bool isPositive = b.isAllPositive();
    bool isShift = between(0, term.width - 1).contains(b);
    switch (term.kind) {
    case Term::Constant:
      return widen(term.value);
    case Term::ThreadId:
      return between(0, function.blockSize
                            ? (*function.blockSize)[term.value] - 1
                            : llvm::maxIntN(32));
    case Term::Add:
      return a.add(b);
    case Term::Sub:
      return a.sub(b);
    case Term::Mul:
      return a.smul_fast(b);
    case Term::DivS:
    case Term::DivU:
    case Term::FloorDiv:
      return a.isAllNonNegative() && isPositive ? a.udiv(b) : getAllValues(64);
    case Term::RemS:
      return isPositive ? a.srem(b) : getAllValues(64);
    case Term::RemU:
      return isPositive ? asUnsigned(a, term.width).urem(b) : getAllValues(64);
    case Term::Mod:
      if (!isPositive)
        return getAllValues(64);
      return a.isAllNonNegative() ? a.urem(b)
                                  : ConstantRange(widen(0), b.getSignedMax());
    case Term::And:
      return a.binaryAnd(b);
    case Term::Xor:
      return a.binaryXor(b);
    case Term::Shl:
      return isShift ? a.smul_fast(ConstantRange(widen(1)).shl(b))
                     : getAllValues(64);
    case Term::ShrS:
    case Term::ShrU:
      return a.isAllNonNegative() && isShift ? a.lshr(b) : getAllValues(64);
    case Term::MinS:
      return a.smin(b);
    case Term::MaxS:
      return a.smax(b);
    case Term::MinU:
      return asUnsigned(a, term.width).umin(asUnsigned(b, term.width));
    case Term::Compare:
      if (!a.isSingleElement() || !b.isSingleElement())
        return getAllValues(1);
      return widen(arith::applyCmpPredicate(
                       static_cast<arith::CmpIPredicate>(term.value),
                       *a.getSingleElement(), *b.getSingleElement())
                       ? -1
                       : 0);
    case Term::Select:
      if (a.isSingleElement())
        return a.getSingleElement()->isZero() ? operand(2) : b;
      return b.unionWith(operand(2), ConstantRange::Signed);
    case Term::CastS:
      return term.value != 0 ? a : ConstantRange::getFull(kRangeBits);
    case Term::CastU:
      return term.value != 0 ? asUnsigned(a, term.value) : getAllValues(64);
    default:
      return getAllValues(64);
    }
  }

  const Function &function;
  /// The values of the leaves, which count from 1.
  SmallVector<Value> leaves;
  std::map<std::pair<TermId, Assumption>, ConstantRange> ranges;
};

/// Bytes of a pool that one view may reach.
struct ReachedBytes {
  int64_t pool, begin, end;
  Operation *piece, *view;
  /// Among the views of its function.
  size_t position;
};

} // namespace

/// The allocation with `smem.carved` that `bytes` is, if any.
static Operation *getPiece(Value bytes) {
  while (auto cast = bytes.getDefiningOp<memref::MemorySpaceCastOp>())
    bytes = cast.getSource();
  Operation *op = bytes.getDefiningOp();
  return op && op->hasAttr(kCarvedAttr) ? op : nullptr;
}

/// The bytes from the start of `view` to its end, or to that of a cast of it.
static uint64_t getViewedBytes(RangedTerms &terms, memref::ViewOp view) {
  MemRefType type = view.getType();
  uint64_t elements = 1;
  for (auto [dimension, extent] : llvm::enumerate(type.getShape())) {
    int64_t most =
        type.isDynamicDim(dimension)
            ? terms
                  .getBounds(
                      view.getSizes()[type.getDynamicDimIndex(dimension)])
                  .second
            : extent;
    elements = llvm::SaturatingMultiply<uint64_t>(elements,
                                                  std::max<int64_t>(most, 0));
  }
  for (Operation *user : view->getUsers()) {
    auto recast = dyn_cast<memref::ReinterpretCastOp>(user);
    if (!recast)
      continue;
    // As an unsigned number, a dynamic entry is larger than any piece.
    uint64_t last = recast.getStaticOffsets().front();
    for (auto [extent, stride] :
         llvm::zip(recast.getStaticSizes(), recast.getStaticStrides()))
      last = llvm::SaturatingMultiplyAdd<uint64_t>(
          static_cast<uint64_t>(extent) - 1, stride, last);
    elements = std::max(elements, llvm::SaturatingAdd<uint64_t>(last, 1));
  }
  std::optional<ElementLayout> element =
      getElementLayout(type.getElementType(), view);
  return llvm::SaturatingMultiply<uint64_t>(elements,
                                            element ? element->size : -1);
}

static LogicalResult checkDisjoint(MutableArrayRef<ReachedBytes> views) {
  llvm::sort(views, [](const ReachedBytes &a, const ReachedBytes &b) {
    return std::tie(a.pool, a.begin, a.position) <
           std::tie(b.pool, b.begin, b.position);
  });
  const ReachedBytes *furthest = nullptr;
  for (const ReachedBytes &own : views) {
    if (furthest && furthest->pool == own.pool && furthest->end > own.begin &&
        furthest->piece != own.piece) {
      InFlightDiagnostic error = emitError(own.view->getLoc());
      error << "this view overlapped another at byte " << own.begin
            << " of their pool, but they are now in different buffers";
      error.attachNote(furthest->view->getLoc()) << "the other view";
      return error;
    }
    if (!furthest || furthest->pool != own.pool || furthest->end < own.end)
      furthest = &own;
  }
  return success();
}

/// No other name of the dynamic memory may be left, once it has been split.
static LogicalResult checkNoDynamicUses(Model &model,
                                        Surroundings &surroundings,
                                        Operation *kernel) {
  Operation *use = nullptr;
  for (Operation *body : surroundings.getLinkage().getReached(kernel))
    walkOwnOps(model, body, [&](Operation *op) {
      if (surroundings.takesDynamicMemory(op))
        use = op;
    });
  if (!use)
    return success();
  return emitError(use->getLoc(), "this takes dynamic shared memory, whose "
                                  "views have moved to other buffers");
}

LogicalResult verify::checkCarvedViews(Model &model, Surroundings &surroundings,
                                       const Function &function) {
  RangedTerms terms(function);
  SmallVector<ReachedBytes> views;
  for (const Function::Node &node : function.nodes) {
    for (Operation *op : node.ops) {
      auto view = dyn_cast<memref::ViewOp>(op);
      Operation *piece = view ? getPiece(view.getSource()) : nullptr;
      if (!piece)
        continue;
      auto [low, high] = terms.getBounds(view.getByteShift());
      uint64_t end =
          llvm::SaturatingAdd<uint64_t>(high, getViewedBytes(terms, view));
      int64_t size =
          std::min(view.getSource().getType().getDimSize(0), kMaxBytes);
      if (low < 0 || size < 0 || end > static_cast<uint64_t>(size)) {
        InFlightDiagnostic error = emitError(view.getLoc());
        error << "this view may leave the piece of its pool that it was given";
        error.attachNote(piece->getLoc()) << "the piece";
        return error;
      }
      auto origin = piece->getAttrOfType<DenseI64ArrayAttr>(kCarvedAttr);
      views.push_back({origin[0], origin[1] + low,
                       origin[1] + static_cast<int64_t>(end), piece, view,
                       views.size()});
    }
  }
  if (failed(checkDisjoint(views)))
    return failure();
  return !views.empty() && views.front().pool == kDynamicPool
             ? checkNoDynamicUses(model, surroundings, function.op)
             : success();
}
