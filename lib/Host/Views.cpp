//===- Views.cpp - Buffers as views of a slab -----------------------------===//

#include "Origins.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Sizes.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace smem;
using namespace smem::host;

static Value addArgument(func::FuncOp function, Type type,
                         ArrayRef<NamedAttribute> attributes) {
  unsigned position = function.getNumArguments();
  // A `func.func` takes any type.
  (void)function.insertArgument(
      position, type, DictionaryAttr::get(function.getContext(), attributes),
      function.getLoc());
  return function.getArgument(position);
}

static func::FuncOp getOverflowFunction(func::FuncOp user, FunctionType type) {
  Operation *module = user->getParentOp();
  if (Operation *known = SymbolTable::lookupSymbolIn(module, kOverflowSymbol))
    return cast<func::FuncOp>(known);
  OpBuilder builder(user);
  auto function =
      func::FuncOp::create(builder, user.getLoc(), kOverflowSymbol, type);
  function.setPrivate();
  function->setAttr("llvm.emit_c_interface", builder.getUnitAttr());
  return function;
}

namespace {

class ViewMaker {
public:
  ViewMaker(func::FuncOp function, const Slab &slab, StringRef role)
      : function(function), slab(slab),
        builder(function.getLoc(), function.getContext()) {
    int64_t size = slab.isDynamic ? ShapedType::kDynamic : slab.solution.peak;
    memory = addArgument(
        function, MemRefType::get({size}, builder.getI8Type()),
        {{kSlabAttr, builder.getStringAttr(role)},
         {kSlabAlignmentAttr, builder.getI64IntegerAttr(slab.alignment)}});
    if (slab.isDynamic)
      table = addArgument(
          function,
          MemRefType::get({ShapedType::kDynamic, 2}, builder.getIndexType()),
          {{kSlabTableAttr, builder.getI64IntegerAttr(
                                static_cast<int64_t>(slab.locations.size()))}});
  }

  void replace(memref::AllocOp alloc, int64_t number) {
    builder.setInsertionPoint(alloc);
    builder.setLoc(alloc.getLoc());
    Value base = memory;
    Value offset =
        table ? load(number, 0) : getIndex(slab.solution.offsets[number]);
    if (table && !alloc.getDynamicSizes().empty())
      std::tie(base, offset) = chooseMemory(alloc, number, offset);
    auto view = memref::ViewOp::create(builder, alloc.getType(), base, offset,
                                       alloc.getDynamicSizes());
    view->setAttr(kBufferAttr, builder.getI64IntegerAttr(number));
    alloc.replaceAllUsesWith(view.getResult());
    alloc.erase();
  }

private:
  Value getIndex(int64_t value) {
    return arith::ConstantIndexOp::create(builder, value);
  }

  Value load(int64_t row, int64_t column) {
    return memref::LoadOp::create(builder, table,
                                  ValueRange{getIndex(row), getIndex(column)});
  }

  /// The product stops at 2^62, where no memory is to be had.
  Value getBytes(memref::AllocOp alloc) {
    MemRefType type = alloc.getType();
    Value bytes =
        getIndex(getElementLayout(type.getElementType(), alloc)->size);
    for (OpFoldResult size : alloc.getMixedSizes()) {
      auto product =
          arith::MulUIExtendedOp::create(builder, toWord(bytes),
                                         toWord(getValueOrCreateConstantIndexOp(
                                             builder, alloc.getLoc(), size)));
      Value fits =
          arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                product.getHigh(), toWord(getIndex(0)));
      Value low = arith::IndexCastUIOp::create(builder, builder.getIndexType(),
                                               product.getLow());
      bytes = arith::SelectOp::create(builder, fits, low,
                                      getIndex(int64_t{1} << 62));
    }
    return bytes;
  }

  Value toWord(Value index) {
    return builder.createOrFold<arith::IndexCastUIOp>(builder.getI64Type(),
                                                      index);
  }

  std::pair<Value, Value> chooseMemory(memref::AllocOp alloc, int64_t number,
                                       Value offset) {
    Value bytes = getBytes(alloc);
    Value fits = arith::CmpIOp::create(builder, arith::CmpIPredicate::ule,
                                       bytes, load(number, 1));
    auto choice = scf::IfOp::create(
        builder, TypeRange{memory.getType(), offset.getType()}, fits,
        /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(choice.thenBlock());
    scf::YieldOp::create(builder, ValueRange{memory, offset});
    builder.setInsertionPointToStart(choice.elseBlock());
    SmallVector<Value> arguments = {table, getIndex(number), bytes};
    if (!overflow)
      overflow = getOverflowFunction(
          function, builder.getFunctionType(ValueRange(arguments).getTypes(),
                                            memory.getType()));
    Value spare =
        func::CallOp::create(builder, overflow, arguments).getResult(0);
    scf::YieldOp::create(builder, ValueRange{spare, getIndex(0)});
    return {choice.getResult(0), choice.getResult(1)};
  }

  func::FuncOp function, overflow;
  const Slab &slab;
  ImplicitLocOpBuilder builder;
  Value memory, table;
};

} // namespace

void host::addSlab(func::FuncOp function, const Slab &slab,
                   ArrayRef<memref::AllocOp> buffers, StringRef role) {
  ViewMaker maker(function, slab, role);
  for (auto [number, alloc] : llvm::enumerate(buffers))
    maker.replace(alloc, static_cast<int64_t>(number));
}
