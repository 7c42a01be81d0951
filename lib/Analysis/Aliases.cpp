//===- Aliases.cpp - Which buffers a value may refer to -------------------===//

#include "smem/Analysis/Aliases.h"

#include "Limits.h"
#include "smem/Analysis/Dataflow.h"

using namespace mlir;
using namespace smem;

/// Adds the sorted `from` to the sorted `into`, and returns how many were new.
static size_t unite(SmallVectorImpl<unsigned> &into, ArrayRef<unsigned> from) {
  SmallVector<unsigned> both;
  std::set_union(into.begin(), into.end(), from.begin(), from.end(),
                 std::back_inserter(both));
  size_t added = both.size() - into.size();
  if (added != 0)
    into = std::move(both);
  return added;
}

unsigned Aliases::getEntry(Value value) {
  auto [it, isNew] = indices.try_emplace(value, entries.size());
  if (isNew)
    entries.push_back({value});
  return it->second;
}

const Aliases::Entry *Aliases::find(Value value) const {
  auto it = indices.find(value);
  return it == indices.end() ? nullptr : &entries[it->second];
}

void Aliases::addBuffer(Value value, unsigned buffer) {
  Entry &entry = entries[getEntry(value)];
  entry.ownAlias = buffer;
  entry.aliases = {buffer};
}

void Aliases::addView(Value value, Value source) {
  unsigned from = getEntry(source);
  unsigned to = getEntry(value);
  entries[from].views.push_back(to);
  entries[to].sources.push_back(source);
}

void Aliases::addFlow(unsigned node, Value source, Value target,
                      unsigned definition) {
  entries[getEntry(source)].flows.push_back({node, target, definition});
  entries[getEntry(target)].sources.push_back(source);
}

void Aliases::addFlow(unsigned node, unsigned buffer, Value target) {
  getEntry(target);
  bufferFlows.emplace_back(buffer, Flow{node, target, node});
}

unsigned Aliases::getPhi(const Flow &flow) {
  Entry &entry = entries[indices.at(flow.target)];
  if (!entry.ownAlias) {
    entry.ownAlias = aliases.size();
    unite(entry.aliases, *entry.ownAlias);
    aliases.push_back({{}, flow.target, flow.definition});
  }
  return *entry.ownAlias;
}

LogicalResult Aliases::solveAliases() {
  for (auto &[buffer, flow] : bufferFlows)
    inputs.push_back({flow.node, buffer, getPhi(flow)});

  // Entries are numbered in program order.
  DataflowSolver solver;
  for (auto [index, entry] : llvm::enumerate(entries))
    if (!entry.aliases.empty())
      solver.enqueue(index);
  solver.run([&](unsigned index) {
    Entry &entry = entries[index];
    for (unsigned view : entry.views) {
      size_t added = unite(entries[view].aliases, entry.aliases);
      if (added != 0)
        solver.enqueue(view);
      if ((numAliases += added) > kMaxAliases)
        return solver.stop();
    }
    for (const Flow &flow : entry.flows) {
      if (!getOwnAlias(flow.target))
        solver.enqueue(indices.at(flow.target));
      getPhi(flow);
    }
  });
  if (numAliases > kMaxAliases)
    return failure();
  for (const Entry &entry : entries)
    for (unsigned alias : entry.aliases)
      for (const Flow &flow : entry.flows)
        inputs.push_back({flow.node, alias, getPhi(flow)});
  return success();
}

/// Returns whether the target has changed.
bool Aliases::addCarried(const PhiInput &flow) {
  Alias &target = aliases[flow.target];
  const Alias &source = aliases[flow.source];
  bool changed = false;
  auto carry = [&](unsigned buffer, unsigned head) {
    auto [known, isNew] = target.carriedTo.try_emplace(buffer, head);
    changed |= isNew || head < known->second;
    known->second = std::min(known->second, head);
  };
  if (flow.source != flow.target)
    for (auto [buffer, head] : source.carriedTo)
      carry(buffer, head);
  if (target.definition < flow.node)
    for (unsigned buffer : source.buffers)
      carry(buffer, target.definition);
  return changed;
}

LogicalResult Aliases::solveBuffers() {
  // The points are the inputs of phis: buffers first, then in program order.
  std::vector<PhiInput> ordered = inputs;
  llvm::sort(ordered, [&](const PhiInput &a, const PhiInput &b) {
    return aliases[a.source].definition < aliases[b.source].definition;
  });
  std::vector<SmallVector<unsigned, 2>> users(aliases.size());
  DataflowSolver solver;
  for (auto [index, input] : llvm::enumerate(ordered)) {
    users[input.source].push_back(index);
    solver.enqueue(index);
  }
  solver.run([&](unsigned index) {
    const PhiInput &input = ordered[index];
    size_t added =
        unite(aliases[input.target].buffers, aliases[input.source].buffers);
    if (addCarried(input) || added != 0)
      for (unsigned user : users[input.target])
        solver.enqueue(user);
    if ((numAliases += added) > kMaxAliases)
      solver.stop();
  });
  return success(numAliases <= kMaxAliases);
}

LogicalResult Aliases::solve(unsigned numBuffers) {
  for (unsigned buffer = 0; buffer < numBuffers; ++buffer)
    aliases.push_back({{buffer}});
  if (failed(solveAliases()) || (!inputs.empty() && failed(solveBuffers())))
    return failure();
  for (const Alias &alias : aliases)
    SMEM_ASSERT(!alias.buffers.empty(), "every alias refers to a buffer");
  return success();
}

ArrayRef<unsigned> Aliases::lookup(Value value) const {
  const Entry *entry = find(value);
  return entry ? entry->aliases : ArrayRef<unsigned>();
}

std::optional<unsigned> Aliases::getOwnAlias(Value value) const {
  const Entry *entry = find(value);
  return entry ? entry->ownAlias : std::nullopt;
}

ArrayRef<Value> Aliases::getSources(Value value) const {
  const Entry *entry = find(value);
  return entry ? entry->sources : ArrayRef<Value>();
}

llvm::BitVector Aliases::findMerged() const {
  llvm::BitVector isMerged(aliases.size());
  for (const Entry &entry : entries)
    if (entry.sources.size() > 1 || !entry.flows.empty())
      for (unsigned alias : entry.aliases)
        isMerged.set(alias);
  return isMerged;
}
