//===- Nvidia.cpp - Models of nvgpu and nvvm ops --------------------------===//
//
// These follow what stock lowering emits. `device_async_wait`, for one, becomes
// `cp.async.wait_group`, which counts groups and ignores its token.
//
//===----------------------------------------------------------------------===//

#include "Attach.h"
#include "smem/Dialect/OpForms.h"
#include "smem/Models/Counters.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;
using namespace mlir::nvgpu;
using namespace smem;
using namespace smem::upstream;

using Kind = BufferEffect::Kind;
using Event = AsyncEvent::Kind;

static constexpr llvm::StringLiteral kBulkLoadQueue = "tma.load";
/// An mbarrier is in use from its initialisation to its invalidation.
static constexpr llvm::StringLiteral kBarrierQueue = "mbarrier";

static constexpr int64_t kMBarrierBytes = 8;

/// A swizzle's pattern repeats every eight rows, and is a function of the
/// address: a tile that starts inside it gets wrong values and no fault.
static int64_t getTileAlignment(TensorMapDescriptorType map) {
  switch (map.getSwizzle()) {
  case TensorMapSwizzleKind::SWIZZLE_32B:
    return 256;
  case TensorMapSwizzleKind::SWIZZLE_64B:
    return 512;
  case TensorMapSwizzleKind::SWIZZLE_128B:
    return 1024;
  case TensorMapSwizzleKind::SWIZZLE_NONE:
    break;
  }
  return 128;
}

static AsyncEvent makeProxyAccess(Event kind, StringRef queue, Value buffer,
                                  SmallVector<Value, 2> key = {}) {
  return {kind, queue, buffer, std::move(key), 0, /*asyncProxy=*/true};
}

/// Upstream can only invalidate through an address:
/// `nvgpu.mbarrier.get`, `llvm.inttoptr`, `nvvm.mbarrier.inval`.
static MBarrierGetOp getInvalidated(NVVM::MBarrierInvalOp op) {
  auto pointer = op.getAddr().getDefiningOp<LLVM::IntToPtrOp>();
  return pointer ? pointer.getArg().getDefiningOp<MBarrierGetOp>() : nullptr;
}

bool smem::isOnlyInvalidated(Operation *op) {
  return isa<MBarrierGetOp>(op) &&
         llvm::all_of(op->getUsers(), [](Operation *user) {
           return isa<LLVM::IntToPtrOp>(user) &&
                  llvm::all_of(user->getUsers(),
                               llvm::IsaPred<NVVM::MBarrierInvalOp>);
         });
}

namespace {

struct MBarrierGroupModel
    : BufferTypeInterface::ExternalModel<MBarrierGroupModel,
                                         MBarrierGroupType> {
  Attribute getBufferSpace(Type type) const {
    return cast<MBarrierGroupType>(type).getMemorySpace();
  }
  std::optional<int64_t> getBufferSize(Type type) const {
    return kMBarrierBytes * cast<MBarrierGroupType>(type).getNumBarriers();
  }
  int64_t getDefaultAlignment(Type) const { return kMBarrierBytes; }

  /// Stock lowering represents a group as a memref of `i64`, so the cast folds
  /// away there.
  Value materializeBuffer(Type type, OpBuilder &builder, Location loc,
                          Value bytes) const {
    auto words = MemRefType::get(
        {cast<MBarrierGroupType>(type).getNumBarriers()}, builder.getI64Type(),
        AffineMap(), cast<MemRefType>(bytes.getType()).getMemorySpace());
    Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
    return castUnrealized(
        builder, loc, type,
        memref::ViewOp::create(builder, loc, words, bytes, zero, ValueRange()));
  }
};

/// A matrix descriptor is a view of its tile.
struct MatrixDescriptorModel
    : BufferTypeInterface::ExternalModel<MatrixDescriptorModel,
                                         WarpgroupMatrixDescriptorType> {
  Attribute getBufferSpace(Type type) const {
    return cast<WarpgroupMatrixDescriptorType>(type)
        .getTensor()
        .getMemorySpace();
  }
  std::optional<int64_t> getBufferSize(Type) const { return std::nullopt; }
};

/// For an op that has no class in some versions of MLIR.
template <Sync Kind>
struct SyncByName : SyncOpInterface::FallbackModel<SyncByName<Kind>> {
  static void attach(StringRef op, MLIRContext *context) {
    if (auto name = RegisteredOperationName::lookup(op, context))
      name->attachInterface<SyncByName>();
  }
  Sync getSync(Operation *op) const {
    return hasKnownForm(op) ? Kind : weaken(Kind);
  }
};

struct NvidiaModels {
  //===--- cp.async and ldmatrix ------------------------------------------===//

