//===- BufferUses.cpp - What a function does to buffers -------------------===//

#include "Steps.h"

#include "Limits.h"
#include "smem/Dialect/OpForms.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Spaces.h"

using namespace mlir;
using namespace smem;

using Effect = BufferEffect::Kind;

namespace {

class UseCollector {
public:
  UseCollector(ModuleAnalysis &module, const Function &function)
      : module(module), model(module.getModel()), function(function),
        graph(function.graph) {}

  FailureOr<BufferUses> run() {
    addEntryBuffers();
    for (unsigned node = 0; node < graph.size(); ++node)
      if (failed(addBuffersAndAliases(node)))
        return failure();
    if (failed(uses.aliases.solve(uses.buffers.size())))
      return emitError(function.op->getLoc())
             << "this function has more than the limit of " << kMaxAliases
             << " pairs of a value and a buffer that it may refer to";
    for (unsigned node = 0; node < graph.size(); ++node)
      if (failed(addAccesses(node)))
        return failure();
    return std::move(uses);
  }

private:
  //===--- Buffers and aliases --------------------------------------------===//

  unsigned getBuffer(const Site &site) {
    auto [it, isNew] = bufferOfSite.try_emplace(&site, uses.buffers.size());
    if (isNew) {
      uses.buffers.push_back({&site});
      uses.buffers.back().alignment = site.alignment;
    }
    return it->second;
  }

  void addEntryBuffers() {
    if (!function.incomingCalls.empty()) {
      for (auto [index, value] :
           llvm::enumerate(model.getParameters(function.op))) {
        if (!model.isReference(value.getType()))
          continue;
        uses.aliases.addBuffer(value, uses.buffers.size());
        uses.buffers.emplace_back().parameter = index;
      }
    }
    for (const Site &site : graph.getEntrySites())
      if (site.value)
        uses.aliases.addBuffer(site.value, getBuffer(site));
  }

  LogicalResult reallocate(unsigned buffer, unsigned node) {
    uses.buffers[buffer].reallocations.push_back(node);
    if (!graph[node].inParallel)
      return success();
    return emitError(graph[node].op->getLoc(),
                     "a buffer made in a parallel region has several live "
                     "instances, and one offset cannot serve them all");
  }

  LogicalResult addBuffersAndAliases(unsigned index) {
    const Node &node = graph[index];
    for (const Edge &edge : node.edges)
      for (auto [source, target] : edge.jump.flows)
        if (model.isReference(target.getType()))
          uses.aliases.addFlow(index, source, target, edge.target);
    if (!node.facts)
      return success();

    for (const Site &site : node.facts->sites) {
      unsigned buffer = getBuffer(site);
      if (site.value)
        uses.aliases.addBuffer(site.value, buffer);
      if (site.reallocates && failed(reallocate(buffer, index)))
        return failure();
    }
    if (node.facts->global) {
      const Site *site = module.getGlobalSite(node.facts->global);
      if (!site)
        return failure();
      uses.aliases.addBuffer(node.op->getResult(0), getBuffer(*site));
    }
    for (const BufferEffect &effect : node.facts->effects)
      if (effect.kind == Effect::Alias)
        uses.aliases.addView(effect.value, effect.source);
    if (node.facts->call && failed(addCalleeBuffers(index, *node.facts->call)))
      return failure();
    if (uses.buffers.size() > kMaxBuffers)
      return emitError(function.op->getLoc())
             << "this function has more than the limit of " << kMaxBuffers
             << " buffers";
    return success();
  }

  LogicalResult addCalleeBuffers(unsigned node, const Call &call) {
    Operation *op = graph[node].op;
    const Function &callee = *module.getFunctions().lookup(call.callee);
    const BufferUses &calleeUses = module.get(callee).uses;
    if (calleeUses.arenaAlignment != 0) {
      Site &site = uses.frameSites.emplace_back(getFrameSite(op));
      site.alignment = calleeUses.arenaAlignment;
      unsigned frame = frameOfCall[op] = getBuffer(site);
      uses.buffers[frame].callee = &callee;
      if (failed(reallocate(frame, node)))
        return failure();
    }
    for (const Buffer &theirs : calleeUses.buffers) {
      if (theirs.isLocal)
        continue;
      if (theirs.site && !theirs.reallocations.empty() &&
          failed(reallocate(getBuffer(*theirs.site), node)))
        return failure();
      std::optional<unsigned> ours;
      if (theirs.site) {
        ours = getBuffer(*theirs.site);
        uses.buffers[*ours].isFromCallee = true;
      }
      for (unsigned index : theirs.results) {
        if (index >= op->getNumResults())
          continue;
        if (ours)
          uses.aliases.addFlow(node, *ours, op->getResult(index));
        else
          uses.aliases.addFlow(node, call.arguments[theirs.parameter],
                               op->getResult(index), node);
      }
    }
    return success();
  }

  //===--- Accesses -------------------------------------------------------===//

  template <typename Callback>
  void forEachBuffer(unsigned alias, Callback callback) {
    for (unsigned buffer : uses.getBuffers(alias))
      callback(uses.buffers[buffer]);
  }

  void add(const Access &access) {
    if (!access.reads && !access.writes)
      return;
    uses.accesses.push_back(access);
    forEachBuffer(access.alias, [&](Buffer &buffer) {
      buffer.isRead |= access.reads;
      buffer.isWritten |= access.writes;
    });
  }

  void escape(unsigned alias, unsigned node) {
    uses.escapes.push_back({alias, node});
    forEachBuffer(alias, [](Buffer &buffer) { buffer.escapes = true; });
  }

  void expose(unsigned alias, unsigned node) {
    uses.exposures.push_back({alias, node});
    forEachBuffer(alias, [](Buffer &buffer) { buffer.isExposed = true; });
  }

