//===- Naming.cpp - Which values reach which buffers ----------------------===//

#include "Naming.h"

#include "smem/Models/Plan.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

Value verify::getNamedSource(const Program &program, Value value) {
  llvm::SmallDenseSet<Value> seen;
  while (!program.nameOf.contains(value)) {
    auto view = value.getDefiningOp<ViewLikeOpInterface>();
    if (!view || view.getViewDest() != value || !seen.insert(value).second)
      return nullptr;
    value = view.getViewSource();
  }
  return value;
}

Naming::Naming(Context &context, Program &program)
    : context(context), model(context.module.model), program(program),
      function(program.function) {
  addBuffer({Port::Probe}, function.op->getLoc(), std::nullopt);
  for (const auto &[op, sites] : function.sites)
    for (const Site &site : sites)
      if (Name name = getOwn(site); site.value)
        program.nameOf[site.value] = name;
  if (function.isCalled)
    for (auto [index, value] :
         llvm::enumerate(model.getParameters(function.op)))
      if (model.isReference(value.getType()))
        program.nameOf[value] =
            addBuffer({Port::Parameter, static_cast<unsigned>(index)},
                      value.getLoc(), std::nullopt);

  for (unsigned index : function.order) {
    if (index != 0)
      for (Value target : getTargets(function.nodes[index]))
        addMerge(target);
    for (Operation *op : function.nodes[index].ops)
      addResults(op);
  }
  findKeys();
}

ValueRange Naming::getTargets(const Function::Node &node) {
  return node.resumes ? ValueRange(node.resumes->getResults())
                      : ValueRange(node.block->getArguments());
}

Name Naming::addName(NameInfo::Kind kind) {
  program.names.push_back({kind});
  return program.names.size() - 1;
}

Name Naming::addBuffer(Port port, Location loc, std::optional<Site> site) {
  Name name = addName(NameInfo::Own);
  program.names[name].buffers = program.sets.insert(0, program.buffers.size());
  program.buffers.push_back({port, loc, site, name});
  return name;
}

Name Naming::getOwn(const Site &site) {
  // The frame of a call is none of the sites that its op counts.
  std::pair id(site.op, site.kind == Site::Kind::Frame ? ~0U : site.index);
  if (Name name = ownNames.lookup(id))
    return name;
  Port port;
  if (site.kind != Site::Kind::Frame && getPlaceName(site)) {
    auto *entry = context.sharedSites.try_emplace(id, site).first;
    port = {Port::Shared,
            static_cast<unsigned>(entry - context.sharedSites.begin())};
  }
  return ownNames[id] = addBuffer(port, site.loc, site);
}

Name Naming::getShared(unsigned index) {
  Site site = context.sharedSites.begin()[index].second;
  return getOwn(site);
}

bool Naming::mayLeaveGroup(Value value) const {
  Region *group = function.blocks.lookup(value.getParentBlock()).group;
  return group && group->getParentOp()->getNumResults() != 0;
}

void Naming::addMerge(Value value) {
  if (!model.isReference(value.getType()) || program.nameOf.contains(value))
    return;
  program.nameOf[value] = addName(NameInfo::Merge);
  // The threads of other groups never bind a name that one group does.
  program.names.back().isSteady =
      !context.divergence.isMixed(value) && !mayLeaveGroup(value);
}

Name Naming::getMerge(Value value) const {
  Name name = program.nameOf.lookup(value);
  return program.names[name].kind == NameInfo::Merge ? name : 0;
}

SmallVector<Value, 2> Naming::getSources(OpResult result) const {
  SmallVector<Value, 2> sources;
  Operation *op = result.getOwner();
  if (std::optional<Call> call = model.getCall(op))
    llvm::copy_if(
        call->arguments, std::back_inserter(sources),
        [&](Value value) { return model.isReference(value.getType()); });
  for (const BufferEffect &effect : function.getEffects(op).effects)
    if (effect.kind == BufferEffect::Kind::Alias && effect.value == result)
      sources.push_back(effect.source);
  return sources;
}

void Naming::addResults(Operation *op) {
  if (model.getReferencedGlobal(op))
    resolve(op->getResult(0));
  for (OpResult result : op->getResults())
    if (model.isReference(result.getType()) &&
        (model.getCall(op) || getSources(result).size() > 1))
      addMerge(result);
}

