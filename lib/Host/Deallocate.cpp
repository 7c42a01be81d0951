//===- Deallocate.cpp - Free the buffers that stay on the heap ------------===//
//
// Loops and branches hand buffers on, so which instances are still in use is
// only known at run time. An allocation gets a table of its instances. Before
// it makes another, and at the end, those that no value refers to are freed.
//
//     for (%old = %first)        for (%old = %first)
//                                  free all in the table but %old
//       %new = alloc               %new = alloc
//                                  put %new in an empty row
//       yield %new                 yield %new
//     return                     free all in the table
//
// Each value keeps one instance, so one row more than there are such values is
// enough. Upstream's pass would take no loop of blocks, and no function that
// frees some of its buffers itself.
//
//===----------------------------------------------------------------------===//

#include "Origins.h"

#include "smem/Models/Linkage.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace smem;
using namespace smem::host;

void host::addFree(OpBuilder builder, Location loc, Value buffer) {
  // The stock lowering takes memory of any space from `malloc`, but gives
  // `free` only that of the default one.
  auto type = dyn_cast<MemRefType>(buffer.getType());
  if (type && type.getMemorySpace())
    buffer = memref::MemorySpaceCastOp::create(
        builder, loc,
        MemRefType(MemRefType::Builder(type).setMemorySpace(nullptr)), buffer);
  memref::DeallocOp::create(builder, loc, buffer);
}

namespace {

class InstanceTable {
public:
  explicit InstanceTable(const Unfreed &buffer)
      : value(buffer.value), builder(ImplicitLocOpBuilder::atBlockBegin(
                                 value.getLoc(), &buffer.scope->front())) {
    auto count = static_cast<int64_t>(buffer.phis.size()) + 1;
    zero = arith::ConstantIndexOp::create(builder, 0);
    one = arith::ConstantIndexOp::create(builder, 1);
    rows = arith::ConstantIndexOp::create(builder, count);
    instances = memref::AllocOp::create(
        builder, MemRefType::get({count}, value.getType()));
    ranges = memref::AllocOp::create(
        builder, MemRefType::get({count, 2}, builder.getIndexType()));
    for (Value given : value.getDefiningOp()->getOperands())
      if (isa<BaseMemRefType>(given.getType()))
        cells.emplace_back(given,
                           memref::AllocOp::create(
                               builder, MemRefType::get({}, given.getType())));
    auto loop = scf::ForOp::create(builder, zero, rows, one);
    builder.setInsertionPointToStart(loop.getBody());
    setRange(loop.getInductionVar(), zero, zero);
  }

  /// Makes room for the next instance, and enters it.
  void addInstance(ValueRange phis) {
    Operation *op = value.getDefiningOp();
    builder.setInsertionPoint(op);
    Value row = freeAllBut(phis);
    builder.setInsertionPointAfter(op);
    memref::StoreOp::create(builder, value, instances, row);
    Value start = getAddress(memref::LoadOp::create(builder, instances, row));
    // A call may return what it was given, or one buffer twice.
    SmallVector<Value> others(
        op->getResults().take_front(cast<OpResult>(value).getResultNumber()));
    for (auto [given, cell] : cells) {
      memref::StoreOp::create(builder, given, cell, ValueRange());
      others.push_back(memref::LoadOp::create(builder, cell, ValueRange()));
    }
    Value length = getLength();
    setRange(row, start,
             builder.createOrFold<arith::SelectOp>(refersTo(others, start, one),
                                                   zero, length));
  }

  /// Frees all that `end` has no use for, and the table.
  void close(Operation *end) {
    llvm::SetVector<Value> used(llvm::from_range, end->getOperands());
    getUsedValuesDefinedAbove(end->getRegions(), used);
    builder.setInsertionPoint(end);
    freeAllBut(used.getArrayRef());
    memref::DeallocOp::create(builder, instances);
    memref::DeallocOp::create(builder, ranges);
    for (Value cell : llvm::make_second_range(cells))
      memref::DeallocOp::create(builder, cell);
  }

private:
  Value getAddress(Value memref) {
    return memref::ExtractAlignedPointerAsIndexOp::create(builder, memref);
  }

  /// How many addresses its views may have. Only `memref.view`, which takes
  /// bytes, changes the address of its source.
  Value getLength() {
    auto type = dyn_cast<MemRefType>(value.getType());
    Value length = one;
    if (!type || !type.getElementType().isInteger(8))
      return length;
    for (int64_t dim : llvm::seq(type.getRank()))
      length = arith::MulIOp::create(
          builder, length, builder.createOrFold<memref::DimOp>(value, dim));
    return arith::MaxUIOp::create(builder, length, one);
  }

  void setRange(Value row, Value start, Value length) {
    memref::StoreOp::create(builder, start, ranges, ValueRange{row, zero});
    memref::StoreOp::create(builder, length, ranges, ValueRange{row, one});
  }

