//===- CpAsync.cpp - Fill a slot with NVIDIA's cp.async -------------------===//
//
// `cp.async` faults on an address that is no multiple of its size, and a plain
// load promises much less. The slot's side is proven. Where the source's is
// not, each copy tests its address, which LLVM folds if it knows better.
//
//===----------------------------------------------------------------------===//

#include "Divisors.h"
#include "Rewrite/Rewrite.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

static Value isAligned(RingBuilder &builder, const Element &element,
                       int64_t bytes) {
  Value base =
      memref::ExtractAlignedPointerAsIndexOp::create(builder, element.memref);
  Value address =
      builder.add(base, builder.multiply(builder.getOffset(element),
                                         getElementBytes(element.memref)));
  return builder.compare(arith::CmpIPredicate::eq,
                         builder.getRemainder(address, bytes),
                         builder.getIndex(0));
}

/// Copies `count` adjacent elements, `width` bytes at a time if the source
/// allows. Its address is known to be a multiple of `promised`.
static void copyRun(RingBuilder &builder, Element from, const Element &to,
                    int64_t count, int64_t width, int64_t promised) {
  int64_t element = getElementBytes(to.memref);
  if (!hasAdjacentElements(from.memref))
    from = builder.getRun(from.memref, builder.getOffset(from), count);
  auto copyBy = [&](int64_t bytes) {
    if (bytes < kMinCopyBytes) {
      auto type =
          VectorType::get(count, getMemRefType(to.memref).getElementType());
      Value data =
          vector::LoadOp::create(builder, type, from.memref, from.indices);
      vector::StoreOp::create(builder, data, to.memref, to.indices);
      return;
    }
    for (int64_t done = 0; done < count; done += bytes / element) {
      Element target = builder.advance(to, done);
      Element source = builder.advance(from, done);
      nvgpu::DeviceAsyncCopyOp::create(
          builder, builder.getType<nvgpu::DeviceAsyncTokenType>(),
          target.memref, target.indices, source.memref, source.indices,
          builder.getIndexAttr(bytes / element), /*srcElements=*/nullptr,
          bytes == kMaxCopyBytes ? builder.getUnitAttr() : nullptr);
    }
  };
  if (width <= promised || width < kMinCopyBytes)
    return copyBy(width);
  builder.branch(
      isAligned(builder, from, width), [&] { copyBy(width); },
      [&] { copyBy(promised); });
}

//===--- Loads and stores -------------------------------------------------===//

/// Whether `box` is accessed whole, and `condition` holds.
static Value isWholeNow(RingBuilder &builder, const BoxAccess &box,
                        const Element &corner, Value condition) {
  for (auto [dimension, mayExceed] : llvm::enumerate(box.mayExceed)) {
    if (!mayExceed)
      continue;
    Value last =
        builder.add(corner.indices[dimension], box.extents[dimension] - 1);
    condition = builder.apply<arith::AndIOp>(
        builder.isLess(
            last, builder.createOrFold<memref::DimOp>(box.memref, dimension)),
        condition);
  }
  if (!box.mask)
    return condition;
  auto type = cast<VectorType>(box.mask.getType());
  Value flat = builder.createOrFold<vector::ShapeCastOp>(
      VectorType::get(type.getNumElements(), type.getElementType()), box.mask);
  return builder.apply<arith::AndIOp>(
      vector::ReductionOp::create(builder, vector::CombiningKind::AND, flat),
      condition);
}

static void storeAtOnce(RingBuilder &builder, const BoxAccess &store,
                        Value data) {
  IRMapping mapping;
  mapping.map(store.data, data);
  builder.clone(*store.op, mapping);
}

/// The load of `data` once more, so that it only runs where it is needed.
static Value reload(RingBuilder &builder, const BoxAccess &load, Value data) {
  IRMapping mapping;
  Operation *op = data.getDefiningOp();
  if (op != load.op)
    mapping.map(op->getOperand(0), reload(builder, load, op->getOperand(0)));
  return builder.clone(*op, mapping)->getResult(0);
}

