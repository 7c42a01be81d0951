//===- Store.cpp - smem.store_async ---------------------------------------===//

#include "Exchange.h"

#include "smem/Dialect/SmemDialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace smem;

static constexpr int64_t kMaxAccessBytes = kMaxAccessBits / 8;

namespace {

struct Store {
  explicit Store(StoreAsyncOp op)
      : op(op), layout(expandVerified(op.getLayout(), op.getTile())),
        elementBits(getElementBits(getElementTypeOrSelf(op.getValue()), op)),
        run(getRunMask(op.getTile(), layout.getBlockMask())) {}

  /// The lowest bits of `run` that take up to `bytes`.
  uint32_t getVectorMask(int64_t bytes) const {
    return run & (std::max<int64_t>(bytes * 8 / elementBits, 1) - 1);
  }
  SmallVector<Value> getIndices(BlockBuilder &builder, Value element);

  StoreAsyncOp op;
  TileLayout layout;
  unsigned elementBits;
  /// The bits that count a block's neighbours in a row.
  uint32_t run;
};

/// The threads store the tile, in a layout in which each warp has neighbours.
struct PlainStore : Store {
  explicit PlainStore(StoreAsyncOp op);
  Exchange getExchange() { return {op, layout, coalesced, op.getValue()}; }
  void lower(BlockBuilder &builder, Value scratch);

  uint32_t vector = 0;
  TileLayout coalesced;
};

/// The copy engine stores each run from the scratch.
struct BulkStore : Store {
  explicit BulkStore(StoreAsyncOp op);
  int64_t getBytes() const {
    return (rows.getNumInputs() - 1) * pitch + runBytes;
  }
  void stage(BlockBuilder &builder, Value scratch, Value holder);
  void copyRow(BlockBuilder &builder, Value scratch, Value holder, Value row);
  void lower(BlockBuilder &builder, Value scratch);

  uint32_t vector;
  LinearMap rows;
  int64_t runBytes;
  int64_t pitch;
};

} // namespace

/// The indices in the memref of the tile's element with this number.
SmallVector<Value> Store::getIndices(BlockBuilder &builder, Value element) {
  SmallVector<Value> indices(op.getIndices());
  size_t first = indices.size() - op.getTile().size();
  for (auto [dim, extent] : llvm::enumerate(op.getTile())) {
    if (extent == 1)
      continue;
    uint32_t mask = getDimensionMask(op.getTile(), dim);
    Value coordinate = builder.apply<arith::ShRUIOp>(
        builder.apply<arith::AndIOp>(element, mask), llvm::countr_zero(mask));
    indices[first + dim] = builder.apply<arith::AddIOp>(
        indices[first + dim], builder.toIndex(coordinate));
  }
  return indices;
}

PlainStore::PlainStore(StoreAsyncOp op) : Store(op), coalesced(layout) {
  // Any other element is padded in a memref, and not in a vector.
  if (elementBits >= 8 && llvm::isPowerOf2_32(elementBits) &&
      op.getMemref().getType().isLastDimUnitStride())
    vector = getVectorMask(
        std::min<int64_t>(op.getAlignment().value_or(1), kMaxAccessBytes));
  LinearMap bits = LinearMap::fromMask(layout.getBlockMask());

  // A layout is good enough if a warp's store fills whole lines of the cache,
  // or whole runs.
  uint32_t own = getRunMask(op.getTile(), layout.registers.getMask()) & vector;
  uint32_t line = getVectorMask(kBankRowBits / 8);
  if ((line & ~own & ~layout.lanes.getMask()) == 0) {
    vector = own;
    return;
  }

  // Every thread gets a part before any gets a wider one.
  while (vector != 0 &&
         llvm::popcount(vector) + layout.getThreads().size() > bits.size())
    vector /= 2;
  coalesced.registers = LinearMap::fromMask(vector);
  const uint32_t *next = bits.begin() + coalesced.registers.size();
  for (uint32_t &column :
       llvm::concat<uint32_t>(coalesced.lanes, coalesced.warps))
    column = next == bits.end() ? 0 : *next++;
  coalesced.registers.append(next, std::as_const(bits).end());
}

