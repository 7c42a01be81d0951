//===- Terms.cpp - Integer values as formulas of thread ids ---------------===//

#include "Terms.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/IntegerSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

using Predicate = arith::CmpIPredicate;

/// 0 for a type that terms cannot hold.
static unsigned getWidth(Type type) {
  if (type.isIndex())
    return 64;
  return type.isInteger() && type.getIntOrFloatBitWidth() <= 64
             ? type.getIntOrFloatBitWidth()
             : 0;
}

static Term::Kind getKind(Operation *op) {
  auto is = [](Term::Kind kind) { return [kind](auto) { return kind; }; };
  return llvm::TypeSwitch<Operation *, Term::Kind>(op)
      .Case<arith::AddIOp, index::AddOp, LLVM::AddOp>(is(Term::Add))
      .Case<arith::SubIOp, index::SubOp, LLVM::SubOp>(is(Term::Sub))
      .Case<arith::MulIOp, index::MulOp, LLVM::MulOp>(is(Term::Mul))
      .Case<arith::DivSIOp, index::DivSOp, LLVM::SDivOp>(is(Term::DivS))
      .Case<arith::DivUIOp, index::DivUOp, LLVM::UDivOp>(is(Term::DivU))
      .Case<arith::FloorDivSIOp, index::FloorDivSOp>(is(Term::FloorDiv))
      .Case<arith::CeilDivSIOp, index::CeilDivSOp>(is(Term::CeilDiv))
      .Case<arith::CeilDivUIOp, index::CeilDivUOp>(is(Term::CeilDivU))
      .Case<arith::RemSIOp, index::RemSOp, LLVM::SRemOp>(is(Term::RemS))
      .Case<arith::RemUIOp, index::RemUOp, LLVM::URemOp>(is(Term::RemU))
      .Case<arith::AndIOp, index::AndOp, LLVM::AndOp>(is(Term::And))
      .Case<arith::OrIOp, index::OrOp, LLVM::OrOp>(is(Term::Or))
      .Case<arith::XOrIOp, index::XOrOp, LLVM::XOrOp>(is(Term::Xor))
      .Case<arith::ShLIOp, index::ShlOp, LLVM::ShlOp>(is(Term::Shl))
      .Case<arith::ShRSIOp, index::ShrSOp, LLVM::AShrOp>(is(Term::ShrS))
      .Case<arith::ShRUIOp, index::ShrUOp, LLVM::LShrOp>(is(Term::ShrU))
      .Case<arith::MinSIOp, index::MinSOp, LLVM::SMinOp>(is(Term::MinS))
      .Case<arith::MinUIOp, index::MinUOp, LLVM::UMinOp>(is(Term::MinU))
      .Case<arith::MaxSIOp, index::MaxSOp, LLVM::SMaxOp>(is(Term::MaxS))
      .Case<arith::MaxUIOp, index::MaxUOp, LLVM::UMaxOp>(is(Term::MaxU))
      .Case<arith::CmpIOp, index::CmpOp, LLVM::ICmpOp>(is(Term::Compare))
      .Case<arith::SelectOp, LLVM::SelectOp>(is(Term::Select))
      .Case<arith::ExtSIOp, arith::TruncIOp, arith::IndexCastOp, index::CastSOp,
            LLVM::SExtOp, LLVM::TruncOp>(is(Term::CastS))
      .Case<arith::ExtUIOp, arith::IndexCastUIOp, index::CastUOp, LLVM::ZExtOp>(
          is(Term::CastU))
      .Default(is(Term::Unknown));
}

unsigned Terms::countZeros(const Term &term) const {
  auto of = [&](unsigned i) { return terms[term.operands[i]].zeros; };
  switch (term.kind) {
  case Term::Constant:
    return llvm::countr_zero(static_cast<uint64_t>(term.value));
  case Term::Mul:
    return std::min(of(0) + of(1), 64U);
  case Term::Shl: {
    const Term &shift = terms[term.operands[1]];
    return of(0) + (shift.kind == Term::Constant ? shift.value & 63 : 0);
  }
  case Term::And:
    return std::max(of(0), of(1));
  case Term::Select:
    return std::min(of(1), of(2));
  case Term::CastS:
  case Term::CastU:
    return of(0);
  default:
    bool keepsZeros = llvm::is_contained(
        {Term::Add, Term::Sub, Term::RemS, Term::RemU, Term::Mod, Term::Or,
         Term::Xor, Term::MinS, Term::MinU, Term::MaxS, Term::MaxU},
        term.kind);
    return keepsZeros ? std::min(of(0), of(1)) : term.zeros;
  }
}

