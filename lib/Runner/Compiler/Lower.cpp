//===- Lower.cpp - Lower what is left to the LLVM dialect -----------------===//

#include "Compiler/Compiler.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smem;
using namespace smem::jit;
using namespace smem::runner;

/// Threads take turns, so an atomic op needs no atomic instruction, and this
/// serves every kind and type.
static void expandAtomic(Emitter &emitter, Operation *op, Value memref,
                         ValueRange indices,
                         function_ref<Value(Value)> update) {
  Location loc = markAtomic(op->getLoc());
  Value old = memref::LoadOp::create(emitter, loc, memref, indices);
  memref::StoreOp::create(emitter, loc, update(old), memref, indices);
  replace(op, old);
}

static void expand(Emitter &emitter, memref::AtomicRMWOp op) {
  expandAtomic(emitter, op, op.getMemref(), op.getIndices(), [&](Value old) {
    if (op.getKind() == arith::AtomicRMWKind::assign)
      return Value(op.getValue());
    return arith::getReductionOp(op.getKind(), emitter, op.getLoc(), old,
                                 op.getValue());
  });
}

static void expand(Emitter &emitter, memref::GenericAtomicRMWOp op) {
  expandAtomic(emitter, op, op.getMemref(), op.getIndices(), [&](Value old) {
    op.getCurrentValue().replaceAllUsesWith(old);
    return inlineBody(op, op.getRegion().front()).front();
  });
}

static void expand(Emitter &, memref::AllocaScopeOp op) {
  replace(op, inlineBody(op, op.getRegion().front()));
}

static void expand(Emitter &emitter, memref::CopyOp op) {
  linalg::CopyOp::create(emitter, op.getSource(), op.getTarget());
  op.erase();
}

/// Calls `access` under each lane of the 1-D `mask`, with the lane and the
/// indices of its element. Without `offsets` the active lanes are packed.
/// `access` may update `carried`, whose last value is returned.
static Value
forEachActiveLane(Emitter &emitter, Value mask, ValueRange base, Value offsets,
                  Value carried,
                  function_ref<Value(int64_t, ValueRange, Value)> access) {
  Type index = emitter.getIndexType();
  SmallVector<Value> indices(base);
  for (int64_t lane :
       llvm::seq(cast<VectorType>(mask.getType()).getDimSize(0))) {
    Value isActive = vector::ExtractOp::create(emitter, mask, lane);
    if (offsets) {
      Value offset = vector::ExtractOp::create(emitter, offsets, lane);
      if (!offset.getType().isIndex())
        offset = arith::IndexCastOp::create(emitter, index, offset);
      indices.back() = arith::AddIOp::create(emitter, base.back(), offset);
    }
    auto branch = scf::IfOp::create(emitter, carried.getType(), isActive,
                                    /*withElseRegion=*/true);
    emitter.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(emitter, access(lane, indices, carried));
    emitter.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(emitter, carried);
    emitter.setInsertionPointAfter(branch);
    carried = branch.getResult(0);
    indices.back() = arith::AddIOp::create(
        emitter, indices.back(),
        arith::IndexCastUIOp::create(emitter, index, isActive));
  }
  return carried;
}

static void storeLanes(Emitter &emitter, Value memref, ValueRange indices,
                       Value offsets, Value mask, Value values) {
  forEachActiveLane(emitter, mask, indices, offsets, values,
                    [&](int64_t lane, ValueRange at, Value) {
                      Value value =
                          vector::ExtractOp::create(emitter, values, lane);
                      memref::StoreOp::create(emitter, value, memref, at);
                      return values;
                    });
}

static void expand(Emitter &emitter, vector::ScatterOp op) {
  if (op.getOffsets().empty())
    return;
  auto flatten = [&](Value value) {
    auto type = cast<VectorType>(value.getType());
    return emitter.createOrFold<vector::ShapeCastOp>(
        VectorType::get(type.getNumElements(), type.getElementType()), value);
  };
  Value offsets = flatten(op.getIndices());
  Value mask = flatten(op.getMask());
  storeLanes(emitter, op.getBase(), op.getOffsets(), offsets, mask,
             flatten(op.getValueToStore()));
  op.erase();
}

static void expand(Emitter &emitter, vector::CompressStoreOp op) {
  if (op.getVectorType().getRank() != 1 || op.getIndices().empty())
    return;
  storeLanes(emitter, op.getBase(), op.getIndices(), nullptr, op.getMask(),
             op.getValueToStore());
  op.erase();
}

static void expand(Emitter &emitter, vector::ExpandLoadOp op) {
  if (op.getVectorType().getRank() != 1 || op.getIndices().empty())
    return;
  auto load = [&](int64_t lane, ValueRange at, Value vector) -> Value {
    Value value = memref::LoadOp::create(emitter, op.getBase(), at);
    return vector::InsertOp::create(emitter, value, vector, lane);
  };
  replace(op, forEachActiveLane(emitter, op.getMask(), op.getIndices(), nullptr,
                                op.getPassThru(), load));
}

static void expand(Emitter &emitter, cf::AssertOp op) {
  Value yes = arith::ConstantIntOp::create(emitter, 1, 1);
  emitter.check(arith::XOrIOp::create(emitter, op.getArg(), yes),
                ("failed assertion: this does not hold: " + op.getMsg()).str());
  op.erase();
}

/// Atomics, copies and scatters, whose stock lowerings hide their accesses.
static void expandAccesses(Emitter &emitter, ModuleOp module) {
  for (Operation *op : collectOps(module))
    llvm::TypeSwitch<Operation *>(op)
        .Case<memref::AtomicRMWOp, memref::GenericAtomicRMWOp,
              memref::AllocaScopeOp, memref::CopyOp, vector::ScatterOp,
              vector::CompressStoreOp, vector::ExpandLoadOp, cf::AssertOp>(
            [&](auto known) {
              emitter.moveTo(op);
              expand(emitter, known);
            })
        .Case([](affine::AffinePrefetchOp hint) { hint.erase(); });
}

/// A load can race even if nothing needs its value, so each gets a user that no
/// pattern removes: a call with no callee.
static void pinLoads(Emitter &emitter, ModuleOp module) {
  for (Operation *op : collectOps(module)) {
    if (op->getNumResults() == 0 || !hasEffect<MemoryEffects::Read>(op))
      continue;
    if (isa<vector::MaskOp>(op->getParentOp()))
      op = op->getParentOp();
    emitter.setInsertionPointAfter(op);
    func::CallOp::create(emitter, "", TypeRange(), op->getResults());
  }
}

LogicalResult runner::lowerToLLVM(Emitter &emitter, ModuleOp module) {
  expandAccesses(emitter, module);
  if (failed(expandLinalg(module)))
    return failure();
  pinLoads(emitter, module);
  expandAffineAndVectors(module);
  module.walk([](func::CallOp call) {
    if (call.getCallee().empty())
      call.erase();
  });
  // Only now have affine transfers become those of `memref`.
  rewriteCopies(emitter, module);
  return convertToLLVM(emitter.converter, module);
}
