//===- Replan.cpp - Place Triton's buffers anew ---------------------------===//

#include "smem/Triton/Replan.h"

#include "ColumnPlanner.h"
#include "Hardware.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Planner/Barriers.h"
#include "smem/Planner/Planner.h"

#include <thread>

using namespace mlir;
using namespace smem;
using namespace smem::triton;

/// Why we take a buffer to be live for longer than Triton does.
static StringRef explainLongerLife(const BufferUses &uses, unsigned index) {
  if (uses.buffers[index].isExposed)
    return "an unknown op has this one";
  bool isAsync = llvm::any_of(uses.inFlight, [&](const InFlight &pending) {
    return llvm::is_contained(uses.getBuffers(pending.alias), index);
  });
  return isAsync ? "an asynchronous access to this one may be in flight" : "";
}

namespace {

class SharedPlanner {
public:
  SharedPlanner(ModuleOp source, WorkingCopy &copy, const Hardware &hardware,
                const ReplanOptions &options, Outcome &outcome)
      : source(source), copy(copy), model(*copy.module), hardware(hardware),
        options(options), outcome(outcome) {}

  /// Finds the least bytes. Fails where no plan can be proven.
  LogicalResult measure() {
    listBuffers();
    noteUnknownOps();
    analysis = ModuleAnalysis::build(model, *copy.module, AnalysisScope::Module,
                                     /*addsWaits=*/false);
    if (!analysis || failed(checkFrames()))
      return failure();
    FailureOr<Allocation> smallest = place({std::nullopt, true}, false);
    if (failed(smallest))
      return failure();
    notePeak(*smallest);
    if (!copy.obstacles.empty())
      return success();
    noteConflictingOverlaps(*smallest);
    outcome.leastBytes = std::min(copy.bytes, getBytes(*smallest));
    return success();
  }

  /// Fails, with the source as it was, where the plan cannot be proven.
  LogicalResult shrink(int64_t room) {
    // Callees stay as they are if the kernel can afford that.
    FailureOr<Allocation> chosen = place({room}, /*sparesCallees=*/true);
    if (succeeded(chosen) && getBytes(*chosen) > room)
      chosen = place({room}, /*sparesCallees=*/false);
    return failed(chosen) ? failure() : apply(*chosen);
  }

private:
  void listBuffers() {
    for (Operation *op : copy.buffers) {
      Operation *owner = copy.sources.at(op);
      int64_t offset = *getInteger(op, kAllocationOffset);
      accounts[op] = outcome.buffers.size();
      outcome.buffers.push_back(
          {owner, nameContents(owner).str(), describeBuffer(owner),
           *getInteger(op, kAllocationSize),
           *getInteger(op, kAllocationAlignment), offset, offset});
    }
  }

  BufferAccount *getAccount(const Buffer &buffer) {
    auto found = accounts.find(buffer.site ? buffer.site->op : nullptr);
    return found == accounts.end() ? nullptr : &outcome.buffers[found->second];
  }

  void noteUnknownOps() {
    copy.module->walk([&](Operation *op) {
      if (getKind(op) == OpKind::Opaque || model.hasUnknownEffects(op))
        outcome.reasons.push_back(
            {op->getLoc(), ("the buffers of '" +
                            copy.sources.at(op)->getName().getStringRef() +
                            "' keep Triton's placement: the op is unknown, or "
                            "has an unknown form")
                               .str()});
    });
  }

  /// Triton has one offset for each buffer, within the frame of its function.
  LogicalResult checkFrames() {
    DenseSet<Operation *> planned;
    for (const Function *function :
         analysis->getFunctions().getCalleesFirst()) {
      if (function->isRecursive)
        return emitError(function->op->getLoc(), "this function is recursive");
      for (const Buffer &buffer : analysis->get(*function).uses.buffers) {
        if (!buffer.site)
          continue;
        if (!buffer.isLocal)
          return emitError(buffer.site->loc,
                           "this buffer may outlive its function");
        planned.insert(buffer.site->op);
      }
    }
    for (Operation *op : copy.buffers)
      if (!planned.contains(op))
        return emitError(op->getLoc(), "this call has no known callee");
    return success();
  }

