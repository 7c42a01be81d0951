//===- Replan.cpp - Place Triton's buffers anew ---------------------------===//

#include "smem/Triton/Replan.h"

#include "Hardware.h"
#include "TritonModel.h"
#include "WorkingCopy.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Planner/Barriers.h"
#include "smem/Planner/Planner.h"

#include <thread>

using namespace mlir;
using namespace smem;
using namespace smem::triton;

namespace {

/// Changes to a module, which are undone unless they are kept.
class Edits {
public:
  Edits() = default;
  Edits(const Edits &) = delete;
  Edits &operator=(const Edits &) = delete;
  ~Edits() {
    for (auto [op, attributes] : llvm::reverse(earlier))
      op->setDiscardableAttrs(attributes);
    for (Operation *op : added)
      op->erase();
  }

  void set(Operation *op, StringRef name, Attribute value) {
    earlier.emplace_back(op, op->getDiscardableAttrDictionary());
    op->setDiscardableAttr(name, value);
  }
  void add(Operation *op) { added.push_back(op); }
  void keep() {
    earlier.clear();
    added.clear();
  }

private:
  SmallVector<std::pair<Operation *, DictionaryAttr>> earlier;
  SmallVector<Operation *> added;
};

} // namespace

static Operation *createSync(Operation *before, Sync kind, BarrierOp barrier) {
  OpBuilder builder(before);
  auto create = [&](StringRef name, ArrayRef<NamedAttribute> properties) {
    Operation *op =
        createOp(builder, before->getLoc(), name, {}, {}, properties);
    op->setDiscardableAttr(kInsertedAttr, builder.getUnitAttr());
    return op;
  };
  if (kind == Sync::ProxyFence)
    return create("ttng.fence_async_shared",
                  {{"bCluster", builder.getBoolAttr(false)}});
  if (barrier == BarrierOp::Gpu)
    return create("gpu.barrier", {});
  return create("ttg.barrier",
                {{"addrSpace", builder.getI32IntegerAttr(kLocalAddressSpace)}});
}

/// What must follow the waits of `module`, which is Triton's own IR, once its
/// barriers or its fences are disturbed. In the order of insertion.
///
/// Triton's passes for barriers and fences note an asynchronous access where it
/// starts, and forget all that they have noted at any barrier or fence:
///
///     wgmma b; BARRIER; wait; store b     gets no barrier before the store.
///
/// That BARRIER may be ours, or one of Triton's that ours has displaced. So if
/// those passes are yet to run, every wait is followed by what we add anywhere.
static std::vector<Insertion> findWaitSyncs(Operation *module, bool forBarriers,
                                            bool forFences) {
  bool hasUnknownAccess = false;
  bool hasCopy = false;
  bool hasAsyncProxy = false;
  module->walk([&](Operation *op) {
    OpKind kind = getKind(op);
    hasUnknownAccess |= kind == OpKind::Unknown &&
                        llvm::any_of(op->getOperandTypes(), isMemDesc);
    hasCopy |= kind == OpKind::Copy;
    hasAsyncProxy |=
        llvm::is_contained({OpKind::Wgmma, OpKind::TmaLoad, OpKind::TmaStore,
                            OpKind::Tcgen05Mma, OpKind::Tcgen05Copy},
                           kind);
  });

  std::vector<Insertion> syncs;
  module->walk([&](Operation *op) {
    Operation *next = op->getBlock() ? op->getNextNode() : nullptr;
    if (!next || op == module || op->getParentOp() == module)
      return;
    OpKind kind = getKind(op);
    bool isUnknownWait = kind == OpKind::Unknown && hasUnknownAccess;
    // A wait for an mbarrier needs none: it tells each thread about all of the
    // access, and not just about that thread's part.
    bool needsBarrier =
        isUnknownWait ||
        llvm::is_contained(
            {OpKind::CopyWait, OpKind::WgmmaWait, OpKind::TmaStoreWait}, kind);
    if (forBarriers && needsBarrier && !isSharedBarrier(next))
      syncs.push_back({next, Sync::Barrier});
    // Only a copy is asynchronous and yet of the generic proxy.
    if (forFences && hasCopy && hasAsyncProxy &&
        (kind == OpKind::CopyWait || kind == OpKind::MbarrierWait))
      syncs.push_back({next, Sync::ProxyFence});
  });
  return syncs;
}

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

