//===- Bounds.cpp - Integer bounds that learn from conflicts --------------===//

#include "Search/Bounds.h"

#include <map>

using namespace smem::solver;
using Literal = Bounds::Literal;
using ReasonKind = Bounds::Reason::Kind;

unsigned Bounds::addVariable(int64_t least, int64_t most) {
  values.insert(values.end(), {least, -most});
  lastEvents.resize(values.size(), kNoEvent);
  watches.resize(values.size());
  activities.push_back(0);
  return values.size() - 2;
}

/// The event that made a literal hold, if a decision led to it.
unsigned Bounds::findEvent(Literal literal) const {
  unsigned event = lastEvents[literal.variable];
  while (event != kNoEvent && trail[event].oldValue >= literal.value)
    event = trail[event].previous;
  return event != kNoEvent && trail[event].level > 0 ? event : kNoEvent;
}

/// Appends what implies that the event's variable is at least `value`.
void Bounds::explain(const Event &event, int64_t value,
                     std::vector<Literal> &causes) const {
  const Reason &reason = event.reason;
  if (reason.kind == ReasonKind::None)
    return;
  if (reason.kind == ReasonKind::Clause) {
    for (Literal literal : clauses[reason.clause].literals)
      if (literal.variable != event.literal.variable)
        causes.push_back(~literal);
    return;
  }
  if (reason.kind != ReasonKind::Rounding)
    causes.push_back(reason.first);
  causes.push_back(reason.second);
  if (reason.kind == ReasonKind::Difference)
    causes.back().value -= event.literal.value - value;
}

void Bounds::decide(Literal literal) {
  levels.push_back(trail.size());
  imply(literal, {});
}

bool Bounds::imply(Literal literal, const Reason &reason) {
  if (holds(literal))
    return true;
  steps += 12;
  unsigned variable = literal.variable;
  Event event = {literal, values[variable], lastEvents[variable],
                 static_cast<unsigned>(levels.size()), reason};
  if (holds(~literal)) {
    conflict = {{variable ^ 1, values[variable ^ 1]}};
    explain(event, (~conflict.front()).value, conflict);
    return false;
  }
  lastEvents[variable] = trail.size();
  values[variable] = literal.value;
  trail.push_back(event);
  return true;
}

/// All repeats with the common multiple of the alignments, so laps that raise a
/// bound by as much will never stop.
bool Bounds::closesCycle(Literal literal, const Reason &reason) {
  unsigned own = lastEvents[literal.variable];
  if (own == kNoEvent || trail[own].level < levels.size())
    return false;
  conflict = {reason.first};
  int64_t period = 1;
  for (unsigned event = lastEvents[reason.second.variable];
       own != kNoEvent && event != kNoEvent && event >= own; steps += 2) {
    if (event == own) {
      if (literal.value - trail[own].literal.value >= period)
        return true;
      own = trail[own].previous;
    }
    const Reason &before = trail[event].reason;
    if (before.kind == ReasonKind::Rounding) {
      period = getCommonMultiple(period, before.alignment);
      event = trail[event].previous;
      continue;
    }
    if (before.kind != ReasonKind::Difference)
      return false;
    conflict.push_back(before.first);
    event = lastEvents[before.second.variable];
    while (event != kNoEvent && trail[event].oldValue >= before.second.value)
      event = trail[event].previous;
  }
  return false;
}

void Bounds::watch(unsigned clause, unsigned position) {
  const std::vector<Literal> &literals = clauses[clause].literals;
  Literal trigger = ~literals[position];
  watches[trigger.variable].push_back(
      {trigger.value, literals[1 - position], clause});
}

std::optional<Literal> Bounds::propagateNext() {
  Literal risen = trail[numPropagated].literal;
  int64_t oldValue = trail[numPropagated++].oldValue;
  std::vector<Watch> &own = watches[risen.variable];
  steps += own.size();
  for (size_t i = own.size(); i-- > 0;) {
    Watch &next = own[i];
    if (next.value > risen.value || next.value <= oldValue ||
        holds(next.blocker))
      continue;
    unsigned clause = next.clause;
    std::vector<Literal> &literals = clauses[clause].literals;
    steps += 4 + literals.size() / 2;
    if (!literals.empty()) {
      if ((~literals[0]).variable == risen.variable)
        std::swap(literals[0], literals[1]);
      next.blocker = literals[0];
      auto open = std::find_if(literals.begin() + 2, literals.end(),
                               [&](Literal other) { return !holds(~other); });
      if (holds(literals[0]) || open == literals.end()) {
        if (!imply(literals[0], {ReasonKind::Clause, {}, {}, clause}))
          return std::nullopt;
        continue;
      }
      std::swap(literals[1], *open);
      watch(clause, 1);
    }
    next = own.back();
    own.pop_back();
  }
  return risen;
}

