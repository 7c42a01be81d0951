//===- Core.cpp - Models of memref, affine, gpu and async ops -------------===//

#include "Attach.h"

#include "smem/Dialect/OpForms.h"
#include "smem/Models/Model.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/Arith/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/Linalg/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/SCF/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/Vector/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace smem;
using namespace smem::upstream;

using Kind = BufferEffect::Kind;
using Event = AsyncEvent::Kind;

static constexpr llvm::StringLiteral kDmaQueue = "dma";

static SmallVector<Value, 2> getDmaKey(Value tag, ValueRange indices) {
  SmallVector<Value, 2> key = {tag};
  llvm::append_range(key, indices);
  return key;
}

/// Affine indices are not values, so only a tag of one element makes a key.
static SmallVector<Value, 2> getAffineDmaKey(Value tag) {
  auto type = cast<MemRefType>(tag.getType());
  if (llvm::all_of(type.getShape(), [](int64_t extent) { return extent == 1; }))
    return {tag};
  return {};
}

template <typename Op>
static void startDma(Op op, const SmallVector<Value, 2> &key, Events &events) {
  events.push_back({Event::Read, kDmaQueue, op.getSrcMemRef(), key});
  events.push_back({Event::Write, kDmaQueue, op.getDstMemRef(), key});
  events.push_back({Event::Write, kDmaQueue, op.getTagMemRef(), key});
}

/// Several transfers may share a tag, each with a wait of its own. Only the
/// last of such a sequence of waits surely ends them all.
template <typename Start, typename Wait, typename Comparison>
static bool isLastWait(Wait op, Comparison hasSameIndices) {
  auto isOnTag = [&](auto other) {
    return other && other.getTagMemRef() == op.getTagMemRef() &&
           hasSameIndices(other);
  };
  return !isa_and_present<Wait>(findNext(op, [&](Operation *other) {
    return isOnTag(dyn_cast<Start>(other)) || isOnTag(dyn_cast<Wait>(other));
  }));
}

namespace {

struct Models {
  static Sync getSync(gpu::BarrierOp op) {
    return isGpuBarrierFor(op, "workgroup") ? Sync::Barrier
                                            : Sync::SignalAndWait;
  }

  // These look at a memref's shape, or only give a hint.
  static void describe(memref::DimOp, Effects &) {}
  static void describe(memref::RankOp, Effects &) {}
  static void describe(memref::PrefetchOp, Effects &) {}
  static void describe(affine::AffinePrefetchOp, Effects &) {}

  static void describe(memref::CopyOp op, Effects &effects) {
    effects.push_back({Kind::Read, op.getSource()});
    effects.push_back({Kind::Overwrite, op.getTarget()});
  }

  static void describe(memref::DistinctObjectsOp op, Effects &effects) {
    for (auto [result, source] : llvm::zip(op.getResults(), op.getOperands()))
      effects.push_back({Kind::Alias, result, source});
  }

  template <typename Op, typename = std::enable_if_t<llvm::is_one_of<
                             Op, memref::AllocOp, memref::AllocaOp>::value>>
  static void describe(Op op, Alignments &alignments) {
    if (IntegerAttr alignment = op.getAlignmentAttr())
      alignments.push_back({op.getMemref(), alignment.getInt()});
  }

  static void describe(memref::AssumeAlignmentOp op, Alignments &alignments) {
    alignments.push_back({op.getMemref(), op.getAlignment()});
  }

  static void describe(memref::DmaStartOp, Effects &) {}
  static void describe(affine::AffineDmaStartOp, Effects &) {}

  static void describe(memref::DmaStartOp op, Events &events) {
    startDma(op, getDmaKey(op.getTagMemRef(), op.getTagIndices()), events);
  }

  static void describe(affine::AffineDmaStartOp op, Events &events) {
    startDma(op, getAffineDmaKey(op.getTagMemRef()), events);
  }

  static void describe(memref::DmaWaitOp op, Events &events) {
    auto hasSameIndices = [&](auto other) {
      return llvm::equal(other.getTagIndices(), op.getTagIndices(),
                         isEqualConstantIntOrValue);
    };
    if (isLastWait<memref::DmaStartOp>(op, hasSameIndices))
      events.push_back({Event::WaitKey, kDmaQueue, nullptr,
                        getDmaKey(op.getTagMemRef(), op.getTagIndices())});
  }

  static void describe(affine::AffineDmaWaitOp op, Events &events) {
    if (isLastWait<affine::AffineDmaStartOp>(op, [](auto) { return true; }))
      events.push_back({Event::WaitKey, kDmaQueue, nullptr,
                        getAffineDmaKey(op.getTagMemRef())});
  }

  // Fragments are loaded and stored with instructions that need 256 bits.
  static constexpr int64_t kFragmentAlignment = 32;

  static void describe(gpu::SubgroupMmaLoadMatrixOp op,
                       Alignments &alignments) {
    alignments.push_back({op.getSrcMemref(), kFragmentAlignment});
  }

  static void describe(gpu::SubgroupMmaStoreMatrixOp op,
                       Alignments &alignments) {
    alignments.push_back({op.getDstMemref(), kFragmentAlignment});
  }

  /// The body may run at any later time.
  static void describe(async::ExecuteOp op, Effects &effects) {
    visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) {
      if (isa<BaseMemRefType, BufferTypeInterface>(use->get().getType()))
        effects.push_back({Kind::Escape, use->get()});
    });
  }
};

} // namespace

void smem::registerUpstreamModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, memref::MemRefDialect *) {
    using namespace memref;
    attach<BufferEffectsOpInterface, Models, CopyOp, DimOp, DistinctObjectsOp,
           DmaStartOp, PrefetchOp, RankOp>(context);
    attach<AlignmentOpInterface, Models, memref::AllocOp, AllocaOp,
           AssumeAlignmentOp>(context);
    attach<AsyncOpInterface, Models, DmaStartOp, DmaWaitOp>(context);
  });
  registry.addExtension(+[](MLIRContext *context, affine::AffineDialect *) {
    using namespace affine;
    attach<BufferEffectsOpInterface, Models, AffineDmaStartOp,
           AffinePrefetchOp>(context);
    attach<AsyncOpInterface, Models, AffineDmaStartOp, AffineDmaWaitOp>(
        context);
  });
  registry.addExtension(+[](MLIRContext *context, gpu::GPUDialect *) {
    attach<SyncOpInterface, Models, gpu::BarrierOp>(context);
    attachAllReduceModel(context);
    attach<AlignmentOpInterface, Models, gpu::SubgroupMmaLoadMatrixOp,
           gpu::SubgroupMmaStoreMatrixOp>(context);
  });
  registry.addExtension(+[](MLIRContext *context, async::AsyncDialect *) {
    attach<BufferEffectsOpInterface, Models, async::ExecuteOp>(context);
  });
  // The dialects only promise these, and the bounds of sizes rest on them.
  affine::registerValueBoundsOpInterfaceExternalModels(registry);
  arith::registerValueBoundsOpInterfaceExternalModels(registry);
  gpu::registerValueBoundsOpInterfaceExternalModels(registry);
  linalg::registerValueBoundsOpInterfaceExternalModels(registry);
  memref::registerValueBoundsOpInterfaceExternalModels(registry);
  scf::registerValueBoundsOpInterfaceExternalModels(registry);
  tensor::registerValueBoundsOpInterfaceExternalModels(registry);
  vector::registerValueBoundsOpInterfaceExternalModels(registry);
  registerAmdModels(registry);
  registerNvidiaModels(registry);
}
