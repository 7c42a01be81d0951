//===- Indices.cpp - Addresses as functions of thread ids -----------------===//

#include "smem/Models/Indices.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/IntegerSet.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace smem;

/// Longer chains of definitions are unknown, which bounds the recursion.
static constexpr unsigned kMaxDepth = 128;

bool Indices::fits(const Index &index, Type type) {
  if (type.isInteger(1))
    return index.low >= 0 && index.high <= 1;
  unsigned width = type.isIndex() ? 32 : type.getIntOrFloatBitWidth();
  return width != 0 && llvm::isIntN(width, index.low) &&
         llvm::isIntN(width, index.high);
}

static bool isSignedCast(Operation *op) {
  return isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp,
             index::CastSOp, LLVM::SExtOp, LLVM::TruncOp>(op);
}

static bool isUnsignedCast(Operation *op) {
  return isa<arith::IndexCastUIOp, arith::ExtUIOp, index::CastUOp,
             LLVM::ZExtOp>(op);
}

/// The dimension of which `bound` is the thread id or the block size.
static std::optional<unsigned> getDimension(OpFoldResult bound,
                                            ThreadRegister::Kind kind) {
  auto value = dyn_cast<Value>(bound);
  for (unsigned casts = 0; value && casts < kMaxDepth; ++casts) {
    if (auto source = getThreadRegister(value); source && source->kind == kind)
      return source->dimension;
    Operation *op = value.getDefiningOp();
    if (!op || !(isSignedCast(op) || isUnsignedCast(op)) ||
        !(value.getType().isIndex() || value.getType().isInteger(32) ||
          value.getType().isInteger(64)))
      break;
    value = op->getOperand(0);
  }
  return std::nullopt;
}

Indices::Indices(bool hasThreads, BlockSize blockSize,
                 std::optional<int64_t> warpSize)
    : blockSize(blockSize), warpSize(warpSize) {
  if (!hasThreads)
    return;
  for (auto [dimension, id] : llvm::enumerate(threadIds)) {
    int64_t extent = blockSize ? (*blockSize)[dimension] : 1;
    id = extent == 1 ? Index(0) : algebra.makeVariable(extent);
    id.threadIds = 1U << dimension;
  }
}

Index Indices::get(Value value) {
  if (auto found = indices.find(value); found != indices.end())
    return found->second;
  if (depth > kMaxDepth || !value.getType().isSignlessIntOrIndex())
    return {};
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Index index = read(value);
  if (!fits(index, value.getType()))
    index = Index();
  index = refine(value, index);
  return indices[value] = index;
}

Index Indices::getStart(const Footprint &footprint) {
  return get(footprint.start, footprint.operands, {});
}

Index Indices::getGroupIndex(Region &region) {
  return region.getNumArguments() == 0 ? Index()
                                       : get(region.getArguments().back());
}

Index Indices::read(Value value) {
  if (llvm::APInt constant; matchPattern(value, m_ConstantInt(&constant))) {
    if (constant.getBitWidth() == 1)
      return constant.isOne() ? 1 : 0;
    return constant.isSignedIntN(32) ? constant.getSExtValue() : Index();
  }
  if (std::optional<ThreadRegister> source = getThreadRegister(value))
    return readRegister(*source);
  if (auto argument = dyn_cast<BlockArgument>(value))
    return readArgument(argument);
  return llvm::TypeSwitch<Operation *, Index>(value.getDefiningOp())
      .Case<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(
          [&](auto op) {
            return getExtreme(op.getMap(), op.getOperands(),
                              isa<affine::AffineMaxOp>(op));
          })
      .Case([&](affine::AffineDelinearizeIndexOp op) {
        return getDigit(get(op.getLinearIndex()), op.getPaddedBasis(),
                        cast<OpResult>(value).getResultNumber());
      })
      .Case([&](affine::AffineLinearizeIndexOp op) {
        Index sum = 0;
        for (auto [digit, base] :
             llvm::zip(op.getMultiIndex(), op.getPaddedBasis()))
          sum = algebra.add(base ? algebra.multiply(sum, getFolded(base)) : sum,
                            get(digit));
        return sum;
      })
      .Case<arith::SelectOp, LLVM::SelectOp>([&](auto op) {
        Index condition = get(op.getCondition());
        Index chosen = get(op.getTrueValue());
        return algebra.select(condition, chosen, get(op.getFalseValue()));
      })
      .Case<arith::CmpIOp, index::CmpOp, LLVM::ICmpOp>(
          [&](Operation *op) { return readComparison(op); })
      .Default([&](Operation *op) { return readArithmetic(op); });
}

Index Indices::getLinearThreadId() {
  if (!blockSize)
    return {};
  Index row = algebra.add(threadIds[1], threadIds[2], (*blockSize)[1]);
  return algebra.add(threadIds[0], row, (*blockSize)[0]);
}