/// Replaces the latest cause of the conflict by its reason, until one cause of
/// the level is left. The clause denies the causes, the latest first.
Bounds::Clause Bounds::analyze(unsigned level) {
  // For each event, the bound of it that is needed.
  std::map<unsigned, int64_t, std::greater<>> causes;
  auto add = [&](const std::vector<Literal> &literals) {
    steps += 24 * literals.size();
    for (Literal literal : literals) {
      unsigned event = findEvent(literal);
      if (event == kNoEvent)
        continue;
      auto [entry, isNew] = causes.emplace(event, literal.value);
      entry->second = std::max(entry->second, literal.value);
      activities[literal.variable / 2] += isNew ? bump : 0;
    }
  };
  std::vector<Literal> reason;
  for (add(conflict); causes.size() > 1 &&
                      trail[std::next(causes.begin())->first].level == level;
       add(reason)) {
    reason.clear();
    explain(trail[causes.begin()->first], causes.begin()->second, reason);
    causes.erase(causes.begin());
  }

  auto isCause = [&](Literal literal) {
    unsigned event = findEvent(literal);
    auto cause = causes.find(event);
    return event == kNoEvent ||
           (cause != causes.end() && cause->second >= literal.value);
  };
  Clause clause = {{}, 0};
  unsigned lastLevel = 0;
  for (auto [index, value] : causes) {
    const Event &event = trail[index];
    Literal denial = ~Literal{event.literal.variable, value};
    reason.clear();
    explain(event, value, reason);
    steps += 40 + clause.literals.size();
    // It leaves out what the others imply.
    bool isImplied =
        (event.level < level && event.reason.kind != ReasonKind::None &&
         std::all_of(reason.begin(), reason.end(), isCause)) ||
        std::any_of(
            clause.literals.begin(), clause.literals.end(),
            [&](Literal other) { return other.variable == denial.variable; });
    if (isImplied)
      continue;
    clause.literals.push_back(denial);
    clause.numLevels += std::exchange(lastLevel, event.level) != event.level;
  }
  return clause;
}

bool Bounds::learn() {
  constexpr double kDecay = 0.98;
  constexpr double kMaxBump = 1e50;
  auto getLevelOf = [&](Literal literal) {
    unsigned event = findEvent(literal);
    return event == kNoEvent ? 0 : trail[event].level;
  };
  unsigned level = 0;
  for (Literal literal : conflict)
    level = std::max(level, getLevelOf(literal));
  if (level == 0)
    return false;

  auto index = static_cast<unsigned>(clauses.size());
  const std::vector<Literal> &literals =
      clauses.emplace_back(analyze(level)).literals;
  backtrack(literals.size() > 1 ? getLevelOf(~literals[1]) : 0);
  for (unsigned i = 0; literals.size() > 1 && i < 2; ++i)
    watch(index, i);
  if ((bump /= kDecay) > kMaxBump) {
    for (double &activity : activities)
      activity /= bump;
    bump = 1;
  }
  // The literal was false only from the conflict's level on.
  return imply(literals[0], {ReasonKind::Clause, {}, {}, index});
}

void Bounds::backtrack(size_t level) {
  if (level >= levels.size())
    return;
  for (; trail.size() > levels[level]; trail.pop_back()) {
    values[trail.back().literal.variable] = trail.back().oldValue;
    lastEvents[trail.back().literal.variable] = trail.back().previous;
  }
  levels.resize(level);
  numPropagated = std::min(numPropagated, trail.size());
}

void Bounds::restart() {
  constexpr size_t kNumRecent = 2000;
  constexpr unsigned kMaxLevelsToKeep = 5;
  backtrack(0);
  for (; numSifted + kNumRecent < clauses.size(); ++numSifted)
    if (clauses[numSifted].numLevels > kMaxLevelsToKeep)
      clauses[numSifted].literals = std::vector<Literal>();
}