TermId Terms::add(Term term) {
  auto isConstant = [&](TermId id) {
    return !id || terms[id].kind == Term::Constant;
  };
  term.zeros = countZeros(term);
  TermId id = terms.insert(term);
  values.resize(terms.size() + 1);
  if (term.kind == Term::Constant)
    values[id] = term.value;
  if (term.operands[0] && llvm::all_of(term.operands, isConstant))
    if (std::optional<int64_t> folded = evaluate({id}))
      return getConstant(*folded);
  return id;
}

TermId Terms::getLeaf(Term::Kind kind, int64_t value) {
  return add({kind, 64, value});
}

TermId Terms::getConstant(int64_t value) {
  return getLeaf(Term::Constant, value);
}

TermId Terms::combine(Term::Kind kind, TermId a, TermId b, unsigned width) {
  return add({kind, width, 0, {a, b}});
}

TermId Terms::compare(Predicate predicate, TermId a, TermId b) {
  return add({Term::Compare, 1, static_cast<int64_t>(predicate), {a, b}});
}

TermId Terms::getBlockSize(unsigned dimension) {
  return function.blockSize ? getConstant((*function.blockSize)[dimension])
                            : getLeaf(Term::BlockSize, dimension);
}

TermId Terms::get(AffineExpr expr, ValueRange operands, unsigned dimensions) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return getConstant(constant.getValue());
  if (auto dimension = dyn_cast<AffineDimExpr>(expr))
    return get(operands[dimension.getPosition()]);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return get(operands[dimensions + symbol.getPosition()]);
  auto binary = cast<AffineBinaryOpExpr>(expr);
  TermId a = get(binary.getLHS(), operands, dimensions);
  TermId b = get(binary.getRHS(), operands, dimensions);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return combine(Term::Add, a, b);
  case AffineExprKind::Mul:
    return combine(Term::Mul, a, b);
  case AffineExprKind::Mod:
    return combine(Term::Mod, a, b);
  case AffineExprKind::FloorDiv:
    return combine(Term::FloorDiv, a, b);
  default:
    return combine(Term::CeilDiv, a, b);
  }
}

TermId Terms::reduce(Term::Kind kind, AffineMap map, ValueRange operands) {
  TermId result = 0;
  for (AffineExpr expr : map.getResults()) {
    TermId next = get(expr, operands, map.getNumDims());
    result = result ? combine(kind, result, next) : next;
  }
  return result ? result : getLeaf(Term::Unknown);
}

TermId Terms::translateAffine(OpResult result) {
  Operation *op = result.getOwner();
  auto getExtent = [&](OpFoldResult extent) {
    std::optional<int64_t> constant = getConstantIntValue(extent);
    return constant ? getConstant(*constant) : get(cast<Value>(extent));
  };
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return reduce(Term::Add, apply.getMap(), op->getOperands());
  if (auto minimum = dyn_cast<affine::AffineMinOp>(op))
    return reduce(Term::MinS, minimum.getMap(), op->getOperands());
  if (auto maximum = dyn_cast<affine::AffineMaxOp>(op))
    return reduce(Term::MaxS, maximum.getMap(), op->getOperands());
  if (auto join = dyn_cast<affine::AffineLinearizeIndexOp>(op)) {
    TermId sum = get(join.getMultiIndex().front());
    SmallVector<OpFoldResult> basis = join.getPaddedBasis();
    for (auto [index, extent] : llvm::zip(join.getMultiIndex().drop_front(),
                                          ArrayRef(basis).drop_front())) {
      sum = combine(Term::Mul, sum, getExtent(extent));
      sum = combine(Term::Add, sum, get(index));
    }
    return sum;
  }
  auto split = dyn_cast<affine::AffineDelinearizeIndexOp>(op);
  if (!split)
    return getLeaf(Term::Unknown);
  SmallVector<OpFoldResult> basis = split.getPaddedBasis();
  unsigned position = result.getResultNumber();
  TermId rest = get(split.getLinearIndex());
  for (OpFoldResult extent : ArrayRef(basis).drop_front(position + 1))
    rest = combine(Term::FloorDiv, rest, getExtent(extent));
  return position ? combine(Term::Mod, rest, getExtent(basis[position])) : rest;
}

