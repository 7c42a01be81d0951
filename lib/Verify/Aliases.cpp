//===- Aliases.cpp - Which values refer to which buffers ------------------===//

#include "Aliases.h"

#include "smem/Models/Plan.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

Value verify::getAliasValue(const Program &program, Value value) {
  llvm::SmallDenseSet<Value> seen;
  while (!program.aliasOf.contains(value)) {
    auto view = value.getDefiningOp<ViewLikeOpInterface>();
    if (!view || view.getViewDest() != value || !seen.insert(value).second)
      return nullptr;
    value = view.getViewSource();
  }
  return value;
}

AliasResolver::AliasResolver(Context &context, Program &program)
    : context(context), model(context.module.model), program(program),
      function(program.function) {
  addBuffer({Port::Probe}, function.op->getLoc(), std::nullopt);
  for (const auto &[op, sites] : function.sites)
    for (const Site &site : sites)
      if (Alias alias = getOwn(site); site.value)
        program.aliasOf[site.value] = alias;
  if (function.isCalled)
    for (auto [index, value] :
         llvm::enumerate(model.getParameters(function.op)))
      if (model.isReference(value.getType()))
        program.aliasOf[value] =
            addBuffer({Port::Parameter, static_cast<unsigned>(index)},
                      value.getLoc(), std::nullopt);

  for (unsigned index : function.order) {
    if (index != 0)
      for (Value target : getTargets(function.nodes[index]))
        addPhi(target);
    for (Operation *op : function.nodes[index].ops)
      addResults(op);
  }
  findKeys();
}

ValueRange AliasResolver::getTargets(const Function::Node &node) {
  return node.resumes ? ValueRange(node.resumes->getResults())
                      : ValueRange(node.block->getArguments());
}

Alias AliasResolver::addAlias(AliasInfo::Kind kind) {
  program.aliases.push_back({kind});
  return program.aliases.size() - 1;
}

Alias AliasResolver::addBuffer(Port port, Location loc,
                               std::optional<Site> site) {
  Alias alias = addAlias(AliasInfo::Own);
  program.aliases[alias].buffers =
      program.sets.insert(0, program.buffers.size());
  program.buffers.push_back({port, loc, site, alias});
  return alias;
}

Alias AliasResolver::getOwn(const Site &site) {
  // The frame of a call has no index among the sites of its op.
  std::pair id(site.op, site.kind == Site::Kind::Frame ? ~0U : site.index);
  if (Alias alias = ownAliases.lookup(id))
    return alias;
  Port port;
  if (site.kind != Site::Kind::Frame && getPlaceName(site)) {
    auto *entry = context.sharedSites.try_emplace(id, site).first;
    port = {Port::Shared,
            static_cast<unsigned>(entry - context.sharedSites.begin())};
  }
  return ownAliases[id] = addBuffer(port, site.loc, site);
}

Alias AliasResolver::getShared(unsigned index) {
  Site site = context.sharedSites.begin()[index].second;
  return getOwn(site);
}

bool AliasResolver::mayLeaveGroup(Value value) const {
  Region *group = function.blocks.lookup(value.getParentBlock()).group;
  return group && group->getParentOp()->getNumResults() != 0;
}

void AliasResolver::addPhi(Value value) {
  if (!model.isReference(value.getType()) || program.aliasOf.contains(value))
    return;
  program.aliasOf[value] = addAlias(AliasInfo::Phi);
  // The threads of other groups never bind a phi that one group does.
  program.aliases.back().isUniform =
      !context.divergence.isSyncDependent(value) && !mayLeaveGroup(value);
}

Alias AliasResolver::getPhi(Value value) const {
  Alias alias = program.aliasOf.lookup(value);
  return program.aliases[alias].kind == AliasInfo::Phi ? alias : 0;
}

SmallVector<Value, 2> AliasResolver::getSources(OpResult result) const {
  SmallVector<Value, 2> sources;
  Operation *op = result.getOwner();
  if (std::optional<Call> call = model.getCall(op))
    sources = model.getReferences(call->arguments);
  for (const BufferEffect &effect : function.getEffects(op).effects)
    if (effect.kind == BufferEffect::Kind::Alias && effect.value == result)
      sources.push_back(effect.source);
  return sources;
}

void AliasResolver::addResults(Operation *op) {
  if (model.getReferencedGlobal(op))
    resolve(op->getResult(0));
  for (OpResult result : op->getResults())
    if (model.isReference(result.getType()) &&
        (model.getCall(op) || getSources(result).size() > 1))
      addPhi(result);
}

Alias AliasResolver::resolve(Value value) {
  SmallVector<Value> path;
  Alias alias = 0;
  while (value && !(alias = program.aliasOf.lookup(value))) {
    auto [entry, isNew] = views.try_emplace(value, 0);
    if (!isNew) {
      alias = entry->second;
      break;
    }
    path.push_back(value);
    auto result = dyn_cast<OpResult>(value);
    if (!result)
      break;
    const auto &globals = context.module.globals;
    if (auto global =
            globals.find(model.getReferencedGlobal(result.getOwner()));
        global != globals.end()) {
      alias = getOwn(global->second);
      program.aliasOf[value] = alias;
      break;
    }
    SmallVector<Value, 2> sources = getSources(result);
    value = sources.empty() ? nullptr : sources.front();
  }
  for (Value view : path)
    views[view] = alias;
  return alias;
}

