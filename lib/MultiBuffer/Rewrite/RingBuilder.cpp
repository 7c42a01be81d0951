//===- RingBuilder.cpp - Indices and branches of pipelined loops ----------===//

#include "Rewrite/RingBuilder.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

Value RingBuilder::getIndex(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

Value RingBuilder::add(Value a, Value b) { return apply<arith::AddIOp>(a, b); }

Value RingBuilder::multiply(Value a, Value b) {
  return apply<arith::MulIOp>(a, b);
}

Value RingBuilder::divide(Value a, int64_t b) {
  return apply<arith::DivUIOp>(a, getIndex(b));
}

Value RingBuilder::getRemainder(Value a, int64_t b) {
  return apply<arith::RemUIOp>(a, getIndex(b));
}

Value RingBuilder::isLess(Value a, Value b) {
  return compare(arith::CmpIPredicate::slt, a, b);
}

//===--- Control flow -----------------------------------------------------===//

void RingBuilder::branch(Value condition, function_ref<void()> buildThen,
                         function_ref<void()> buildElse) {
  if (std::optional<int64_t> known = getConstantIntValue(condition)) {
    if (function_ref<void()> build = *known ? buildThen : buildElse)
      build();
    return;
  }
  auto choice = scf::IfOp::create(*this, condition, bool(buildElse));
  InsertionGuard guard(*this);
  setInsertionPoint(choice.thenYield());
  buildThen();
  if (buildElse) {
    setInsertionPoint(choice.elseYield());
    buildElse();
  }
}

SmallVector<Value>
RingBuilder::updateIf(Value condition, ValueRange otherwise,
                      function_ref<SmallVector<Value>()> build) {
  SmallVector<Value> results(otherwise);
  if (otherwise.empty() || getConstantIntValue(condition)) {
    branch(condition, [&] { results = build(); });
    return results;
  }
  auto choice = scf::IfOp::create(*this, otherwise.getTypes(), condition,
                                  /*withElseRegion=*/true);
  InsertionGuard guard(*this);
  setInsertionPointToStart(choice.elseBlock());
  scf::YieldOp::create(*this, otherwise);
  setInsertionPointToStart(choice.thenBlock());
  auto yield = scf::YieldOp::create(*this);
  setInsertionPoint(yield);
  yield->setOperands(build());
  return choice.getResults();
}

void RingBuilder::repeat(Value first, Value end, Value step,
                         function_ref<void(Value)> buildBody) {
  auto loop = scf::ForOp::create(*this, first, end, step);
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  buildBody(loop.getInductionVar());
}

//===--- Elements ---------------------------------------------------------===//

Element RingBuilder::getCorner(const BoxAccess &box) {
  Element corner{box.memref, box.operands};
  if (box.map)
    corner.indices =
        *affine::expandAffineMap(*this, getLoc(), box.map, box.operands);
  return advance(corner, box.shift);
}

Element RingBuilder::advance(Element element, ArrayRef<int64_t> shift) {
  for (auto [index, distance] :
       llvm::zip(llvm::reverse(element.indices), llvm::reverse(shift)))
    index = add(index, distance);
  return element;
}

SmallVector<Value> RingBuilder::delinearize(Value number,
                                            ArrayRef<Value> extents) {
  SmallVector<Value> indices(extents.size());
  for (size_t dimension = extents.size() - 1; dimension != 0; --dimension) {
    indices[dimension] = apply<arith::RemUIOp>(number, extents[dimension]);
    number = apply<arith::DivUIOp>(number, extents[dimension]);
  }
  indices.front() = number;
  return indices;
}

SmallVector<Value> RingBuilder::getExtents(Value memref) {
  SmallVector<Value> extents;
  for (int64_t dimension : llvm::seq(getMemRefType(memref).getRank()))
    extents.push_back(createOrFold<memref::DimOp>(memref, dimension));
  return extents;
}

Value RingBuilder::getOffset(const Element &element) {
  auto layout = memref::ExtractStridedMetadataOp::create(*this, element.memref);
  auto [strides, offset] = getMemRefType(element.memref).getStridesAndOffset();
  auto choose = [&](int64_t known, Value dynamic) {
    return ShapedType::isDynamic(known) ? dynamic : getIndex(known);
  };
  Value sum = choose(offset, layout.getOffset());
  for (auto [index, known, dynamic] :
       llvm::zip(element.indices, strides, layout.getStrides()))
    sum = add(sum, multiply(index, choose(known, dynamic)));
  return sum;
}

Element RingBuilder::getRun(Value memref, Value offset, int64_t count) {
  MemRefType whole = getMemRefType(memref);
  auto type = MemRefType::get(
      count, whole.getElementType(),
      StridedLayoutAttr::get(getContext(), ShapedType::kDynamic, 1),
      whole.getMemorySpace());
  SmallVector<OpFoldResult> sizes = {getIndexAttr(count)};
  SmallVector<OpFoldResult> strides = {getIndexAttr(1)};
  return {memref::ReinterpretCastOp::create(*this, type, memref, offset, sizes,
                                            strides),
          {getIndex(0)}};
}
