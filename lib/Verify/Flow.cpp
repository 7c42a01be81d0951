//===- Flow.cpp - The verifier's main flow analysis -----------------------===//

#include "Flow.h"

#include "smem/Dialect/Assert.h"

#include "llvm/ADT/BitVector.h"

using namespace smem;
using namespace smem::verify;

/// A wait that leaves more groups pending than this ends nothing.
static constexpr int64_t kMaxPendingGroups = 256;

static int64_t getAddress(const void *pointer) {
  return reinterpret_cast<intptr_t>(pointer);
}

//===--- Instances and aliases --------------------------------------------===//

/// Applies `change` to all facts about `buffer`. Of an instance that no alias
/// reaches any more, only the accesses are kept. `rule` must leave its last
/// parameter free.
void Flow::changeInstances(unsigned buffer, Rule rule, State &state,
                           function_ref<void(Fact &)> change) {
  for (auto [part, set] : llvm::enumerate(state.parts)) {
    bool isAccess = part > State::Lost;
    rule.c = isAccess;
    Set before = facts.getAbout(set, buffer);
    Set after = facts.rewrite(before, rule, [&](Fact &fact) {
      change(fact);
      return isAccess || fact.isLatest || fact.aliases;
    });
    if (after != before)
      set = facts.unite(facts.subtract(set, before), after);
  }
  isTooComplex |= facts.getSize(facts.getAbout(state[State::Instances],
                                               buffer)) > kMaxVariants;
}

void Flow::reallocate(unsigned buffer, State &state) {
  Set instances = state[State::Instances];
  bool hasNoPhi = facts.getAbout(instances, buffer) == facts.add(0, {buffer});
  if (hasNoPhi)
    state[State::Instances] = 0;
  changeInstances(buffer, {Rule::MarkOld}, state,
                  [](Fact &fact) { fact.isLatest = false; });
  state[State::Instances] =
      hasNoPhi ? instances : facts.add(state[State::Instances], {buffer});
}

Set Flow::rebind(Set aliases, Binds binds, function_ref<bool(Alias)> isBound) {
  Sets &sets = program.sets;
  for (Alias target : llvm::make_second_range(binds))
    if (sets.contains(aliases, target))
      aliases = sets.erase(aliases, target);
  for (auto [source, target] : binds)
    if (source && isBound(source))
      aliases = sets.insert(aliases, target);
  return aliases;
}

void Flow::bind(Binds binds, State &state) {
  Set buffers = 0;
  bool bindsKey = false;
  for (Alias target : llvm::make_second_range(binds)) {
    buffers = program.sets.unite(buffers, program.aliases[target].buffers);
    bindsKey |= program.aliases[target].kind == AliasInfo::Key;
  }
  Rule rule{Rule::OfStep, getAddress(binds.data())};
  for (Key buffer : program.sets.getKeys(buffers)) {
    changeInstances(buffer, rule, state, [&](Fact &fact) {
      fact.aliases = rebind(fact.aliases, binds, [&](Alias source) {
        return facts.isBound(fact, source);
      });
    });
  }
  if (!bindsKey)
    return;
  rule.b = 1;
  Set &inFlight = state[State::InFlight];
  size_t before = facts.getSize(inFlight);
  inFlight = facts.rewrite(inFlight, rule, [&](Fact &fact) {
    PendingAccess pending = facts.getPending(fact);
    for (Set &aliases : llvm::concat<Set>(pending.key, pending.conditions))
      aliases = rebind(aliases, binds, [&](Alias source) {
        return program.sets.contains(aliases, source);
      });
    fact.pending = facts.addPending(pending);
    return true;
  });
  isTooComplex |= before > kMaxVariants * 64 + program.accesses.size();
}

void Flow::choose(const Step &step, State &state) {
  State before = std::exchange(state, {});
  for (const std::pair<Alias, Alias> &choice : step.binds) {
    State after = before;
    bind(choice, after);
    join(state, after);
  }
}

/// What one thread did to an instance also holds for the threads that came by
/// another path, so the phi is bound to that instance on all of them. Paths on
/// which the instance has other uniform phis cannot be taken at the same time.
void Flow::joinDivergent(Alias alias, State &state) {
  for (Key key :
       facts.getKeys(facts.getBound(state[State::Instances], alias))) {
    Fact bound = facts[key];
    Set uniform = facts.getUniformPhis(bound);
    Rule rule{Rule::DivergentJoin, uniform,
              int64_t(alias) * 2 + bound.isLatest};
    changeInstances(bound.buffer, rule, state, [&](Fact &fact) {
      if (fact.isLatest == bound.isLatest &&
          facts.getUniformPhis(fact) == uniform)
        fact.aliases = program.sets.insert(fact.aliases, alias);
    });
  }
}

//===--- Contents and accesses --------------------------------------------===//

SmallVector<Fact> Flow::getAccessed(const Step &step, const State &state) {
  Set bound = facts.getBound(state[State::Instances], program.getAlias(step));
  return facts.withAccess(bound, step.access);
}

