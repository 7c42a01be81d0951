//===- Copies.cpp - Hand asynchronous copies to the runtime ---------------===//

#include "Compiler/Compiler.h"

#include "smem/Models/Spaces.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

static Value getBytes(Emitter &emitter, Value elements, Value memref) {
  Value size = emitter.getWord(emitter.getElementSize(memref.getType()));
  return LLVM::MulOp::create(emitter, emitter.toWord(elements), size);
}

static void rewrite(Emitter &emitter, nvgpu::DeviceAsyncCopyOp op) {
  int64_t elements = op.getDstElements().getSExtValue();
  Value written = getBytes(emitter, emitter.getWord(elements), op.getDst());
  Value read = op.getSrcElements()
                   ? getBytes(emitter, op.getSrcElements(), op.getSrc())
                   : written;
  // Both addresses must be multiples of the size.
  Point point{Hook::StartCopy, op.getLoc()};
  point.alignment =
      static_cast<int64_t>(llvm::bit_floor<uint64_t>(std::max<int64_t>(
          elements * emitter.getElementSize(op.getDst().getType()), 1)));
  emitter.call(emitter.add(point),
               {emitter.getAddress(op.getSrc(), op.getSrcIndices()),
                emitter.getAddress(op.getDst(), op.getDstIndices()), read,
                written});
}

/// The stride of a strided transfer applies to the side that is not in the
/// faster memory, and the other side is dense.
static void rewrite(Emitter &emitter, memref::DmaStartOp op) {
  Value source = emitter.getAddress(op.getSrcMemRef(), op.getSrcIndices());
  Value target = emitter.getAddress(op.getDstMemRef(), op.getDstIndices());
  Value tag = emitter.getAddress(op.getTagMemRef(), op.getTagIndices());
  Value elements = op.getNumElements();
  if (op.isStrided()) {
    Value chunk = op.getNumElementsPerStride();
    Value zero = arith::ConstantIndexOp::create(emitter, 0);
    auto loop = scf::ForOp::create(emitter, zero, elements, chunk);
    emitter.setInsertionPointToStart(loop.getBody());
    Value dense = loop.getInductionVar();
    Value strided = arith::MulIOp::create(
        emitter, arith::DivUIOp::create(emitter, dense, chunk), op.getStride());
    bool isFromShared =
        isWorkgroupSpace(getSpaceOf(op.getSrcMemRef().getType()));
    auto advance = [&](Value &address, Value count) {
      address = LLVM::AddOp::create(
          emitter, address, getBytes(emitter, count, op.getSrcMemRef()));
    };
    advance(source, isFromShared ? dense : strided);
    advance(target, isFromShared ? strided : dense);
    elements = arith::MinUIOp::create(
        emitter, chunk, arith::SubIOp::create(emitter, elements, dense));
  }
  emitter.call(
      Hook::StartDma,
      {source, target, getBytes(emitter, elements, op.getSrcMemRef()), tag},
      emitter.getElementSize(op.getTagMemRef().getType()));
}

static void rewrite(Emitter &emitter, memref::DmaWaitOp op) {
  emitter.call(Hook::WaitForDma,
               emitter.getAddress(op.getTagMemRef(), op.getTagIndices()));
}

static void rewrite(Emitter &emitter, nvgpu::DeviceAsyncCreateGroupOp) {
  emitter.commit(Queue::Copies);
}

static void rewrite(Emitter &emitter, NVVM::CpAsyncCommitGroupOp) {
  emitter.commit(Queue::Copies);
}

/// As in the stock lowering, only the count matters, and not the token.
static void rewrite(Emitter &emitter, nvgpu::DeviceAsyncWaitOp op) {
  emitter.wait(Queue::Copies, op.getNumGroups().value_or(0));
}

static void rewrite(Emitter &emitter, NVVM::CpAsyncWaitGroupOp op) {
  emitter.wait(Queue::Copies, op.getN());
}