Index Indices::getWarpSize() {
  isWarpSizeUsed = true;
  return warpSize && blockSize && threadIds[0].isKnown ? *warpSize : Index();
}

Index Indices::readRegister(ThreadRegister source) {
  switch (source.kind) {
  case ThreadRegister::ThreadId:
    return threadIds[source.dimension];
  case ThreadRegister::BlockSize:
    return blockSize ? (*blockSize)[source.dimension] : Index();
  case ThreadRegister::LaneId:
    return algebra.mod(getLinearThreadId(), getWarpSize());
  case ThreadRegister::WarpId:
    return algebra.floorDiv(getLinearThreadId(), getWarpSize());
  case ThreadRegister::WarpSize:
    return getWarpSize();
  case ThreadRegister::NumWarps:
    return algebra.add(
        algebra.floorDiv(getLinearThreadId().high, getWarpSize()), 1);
  }
  llvm_unreachable("all registers are handled");
}

Index Indices::getFolded(OpFoldResult base) {
  auto value = dyn_cast<Value>(base);
  return value ? get(value) : Index(*getConstantIntValue(base));
}

/// The first digit has no base, and takes all that is left.
Index Indices::getDigit(Index number, ArrayRef<OpFoldResult> bases,
                        unsigned position) {
  for (OpFoldResult base : llvm::reverse(bases.drop_front(position + 1)))
    number = algebra.floorDiv(number, getFolded(base));
  return position == 0 ? number
                       : algebra.mod(number, getFolded(bases[position]));
}

Index Indices::readArgument(BlockArgument argument) {
  Block *block = argument.getOwner();
  if (auto concurrent = dyn_cast<ConcurrentOpInterface>(block->getParentOp())) {
    std::optional<int64_t> size = concurrent.getGroupSize(*block->getParent());
    bool isIndex = size && block->isEntryBlock() &&
                   argument == block->getArguments().back();
    return isIndex && threadIds[0].isKnown ? algebra.makeVariable(*size)
                                           : Index();
  }
  Entry entry = getEntry(block);
  unsigned number = argument.getArgNumber();
  return number < entry.variables.size() ? entry.variables[number] : Index();
}

Index Indices::multiply(Value value, const Index &factor) {
  Index product = algebra.multiply(get(value), factor);
  return product.isKnown || !factor.getConstant()
             ? product
             : getLargeMultiple(value, factor.constant);
}

Index Indices::readArithmetic(Operation *op) {
  using namespace arith;
  if (isSignedCast(op))
    return op->getOperand(0).getType().isInteger(1) ? Index()
                                                    : get(op->getOperand(0));
  if (isUnsignedCast(op)) {
    Index source = get(op->getOperand(0));
    return source.isNatural() ? source : Index();
  }
  if (op->getNumOperands() != 2 ||
      !isa_and_present<ArithDialect, index::IndexDialect, LLVM::LLVMDialect>(
          op->getDialect()))
    return {};
  Index a = get(op->getOperand(0));
  Index b = get(op->getOperand(1));
  if (isa<AndIOp, index::AndOp, LLVM::AndOp>(op))
    return algebra.bitwise(IndexAlgebra::Kind::And, a, b);
  if (isa<OrIOp, index::OrOp, LLVM::OrOp>(op))
    return algebra.bitwise(IndexAlgebra::Kind::Or, a, b);
  if (isa<XOrIOp, index::XOrOp, LLVM::XOrOp>(op))
    return algebra.bitwise(IndexAlgebra::Kind::Xor, a, b);
  if (op->getOperand(0).getType().isInteger(1))
    return {};
  if (isa<AddIOp, index::AddOp, LLVM::AddOp>(op))
    return algebra.add(a, b);
  if (isa<SubIOp, index::SubOp, LLVM::SubOp>(op))
    return algebra.add(a, b, -1);
  if (isa<MulIOp, index::MulOp, LLVM::MulOp>(op))
    return a.getConstant() ? multiply(op->getOperand(1), a)
                           : multiply(op->getOperand(0), b);
  if (isa<MinSIOp, index::MinSOp, LLVM::SMinOp>(op))
    return getExtreme(a, b, /*isMax=*/false);
  if (isa<MaxSIOp, index::MaxSOp, LLVM::SMaxOp>(op))
    return getExtreme(a, b, /*isMax=*/true);

  // On natural numbers, the signed and unsigned forms agree.
  if (!a.isNatural() || !b.isNatural())
    return {};
  if (isa<MinUIOp, index::MinUOp, LLVM::UMinOp>(op))
    return getExtreme(a, b, /*isMax=*/false);
  if (isa<MaxUIOp, index::MaxUOp, LLVM::UMaxOp>(op))
    return getExtreme(a, b, /*isMax=*/true);
  if (isa<DivSIOp, DivUIOp, FloorDivSIOp, index::DivSOp, index::DivUOp,
          index::FloorDivSOp, LLVM::SDivOp, LLVM::UDivOp>(op))
    return algebra.floorDiv(a, b);
  if (isa<CeilDivSIOp, CeilDivUIOp, index::CeilDivSOp, index::CeilDivUOp>(op))
    return algebra.floorDiv(algebra.add(algebra.add(a, b), -1), b);
  if (isa<RemSIOp, RemUIOp, index::RemSOp, index::RemUOp, LLVM::SRemOp,
          LLVM::URemOp>(op))
    return algebra.mod(a, b);
  bool isLeft = isa<ShLIOp, index::ShlOp, LLVM::ShlOp>(op);
  bool isRight = isa<ShRSIOp, ShRUIOp, index::ShrSOp, index::ShrUOp,
                     LLVM::AShrOp, LLVM::LShrOp>(op);
  if (!(isLeft || isRight) || !b.terms.empty() || b.constant > 30)
    return {};
  Index power = int64_t(1) << b.constant;
  power.threadIds = b.threadIds;
  power.iterations = b.iterations;
  return isLeft ? algebra.multiply(a, power) : algebra.floorDiv(a, power);
}

