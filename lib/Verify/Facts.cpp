//===- Facts.cpp - What may hold for the instances of buffers -------------===//

#include "Facts.h"

using namespace smem;
using namespace smem::verify;

Key Facts::getKey(const Fact &fact) {
  auto [entry, isNew] = factIds.try_emplace(
      {fact.buffer, fact.isLatest, fact.names, fact.access, fact.flight},
      facts.size());
  if (isNew)
    facts.push_back(fact);
  return Key(program.buffers[fact.buffer].rank) << 32 | entry->second;
}

Set Facts::add(Set set, const Fact &fact) {
  return insert(set, getKey(fact), program.buffers[fact.buffer].bytes);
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

bool Facts::isBound(const Fact &fact, Name name) const {
  const NameInfo &info = program.names[name];
  if (info.kind == NameInfo::Own)
    return fact.isLatest && program.sets.contains(info.buffers, fact.buffer);
  return program.sets.contains(fact.names, name);
}

Set Facts::getLatest(Set set, unsigned buffer) {
  return rewrite(getAbout(set, buffer), {Rule::IsLatest},
                 [](Fact &fact) { return fact.isLatest; });
}

Set Facts::getBound(Set set, Name name) {
  Set bound = 0;
  for (Key buffer : program.getBuffers(set ? name : 0)) {
    if (program.names[name].kind == NameInfo::Own)
      return getLatest(set, buffer);
    bound =
        unite(bound, rewrite(getAbout(set, buffer), {Rule::HasName, name},
                             [&](Fact &fact) { return isBound(fact, name); }));
  }
  return bound;
}

Set Facts::getRivals(Set set, const Fact &fact) {
  set = getOverlapping(set, program.buffers[fact.buffer].bytes);
  if (std::optional<int64_t> shift = program.buffers[fact.buffer].shift) {
    set = rewrite(set, {Rule::LacksShift, *shift}, [&](Fact &other) {
      return program.buffers[other.buffer].shift != shift;
    });
  }
  if (fact.names) {
    set = rewrite(set, {Rule::LacksNames, fact.names}, [&](Fact &other) {
      return program.sets.subtract(other.names, fact.names) == other.names;
    });
  }
  return fact.isLatest ? subtract(set, getLatest(set, fact.buffer)) : set;
}
