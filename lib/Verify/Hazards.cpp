//===- Hazards.cpp - Check each step against the state --------------------===//

#include "Checks.h"
#include "LiveAliases.h"

using namespace smem;
using namespace smem::verify;

namespace {

/// A divergent or a concurrent region, whose accesses may all happen at once.
struct UnorderedCode {
  Set accesses = 0;
  /// Those to instances that have been replaced since.
  Set replaced = 0;
  /// What is in flight on entering it.
  Set inFlight = 0;
  /// By buffer, the last step that made an instance.
  DenseMap<unsigned, unsigned> reallocations;
};

class HazardSearch {
public:
  HazardSearch(Program &program, Shapes &shapes, Flow &flow)
      : program(program), shapes(shapes), flow(flow), facts(flow.facts) {}

  Findings run(bool hasUnknownCallers);

private:
  bool wants(Finding::Kind kind) const {
    return !result.first || kind < result.first->kind;
  }
  void flag(Finding::Kind kind, const Fact &here, Set others) {
    if (others && wants(kind))
      result.first = {kind, here, facts[facts.getFirst(others)]};
  }

  Set getConflicts(Set set, const Fact &fact);
  Set getOtherThreads(Set set, const Fact &fact);
  void check(const Step &step, const State &state);
  void checkExposures();
  void findEarlierCall();
  void checkEarlierCall(const Step &step, const State &state);
  void checkUse(const Step &step, const State &state);
  void checkInFlight(const Fact &fact, Set inFlight);
  void checkEnded(const Step &step, const State &state);
  void checkUnordered(const Fact &fact);
  void checkAgainst(Finding::Kind kind, const UnorderedCode &code,
                    const Fact &fact);
  void checkReallocation(const Step &step);
  void checkBypasses(const Fact &made, bool acrossGroups);
  bool isUsedFrom(unsigned start, Alias own);
  void checkReturn(const Step &step, const State &state);
  void checkBinds(const Step &step, const State &state);
  void checkDivergentJoin(const Step &step, const State &state);
  void findOverwriter(Finding &finding);

  Program &program;
  Shapes &shapes;
  Flow &flow;
  Facts &facts;
  Findings result;

  /// What a call from outside the module may leave for the next.
  State earlierCall;
  unsigned node = 0;
  /// The accesses of the current op so far.
  Operation *currentOp = nullptr;
  Set inCurrentOp = 0;
  std::vector<SmallVector<unsigned, 2>> predecessors;
  DenseSet<Block *> blocksWithBarriers;
  /// Of buffers' own aliases, which facts do not list.
  std::optional<LiveAliases> liveOwnAliases;
  std::map<DivergentRegion, UnorderedCode> divergentRegions;
  std::map<Region *, UnorderedCode> groups;
  /// The node and the step of the read that `result` is about.
  std::pair<unsigned, const Step *> lostRead;
};

} // namespace

static bool isBarrier(const Step &step) {
  return step.kind == Step::Barrier || step.kind == Step::GroupBarrier;
}

Set HazardSearch::getConflicts(Set set, const Fact &fact) {
  set = facts.getOverlappingOthers(set, fact);
  if (program.accesses[fact.access].writes)
    return set;
  return facts.rewrite(set, {Rule::Writes}, [&](Fact &other) {
    return program.accesses[other.access].writes;
  });
}

void HazardSearch::checkExposures() {
  Set all = flow.getEntry(0)[State::Instances];
  for (unsigned access : program.exposures) {
    for (Key buffer : program.getBuffers(program.accesses[access].alias)) {
      Fact fact{static_cast<unsigned>(buffer), true, 0, access};
      flag(Finding::Exposed, fact, facts.getOverlappingOthers(all, fact));
    }
  }
}

void HazardSearch::checkInFlight(const Fact &fact, Set inFlight) {
  inFlight = getConflicts(inFlight, fact);
  Set freed = facts.rewrite(
      facts.getAbout(inFlight, fact.buffer), {Rule::IsFreed}, [&](Fact &other) {
        return facts.getPending(other).queue == kEscapedAndFreed;
      });
  inFlight = facts.subtract(inFlight, freed);
  if (!inFlight)
    return;
  unsigned queue = facts.getPending(facts[facts.getFirst(inFlight)]).queue;
  flag(queue < kAroundRegions ? Finding::Escaped : Finding::InFlight, fact,
       inFlight);
}

void HazardSearch::checkEnded(const Step &step, const State &state) {
  Block *arm = program.accesses[step.access].op->getBlock();
  Key input = program.getBuffers(program.getAlias(step)).front();
  for (Key key : facts.getKeys(facts.getAbout(state[State::InFlight], input)))
    if (arm->findAncestorOpInBlock(*program.accesses[facts[key].access].op))
      flag(Finding::InFlight,
           {program.buffers[input].staged.front(), true, 0, step.access},
           facts.add(0, facts[key]));
}

