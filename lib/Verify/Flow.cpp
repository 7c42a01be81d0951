//===- Flow.cpp - Carry facts forwards through a function -----------------===//

#include "Flow.h"

#include "llvm/ADT/BitVector.h"

using namespace smem;
using namespace smem::verify;

/// A wait that leaves more groups pending than this ends nothing.
static constexpr int64_t kMaxPendingGroups = 256;

static int64_t getAddress(const void *pointer) {
  return reinterpret_cast<intptr_t>(pointer);
}

//===--- Instances and names ----------------------------------------------===//

/// The contents of an instance that no name reaches are of no more interest,
/// but its accesses are. `rule` must leave its last parameter free.
void Flow::changeInstances(unsigned buffer, Rule rule, State &state,
                           function_ref<void(Fact &)> change) {
  for (auto [part, set] : llvm::enumerate(state.parts)) {
    bool isAccess = part > State::Lost;
    rule.c = isAccess;
    Set before = facts.getAbout(set, buffer);
    Set after = facts.rewrite(before, rule, [&](Fact &fact) {
      change(fact);
      return isAccess || fact.isLatest || fact.names;
    });
    if (after != before)
      set = facts.unite(facts.subtract(set, before), after);
  }
  isTooComplex |= facts.getSize(facts.getAbout(state[State::Instances],
                                               buffer)) > kMaxVariants;
}

void Flow::renew(unsigned buffer, State &state) {
  Set instances = state[State::Instances];
  bool isUnnamed = facts.getAbout(instances, buffer) == facts.add(0, {buffer});
  if (isUnnamed)
    state[State::Instances] = 0;
  changeInstances(buffer, {Rule::Retire}, state,
                  [](Fact &fact) { fact.isLatest = false; });
  state[State::Instances] =
      isUnnamed ? instances : facts.add(state[State::Instances], {buffer});
}

Set Flow::rename(Set names, Binds binds, function_ref<bool(Name)> isBound) {
  Sets &sets = program.sets;
  for (Name target : llvm::make_second_range(binds))
    if (sets.contains(names, target))
      names = sets.subtract(names, sets.insert(0, target));
  for (auto [source, target] : binds)
    if (source && isBound(source))
      names = sets.insert(names, target);
  return names;
}

void Flow::bind(Binds binds, State &state) {
  Set buffers = 0;
  bool bindsKey = false;
  for (Name target : llvm::make_second_range(binds)) {
    buffers = program.sets.unite(buffers, program.names[target].buffers);
    bindsKey |= program.names[target].kind == NameInfo::Key;
  }
  Rule rule{Rule::OfStep, getAddress(binds.data())};
  for (Key buffer : program.sets.getKeys(buffers)) {
    changeInstances(buffer, rule, state, [&](Fact &fact) {
      fact.names = rename(fact.names, binds, [&](Name source) {
        return facts.isBound(fact, source);
      });
    });
  }
  if (!bindsKey)
    return;
  rule.b = 1;
  Set &flights = state[State::InFlight];
  size_t before = facts.getSize(flights);
  flights = facts.rewrite(flights, rule, [&](Fact &fact) {
    Flight flight = facts.getFlight(fact);
    for (Set &names : llvm::concat<Set>(flight.key, flight.conditions))
      names = rename(names, binds, [&](Name source) {
        return program.sets.contains(names, source);
      });
    fact.flight = facts.addFlight(flight);
    return true;
  });
  isTooComplex |= before > kMaxVariants * 64 + program.accesses.size();
}

void Flow::choose(const Step &step, State &state) {
  State before = std::exchange(state, {});
  for (const std::pair<Name, Name> &choice : step.binds) {
    State after = before;
    bind(choice, after);
    for (auto [set, more] : llvm::zip(state.parts, after.parts))
      set = facts.unite(set, more);
  }
}

