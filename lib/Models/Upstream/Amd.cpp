//===- Amd.cpp - Models of amdgpu ops -------------------------------------===//

#include "Attach.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;
using namespace smem;
using namespace smem::upstream;

using Event = AsyncEvent::Kind;

namespace {

struct AmdModels {
  static void describe(amdgpu::GatherToLDSOp, Effects &) {}

  /// The hardware counts every load, and ends them in order. Other loads in
  /// between only make a wait end more of these than we assume.
  static void describe(amdgpu::GatherToLDSOp op, Events &events) {
    events.push_back({Event::Read, kAmdLoadQueue, op.getSrc()});
    events.push_back({Event::Write, kAmdLoadQueue, op.getDst()});
    events.push_back({Event::Commit, kAmdLoadQueue});
  }

  static void describe(amdgpu::GatherToLDSOp op, Alignments &alignments) {
    // A lane writes one, or for wider transfers four, 32-bit words.
    Type type = op.getTransferType();
    auto vector = dyn_cast<VectorType>(type);
    bool isWide =
        vector &&
        vector.getNumElements() * vector.getElementTypeBitWidth() > 32;
    alignments.push_back({op.getDst(), isWide ? 16 : 4});
  }

  /// Before gfx12 one counter serves loads and stores, and the lowering waits
  /// for the sum of the two figures. All that is left may be loads.
  static void describe(amdgpu::MemoryCounterWaitOp op, Events &events) {
    if (std::optional<uint32_t> loads = op.getLoad())
      events.push_back(
          makeWait(kAmdLoadQueue, int64_t(*loads) + op.getStore().value_or(0)));
  }

  /// Gathers exist on gfx9 and gfx10, which keep the count of loads in bits 0
  /// to 3 and 14 to 15.
  static void describe(ROCDL::SWaitcntOp op, Events &events) {
    uint32_t fields = op.getBitfield();
    events.push_back(
        makeWait(kAmdLoadQueue, (fields & 0xf) | (fields >> 14 & 0x3) << 4));
  }

  static void describe(ROCDL::WaitLoadcntOp op, Events &events) {
    events.push_back(makeWait(kAmdLoadQueue, op.getCount()));
  }

  static void describe(amdgpu::TransposeLoadOp op, Alignments &alignments) {
    alignments.push_back({op.getSrc(), 8});
  }

  /// The bare instruction orders no memory, unless LDS has been waited for.
  static Sync getSync(ROCDL::SBarrierOp op) {
    auto wait =
        dyn_cast_if_present<amdgpu::MemoryCounterWaitOp>(op->getPrevNode());
    return wait && wait.getDs() == 0 ? Sync::Barrier : Sync::SignalAndWait;
  }
};

} // namespace

void upstream::registerAmdModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, ROCDL::ROCDLDialect *) {
    using namespace ROCDL;
    attach<AsyncOpInterface, AmdModels, SWaitcntOp, WaitLoadcntOp>(context);
    // Unlike `rocdl.s.barrier`, this one has fences around it.
    attach<SyncOpInterface, Always<Sync::Barrier>, BarrierOp>(context);
    attach<SyncOpInterface, Always<Sync::Signal>, BarrierSignalIsfirstOp,
           BarrierSignalOp, BarrierSignalVarOp>(context);
    attach<SyncOpInterface, Always<Sync::Wait>, BarrierWaitOp>(context);
    attach<SyncOpInterface, AmdModels, SBarrierOp>(context);
  });
  registry.addExtension(+[](MLIRContext *context, amdgpu::AMDGPUDialect *) {
    using namespace amdgpu;
    attach<SyncOpInterface, Always<Sync::Barrier>, LDSBarrierOp>(context);
    attach<BufferEffectsOpInterface, AmdModels, GatherToLDSOp>(context);
    attach<AsyncOpInterface, AmdModels, GatherToLDSOp, MemoryCounterWaitOp>(
        context);
    attach<AlignmentOpInterface, AmdModels, GatherToLDSOp, TransposeLoadOp>(
        context);
  });
}
