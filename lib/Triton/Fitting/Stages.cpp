//===- Stages.cpp - How far ahead a loop loads ----------------------------===//

#include "../Ops.h"

#include "smem/Triton/Fitting.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

static constexpr llvm::StringLiteral kNumStagesAttr = "tt.num_stages";
static constexpr llvm::StringLiteral kLatencyAttr = "tt.latency";

int64_t triton::getLoopStages(ModuleOp module) {
  int64_t stages = 0;
  module.walk([&](Operation *op) {
    stages = std::max(stages, getInteger(op, kNumStagesAttr).value_or(0));
  });
  return stages;
}

void triton::limitLoopStages(ModuleOp module, int64_t stages) {
  module.walk([&](Operation *op) {
    if (getInteger(op, kNumStagesAttr) > stages)
      setI32(op, kNumStagesAttr, stages);
  });
}

static bool isInSpecializedCode(Operation *op) {
  for (; op; op = op->getParentOp())
    if (op->hasAttr("tt.warp_specialize") ||
        getKind(op) == OpKind::WarpSpecialize)
      return true;
  return false;
}

std::vector<LoopLoad> triton::findLoopLoads(ModuleOp module) {
  std::vector<LoopLoad> loads;
  module.walk([&](Operation *op) {
    if (isNamed(op, "tt.load", "tt.descriptor_load", "tt.descriptor_gather") &&
        isNamed(op->getParentOp(), "scf.for") && !isInSpecializedCode(op))
      if (int64_t bytes = getDataBytes(op->getResult(0).getType()))
        loads.push_back({op, nameArray(op->getOperand(0)), bytes,
                         getInteger(op, kLatencyAttr).value_or(0)});
  });
  return loads;
}

void triton::setLatency(Operation *load, int64_t latency) {
  setI32(load, kLatencyAttr, latency);
}

/// AMD's pipeliner takes only the loads of the loop's own block. The next
/// canonicalizer removes the `scf.if`.
static void wrapInBranch(Operation *load) {
  OpBuilder builder(load);
  Location loc = load->getLoc();
  Value loaded = load->getResult(0);
  Value always = createConstant(builder, loc, builder.getBoolAttr(true));
  OperationState state(loc, "scf.if", always, loaded.getType());
  Block &taken = state.addRegion()->emplaceBlock();
  Block &other = state.addRegion()->emplaceBlock();
  loaded.replaceAllUsesWith(builder.create(state)->getResult(0));
  load->moveBefore(&taken, taken.end());
  builder.setInsertionPointToEnd(&taken);
  createOp(builder, loc, "scf.yield", loaded, {});
  builder.setInsertionPointToEnd(&other);
  createOp(builder, loc, "scf.yield",
           createConstant(builder, loc, builder.getZeroAttr(loaded.getType())),
           {});
}

LogicalResult triton::leaveUnpipelined(Operation *load) {
  auto module = load->getParentOfType<ModuleOp>();
  if (getString(module, "ttg.target").starts_with("hip:")) {
    wrapInBranch(load);
    return success();
  }
  // Triton has made these asynchronous because their operands are pipelined.
  if (contains(load->getParentOp(), OpKind::Tcgen05Mma))
    return failure();
  load->removeDiscardableAttr(kLatencyAttr);
  return success();
}

int64_t triton::getBytesInFlight(ModuleOp module) {
  int64_t bytes = 0;
  for (Operation *op : findAllocations(module))
    if (holdsPipelineStages(op->getResult(0)))
      bytes += getDataBytes(op->getResult(0).getType());
  return bytes;
}
