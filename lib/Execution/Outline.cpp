//===- Outline.cpp - Each op as a function of its own ---------------------===//
//
// In one slab LLVM cannot tell buffers apart, which costs it vectors and
// registers. A function's arguments can say that they are distinct. Equal ops
// also share their code, whatever memory they are given.
//
//===----------------------------------------------------------------------===//

#include "CheckBuilder.h"

#include "smem/Describe/Description.h"
#include "smem/Dialect/Attributes.h"

#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace smem;
using namespace smem::execution;

namespace {

class Outliner {
public:
  Outliner(ModuleOp module, func::FuncOp entry, CompiledModel &model)
      : entry(entry), model(model), symbols(module), builder(entry) {
    unsigned position = entry.getNumArguments();
    // A `func.func` takes any type.
    (void)entry.insertArgument(position, builder.getI1Type(), nullptr,
                               entry.getLoc());
    isProfiled = entry.getArgument(position);
    tick = func::FuncOp::create(
        module.getLoc(), hooks::kTick,
        builder.getFunctionType(builder.getIndexType(), {}));
    tick.setPrivate();
    symbols.insert(tick);
  }

  void checkOverlap(linalg::LinalgOp op) {
    builder.setInsertionPoint(op);
    builder.setLoc(op.getLoc());
    for (OpOperand &init : op.getDpsInitsMutable()) {
      for (OpOperand &operand : op->getOpOperands()) {
        Value output = init.get();
        Value other = operand.get();
        // An element may be computed from itself.
        bool isInStep = op.getMatchingIndexingMap(&init) ==
                        op.getMatchingIndexingMap(&operand);
        if (other == output ? isInStep : !isComparable(other, output))
          continue;
        auto [first, end] = getRange(output);
        auto [otherFirst, otherEnd] = getRange(other);
        using arith::CmpIPredicate;
        Value isDisjoint = builder.compare(
            CmpIPredicate::ule, arith::MinUIOp::create(builder, end, otherEnd),
            arith::MaxUIOp::create(builder, first, otherFirst));
        Value isSame = builder.both(builder.areEqual(first, otherFirst),
                                    builder.areEqual(end, otherEnd));
        cf::AssertOp::create(builder,
                             isInStep && mayShare(other, output)
                                 ? builder.either(isDisjoint, isSame)
                                 : isDisjoint,
                             "an output of this op overlaps another operand");
      }
    }
  }

  void outline(linalg::LinalgOp op, StringRef name) {
    llvm::SetVector<Value> inputs(llvm::from_range, op->getOperands());
    getUsedValuesDefinedAbove(op->getRegions(), inputs);
    SmallVector<Value> constants;
    inputs.remove_if([&](Value value) {
      bool isConstant = matchPattern(value, m_Constant());
      return isConstant && (constants.push_back(value), true);
    });
    noteArguments(op, inputs.getArrayRef());
    func::FuncOp callee = getFunction(op, inputs.getArrayRef(), constants);
    builder.setInsertionPoint(op);
    builder.setLoc(op.getLoc());
    addTick(op, static_cast<int64_t>(model.ops.size()));
    func::CallOp::create(builder, callee, inputs.getArrayRef());
    addTick(op, -1);
    if (entry->isAncestor(op))
      model.ops.push_back({name.str(), describeLocation(op.getLoc())});
    op->erase();
  }

private:
  /// The buffer that `value` is a view of, if it is surely that one. Within one
  /// op, the plan keeps its buffers apart, and the runtime written arguments.
  Value getBuffer(Value value) {
    while (auto view = value.getDefiningOp<ViewLikeOpInterface>()) {
      if (view->hasAttr(kBufferAttr))
        return value;
      value = view.getViewSource();
    }
    Operation *op = value.getDefiningOp();
    return isa_and_present<memref::AllocOp, memref::AllocaOp,
                           memref::GetGlobalOp>(op) ||
                   (!op && value.getParentBlock() == &entry.front())
               ? value
               : nullptr;
  }

  bool mayShare(Value a, Value b) {
    return !getBuffer(a) || !getBuffer(b) || getBuffer(a) == getBuffer(b);
  }

  /// Whether `op` always runs, and has no defined result if the two overlap.
  bool mustBeDisjoint(linalg::LinalgOp op, Value read, Value written) {
    if (op->getBlock() != &entry.front())
      return false;
    for (OpOperand &init : op.getDpsInitsMutable())
      for (OpOperand *input : op.getDpsInputOperands())
        if (init.get() == written && input->get() == read &&
            op.getMatchingIndexingMap(&init) !=
                op.getMatchingIndexingMap(input))
          return true;
    return false;
  }

  void noteArguments(linalg::LinalgOp op, ArrayRef<Value> inputs) {
    auto takes = [&](unsigned position) {
      return llvm::any_of(inputs, [&](Value input) {
        return getBuffer(input) == entry.getArgument(position);
      });
    };
    llvm::erase_if(model.laterReads, [&](const LaterRead &pair) {
      return mustBeDisjoint(op, entry.getArgument(pair.read),
                            entry.getArgument(pair.written));
    });
    for (LaterRead &pair : model.laterReads)
      pair.areInOneOp |= takes(pair.read) && takes(pair.written);
  }

