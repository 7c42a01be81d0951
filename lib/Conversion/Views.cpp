//===- Views.cpp - Buffers as views of an arena ---------------------------===//

#include "Rewrites.h"

#include "smem/Analysis/RecordedPlan.h"
#include "smem/Dialect/Assert.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Attributions.h"
#include "smem/Models/Scratch.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace smem;

using Effect = BufferEffect::Kind;

static bool isIsolatedFrom(Operation *function, Operation *op) {
  Operation *isolated = op->getParentWithTrait<OpTrait::IsIsolatedFromAbove>();
  return isolated && function->isProperAncestor(isolated);
}

static bool isInPlannedSpace(const FunctionAnalysis &analysis, Value value) {
  return canonicalizeSpace(value.getContext(), getSpaceOf(value.getType())) ==
         analysis.model.getSpace();
}

static bool isPlanned(const FunctionAnalysis &analysis, Value value) {
  const BufferUses &uses = analysis.uses;
  return llvm::any_of(uses.aliases.lookup(value), [&](unsigned alias) {
    return isInPlannedSpace(analysis, value) ||
           llvm::any_of(uses.getBuffers(alias), [&](unsigned index) {
             return uses.buffers[index].site ||
                    uses.buffers[index].isPassedPlanned;
           });
  });
}

static bool freesPlanned(const FunctionAnalysis &analysis,
                         const OpFacts &facts) {
  return llvm::any_of(facts.effects, [&](const BufferEffect &effect) {
    return effect.kind == Effect::Free && isPlanned(analysis, effect.value);
  });
}

static bool allocates(const OpFacts &facts) {
  return llvm::any_of(facts.sites, [](const Site &site) { return site.value; });
}

/// Whether nothing is lost if the op goes, once its buffers are replaced.
static bool onlyManagesMemory(Operation *op, const OpFacts &facts) {
  return facts.async.empty() && op->getNumRegions() == 0 &&
         op->getNumResults() == facts.sites.size() &&
         llvm::all_of(facts.sites,
                      [](const Site &site) { return site.value; }) &&
         llvm::all_of(facts.effects, [](const BufferEffect &effect) {
           return effect.kind == Effect::Allocate ||
                  effect.kind == Effect::Free;
         });
}

LogicalResult smem::checkReplaceable(const FunctionAnalysis &analysis) {
  const Function &function = analysis.function;
  auto callable = dyn_cast<FunctionOpInterface>(function.op);
  if (!function.isRoot && function.usesSpace &&
      !isa<FunctionType>(callable.getFunctionType()))
    return emitError(function.op->getLoc(), "this kind of function cannot take "
                                            "its frame as a memref argument");
  bool hasGlobalArena =
      function.isRoot && isWorkgroupSpace(analysis.model.getSpace());
  for (const Node &node : analysis.graph) {
    if (!node.facts)
      continue;
    const OpFacts &facts = *node.facts;
    if (llvm::any_of(facts.sites,
                     [](const Site &site) { return !site.value; }) &&
        !canAttachScratch(node.op))
      return node.op->emitOpError("has scratch from a callback, but there is "
                                  "no callback to attach it");
    // It declares no effects, and would free the arena.
    if (isa<bufferization::DeallocOp>(node.op) &&
        llvm::any_of(node.op->getOperands(),
                     [&](Value value) { return isPlanned(analysis, value); }))
      return node.op->emitOpError(
          "may free a planned buffer; run "
          "bufferization-lower-deallocations before planning");
    if ((allocates(facts) || freesPlanned(analysis, facts)) &&
        !onlyManagesMemory(node.op, facts))
      return node.op->emitOpError(
          "does more than allocate or free a buffer, so "
          "a view cannot replace it");
    if ((!facts.sites.empty() || facts.global || facts.call) &&
        !hasGlobalArena && function.usesSpace &&
        isIsolatedFrom(function.op, node.op))
      return node.op->emitOpError(
          "is in an isolated region, which the frame of "
          "its function cannot enter");
  }
  return success();
}