/// Phis are rebound within such code, so only their age tells two instances
/// apart.
void HazardSearch::checkAgainst(Finding::Kind kind, const UnorderedCode &code,
                                const Fact &fact) {
  Set conflicts = getConflicts(code.accesses, fact);
  Set own = facts.getAbout(conflicts, fact.buffer);
  flag(kind, fact, facts.subtract(conflicts, own));
  own = facts.subtract(own, code.replaced);
  if (!fact.isLatest)
    own = facts.getLatest(own, fact.buffer);
  flag(kind, fact, own);
}

void HazardSearch::checkUnordered(const Fact &fact) {
  auto enter = [&](UnorderedCode &code) {
    // The thread that waits for an access may be the last to get there.
    checkInFlight(fact,
                  facts.subtract(code.inFlight,
                                 facts.getLatest(code.inFlight, fact.buffer)));
    code.accesses = facts.add(code.accesses, fact);
  };
  if (DivergentRegion region = program.nodes[node].divergentRegion) {
    checkAgainst(Finding::Divergent, divergentRegions[region], fact);
    enter(divergentRegions[region]);
  }
  if (Region *group = program.nodes[node].group) {
    for (Region &other : group->getParentOp()->getRegions())
      if (&other != group)
        checkAgainst(Finding::Concurrent, groups[&other], fact);
    enter(groups[group]);
  }
}

bool HazardSearch::isUsedFrom(unsigned start, Alias own) {
  Sets &sets = program.sets;
  if (!liveOwnAliases)
    liveOwnAliases.emplace(program, [&](const Step &step, Set live) {
      Alias alias = program.getAlias(step);
      if (step.kind == Step::Reallocate)
        return sets.erase(live, alias);
      SmallVector<Alias> used(llvm::make_first_range(step.binds));
      if (step.kind == Step::Return)
        llvm::append_range(used, step.key);
      if (step.kind == Step::Use || step.kind == Step::Start)
        used.push_back(alias);
      for (Alias each : used)
        if (each && program.aliases[each].kind == AliasInfo::Own)
          live = sets.insert(live, each);
      return live;
    });
  return sets.contains(liveOwnAliases->getBefore(start), own);
}

/// A caller takes all results that come from one allocation for one instance.
void HazardSearch::checkReturn(const Step &step, const State &state) {
  Set earlier = 0;
  for (Alias alias : step.key) {
    Set bound = facts.getBound(state[State::Instances], alias);
    for (const Fact &fact : facts.withAccess(bound, step.access))
      flag(Finding::SameOp, fact,
           facts.getAbout(facts.getOverlappingOthers(earlier, fact),
                          fact.buffer));
    earlier = facts.unite(earlier, bound);
  }
}

/// Threads that bypass a reallocation must keep no older instance of its
/// buffer, since on their path that would still count as the latest.
void HazardSearch::checkBypasses(const Fact &made, bool acrossGroups) {
  auto isUnordered = [&](unsigned index) {
    const Program::Node &other = program.nodes[index];
    return acrossGroups ? other.group != nullptr
                        : other.divergentRegion != nullptr;
  };
  // All threads of the block, or of the group, take a path that has a barrier.
  auto goesOn = [&](unsigned index) {
    return isUnordered(index) &&
           (acrossGroups ||
            llvm::none_of(program.nodes[index].steps, isBarrier));
  };
  if (!goesOn(node) ||
      (!acrossGroups && blocksWithBarriers.contains(program.nodes[node].block)))
    return;
  llvm::SetVector<unsigned> leading;
  leading.insert(node);
  for (size_t next = 0; next < leading.size(); ++next)
    if (goesOn(leading[next]))
      leading.insert_range(predecessors[leading[next]]);
  for (unsigned branch : leading) {
    ArrayRef<unsigned> edges = program.nodes[branch].successors;
    auto leads = [&](unsigned edge) { return leading.contains(edge); };
    if ((acrossGroups && isUnordered(branch)) || llvm::none_of(edges, leads))
      continue;
    for (unsigned edge : edges) {
      if (leads(edge))
        continue;
      if (isUsedFrom(edge, program.buffers[made.buffer].own))
        flag(Finding::Bypassed, made, facts.add(0, made));
      Set instances = flow.replay(edge, nullptr)[State::Instances];
      for (Key key : facts.getKeys(facts.getAbout(instances, made.buffer)))
        if (facts[key].aliases)
          flag(Finding::Bypassed, made, facts.add(0, facts[key]));
    }
  }
}