TermId Terms::translateArgument(BlockArgument argument) {
  Block *block = argument.getOwner();
  Operation *op = block->getParentOp();
  if (!function.blocks.contains(block))
    return getLeaf(Term::Unknown);
  if (auto concurrent = dyn_cast<ConcurrentOpInterface>(op);
      concurrent && block->isEntryBlock() &&
      argument == block->getArguments().back() &&
      concurrent.getGroupSize(*block->getParent()))
    return getLeaf(Term::GroupIndex);
  SmallVector<LoopTerms, 1> loops = getLoops(block);
  unsigned number = argument.getArgNumber();
  return number < loops.size() ? loops[number].variable
                               : getLeaf(Term::Unknown);
}

TermId Terms::getLinearThreadId() {
  if (!function.blockSize)
    return getLeaf(Term::Unknown);
  TermId id = getLeaf(Term::ThreadId, 2);
  for (unsigned dimension : {1, 0}) {
    id = combine(Term::Mul, id, getBlockSize(dimension));
    id = combine(Term::Add, id, getLeaf(Term::ThreadId, dimension));
  }
  return id;
}

TermId Terms::translateRegister(ThreadRegister source) {
  if (source.kind == ThreadRegister::ThreadId)
    return getLeaf(Term::ThreadId, source.dimension);
  if (source.kind == ThreadRegister::BlockSize)
    return getBlockSize(source.dimension);
  if (!function.blockSize)
    return getLeaf(Term::Unknown);
  TermId lanes = getLeaf(Term::WarpSize);
  if (source.kind == ThreadRegister::WarpSize)
    return lanes;
  if (source.kind == ThreadRegister::NumWarps)
    return combine(Term::CeilDivU,
                   getConstant(llvm::product_of(*function.blockSize)), lanes);
  return combine(source.kind == ThreadRegister::LaneId ? Term::RemU
                                                       : Term::DivU,
                 getLinearThreadId(), lanes);
}

TermId Terms::translate(Value value) {
  unsigned width = getWidth(value.getType());
  if (!width)
    return getLeaf(Term::Unknown);
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return getConstant(*constant);
  if (std::optional<ThreadRegister> source = getThreadRegister(value))
    return translateRegister(*source);
  if (auto argument = dyn_cast<BlockArgument>(value))
    return translateArgument(argument);

  Operation *op = value.getDefiningOp();
  Term term{getKind(op), width};
  if (term.kind == Term::Unknown)
    return translateAffine(cast<OpResult>(value));
  for (auto [i, operand] : llvm::enumerate(op->getOperands()))
    term.operands[i] = get(operand);

  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    term.value = static_cast<int64_t>(comparison.getPredicate());
  if (auto comparison = dyn_cast<index::CmpOp>(op))
    term.value = static_cast<int64_t>(*arith::symbolizeCmpIPredicate(
        index::stringifyIndexCmpPredicate(comparison.getPred())));
  if (auto comparison = dyn_cast<LLVM::ICmpOp>(op))
    term.value = static_cast<int64_t>(*arith::symbolizeCmpIPredicate(
        LLVM::stringifyICmpPredicate(comparison.getPredicate())));
  if (term.kind == Term::CastS || term.kind == Term::CastU) {
    term.value = getWidth(op->getOperand(0).getType());
    // Thread ids and block sizes are the same in 32 and in 64 bits.
    Term::Kind source = terms[term.operands[0]].kind;
    if (width >= 32 && (source == Term::ThreadId || source == Term::BlockSize))
      return term.operands[0];
  }
  return add(term);
}

