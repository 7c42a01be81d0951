//===- WrittenBytes.cpp - Sets of bytes that depend on symbols ------------===//

#include "WrittenBytes.h"

#include "llvm/Support/CheckedArithmetic.h"

#include <set>

using namespace mlir;
using namespace smem;
using namespace smem::verify;

/// The blocks from `inner` up to `outer`, without that, outermost first.
static SmallVector<Block *> getBlocksUpTo(Block *inner, Operation *function,
                                          Block *outer = nullptr) {
  SmallVector<Block *> blocks;
  for (; inner != outer && inner->getParentOp() != function;
       inner = inner->getParentOp()->getBlock())
    blocks.push_back(inner);
  std::reverse(blocks.begin(), blocks.end());
  return blocks;
}

/// The parts of a sum, each with its constant factor.
static SmallVector<std::pair<AffineExpr, int64_t>>
getSummands(AffineExpr expr, int64_t factor = 1) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (expr.getKind() == AffineExprKind::Add) {
    auto summands = getSummands(binary.getLHS(), factor);
    summands.append(getSummands(binary.getRHS(), factor));
    return summands;
  }
  if (expr.getKind() == AffineExprKind::Mul)
    if (auto constant = dyn_cast<AffineConstantExpr>(binary.getRHS()))
      if (auto product = llvm::checkedMul(factor, constant.getValue()))
        return getSummands(binary.getLHS(), *product);
  return {{expr, factor}};
}

std::optional<int64_t> WrittenBytes::getRowBytes(const Footprint &footprint) {
  std::set<int64_t> strides;
  for (auto [expr, stride] : getSummands(footprint.start))
    if (!isa<AffineConstantExpr>(expr) && stride > 0)
      strides.insert(stride);
  for (Footprint::Dimension dimension : footprint.dimensions)
    strides.insert(dimension.stride);
  strides.insert(footprint.runBytes);
  strides.erase(0);
  return strides.size() < 2 ? std::nullopt
                            : std::optional(*std::next(strides.begin()));
}

/// The values that any one thread has. It shares only uniform ones.
class WrittenBytes::ThreadWords : public Words {
public:
  explicit ThreadWords(WrittenBytes &set)
      : Words(set.terms, set.bits, set.setting.scope, set.shared), set(set) {
    bind(terms.getLeaf(Term::WarpSize),
         Bits::makeConstant(set.setting.warpSize));
    for (auto [dimension, extent] : llvm::enumerate(getBlockSize()))
      bind(terms.getLeaf(Term::ThreadId, dimension), makeIndex(extent));
    threadWords = std::exchange(loopWords, {});
    isThread = runs;
  }

  /// Narrows `runs` to where `block` runs. Returns whether that is exact.
  bool enterBlock(Block *block) {
    if (std::optional<TermId> guard = terms.getGuard(block)) {
      require(holds(*guard));
      return true;
    }
    SmallVector<LoopTerms, 1> loops = terms.getLoops(block);
    bool isExact = !loops.empty();
    for (const LoopTerms &loop : loops) {
      std::optional<Bit> iterates = enter(loop);
      isExact &= iterates.has_value();
      require(iterates.value_or(kTrue));
      bind(loop.variable, shorten(evaluate(loop.variable)));
    }
    return isExact;
  }

  /// Narrows `runs` to where the access has the byte.
  void access(const CutFootprint &footprint) {
    if (footprint.predicate)
      require(holds(terms.get(footprint.predicate)));
    int64_t rowBytes = set.setting.rowBytes;
    Word rows = {kFalse}, bytes = makeIndex(footprint.runBytes);
    auto move = [&](const Word &index, int64_t stride) {
      bool isByRows = stride % rowBytes == 0;
      Word &sum = isByRows ? rows : bytes;
      Word factor = Bits::makeConstant(isByRows ? stride / rowBytes : stride);
      sum = bits.add(sum, bits.multiply(shorten(index), factor));
    };
    for (auto [number, dimension] : llvm::enumerate(footprint.dimensions)) {
      Word index = makeIndex(dimension.extent);
      if (Value count = footprint.getCount(number))
        require(bits.less(index, evaluate(terms.get(count))));
      move(index, dimension.stride);
    }
    ValueRange operands = footprint.operands;
    for (auto [expr, stride] : getSummands(footprint.start))
      move(evaluate(terms.get(expr, operands, operands.size())), stride);
    // This follows from the rest, and lets a long word be shortened.
    if (rows.back() == kFalse)
      require(bits.less(bytes, Bits::makeConstant(set.setting.size)));
    auto [carry, column] = bits.divide(shorten(bytes), rowBytes);
    require(bits.equal(set.column, column));
    require(bits.equal(set.row, bits.add(rows, shorten(carry))));
  }

  Bit runs = kTrue;
  /// The words of the thread ids, and whether they lie within the block.
  DenseSet<unsigned> threadWords;
  Bit isThread;

private:
  ArrayRef<int64_t> getBlockSize() const {
    return *set.setting.function.blockSize;
  }

  void require(Bit condition) { runs = bits.both(runs, condition); }

  Word makeIndex(int64_t extent) {
    loopWords.insert(bits.getNumWords());
    Word index = bits.makeWord(llvm::Log2_64_Ceil(extent), /*isSigned=*/false);
    require(bits.less(index, Bits::makeConstant(extent)));
    return index;
  }

  /// Drops the high bits that `word` does not need where `runs` holds.
  Word shorten(const Word &word) {
    for (unsigned width : {10U, llvm::Log2_64_Ceil(set.setting.size)}) {
      if (word.size() <= width + 2)
        break;
      Word low = Bits::wrap(word, width, /*isSigned=*/false);
      if (bits.both(runs, bits.negate(bits.equal(word, low))) == kFalse)
        return low;
    }
    return word;
  }