/// Two calls can each make an instance of one buffer, on paths of their own.
void HazardSearch::checkReallocation(const Step &step) {
  auto buffer =
      static_cast<unsigned>(program.getBuffers(program.getAlias(step)).front());
  Operation *op = program.accesses[step.access].op;
  auto compare = [&](Finding::Kind kind, const UnorderedCode &code) {
    unsigned earlier = code.reallocations.lookup(buffer);
    if (earlier &&
        !program.accesses[earlier].op->getBlock()->findAncestorOpInBlock(*op))
      flag(kind, {buffer, true, 0, step.access},
           facts.add(0, {buffer, false, 0, earlier}));
  };
  if (!program.buffers[buffer].shift)
    for (bool acrossGroups : {false, true})
      checkBypasses({buffer, true, 0, step.access}, acrossGroups);
  if (DivergentRegion region = program.nodes[node].divergentRegion) {
    UnorderedCode &code = divergentRegions[region];
    compare(Finding::Divergent, code);
    code.reallocations[buffer] = step.access;
    code.replaced =
        facts.unite(code.replaced, facts.getAbout(code.accesses, buffer));
  }
  if (Region *group = program.nodes[node].group) {
    for (Region &other : group->getParentOp()->getRegions())
      if (&other != group)
        compare(Finding::Concurrent, groups[&other]);
    groups[group].reallocations[buffer] = step.access;
  }
}

void HazardSearch::checkUse(const Step &step, const State &state) {
  const Access &access = program.accesses[step.access];
  if (std::exchange(currentOp, access.op) != access.op)
    inCurrentOp = 0;
  for (const Fact &fact : flow.getAccessed(step, state)) {
    flag(Finding::SameOp, fact, getConflicts(inCurrentOp, fact));
    inCurrentOp = facts.add(inCurrentOp, fact);
    checkInFlight(fact, state[State::InFlight]);
    checkUnordered(fact);
  }
  if (!access.reads)
    return;
  Set bound = facts.getBound(state[State::Lost], access.alias);
  for (const Fact &lost : facts.withAccess(bound, step.access)) {
    result.overwritten.insert(lost.buffer);
    if (wants(Finding::Overwritten)) {
      result.first = {Finding::Overwritten, lost, {lost.buffer}};
      lostRead = {node, &step};
    }
  }
}

/// The conflicts in `set` that may be of another thread than `fact`.
Set HazardSearch::getOtherThreads(Set set, const Fact &fact) {
  Set conflicts = getConflicts(set, fact);
  ShapeId shape = program.accesses[fact.access].shape;
  if (!shape)
    return conflicts;
  ByteRange bytes = program.buffers[fact.buffer].bytes;
  int64_t base = program.getWhole(fact.buffer).bytes.begin;
  auto isOtherThread = [&](Fact &other) {
    return !shapes.isSameThread(
        shape, base, program.accesses[other.access].shape,
        program.getWhole(other.buffer).bytes.begin,
        bytes.intersect(program.buffers[other.buffer].bytes));
  };
  // A part's accesses count from another base than those of a whole buffer.
  int64_t end =
      program.buffers[fact.buffer].whole ? -int64_t(fact.buffer) : bytes.end;
  return facts.rewrite(conflicts, {Rule::OtherThread, shape, bytes.begin, end},
                       isOtherThread);
}

/// Instances with a phi in common are assumed not to conflict, so those that
/// get one on the same path must not overlap.
void HazardSearch::checkBinds(const Step &step, const State &state) {
  llvm::SmallDenseMap<Alias, Set> earlier;
  llvm::SmallDenseMap<Alias, unsigned> sourceCount;
  for (auto [source, target] : step.binds)
    sourceCount[target] += source != 0;
  for (auto [source, target] : step.binds) {
    if (sourceCount.lookup(target) < 2)
      continue;
    Set bound = facts.getBound(state[State::Instances], source);
    for (const Fact &fact : facts.withAccess(bound, step.access))
      flag(Finding::SamePhi, fact,
           facts.getOverlappingOthers(earlier[target], fact));
    earlier[target] = facts.unite(earlier[target], bound);
  }
}

/// The same for instances that different threads reach through one phi.
void HazardSearch::checkDivergentJoin(const Step &step, const State &state) {
  Set earlier = 0;
  for (Fact fact : flow.getAccessed(step, state)) {
    fact.aliases = facts.getUniformPhis(fact);
    Set others = facts.getOverlappingOthers(earlier, fact);
    flag(Finding::SamePhi, fact, facts.subtract(others, facts.add(0, fact)));
    earlier = facts.add(earlier, fact);
  }
}

void HazardSearch::findEarlierCall() {
  for (auto [index, last] : llvm::enumerate(program.nodes)) {
    if (!last.exit)
      continue;
    State state = flow.replay(index, nullptr);
    for (State::Part part : {State::InFlight, State::Unsynced, State::Unfenced})
      earlierCall[part] = facts.unite(
          earlierCall[part],
          facts.rewrite(state[part], {Rule::DropAliases}, [](Fact &fact) {
            fact.aliases = 0;
            return fact.buffer != 0;
          }));
  }
}

