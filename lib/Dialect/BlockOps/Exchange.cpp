//===- Exchange.cpp - Move tiles between threads --------------------------===//

#include "Exchange.h"

#include "smem/Dialect/SmemDialect.h"

#include "smem/Layout/Shuffles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <map>

using namespace mlir;
using namespace smem;

Share Share::split(BlockBuilder &builder, const TileLayout &layout,
                   ValueRange vectors) {
  Share share{layout.without(0)};
  share.registers.resize(share.layout.registers.getNumInputs());
  for (Value vector : vectors) {
    auto elements = vector::ToElementsOp::create(builder, vector).getResults();
    for (auto [number, tuple] : llvm::enumerate(share.registers))
      tuple.push_back(
          elements[layout.registers.locate(share.layout.registers(number))]);
  }
  return share;
}

SmallVector<Value> Share::join(BlockBuilder &builder,
                               const LinearMap &wanted) const {
  SmallVector<Value> vectors;
  for (auto [input, first] : llvm::enumerate(registers.front())) {
    SmallVector<Value> elements;
    for (uint32_t number : llvm::seq(wanted.getNumInputs()))
      elements.push_back(at(wanted(number))[input]);
    vectors.push_back(vector::FromElementsOp::create(
        builder, VectorType::get(wanted.getNumInputs(), first.getType()),
        elements));
  }
  return vectors;
}

//===--- Within a warp ----------------------------------------------------===//

static void swapRegisters(BlockBuilder &builder, Value holder,
                          ArrayRef<Shuffles::Tie> swaps,
                          SmallVector<Tuple, 0> &registers) {
  for (auto [registerBit, holderBit] : swaps) {
    Value isSwapped = builder.hasAny(holder, holderBit);
    SmallVector<Tuple, 0> before = registers;
    for (auto [number, tuple] : llvm::enumerate(registers))
      tuple = builder.select(isSwapped, before[number ^ registerBit],
                             before[number]);
  }
}

/// Replaces each tuple by that of lane `source`. They travel packed together.
static void fetch(BlockBuilder &builder, std::map<uint32_t, Tuple> &tuples,
                  Value source, uint32_t lanes) {
  SmallVector<Value> values;
  for (const Tuple &tuple : llvm::make_second_range(tuples))
    values.append(tuple);
  values = builder.shuffle(values, gpu::ShuffleMode::IDX, source,
                           builder.getNumber(lanes));
  const Value *next = values.begin();
  for (Tuple &tuple : llvm::make_second_range(tuples))
    for (Value &value : tuple)
      value = *next++;
}

static Share shuffle(BlockBuilder &builder, const Share &share,
                     const TileLayout &to) {
  Shuffles plan = planShuffles(share.layout, to);
  bool isRenaming = plan.staysInThread && plan.swapsBefore.empty();
  Value holder = isRenaming ? nullptr : builder.getHolder(to);
  SmallVector<Tuple, 0> sent = share.registers;
  swapRegisters(builder, holder, plan.swapsBefore, sent);

  LinearMap chosen;
  for (Shuffles::Tie choice : plan.choices)
    chosen.push_back(choice.registerBit);
  // By the register's part of the source lane, and the source register.
  std::map<uint32_t, std::map<uint32_t, Tuple>> moves;
  for (uint32_t number : llvm::seq(to.registers.getNumInputs())) {
    for (uint32_t choice : llvm::seq(chosen.getNumInputs())) {
      uint32_t source = plan.sourceRegister(number) ^ chosen(choice);
      moves[plan.laneByRegister(number)][source] = sent[source];
    }
  }
  if (!plan.staysInThread) {
    Value base = builder.apply(plan.laneByHolder, holder);
    for (auto &[lane, tuples] : moves)
      fetch(builder, tuples, builder.apply<arith::XOrIOp>(base, lane),
            to.lanes.getNumInputs());
  }

  Share result{to};
  for (uint32_t number : llvm::seq(to.registers.getNumInputs())) {
    SmallVector<Tuple> options;
    for (uint32_t choice : llvm::seq(chosen.getNumInputs()))
      options.push_back(moves[plan.laneByRegister(number)]
                             [plan.sourceRegister(number) ^ chosen(choice)]);
    for (Shuffles::Tie choice : llvm::reverse(plan.choices)) {
      Value isUpper = builder.hasAny(holder, choice.holderBit);
      size_t half = options.size() / 2;
      for (size_t i : llvm::seq(half))
        options[i] = builder.select(isUpper, options[half + i], options[i]);
      options.truncate(half);
    }
    result.registers.push_back(options.front());
  }
  swapRegisters(builder, holder, plan.swapsAfter, result.registers);
  return result;
}