  bool varies(TermId id) override {
    return llvm::any_of(terms.getFormula(id), [&](TermId part) {
      const Term &term = terms[part];
      switch (term.kind) {
      case Term::ThreadId:
        return getBlockSize()[term.value] > 1;
      case Term::GroupIndex:
        return true;
      case Term::LoopVariable:
        return !set.uniformVariables.contains(part);
      case Term::Unknown:
        return Words::varies(part) ||
               !set.setting.divergence.isUniformIn(set.setting.function,
                                                   terms.getSymbol(part));
      default:
        return false;
      }
    });
  }

  /// A shift by s bits multiplies the size of a diagram by up to 2^s.
  bool isTooCostly(Term::Kind kind, const Word &a, int64_t b) const override {
    constexpr size_t kMaxProductBits = 35, kMaxDividendBits = 20;
    if (kind == Term::Mul || kind == Term::Shl) {
      size_t added = kind == Term::Shl
                         ? std::clamp<int64_t>(b, 0, 64) + 2
                         : llvm::bit_width(llvm::AbsoluteValue(b)) + 1;
      return a.size() + added > kMaxProductBits;
    }
    return set.setting.precision != Precision::Full &&
           a.size() > kMaxDividendBits &&
           llvm::is_contained({Term::DivS, Term::DivU, Term::FloorDiv,
                               Term::CeilDiv, Term::CeilDivU, Term::ShrS,
                               Term::ShrU},
                              kind);
  }

  Word compute(TermId id) override {
    Term term = terms[id];
    auto [operand, limit, unused] = term.operands;
    if (set.setting.precision == Precision::Bounds &&
        (term.kind == Term::MinS || term.kind == Term::MinU) && !varies(id)) {
      if (terms[operand].kind == Term::Constant)
        std::swap(operand, limit);
      if (terms[limit].kind == Term::Constant && terms[operand].operands[0])
        bind(operand, Words::makeUnknown(operand));
    }
    return Words::compute(id);
  }

  /// `128 k` and `-128 k` get one word, which has the sign of `k`.
  Word makeUnknown(TermId id) override {
    Term term = terms[id];
    auto [operand, factor, unused] = term.operands;
    if (term.kind == Term::Mul && terms[operand].kind == Term::Constant)
      std::swap(operand, factor);
    if (term.kind != Term::Mul || terms[factor].kind != Term::Constant ||
        !llvm::isInt<32>(terms[factor].value) || term.width < 32)
      return Words::makeUnknown(id);
    int64_t by = terms[factor].value;
    TermId multiple = terms.combine(
        Term::Mul, operand, terms.getConstant(std::abs(by)), term.width);
    if (multiple != id)
      return bits.add({kFalse}, evaluate(multiple), /*subtracts=*/by < 0);
    Word word = Words::makeUnknown(id);
    if (term.width == 64 && evaluate(operand).back() == kFalse)
      word.back() = kFalse;
    return word;
  }

  WrittenBytes &set;
};

WrittenBytes::WrittenBytes(SymbolicTerms &terms, const Setting &setting)
    : terms(terms), setting(setting) {
  auto [lastRow, lastColumn] = std::div(setting.size - 1, setting.rowBytes);
  row = bits.makeWord(llvm::Log2_64_Ceil(lastRow + 1), /*isSigned=*/false);
  column =
      bits.makeWord(llvm::Log2_64_Ceil(setting.rowBytes), /*isSigned=*/false);
  Word last = Bits::makeConstant(lastRow);
  isStale = bits.choose(bits.equal(row, last),
                        bits.less(column, Bits::makeConstant(lastColumn + 1)),
                        bits.less(row, last));
  ThreadWords words(*this);
  for (Block *block : getBlocksUpTo(setting.scope, setting.function.op)) {
    SmallVector<LoopTerms, 1> loops = terms.getLoops(block);
    for (auto [loop, variable] : llvm::zip(loops, block->getArguments()))
      if (setting.divergence.isUniform(variable))
        uniformVariables.insert(loop.variable);
    if (setting.precision != Precision::Full)
      continue;
    words.enterBlock(block);
    for (const LoopTerms &loop : loops)
      shared[loop.variable] = words.evaluate(loop.variable);
  }
  isStale = bits.both(isStale, bits.exists(words.threadWords, words.runs));
}

void WrittenBytes::add(const CutAccess &write) {
  ThreadWords words(*this);
  bool isSharedOut = false;
  for (Block *block : getBlocksUpTo(write.op->getBlock(), setting.function.op,
                                    setting.scope)) {
    if (!words.enterBlock(block))
      return;
    isSharedOut |=
        getDistribution(block->getParentOp()) == Distribution::SharedOut;
  }
  words.access(write.footprint);
  // Any thread may get an iteration of a loop that is shared out.
  (isSharedOut ? words.varyingWords : words.loopWords)
      .insert_range(words.threadWords);
  Bit fails =
      bits.both(isSharedOut ? words.isThread : kTrue, bits.negate(words.runs));
  Bit isSure = bits.negate(bits.exists(words.varyingWords, fails));
  isStale =
      bits.both(isStale, bits.negate(bits.exists(words.loopWords, isSure)));
}

bool WrittenBytes::covers(const CutAccess &read) {
  ThreadWords words(*this);
  for (Block *block :
       getBlocksUpTo(read.op->getBlock(), setting.function.op, setting.scope))
    words.enterBlock(block);
  words.access(read.footprint);
  return bits.both(words.runs, isStale) == kFalse && !bits.isExhausted();
}
