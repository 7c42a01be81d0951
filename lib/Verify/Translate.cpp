//===- Translate.cpp - From ops to steps ----------------------------------===//

#include "Aliases.h"

#include "smem/Dialect/Assert.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Spaces.h"

#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

using Effect = BufferEffect::Kind;

namespace {

class Translator {
public:
  Translator(Context &context, const TranslationOptions &options,
             Program &program)
      : context(context), module(context.module), model(module.model),
        options(options), program(program), function(program.function),
        resolver(context, program) {}

  void run();

private:
  Step &add(Step::Kind kind, unsigned access = 0) {
    return steps->emplace_back(Step{kind, access});
  }
  unsigned addAccess(Access access) {
    program.accesses.push_back(access);
    return program.accesses.size() - 1;
  }
  unsigned getQueue(StringRef queue) const {
    const auto *found = module.queues.find(queue);
    SMEM_ASSERT(found != module.queues.end(), "the module lists every queue");
    return kFirstQueue + (found - module.queues.begin());
  }

  void addNode(const Function::Node &node, bool isEntry);
  void addEdge(const Function::Node &source, const Function::Edge &edge);
  void addBinds(const Function::Node &target, const Jump &jump);
  void addOp(Operation *op);
  void addResults(Operation *op);
  void addPendingProbes();

  SmallVector<unsigned> collectAccesses(Operation *op);
  void addAccesses(Operation *op);
  void addLifetimes(Operation *op);
  void addEvent(Operation *op, const AsyncEvent &event);
  void addUse(unsigned access);
  void addOrderingStep(Step::Kind kind, unsigned access);
  void addSync(Sync sync);

  void addCall(Operation *op, const Function &callee);
  void addCalleeSync(const Summary &summary);
  void addCallResults(Operation *op, const Summary &summary,
                      function_ref<Alias(Port)> getAlias);

  Context &context;
  const Module &module;
  Model &model;
  const TranslationOptions &options;
  Program &program;
  const Function &function;
  AliasResolver resolver;
  /// Where steps go, and what lies around them.
  std::vector<Step> *steps = nullptr;
  Function::BlockInfo around;
};

} // namespace

//===--- Accesses ---------------------------------------------------------===//

/// One thread needs no order with itself, unless it runs a region in parallel.
void Translator::addOrderingStep(Step::Kind kind, unsigned access) {
  bool isFenced = kind == Step::NeedFence || kind == Step::MarkUnfenced;
  if (isFenced ? module.usesAsyncProxy
               : model.hasThreads(function.op) ||
                     (around.isParallel && !isPrivateSpace(model.getSpace())))
    add(kind, access);
}

void Translator::addUse(unsigned access) {
  add(Step::Use, access);
  addOrderingStep(Step::NeedBarrier, access);
  if (program.accesses[access].byProxy)
    addOrderingStep(Step::NeedFence, access);
}

/// A barrier in nested groups orders nothing that is followed here.
void Translator::addSync(Sync sync) {
  if (sync == Sync::Barrier && around.groupDepth < 2)
    add(around.group ? Step::GroupBarrier : Step::Barrier);
  else if (sync == Sync::ProxyFence && !program.nodes.back().divergentRegion)
    add(Step::Fence);
}