  FailureOr<Allocation> place(PlacementGoal forRoots, bool sparesCallees) {
    return placeAll(*analysis, hardware.options, [&](const Function &function) {
      if (function.isRoot)
        return forRoots;
      if (!sparesCallees)
        return PlacementGoal();
      return PlacementGoal{
          getInteger(function.incomingCalls.front(), kAllocationSize)};
    });
  }

  int64_t getBytes(const Allocation &allocation) const {
    int64_t bytes = 0;
    for (const Function *root : analysis->getFunctions().getRoots())
      bytes = std::max(bytes, allocation.at(root).size);
    return bytes;
  }

  void notePeak(const Allocation &allocation) {
    auto largest = llvm::filter_to_vector(
        analysis->getFunctions().getRoots(), [&](const Function *root) {
          return allocation.at(root).size == getBytes(allocation);
        });
    for (auto [function, index] :
         getBuffersAtPeak(*analysis, allocation, largest))
      if (BufferAccount *account =
              getAccount(analysis->get(*function).uses.buffers[index]))
        account->isLiveAtPeak = true;
  }

  void noteConflictingOverlaps(const Allocation &allocation) {
    for (const Function *function :
         analysis->getFunctions().getCalleesFirst()) {
      const BufferUses &uses = analysis->get(*function).uses;
      DenseSet<unsigned> noted;
      for (auto [a, b] : allocation.at(function).conflictingOverlaps) {
        if (explainLongerLife(uses, a).empty())
          std::swap(a, b);
        StringRef why = explainLongerLife(uses, a);
        if (noted.insert(a).second)
          outcome.reasons.push_back(
              {uses.buffers[a].site->loc,
               ("this buffer and those on its bytes keep Triton's placement, "
                "which we cannot prove safe: " +
                (why.empty() ? "two of them may be live together" : why))
                   .str()});
      }
    }
  }

  void recordOffsets(const Allocation &allocation, Edits &edits,
                     std::vector<BufferAccount> &moved) {
    edits.setI32(source, kSharedAttr, getBytes(allocation));
    for (const Function *function :
         analysis->getFunctions().getCalleesFirst()) {
      for (auto [buffer, extent] :
           llvm::zip(analysis->get(*function).uses.buffers,
                     allocation.at(function).extents)) {
        if (!getAccount(buffer))
          continue;
        BufferAccount &account = moved[accounts.at(buffer.site->op)];
        account.offset = extent.begin;
        account.size = extent.end - extent.begin;
        edits.setI32(account.op, kAllocationOffset, account.offset);
        if (buffer.callee)
          edits.setI32(account.op, kAllocationSize, account.size);
        edits.set(account.op, kTritonOffsetAttr,
                  buffer.site->op->getAttr(kTritonOffsetAttr));
      }
    }
  }

  LogicalResult apply(const Allocation &allocation) {
    std::vector<Insertion> insertions;
    auto getExtents = [&](const FunctionAnalysis &of) {
      return FailureOr<std::vector<Extent>>(
          allocation.at(&of.function).extents);
    };
    bool synchronizes = options.barrier != BarrierOp::None;
    if (synchronizes &&
        failed(findInsertions(*analysis, getExtents, {}, insertions)))
      return failure();

    Edits edits(source, options);
    Outcome changed = outcome;
    changed.bytes = getBytes(allocation);
    if (changed.bytes >= copy.bytes)
      return success();
    recordOffsets(allocation, edits, changed.buffers);
    if (synchronizes)
      edits.synchronize(copy, insertions);
    if (failed(edits.keep(changed)))
      return failure();
    outcome = std::move(changed);
    return success();
  }

  ModuleOp source;
  WorkingCopy &copy;
  TritonModel model;
  const Hardware &hardware;
  const ReplanOptions &options;
  Outcome &outcome;
  std::unique_ptr<ModuleAnalysis> analysis;
  /// For each of `copy.buffers`, its place in `outcome.buffers`.
  DenseMap<Operation *, size_t> accounts;
};

} // namespace

bool triton::mayGain(const AllocationOptions &options, Usage usage,
                     int64_t threads) {
  Usage least{0, std::min(usage.columns, kMinColumns)};
  Usage room = Hardware{options, threads}.getRoom(least, usage);
  return room.bytes < usage.bytes || room.columns < usage.columns;
}