  static void describe(DeviceAsyncCopyOp, Effects &) {}

  static void describe(DeviceAsyncCopyOp op, Events &events) {
    events.push_back({Event::Read, kCopyQueue, op.getSrc()});
    events.push_back({Event::Write, kCopyQueue, op.getDst()});
  }

  static void describe(DeviceAsyncCopyOp op, Alignments &alignments) {
    int64_t bits = op.getDstElements().getSExtValue() *
                   op.getDst().getType().getElementTypeBitWidth();
    alignments.push_back({op.getDst(), bits / 8});
  }

  static void describe(DeviceAsyncCreateGroupOp, Events &events) {
    events.push_back({Event::Commit, kCopyQueue});
  }

  static void describe(NVVM::CpAsyncCommitGroupOp, Events &events) {
    events.push_back({Event::Commit, kCopyQueue});
  }

  static void describe(DeviceAsyncWaitOp op, Events &events) {
    events.push_back(makeWait(kCopyQueue, op.getNumGroups().value_or(0)));
  }

  static void describe(NVVM::CpAsyncWaitGroupOp op, Events &events) {
    events.push_back(makeWait(kCopyQueue, op.getN()));
  }

  static void describe(LdMatrixOp op, Alignments &alignments) {
    alignments.push_back({op.getSrcMemref(), 16});
  }

  //===--- mbarriers ------------------------------------------------------===//

  static void describe(MBarrierCreateOp op, Effects &effects) {
    effects.push_back({Kind::Allocate, op.getBarriers()});
  }

  static void describe(MBarrierGetOp op, Effects &effects) {
    if (!isOnlyInvalidated(op))
      effects.push_back({Kind::Escape, op.getBarriers()});
  }

  /// Their tokens are states of the barrier, and lead to no buffer.
  template <typename Op,
            typename = std::enable_if_t<llvm::is_one_of<
                Op, MBarrierArriveOp, MBarrierArriveNoCompleteOp>::value>>
  static void describe(Op op, Effects &effects) {
    effects.push_back({Kind::Read, op.getBarriers()});
    effects.push_back({Kind::Write, op.getBarriers()});
  }

  static void describe(MBarrierInitOp op, Effects &effects) {
    effects.push_back({Kind::Write, op.getBarriers()});
  }

  static void describe(MBarrierInitOp op, Events &events) {
    events.push_back({Event::Write,
                      kBarrierQueue,
                      op.getBarriers(),
                      {op.getBarriers(), op.getMbarId()}});
    events.back().predicate = op.getPredicate();
  }

  static void describe(NVVM::MBarrierInvalOp op, Effects &effects) {
    if (MBarrierGetOp get = getInvalidated(op)) {
      effects.push_back({Kind::Read, get.getBarriers()});
      effects.push_back({Kind::Write, get.getBarriers()});
    }
  }

  static void describe(NVVM::MBarrierInvalOp op, Events &events) {
    if (MBarrierGetOp get = getInvalidated(op))
      events.push_back({Event::WaitKey,
                        kBarrierQueue,
                        nullptr,
                        {get.getBarriers(), get.getMbarId()}});
  }

  /// Whether an iteration of `loop` may wait for the phase of `op`, then start
  /// a load on its mbarrier, and then come to `op`.
  static bool repeatsWait(MBarrierTryWaitParityOp op, Operation *loop) {
    bool hasWaited = false, hasLoaded = false;
    findWithin(loop, [&](Operation *other) {
      if (auto load = dyn_cast<TmaAsyncLoadOp>(other))
        hasLoaded |= hasWaited && load.getBarriers() == op.getBarriers();
      if (auto wait = dyn_cast<MBarrierTryWaitParityOp>(other))
        hasWaited |=
            wait.getBarriers() == op.getBarriers() &&
            isComputedAlike(wait.getMbarId(), op.getMbarId()) &&
            isComputedAlike(wait.getPhaseParity(), op.getPhaseParity());
      return other == op;
    });
    return hasLoaded;
  }