namespace {

class BufferReplacer {
public:
  BufferReplacer(const ModuleAnalysis &module, const Function &function,
                 ArrayRef<Extent> extents, const Partitions &partitions,
                 Arenas &arenas)
      : module(module), analysis(module.get(function)), function(function.op),
        buffers(analysis.uses.buffers), extents(extents),
        partitions(partitions), own(partitions.at(&function)), arenas(arenas),
        builder(function.op->getContext()) {
    for (auto [index, buffer] : llvm::enumerate(buffers)) {
      if (!buffer.site)
        continue;
      bufferOfSite[buffer.site] = index;
      if (buffer.callee || buffer.site->kind == Site::Kind::Global)
        bufferOfOp[buffer.site->op] = index;
    }
  }

  SmallVector<BlockArgument> run() {
    // Which values are planned is only known until the first is replaced.
    for (const Node &node : analysis.graph)
      if (node.facts &&
          (freesPlanned(analysis, *node.facts) || isDeadKeepAlive(node.op)))
        dead.insert(node.op);
    addBases();
    replaceEntrySites();
    for (const Node &node : analysis.graph)
      if (node.facts && !dead.contains(node.op))
        replace(node.op, *node.facts);
    for (Operation *op : dead)
      op->erase();
    // An op may erase itself and its regions, so these come last, inner first.
    for (const auto &[op, bytes] : llvm::reverse(scratchOfOps)) {
      builder.setInsertionPoint(op);
      attachScratch(builder, op, bytes);
    }
    return added;
  }

private:
  /// One that names an allocation in another space waits for that space's plan.
  bool isDeadKeepAlive(Operation *op) const {
    return isa<KeepAliveOp>(op) &&
           llvm::all_of(op->getOperands(), [&](Value value) {
             Operation *source = stripViews(value).getDefiningOp();
             return !source || isPlanned(analysis, value) ||
                    !hasEffect<MemoryEffects::Allocate>(source);
           });
  }

  Value addParameter(int64_t size) {
    auto callable = cast<FunctionOpInterface>(function);
    unsigned position = callable.getNumArguments();
    LogicalResult inserted =
        callable.insertArgument(position, getBytesType(size, arenas.getSpace()),
                                nullptr, function->getLoc());
    SMEM_ASSERT(succeeded(inserted), "checkReplaceable has accepted the type");
    return added.emplace_back(callable.getArgument(position));
  }

  void addBases() {
    if (analysis.function.isRoot)
      bases = arenas.create(analysis, own.parts);
    else
      for (const Part &part : own.parts)
        bases.push_back(addParameter(part.size()));
    for (auto [index, buffer] : llvm::enumerate(buffers))
      if (buffer.site && !buffer.isLocal)
        externals[index] = addParameter(buffer.site->size);
  }

  /// A view at the insertion point.
  Value getView(Value memory, int64_t begin, Location loc, MemRefType type,
                ValueRange sizes = {}) {
    auto place = builder.getInsertionPoint();
    if (isIsolatedFrom(function, &*place))
      memory = builder.clone(*memory.getDefiningOp())->getResult(0);
    Value offset = arith::ConstantIndexOp::create(builder, loc, begin);
    return createView(builder, loc, type, memory, offset, sizes);
  }

  Value getView(Extent extent, Location loc, MemRefType type,
                ValueRange sizes = {}) {
    auto [part, begin] = own.locate(extent);
    return getView(bases[part], begin, loc, type, sizes);
  }

  Value getView(unsigned index, Location loc, MemRefType type,
                ValueRange sizes = {}) {
    return buffers[index].isLocal
               ? getView(extents[index], loc, type, sizes)
               : getView(externals.at(index), 0, loc, type, sizes);
  }

  Value getBytes(unsigned index, Location loc) {
    return getView(index, loc,
                   getBytesType(buffers[index].site->size, arenas.getSpace()));
  }

  void replace(Value value, unsigned index, ValueRange sizes = {}) {
    Location loc = value.getLoc();
    if (auto type = dyn_cast<MemRefType>(value.getType()))
      return value.replaceAllUsesWith(getView(
          index, loc, type, sizes.take_front(type.getNumDynamicDims())));
    value.replaceAllUsesWith(
        cast<BufferTypeInterface>(value.getType())
            .materializeBuffer(builder, loc, getBytes(index, loc)));
  }

