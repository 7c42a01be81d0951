//===- ColumnPlanner.cpp - Place the buffers of tensor memory -------------===//

#include "ColumnPlanner.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Planner/Barriers.h"

#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

ColumnPlanner::ColumnPlanner(const WorkingCopy &copy,
                             const AllocationOptions &options)
    : copy(copy), options(options),
      model(*copy.module,
            TensorView{solver::Half::Both, /*presumesWaits=*/true}) {
  // The capacity counts bytes.
  this->options.capacity.reset();
}

LogicalResult ColumnPlanner::analyze() {
  if (std::optional<Reason> obstacle = findObstacle())
    return emitError(obstacle->loc, obstacle->message);
  analysis = ModuleAnalysis::build(model, *copy.module, AnalysisScope::Module,
                                   /*addsWaits=*/false);
  if (!analysis)
    return failure();
  kernel = analysis->getFunctions().lookup(
      model.getFunctionOf(copy.tensorBuffers.front()));
  return success();
}

FailureOr<Allocation> ColumnPlanner::place(std::optional<int64_t> enough) {
  options.keepsProblems = !enough;
  return placeAll(*analysis, options, [&](const Function &) {
    return PlacementGoal{enough, /*isSizeOnly=*/!enough};
  });
}

int64_t ColumnPlanner::getEnd(const Allocation &allocation) const {
  return allocation.at(kernel).size;
}

SmallVector<Operation *>
ColumnPlanner::getPeak(const Allocation &allocation) const {
  return llvm::map_to_vector(allocation.at(kernel).peak, [&](unsigned index) {
    return copy.sources.at(analysis->get(*kernel).uses.buffers[index].site->op);
  });
}

/// Whether, by the offsets in the source, `a` and `b` may reach the same
/// columns through different buffers.
bool ColumnPlanner::mayShareColumns(Operation *a, Operation *b) const {
  const BufferUses &uses = analysis->get(*kernel).uses;
  auto getAllocations = [&](Operation *op) {
    SmallVector<Operation *, 2> allocations;
    for (ValueRange values :
         {ValueRange(op->getOperands()), ValueRange(op->getResults())})
      for (Value value : values)
        for (unsigned alias : uses.aliases.lookup(value))
          for (unsigned index : uses.getBuffers(alias))
            if (const Site *site = uses.buffers[index].site)
              allocations.push_back(copy.sources.at(site->op));
    return allocations;
  };
  for (Operation *one : getAllocations(a))
    for (Operation *other : getAllocations(b))
      if (one != other && getTensorPlace(one)->overlaps(*getTensorPlace(other)))
        return true;
  return false;
}

/// A load or a store gets a wait directly after it, unless one follows in its
/// block before another buffer may take its columns.
void ColumnPlanner::addWaits(Edits &edits) {
  DenseMap<Operation *, TensorAccess> added;
  auto needsWait = [&](Operation *start, TensorAccess access) {
    if (llvm::none_of(copy.tensorBuffers, [&](Operation *allocation) {
          return mayShareColumns(start, allocation);
        }))
      return false;
    for (Operation *op = start->getNextNode();
         op && op->getNumRegions() == 0 && !mayShareColumns(start, op);
         op = op->getNextNode()) {
      auto own = added.find(op);
      if (getAwaitedAccess(op) == access ||
          (own != added.end() && own->second == access))
        return false;
    }
    return true;
  };
  copy.module.get()->walk<WalkOrder::PostOrder, ReverseIterator>(
      [&](Operation *op) {
        std::optional<TensorAccess> access = getStartedAccess(op);
        if (!access || !needsWait(op, *access))
          return;
        added[op] = *access;
        OpBuilder builder(op->getContext());
        builder.setInsertionPointAfter(copy.sources.at(op));
        edits.add(createTensorWait(builder, op->getLoc(), *access));
      });
}

std::vector<Extent>
triton::readTensorExtents(const FunctionAnalysis &function) {
  std::vector<Extent> extents;
  for (const Buffer &buffer : function.uses.buffers) {
    TensorPlace place =
        buffer.site ? getTensorPlace(buffer.site->op).value_or(TensorPlace())
                    : TensorPlace();
    extents.push_back({place.column, place.column + place.columns, place.half});
  }
  return extents;
}

/// Plans the barriers of `source`, which has its new offsets and its waits.
static LogicalResult addTensorBarriers(ModuleOp source, Edits &edits) {
  FailureOr<WorkingCopy> copy = WorkingCopy::create(source);
  if (failed(copy))
    return failure();
  TritonModel model(*copy->module, TensorView());
  auto analysis = ModuleAnalysis::build(
      model, *copy->module, AnalysisScope::Module, /*addsWaits=*/false);
  std::vector<Insertion> insertions;
  auto getExtents = [](const FunctionAnalysis &function) {
    return FailureOr<std::vector<Extent>>(readTensorExtents(function));
  };
  if (!analysis ||
      failed(findInsertions(*analysis, getExtents, {}, insertions)))
    return failure();
  edits.synchronize(*copy, insertions);
  return success();
}

LogicalResult ColumnPlanner::apply(const Allocation &allocation,
                                   int64_t columns, ModuleOp source,
                                   const ReplanOptions &how, Outcome &outcome) {
  Edits edits(source, how);
  edits.setI32(source, kTensorMemorySizeAttr, columns);
  for (auto [buffer, extent] : llvm::zip(analysis->get(*kernel).uses.buffers,
                                         allocation.at(kernel).extents)) {
    if (!buffer.site || getKind(buffer.site->op) != OpKind::TensorAllocate)
      continue;
    Operation *op = copy.sources.at(buffer.site->op);
    edits.set(op, kTritonOffsetAttr,
              Builder(op).getI64IntegerAttr(getTritonPlace(op).getAddress()));
    TensorPlace place{extent.begin, extent.end - extent.begin, extent.half};
    edits.setI32(op, kColumnAttr, place.column);
    edits.setI32(op, kRowAttr, place.getRow());
  }
  if (how.barrier != BarrierOp::None) {
    if (model.hasTensorWaits())
      addWaits(edits);
    if (failed(addTensorBarriers(source, edits)))
      return failure();
  }
  if (failed(edits.keep(outcome)))
    return failure();
  outcome.tensorMemory->columns = columns;
  for (BufferAccount &account : outcome.tensorMemory->buffers) {
    TensorPlace place = *getTensorPlace(account.op);
    account.offset = place.column;
    account.half = place.half;
  }
  return success();
}