//===--- Through scratch --------------------------------------------------===//

namespace smem {

/// The stores and loads of one input.
class Stager {
public:
  Stager(BlockBuilder &builder, const Exchange &exchange, size_t input,
         Value scratch, Value holder);

  uint32_t getNumPasses() const { return plan.passes.getNumInputs(); }
  void store(const Share &share, uint32_t pass);
  void load(Share &share, Type type, uint32_t pass);

private:
  /// One side's view of the scratch, and the thread's part of each position.
  struct Cursor {
    unsigned unitBits;
    Value memory;
    Value base;
    uint32_t baseMask;
  };

  Cursor makeCursor(const Staging::Side &side, const TileLayout &layout,
                    Value scratch, int64_t offset, Value holder);
  Value getPosition(const Cursor &cursor, uint32_t element);
  Value getUnit(const Cursor &cursor, Value position);
  Value loadRemote(Value unit, uint32_t element);

  BlockBuilder &builder;
  const Staging &plan;
  const TileLayout &from;
  size_t input;
  Cursor stores, loads;
  /// For other blocks' scratch: its address, and the thread's part of the rank.
  Value address, rank;
};

} // namespace smem

Stager::Stager(BlockBuilder &builder, const Exchange &exchange, size_t input,
               Value scratch, Value holder)
    : builder(builder), plan(exchange.parts[input].staging),
      from(exchange.from), input(input) {
  int64_t offset = exchange.parts[input].offset;
  stores = makeCursor(plan.store, from, scratch, offset, holder);
  loads = makeCursor(plan.load, exchange.to, scratch, offset, holder);
  if (!plan.crossesBlocks)
    return;
  address = builder.getAddress(loads.memory);
  LinearMap ranks = from.blocks.locateAfter(exchange.to.getHolders());
  // Of blocks with the same elements, take the one most like this one.
  for (uint32_t bit : LinearMap::fromMask(from.blocks.getIgnoredInputs()))
    ranks[from.getThreads().size() + llvm::countr_zero(bit)] ^= bit;
  rank = builder.apply(ranks, holder);
}

Stager::Cursor Stager::makeCursor(const Staging::Side &side,
                                  const TileLayout &layout, Value scratch,
                                  int64_t offset, Value holder) {
  unsigned bits = std::max(plan.getAccessBits(side), 8U);
  LinearMap base = plan.positions.after(layout.getHolders());
  return {bits,
          builder.view(scratch, offset, plan.bytes, builder.getUnitType(bits)),
          builder.apply(base, holder), base.getMask()};
}

/// Bits that the thread leaves alone are added, so that they become an offset
/// in the instruction.
Value Stager::getPosition(const Cursor &cursor, uint32_t element) {
  uint32_t own = plan.positions(element);
  return builder.apply<arith::AddIOp>(
      builder.apply<arith::XOrIOp>(cursor.base, own & cursor.baseMask),
      own & ~cursor.baseMask);
}

Value Stager::getUnit(const Cursor &cursor, Value position) {
  return builder.apply<arith::ShRUIOp>(
      position, llvm::Log2_32(cursor.unitBits / plan.elementBits));
}

void Stager::store(const Share &share, uint32_t pass) {
  const Staging::Side &side = plan.store;
  for (uint32_t access : llvm::seq(side.accesses.getNumInputs())) {
    uint32_t first = plan.passes(pass) ^ side.accesses(access);
    SmallVector<Value> values;
    for (uint32_t i : llvm::seq(side.vector.getNumInputs()))
      values.push_back(share.at(first ^ side.vector(i))[input]);
    Value unit =
        builder.toUnit(builder.pack(values, plan.elementBits), stores.unitBits);
    Value index = builder.toIndex(getUnit(stores, getPosition(stores, first)));
    memref::StoreOp::create(builder, unit, stores.memory, index);
  }
}

Value Stager::loadRemote(Value unit, uint32_t element) {
  constexpr unsigned kShared = 3;
  constexpr unsigned kClusterShared = 7;
  unsigned bytes = loads.unitBits / 8;
  Value own = builder.getPointer(
      address, builder.apply<arith::MulIOp>(unit, bytes), kShared);
  Value owner = builder.apply<arith::XOrIOp>(rank, from.blocks.locate(element));
  Value remote = NVVM::MapaOp::create(
      builder, LLVM::LLVMPointerType::get(builder.getContext(), kClusterShared),
      own, owner);
  return LLVM::LoadOp::create(builder, builder.getUnitType(loads.unitBits),
                              remote, bytes);
}

