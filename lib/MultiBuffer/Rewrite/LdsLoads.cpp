//===- LdsLoads.cpp - Fill a slot with AMD's loads to LDS -----------------===//
//
// The lanes of a wave may read anywhere, but write side by side. If each lane
// stores m words, the wave makes m loads, and a lane of load j stands in for
// word (64 j + lane) % m of lane (64 j + lane) / m.
//
//===----------------------------------------------------------------------===//

#include "Rewrite/Rewrite.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

/// The most loads that a wait can leave in flight.
static constexpr int64_t kMaxCounted = 63;

/// Only the target of the wave's first lane counts.
static void gather(RingBuilder &builder, Element from, const Element &to,
                   int64_t bytes) {
  MemRefType source = getMemRefType(from.memref);
  if (!source.getMemorySpace())
    from.memref = memref::MemorySpaceCastOp::create(
        builder,
        MemRefType(MemRefType::Builder(source).setMemorySpace(
            builder.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Global))),
        from.memref);
  Type type = source.getElementType();
  if (int64_t count = bytes / getElementBytes(to.memref); count != 1)
    type = VectorType::get(count, type);
  amdgpu::GatherToLDSOp::create(builder, from.memref, from.indices, to.memref,
                                to.indices, TypeAttr::get(type));
}

static void gatherRun(RingBuilder &builder, const RunCopy &copy,
                      int64_t alignment, CopyEngine engine) {
  const BoxAccess &load = copy.source, &store = copy.target;
  int64_t element = getElementBytes(store.memref);
  int64_t elements = copy.getNumElements();
  int64_t width = getLdsLoadBytes(copy, alignment, engine.ldsLoadBytes);
  int64_t run = width / element, parts = elements / run;
  Value source = builder.getOffset(builder.getCorner(load));
  Element to = builder.getCorner(store);
  if (parts == 1)
    return gather(builder, builder.getRun(load.memref, source, run), to, width);

  Value lane = builder.getRemainder(builder.getThreadIndex(), kWaveLanes);
  Value first =
      builder.add(builder.getOffset(to), builder.multiply(lane, -elements));
  Value shared =
      arith::IndexCastOp::create(builder, builder.getI64Type(), source);
  for (int64_t part : llvm::seq(parts)) {
    Value piece = builder.add(lane, part * kWaveLanes);
    Value owner = arith::IndexCastOp::create(builder, builder.getI32Type(),
                                             builder.divide(piece, parts));
    Value theirs = gpu::ShuffleOp::create(builder, shared, owner,
                                          builder.getNumber(kWaveLanes),
                                          gpu::ShuffleMode::IDX)
                       .getShuffleResult();
    Value from = builder.add(
        arith::IndexCastOp::create(builder, builder.getIndexType(), theirs),
        builder.multiply(builder.getRemainder(piece, parts), run));
    Element origin = builder.getRun(load.memref, from, run);
    gather(builder, origin,
           builder.getRun(store.memref,
                          builder.add(first, part * kWaveLanes * run), run),
           width);
  }
}

static void gatherView(RingBuilder &builder, const ViewCopy &copy,
                       int64_t alignment, CopyEngine engine) {
  int64_t width = getLdsLoadBytes(copy, alignment, engine.ldsLoadBytes);
  int64_t run = width / getElementBytes(copy.target);
  int64_t count = getMemRefType(copy.target).getNumElements() / run;
  Value thread = builder.getThreadIndex();
  SmallVector<Value> extents = builder.getExtents(copy.target);
  for (int64_t done = 0; done < count; done += engine.threads) {
    Value piece = builder.add(thread, done);
    auto gatherPiece = [&] {
      SmallVector<Value> indices =
          builder.delinearize(builder.multiply(piece, run), extents);
      Value offset = builder.getOffset({copy.source, indices});
      gather(builder, builder.getRun(copy.source, offset, run),
             {copy.target, indices}, width);
    };
    if (done + engine.threads <= count)
      gatherPiece();
    else
      builder.branch(builder.isLess(piece, builder.getIndex(count)),
                     gatherPiece);
  }
}

void multibuffer::convertToLdsLoads(Operation *op, const FillWrite &write,
                                    CopyEngine engine) {
  RingBuilder builder(op);
  if (write.isCooperative) {
    ViewCopy copy = *matchViewCopy(op);
    gatherView(builder, write.isDistributed ? copy.getWhole() : copy,
               write.alignment, engine);
  } else if (std::optional<RunCopy> copy = matchRunCopy(op)) {
    gatherRun(builder, *copy, write.alignment, engine);
  }
  if (!isa<amdgpu::GatherToLDSOp>(op))
    op->erase();
}

void multibuffer::unrollLoads(scf::ForOp loop, int64_t count) {
  if (count > kMaxCounted || loop.getNumResults() != 0)
    return;
  RingBuilder builder(loop);
  Value variable = loop.getLowerBound();
  for (; count != 0; --count) {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), variable);
    for (Operation &op : loop.getBody()->without_terminator())
      builder.clone(op, mapping);
    variable = builder.add(variable, loop.getStep());
  }
  loop.erase();
}

/// At a fence for LDS, which `gpu.barrier` has, LLVM waits for all loads to it.
/// So these fences are for global memory alone, and the wait serves LDS.
Operation *multibuffer::createLdsBarrier(RingBuilder &builder,
                                         int64_t pending) {
  auto fence = [&](LLVM::AtomicOrdering ordering) {
    LLVM::FenceOp::create(builder, ordering, "workgroup")
        ->setDiscardableAttr(LLVM::LLVMDialect::getMmraAttrName(),
                             builder.getAttr<LLVM::MMRATagAttr>(
                                 "amdgpu-synchronize-as", "global"));
  };
  auto count = [&](StringRef counter, int64_t value) {
    return builder.getNamedAttr(
        counter, builder.getI32IntegerAttr(static_cast<int32_t>(value)));
  };
  fence(LLVM::AtomicOrdering::release);
  amdgpu::MemoryCounterWaitOp::create(
      builder, TypeRange(), ValueRange(),
      {count("load", std::min(pending, kMaxCounted)), count("ds", 0)});
  Operation *barrier = ROCDL::SBarrierOp::create(builder);
  fence(LLVM::AtomicOrdering::acquire);
  return barrier;
}