/// The accesses that are over when `op` ends, one for each operand.
SmallVector<unsigned> Translator::collectAccesses(Operation *op) {
  llvm::SmallMapVector<Value, Access, 2> byOperand;
  for (const BufferEffect &effect : function.getEffects(op).effects) {
    if (!llvm::is_contained({Effect::Read, Effect::Write, Effect::Overwrite},
                            effect.kind))
      continue;
    Access &access = byOperand[effect.value];
    (effect.kind == Effect::Read ? access.reads : access.writes) = true;
    access.overwritesOperand |= effect.kind == Effect::Overwrite;
    access.operand = effect.value;
  }
  // Neither a launch nor a function that is not checked has a summary.
  auto assumeAccess = [&](Value value) {
    if (model.isReference(value.getType()))
      byOperand[value].reads = byOperand[value].writes = true;
  };
  if (model.isFunction(op) && !op->hasTrait<OpTrait::IsIsolatedFromAbove>())
    visitUsedValuesDefinedAbove(
        op->getRegions(), [&](OpOperand *use) { assumeAccess(use->get()); });
  if (std::optional<Call> call = model.getCall(op))
    llvm::for_each(call->arguments, assumeAccess);

  SmallVector<unsigned> accesses;
  for (auto &[value, access] : byOperand) {
    access.op = op;
    access.alias = resolver.resolve(value);
    access.isAsync = function.busyOps.contains(op);
    if (access.alias)
      accesses.push_back(addAccess(access));
  }
  for (const Site &site : function.getSites(op))
    if (site.kind == Site::Kind::Scratch)
      accesses.push_back(
          addAccess({op, nullptr, resolver.getOwn(site), false, true}));
  return accesses;
}

void Translator::addAccesses(Operation *op) {
  SmallVector<unsigned> accesses = collectAccesses(op);
  for (unsigned access : accesses)
    addUse(access);
  addSync(function.getEffects(op).sync);
  for (unsigned access : accesses) {
    if (function.busyOps.contains(op)) {
      Step &start = add(Step::Start, access);
      start.queue = kAroundRegions;
      start.key = {resolver.getKey(op)};
    } else {
      addOrderingStep(Step::MarkUnsynced, access);
      addOrderingStep(Step::MarkUnfenced, access);
    }
  }
}

void Translator::addLifetimes(Operation *op) {
  for (const BufferEffect &effect : function.getEffects(op).effects) {
    if (!llvm::is_contained({Effect::Escape, Effect::Expose, Effect::Free},
                            effect.kind))
      continue;
    Alias alias = resolver.resolve(effect.value);
    if (!alias)
      continue;
    unsigned access =
        addAccess({op, nullptr, alias, effect.kind == Effect::Escape, true});
    if (effect.kind == Effect::Escape) {
      addUse(access);
      add(Step::Start, access).queue = kEscaped;
    } else if (effect.kind == Effect::Free) {
      add(Step::Free, access);
    } else {
      program.exposures.push_back(access);
    }
  }
}

void Translator::addEvent(Operation *op, const AsyncEvent &event) {
  Step step{Step::Start, 0, getQueue(event.queue), kOpenGroup};
  for (Value part : event.key)
    step.key.push_back(resolver.getKey(part));
  if (event.kind == AsyncEvent::Kind::Commit) {
    step.kind = Step::Commit;
  } else if (event.kind == AsyncEvent::Kind::WaitKey) {
    step.kind = Step::WaitKey;
  } else if (event.kind == AsyncEvent::Kind::WaitGroups) {
    step.kind = Step::WaitGroups;
    step.count = event.pending;
  } else {
    Alias alias = resolver.resolve(event.buffer);
    if (!alias)
      return;
    bool writes = event.kind == AsyncEvent::Kind::Write;
    step.access = addAccess({op, nullptr, alias, !writes, writes,
                             event.asyncProxy, event.buffer, false, true});
    addUse(step.access);
    for (auto [condition, holds] : resolver.getConditions(op))
      step.conditions.emplace_back(resolver.getKey(condition), holds);
    if (event.predicate)
      step.conditions.emplace_back(resolver.getKey(event.predicate), true);
  }
  steps->push_back(std::move(step));
}

//===--- Calls ------------------------------------------------------------===//

void Translator::addCalleeSync(const Summary &summary) {
  auto drain = [&](bool isLate) {
    for (const auto &[queue, pending] : module.queues) {
      for (int64_t groups : {kOpenGroup, int64_t(0)}) {
        std::pair key(getQueue(queue), groups);
        if (pending >= 0 && !summary.stillInFlight.count(key) &&
            (summary.endedLate.count(key) != 0) == isLate)
          steps->push_back({Step::Drain, 0, key.first, groups});
      }
    }
  };
  if (!summary.maySkipFence)
    addSync(Sync::ProxyFence);
  drain(/*isLate=*/false);
  if (!summary.maySkipBarrier)
    addSync(Sync::Barrier);
  drain(/*isLate=*/true);
}