void PlainStore::lower(BlockBuilder &builder, Value scratch) {
  Share share = getExchange().apply(
      builder, Share::split(builder, layout, op.getValue()), scratch);
  Value holder = builder.getHolder(layout);
  LinearMap holders = coalesced.getHolders();
  LinearMap stores =
      LinearMap::fromMask(coalesced.registers.getMask() & ~vector);
  builder.unless(holder, holders.getIgnoredInputs(), [&] {
    Value base = builder.apply(holders, holder);
    for (uint32_t store : llvm::seq(stores.getNumInputs())) {
      uint32_t first = stores(store);
      SmallVector<Value> indices =
          getIndices(builder, builder.apply<arith::OrIOp>(base, first));
      SmallVector<Value> values;
      for (uint32_t i : llvm::seq(vector + 1))
        values.push_back(share.at(first | i).front());
      if (vector == 0) {
        memref::StoreOp::create(builder, values[0], op.getMemref(), indices);
        continue;
      }
      Value value = vector::FromElementsOp::create(
          builder, VectorType::get(vector + 1, values[0].getType()), values);
      vector::StoreOp::create(builder, value, op.getMemref(), indices)
          .setAlignment((vector + 1) * elementBits / 8);
    }
  });
}

/// Rows are padded by what a phase writes to one of them, so that the rows of
/// a phase lie in different banks.
BulkStore::BulkStore(StoreAsyncOp op)
    : Store(op), vector(getRunMask(op.getTile(), layout.registers.getMask()) &
                        getVectorMask(kMaxAccessBytes)),
      rows(LinearMap::fromMask(layout.getBlockMask() & ~run)),
      runBytes(int64_t{run + 1} * elementBits / 8), pitch(runBytes) {
  uint32_t phase = getPhaseMask(layout.lanes, (vector + 1) * elementBits);
  int64_t written = std::max<int64_t>(
      (getRunMask(op.getTile(), vector | phase) + 1) * elementBits / 8,
      kMaxAccessBytes);
  if ((phase & ~run) != 0 && written < runBytes)
    pitch += written;
}

void BulkStore::stage(BlockBuilder &builder, Value scratch, Value holder) {
  Share share = Share::split(builder, layout, op.getValue());
  unsigned bits = (vector + 1) * elementBits;
  Value memory =
      builder.view(scratch, 0, getBytes(), builder.getUnitType(bits));
  LinearMap units = LinearMap::fromMask(run & ~vector);
  auto getUnit = [&](uint32_t element) {
    return rows.locate(element) * (pitch * 8 / bits) + units.locate(element);
  };
  LinearMap threads = layout.getThreads();
  Value row = builder.apply(rows.locateAfter(threads), holder);
  Value base = builder.apply<arith::MulIOp>(row, pitch * 8 / bits);
  Value column = builder.apply(units.locateAfter(threads), holder);
  base = builder.apply<arith::AddIOp>(base, column);

  LinearMap stores = LinearMap::fromMask(layout.registers.getMask() & ~vector);
  builder.unless(holder, threads.getIgnoredInputs(), [&] {
    for (uint32_t store : llvm::seq(stores.getNumInputs())) {
      SmallVector<Value> values;
      for (uint32_t i : llvm::seq(vector + 1))
        values.push_back(share.at(stores(store) | i).front());
      Value unit = builder.toUnit(builder.pack(values), bits);
      Value index = builder.apply<arith::AddIOp>(base, getUnit(stores(store)));
      memref::StoreOp::create(builder, unit, memory, builder.toIndex(index));
    }
  });
}