/// The probe shows that no barrier or fence has come since the entry. To the
/// callers, each allocation is one object, so its own hazards are theirs.
void HazardSearch::checkEarlierCall(const Step &step, const State &state) {
  auto hasProbe = [&](State::Part part) { return facts.has(state[part], {}); };
  for (const Fact &fact : flow.getAccessed(step, state)) {
    auto getOthers = [&](State::Part part) {
      return facts.subtract(earlierCall[part],
                            facts.getAbout(earlierCall[part], fact.buffer));
    };
    if (step.kind == Step::Use) {
      checkInFlight(fact, getOthers(State::InFlight));
    } else if (step.kind == Step::NeedFence) {
      if (hasProbe(State::Unfenced))
        flag(Finding::Unfenced, fact,
             getConflicts(getOthers(State::Unfenced), fact));
    } else if (hasProbe(State::Unsynced) || hasProbe(State::Inherited)) {
      flag(Finding::NextCall, fact,
           getOtherThreads(getOthers(State::Unsynced), fact));
    }
  }
}

void HazardSearch::check(const Step &step, const State &state) {
  if (earlierCall.parts != State().parts &&
      llvm::is_contained({Step::Use, Step::NeedBarrier, Step::NeedFence},
                         step.kind))
    checkEarlierCall(step, state);
  if (step.kind == Step::Use) {
    checkUse(step, state);
  } else if (step.kind == Step::NeedBarrier && wants(Finding::Unsynced)) {
    for (const Fact &fact : flow.getAccessed(step, state))
      for (State::Part part : {State::Unsynced, State::Inherited})
        flag(Finding::Unsynced, fact, getOtherThreads(state[part], fact));
  } else if (step.kind == Step::NeedFence) {
    for (const Fact &fact : flow.getAccessed(step, state))
      flag(Finding::Unfenced, fact, getConflicts(state[State::Unfenced], fact));
  } else if (step.kind == Step::NeedEnded) {
    checkEnded(step, state);
  } else if (step.kind == Step::Reallocate) {
    checkReallocation(step);
  } else if (step.kind == Step::Return) {
    checkReturn(step, state);
  } else if (step.kind == Step::Bind) {
    checkBinds(step, state);
  } else if (step.kind == Step::DivergentJoin) {
    checkDivergentJoin(step, state);
  } else if (step.kind == Step::EnterGroup) {
    groups[program.nodes[node].group].inFlight = state[State::InFlight];
  }
}

/// States do not say who overwrote a buffer. This searches back from the read
/// for the nearest write that took its bytes.
void HazardSearch::findOverwriter(Finding &finding) {
  auto search = [&](unsigned index, const Step *end) {
    flow.replay(index, [&](const Step &step, const State &state) {
      if ((end && &step >= end) || step.kind != Step::Use ||
          !program.accesses[step.access].writes)
        return;
      Set owners = facts.getAbout(state[State::Owners], finding.here.buffer);
      for (const Fact &fact : flow.getAccessed(step, state))
        if (facts.getOverlappingOthers(owners, fact))
          finding.other = fact;
    });
  };
  search(lostRead.first, lostRead.second);
  llvm::SetVector<unsigned> queue(llvm::from_range,
                                  predecessors[lostRead.first]);
  for (size_t next = 0; next < queue.size() && !finding.other.access; ++next) {
    search(queue[next], nullptr);
    queue.insert_range(predecessors[queue[next]]);
  }
}

Findings HazardSearch::run(bool hasUnknownCallers) {
  predecessors.resize(program.nodes.size());
  for (auto [index, source] : llvm::enumerate(program.nodes)) {
    for (unsigned successor : source.successors)
      predecessors[successor].push_back(index);
    if (llvm::any_of(source.steps, isBarrier))
      blocksWithBarriers.insert(source.block);
  }
  if (hasUnknownCallers)
    findEarlierCall();
  checkExposures();
  for (auto [index, entered] : llvm::enumerate(program.nodes)) {
    if (!entered.entersDivergentRegion)
      continue;
    Set &inFlight = divergentRegions[entered.divergentRegion].inFlight;
    inFlight = facts.unite(inFlight, flow.getEntry(index)[State::InFlight]);
  }
  for (node = 0; node < program.nodes.size(); ++node)
    flow.replay(node, [&](const Step &step, const State &state) {
      check(step, state);
    });
  if (result.first && result.first->kind == Finding::Overwritten)
    findOverwriter(*result.first);
  return std::move(result);
}

Findings verify::findHazards(const Model &model, Program &program,
                             Shapes &shapes, Flow &flow) {
  const Function &function = program.function;
  return HazardSearch(program, shapes, flow)
      .run(function.isRoot && model.hasUnknownCallers(function.op));
}
