//===- Planner.cpp - Offsets for a whole module ---------------------------===//

#include "smem/Planner/Planner.h"

#include "Placement.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Planner/Request.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace smem;

/// Functions that call each other have one frame, which each call takes whole.
static void shareFrame(const ModuleAnalysis &module,
                       ArrayRef<Function *> component, Allocation &allocation) {
  int64_t size = 0;
  int64_t lowerBound = 0;
  for (const Function *function : component) {
    size = std::max(size, allocation[function].size);
    lowerBound = std::max(lowerBound, allocation[function].lowerBound);
  }
  for (const Function *function : component) {
    FunctionAllocation &own = allocation[function];
    own.size = own.leastSize = size;
    own.lowerBound = lowerBound;
    for (auto [buffer, extent] :
         llvm::zip(module.get(*function).uses.buffers, own.extents))
      if (buffer.callee && buffer.callee->component == function->component)
        extent = {0, size};
  }
}

/// Placing a recursive function could not yet check its calls' reuse hazards.
static LogicalResult checkSharedFrame(const ModuleAnalysis &module,
                                      const Function &function,
                                      const Allocation &allocation,
                                      const CallSummaries &summaries) {
  BarrierPlanner planner(module, function, summaries, {});
  return planner.reportUnordered(
      planner.plan(allocation.at(&function).extents));
}

FailureOr<Allocation> smem::placeAll(const ModuleAnalysis &module,
                                     const AllocationOptions &options,
                                     Goals getGoal) {
  Allocation allocation;
  CallSummaries summaries;
  for (ArrayRef<Function *> component : module.getFunctions().getComponents()) {
    for (const Function *function : component) {
      AllocationOptions own =
          getOptionsFor(function->op, module.getModel().getSpace(), options);
      if (failed(placeFunction(module, *function, own, getGoal(*function),
                               allocation, summaries)))
        return failure();
      if (int64_t size = allocation[function].size; size > kMaxBytes)
        return emitError(function->op->getLoc())
               << "the buffers of this function need " << size
               << " bytes, more than the limit of 2^40";
    }
    if (!component.front()->isRecursive)
      continue;
    shareFrame(module, component, allocation);
    for (const Function *function : component)
      if (failed(checkSharedFrame(module, *function, allocation, summaries)))
        return failure();
  }
  return allocation;
}

FailureOr<Allocation> smem::placeSmallest(const ModuleAnalysis &module,
                                          const AllocationOptions &options,
                                          bool isSizeOnly) {
  return placeAll(module, options, [&](const Function &) {
    return PlacementGoal{std::nullopt, isSizeOnly};
  });
}

StringRef smem::explainAssumption(const Buffer &buffer) {
  if (buffer.isExposed)
    return "other blocks can reach this buffer, so it lives for the whole "
           "kernel";
  if (buffer.escapes)
    return "this buffer's address escapes, so it lives to the end";
  if (!buffer.pendingAtReturn.empty())
    return "no wait is known to end an asynchronous access to this buffer, so "
           "it lives to the end";
  return "";
}

SmallVector<std::pair<const Function *, unsigned>>
smem::getBuffersAtPeak(const ModuleAnalysis &module,
                       const Allocation &allocation,
                       ArrayRef<const Function *> roots) {
  SmallVector<std::pair<const Function *, unsigned>> buffers;
  llvm::SetVector<const Function *> functions(llvm::from_range, roots);
  for (size_t next = 0; next < functions.size(); ++next) {
    const Function *function = functions[next];
    for (unsigned index : allocation.at(function).peak) {
      buffers.emplace_back(function, index);
      if (const Function *callee =
              module.get(*function).uses.buffers[index].callee)
        functions.insert(callee);
    }
  }
  return buffers;
}