static void rewrite(Emitter &emitter, NVVM::CpAsyncBulkSharedCTAToGlobalOp op) {
  constexpr int64_t kBulkBytes = 16;
  Value size = emitter.toWord(op.getSize());
  emitter.check(
      LLVM::AndOp::create(emitter, size, emitter.getWord(kBulkBytes - 1)),
      "misaligned: the size of a bulk copy is no multiple of 16");
  Point point{Hook::StartCopy, op.getLoc(), 0, kBulkBytes};
  point.queue = Queue::TileStores;
  emitter.call(emitter.add(point),
               {op.getSrcMem(), op.getDstMem(), size, size});
}

/// The 64 lanes of a wave write side by side from the address of its first.
/// Each pads what it read to 4 or 16 bytes.
static void rewrite(Emitter &emitter, amdgpu::GatherToLDSOp op) {
  constexpr int64_t kWaveThreads = 64;
  Value thread = emitter.call(Hook::ThreadId);
  Value first =
      LLVM::AndOp::create(emitter, thread, emitter.getWord(-kWaveThreads));
  Value rest = LLVM::SubOp::create(
      emitter, emitter.getWord(emitter.launch.getNumThreads()), first);
  Value count =
      LLVM::UMinOp::create(emitter, rest, emitter.getWord(kWaveThreads));
  emitter.call(
      Hook::Exchange,
      {first, count, emitter.getAddress(op.getDst(), op.getDstIndices())});

  auto vector = dyn_cast<VectorType>(op.getTransferType());
  int64_t read =
      (vector ? vector.getNumElements() : 1) *
      getElementTypeOrSelf(op.getTransferType()).getIntOrFloatBitWidth() / 8;
  Value written = emitter.getWord(read <= 4 ? 4 : 16);
  Value shift = LLVM::MulOp::create(
      emitter, LLVM::SubOp::create(emitter, thread, first), written);
  Value target =
      LLVM::AddOp::create(emitter, emitter.call(Hook::Peek, first), shift);
  Point point{Hook::StartCopy, op.getLoc()};
  point.queue = Queue::LdsLoads;
  emitter.call(emitter.add(point),
               {emitter.getAddress(op.getSrc(), op.getSrcIndices()), target,
                emitter.getWord(read), written});
  emitter.commit(Queue::LdsLoads);
}

/// The chips that load to LDS get one wait, for the sum of the two figures.
static void rewrite(Emitter &emitter, amdgpu::MemoryCounterWaitOp op) {
  if (op.getLoad() || op.getStore())
    emitter.wait(Queue::LdsLoads,
                 static_cast<int64_t>(op.getLoad().value_or(0)) +
                     op.getStore().value_or(0));
}

/// On the chips that load to LDS, `vmcnt` is in bits 15:14 and 3:0.
static void rewrite(Emitter &emitter, ROCDL::SWaitcntOp op) {
  uint32_t bits = op.getBitfield();
  emitter.wait(Queue::LdsLoads, (bits >> 14 & 0x3) << 4 | (bits & 0xF));
}

static void rewrite(Emitter &emitter, ROCDL::WaitLoadcntOp op) {
  emitter.wait(Queue::LdsLoads, op.getCount());
}

void runner::rewriteCopies(Emitter &emitter, ModuleOp module) {
  for (Operation *op : collectOps(module))
    llvm::TypeSwitch<Operation *>(op)
        .Case<nvgpu::DeviceAsyncCopyOp, nvgpu::DeviceAsyncCreateGroupOp,
              nvgpu::DeviceAsyncWaitOp, NVVM::CpAsyncCommitGroupOp,
              NVVM::CpAsyncWaitGroupOp, NVVM::CpAsyncBulkSharedCTAToGlobalOp,
              memref::DmaStartOp, memref::DmaWaitOp, amdgpu::GatherToLDSOp,
              amdgpu::MemoryCounterWaitOp, ROCDL::SWaitcntOp,
              ROCDL::WaitLoadcntOp>([&](auto known) {
          emitter.moveTo(op);
          rewrite(emitter, known);
          for (Value token : op->getResults())
            token.replaceAllUsesWith(
                emitter.fromWord(emitter.getWord(0), token.getType()));
          op->erase();
        })
        // What these count is over at once here.
        .Case<ROCDL::WaitDscntOp, ROCDL::WaitStorecntOp>(
            [&](Operation *) { op->erase(); });
}