void Translator::addCallResults(Operation *op, const Summary &summary,
                                function_ref<Alias(Port)> getAlias) {
  Step step{Step::Bind, addAccess({op})};
  for (Value result : op->getResults())
    if (Alias target = resolver.getPhi(result))
      step.binds.emplace_back(0, target);
  DenseSet<Alias> isBound;
  for (auto [index, port] : summary.results) {
    Value result = index < op->getNumResults() ? op->getResult(index) : nullptr;
    Alias target = resolver.getPhi(result), source = getAlias(port);
    if (!target)
      continue;
    if (port.kind == Port::Parameter)
      resolver.addFlow(model.getCall(op)->arguments[port.index], result);
    else
      resolver.addFlow(source, target);
    step.binds.emplace_back(source, target);
    program.aliases[target].isMultiValued |= !isBound.insert(target).second;
    program.aliases[target].isWhole &= !summary.partialResults.count(index);
    program.aliases[target].isUncertain |=
        summary.uncertainResults.count(index) != 0;
  }
  steps->push_back(std::move(step));
}

void Translator::addCall(Operation *op, const Function &callee) {
  const Summary &summary = context.summaries[&callee];
  Site site = getFrameSite(op);
  if (auto size = callee.op->getAttrOfType<IntegerAttr>(kArenaSizeAttr))
    site.size = size.getInt();
  Alias frame = site.size ? resolver.getOwn(site) : 0;
  auto getAlias = [&](Port port) {
    if (port.kind == Port::Parameter)
      return resolver.resolve(model.getCall(op)->arguments[port.index]);
    return port.kind == Port::Frame ? frame : resolver.getShared(port.index);
  };
  auto addEntry = [&](const Summary::Entry &entry, Operation *origin) {
    if (Alias alias = getAlias(entry.port))
      steps->push_back({entry.kind,
                        addAccess({op, origin, alias, entry.reads, entry.writes,
                                   entry.byProxy}),
                        entry.queue, entry.count});
  };

  addEntry({Step::Reallocate}, nullptr);
  auto middle = summary.entries.lower_bound({Step::Barrier});
  for (auto [entry, origin] : llvm::make_range(summary.entries.begin(), middle))
    addEntry(entry, origin);
  addCalleeSync(summary);
  for (auto [entry, origin] : llvm::make_range(middle, summary.entries.end()))
    addEntry(entry, origin);
  addCallResults(op, summary, getAlias);

  for (auto [need, user] : summary.alignments)
    program.alignments.push_back(
        {getAlias(need.first), user, {nullptr, need.second}});
  for (auto [port, origin] : summary.exposures)
    program.exposures.push_back(addAccess({op, origin, getAlias(port)}));
}

//===--- Ops and edges ----------------------------------------------------===//

/// Binds the results that may refer to the buffers of several operands.
void Translator::addResults(Operation *op) {
  for (OpResult result : op->getResults()) {
    Alias target = resolver.getPhi(result);
    if (!target)
      continue;
    bool isSelect = isa<SelectLikeOpInterface>(op);
    bool isChoice =
        isSelect && !options.isCoarse &&
        context.divergence.isUniformIn(
            function, cast<SelectLikeOpInterface>(op).getCondition()) &&
        !program.nodes.back().divergentRegion;
    Step &step = add(isChoice ? Step::Choose : Step::Bind, addAccess({op}));
    step.binds.emplace_back(0, target);
    for (Value source : resolver.getSources(result))
      step.binds.emplace_back(resolver.addFlow(source, result), target);
    if (isChoice) {
      step.binds.erase(step.binds.begin());
      resolver.addChoice(step.binds);
    }
    program.aliases[target].isMultiValued |= !isChoice;
    program.aliases[target].isUncertain |= !isSelect;
    program.aliases[target].isWhole &= isSelect;
  }
}