/// The three dialects give their predicates the same names.
static arith::CmpIPredicate getPredicate(Operation *op) {
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return comparison.getPredicate();
  auto comparison = dyn_cast<index::CmpOp>(op);
  return *arith::symbolizeCmpIPredicate(
      comparison ? stringifyEnum(comparison.getPred())
                 : stringifyEnum(cast<LLVM::ICmpOp>(op).getPredicate()));
}

Index Indices::readComparison(Operation *op) {
  using Predicate = arith::CmpIPredicate;
  Predicate predicate = getPredicate(op);
  Index a = get(op->getOperand(0));
  Index b = get(op->getOperand(1));
  auto is = [&](auto... any) { return ((predicate == any) || ...); };
  if (is(Predicate::eq))
    return algebra.equal(a, b);
  if (is(Predicate::ne))
    return algebra.negate(algebra.equal(a, b));
  bool isUnsigned =
      is(Predicate::ult, Predicate::ule, Predicate::ugt, Predicate::uge);
  if (isUnsigned ? !a.isNatural() || !b.isNatural()
                 : op->getOperand(0).getType().isInteger(1))
    return {};
  if (is(Predicate::sgt, Predicate::ugt, Predicate::sle, Predicate::ule))
    std::swap(a, b);
  Index less = algebra.less(a, b);
  return is(Predicate::slt, Predicate::ult, Predicate::sgt, Predicate::ugt)
             ? less
             : algebra.negate(less);
}

Index Indices::get(AffineExpr expr, ValueRange dimensions, ValueRange symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dimension = dyn_cast<AffineDimExpr>(expr))
    return get(dimensions[dimension.getPosition()]);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return get(symbols[symbol.getPosition()]);
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Index a = get(binary.getLHS(), dimensions, symbols);
  Index b = get(binary.getRHS(), dimensions, symbols);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return algebra.add(a, b);
  case AffineExprKind::Mul:
    if (auto dimension = dyn_cast<AffineDimExpr>(binary.getLHS()))
      return multiply(dimensions[dimension.getPosition()], b);
    if (auto symbol = dyn_cast<AffineSymbolExpr>(binary.getLHS()))
      return multiply(symbols[symbol.getPosition()], b);
    return algebra.multiply(a, b);
  case AffineExprKind::Mod:
    return algebra.mod(a, b);
  case AffineExprKind::FloorDiv:
    return algebra.floorDiv(a, b);
  default:
    return algebra.floorDiv(algebra.add(algebra.add(a, b), -1), b);
  }
}

Index Indices::getExtreme(const Index &a, const Index &b, bool isMax) {
  Index less = algebra.less(a, b);
  if (isMax)
    return algebra.narrow(algebra.select(less, b, a), std::max(a.low, b.low),
                          std::max(a.high, b.high));
  return algebra.narrow(algebra.select(less, a, b), std::min(a.low, b.low),
                        std::min(a.high, b.high));
}

Index Indices::getExtreme(AffineMap map, ValueRange operands, bool isMax) {
  Index extreme;
  for (auto [position, expr] : llvm::enumerate(map.getResults())) {
    Index next = get(expr, operands, operands.drop_front(map.getNumDims()));
    extreme = position == 0 ? next : getExtreme(extreme, next, isMax);
  }
  return extreme;
}

Indices::Entry Indices::getEntry(Block *block) {
  if (auto found = entries.find(block); found != entries.end())
    return found->second;
  Entry entry = readEntry(block);
  return entries[block] = entry;
}