void AliasResolver::addFlow(Alias source, Alias target) {
  flows[source].push_back(target);
}

Alias AliasResolver::addFlow(Value source, Value target, bool isOnlySource) {
  Alias alias = resolve(source), phi = getPhi(target);
  AliasInfo &info = program.aliases[phi];
  info.isWhole &=
      program.aliasOf.contains(source) && source.getType() == target.getType();
  if (!getAliasValue(program, source))
    (!alias && isOnlySource ? info.mayBeUnbound : info.isUncertain) = true;
  addFlow(alias, phi);
  return alias;
}

void AliasResolver::addChoice(ArrayRef<std::pair<Alias, Alias>> binds) {
  Set phis = 0;
  for (Alias source : llvm::make_first_range(binds)) {
    const AliasInfo &info = program.aliases[source];
    if (info.chosenFrom)
      phis = program.sets.unite(phis, *info.chosenFrom);
    else if (info.kind == AliasInfo::Phi)
      phis = program.sets.insert(phis, source);
  }
  program.aliases[binds.front().second].chosenFrom = phis;
}

/// Returns whether `target` changed.
bool AliasResolver::inherit(Alias source, Alias target) {
  const AliasInfo from = program.aliases[source];
  AliasInfo &to = program.aliases[target];
  auto getState = [&] {
    return std::tuple(to.buffers, to.isWhole, to.isUncertain, to.mayBeUnbound,
                      to.isMultiValued, to.uniformSources);
  };
  auto before = getState();
  to.buffers = program.sets.unite(to.buffers, from.buffers);
  to.isWhole &= from.isWhole;
  to.isUncertain |= from.isUncertain;
  to.mayBeUnbound |= from.mayBeUnbound;
  to.isMultiValued |= from.isMultiValued;
  if (!to.isUniform)
    to.uniformSources =
        from.isUniform
            ? program.sets.insert(to.uniformSources, source)
            : program.sets.unite(to.uniformSources, from.uniformSources);
  return getState() != before;
}

void AliasResolver::finish() {
  // Aliases are made in the order of the code, so most settle in the first
  // round.
  for (bool changed = true; changed;) {
    changed = false;
    for (Alias source = 1; source < program.aliases.size(); ++source) {
      // Some threads may then have the other memory, and others a buffer.
      AliasInfo &info = program.aliases[source];
      info.isUncertain |= info.mayBeUnbound && !info.isUniform;
      for (Alias target : flows.lookup(source))
        changed |= inherit(source, target);
    }
  }
  for (auto [alias, info] : llvm::enumerate(program.aliases))
    if (info.isUniform)
      program.uniformPhis = program.sets.insert(program.uniformPhis, alias);
}

SmallVector<std::pair<Value, bool>>
AliasResolver::getConditions(Operation *op) const {
  SmallVector<std::pair<Value, bool>> conditions;
  for (; op != function.op; op = op->getParentOp()) {
    Function::BlockInfo around = function.blocks.lookup(op->getBlock());
    if (around.condition)
      conditions.emplace_back(around.condition, around.conditionHolds);
  }
  return conditions;
}

Alias AliasResolver::findKey(Value value) const { return keys.lookup(value); }

Alias AliasResolver::getKey(Value value) {
  std::optional<int64_t> constant = getConstantIntValue(value);
  Alias &alias = constant ? constantKeys[*constant] : keys[value];
  if (!alias)
    alias = addAlias(constant ? AliasInfo::ConstantKey : AliasInfo::Key);
  return alias;
}

Alias AliasResolver::getKey(Operation *op) {
  Alias &alias = opKeys[op];
  if (!alias)
    alias = addAlias(AliasInfo::ConstantKey);
  return alias;
}

/// Follows the values that events refer to, and all that may be passed to them.
void AliasResolver::findKeys() {
  llvm::SetVector<Value> followed;
  for (unsigned index : function.order) {
    for (Operation *op : function.nodes[index].ops) {
      for (const AsyncEvent &event : function.getEffects(op).async) {
        followed.insert_range(event.key);
        if (event.predicate)
          followed.insert(event.predicate);
        if (event.buffer)
          followed.insert_range(llvm::make_first_range(getConditions(op)));
      }
    }
  }
  if (followed.empty())
    return;
  DenseMap<Value, SmallVector<Value, 2>> sources;
  for (const Function::Edge &edge : function.edges)
    for (auto [source, target] : edge.jump.flows)
      sources[target].push_back(source);
  for (size_t next = 0; next < followed.size(); ++next) {
    getKey(followed[next]);
    followed.insert_range(sources.lookup(followed[next]));
  }
}
