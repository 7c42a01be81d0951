//===- smem-foreign-opt.cpp - smem-opt with a foreign dialect -------------===//

#include "smem/Dialect/Interfaces.h"
#include "smem/Models/Spaces.h"
#include "smem/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/ADT/TypeSwitch.h"

#include "ForeignDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "ForeignTypes.h.inc"
#define GET_OP_CLASSES
#include "ForeignOps.h.inc"

#include "ForeignDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "ForeignTypes.cpp.inc"
#define GET_OP_CLASSES
#include "ForeignOps.cpp.inc"

using namespace foreign;
using namespace smem;

static constexpr llvm::StringLiteral kQueue = "foreign";

void ForeignDialect::initialize() {
  addTypes<TileType>();
  addOperations<ConvolveOp, FillOp, ForkOp, MakeOp, ReadOp, ReduceOp, StartOp,
                SyncOp, WaitOp>();
}

Attribute TileType::getBufferSpace() const {
  return getWorkgroupSpace(getContext());
}

std::optional<int64_t> TileType::getBufferSize() const { return getBytes(); }

void FillOp::getBufferEffects(SmallVectorImpl<BufferEffect> &effects) {
  effects.push_back({BufferEffect::Kind::Overwrite, getTile()});
}

void ReadOp::getAlignments(SmallVectorImpl<Alignment> &alignments) {
  alignments.push_back({getTile(), static_cast<int64_t>(getAlignment())});
}

void ReduceOp::getScratch(SmallVectorImpl<Scratch> &scratch) {
  if (getMemory().empty() && !getSum().use_empty())
    scratch.push_back({static_cast<int64_t>(getBytes())});
}

void ReduceOp::attachScratch(OpBuilder &, ValueRange bytes) {
  getMemoryMutable().assign(bytes);
}

OpCost ConvolveOp::getCost() {
  return {static_cast<double>(getFlops()), {1024, 4096}};
}

void ConvolveOp::getScratch(SmallVectorImpl<Scratch> &scratch) {
  scratch.push_back({static_cast<int64_t>(getBytes()), 16,
                     mlir::Builder(getContext()).getI64IntegerAttr(1)});
}

void ConvolveOp::attachScratch(OpBuilder &, ValueRange) { erase(); }

bool ConvolveOp::takesEitherSpace(mlir::OpOperand &operand) {
  return &operand == &getDataMutable();
}

void StartOp::getBufferEffects(SmallVectorImpl<BufferEffect> &) {}

void StartOp::getAsyncEvents(SmallVectorImpl<AsyncEvent> &events) {
  events.push_back({AsyncEvent::Kind::Write, kQueue, getTile(), {getToken()}});
}

void WaitOp::getAsyncEvents(SmallVectorImpl<AsyncEvent> &events) {
  events.push_back({AsyncEvent::Kind::WaitKey, kQueue, nullptr, {getToken()}});
}

Sync SyncOp::getSync() { return Sync::Barrier; }

ValueRange ForkOp::getCaptures(Region &) { return getInputs(); }

int main(int argc, char **argv) {
  registerPasses();
  mlir::DialectRegistry registry;
  registry
      .insert<ForeignDialect, mlir::func::FuncDialect, mlir::scf::SCFDialect>();
  registerDialects(registry);
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Plans a foreign dialect\n", registry));
}