/// The largest arena that has as many resident blocks as one of `size` bytes.
static int64_t getRoom(const LimitedRoot &root, int64_t size) {
  const AllocationOptions &options = root.options;
  int64_t bytes = *options.getLimit();
  if (options.target) {
    BlockResources resources{root.function.getThreads(),
                             options.registersPerThread};
    int64_t blocks =
        getResidentBlocks(*options.target, root.layOut(size).bytes, resources);
    if (blocks != 0)
      bytes = options.getRoom(blocks);
  }
  // No launcher outside the module has to pass a size just to save barriers.
  bool staysStatic = !root.layOut(size).needsLauncher;
  int64_t room = size;
  for (int64_t tooLarge = bytes + 1; tooLarge - room > 1;) {
    int64_t middle = room + (tooLarge - room) / 2;
    MemoryLayout layout = root.layOut(middle);
    bool isGood = layout.fits(bytes) && !(staysStatic && layout.needsLauncher);
    (isGood ? room : tooLarge) = middle;
  }
  return room;
}

static FailureOr<Allocation> placeForOccupancy(const ModuleAnalysis &module,
                                               const AllocationOptions &options,
                                               ArrayRef<LimitedRoot> roots,
                                               const Allocation &least) {
  DenseMap<const Function *, int64_t> rooms;
  for (const Function *function : module.getFunctions().getRoots())
    rooms[function] = least.at(function).size;
  int64_t largestLimit = 0;
  for (const LimitedRoot &root : roots) {
    rooms[&root.function] = getRoom(root, least.at(&root.function).size);
    largestLimit = std::max(largestLimit, *root.options.getLimit());
  }
  // Callees share nothing, if all their roots can afford that.
  DenseSet<Operation *> shortOfBytes;
  auto getGoal = [&](const Function &function) {
    if (function.isRoot)
      return PlacementGoal{rooms.at(&function)};
    return shortOfBytes.contains(function.op) ? PlacementGoal()
                                              : PlacementGoal{largestLimit};
  };
  while (true) {
    FailureOr<Allocation> tried = placeAll(module, options, getGoal);
    if (failed(tried))
      return failure();
    size_t before = shortOfBytes.size();
    for (auto [root, room] : rooms)
      if (tried->at(root).size > room)
        shortOfBytes.insert_range(getReachedFunctions(*root));
    if (shortOfBytes.size() == before)
      return tried;
  }
}

/// Barriers are spared only in the kernels that fit all the same.
static FailureOr<Allocation> placeForBytes(const ModuleAnalysis &module,
                                           const AllocationOptions &options,
                                           ArrayRef<LimitedRoot> roots) {
  DenseSet<Operation *> shortOfBytes;
  auto getGoal = [&](const Function &function) {
    PlacementGoal goal;
    goal.sparesBarriers = !shortOfBytes.contains(function.op);
    return goal;
  };
  FailureOr<Allocation> first = placeAll(module, options, getGoal);
  if (failed(first))
    return failure();
  for (const LimitedRoot &root : roots)
    if (const FunctionAllocation &own = first->at(&root.function);
        own.size > own.lowerBound && !root.fits(own.size))
      shortOfBytes.insert_range(getReachedFunctions(root.function));
  if (shortOfBytes.empty())
    return first;
  return placeAll(module, options, getGoal);
}

FailureOr<Allocation> smem::allocate(const ModuleAnalysis &module,
                                     const AllocationOptions &options) {
  Surroundings surroundings(module.getModel());
  SmallVector<LimitedRoot, 0> roots;
  for (const Function *function : module.getFunctions().getRoots()) {
    AllocationOptions own =
        getOptionsFor(function->op, module.getModel().getSpace(), options);
    if (own.getLimit())
      roots.push_back({*function, std::move(own), surroundings});
  }
  bool isForBytes = options.objective == Objective::Bytes || roots.empty();
  FailureOr<Allocation> least = isForBytes
                                    ? placeForBytes(module, options, roots)
                                    : placeSmallest(module, options);
  if (failed(least))
    return failure();
  bool fits = true;
  for (const LimitedRoot &root : roots)
    fits &= !options.enforcesLimit ||
            succeeded(checkFit(module, options, *least, root));
  if (!fits)
    return failure();
  return isForBytes ? least : placeForOccupancy(module, options, roots, *least);
}