void Translator::addOp(Operation *op) {
  const OpEffects &effects = function.getEffects(op);
  // The events of an op may refer to its own results.
  for (Value result : op->getResults())
    if (Alias key = resolver.findKey(result))
      add(Step::Bind).binds.emplace_back(0, key);
  for (auto [start, queue] : options.ends.lookup(op))
    add(Step::Ended, addAccess({start})).queue = getQueue(queue);
  for (auto [input, output] : options.stagings.lookup(op)) {
    add(Step::NeedEnded, addAccess({op, nullptr, program.buffers[input].own}));
    program.buffers[input].staged.push_back(output);
    program.buffers[output].staged.push_back(input);
  }
  for (Value value : options.overwrites.lookup(op))
    add(Step::Overwrite, addAccess({op, nullptr, resolver.resolve(value)}));
  for (auto [value, part] : options.partOverwrites.lookup(op)) {
    Access access{op, nullptr, resolver.resolve(value)};
    access.part = part;
    add(Step::Overwrite, addAccess(access));
  }
  for (const Site &site : function.getSites(op))
    if (site.reallocates)
      add(Step::Reallocate, addAccess({op, nullptr, resolver.getOwn(site)}));
  for (const Alignment &alignment : effects.alignments)
    program.alignments.push_back(
        {resolver.resolve(alignment.value), op, alignment});

  if (const Function *callee = module.getCallee(op)) {
    addCall(op, *callee);
  } else {
    addAccesses(op);
    addLifetimes(op);
    for (const AsyncEvent &event : effects.async)
      addEvent(op, event);
    for (auto [start, queue] : options.possibleEnds.lookup(op))
      add(Step::MayEnd, addAccess({start})).queue = getQueue(queue);
    if (op->getNumRegions() == 0)
      addResults(op);
  }

  if (!model.isReturn(op))
    return;
  program.nodes.back().exit = op;
  SmallVector<Alias, 0> returned;
  for (auto [index, value] : llvm::enumerate(op->getOperands()))
    if (model.isReference(value.getType()))
      program.results.push_back(
          {{static_cast<unsigned>(index), value, op},
           returned.emplace_back(resolver.resolve(value))});
  if (!returned.empty())
    add(Step::Return, addAccess({op})).key = std::move(returned);
}

void Translator::addNode(const Function::Node &node, bool isEntry) {
  Operation *joinOp = node.resumes ? node.resumes : node.block->getParentOp();
  for (Value target : AliasResolver::getTargets(node)) {
    Alias alias = isEntry ? 0 : resolver.getPhi(target);
    if (!alias ||
        (!options.isCoarse && !context.divergence.isSyncDependent(target)))
      continue;
    program.aliases[alias].isMultiValued = true;
    program.aliases[alias].isUniform = false;
    add(Step::DivergentJoin, addAccess({joinOp, nullptr, alias}));
  }
  if (function.busyOps.contains(node.resumes) &&
      (function.effects.contains(node.resumes) ||
       function.sites.contains(node.resumes))) {
    Step &wait = add(Step::WaitKey);
    wait.queue = kAroundRegions;
    wait.key = {resolver.getKey(node.resumes)};
  }
  for (Operation *op : node.ops)
    addOp(op);
}

void Translator::addBinds(const Function::Node &target, const Jump &jump) {
  Operation *joinOp =
      target.resumes ? target.resumes : target.block->getParentOp();
  Step step{Step::Bind, addAccess({joinOp})};
  for (Value value : AliasResolver::getTargets(target))
    for (Alias alias : {resolver.getPhi(value), resolver.findKey(value)})
      if (alias)
        step.binds.emplace_back(0, alias);
  DenseMap<Value, unsigned> sources;
  for (Value value : llvm::make_second_range(jump.flows))
    ++sources[value];
  for (auto [source, value] : jump.flows) {
    bool isSure = sources.lookup(value) == 1;
    if (Alias phi = resolver.getPhi(value)) {
      step.binds.emplace_back(resolver.addFlow(source, value, isSure), phi);
      program.aliases[phi].isMultiValued |= !isSure;
    }
    if (Alias key = resolver.findKey(value); key && isSure && !options.isCoarse)
      step.binds.emplace_back(resolver.getKey(source), key);
  }
  // What comes out of an unknown op need not be what went in.
  if (!model.isFunction(joinOp) &&
      llvm::is_contained({RegionFlow::Opaque, RegionFlow::Parallel},
                         model.getRegionFlow(joinOp))) {
    llvm::erase_if(step.binds, [&](std::pair<Alias, Alias> bind) {
      return bind.first && program.aliases[bind.second].kind == AliasInfo::Key;
    });
    for (Alias alias : llvm::make_second_range(step.binds))
      program.aliases[alias].isUncertain = true;
  }
  steps->push_back(std::move(step));
}