void Flow::write(Alias alias, State &state) {
  Set written = facts.getBound(state[State::Instances], alias);
  for (Key key : facts.getKeys(written)) {
    Set overwritten =
        facts.getOverlappingOthers(state[State::Owners], facts[key]);
    state[State::Lost] = facts.unite(state[State::Lost], overwritten);
    state[State::Owners] = facts.subtract(state[State::Owners], overwritten);
  }
  state[State::Owners] = facts.unite(state[State::Owners], written);
}

/// An alias that is not exact no longer reaches the old contents, but others
/// still may.
void Flow::forget(Alias alias, State &state) {
  for (State::Part part : {State::Owners, State::Lost}) {
    Set bound = facts.getBound(state[part], alias);
    state[part] = facts.subtract(state[part], bound);
    if (program.isExact(alias))
      continue;
    Set kept = facts.rewrite(
        bound, {Rule::OfKind, Step::Overwrite, alias}, [&](Fact &fact) {
          fact.aliases = program.sets.erase(fact.aliases, alias);
          return fact.isLatest || fact.aliases;
        });
    state[part] = facts.unite(state[part], kept);
  }
}

void Flow::dropDead(Set live, State &state) {
  Sets &sets = program.sets;
  auto isLive = [&](Fact &fact) {
    return sets.intersect(fact.aliases, live) ||
           (fact.isLatest &&
            sets.contains(live, program.buffers[fact.buffer].own));
  };
  for (State::Part part : {State::Owners, State::Lost})
    state[part] = facts.rewrite(state[part],
                                {Rule::OfKind, Step::DropDead, live}, isLive);
}

void Flow::addAccessed(const Step &step, State::Part part, State &state) {
  for (const Fact &fact : getAccessed(step, state))
    state[part] = facts.add(state[part], fact);
}

/// Accesses through the escaped address may have gone on until here.
void Flow::free(const Step &step, State &state) {
  Set &inFlight = state[State::InFlight];
  for (Key key :
       facts.getKeys(facts.getBound(inFlight, program.getAlias(step)))) {
    Fact fact = facts[key];
    if (facts.getPending(fact).queue != kEscaped)
      continue;
    inFlight = facts.subtract(inFlight, facts.add(0, fact));
    fact.pending = facts.addPending({kEscapedAndFreed, 0});
    inFlight = facts.add(inFlight, fact);
    fact.pending = 0;
    fact.access = step.access;
    if (module.model.hasThreads(program.function.op))
      state[State::Unsynced] = facts.add(state[State::Unsynced], fact);
  }
}

//===--- Accesses in flight -----------------------------------------------===//

void Flow::start(const Step &step, State &state) {
  PendingAccess pending{step.queue, step.count};
  for (Alias part : step.key)
    pending.key.push_back(program.sets.insert(0, part));
  for (auto [alias, holds] : step.conditions)
    pending.conditions[holds] =
        program.sets.insert(pending.conditions[holds], alias);
  for (Fact fact : getAccessed(step, state)) {
    fact.pending = facts.addPending(pending);
    state[State::InFlight] = facts.add(state[State::InFlight], fact);
  }
}

/// Counts saturate where no wait tells them apart, so that loops reach a fixed
/// point.
void Flow::commit(unsigned queue, State &state) {
  int64_t limit = std::min(module.queues.begin()[queue - kFirstQueue].second,
                           kMaxPendingGroups);
  state[State::InFlight] =
      facts.rewrite(state[State::InFlight], {Rule::OfKind, Step::Commit, queue},
                    [&](Fact &fact) {
                      PendingAccess pending = facts.getPending(fact);
                      if (pending.queue == queue && pending.groups < limit) {
                        ++pending.groups;
                        fact.pending = facts.addPending(pending);
                      }
                      return true;
                    });
}

bool Flow::isEndedBy(const Fact &fact, const Step &step) const {
  const PendingAccess &pending = facts.getPending(fact);
  if (pending.queue != step.queue)
    return false;
  if (step.kind == Step::MayEnd || step.kind == Step::Ended)
    return program.accesses[fact.access].op == program.accesses[step.access].op;
  if (step.kind == Step::Drain)
    return (pending.groups == kOpenGroup) == (step.count == kOpenGroup);
  if (step.kind == Step::WaitGroups)
    return pending.groups != kOpenGroup && pending.groups >= step.count;
  return !step.key.empty() &&
         llvm::equal(pending.key, step.key, [&](Set aliases, Alias part) {
           return program.sets.contains(aliases, part);
         });
}