/// What one thread did to an instance also holds for the threads that came by
/// another path, so the name reaches that instance on all of them. Paths on
/// which it has other steady names cannot be taken at the same time.
void Flow::blur(Name name, State &state) {
  for (Key key : facts.getKeys(facts.getBound(state[State::Instances], name))) {
    Fact bound = facts[key];
    Set steady = facts.getSteadyNames(bound);
    Rule rule{Rule::Blur, steady, int64_t(name) * 2 + bound.isLatest};
    changeInstances(bound.buffer, rule, state, [&](Fact &fact) {
      if (fact.isLatest == bound.isLatest &&
          facts.getSteadyNames(fact) == steady)
        fact.names = program.sets.insert(fact.names, name);
    });
  }
}

//===--- Contents and accesses --------------------------------------------===//

SmallVector<Fact> Flow::getAccessed(const Step &step, const State &state) {
  SmallVector<Fact> accessed;
  Set bound = facts.getBound(state[State::Instances], program.getName(step));
  for (Key key : facts.getKeys(bound))
    accessed.emplace_back(facts[key]).access = step.access;
  return accessed;
}

void Flow::write(Name name, State &state) {
  Set written = facts.getBound(state[State::Instances], name);
  for (Key key : facts.getKeys(written)) {
    Set victims = facts.getRivals(state[State::Owners], facts[key]);
    state[State::Lost] = facts.unite(state[State::Lost], victims);
    state[State::Owners] = facts.subtract(state[State::Owners], victims);
  }
  state[State::Owners] = facts.unite(state[State::Owners], written);
}

void Flow::forget(Name name, State &state) {
  for (State::Part part : {State::Owners, State::Lost})
    state[part] =
        facts.subtract(state[part], facts.getBound(state[part], name));
}

void Flow::abandon(Set live, State &state) {
  Sets &sets = program.sets;
  auto isLive = [&](Fact &fact) {
    return sets.intersect(fact.names, live) ||
           (fact.isLatest &&
            sets.contains(live, program.buffers[fact.buffer].own));
  };
  for (State::Part part : {State::Owners, State::Lost})
    state[part] =
        facts.rewrite(state[part], {Rule::OfKind, Step::Abandon, live}, isLive);
}

void Flow::leave(const Step &step, State::Part part, State &state) {
  for (const Fact &fact : getAccessed(step, state))
    state[part] = facts.add(state[part], fact);
}

/// Accesses through the escaped address may have gone on until here.
void Flow::free(const Step &step, State &state) {
  Set &flights = state[State::InFlight];
  for (Key key :
       facts.getKeys(facts.getBound(flights, program.getName(step)))) {
    Fact fact = facts[key];
    if (facts.getFlight(fact).queue != kEscaped)
      continue;
    flights = facts.subtract(flights, facts.add(0, fact));
    fact.flight = facts.addFlight({kEscapedAndFreed, 0});
    flights = facts.add(flights, fact);
    fact.flight = 0;
    fact.access = step.access;
    if (module.model.hasThreads(program.function.op))
      state[State::Unsynced] = facts.add(state[State::Unsynced], fact);
  }
}

//===--- Accesses in flight -----------------------------------------------===//

void Flow::start(const Step &step, State &state) {
  Flight flight{step.queue, step.count};
  for (Name part : step.key)
    flight.key.push_back(program.sets.insert(0, part));
  for (auto [name, holds] : step.conditions)
    flight.conditions[holds] =
        program.sets.insert(flight.conditions[holds], name);
  for (Fact fact : getAccessed(step, state)) {
    fact.flight = facts.addFlight(flight);
    state[State::InFlight] = facts.add(state[State::InFlight], fact);
  }
}

/// Counts stop where no wait tells them apart, so that loops settle.
void Flow::commit(unsigned queue, State &state) {
  int64_t most = std::min(module.queues.begin()[queue - kFirstQueue].second,
                          kMaxPendingGroups);
  state[State::InFlight] =
      facts.rewrite(state[State::InFlight], {Rule::OfKind, Step::Commit, queue},
                    [&](Fact &fact) {
                      Flight flight = facts.getFlight(fact);
                      if (flight.queue == queue && flight.groups < most) {
                        ++flight.groups;
                        fact.flight = facts.addFlight(flight);
                      }
                      return true;
                    });
}