void Translator::addEdge(const Function::Node &source,
                         const Function::Edge &edge) {
  const Function::Node &target = function.nodes[edge.target];
  Program::Node &node = program.nodes.emplace_back();
  steps = &node.steps;
  node.successors = {edge.target};
  node.divergentRegion = context.divergence.getRegion(target.block);
  node.entersDivergentRegion =
      node.divergentRegion &&
      node.divergentRegion != context.divergence.getRegion(source.block);
  node.group = function.blocks.lookup(target.block).group;
  if (node.group != around.group)
    add(node.group ? Step::EnterGroup : Step::LeaveGroup);
  if (Alias condition = resolver.findKey(edge.jump.condition))
    add(Step::Assume).conditions = {{condition, edge.jump.conditionHolds}};
  addBinds(target, edge.jump);
}

void Translator::addPendingProbes() {
  for (const auto &[queue, pending] : module.queues)
    if (function.isCalled && pending >= 0)
      for (int64_t groups : {kOpenGroup, int64_t(0)})
        program.pendingProbes.push_back(
            {addAccess({function.op}), getQueue(queue), groups});
}

void Translator::run() {
  addPendingProbes();
  std::vector<unsigned> position(function.nodes.size());
  for (unsigned index : function.order) {
    const Function::Node &source = function.nodes[index];
    around = function.blocks.lookup(source.block);
    position[index] = program.nodes.size();
    Program::Node &node = program.nodes.emplace_back();
    steps = &node.steps;
    node.block = source.block;
    node.divergentRegion = context.divergence.getRegion(source.block);
    node.group = around.group;
    node.hasUniformBranch = !source.ops.empty() &&
                            !context.divergence.isDivergent(source.ops.back());
    addNode(source, index == 0);
    for (unsigned edge : source.edges) {
      program.nodes[position[index]].successors.push_back(program.nodes.size());
      addEdge(source, function.edges[edge]);
    }
  }
  for (unsigned index : function.order) {
    for (unsigned edge : program.nodes[position[index]].successors) {
      unsigned &target = program.nodes[edge].successors.front();
      target = position[target];
    }
  }
  resolver.finish();
}

/// A footprint counts from the buffer's base only if its root is the buffer.
static void addShapes(Model &model, Shapes &shapes, Program &program) {
  for (Access &access : program.accesses) {
    if (!access.operand || access.isAsync ||
        !program.aliases[access.alias].buffers)
      continue;
    Block *block = access.op->getBlock();
    Function::BlockInfo around = program.function.blocks.lookup(block);
    if (around.isParallel || around.groupDepth > 1)
      continue;
    std::optional<Footprint> footprint =
        model.getFootprint(access.op, access.operand);
    Alias root = footprint ? program.aliasOf.lookup(footprint->root) : 0;
    if (root && program.aliases[root].isWhole &&
        !program.aliases[root].isUncertain)
      access.shape = shapes.get(*footprint, block);
  }
}

void verify::translate(Context &context, Shapes &shapes,
                       const TranslationOptions &options, Program &program) {
  Translator(context, options, program).run();
  addShapes(context.module.model, shapes, program);
  divideBuffers(options, program);
  releaseDeadAliases(program);
  dropDeadContents(program);
}
