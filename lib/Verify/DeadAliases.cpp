//===- DeadAliases.cpp - Unbind aliases after their last use --------------===//
//
// Facts differ by the aliases that are bound to their instance, so each alias
// that stays bound after its last use could double their number.
//
//===----------------------------------------------------------------------===//

#include "LiveAliases.h"

using namespace smem;
using namespace smem::verify;

/// A dealloc only matters to a buffer that has escaped.
static void removeIrrelevantFrees(Program &program) {
  Sets &sets = program.sets;
  Set escaped = 0;
  for (const Program::Node &node : program.nodes)
    for (const Step &step : node.steps)
      if (step.kind == Step::Start && step.queue == kEscaped)
        escaped = sets.unite(escaped,
                             program.aliases[program.getAlias(step)].buffers);
  for (Program::Node &node : program.nodes) {
    llvm::erase_if(node.steps, [&](const Step &step) {
      Alias alias = program.getAlias(step);
      Set buffers = program.aliases[alias].buffers;
      return step.kind == Step::Free &&
             (!program.isExact(alias) ||
              sets.subtract(buffers, escaped) == buffers);
    });
  }
}

static Set addUsed(Program &program, Set live, Alias alias) {
  Sets &sets = program.sets;
  const AliasInfo &info = program.aliases[alias];
  return info.kind == AliasInfo::Key ||
                 (info.kind == AliasInfo::Phi && info.buffers)
             ? sets.unite(sets.insert(live, alias), info.chosenFrom.value_or(0))
             : live;
}

static Set getNeededBefore(Program &program, const Step &step, Set after) {
  Sets &sets = program.sets;
  Set live = after;
  for (Alias target : llvm::make_second_range(step.binds))
    live = sets.erase(live, target);
  for (auto [source, target] : step.binds)
    if (sets.contains(after, target))
      live = addUsed(program, live, source);
  for (Alias alias : step.key)
    live = addUsed(program, live, alias);
  for (Alias alias : llvm::make_first_range(step.conditions))
    live = addUsed(program, live, alias);
  Alias alias = program.getAlias(step);
  if (step.kind != Step::DivergentJoin)
    return addUsed(program, live, alias);
  if (sets.contains(after, alias))
    for (Key source : sets.getKeys(program.aliases[alias].uniformSources))
      live = addUsed(program, live, source);
  return live;
}

static Step makeRelease(const Sets &sets, Set aliases) {
  Step step{Step::Bind};
  for (Key alias : sets.getKeys(aliases))
    step.binds.emplace_back(0, alias);
  return step;
}

/// Leaves out the binds that no step needs. Returns whether `step` still has
/// any effect.
static bool prune(const Program &program, Step &step, Set before, Set after) {
  const Sets &sets = program.sets;
  if (step.kind == Step::DivergentJoin)
    return sets.contains(after, program.getAlias(step));
  if (step.kind != Step::Bind && step.kind != Step::Choose)
    return true;
  llvm::erase_if(step.binds, [&](std::pair<Alias, Alias> bind) {
    return !sets.contains(after, bind.second) ||
           (step.kind == Step::Bind && !bind.first &&
            !sets.contains(before, bind.second));
  });
  return !step.binds.empty();
}

static void releaseWithin(Program &program, Program::Node &node, Set after) {
  Sets &sets = program.sets;
  std::vector<Step> reversed;
  for (Step &step : llvm::reverse(node.steps)) {
    Set before = getNeededBefore(program, step, after);
    if (Set dead = sets.subtract(before, after))
      reversed.push_back(makeRelease(sets, dead));
    if (prune(program, step, before, after))
      reversed.push_back(std::move(step));
    after = before;
  }
  node.steps.assign(std::make_move_iterator(reversed.rbegin()),
                    std::make_move_iterator(reversed.rend()));
}

void verify::releaseDeadAliases(Program &program) {
  Sets &sets = program.sets;
  removeIrrelevantFrees(program);
  LiveAliases liveness(program, [&](const Step &step, Set after) {
    return getNeededBefore(program, step, after);
  });
  for (Program::Node &node : program.nodes)
    releaseWithin(program, node, liveness.getAfter(node));
  for (Program::Node &node : program.nodes) {
    Set live = liveness.getAfter(node);
    for (unsigned successor : node.successors) {
      std::vector<Step> &steps = program.nodes[successor].steps;
      if (Set dead = sets.subtract(live, liveness.getBefore(successor)))
        steps.insert(steps.begin(), makeRelease(sets, dead));
    }
  }
}
