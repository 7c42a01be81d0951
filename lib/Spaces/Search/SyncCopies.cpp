//===- SyncCopies.cpp - Replace synchronous copies ------------------------===//

#include "Search/Search.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/MapVector.h"

using namespace smem;
using namespace smem::spaces;

static unsigned getFastSide(const SyncCopy &copy) {
  return copy.isTargetFast ? copy.target : copy.source;
}

/// Adds the copy to the replacements of its fast side, where it costs least.
static bool replace(Plan &plan, unsigned number) {
  const SyncCopy &copy = plan.program.copies[number];
  const OpStep &step = plan.program.steps[copy.step];
  unsigned buffer = getFastSide(copy);
  Assignment tried = plan.clear(buffer);
  tried.isWhole = true;
  tried.replacements.emplace_back();
  std::optional<Replacement> best;
  Time bestCost = 0;
  auto consider = [&](unsigned start, unsigned wait) {
    tried.replacements.back() = {number, start, wait};
    if (!plan.set(buffer, tried))
      return;
    if (Time cost = plan.getCost(); !best || cost < bestCost) {
      best = tried.replacements.back();
      bestCost = cost;
    }
    plan.clear(buffer);
  };
  unsigned position = step.position;
  for (unsigned start :
       getCopyEnds(plan, step.block, copy.size, position, copy.earliest))
    consider(start, position + 1);
  unsigned start = best ? best->start : position;
  for (unsigned wait :
       getCopyEnds(plan, step.block, copy.size, position + 1, copy.latest))
    consider(start, wait);
  if (!best)
    return false;
  tried.replacements.back() = *best;
  return plan.set(buffer, tried);
}

std::vector<unsigned> spaces::replaceCopies(Plan &plan) {
  const Program &program = plan.program;
  llvm::IntEqClasses families(program.buffers.size());
  for (const SyncCopy &copy : program.copies)
    families.join(copy.source, copy.target);
  llvm::MapVector<unsigned, SmallVector<unsigned, 1>> copiesOf;
  for (auto [number, copy] : llvm::enumerate(program.copies))
    copiesOf[families.findLeader(copy.source)].push_back(number);

  std::vector<unsigned> settled;
  for (auto &[family, copies] : copiesOf) {
    Time before = plan.getCost();
    bool succeeds =
        llvm::all_of(copies,
                     [&](unsigned number) { return replace(plan, number); }) &&
        plan.getCost() < before;
    for (unsigned number : copies) {
      const SyncCopy &copy = program.copies[number];
      if (succeeds)
        llvm::append_values(settled, copy.source, copy.target);
      else
        plan.clear(getFastSide(copy));
    }
  }
  return settled;
}
