//===- Request.cpp - The allocator's options as users give them -----------===//

#include "smem/Planner/Request.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Spaces.h"
#include "smem/Models/Targets.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace smem;

template <typename Names>
static LogicalResult emitUnknown(Location loc, StringRef option,
                                 StringRef value, const Names &names) {
  InFlightDiagnostic error = emitError(loc);
  error << "unknown " << option << " '" << value << "'; use one of ";
  llvm::interleaveComma(names, error,
                        [&](StringRef name) { error << name.str(); });
  return error;
}

FailureOr<AllocationOptions> smem::readOptions(const AllocationRequest &request,
                                               Location loc) {
  const auto &[target, capacity, strategy, objective, effort, registers] =
      request;
  AllocationOptions options;
  options.solver = {strategy, effort};
  if (auto *interruption =
          loc->getDialect().getRegisteredInterface<Interruption>())
    options.solver.shouldStop = interruption->shouldStop;
  if (registers != 0)
    options.registersPerThread = registers;
  if (!llvm::is_contained(solver::getStrategyNames(), strategy))
    return emitUnknown(loc, "strategy", strategy, solver::getStrategyNames());
  if (!target.empty() && !(options.target = lookupTarget(target)))
    return emitUnknown(loc, "target", target, getTargetNames());
  if (int64_t bytes = 0; !capacity.empty()) {
    if (!llvm::to_integer(capacity, bytes, 10) || bytes < 0 ||
        bytes > kMaxBytes)
      return emitError(loc)
             << "capacity must be a number of bytes from 0 to 2^40, but is '"
             << capacity << "'";
    options.capacity = bytes;
  }
  if (options.target && registers > options.target->registers.maxPerThread)
    return emitError(loc) << "a thread of " << target << " has at most "
                          << options.target->registers.maxPerThread
                          << " registers";
  if (objective == "occupancy")
    options.objective = Objective::Occupancy;
  else if (objective != "bytes")
    return emitUnknown(loc, "objective", objective,
                       std::array{"bytes", "occupancy"});
  return options;
}

AllocationOptions smem::getOptionsFor(Operation *op, Attribute space,
                                      AllocationOptions options) {
  if (options.target || !isWorkgroupSpace(space))
    return options;
  options.target = getStrictestTarget(op);
  // A plan for AMD's chips, which have no barriers for groups, suits all.
  for (const Target *target : getAllTargets(op)) {
    if (target->vendor != Vendor::Amd || !options.hasGroupBarriers())
      continue;
    options.capacity = options.getLimit();
    options.target = target;
  }
  return options;
}

Attribute smem::readSpace(StringRef text, Location loc) {
  if (Attribute space = parseSpace(loc.getContext(), text))
    return canonicalizeSpace(loc.getContext(), space);
  emitError(loc) << "unknown space '" << text
                 << "'; use workgroup, private, global, a number or an "
                    "attribute";
  return nullptr;
}

FailureOr<bool> smem::readHazards(StringRef text, Location loc) {
  if (text != "hand-overs" && text != "all")
    return emitError(loc) << "unknown hazards '" << text
                          << "'; use hand-overs or all";
  return text == "all";
}

LogicalResult smem::checkPlannable(Operation *top,
                                   const AllocationOptions &options,
                                   Attribute space) {
  auto stopAtLimit = [&](Operation *op) {
    return op->hasTrait<OpTrait::SymbolTable>() &&
                   getOptionsFor(op, space, options).getLimit()
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  if (options.objective == Objective::Occupancy && !options.getLimit() &&
      !top->walk(stopAtLimit).wasInterrupted())
    return emitError(top->getLoc(),
                     "objective=occupancy needs a target or a capacity");
  if (const auto *foreign = ForeignPlanInterface::find(top))
    return emitError(top->getLoc())
           << "another compiler has placed this module's buffers; use "
           << foreign->getPlanningPass();
  if (options.target && !isWorkgroupSpace(space))
    return emitError(top->getLoc(), "a target's limit is for the workgroup "
                                    "space; give another space a capacity");
  return success();
}