Indices::Entry Indices::makeLoop(const Index &lower, const Index &upper,
                                 const Index &step) {
  int64_t stride = step.getConstant().value_or(0);
  Index length = algebra.add(upper, lower, -1);
  if (stride < 1 || !length.isKnown)
    return {};
  int64_t trips = llvm::divideCeilSigned(length.high, stride);
  Index iteration = algebra.makeVariable(
      readsEmptyLoops() ? std::max<int64_t>(trips, 1) : trips);
  if (!iteration.isKnown)
    return {};
  iteration.iterations = uint64_t(1) << iteration.terms.front().atom % 64;
  Index variable = algebra.add(lower, algebra.multiply(iteration, step));
  return {algebra.less(variable, upper),
          {algebra.narrow(variable, lower.low,
                          std::max(lower.low, upper.high - 1))},
          {iteration.terms.front().atom}};
}

Indices::Entry Indices::readParallelLoop(Operation *op) {
  SmallVector<std::array<Index, 3>, 2> bounds;
  if (auto loop = dyn_cast<affine::AffineParallelOp>(op)) {
    for (auto [i, step] : llvm::enumerate(loop.getSteps()))
      bounds.push_back({getExtreme(loop.getLowerBoundMap(i),
                                   loop.getLowerBoundsOperands(), true),
                        getExtreme(loop.getUpperBoundMap(i),
                                   loop.getUpperBoundsOperands(), false),
                        step});
  } else {
    auto box = cast<LoopLikeOpInterface>(op);
    auto lowers = box.getLoopLowerBounds(), uppers = box.getLoopUpperBounds(),
         steps = box.getLoopSteps();
    for (auto [lower, upper, step] : llvm::zip(*lowers, *uppers, *steps))
      bounds.push_back({getFolded(lower), getFolded(upper), getFolded(step)});
  }
  Entry all{1};
  all.isSharedOut = getDistribution(op) == Distribution::SharedOut;
  for (const auto &[lower, upper, step] : bounds) {
    Entry one = makeLoop(lower, upper, step);
    if (!one.condition.isKnown || !algebra.add(upper, step).isKnown)
      return {};
    all.condition = algebra.multiply(all.condition, one.condition);
    all.variables.append(one.variables);
    all.iterations.append(one.iterations);
  }
  return all;
}

Indices::Entry Indices::readEntry(Block *block) {
  Operation *op = block->getParentOp();
  unsigned number = block->getParent()->getRegionNumber();
  auto inArm = [&](const Index &condition, bool holds) -> Entry {
    Entry entry{holds ? condition : algebra.negate(condition)};
    if (op->getNumRegions() == 2 && !op->getRegion(1 - number).empty())
      entry.otherArm = &op->getRegion(1 - number).front();
    return entry;
  };
  if (std::optional<Role> guard = getGuard(block))
    return inArm(get(guard->first), guard->second);

  if (auto branch = dyn_cast<affine::AffineIfOp>(op)) {
    IntegerSet set = branch.getIntegerSet();
    Index holds = 1;
    for (auto [expr, isEquality] :
         llvm::zip(set.getConstraints(), set.getEqFlags())) {
      Index value = get(expr, op->getOperands(),
                        op->getOperands().drop_front(set.getNumDims()));
      holds = algebra.multiply(holds, isEquality ? algebra.equal(value, 0)
                                                 : algebra.less(-1, value));
    }
    return inArm(holds, number == 0);
  }

  if (auto loop = dyn_cast<affine::AffineForOp>(op)) {
    Index lower = getExtreme(loop.getLowerBoundMap(),
                             loop.getLowerBoundOperands(), /*isMax=*/true);
    Index upper = getExtreme(loop.getUpperBoundMap(),
                             loop.getUpperBoundOperands(), /*isMax=*/false);
    return makeLoop(lower, upper, loop.getStepAsInt());
  }

  if (getDistribution(op) != Distribution::Unknown)
    return readParallelLoop(op);

  std::optional<CountedLoop> loop = getCountedLoop(op);
  if (!loop)
    return {};
  Index lower = getFolded(loop->lower);
  Index upper = getFolded(loop->upper);
  if (auto dimension = getDimension(loop->lower, ThreadRegister::ThreadId);
      dimension && !blockSize && threadIds[0].isKnown && upper.getConstant() &&
      upper.threadIds == 0 &&
      getDimension(loop->step, ThreadRegister::BlockSize) == dimension) {
    Entry entry = makeLoop(0, upper, 1);
    entry.sharedThreadId = lower.threadIds;
    return entry;
  }
  Index step = getFolded(loop->step);
  Index end = algebra.add(upper, step);
  if (!end.isKnown || !fits(end, block->getArgument(0).getType()) ||
      (loop->isUnsigned && !(lower.isNatural() && upper.isNatural())))
    return {};
  return makeLoop(lower, upper, step);
}