void BulkStore::copyRow(BlockBuilder &builder, Value scratch, Value holder,
                        Value row) {
  constexpr unsigned kGlobal = 1;
  constexpr unsigned kShared = 3;
  Value rank =
      builder.apply<arith::ShRUIOp>(holder, layout.getThreads().size());
  Value element = builder.apply(rows, row);
  element =
      builder.apply<arith::OrIOp>(element, builder.apply(layout.blocks, rank));
  auto metadata =
      memref::ExtractStridedMetadataOp::create(builder, op.getMemref());
  Value offset = arith::ConstantIndexOp::create(builder, 0);
  for (auto [index, stride] :
       llvm::zip(getIndices(builder, element), metadata.getStrides()))
    offset = builder.apply<arith::AddIOp>(
        offset, builder.apply<arith::MulIOp>(index, stride));
  offset = builder.apply<arith::MulIOp>(
      offset, arith::ConstantIndexOp::create(builder, elementBits / 8));
  offset = arith::IndexCastOp::create(builder, builder.getI64Type(), offset);

  Value target =
      builder.getPointer(builder.getAddress(op.getMemref()), offset, kGlobal);
  Value start = builder.apply<arith::MulIOp>(row, pitch);
  Value source =
      builder.getPointer(builder.getAddress(scratch), start, kShared);
  NVVM::CpAsyncBulkSharedCTAToGlobalOp::create(
      builder, target, source, builder.getNumber(runBytes),
      /*l2CacheHint=*/nullptr, /*byteMask=*/nullptr);
}

void BulkStore::lower(BlockBuilder &builder, Value scratch) {
  Value holder = builder.getHolder(layout);
  stage(builder, scratch, holder);
  // It covers global memory too, where earlier stores may have the same target.
  NVVM::FenceProxyOp::create(builder, NVVM::ProxyKind::async,
                             /*space=*/nullptr);
  gpu::BarrierOp::create(builder);

  uint32_t copies = layout.blocks.getIgnoredInputs()
                    << layout.getThreads().size();
  builder.unless(holder, copies, [&] {
    Value first = builder.getThread();
    Value end = builder.getNumber(rows.getNumInputs());
    auto loop = scf::ForOp::create(
        builder, first, end,
        builder.getNumber(layout.getThreads().getNumInputs()));
    builder.setInsertionPoint(loop.getBody()->getTerminator());
    copyRow(builder, scratch, holder, loop.getInductionVar());
    builder.setInsertionPointAfter(loop);
    // The scratch is free once the engine has read it.
    NVVM::CpAsyncBulkCommitGroupOp::create(builder);
    NVVM::CpAsyncBulkWaitGroupOp::create(builder, 0,
                                         /*read=*/builder.getUnitAttr());
  });
}

BlockShape StoreAsyncOp::getBlockShape() {
  BlockShape shape = getNeededShape(expandVerified(getLayout(), getTile()));
  if (getBulk())
    shape.hasClusters = true;
  return shape;
}

void StoreAsyncOp::getBufferEffects(SmallVectorImpl<BufferEffect> &effects) {
  effects.push_back({BufferEffect::Kind::Write, getMemref()});
  // Nothing waits for the writes of a bulk copy.
  if (getBulk())
    effects.push_back({BufferEffect::Kind::Escape, getMemref()});
}

void StoreAsyncOp::getScratch(SmallVectorImpl<Scratch> &scratch) {
  if (getBulk())
    scratch.push_back({BulkStore(*this).getBytes(), kMaxAccessBytes});
  else
    addScratch(PlainStore(*this).getExchange(), scratch);
}

void StoreAsyncOp::attachScratch(OpBuilder &outerBuilder, ValueRange bytes) {
  BlockBuilder builder(outerBuilder, *this);
  if (getBulk())
    BulkStore(*this).lower(builder, getOnly(bytes));
  else
    PlainStore(*this).lower(builder, getOnly(bytes));
  builder.finish({});
}