static void storeLoaded(RingBuilder &builder, const BoxAccess &store,
                        Value data, int64_t alignment) {
  std::optional<BoxAccess> load = matchSource(store, data);
  int64_t width = load ? getCopyBytes(*load, store, alignment) : 0;
  if (width < kMinCopyBytes)
    return storeAtOnce(builder, store, data);
  int64_t run = getCommonRun(*load, store);
  Element from = builder.getCorner(*load), to = builder.getCorner(store);
  Value isWhole = arith::ConstantIntOp::create(builder, 1, /*width=*/1);
  isWhole = isWholeNow(builder, *load, from, isWhole);
  isWhole = isWholeNow(builder, store, to, isWhole);
  auto copyRuns = [&] {
    for (int64_t done = 0; done < llvm::product_of(store.extents);
         done += run) {
      auto getShift = [&](const BoxAccess &box) {
        return delinearize(done, computeStrides(box.extents));
      };
      copyRun(builder, builder.advance(from, getShift(*load)),
              builder.advance(to, getShift(store)), run, width,
              std::min(load->alignment,
                       getStepAlignment(load->memref, getShift(*load))));
    }
  };
  builder.branch(isWhole, copyRuns, [&] {
    storeAtOnce(builder, store, reload(builder, *load, data));
  });
}

/// A value that a branch chooses is stored in each arm.
static void storeChosen(RingBuilder &builder, const BoxAccess &store,
                        Value data, int64_t alignment) {
  auto both = getAlternatives(data);
  if (!both)
    return storeLoaded(builder, store, data, alignment);
  Operation *choice = data.getDefiningOp();
  auto storeArm = [&](unsigned arm, Value value) {
    IRMapping mapping;
    if (choice->getNumRegions() != 0)
      for (Operation &op : choice->getRegion(arm).front().without_terminator())
        builder.clone(op, mapping);
    storeChosen(builder, store, mapping.lookupOrDefault(value), alignment);
  };
  builder.branch(
      choice->getOperand(0), [&] { storeArm(0, both->first); },
      [&] { storeArm(1, both->second); });
}

//===--- Copies of views --------------------------------------------------===//

static void copyView(RingBuilder &builder, const ViewCopy &copy,
                     const FillWrite &write) {
  int64_t element = getElementBytes(copy.target);
  int64_t width = copy.getCopyBytes(write.alignment);
  int64_t run = width / element;
  SmallVector<Value> extents = builder.getExtents(copy.target);
  Value row = extents.back();
  extents.back() = builder.divide(builder.add(row, run - 1), run);
  Value count = builder.getIndex(1);
  for (Value extent : extents)
    count = builder.multiply(count, extent);

  auto copyPiece = [&](Value number) {
    SmallVector<Value> indices = builder.delinearize(number, extents);
    Value column = indices.back() = builder.multiply(indices.back(), run);
    auto copyWhole = [&] {
      copyRun(builder, {copy.source, indices}, {copy.target, indices}, run,
              width, copy.getSourceAlignment());
    };
    auto copyEndOfRow = [&] {
      builder.repeat(column, row, builder.getIndex(1), [&](Value rest) {
        indices.back() = rest;
        copyRun(builder, {copy.source, indices}, {copy.target, indices}, 1,
                element, element);
      });
    };
    if (run == 1 ||
        !getMemRefType(copy.target).isDynamicDim(indices.size() - 1))
      return copyWhole();
    builder.branch(builder.isLess(builder.add(column, run - 1), row), copyWhole,
                   copyEndOfRow);
  };
  if (write.isCooperative)
    builder.repeat(builder.getThreadIndex(), count,
                   builder.toIndex(builder.getNumThreads()), copyPiece);
  else
    builder.repeat(builder.getIndex(0), count, builder.getIndex(1), copyPiece);
}

void multibuffer::convertToCpAsync(Operation *op, const FillWrite &write) {
  RingBuilder builder(getWithMask(op));
  if (std::optional<BoxAccess> store = matchStore(op))
    storeChosen(builder, *store, store->data, write.alignment);
  else if (std::optional<ViewCopy> copy = matchViewCopy(op))
    copyView(builder, write.isDistributed ? copy->getWhole() : *copy, write);
  else
    return;
  builder.op->erase();
}
