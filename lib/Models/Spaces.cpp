//===- Spaces.cpp - Memory spaces, and the ops that take any --------------===//

#include "smem/Models/Spaces.h"

#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Model.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Affine/Analysis/LoopAnalysis.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace smem;

/// NVIDIA and AMD number these two spaces alike.
static constexpr unsigned kWorkgroupNumber = 3;
static constexpr unsigned kPrivateNumber = 5;

static bool isSpace(Attribute space, gpu::AddressSpace name, unsigned number) {
  if (auto integer = dyn_cast_if_present<IntegerAttr>(space))
    return integer.getValue() == number;
  auto named = dyn_cast_if_present<gpu::AddressSpaceAttr>(space);
  return named && named.getValue() == name;
}

bool smem::isWorkgroupSpace(Attribute space) {
  return isSpace(space, gpu::AddressSpace::Workgroup, kWorkgroupNumber);
}

bool smem::isPrivateSpace(Attribute space) {
  return isSpace(space, gpu::AddressSpace::Private, kPrivateNumber);
}

Attribute smem::getWorkgroupSpace(MLIRContext *context) {
  return gpu::AddressSpaceAttr::get(context, gpu::AddressSpace::Workgroup);
}

Attribute smem::canonicalizeSpace(MLIRContext *context, Attribute space) {
  if (isWorkgroupSpace(space))
    return isa<IntegerAttr>(space) ? getWorkgroupSpace(context) : space;
  if (isPrivateSpace(space))
    return gpu::AddressSpaceAttr::get(context, gpu::AddressSpace::Private);
  auto integer = dyn_cast_if_present<IntegerAttr>(space);
  if (space && !integer)
    return space;
  return Builder(context).getI64IntegerAttr(
      integer ? static_cast<int64_t>(integer.getValue().getLimitedValue()) : 0);
}

Attribute smem::parseSpace(MLIRContext *context, StringRef text) {
  if (std::optional<gpu::AddressSpace> name = gpu::symbolizeAddressSpace(text))
    return gpu::AddressSpaceAttr::get(context, *name);
  // The caller reports a failure, at a location that means something.
  ScopedDiagnosticHandler silence(context,
                                  [](Diagnostic &) { return success(); });
  Attribute space = parseAttribute(text, context);
  return space ? canonicalizeSpace(context, space) : nullptr;
}

Attribute smem::getSpaceOf(Type type) {
  if (auto memref = dyn_cast<BaseMemRefType>(type))
    return memref.getMemorySpace();
  if (auto buffer = dyn_cast<BufferTypeInterface>(type))
    return buffer.getBufferSpace();
  return nullptr;
}

bool smem::takesEitherSpace(OpOperand &operand) {
  Operation *op = operand.getOwner();
  if (auto described = dyn_cast<SpaceOpInterface>(op))
    return described.takesEitherSpace(operand);
  return isa<linalg::LinalgOp, affine::AffineReadOpInterface,
             affine::AffineWriteOpInterface, memref::AtomicRMWOp,
             memref::CopyOp, memref::DeallocOp, memref::LoadOp, memref::StoreOp,
             vector::GatherOp, vector::LoadOp, vector::MaskedLoadOp,
             vector::MaskedStoreOp, vector::ScatterOp, vector::StoreOp,
             VectorTransferOpInterface, gpu::SubgroupMmaLoadMatrixOp,
             gpu::SubgroupMmaStoreMatrixOp, smem::DeallocOp, KeepAliveOp>(op);
}

bool Model::passesOn(Operation *op) const {
  // The analysis leaves out the edges that such a loop never takes.
  auto loop = dyn_cast<LoopLikeOpInterface>(op);
  auto affine = dyn_cast<affine::AffineForOp>(op);
  std::optional<APInt> tripCount =
      loop ? loop.getStaticTripCount() : std::nullopt;
  if ((tripCount && tripCount->ule(1)) ||
      (affine && affine::getConstantTripCount(affine).value_or(2) <= 1))
    return false;
  if (isa<SpaceOpInterface>(op) &&
      isa<RegionBranchOpInterface, RegionBranchTerminatorOpInterface>(op)) {
    SmallVector<Value> controls = getControlOperands(op);
    return (op->getNumRegions() == 0 ||
            getRegionFlow(op) == RegionFlow::Branching) &&
           llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
             return !isReference(operand.get().getType()) ||
                    (takesEitherSpace(operand) &&
                     !llvm::is_contained(controls, operand.get()));
           });
  }
  return isa<arith::SelectOp, BranchOpInterface, scf::ConditionOp,
             scf::ExecuteRegionOp, scf::ForOp, scf::IfOp, scf::IndexSwitchOp,
             scf::WhileOp, scf::YieldOp, affine::AffineForOp,
             affine::AffineIfOp, affine::AffineYieldOp>(op);
}
