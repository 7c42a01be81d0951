//===- Scan.cpp - smem.scan -----------------------------------------------===//
//
// The bits of the axis are taken in runs, lowest first. Before each run, the
// bits below it cut the axis into chunks. Every element has its prefix within
// its chunk, and each holder of a chunk has its total. The run joins chunks: an
// element's prefix takes in the totals of the chunks before its own.
//
//===----------------------------------------------------------------------===//

#include "Exchange.h"

#include "smem/Dialect/SmemDialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace smem;

namespace {

/// Neighbouring bits of the axis that lie at one level.
struct Run {
  enum class Level { Registers, Lanes, Warps };
  Level level;
  uint32_t bits;
  /// Beyond a warp: puts the totals of the chunks in registers.
  std::optional<Exchange> exchange;
};

class Scanner {
public:
  Scanner(OpBuilder &outer, ScanOp op, Value scratch)
      : builder(outer, op), op(op), scratch(scratch),
        layout(expandVerified(op.getLayout(), op.getTile())),
        prefixes(Share::split(builder, layout, op.getInputs())),
        totals(prefixes), holder(builder.getHolder(layout)) {
    if (op.getReverse())
      place = builder.apply<arith::XOrIOp>(holder, ~0U);
  }

  void run(ArrayRef<Run> runs);

private:
  Tuple combine(const Tuple &earlier, const Tuple &later) {
    return builder.combine(op.getCombiner(), earlier, later);
  }
  SmallVector<Tuple> accumulate(uint32_t element, uint32_t bits);
  void addCarries(const Share &carries, uint32_t bits);
  void joinRegisters(uint32_t bits);
  void joinLanes(uint32_t bits);
  void joinWarps(const Run &run);

  BlockBuilder builder;
  ScanOp op;
  Value scratch;
  TileLayout layout;
  Share prefixes, totals;
  Value holder;
  /// The holder number in the direction of the scan.
  Value place = holder;
  bool hasUsedScratch = false;
};

} // namespace

static SmallVector<Run, 4> getRuns(ScanOp op) {
  TileLayout layout = expandVerified(op.getLayout(), op.getTile());
  SmallVector<Run, 4> runs;
  for (uint32_t bit :
       LinearMap::fromMask(getDimensionMask(op.getTile(), op.getAxis()))) {
    Run::Level level = layout.registers.locate(bit) ? Run::Level::Registers
                       : layout.lanes.locate(bit)   ? Run::Level::Lanes
                                                    : Run::Level::Warps;
    if (runs.empty() || runs.back().level != level)
      runs.push_back({level, 0});
    runs.back().bits |= bit;
  }
  for (Run &run : runs) {
    TileLayout joined = layout.without(run.bits);
    TileLayout gathered = joined;
    gathered.registers.append(LinearMap::fromMask(run.bits));
    if (run.level == Run::Level::Warps)
      run.exchange.emplace(op, layout, gathered, op.getInputs());
    layout = joined;
  }
  return runs;
}

/// The running totals of the chunks in registers that differ from `element` in
/// `bits`, in the direction of the scan.
SmallVector<Tuple> Scanner::accumulate(uint32_t element, uint32_t bits) {
  LinearMap chunks = LinearMap::fromMask(bits);
  SmallVector<Tuple> sums;
  for (uint32_t i : llvm::seq(chunks.getNumInputs())) {
    const Tuple &total = totals.at(element ^ chunks(op.getReverse() ? ~i : i));
    sums.push_back(i == 0 ? total : combine(sums.back(), total));
  }
  return sums;
}

void Scanner::joinRegisters(uint32_t bits) {
  bool isFirst = totals.registers == prefixes.registers;
  Share joined{totals.layout.without(bits)};
  SmallVector<SmallVector<Tuple>, 0> sums;
  for (uint32_t number : llvm::seq(joined.layout.registers.getNumInputs())) {
    sums.push_back(accumulate(joined.layout.registers(number), bits));
    joined.registers.push_back(sums.back().back());
  }
  LinearMap chunks = LinearMap::fromMask(bits);
  for (auto [number, prefix] : llvm::enumerate(prefixes.registers)) {
    uint32_t element = prefixes.layout.registers(number);
    ArrayRef<Tuple> own = sums[joined.layout.registers.locate(element)];
    if (uint32_t i = chunks.locate(op.getReverse() ? ~element : element))
      prefix = isFirst ? own[i] : combine(own[i - 1], prefix);
  }
  totals = std::move(joined);
}

