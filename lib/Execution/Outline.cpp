//===- Outline.cpp - Each op as a function of its own ---------------------===//
//
// In one slab LLVM cannot tell buffers apart, which costs it vectors and
// registers. A function's arguments can say that they are distinct. Equal ops
// also share their code, whatever memory they are given.
//
//===----------------------------------------------------------------------===//

#include "RegisterTiles.h"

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
      : entry(entry), model(model), symbols(module), packer(symbols),
        builder(entry) {
    unsigned position = entry.getNumArguments();
    // A `func.func` takes any type.
    (void)entry.insertArgument(position, builder.getI1Type(), nullptr,
                               entry.getLoc());
    builder.setInsertionPointToStart(&entry.front());
    unprofiled = builder.subtract(
        arith::IndexCastUIOp::create(builder, builder.getIndexType(),
                                     entry.getArgument(position)),
        builder.getIndex(1));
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
    noteArguments(op);
    std::optional<RegisterTile> tile =
        hasDistinctOutput(op) ? chooseRegisterTile(op) : std::nullopt;
    if (tile)
      op = packer.pack(op, *tile);
    llvm::SetVector<Value> inputs(llvm::from_range, op->getOperands());
    getUsedValuesDefinedAbove(op->getRegions(), inputs);
    SmallVector<Value> constants;
    inputs.remove_if([&](Value value) {
      bool isConstant = matchPattern(value, m_Constant());
      return isConstant && (constants.push_back(value), true);
    });
    func::FuncOp callee =
        getFunction(op, inputs.getArrayRef(), constants, tile);
    builder.setInsertionPoint(op);
    builder.setLoc(op.getLoc());
    SmallVector<Value> arguments(inputs.getArrayRef());
    for (auto [argument, type] :
         llvm::zip(arguments, callee.getArgumentTypes()))
      if (argument.getType() != type)
        argument = memref::CastOp::create(builder, type, argument);
    arguments.push_back(
        entry->isAncestor(op)
            ? arith::OrIOp::create(
                  builder,
                  builder.getIndex(static_cast<int64_t>(model.ops.size())),
                  unprofiled)
            : builder.getIndex(-1));
    func::CallOp::create(builder, callee, arguments);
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

  bool hasDistinctOutput(linalg::LinalgOp op) {
    return op.getNumDpsInits() == 1 &&
           llvm::none_of(op.getDpsInputs(), [&](Value input) {
             return isa<BaseMemRefType>(input.getType()) &&
                    mayShare(input, op.getDpsInits()[0]);
           });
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

  void noteArguments(linalg::LinalgOp op) {
    llvm::SetVector<Value> inputs(llvm::from_range, op->getOperands());
    getUsedValuesDefinedAbove(op->getRegions(), inputs);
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

  /// Reads the clock, unless `number` is negative. In the entry, a branch
  /// around each op would take LLVM quadratic time.
  void addTick(Value number, Value argument) {
    auto branch = scf::IfOp::create(
        builder, builder.compare(arith::CmpIPredicate::sge, number,
                                 builder.getIndex(0)));
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(branch.thenBlock());
    func::CallOp::create(builder, tick, argument);
  }

  /// With any offset, so that the tiles of one op share their code.
  static Type getParameterType(linalg::LinalgOp op, Value input) {
    auto type = dyn_cast<MemRefType>(input.getType());
    if (!type || !isa<StridedLayoutAttr>(type.getLayout()) ||
        llvm::any_of(input.getUsers(), [&](Operation *user) {
          return op->isProperAncestor(user);
        }))
      return input.getType();
    return MemRefType(MemRefType::Builder(type).setLayout(
        StridedLayoutAttr::get(op.getContext(), ShapedType::kDynamic,
                               type.getStridesAndOffset().first)));
  }

  func::FuncOp getFunction(linalg::LinalgOp op, ArrayRef<Value> inputs,
                           ArrayRef<Value> constants,
                           const std::optional<RegisterTile> &tile) {
    SmallVector<Type> types = llvm::map_to_vector(
        inputs, [&](Value input) { return getParameterType(op, input); });
    types.push_back(builder.getIndexType());
    OwningOpRef<func::FuncOp> function = func::FuncOp::create(
        op.getLoc(), kOpPrefix, builder.getFunctionType(types, {}));
    function->setPrivate();
    builder.setInsertionPointToStart(function->addEntryBlock());
    IRMapping mapping;
    mapping.map(inputs, function->getArguments());
    for (Value constant : constants)
      builder.clone(*constant.getDefiningOp(), mapping);
    Value number = function->getArguments().back();
    addTick(number, number);
    auto copy = cast<linalg::LinalgOp>(builder.clone(*op, mapping));
    addTick(number, builder.getIndex(-1));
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
    if (tile)
      stream << tile->laneLoop << " " << tile->lanes;
    // A failed check names its own op.
    op->walk(
        [&](cf::AssertOp check) { stream << CheckBuilder(check).getLoc(); });
    func::FuncOp &known = functions[text];
    if (!known) {
      if (tile)
        tileInRegisters(copy, *tile);
      known = function.release();
      symbols.insert(known);
    }
    return known;
  }

  func::FuncOp entry, tick;
  CompiledModel &model;
  SymbolTable symbols;
  ConstantPacker packer;
  CheckBuilder builder;
  /// 0 in a run that is profiled, and otherwise -1.
  Value unprofiled;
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