  Value refersTo(ValueRange values, Value start, Value length) {
    Value any = arith::ConstantIntOp::create(builder, 0, 1);
    for (Value other : values) {
      if (!isa<BaseMemRefType>(other.getType()))
        continue;
      Value distance = arith::SubIOp::create(builder, getAddress(other), start);
      any = builder.createOrFold<arith::OrIOp>(
          arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, distance,
                                length),
          any);
    }
    return any;
  }

  /// Returns a row that is empty afterwards, if there is one.
  Value freeAllBut(ValueRange kept) {
    auto loop = scf::ForOp::create(builder, zero, rows, one, zero);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(loop.getBody());
    Value row = loop.getInductionVar();
    Value start =
        memref::LoadOp::create(builder, ranges, ValueRange{row, zero});
    Value length =
        memref::LoadOp::create(builder, ranges, ValueRange{row, one});
    Value isKept = refersTo(kept, start, length);
    Value unused = builder.createOrFold<arith::SelectOp>(isKept, zero, length);
    auto branch = scf::IfOp::create(
        builder,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, unused, zero));
    scf::YieldOp::create(builder, builder.createOrFold<arith::SelectOp>(
                                      isKept, loop.getRegionIterArg(0), row));
    builder.setInsertionPointToStart(branch.thenBlock());
    Value instance = memref::LoadOp::create(builder, instances, row);
    addFree(builder, builder.getLoc(), instance);
    setRange(row, zero, zero);
    return loop.getResult(0);
  }

  Value value;
  ImplicitLocOpBuilder builder;
  Value zero, one, rows;
  /// For each row a memref, and its address and length, which is 0 if empty.
  Value instances, ranges;
  /// Each memref that a call is given, and a place for it. Upstream would take
  /// the address of a `memref.view` for its source's, but cannot see through
  /// memory.
  SmallVector<std::pair<Value, Value>, 2> cells;
};

} // namespace

static bool isHandedOn(Value value, Operation *end) {
  return llvm::any_of(end->getOperands(), [&](Value operand) {
    return getViewRoot(operand) == value;
  });
}

void host::deallocate(const Unfreed &buffer) {
  Block *home = buffer.value.getDefiningOp()->getBlock();
  Operation *last = &home->back();
  llvm::SetVector<Value> captured;
  getUsedValuesDefinedAbove(last->getRegions(), captured);
  if (buffer.staysInBlock && home->mightHaveTerminator() && captured.empty())
    return addFree(OpBuilder(last), buffer.value.getLoc(), buffer.value);

  SmallVector<Operation *> ends;
  for (Block &block : *buffer.scope)
    if (!block.empty() && block.hasNoSuccessors())
      ends.push_back(&block.back());
  auto returnsIt = [&](Operation *end) {
    return isHandedOn(buffer.value, end);
  };
  // An unknown region with no terminator has no place for the end.
  if (llvm::any_of(ends, [](Operation *end) {
        return !end->mightHaveTrait<OpTrait::IsTerminator>();
      }))
    return;
  if ((llvm::is_contained(ends, last) && returnsIt(last)) ||
      (!buffer.isRepeated && llvm::all_of(ends, returnsIt)))
    return;
  InstanceTable table(buffer);
  table.addInstance(buffer.phis);
  for (Operation *end : ends)
    table.close(end);
}

LogicalResult host::deallocateAll(func::FuncOp function,
                                  const Borrowers &borrowers) {
  FailureOr<Origins> origins = Origins::find(function, borrowers);
  if (failed(origins))
    return failure();
  for (const auto &[value, buffer] : origins->unfreed)
    deallocate(buffer);
  return success();
}

LogicalResult host::addDeallocations(ModuleOp module) {
  FailureOr<Borrowers> borrowers = findBorrowers(module);
  if (failed(borrowers))
    return failure();
  for (auto function : module.getOps<func::FuncOp>())
    if (!function.isExternal() && failed(deallocateAll(function, *borrowers)))
      return failure();
  return success();
}

/// Starts from all callees, and drops those that turn out not to be borrowers.
FailureOr<Borrowers> host::findBorrowers(ModuleOp module) {
  SymbolTable symbols(module);
  llvm::SetVector<func::FuncOp> candidates;
  module.walk([&](func::CallOp call) {
    if (auto callee = symbols.lookup<func::FuncOp>(call.getCallee()))
      candidates.insert(callee);
  });
  // The address of a `memref.view` does not tell whose part it is.
  candidates.remove_if([](func::FuncOp callee) {
    return callee.isExternal() ||
           containsOp(callee, llvm::IsaPred<memref::ViewOp>);
  });
  Borrowers borrowers;
  for (func::FuncOp callee : candidates)
    borrowers.insert(callee.getName());
  for (bool hasChanged = true; std::exchange(hasChanged, false);) {
    for (func::FuncOp callee : candidates) {
      if (!borrowers.contains(callee.getName()))
        continue;
      FailureOr<Origins> origins = Origins::find(callee, borrowers);
      if (failed(origins))
        return failure();
      if (!origins->onlyBorrows())
        hasChanged |= borrowers.erase(callee.getName());
    }
  }
  return borrowers;
}