  void replaceEntrySites() {
    ArrayRef<Site> sites = analysis.graph.getEntrySites();
    if (sites.empty())
      return;
    builder.setInsertionPointToStart(&function->getRegion(0).front());
    if (!bases.empty())
      builder.setInsertionPointAfterValue(bases.back());
    for (const Site &site : sites) {
      if (site.op != function) {
        // The host made this buffer for the launch, and may free it.
        for (Operation *user :
             llvm::make_early_inc_range(site.value.getUsers()))
          if (!function->isAncestor(user))
            user->erase();
        dead.insert(site.op);
      }
      replace(site.value, bufferOfSite.at(&site));
    }
    for (const Site &site : llvm::reverse(sites))
      if (site.kind == Site::Kind::Attribution)
        eraseAttribution(cast<BlockArgument>(site.value));
    function->removeAttr(kOffsetsAttr);
    function->removeAttr(kSizesAttr);
  }

  void passBuffers(CallOpInterface call, const Function &callee) {
    SmallVector<Value> arguments;
    if (auto frame = bufferOfOp.find(call);
        frame != bufferOfOp.end() && !callee.isRoot) {
      int64_t begin = extents[frame->second].begin;
      for (const Part &part : partitions.at(&callee).parts)
        arguments.push_back(
            getView(Extent{begin + part.begin, begin + part.end}, call.getLoc(),
                    getBytesType(part.size(), arenas.getSpace())));
    }
    for (const Buffer &theirs : module.get(callee).uses.buffers)
      if (theirs.site && !theirs.isLocal)
        arguments.push_back(
            getBytes(bufferOfSite.at(theirs.site), call.getLoc()));
    call.getArgOperandsMutable().append(arguments);
    if (ArrayAttr known = call.getArgAttrsAttr()) {
      SmallVector<Attribute> attributes(known.getValue());
      attributes.append(arguments.size(), builder.getDictionaryAttr({}));
      call.setArgAttrsAttr(builder.getArrayAttr(attributes));
    }
  }

  void replace(Operation *op, const OpFacts &facts) {
    if (facts.sites.empty() && !facts.global && !facts.call)
      return;
    builder.setInsertionPoint(op);
    for (StringRef name : {kOffsetAttr, kSizeAttr, kOffsetsAttr, kSizesAttr})
      op->removeDiscardableAttr(name);
    if (facts.call)
      passBuffers(cast<CallOpInterface>(op),
                  *module.getFunctions().lookup(facts.call->callee));
    if (facts.global)
      replace(op->getResult(0), bufferOfOp.at(facts.global));
    if (facts.global || allocates(facts))
      dead.insert(op);

    SmallVector<Value> scratch;
    for (const Site &site : facts.sites) {
      if (site.value)
        replace(site.value, bufferOfSite.at(&site), op->getOperands());
      else
        scratch.push_back(getBytes(bufferOfSite.at(&site), site.loc));
    }
    if (!scratch.empty())
      scratchOfOps.emplace_back(op, std::move(scratch));
  }

  const ModuleAnalysis &module;
  const FunctionAnalysis &analysis;
  Operation *function;
  ArrayRef<Buffer> buffers;
  ArrayRef<Extent> extents;
  const Partitions &partitions;
  const Partition &own;
  Arenas &arenas;
  OpBuilder builder;
  DenseMap<const Site *, unsigned> bufferOfSite;
  /// For globals, and for the frames of calls.
  DenseMap<Operation *, unsigned> bufferOfOp;
  /// For each part of the arena or the frame.
  SmallVector<Value> bases;
  SmallVector<BlockArgument> added;
  DenseMap<unsigned, Value> externals;
  llvm::SetVector<Operation *> dead;
  SmallVector<std::pair<Operation *, SmallVector<Value>>, 0> scratchOfOps;
};

} // namespace

SmallVector<BlockArgument> smem::replaceBuffers(const ModuleAnalysis &module,
                                                const Function &function,
                                                ArrayRef<Extent> extents,
                                                const Partitions &partitions,
                                                Arenas &arenas) {
  return BufferReplacer(module, function, extents, partitions, arenas).run();
}