static TensorOutcome listTensorBuffers(const WorkingCopy &copy, int64_t limit) {
  TensorOutcome outcome{copy.columns, copy.columns, copy.columns, limit};
  for (Operation *op : copy.tensorBuffers) {
    std::optional<TensorPlace> place = getTensorPlace(op);
    if (!place)
      continue;
    Operation *owner = copy.sources.at(op);
    BufferAccount &account = outcome.buffers.emplace_back(BufferAccount{
        owner, nameContents(owner).str(), describeBuffer(owner), place->columns,
        kColumnAlignment, place->column, place->column});
    account.halfBefore = account.half = place->half;
  }
  return outcome;
}

static LogicalResult measureColumns(ColumnPlanner &planner,
                                    TensorOutcome &outcome) {
  if (failed(planner.analyze()))
    return failure();
  FailureOr<Allocation> smallest = planner.place();
  if (failed(smallest))
    return failure();
  SmallVector<Operation *> peak = planner.getPeak(*smallest);
  for (BufferAccount &account : outcome.buffers)
    account.isLiveAtPeak = llvm::is_contained(peak, account.op);
  outcome.leastColumns = std::min(
      outcome.columns, roundColumns(planner.getEnd(*smallest), outcome.limit));
  return success();
}

/// Measures both memories, and then shrinks those that stand in the way of the
/// objective. `subject` is set to the one that a diagnostic is about.
static void planMemories(ModuleOp module, WorkingCopy &copy,
                         const Hardware &hardware, const ReplanOptions &options,
                         Outcome &outcome, StringRef &subject) {
  constexpr llvm::StringLiteral kTensorMemory = "tensor memory";
  StringRef wholeModule = subject;
  SharedPlanner shared(module, copy, hardware, options, outcome);
  if (failed(shared.measure()))
    outcome.leastBytes = outcome.bytes;
  std::optional<ColumnPlanner> tensor;
  if (!copy.tensorBuffers.empty() && copy.obstacles.empty()) {
    subject = kTensorMemory;
    (void)measureColumns(tensor.emplace(copy, hardware.options),
                         *outcome.tensorMemory);
  }
  int64_t leastColumns =
      tensor ? outcome.tensorMemory->leastColumns : copy.columns;
  Usage room = hardware.getRoom({outcome.leastBytes, leastColumns},
                                {copy.bytes, copy.columns});

  subject = wholeModule;
  if (room.bytes < copy.bytes && failed(shared.shrink(room.bytes)))
    outcome.leastBytes = outcome.bytes;
  if (room.columns == copy.columns)
    return;
  subject = kTensorMemory;
  FailureOr<Allocation> chosen = tensor->place(room.columns);
  if (failed(chosen) ||
      failed(tensor->apply(
          *chosen, roundColumns(tensor->getEnd(*chosen), hardware.columnLimit),
          module, options, outcome)))
    outcome.tensorMemory->leastColumns = copy.columns;
}

FailureOr<Outcome> triton::replan(ModuleOp module,
                                  const ReplanOptions &options) {
  FailureOr<WorkingCopy> copy = WorkingCopy::create(module);
  if (failed(copy))
    return failure();
  Hardware hardware = Hardware::read(module, options.allocation);
  Outcome outcome{copy->bytes, copy->bytes, copy->bytes};
  outcome.limit = hardware.options.getLimit();
  if (copy->columns != 0)
    outcome.tensorMemory = listTensorBuffers(*copy, hardware.columnLimit);
  StringRef subject = "the module";
  auto keepBecause = [&](Location loc, const Twine &why) {
    outcome.reasons.push_back(
        {loc, (subject + " keeps Triton's placement: " + why).str()});
  };
  for (const Reason &obstacle : copy->obstacles)
    keepBecause(obstacle.loc, obstacle.message);
  if (options.allocation.objective == Objective::Occupancy && !outcome.limit)
    keepBecause(module.getLoc(),
                "the limit of its target is unknown; give a capacity");
  if (!copy->hasSizes)
    return outcome;

  // What would be an error in another compiler's IR is only a reason to change
  // nothing here. Other threads may be at work in this context.
  ScopedDiagnosticHandler handler(
      module.getContext(),
      [&, thread = std::this_thread::get_id()](Diagnostic &diagnostic) {
        if (thread != std::this_thread::get_id())
          return failure();
        keepBecause(diagnostic.getLocation(), diagnostic.str());
        return success();
      });
  planMemories(module, *copy, hardware, options, outcome, subject);
  return outcome;
}
