//===- CheckBuilder.h - Build the checks of compiled code -------*- C++ -*-===//

#ifndef SMEM_LIB_EXECUTION_CHECKBUILDER_H
#define SMEM_LIB_EXECUTION_CHECKBUILDER_H

#include "CompiledModel.h"

#include "smem/Jit/Lowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

namespace smem::execution {

/// Builds conditions and assertions before an op. It folds what is constant,
/// and LLVM removes the checks that the ranges of loops prove.
class CheckBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using Predicate = mlir::arith::CmpIPredicate;

  /// The ops in the body of a named `linalg` op have no location of their own.
  explicit CheckBuilder(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op) {
    while (llvm::isa<mlir::UnknownLoc>(getLoc()) && (op = op->getParentOp()))
      setLoc(op->getLoc());
  }

  Value getIndex(int64_t value) {
    return mlir::arith::ConstantIndexOp::create(*this, value);
  }
  Value getBool(bool value) {
    return mlir::arith::ConstantIntOp::create(*this, value, 1);
  }
  Value getValue(mlir::OpFoldResult value) {
    return mlir::getValueOrCreateConstantIndexOp(*this, getLoc(), value);
  }
  Value getSize(Value memref, int64_t dim) {
    return createOrFold<mlir::memref::DimOp>(memref, dim);
  }
  /// An index with 128 bits, in which the product of two cannot overflow.
  Value widen(mlir::OpFoldResult index) {
    return createOrFold<mlir::arith::IndexCastOp>(getIntegerType(128),
                                                  getValue(index));
  }
  Value getWide(int64_t value) { return widen(getIndex(value)); }
  Value flatten(Value vector) {
    auto type = llvm::cast<mlir::VectorType>(vector.getType());
    return createOrFold<mlir::vector::ShapeCastOp>(
        mlir::VectorType::get({type.getNumElements()}, type.getElementType()),
        vector);
  }

  Value add(Value a, Value b) {
    return createOrFold<mlir::arith::AddIOp>(a, b);
  }
  Value subtract(Value a, Value b) {
    return createOrFold<mlir::arith::SubIOp>(a, b);
  }
  Value multiply(Value a, Value b) {
    return createOrFold<mlir::arith::MulIOp>(a, b);
  }
  Value compare(Predicate how, Value a, Value b) {
    return createOrFold<mlir::arith::CmpIOp>(how, a, b);
  }
  Value areEqual(Value a, Value b) { return compare(Predicate::eq, a, b); }
  Value isZero(Value index) { return areEqual(index, getIndex(0)); }
  Value both(Value a, Value b) {
    return createOrFold<mlir::arith::AndIOp>(a, b);
  }
  Value either(Value a, Value b) {
    return createOrFold<mlir::arith::OrIOp>(a, b);
  }

  /// Whether 0 <= `index` < `size`.
  Value isBelow(Value index, Value size) {
    return compare(Predicate::ult, index, size);
  }
  /// Whether the `count` indices from `start` on are all in that range.
  Value areBelow(Value start, Value count, Value size) {
    return both(compare(Predicate::ule, count, size),
                compare(Predicate::ule, start, subtract(size, count)));
  }

  /// Goes on building in a loop from 0 up to `end`, and returns its variable.
  Value enterLoop(Value end) {
    auto loop = mlir::scf::ForOp::create(*this, getIndex(0), end, getIndex(1));
    setInsertionPointToStart(loop.getBody());
    return loop.getInductionVar();
  }

  void require(Value condition, const llvm::Twine &message) {
    if (!matchPattern(condition, mlir::m_One()))
      mlir::cf::AssertOp::create(*this, condition, message.str());
  }
};

} // namespace smem::execution

#endif // SMEM_LIB_EXECUTION_CHECKBUILDER_H
