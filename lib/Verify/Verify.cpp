//===- Verify.cpp - Check all functions, callees first --------------------===//

#include "smem/Verify/Verify.h"

#include "Checks.h"
#include "EdgeTiles.h"

#include "smem/Models/Plan.h"
#include "smem/Models/Spaces.h"
#include "smem/Models/Unplanned.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

/// Few buffers need the costly proofs of complete overwrites, so they are only
/// tried for those that seem to be read too late without them. The ends of
/// rings and stagings likewise matter only after a finding, or to a caller, and
/// the parts of buffers come last.
static LogicalResult verifyFunction(Context &context,
                                    const Function &function) {
  Model &model = context.module.model;
  Summary &summary = context.summaries[&function];
  Shapes shapes(model, function);
  TranslationOptions options;
  bool hasSearched = false, hasFollowedWaits = false, hasDivided = false;
  while (true) {
    Program program(function);
    translate(context, shapes, options, program);
    if (failed(placeBuffers(program)) ||
        failed(checkAlignments(model, program, shapes.terms, summary)))
      return failure();

    Flow flow(context.module, program);
    if (!flow.solve()) {
      if (std::exchange(options.isCoarse, true))
        return emitError(function.op->getLoc())
               << "cannot verify this function: more than " << kMaxVariants
               << " combinations of values refer to one buffer";
      options.overwrites.clear();
      options.partOverwrites.clear();
      options.divisions.clear();
      hasSearched = hasDivided = false;
      continue;
    }
    Findings findings = findHazards(model, program, shapes, flow);
    if ((findings.first || function.isCalled) &&
        !std::exchange(hasFollowedWaits, true)) {
      findRingEnds(model, function, options);
      findStagings(context, program, options);
      if (!options.ends.empty() || !options.stagings.empty())
        continue;
    }
    if (!findings.first)
      return function.isCalled ? summarize(program, flow, summary) : success();
    if (!findings.overwritten.empty() && !std::exchange(hasSearched, true)) {
      findOverwrites(context, program, shapes, findings.overwritten, options);
      if (!(hasDivided ? options.partOverwrites.empty()
                       : options.overwrites.empty()))
        continue;
    }
    if (!hasDivided &&
        findEdgeOverwrites(context, program, findings.overwritten, options))
      continue;
    if (!std::exchange(hasDivided, true)) {
      findDivisions(model, program, shapes, options);
      hasSearched = false;
      if (!options.divisions.empty())
        continue;
    }
    reportFinding(program, *findings.first);
    return failure();
  }
}

/// Functions that call each other are checked until their summaries stop
/// changing.
static LogicalResult verifyComponent(Context &context,
                                     ArrayRef<Function *> component) {
  DenseMap<Function *, SmallVector<Function *>> callers;
  for (Function *function : component) {
    if (failed(checkInsertedBarriers(context, *function)))
      return failure();
    for (Function *callee : function->callees)
      callers[callee].push_back(function);
  }
  llvm::SetVector<Function *> worklist(component.begin(), component.end());
  while (!worklist.empty()) {
    for (Function *function : worklist.takeVector()) {
      size_t before = context.summaries[function].getSize();
      if (failed(verifyFunction(context, *function)))
        return failure();
      if (context.summaries[function].getSize() != before)
        worklist.insert_range(callers.lookup(function));
    }
  }
  return success();
}

LogicalResult smem::verifyPlans(Model &model, Operation *top) {
  Module module(model);
  if (failed(module.build(top)))
    return failure();
  Surroundings surroundings(model);
  for (const Function &function : module.functions)
    if (failed(checkArena(surroundings, function)) ||
        failed(checkCarvedViews(model, surroundings, function)))
      return failure();

  Context context(module);
  DenseSet<Function *> faulty;
  for (Function &function : module.functions)
    if (failed(checkAssignment(context, function)))
      faulty.insert(&function);
  if (!faulty.empty())
    return failure();
  auto callsFaulty = [&](Function *function) {
    return llvm::any_of(function->callees, [&](Function *callee) {
      return faulty.contains(callee);
    });
  };
  for (ArrayRef<Function *> component : module.components)
    if (llvm::any_of(component, callsFaulty) ||
        failed(verifyComponent(context, component)))
      faulty.insert_range(component);
  return faulty.empty() ? checkWaits(context) : failure();
}

/// The spaces that were planned, and the workgroup space unless all kernels
/// were planned for others.
static llvm::SetVector<Attribute> getSpaces(Operation *top) {
  Attribute workgroup = getWorkgroupSpace(top->getContext());
  Model model(workgroup);
  llvm::SetVector<Attribute> spaces;
  top->walk([&](Operation *op) {
    if (!model.isFunction(op))
      return;
    if (Attribute space = getPlannedSpace(op))
      spaces.insert(space);
    else if (model.isKernel(op))
      spaces.insert(workgroup);
  });
  if (spaces.empty())
    spaces.insert(workgroup);
  return spaces;
}

LogicalResult smem::verifyPlans(Operation *top) {
  if (const auto *foreign = ForeignPlanInterface::find(top))
    return foreign->verifyPlan(top);
  for (Attribute space : getSpaces(top)) {
    Model model(space);
    if (failed(verifyPlans(model, top)))
      return failure();
  }
  return success();
}
