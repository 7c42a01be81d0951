//===- Links.cpp - Replace synchronous copies -----------------------------===//

#include "Search/Search.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/MapVector.h"

using namespace smem;
using namespace smem::spaces;

static unsigned getFastSide(const Link &link) {
  return link.isTargetFast ? link.target : link.source;
}

/// Adds the link to the replacements of its fast side, where it costs least.
static bool replace(Plan &plan, unsigned number) {
  const Link &link = plan.program.links[number];
  const OpStep &step = plan.program.steps[link.step];
  unsigned buffer = getFastSide(link);
  Residence tried = plan.clear(buffer);
  tried.isWhole = true;
  tried.replacements.emplace_back();
  std::optional<Replacement> best;
  Time least = 0;
  auto consider = [&](unsigned start, unsigned wait) {
    tried.replacements.back() = {number, start, wait};
    if (!plan.set(buffer, tried))
      return;
    if (Time cost = plan.getCost(); !best || cost < least) {
      best = tried.replacements.back();
      least = cost;
    }
    plan.clear(buffer);
  };
  unsigned position = step.position;
  for (unsigned start : getCopyEnds(plan, step.body, link.size, position,
                                    link.earliest, nullptr))
    consider(start, position + 1);
  unsigned start = best ? best->start : position;
  for (unsigned wait : getCopyEnds(plan, step.body, link.size, position + 1,
                                   link.latest, nullptr))
    consider(start, wait);
  if (!best)
    return false;
  tried.replacements.back() = *best;
  return plan.set(buffer, tried);
}

std::vector<unsigned> spaces::replaceCopies(Plan &plan) {
  const Program &program = plan.program;
  llvm::IntEqClasses families(program.buffers.size());
  for (const Link &link : program.links)
    families.join(link.source, link.target);
  llvm::MapVector<unsigned, SmallVector<unsigned, 1>> linksOf;
  for (auto [number, link] : llvm::enumerate(program.links))
    linksOf[families.findLeader(link.source)].push_back(number);

  std::vector<unsigned> settled;
  for (auto &[family, links] : linksOf) {
    Time before = plan.getCost();
    bool succeeds =
        llvm::all_of(links,
                     [&](unsigned link) { return replace(plan, link); }) &&
        plan.getCost() < before;
    for (unsigned number : links) {
      const Link &link = program.links[number];
      if (succeeds)
        llvm::append_values(settled, link.source, link.target);
      else
        plan.clear(getFastSide(link));
    }
  }
  return settled;
}