static bool isEndedBy(const Flight &flight, const Step &step,
                      const Sets &sets) {
  if (flight.queue != step.queue)
    return false;
  if (step.kind == Step::Drain)
    return (flight.groups == kOpenGroup) == (step.count == kOpenGroup);
  if (step.kind == Step::WaitGroups)
    return flight.groups != kOpenGroup && flight.groups >= step.count;
  return !step.key.empty() &&
         llvm::equal(flight.key, step.key, [&](Set names, Name part) {
           return sets.contains(names, part);
         });
}

/// Only the waiting thread knows that an access has ended, so a hand-over still
/// needs a barrier from here.
void Flow::wait(const Step &step, State &state) {
  Rule rule = step.kind == Step::WaitKey
                  ? Rule{Rule::OfStep, getAddress(&step)}
                  : Rule{Rule::OfKind, step.kind, step.queue, step.count};
  Set ended = facts.rewrite(state[State::InFlight], rule, [&](Fact &fact) {
    return isEndedBy(facts.getFlight(fact), step, program.sets);
  });
  state[State::InFlight] = facts.subtract(state[State::InFlight], ended);
  ended = facts.rewrite(ended, {Rule::Land}, [](Fact &fact) {
    fact.flight = 0;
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
  std::pair<Name, bool> condition = step.conditions.front();
  state[State::InFlight] = facts.rewrite(
      state[State::InFlight],
      {Rule::OfKind, Step::Assume, condition.first, condition.second},
      [&](Fact &fact) {
        return !program.sets.contains(
            facts.getFlight(fact).conditions[!condition.second],
            condition.first);
      });
}

//===--- The whole function -----------------------------------------------===//

void Flow::apply(const Step &step, State &state) {
  Name name = program.getName(step);
  auto move = [&](State::Part from, State::Part to) {
    state[to] = facts.unite(state[to], std::exchange(state[from], 0));
  };
  switch (step.kind) {
  case Step::Renew:
    return renew(program.getBuffers(name).front(), state);
  case Step::Use:
    if (program.accesses[step.access].writes)
      write(name, state);
    return;
  case Step::Take:
  case Step::TakeByProxy:
  case Step::Return:
    return;
  case Step::Fence:
    state[State::Unfenced] = 0;
    return;
  case Step::Barrier:
    state[State::Unsynced] = 0;
    return;
  case Step::Leave:
    return leave(step, State::Unsynced, state);
  case Step::LeaveUnfenced:
    return leave(step, State::Unfenced, state);
  case Step::Start:
    return start(step, state);
  case Step::Commit:
    return commit(step.queue, state);
  case Step::Drain:
  case Step::WaitGroups:
  case Step::WaitKey:
    return wait(step, state);
  case Step::Free:
    return free(step, state);
  case Step::Overwrite:
    return forget(name, state);
  case Step::Abandon:
    return abandon(step.live, state);
  case Step::Bind:
    return bind(step.binds, state);
  case Step::Choose:
    return choose(step, state);
  case Step::Blur:
    return blur(name, state);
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
  for (auto [access, queue, groups] : program.probeFlights)
    state[State::InFlight] =
        facts.add(state[State::InFlight],
                  {0, true, 0, access, facts.addFlight({queue, groups})});
  return state;
}

/// Sweeps in reverse post-order: going round each loop at once would visit the
/// rest of the function again for every loop.
bool Flow::solve() {
  entries.assign(program.nodes.size(), {});
  entries[0] = makeInitialState();
  llvm::BitVector isDue(program.nodes.size(), true);
  while (isDue.any()) {
    for (int node = isDue.find_first(); node >= 0;
         node = isDue.find_next(node)) {
      isDue.reset(node);
      State state = replay(node, nullptr);
      if (isTooComplex)
        return false;
      for (unsigned successor : program.nodes[node].successors) {
        State before = entries[successor];
        for (auto [set, more] :
             llvm::zip(entries[successor].parts, state.parts))
          set = facts.unite(set, more);
        if (entries[successor].parts != before.parts)
          isDue.set(successor);
      }
    }
  }
  return true;
}