Name Naming::resolve(Value value) {
  SmallVector<Value> path;
  Name name = 0;
  while (value && !(name = program.nameOf.lookup(value))) {
    auto [entry, isNew] = views.try_emplace(value, 0);
    if (!isNew) {
      name = entry->second;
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
      name = getOwn(global->second);
      program.nameOf[value] = name;
      break;
    }
    SmallVector<Value, 2> sources = getSources(result);
    value = sources.empty() ? nullptr : sources.front();
  }
  for (Value view : path)
    views[view] = name;
  return name;
}

void Naming::addFlow(Name source, Name target) {
  flows[source].push_back(target);
}

Name Naming::addFlow(Value source, Value target, bool isOnlySource) {
  Name name = resolve(source), merge = getMerge(target);
  NameInfo &info = program.names[merge];
  info.isWhole &=
      program.nameOf.contains(source) && source.getType() == target.getType();
  if (!getNamedSource(program, source))
    (!name && isOnlySource ? info.mayBeUnbound : info.isDoubtful) = true;
  addFlow(name, merge);
  return name;
}

void Naming::addChoice(ArrayRef<std::pair<Name, Name>> binds) {
  Set merges = 0;
  for (Name source : llvm::make_first_range(binds)) {
    const NameInfo &info = program.names[source];
    if (info.chosenFrom)
      merges = program.sets.unite(merges, *info.chosenFrom);
    else if (info.kind == NameInfo::Merge)
      merges = program.sets.insert(merges, source);
  }
  program.names[binds.front().second].chosenFrom = merges;
}

/// Returns whether `target` changed.
bool Naming::inherit(Name source, Name target) {
  const NameInfo from = program.names[source];
  NameInfo &to = program.names[target];
  auto getState = [&] {
    return std::tuple(to.buffers, to.isWhole, to.isDoubtful, to.mayBeUnbound,
                      to.isPlural, to.steadySources);
  };
  auto before = getState();
  to.buffers = program.sets.unite(to.buffers, from.buffers);
  to.isWhole &= from.isWhole;
  to.isDoubtful |= from.isDoubtful;
  to.mayBeUnbound |= from.mayBeUnbound;
  to.isPlural |= from.isPlural;
  if (!to.isSteady)
    to.steadySources =
        from.isSteady
            ? program.sets.insert(to.steadySources, source)
            : program.sets.unite(to.steadySources, from.steadySources);
  return getState() != before;
}

void Naming::finish() {
  // Names are made in the order of the code, so most settle in the first round.
  for (bool changed = true; changed;) {
    changed = false;
    for (Name source = 1; source < program.names.size(); ++source) {
      // Some threads may then have the other memory, and others a buffer.
      NameInfo &info = program.names[source];
      info.isDoubtful |= info.mayBeUnbound && !info.isSteady;
      for (Name target : flows.lookup(source))
        changed |= inherit(source, target);
    }
  }
  for (auto [name, info] : llvm::enumerate(program.names))
    if (info.isSteady)
      program.steadyNames = program.sets.insert(program.steadyNames, name);
}

SmallVector<std::pair<Value, bool>> Naming::getConditions(Operation *op) const {
  SmallVector<std::pair<Value, bool>> conditions;
  for (; op != function.op; op = op->getParentOp()) {
    Function::Surroundings around = function.blocks.lookup(op->getBlock());
    if (around.condition)
      conditions.emplace_back(around.condition, around.conditionHolds);
  }
  return conditions;
}

Name Naming::findKey(Value value) const { return keys.lookup(value); }

Name Naming::getKey(Value value) {
  std::optional<int64_t> constant = getConstantIntValue(value);
  Name &name = constant ? constantKeys[*constant] : keys[value];
  if (!name)
    name = addName(constant ? NameInfo::ConstantKey : NameInfo::Key);
  return name;
}

Name Naming::getKey(Operation *op) {
  Name &name = opKeys[op];
  if (!name)
    name = addName(NameInfo::ConstantKey);
  return name;
}

/// Follows the values that events name, and all that may be passed to them.
void Naming::findKeys() {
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