class Replanner {
public:
  Replanner(ModuleOp source, WorkingCopy &copy, const ReplanOptions &options,
            Outcome &outcome)
      : source(source), copy(copy), model(*copy.module),
        hardware(Hardware::read(source, options.allocation)),
        barrier(options.barrier),
        keepsTritonOrdering(options.keepsTritonOrdering), outcome(outcome) {}

  /// Fails, with the source as it was, where no plan can be proven.
  LogicalResult run() {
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

    std::optional<int64_t> room =
        hardware.getRoom(outcome.leastBytes, copy.bytes);
    if (!room)
      return success();
    // Callees stay as they are if the kernel can afford that.
    FailureOr<Allocation> chosen = place({room}, /*sparesCallees=*/true);
    if (succeeded(chosen) && getBytes(*chosen) > *room)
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
    Builder builder(source);
    auto set = [&](Operation *op, StringRef name, int64_t value) {
      edits.set(op, name, builder.getI32IntegerAttr(static_cast<int>(value)));
    };
    set(source, kSharedAttr, getBytes(allocation));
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
        set(account.op, kAllocationOffset, account.offset);
        if (buffer.callee)
          set(account.op, kAllocationSize, account.size);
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
    if (barrier != BarrierOp::None &&
        failed(findInsertions(*analysis, getExtents, {}, insertions)))
      return failure();

    Edits edits;
    Outcome changed = outcome;
    changed.bytes = getBytes(allocation);
    if (changed.bytes >= copy.bytes)
      return success();
    recordOffsets(allocation, edits, changed.buffers);
    auto insert = [&](Operation *place, Sync kind) {
      edits.add(createSync(place, kind, barrier));
      ++(kind == Sync::Barrier ? changed.barriersAdded : changed.fencesAdded);
    };
    for (const Insertion &insertion : insertions)
      for (Operation *place : copy.getPlacesBefore(insertion.before))
        insert(place, insertion.kind);
    if (barrier != BarrierOp::None && !keepsTritonOrdering) {
      // From 3.9, new offsets alone change where Triton puts its fences.
      bool forFences = changed.fencesAdded != 0 || barrier == BarrierOp::Ttg;
      for (const Insertion &insertion :
           findWaitSyncs(source, changed.barriersAdded != 0, forFences))
        insert(insertion.before, insertion.kind);
    }
    if (barrier != BarrierOp::None && failed(verifyPlan(source)))
      return failure();
    edits.keep();
    outcome = std::move(changed);
    return success();
  }

  ModuleOp source;
  WorkingCopy &copy;
  TritonModel model;
  Hardware hardware;
  BarrierOp barrier;
  bool keepsTritonOrdering;
  Outcome &outcome;
  std::unique_ptr<ModuleAnalysis> analysis;
  /// For each of `copy.buffers`, its place in `outcome.buffers`.
  DenseMap<Operation *, size_t> accounts;
};

} // namespace

bool triton::mayGain(const AllocationOptions &options, int64_t bytes,
                     int64_t threads) {
  return Hardware{options, threads}.getRoom(0, bytes).has_value();
}

FailureOr<Outcome> triton::replan(ModuleOp module,
                                  const ReplanOptions &options) {
  FailureOr<WorkingCopy> copy = WorkingCopy::create(module);
  if (failed(copy))
    return failure();
  Outcome outcome{copy->bytes, copy->bytes, copy->bytes};
  outcome.limit = Hardware::read(module, options.allocation).options.getLimit();
  auto keepBecause = [&](Location loc, const Twine &why) {
    outcome.reasons.push_back(
        {loc, ("the module keeps Triton's placement: " + why).str()});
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
  if (failed(Replanner(module, *copy, options, outcome).run()))
    outcome.leastBytes = outcome.bytes;
  return outcome;
}
