//===- Divisors.cpp - The alignment of the addresses of a copy ------------===//

#include "Divisors.h"

#include "Transfers.h"
#include "smem/Dialect/Attributes.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

static constexpr unsigned kMaxDefinitions = 12;

static int64_t toDivisor(int64_t number) {
  return std::gcd(number % kMaxCopyBytes, kMaxCopyBytes);
}

static int64_t getDivisor(OpFoldResult number, unsigned depth = 0);

static int64_t getDivisor(AffineExpr expr, ValueRange operands,
                          unsigned numDims, unsigned depth) {
  if (auto dimension = dyn_cast<AffineDimExpr>(expr))
    return getDivisor(operands[dimension.getPosition()], depth);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return getDivisor(operands[numDims + symbol.getPosition()], depth);
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return toDivisor(constant.getValue());
  auto binary = cast<AffineBinaryOpExpr>(expr);
  int64_t a = getDivisor(binary.getLHS(), operands, numDims, depth);
  int64_t b = getDivisor(binary.getRHS(), operands, numDims, depth);
  if (expr.getKind() == AffineExprKind::Mul)
    return toDivisor(a * b);
  return llvm::is_contained({AffineExprKind::Add, AffineExprKind::Mod},
                            expr.getKind())
             ? std::min(a, b)
             : 1;
}

static int64_t getDivisor(OpFoldResult number, unsigned depth) {
  using namespace arith;
  if (std::optional<int64_t> constant = getConstantIntValue(number))
    return toDivisor(*constant);
  auto value = dyn_cast<Value>(number);
  if (!value || ++depth > kMaxDefinitions)
    return 1;
  if (scf::ForOp loop = scf::getForInductionVarOwner(value))
    return std::min(getDivisor(loop.getLowerBound(), depth),
                    getDivisor(loop.getStep(), depth));
  if (affine::AffineForOp loop = affine::getForInductionVarOwner(value))
    return loop.hasConstantLowerBound()
               ? std::min(toDivisor(loop.getConstantLowerBound()),
                          toDivisor(loop.getStepAsInt()))
               : 1;
  Operation *op = value.getDefiningOp();
  if (auto apply = dyn_cast_if_present<affine::AffineApplyOp>(op))
    return getDivisor(apply.getMap().getResult(0), apply.getOperands(),
                      apply.getMap().getNumDims(), depth);
  auto ofOperand = [&](unsigned position) {
    return getDivisor(op->getOperand(position), depth);
  };
  if (isa_and_present<ExtSIOp, ExtUIOp, IndexCastOp, IndexCastUIOp>(op))
    return ofOperand(0);
  if (isa_and_present<MulIOp>(op))
    return toDivisor(ofOperand(0) * ofOperand(1));
  if (isa_and_present<AndIOp>(op))
    return std::max(ofOperand(0), ofOperand(1));
  if (isa_and_present<ShLIOp>(op)) {
    int64_t bits = getConstantIntValue(op->getOperand(1)).value_or(0);
    return toDivisor(ofOperand(0) << std::clamp<int64_t>(bits, 0, 4));
  }
  if (isa_and_present<AddIOp, MinSIOp, MinUIOp, OrIOp, RemSIOp, RemUIOp, SubIOp,
                      XOrIOp>(op))
    return std::min(ofOperand(0), ofOperand(1));
  return 1;
}

int64_t multibuffer::getStepAlignment(Value memref, ArrayRef<int64_t> steps) {
  int64_t divisor = kMaxCopyBytes;
  for (auto [step, stride] :
       llvm::zip(steps, getMemRefType(memref).getStridesAndOffset().first))
    divisor = std::min(
        divisor,
        toDivisor(toDivisor(step) * getElementBytes(memref) *
                  (ShapedType::isDynamic(stride) ? 1 : toDivisor(stride))));
  return divisor;
}

/// What the kernel's author has promised of the first element. A workgroup
/// buffer will have a slot that is aligned for any copy.
static int64_t getBaseAlignment(Value memref) {
  Operation *op = memref.getDefiningOp();
  auto ofSource = [&] { return getKnownAlignment(op->getOperand(0)); };
  if (auto promise = dyn_cast_if_present<memref::AssumeAlignmentOp>(op))
    return std::max(toDivisor(promise.getAlignment()), ofSource());
  if (auto subview = dyn_cast_if_present<memref::SubViewOp>(op))
    return std::min(
        ofSource(),
        getStepAlignment(subview.getSource(),
                         llvm::map_to_vector(subview.getMixedOffsets(),
                                             [](OpFoldResult offset) {
                                               return getDivisor(offset);
                                             })));
  // Its offset counts from the aligned pointer, and not from the first element.
  if (auto recast = dyn_cast_if_present<memref::ReinterpretCastOp>(op)) {
    auto source = dyn_cast<MemRefType>(recast.getSource().getType());
    if (!source || !source.isStrided() ||
        source.getStridesAndOffset().second != 0)
      return 1;
    return std::min(ofSource(), getDivisor(recast.getMixedOffsets().front()) *
                                    getElementBytes(memref));
  }
  if (isa_and_present<amdgpu::FatRawBufferCastOp, memref::CastOp,
                      memref::CollapseShapeOp, memref::ExpandShapeOp,
                      memref::MemorySpaceCastOp>(op))
    return ofSource();
  int64_t offset = getMemRefType(memref).getStridesAndOffset().second;
  if (auto view = dyn_cast_if_present<memref::ViewOp>(op))
    return std::min(ofSource(), getDivisor(view.getByteShift()));
  if (isInWorkgroup(memref) && !getViewed(memref) && offset == 0)
    return kMaxCopyBytes;
  auto declared =
      dyn_cast_if_present<IntegerAttr>(getBufferAttr(memref, "llvm.align"));
  return declared && offset == 0 ? toDivisor(declared.getInt()) : 1;
}

int64_t multibuffer::getKnownAlignment(Value memref, ValueRange operands,
                                       AffineMap map) {
  auto type = dyn_cast<MemRefType>(memref.getType());
  if (!type || !type.isStrided() || getElementBytes(memref) == 0)
    return 1;
  SmallVector<int64_t> steps;
  if (map)
    for (AffineExpr index : map.getResults())
      steps.push_back(getDivisor(index, operands, map.getNumDims(), 0));
  else
    for (Value index : operands)
      steps.push_back(getDivisor(index));
  return std::max(
      std::min(getBaseAlignment(memref), getStepAlignment(memref, steps)),
      getElementBytes(memref));
}