/// The first chunk of those that `bits` count has no carry.
void Scanner::addCarries(const Share &carries, uint32_t bits) {
  Value hasCarry = builder.hasAny(place, layout.getHolders().locate(bits));
  for (auto [number, prefix] : llvm::enumerate(prefixes.registers)) {
    const Tuple &carry = carries.at(prefixes.layout.registers(number));
    prefix = builder.select(hasCarry, combine(carry, prefix), prefix);
  }
}

void Scanner::joinLanes(uint32_t bits) {
  Share carries = totals;
  Value width = builder.getNumber(layout.lanes.getNumInputs());
  uint32_t done = 0;
  for (uint32_t bit : LinearMap::fromMask(bits)) {
    uint32_t distance = layout.lanes.locate(bit);
    Value offset = builder.getNumber(distance);
    Value isLater = builder.hasAny(place, distance);
    Value hasCarry = done ? builder.hasAny(place, done) : nullptr;
    for (auto [total, carry] : llvm::zip(totals.registers, carries.registers)) {
      Tuple other(builder.shuffle(total, gpu::ShuffleMode::XOR, offset, width));
      if (hasCarry) {
        Tuple both = builder.select(isLater, combine(other, carry), carry);
        carry = builder.select(hasCarry, both, other);
      } else {
        carry = other;
      }
      Tuple earlier = builder.select(isLater, other, total);
      total = combine(earlier, builder.select(isLater, total, other));
    }
    done |= distance;
  }
  totals.layout = totals.layout.without(bits);
  addCarries(carries, bits);
}

void Scanner::joinWarps(const Run &run) {
  if (std::exchange(hasUsedScratch, true))
    gpu::BarrierOp::create(builder);
  totals = run.exchange->apply(builder, totals, scratch);

  LinearMap chunks = LinearMap::fromMask(run.bits);
  Value own = builder.apply(chunks.locateAfter(layout.getHolders()), place);
  Share joined{totals.layout.without(run.bits)};
  Share carries = joined;
  for (uint32_t number : llvm::seq(joined.layout.registers.getNumInputs())) {
    SmallVector<Tuple> sums =
        accumulate(joined.layout.registers(number), run.bits);
    joined.registers.push_back(sums.pop_back_val());
    Tuple &carry = carries.registers.emplace_back(sums.front());
    for (auto [i, sum] : llvm::drop_begin(llvm::enumerate(sums)))
      carry = builder.select(
          builder.compare(arith::CmpIPredicate::ugt, own, builder.getNumber(i)),
          sum, carry);
  }
  totals = std::move(joined);
  addCarries(carries, run.bits);
}

void Scanner::run(ArrayRef<Run> runs) {
  for (const Run &run : runs) {
    if (run.level == Run::Level::Registers)
      joinRegisters(run.bits);
    else if (run.level == Run::Level::Lanes)
      joinLanes(run.bits);
    else
      joinWarps(run);
  }
  builder.finish(prefixes.join(builder, layout.registers));
}

BlockShape ScanOp::getBlockShape() {
  return getNeededShape(expandVerified(getLayout(), getTile()));
}

void ScanOp::getScratch(SmallVectorImpl<Scratch> &scratch) {
  SmallVector<Exchange, 1> exchanges;
  for (Run &run : getRuns(*this))
    if (run.exchange)
      exchanges.push_back(std::move(*run.exchange));
  addScratch(exchanges, scratch);
}

void ScanOp::attachScratch(OpBuilder &builder, ValueRange bytes) {
  Scanner(builder, *this, getOnly(bytes)).run(getRuns(*this));
}
