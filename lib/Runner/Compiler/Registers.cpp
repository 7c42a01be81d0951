//===- Registers.cpp - The vendors' registers of ids and sizes ------------===//
//
// Each becomes the op of the gpu dialect that stock lowering turns into it.
// NVIDIA's `warpid` is not among them: it names the hardware's slot for a warp,
// which may change while the warp runs.
//
//===----------------------------------------------------------------------===//

#include "Compiler/Compiler.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

using RegisterReader = Value (*)(Emitter &, Operation *);

/// The name of `op` ends in its dimension.
template <typename Query>
static Value readAlongAxis(Emitter &emitter, Operation *op) {
  return Query::create(emitter, *gpu::symbolizeDimension(
                                    op->getName().getStringRef().take_back()));
}

template <typename Query>
static Value readOfWarp(Emitter &emitter, Operation *) {
  return Query::create(emitter, emitter.getIndexType(), IntegerAttr());
}

/// `mbcnt` adds to its second operand how many bits of its first belong to
/// lower lanes. Bit 0 belongs to `FirstLane`.
template <int64_t FirstLane>
static Value countLowerLanes(Emitter &emitter, Operation *op) {
  Value one = emitter.getWord(1);
  Value lane = emitter.toWord(readOfWarp<gpu::LaneIdOp>(emitter, op));
  Value lower = LLVM::SubOp::create(
      emitter, LLVM::ShlOp::create(emitter, one, lane), one);
  Value mask = LLVM::ShlOp::create(emitter, emitter.toWord(op->getOperand(0)),
                                   emitter.getWord(FirstLane));
  Value count = LLVM::CtPopOp::create(
      emitter, LLVM::AndOp::create(emitter, mask, lower).getResult());
  return LLVM::AddOp::create(emitter, count, emitter.toWord(op->getOperand(1)));
}

/// Null if `op` reads no register that the runner has.
static RegisterReader findRegisterReader(Operation *op) {
  using namespace gpu;
  if (isa<ROCDL::MbcntLoOp>(op))
    return countLowerLanes<0>;
  if (isa<ROCDL::MbcntHiOp>(op))
    return countLowerLanes<32>;
  StringRef name = op->getName().getStringRef();
  if (!name.consume_front("nvvm.read.ptx.sreg.") &&
      !name.consume_front("rocdl."))
    return nullptr;
  auto [stem, axis] = name.rsplit('.');
  return llvm::StringSwitch<RegisterReader>(symbolizeDimension(axis) ? stem
                                                                     : name)
      .Cases({"tid", "workitem.id"}, readAlongAxis<ThreadIdOp>)
      .Cases({"ntid", "workgroup.dim"}, readAlongAxis<BlockDimOp>)
      .Cases({"ctaid", "workgroup.id"}, readAlongAxis<BlockIdOp>)
      .Cases({"nctaid", "grid.dim"}, readAlongAxis<GridDimOp>)
      .Cases({"clusterid", "cluster.id"}, readAlongAxis<ClusterIdOp>)
      .Case("nclusterid", readAlongAxis<ClusterDimOp>)
      .Case("cluster.ctaid", readAlongAxis<ClusterBlockIdOp>)
      .Case("cluster.nctaid", readAlongAxis<ClusterDimBlocksOp>)
      .Case("laneid", readOfWarp<LaneIdOp>)
      .Cases({"warpsize", "wavefrontsize"}, readOfWarp<SubgroupSizeOp>)
      .Default(nullptr);
}

bool runner::isSupportedRegister(Operation *op) {
  return findRegisterReader(op) &&
         op->getResult(0).getType().isSignlessInteger() &&
         op->getResult(0).getType().getIntOrFloatBitWidth() <= 64;
}

void runner::rewriteRegisters(Emitter &emitter, ModuleOp module) {
  for (Operation *op : collectOps(module)) {
    RegisterReader read = findRegisterReader(op);
    if (!read)
      continue;
    emitter.moveTo(op);
    replace(op, emitter.fromWord(emitter.toWord(read(emitter, op)),
                                 op->getResult(0).getType()));
  }
}