  /// A wait for an earlier phase returns at once. It can only be told from the
  /// one that ends a load by another wait that follows, perhaps in a loop.
  static bool mayBeForEarlierPhase(MBarrierTryWaitParityOp op) {
    auto loop = op->getParentOfType<LoopLikeOpInterface>();
    // No load outside the loop names an id that the loop computes.
    Value id = op.getMbarId();
    Operation *source = id.getDefiningOp();
    bool rotates =
        loop && !loop.isDefinedOutsideOfLoop(id) &&
        (source ? source->getNumOperands() != 0 && source->getNumRegions() == 0
                : id == loop.getSingleInductionVar());
    if (loop && !rotates && !loop.isDefinedOutsideOfLoop(op.getPhaseParity()) &&
        !getConstantIntValue(op.getPhaseParity()) &&
        !findWithin(loop, [&](Operation *other) {
          auto load = dyn_cast<TmaAsyncLoadOp>(other);
          return load && load.getBarriers() == op.getBarriers();
        }))
      return true;
    if (loop && repeatsWait(op, loop))
      return true;
    auto isOnBarrier = [&](auto other) {
      return other && other.getBarriers() == op.getBarriers() &&
             isEqualConstantIntOrValue(other.getMbarId(), op.getMbarId());
    };
    return isa_and_present<MBarrierTryWaitParityOp>(
        findNext(op, [&](Operation *other) {
          auto wait = dyn_cast<MBarrierTryWaitParityOp>(other);
          return isOnBarrier(dyn_cast<TmaAsyncLoadOp>(other)) ||
                 (isOnBarrier(wait) &&
                  !isEqualConstantIntOrValue(wait.getPhaseParity(),
                                             op.getPhaseParity()));
        }));
  }

  static void describe(MBarrierTryWaitParityOp op, Events &events) {
    if (mayBeForEarlierPhase(op))
      return;
    events.push_back({Event::WaitKey,
                      kBulkLoadQueue,
                      nullptr,
                      {op.getBarriers(), op.getMbarId()}});
  }

  //===--- TMA ------------------------------------------------------------===//

  static void describe(TmaAsyncLoadOp op, Effects &effects) {
    effects.push_back({Kind::Read, op.getBarriers()});
    effects.push_back({Kind::Write, op.getBarriers()});
    // A multicast lands at the same offsets in other blocks, and theirs here.
    if (op.getMulticastMask()) {
      effects.push_back({Kind::Expose, op.getDst()});
      effects.push_back({Kind::Expose, op.getBarriers()});
    }
  }

  static void describe(TmaAsyncLoadOp op, Events &events) {
    if (op.getPredicate() && isZeroInteger(op.getPredicate()))
      return;
    events.push_back(makeProxyAccess(Event::Write, kBulkLoadQueue, op.getDst(),
                                     {op.getBarriers(), op.getMbarId()}));
    events.back().predicate = op.getPredicate();
  }

  static void describe(TmaAsyncLoadOp op, Alignments &alignments) {
    alignments.push_back(
        {op.getDst(), getTileAlignment(op.getTensorMapDescriptor().getType()),
         /*atViewStart=*/true});
  }

  static void describe(TmaAsyncStoreOp, Effects &) {}

  static void describe(TmaAsyncStoreOp op, Events &events) {
    events.push_back(
        makeProxyAccess(Event::Read, kBulkStoreQueue, op.getSrc()));
    events.back().predicate = op.getPredicate();
  }

  static void describe(TmaAsyncStoreOp op, Alignments &alignments) {
    alignments.push_back(
        {op.getSrc(), getTileAlignment(op.getTensorMapDescriptor().getType()),
         /*atViewStart=*/true});
  }

  static void describe(NVVM::CpAsyncBulkCommitGroupOp, Events &events) {
    events.push_back({Event::Commit, kBulkStoreQueue});
  }

  static void describe(NVVM::CpAsyncBulkWaitGroupOp op, Events &events) {
    events.push_back(makeWait(kBulkStoreQueue, op.getGroup()));
  }

  //===--- wgmma ----------------------------------------------------------===//

  static void describe(WarpgroupGenerateDescriptorOp op, Effects &effects) {
    effects.push_back({Kind::Alias, op.getDescriptor(), op.getTensor()});
  }

  static void describe(WarpgroupGenerateDescriptorOp op,
                       Alignments &alignments) {
    alignments.push_back({op.getTensor(),
                          getTileAlignment(op.getTensorMap().getType()),
                          /*atViewStart=*/true});
  }

  static void describe(WarpgroupMmaOp, Effects &) {}

  static void describe(WarpgroupMmaOp op, Events &events) {
    events.push_back(
        makeProxyAccess(Event::Read, kMmaQueue, op.getDescriptorA()));
    events.push_back(
        makeProxyAccess(Event::Read, kMmaQueue, op.getDescriptorB()));
    events.push_back({Event::Commit, kMmaQueue});
    events.push_back(
        makeWait(kMmaQueue, static_cast<int64_t>(op.getWaitGroup())));
  }

  static void describe(NVVM::WgmmaGroupSyncAlignedOp, Events &events) {
    events.push_back({Event::Commit, kMmaQueue});
  }

