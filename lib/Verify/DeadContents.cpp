//===- DeadContents.cpp - Forget contents that nothing reads again --------===//
//
// A divergent join binds its phi in the facts of all paths that reach it. It
// cannot tell a path that other threads take at the same time from one of an
// earlier iteration, or of the other arm of a uniform branch. So it would make
// contents reachable again that were dead there. To prevent that, dead contents
// are dropped at each branch that threads reach together.
//
//===----------------------------------------------------------------------===//

#include "LiveAliases.h"

using namespace smem;
using namespace smem::verify;

/// The aliases whose contents may be read from `step` on, also through others.
static Set getLiveBefore(Program &program, const Step &step, Set live) {
  Sets &sets = program.sets;
  Alias alias = program.getAlias(step);
  if (step.kind == Step::Reallocate || step.kind == Step::Overwrite)
    live = sets.erase(live, alias);
  else if (program.accesses[step.access].reads)
    live = sets.insert(live, alias);
  Set after = live;
  for (Alias target : llvm::make_second_range(step.binds))
    live = sets.erase(live, target);
  for (auto [source, target] : step.binds)
    if (sets.contains(after, target))
      live = sets.insert(live, source);
  return live;
}

void verify::dropDeadContents(Program &program) {
  auto hasDivergentJoin = [](const Program::Node &node) {
    return llvm::any_of(node.steps, [](const Step &step) {
      return step.kind == Step::DivergentJoin;
    });
  };
  if (llvm::none_of(program.nodes, hasDivergentJoin))
    return;

  LiveAliases liveness(program, [&](const Step &step, Set after) {
    return getLiveBefore(program, step, after);
  });
  // A result of a concurrent op may refer to what only another group's path
  // keeps.
  for (const Program::Node &node : program.nodes) {
    if (node.successors.size() < 2 || node.divergentRegion ||
        (node.group && node.group->getParentOp()->getNumResults() != 0))
      continue;
    for (unsigned edge : node.successors) {
      Step drop{Step::DropDead};
      // Where threads part, each path keeps what the others read.
      bool isTogether =
          node.hasUniformBranch && program.nodes[edge].group == node.group;
      drop.live =
          isTogether ? liveness.getBefore(edge) : liveness.getAfter(node);
      std::vector<Step> &steps = program.nodes[edge].steps;
      steps.insert(steps.begin(), std::move(drop));
    }
  }
}
