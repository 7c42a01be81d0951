//===- Origins.cpp - Where a function's buffers come from and go ----------===//

#include "Origins.h"

#include "smem/Analysis/Liveness.h"
#include "smem/Models/Sizes.h"

#include "mlir/Dialect/Async/IR/Async.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace smem;
using namespace smem::host;

namespace {

/// Every argument is a buffer, and every result that is no view or choice.
struct OriginsModel : HostModel {
  using HostModel::HostModel;

  Operation *getReferencedGlobal(Operation *) override { return nullptr; }

  /// What a task writes shows in its body.
  OpEffects getEffects(Operation *op) override {
    OpEffects effects = HostModel::getEffects(op);
    if (isa<async::ExecuteOp>(op))
      for (AsyncEvent &event : effects.async)
        event.kind = AsyncEvent::Kind::Read;
    return effects;
  }

  LogicalResult getSites(Operation *op, SmallVectorImpl<Site> &sites) override {
    if (!isFunction(op) && (op->getNumRegions() != 0 ||
                            isa<ViewLikeOpInterface, arith::SelectOp>(op)))
      return success();
    for (Value value :
         isFunction(op) ? getParameters(op) : ValueRange(op->getResults())) {
      if (!isReference(value.getType()))
        continue;
      sites.push_back({Site::Kind::Allocation, op, value.getLoc(), value});
      sites.back().renews =
          isa<memref::AllocOp>(op) && !isInParallelRegion(*this, op);
    }
    return success();
  }
};

} // namespace

/// Whether a task around `op` may start again before its last run has ended.
static bool isInRepeatedTask(const FlowGraph &graph, Operation *op) {
  while (auto task = op->getParentOfType<async::ExecuteOp>()) {
    auto awaits = [&](Operation &later) {
      return llvm::is_contained(getAwaitedTokens(&later), task.getToken());
    };
    if (graph[graph.getSpan(task).first].inCycle &&
        std::none_of(task->getIterator(), task->getBlock()->end(), awaits))
      return true;
    op = task;
  }
  return false;
}

static StringRef findObstacle(const FunctionAnalysis &analysis,
                              const Buffer &buffer, Origin &origin) {
  MemRefType type = origin.alloc.getType();
  if (type.getMemorySpace() || !type.getLayout().isIdentity() ||
      !getElementLayout(type.getElementType(), origin.alloc))
    return "it has a memory space, a layout, or elements of no fixed size";
  if (buffer.escapes || buffer.isExposed)
    return "its address escapes";
  if (!buffer.site->renews || isInRepeatedTask(analysis.graph, origin.alloc))
    return "several runs of its region may be under way at once";
  return "";
}

void Origins::sort(bool managesOutputs) {
  const FunctionAnalysis &analysis = lone->get();
  const BufferUses &uses = analysis.uses;
  llvm::BitVector doubled =
      findDoubledBuffers(analysis, Liveness(analysis, {}));
  for (auto [index, buffer] : llvm::enumerate(uses.buffers)) {
    Value value = buffer.site->value;
    if (auto argument = dyn_cast<BlockArgument>(value))
      writtenArguments[argument.getArgNumber()] = buffer.isWritten;
    auto alloc = value.getDefiningOp<memref::AllocOp>();
    if (!alloc)
      continue;
    originOf[index] = allocations.size();
    Origin &origin = allocations.emplace_back(Origin{alloc});
    origin.reason = findObstacle(analysis, buffer, origin);
    origin.isOnlyDoubled = origin.reason.empty() && doubled[index];
    if (origin.isOnlyDoubled)
      origin.reason = "an earlier instance of it is still needed";
    origin.sort = !origin.reason.empty()   ? Sort::Heap
                  : buffer.results.empty() ? Sort::Intermediate
                                           : Sort::Output;
    origin.staysInBlock = !buffer.escapes && buffer.results.empty() &&
                          alloc->getParentRegion()->hasOneBlock();
  }
  auto clear = [&](unsigned name, bool Origin::*property) {
    for (unsigned buffer : uses.getBuffers(name))
      if (auto found = originOf.find(buffer); found != originOf.end())
        allocations[found->second].*property = false;
  };
  for (const NameFlow &flow : uses.aliases.getFlows())
    clear(flow.source, &Origin::staysInBlock);
  for (NameAtNode flight : uses.inFlight) {
    clear(flight.name, &Origin::staysInBlock);
    clear(flight.name, &Origin::isOnlyDoubled);
  }
  spreadHeap(managesOutputs);
}

/// One dealloc cannot serve buffers on the heap and in a slab.
void Origins::spreadHeap(bool managesOutputs) {
  const FunctionAnalysis &analysis = lone->get();
  llvm::MapVector<Operation *, SmallVector<unsigned, 1>> freed;
  for (auto [name, node] : analysis.uses.frees)
    llvm::append_range(freed[analysis.graph[node].op],
                       analysis.uses.getBuffers(name));
  auto isInSlab = [&](unsigned buffer) {
    auto found = originOf.find(buffer);
    Sort sort =
        found == originOf.end() ? Sort::Heap : allocations[found->second].sort;
    return sort == Sort::Intermediate ||
           (sort == Sort::Output && managesOutputs);
  };
  for (bool hasChanged = true; std::exchange(hasChanged, false);) {
    spentFrees.clear();
    for (auto &[op, buffers] : freed) {
      bool isSpent =
          isa<memref::DeallocOp>(op) && llvm::all_of(buffers, isInSlab);
      if (isSpent)
        spentFrees.push_back(op);
      for (unsigned buffer : llvm::make_filter_range(
               buffers, [&](unsigned b) { return originOf.contains(b); })) {
        Origin &origin = allocations[originOf.at(buffer)];
        origin.isFreed = true;
        if (isSpent || !isInSlab(buffer))
          continue;
        origin.sort = Sort::Heap;
        origin.reason =
            "an op frees either it or a buffer that cannot be managed";
        hasChanged = true;
      }
    }
  }
}

FailureOr<Origins> Origins::find(func::FuncOp function, bool managesOutputs) {
  Origins origins;
  origins.model = std::make_unique<OriginsModel>(function.getContext());
  origins.lone = LoneAnalysis::build(*origins.model, function);
  if (!origins.lone)
    return failure();
  origins.writtenArguments.resize(function.getNumArguments());
  origins.sort(managesOutputs);
  return origins;
}

SmallVector<unsigned, 2> Origins::getBuffers(Value value) const {
  const BufferUses &uses = lone->get().uses;
  llvm::SmallSetVector<unsigned, 2> buffers;
  for (unsigned name : uses.aliases.getNames(value))
    buffers.insert_range(uses.getBuffers(name));
  return buffers.takeVector();
}

size_t Origins::countBuffers(Value value) const {
  return getBuffers(value).size();
}

SmallVector<const Origin *, 2> Origins::getAllocations(Value value) const {
  SmallVector<const Origin *, 2> found;
  for (unsigned buffer : getBuffers(value))
    if (auto origin = originOf.find(buffer); origin != originOf.end())
      found.push_back(&allocations[origin->second]);
  return found;
}

FailureOr<llvm::BitVector> host::findWrittenArguments(func::FuncOp function) {
  FailureOr<Origins> origins =
      Origins::find(function, /*managesOutputs=*/false);
  if (failed(origins))
    return failure();
  return std::move(origins->writtenArguments);
}