void Stager::load(Share &share, Type type, uint32_t pass) {
  const Staging::Side &side = plan.load;
  SmallVector<Type> types(side.vector.getNumInputs(), type);
  for (uint32_t access : llvm::seq(side.accesses.getNumInputs())) {
    uint32_t first = plan.passes(pass) ^ side.accesses(access);
    Value position = getPosition(loads, first);
    Value unit = getUnit(loads, position);
    SmallVector<Value> words = builder.toWords(
        plan.crossesBlocks ? loadRemote(unit, first)
                           : memref::LoadOp::create(builder, loads.memory,
                                                    builder.toIndex(unit)));
    if (plan.getAccessBits(side) < loads.unitBits) {
      Value bit = builder.apply<arith::MulIOp>(position, plan.elementBits);
      words[0] = builder.apply<arith::ShRUIOp>(
          words[0], builder.apply<arith::AndIOp>(bit, loads.unitBits - 1));
    }
    for (auto [i, value] :
         llvm::enumerate(builder.unpack(words, types, plan.elementBits)))
      share.at(first ^ side.vector(i))[input] = value;
  }
}

Exchange::Exchange(Operation *op, const TileLayout &from, const TileLayout &to,
                   ValueRange inputs)
    : from(from.without(0)), to(to.without(0)) {
  if (staysInWarp(from, to))
    return;
  // The totals of a reduction or a scan are small beside their barriers.
  constexpr unsigned kMaxCombiningPasses = 4;
  unsigned maxPasses = isa<ReduceOp, ScanOp>(op) ? kMaxCombiningPasses : ~0U;
  for (Value input : inputs)
    parts.push_back(
        {planStaging(this->from, this->to,
                     getElementBits(getElementTypeOrSelf(input), op),
                     maxPasses),
         0});
  // The sizes are powers of two, so larger parts first leave no gaps.
  for (int64_t size = int64_t{1} << 32; size != 0; size /= 2) {
    for (Part &part : parts) {
      if (part.staging.bytes != size)
        continue;
      part.offset = std::exchange(scratch.size, scratch.size + size);
      scratch.alignment =
          std::clamp<int64_t>(size, scratch.alignment, kMaxAccessBits / 8);
    }
  }
}

static void synchronize(BlockBuilder &builder, bool crossesBlocks) {
  if (!crossesBlocks) {
    gpu::BarrierOp::create(builder);
    return;
  }
  NVVM::ClusterArriveOp::create(builder, /*aligned=*/nullptr);
  NVVM::ClusterWaitOp::create(builder, /*aligned=*/nullptr);
}

Share Exchange::apply(BlockBuilder &builder, const Share &share,
                      Value bytes) const {
  if (parts.empty())
    return shuffle(builder, share, to);
  Value holder = builder.getHolder(from);
  SmallVector<Stager, 1> stagers;
  uint32_t passes = 0;
  for (size_t input : llvm::seq(parts.size()))
    passes = std::max(passes,
                      stagers.emplace_back(builder, *this, input, bytes, holder)
                          .getNumPasses());

  Share result{to};
  result.registers.assign(to.registers.getNumInputs(), Tuple(parts.size()));
  bool crossesBlocks = parts.front().staging.crossesBlocks;
  for (uint32_t pass : llvm::seq(passes)) {
    if (pass != 0)
      synchronize(builder, crossesBlocks);
    builder.unless(holder, from.getThreads().getIgnoredInputs(), [&] {
      for (Stager &stager : stagers)
        if (pass < stager.getNumPasses())
          stager.store(share, pass);
    });
    synchronize(builder, crossesBlocks);
    for (auto [stager, value] : llvm::zip(stagers, share.registers.front()))
      if (pass < stager.getNumPasses())
        stager.load(result, value.getType(), pass);
  }
  // No block may reuse its scratch, or end, while another still reads it.
  if (crossesBlocks)
    synchronize(builder, crossesBlocks);
  return result;
}

void smem::addScratch(ArrayRef<Exchange> exchanges,
                      SmallVectorImpl<Scratch> &scratch) {
  Scratch largest{0, 1};
  for (const Exchange &exchange : exchanges) {
    largest.size = std::max(largest.size, exchange.getScratch().size);
    largest.alignment =
        std::max(largest.alignment, exchange.getScratch().alignment);
  }
  if (largest.size != 0)
    scratch.push_back(largest);
}