  static void describe(NVVM::WgmmaWaitGroupSyncOp op, Events &events) {
    events.push_back(makeWait(kMmaQueue, static_cast<int64_t>(op.getGroup())));
  }

  //===--- Barriers and fences --------------------------------------------===//

  static Sync getSync(NVVM::BarrierOp op) {
    return op.getNumberOfThreads() || op.getBarrierId() ? Sync::SignalAndWait
                                                        : Sync::Barrier;
  }

  static Sync getSync(NVVM::FenceProxyOp op) {
    return op.getKind() == NVVM::ProxyKind::async ||
                   op.getKind() == NVVM::ProxyKind::async_shared
               ? Sync::ProxyFence
               : Sync::None;
  }
};

} // namespace

void upstream::registerNvidiaModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, NVGPUDialect *) {
    MBarrierGroupType::attachInterface<MBarrierGroupModel>(*context);
    WarpgroupMatrixDescriptorType::attachInterface<MatrixDescriptorModel>(
        *context);
    attach<BufferEffectsOpInterface, NvidiaModels, DeviceAsyncCopyOp,
           MBarrierArriveOp, MBarrierArriveNoCompleteOp, MBarrierCreateOp,
           MBarrierGetOp, MBarrierInitOp, TmaAsyncLoadOp, TmaAsyncStoreOp,
           WarpgroupGenerateDescriptorOp, WarpgroupMmaOp>(context);
    attach<AsyncOpInterface, NvidiaModels, DeviceAsyncCopyOp,
           DeviceAsyncCreateGroupOp, DeviceAsyncWaitOp, MBarrierInitOp,
           MBarrierTryWaitParityOp, TmaAsyncLoadOp, TmaAsyncStoreOp,
           WarpgroupMmaOp>(context);
    attach<SyncOpInterface, Always<Sync::Signal>, MBarrierArriveExpectTxOp,
           MBarrierArriveNoCompleteOp, MBarrierArriveOp, TmaAsyncLoadOp>(
        context);
    attach<SyncOpInterface, Always<Sync::Wait>, MBarrierTestWaitOp,
           MBarrierTryWaitParityOp>(context);
    attach<AlignmentOpInterface, NvidiaModels, DeviceAsyncCopyOp, LdMatrixOp,
           TmaAsyncLoadOp, TmaAsyncStoreOp, WarpgroupGenerateDescriptorOp>(
        context);
  });
  registry.addExtension(+[](MLIRContext *context, NVVM::NVVMDialect *) {
    using namespace NVVM;
    attach<BufferEffectsOpInterface, NvidiaModels, MBarrierInvalOp>(context);
    attach<AsyncOpInterface, NvidiaModels, CpAsyncBulkCommitGroupOp,
           CpAsyncBulkWaitGroupOp, CpAsyncCommitGroupOp, CpAsyncWaitGroupOp,
           MBarrierInvalOp, WgmmaGroupSyncAlignedOp, WgmmaWaitGroupSyncOp>(
        context);
    attach<SyncOpInterface, NvidiaModels, BarrierOp, FenceProxyOp>(context);
    SyncByName<Sync::Barrier>::attach(kBarrier0Name, context);
    SyncByName<Sync::SignalAndWait>::attach(kReducingBarrierName, context);
    SyncByName<Sync::Signal>::attach(kSignallingStoreName, context);
    attach<SyncOpInterface, Always<Sync::Exit>, Exit>(context);
    // The lanes of a warp may synchronise at two of these, in different
    // branches.
    attach<SyncOpInterface, Always<Sync::SignalAndWait>, MatchSyncOp, ReduxOp,
           ShflOp, SyncWarpOp, VoteSyncOp>(context);
    attach<SyncOpInterface, Always<Sync::Signal>, BarrierArriveOp,
           ClusterArriveOp, ClusterArriveRelaxedOp,
           ClusterLaunchControlTryCancelOp, CpAsyncBulkGlobalToSharedClusterOp,
           CpAsyncBulkSharedCTAToSharedClusterOp,
           CpAsyncBulkTensorGlobalToSharedClusterOp, CpAsyncMBarrierArriveOp,
           MBarrierArriveDropExpectTxOp, MBarrierArriveDropNocompleteOp,
           MBarrierArriveDropOp, NVVM::MBarrierArriveExpectTxOp,
           MBarrierArriveNocompleteOp, NVVM::MBarrierArriveOp,
           MBarrierCompleteTxOp, Tcgen05CommitOp>(context);
    attach<SyncOpInterface, Always<Sync::Wait>, ClusterWaitOp,
           NVVM::MBarrierTestWaitOp, MBarrierTryWaitOp,
           NVVM::MBarrierTryWaitParityOp>(context);
  });
}
