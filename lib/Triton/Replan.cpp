//===- Replan.cpp - Place Triton's buffers anew ---------------------------===//

#include "smem/Triton/Replan.h"

#include "Hardware.h"
#include "Repeats.h"
#include "TritonModel.h"
#include "WorkingCopy.h"

#include "smem/Analysis/Barriers.h"
#include "smem/Dialect/Attributes.h"

#include "llvm/ADT/SetVector.h"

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

/// Why we take a buffer to be live for longer than Triton does.
static StringRef explainDoubt(const BufferUses &uses, unsigned index) {
  if (uses.buffers[index].isExposed)
    return "an unknown op has this one";
  bool isAsync = llvm::any_of(uses.inFlight, [&](NameAtNode flight) {
    return llvm::is_contained(uses.getBuffers(flight.name), index);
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
    analysis = ModuleAnalysis::build(model, *copy.module);
    if (!analysis || failed(checkFrames()))
      return failure();
    FailureOr<Allocation> least = place({std::nullopt, true}, false);
    if (failed(least))
      return failure();
    notePeak(*least);
    if (!copy.obstacles.empty())
      return success();
    noteDisputes(*least);
    outcome.leastBytes = std::min(copy.bytes, getBytes(*least));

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
  auto getFunctions() const {
    SmallVector<const Function *> functions;
    for (ArrayRef<Function *> component :
         analysis->getFunctions().getComponents())
      llvm::append_range(functions, component);
    return functions;
  }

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
      if (getKind(op) == OpKind::Opaque || model.isDoubtful(op))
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
    for (const Function *function : getFunctions()) {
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
    llvm::SetVector<const Function *> functions;
    for (const Function *root : analysis->getFunctions().getRoots())
      if (allocation.at(root).size == getBytes(allocation))
        functions.insert(root);
    for (size_t next = 0; next < functions.size(); ++next) {
      const Function *function = functions[next];
      for (unsigned index : allocation.at(function).peak) {
        const Buffer &buffer = analysis->get(*function).uses.buffers[index];
        if (BufferAccount *account = getAccount(buffer))
          account->isLiveAtPeak = true;
        if (buffer.callee)
          functions.insert(buffer.callee);
      }
    }
  }

  void noteDisputes(const Allocation &allocation) {
    for (const Function *function : getFunctions()) {
      const BufferUses &uses = analysis->get(*function).uses;
      DenseSet<unsigned> noted;
      for (auto [a, b] : allocation.at(function).disputes) {
        if (explainDoubt(uses, a).empty())
          std::swap(a, b);
        StringRef why = explainDoubt(uses, a);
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
    for (const Function *function : getFunctions()) {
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
    for (auto [before, kind] : insertions)
      for (Operation *place : copy.getPlacesBefore(before))
        insert(place, kind);
    if (barrier != BarrierOp::None && !keepsTritonOrdering) {
      // From 3.9, new offsets alone change where Triton puts its fences.
      bool forFences = changed.fencesAdded != 0 || barrier == BarrierOp::Ttg;
      for (auto [place, kind] :
           findRepeats(source, changed.barriersAdded != 0, forFences))
        insert(place, kind);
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
  return Hardware(options, threads).getRoom(0, bytes).has_value();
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

  // What would be an error in another compiler's IR is only doubt here. Other
  // threads may be at work in this context.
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