  static bool isContiguous(Value value) {
    auto type = cast<MemRefType>(value.getType());
    return type.areTrailingDimsContiguous(type.getRank());
  }

  /// Whether the two share an element if their ranges overlap.
  bool isComparable(Value a, Value b) {
    return isa<MemRefType>(a.getType()) &&
           (!mayShare(a, b) || (isContiguous(a) && isContiguous(b)));
  }

  /// The addresses from the first element to past the last.
  std::pair<Value, Value> getRange(Value memref) {
    auto layout = memref::ExtractStridedMetadataOp::create(builder, memref);
    Value length = builder.getIndex(1);
    Value hasElements = builder.getIndex(1);
    for (auto [size, stride] :
         llvm::zip(layout.getSizes(), layout.getStrides())) {
      length = builder.add(
          length,
          builder.multiply(builder.add(size, builder.getIndex(-1)), stride));
      hasElements = arith::MinUIOp::create(builder, hasElements, size);
    }
    // Upstream folds the pointer of a view into that of its source.
    Value base = layout.getBaseBuffer();
    Value start = builder.getIndex(0);
    for (auto view = memref.getDefiningOp<ViewLikeOpInterface>(); view;
         view = view.getViewSource().getDefiningOp<ViewLikeOpInterface>()) {
      if (auto bytes = dyn_cast<memref::ViewOp>(*view)) {
        start = builder.add(start, bytes.getByteShift());
        base = bytes.getSource();
      }
    }
    Value size = builder.getIndex(static_cast<int64_t>(
        DataLayout::closest(entry).getTypeSize(getElementTypeOrSelf(memref))));
    start = builder.add(
        start, memref::ExtractAlignedPointerAsIndexOp::create(builder, base));
    start = builder.add(start, builder.multiply(layout.getOffset(), size));
    length = builder.multiply(length, hasElements);
    return {start, builder.add(start, builder.multiply(length, size))};
  }

  void addTick(Operation *op, int64_t number) {
    if (!entry->isAncestor(op))
      return;
    auto branch = scf::IfOp::create(builder, isProfiled);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(branch.thenBlock());
    func::CallOp::create(builder, tick, builder.getIndex(number));
  }

  func::FuncOp getFunction(linalg::LinalgOp op, ArrayRef<Value> inputs,
                           ArrayRef<Value> constants) {
    OwningOpRef<func::FuncOp> function = func::FuncOp::create(
        op.getLoc(), kOpPrefix,
        builder.getFunctionType(ValueRange(inputs).getTypes(), {}));
    function->setPrivate();
    builder.setInsertionPointToStart(function->addEntryBlock());
    IRMapping mapping;
    mapping.map(inputs, function->getArguments());
    for (Value constant : constants)
      builder.clone(*constant.getDefiningOp(), mapping);
    builder.clone(*op, mapping);
    func::ReturnOp::create(builder);
    for (auto [position, input] : llvm::enumerate(inputs)) {
      auto shares = [&, input = input](Value other) {
        return other != input && isa<BaseMemRefType>(other.getType()) &&
               mayShare(other, input);
      };
      if (isa<MemRefType>(input.getType()) && llvm::none_of(inputs, shares))
        function->setArgAttr(position, "llvm.noalias", builder.getUnitAttr());
    }

    std::string text;
    llvm::raw_string_ostream stream(text);
    function->print(stream,
                    OpPrintingFlags().printGenericOpForm().useLocalScope());
    // A failed check names its own op.
    op->walk(
        [&](cf::AssertOp check) { stream << CheckBuilder(check).getLoc(); });
    func::FuncOp &known = functions[text];
    if (!known) {
      known = function.release();
      symbols.insert(known);
    }
    return known;
  }

  func::FuncOp entry, tick;
  CompiledModel &model;
  SymbolTable symbols;
  CheckBuilder builder;
  Value isProfiled;
  llvm::StringMap<func::FuncOp> functions;
};

} // namespace

void execution::outlineOps(ModuleOp module, func::FuncOp entry,
                           bool checksOverlap, CompiledModel &model) {
  SmallVector<std::pair<linalg::LinalgOp, StringRef>> ops;
  module.walk([&](Operation *op) {
    StringRef name = op->getName().getStringRef();
    // The stock lowering of a copy with gaps calls a library.
    if (auto copy = dyn_cast<memref::CopyOp>(op);
        copy &&
        llvm::all_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>)) {
      OpBuilder builder(op);
      op = linalg::makeMemRefCopyOp(builder, op->getLoc(), copy.getSource(),
                                    copy.getTarget());
      copy.erase();
    }
    if (auto structured = dyn_cast<linalg::LinalgOp>(op))
      ops.emplace_back(structured, name);
  });
  Outliner outliner(module, entry, model);
  for (auto [op, name] : ops) {
    if (checksOverlap)
      outliner.checkOverlap(op);
    outliner.outline(op, name);
  }
}
