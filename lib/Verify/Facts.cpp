//===- Facts.cpp - What may hold for the instances of buffers -------------===//

#include "Facts.h"

using namespace smem;
using namespace smem::verify;

Key Facts::getKey(const Fact &fact) {
  auto [entry, isNew] = factIds.try_emplace(
      {fact.buffer, fact.isLatest, fact.aliases, fact.access, fact.pending},
      facts.size());
  if (isNew)
    facts.push_back(fact);
  return Key(program.buffers[fact.buffer].rank) << 32 | entry->second;
}

Set Facts::add(Set set, const Fact &fact) {
  return insert(set, getKey(fact), program.buffers[fact.buffer].bytes);
}

SmallVector<Fact> Facts::withAccess(Set set, unsigned access) const {
  SmallVector<Fact> accessed;
  for (Key key : getKeys(set))
    accessed.emplace_back((*this)[key]).access = access;
  return accessed;
}

Set Facts::rewrite(Set set, Rule rule, function_ref<bool(Fact &)> change) {
  if (!set)
    return 0;
  unsigned id =
      ruleIds.try_emplace({rule.kind, rule.a, rule.b, rule.c}, ruleIds.size())
          .first->second;
  return map(set, id, [&](Key key) -> std::optional<Key> {
    Fact fact = (*this)[key];
    if (!change(fact))
      return std::nullopt;
    return getKey(fact);
  });
}

bool Facts::isBound(const Fact &fact, Alias alias) const {
  const AliasInfo &info = program.aliases[alias];
  if (info.kind == AliasInfo::Own)
    return fact.isLatest && program.sets.contains(info.buffers, fact.buffer);
  return program.sets.contains(fact.aliases, alias);
}

Set Facts::getLatest(Set set, unsigned buffer) {
  return rewrite(getAbout(set, buffer), {Rule::IsLatest},
                 [](Fact &fact) { return fact.isLatest; });
}

Set Facts::getBound(Set set, Alias alias) {
  Set bound = 0;
  for (Key buffer : program.getBuffers(set ? alias : 0)) {
    if (program.aliases[alias].kind == AliasInfo::Own)
      return getLatest(set, buffer);
    bound =
        unite(bound, rewrite(getAbout(set, buffer), {Rule::HasAlias, alias},
                             [&](Fact &fact) { return isBound(fact, alias); }));
  }
  return bound;
}

Set Facts::getOverlappingOthers(Set set, const Fact &fact) {
  set = getOverlapping(set, program.buffers[fact.buffer].bytes);
  for (unsigned other : program.buffers[fact.buffer].staged)
    set = subtract(set, getAbout(set, other));
  if (std::optional<int64_t> shift = program.buffers[fact.buffer].shift) {
    set = rewrite(set, {Rule::LacksShift, *shift}, [&](Fact &other) {
      return program.buffers[other.buffer].shift != shift;
    });
  }
  if (fact.aliases) {
    set = rewrite(set, {Rule::LacksAliases, fact.aliases}, [&](Fact &other) {
      return program.sets.subtract(other.aliases, fact.aliases) ==
             other.aliases;
    });
  }
  return fact.isLatest ? subtract(set, getLatest(set, fact.buffer)) : set;
}
