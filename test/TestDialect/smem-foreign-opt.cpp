//===- smem-foreign-opt.cpp - smem-opt with a foreign dialect -------------===//

#include "smem/Dialect/Interfaces.h"
#include "smem/Dialect/Mapping.h"
#include "smem/Models/Spaces.h"
#include "smem/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/ADT/TypeSwitch.h"

#include "ForeignDialect.h.inc"
#define GET_ATTRDEF_CLASSES
#include "ForeignAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "ForeignTypes.h.inc"
#define GET_OP_CLASSES
#include "ForeignOps.h.inc"

#include "ForeignDialect.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "ForeignAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "ForeignTypes.cpp.inc"
#define GET_OP_CLASSES
#include "ForeignOps.cpp.inc"

using namespace foreign;
using namespace smem;
using mlir::OpFoldResult;
using mlir::RegionBranchPoint;
using mlir::RegionSuccessor;

static constexpr llvm::StringLiteral kQueue = "foreign";

void ForeignDialect::initialize() {
  addAttributes<PlaceAttr>();
  addTypes<TileType>();
  addOperations<ConvolveOp, FillOp, ForkOp, MakeOp, ReadOp, ReduceOp, StartOp,
                RepeatOp, SyncOp, UnlessOp, WaitOp, YieldOp>();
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

void RepeatOp::getSuccessorRegions(RegionBranchPoint,
                                   SmallVectorImpl<RegionSuccessor> &regions) {
  regions.emplace_back(&getRegion(), getRegion().getArguments().drop_front());
  regions.emplace_back(getOperation(), getResults());
}

mlir::OperandRange RepeatOp::getEntrySuccessorOperands(RegionSuccessor) {
  return getCarried();
}

SmallVector<Region *> RepeatOp::getLoopRegions() { return {&getRegion()}; }

std::optional<SmallVector<Value>> RepeatOp::getLoopInductionVars() {
  return SmallVector<Value>{getRegion().getArgument(0)};
}

std::optional<SmallVector<OpFoldResult>> RepeatOp::getLoopLowerBounds() {
  return {{mlir::Builder(getContext()).getIndexAttr(0)}};
}

std::optional<SmallVector<OpFoldResult>> RepeatOp::getLoopUpperBounds() {
  return {{getCountAttr()}};
}

std::optional<SmallVector<OpFoldResult>> RepeatOp::getLoopSteps() {
  return {{mlir::Builder(getContext()).getIndexAttr(1)}};
}

Uniformity RepeatOp::getUniformity() {
  return getOpaque() ? Uniformity::Varying : Uniformity::FromOperands;
}

bool RepeatOp::takesEitherSpace(mlir::OpOperand &) { return true; }

bool YieldOp::takesEitherSpace(mlir::OpOperand &) { return true; }

void UnlessOp::getSuccessorRegions(RegionBranchPoint point,
                                   SmallVectorImpl<RegionSuccessor> &regions) {
  if (point.isParent())
    regions.emplace_back(&getRegion());
  regions.emplace_back(getOperation(), getOperation()->getResults());
}

void UnlessOp::getEntrySuccessorRegions(
    ArrayRef<Attribute> operands, SmallVectorImpl<RegionSuccessor> &regions) {
  auto condition = llvm::dyn_cast_if_present<mlir::BoolAttr>(operands[0]);
  if (!condition || !condition.getValue())
    regions.emplace_back(&getRegion());
  if (!condition || condition.getValue())
    regions.emplace_back(getOperation(), getOperation()->getResults());
}

Uniformity UnlessOp::getUniformity() { return Uniformity::FromOperands; }

int main(int argc, char **argv) {
  registerPasses();
  mlir::DialectRegistry registry;
  registry.insert<ForeignDialect, mlir::arith::ArithDialect,
                  mlir::func::FuncDialect, mlir::memref::MemRefDialect,
                  mlir::scf::SCFDialect>();
  registerDialects(registry);
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Plans a foreign dialect\n", registry));
}