/// Only the waiting thread knows that an access has ended, so reuse of its
/// bytes still needs a barrier after the wait.
void Flow::wait(const Step &step, State &state) {
  Rule rule = step.kind != Step::Drain && step.kind != Step::WaitGroups
                  ? Rule{Rule::OfStep, getAddress(&step)}
                  : Rule{Rule::OfKind, step.kind, step.queue, step.count};
  Set ended = facts.rewrite(state[State::InFlight], rule,
                            [&](Fact &fact) { return isEndedBy(fact, step); });
  if (step.kind != Step::MayEnd)
    state[State::InFlight] = facts.subtract(state[State::InFlight], ended);
  if (step.kind == Step::Ended)
    return;
  ended = facts.rewrite(ended, {Rule::Complete}, [](Fact &fact) {
    fact.pending = 0;
    return true;
  });
  if (module.model.hasThreads(program.function.op))
    state[State::Unsynced] = facts.unite(state[State::Unsynced], ended);
  if (!module.usesAsyncProxy)
    return;
  Set ordinary = facts.rewrite(ended, {Rule::IsOrdinary}, [&](Fact &fact) {
    return !program.accesses[fact.access].byProxy;
  });
  state[State::Unfenced] = facts.unite(state[State::Unfenced], ordinary);
}

void Flow::assume(const Step &step, State &state) {
  std::pair<Alias, bool> condition = step.conditions.front();
  state[State::InFlight] = facts.rewrite(
      state[State::InFlight],
      {Rule::OfKind, Step::Assume, condition.first, condition.second},
      [&](Fact &fact) {
        return !program.sets.contains(
            facts.getPending(fact).conditions[!condition.second],
            condition.first);
      });
}

//===--- The whole function -----------------------------------------------===//

/// Returns whether `into` has changed.
bool Flow::join(State &into, const State &from) {
  State before = into;
  for (auto [set, more] : llvm::zip(into.parts, from.parts))
    set = facts.unite(set, more);
  return into.parts != before.parts;
}

void Flow::apply(const Step &step, State &state) {
  Alias alias = program.getAlias(step);
  auto move = [&](State::Part from, State::Part to) {
    state[to] = facts.unite(state[to], std::exchange(state[from], 0));
  };
  switch (step.kind) {
  case Step::Reallocate:
    SMEM_ASSERT(program.aliases[alias].kind == AliasInfo::Own,
                "a buffer is reallocated through its own alias");
    return reallocate(program.getBuffers(alias).front(), state);
  case Step::Use:
    if (program.accesses[step.access].writes)
      write(alias, state);
    return;
  case Step::NeedBarrier:
  case Step::NeedFence:
  case Step::NeedEnded:
  case Step::Return:
    return;
  case Step::Fence:
    state[State::Unfenced] = 0;
    return;
  case Step::Barrier:
    state[State::Unsynced] = 0;
    return;
  case Step::MarkUnsynced:
    return addAccessed(step, State::Unsynced, state);
  case Step::MarkUnfenced:
    return addAccessed(step, State::Unfenced, state);
  case Step::Start:
    return start(step, state);
  case Step::Commit:
    return commit(step.queue, state);
  case Step::Drain:
  case Step::WaitGroups:
  case Step::WaitKey:
  case Step::MayEnd:
  case Step::Ended:
    return wait(step, state);
  case Step::Free:
    return free(step, state);
  case Step::Overwrite:
    return forget(alias, state);
  case Step::DropDead:
    return dropDead(step.live, state);
  case Step::Bind:
    return bind(step.binds, state);
  case Step::Choose:
    return choose(step, state);
  case Step::DivergentJoin:
    return joinDivergent(alias, state);
  case Step::Assume:
    return assume(step, state);
  case Step::EnterGroup:
    return move(State::Unsynced, State::Inherited);
  case Step::GroupBarrier:
    return move(State::Unsynced, State::GroupSynced);
  case Step::LeaveGroup:
    move(State::Inherited, State::Unsynced);
    return move(State::GroupSynced, State::Unsynced);
  }
}

State Flow::replay(unsigned node,
                   function_ref<void(const Step &, const State &)> visit) {
  State state = entries[node];
  for (const Step &step : program.nodes[node].steps) {
    if (isTooComplex)
      break;
    if (visit)
      visit(step, state);
    apply(step, state);
  }
  return state;
}

State Flow::makeInitialState() {
  State state;
  for (unsigned buffer = 1; buffer < program.buffers.size(); ++buffer)
    state[State::Instances] = facts.add(state[State::Instances], {buffer});
  state[State::Unsynced] = state[State::Unfenced] = facts.add(0, {});
  for (auto [access, queue, groups] : program.pendingProbes)
    state[State::InFlight] =
        facts.add(state[State::InFlight],
                  {0, true, 0, access, facts.addPending({queue, groups})});
  return state;
}

/// Sweeps in reverse post-order: going round each loop at once would visit the
/// rest of the function again for every loop.
bool Flow::solve() {
  entries.assign(program.nodes.size(), {});
  entries[0] = makeInitialState();
  llvm::BitVector isQueued(program.nodes.size(), true);
  while (isQueued.any()) {
    for (int node = isQueued.find_first(); node >= 0;
         node = isQueued.find_next(node)) {
      isQueued.reset(node);
      State state = replay(node, nullptr);
      if (isTooComplex)
        return false;
      for (unsigned successor : program.nodes[node].successors)
        if (join(entries[successor], state))
          isQueued.set(successor);
    }
  }
  return true;
}