  void addEffect(unsigned node, unsigned alias, const BufferEffect &effect) {
    Access access{Access::Kind::Plain, node, alias};
    switch (effect.kind) {
    case Effect::Read:
      access.reads = true;
      access.value = effect.value;
      break;
    case Effect::Write:
    case Effect::Overwrite:
      access.writes = true;
      access.value = effect.value;
      break;
    case Effect::Escape:
      access.reads = access.writes = true;
      escape(alias, node);
      break;
    case Effect::Expose:
      expose(alias, node);
      break;
    case Effect::Free:
      uses.frees.push_back({alias, node});
      break;
    case Effect::Allocate:
    case Effect::Alias:
      break;
    }
    add(access);
  }

  /// The memory of a block exists only while its kernel runs.
  LogicalResult checkNotHandedToKernel(Operation *op, unsigned alias) {
    const Site *site = uses.buffers[uses.getBuffers(alias).front()].site;
    if (!site || !isWorkgroupSpace(model.getSpace()) || !model.isLaunch(op))
      return success();
    InFlightDiagnostic error = emitError(site->loc);
    error << "this workgroup buffer is made outside the kernel that uses it; "
             "move it, and its views, into the kernel";
    error.attachNote(op->getLoc()) << "the kernel is launched here";
    return error;
  }

  LogicalResult addAccesses(unsigned index) {
    const Node &node = graph[index];
    if (node.isReturn)
      addReturn(index);
    if (!node.facts)
      return success();
    if (!uses.firstBarrier &&
        (node.facts->sync == Sync::Barrier ||
         (isWait(node.facts->sync) && isBlockBarrierByName(node.op))))
      uses.firstBarrier = node.op;

    for (const Site &site : node.facts->sites)
      if (site.kind == Site::Kind::Scratch)
        add({Access::Kind::Plain, index, getBuffer(site), true, true});
    for (const BufferEffect &effect : node.facts->effects) {
      for (unsigned alias : uses.aliases.lookup(effect.value)) {
        if (failed(checkNotHandedToKernel(node.op, alias)))
          return failure();
        addEffect(index, alias, effect);
      }
    }
    for (const AsyncEvent &event : node.facts->async) {
      bool writes = event.kind == AsyncEvent::Kind::Write;
      if (writes || event.kind == AsyncEvent::Kind::Read)
        for (unsigned alias : uses.aliases.lookup(event.buffer))
          add({Access::Kind::Start, index, alias, !writes, writes,
               event.asyncProxy, event.buffer});
    }
    return node.facts->call ? addCall(index, *node.facts->call) : success();
  }

  void addReturn(unsigned node) {
    for (auto [index, value] : llvm::enumerate(graph[node].op->getOperands())) {
      for (unsigned alias : uses.aliases.lookup(value)) {
        uses.returns.push_back({alias, node});
        forEachBuffer(alias, [index = index](Buffer &buffer) {
          if (!llvm::is_contained(buffer.results, index))
            buffer.results.push_back(index);
        });
      }
    }
  }

  LogicalResult addCall(unsigned node, const Call &call) {
    Operation *op = graph[node].op;
    const BufferUses &calleeUses = module.get(call.callee).uses;
    if (calleeUses.firstBarrier && graph[node].group) {
      InFlightDiagnostic error = emitError(op->getLoc());
      error << "a function with a barrier cannot be called in a concurrent "
               "region; inline it, so that the barrier becomes the group's";
      error.attachNote(calleeUses.firstBarrier->getLoc()) << "the barrier";
      return error;
    }
    if (!uses.firstBarrier)
      uses.firstBarrier = calleeUses.firstBarrier;
    if (auto frame = frameOfCall.find(op); frame != frameOfCall.end())
      add({Access::Kind::Call, node, frame->second, true, true});

    for (auto [index, theirs] : llvm::enumerate(calleeUses.buffers)) {
      if (theirs.isLocal)
        continue;
      SmallVector<unsigned, 1> aliases;
      if (theirs.site)
        aliases.push_back(getBuffer(*theirs.site));
      else
        llvm::append_range(
            aliases, uses.aliases.lookup(call.arguments[theirs.parameter]));
      for (unsigned alias : aliases) {
        add({Access::Kind::Call, node, alias, theirs.isRead, theirs.isWritten,
             false, nullptr, index});
        if (theirs.escapes)
          escape(alias, node);
        if (theirs.escapes && !theirs.leaks)
          uses.frees.push_back({alias, node});
        if (theirs.isExposed)
          expose(alias, node);
      }
    }
    return success();
  }

  ModuleAnalysis &module;
  Model &model;
  const Function &function;
  const FlowGraph &graph;
  BufferUses uses;
  DenseMap<const Site *, unsigned> bufferOfSite;
  DenseMap<Operation *, unsigned> frameOfCall;
};

} // namespace

FailureOr<BufferUses> smem::collectBufferUses(ModuleAnalysis &module,
                                              const Function &function) {
  return UseCollector(module, function).run();
}

std::vector<unsigned> BufferUses::numberParts() const {
  std::vector<unsigned> firsts = {0};
  for (const Buffer &buffer : buffers)
    firsts.push_back(firsts.back() + buffer.getNumParts());
  return firsts;
}

bool BufferUses::mayBeOld(unsigned alias, unsigned buffer) const {
  const Alias &holder = aliases.getAll()[alias];
  ArrayRef<unsigned> reallocations = buffers[buffer].reallocations;
  if (!holder.isPhi() || reallocations.empty())
    return false;
  auto head = holder.carriedTo.find(buffer);
  return reallocations.size() > 1 || (head != holder.carriedTo.end() &&
                                      head->second < reallocations.front());
}