TermId Terms::get(Value value) {
  // This bounds the stack, and ends cycles in graph regions.
  constexpr unsigned kMaxNesting = 512;
  if (TermId known = translated.lookup(value))
    return known;
  if (nesting == kMaxNesting)
    return refine(value, getLeaf(Term::Unknown));
  ++nesting;
  TermId id = refine(value, translate(value));
  --nesting;
  return translated[value] = id;
}

unsigned Terms::getDepth(Block *block) {
  Operation *op = block->getParentOp();
  if (op == function.op)
    return 0;
  if (unsigned known = depths.lookup(block))
    return known;
  unsigned depth = getDepth(op->getBlock()) + 1;
  return depths[block] = depth;
}

SmallVector<LoopTerms, 1> Terms::getLoops(Block *block) {
  SmallVector<LoopTerms, 1> loops;
  Operation *op = block->getParentOp();
  auto getBound = [&](OpFoldResult bound) {
    auto value = dyn_cast<Value>(bound);
    return value ? get(value) : getConstant(*getConstantIntValue(bound));
  };
  if (std::optional<CountedLoop> loop = getCountedLoop(op)) {
    loops.push_back({0, getBound(loop->lower), getBound(loop->upper),
                     getBound(loop->step)});
    // Where both bounds are not negative, signedness makes no difference.
    if (loop->isUnsigned)
      for (TermId *bound : {&loops[0].lower, &loops[0].upper})
        *bound = add({Term::Select,
                      64,
                      0,
                      {compare(Predicate::sge, *bound, getConstant(0)), *bound,
                       getLeaf(Term::Unknown)}});
  } else if (auto loop = dyn_cast<affine::AffineForOp>(op)) {
    loops.push_back({0,
                     reduce(Term::MaxS, loop.getLowerBoundMap(),
                            loop.getLowerBoundOperands()),
                     reduce(Term::MinS, loop.getUpperBoundMap(),
                            loop.getUpperBoundOperands()),
                     getConstant(loop.getStepAsInt())});
  } else if (getDistribution(op) == Distribution::Unknown) {
    return loops;
  } else if (auto nest = dyn_cast<affine::AffineParallelOp>(op)) {
    for (auto [i, step] : llvm::enumerate(nest.getSteps()))
      loops.push_back({0,
                       reduce(Term::MaxS, nest.getLowerBoundMap(i),
                              nest.getLowerBoundsOperands()),
                       reduce(Term::MinS, nest.getUpperBoundMap(i),
                              nest.getUpperBoundsOperands()),
                       getConstant(step)});
  } else {
    auto box = cast<LoopLikeOpInterface>(op);
    auto lowers = box.getLoopLowerBounds(), uppers = box.getLoopUpperBounds(),
         steps = box.getLoopSteps();
    for (auto [lower, upper, step] : llvm::zip(*lowers, *uppers, *steps))
      loops.push_back({0, getBound(lower), getBound(upper), getBound(step)});
  }
  for (auto [number, loop] : llvm::enumerate(loops)) {
    Term variable{Term::LoopVariable, 64,
                  static_cast<int64_t>(llvm::Make_64(number, getDepth(block)))};
    variable.zeros = std::min(terms[loop.lower].zeros, terms[loop.step].zeros);
    loop.variable = add(variable);
  }
  return loops;
}

std::optional<TermId> Terms::getGuard(Block *block) {
  Operation *op = block->getParentOp();
  TermId holds = getConstant(-1);
  bool isTaken = block->getParent()->getRegionNumber() == 0;
  if (std::optional<Role> guard = smem::getGuard(block)) {
    holds = get(guard->first);
    isTaken = guard->second;
  } else if (auto branch = dyn_cast<affine::AffineIfOp>(op)) {
    IntegerSet set = branch.getIntegerSet();
    for (auto [expr, isEquality] :
         llvm::zip(set.getConstraints(), set.getEqFlags())) {
      TermId side = get(expr, op->getOperands(), set.getNumDims());
      TermId constraint = compare(isEquality ? Predicate::eq : Predicate::sge,
                                  side, getConstant(0));
      holds = combine(Term::And, holds, constraint, 1);
    }
  } else {
    return std::nullopt;
  }
  return isTaken ? holds : compare(Predicate::eq, holds, getConstant(0));
}
