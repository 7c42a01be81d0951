//===- Allocation.cpp - Offsets for a whole module ------------------------===//

#include "smem/Analysis/Allocation.h"

#include "smem/Analysis/Placement.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Unplanned.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace smem;

static constexpr llvm::StringLiteral kNumbersKey = "smem.does_not_fit";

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

/// Placing a recursive function could not yet check its calls' hand-overs.
static LogicalResult checkSharedFrame(const ModuleAnalysis &module,
                                      const Function &function,
                                      const Allocation &allocation,
                                      const CallOrderings &orderings) {
  Indices indices(function.hasThreads, function.blockSize);
  BarrierPlanner planner(module, function, orderings, indices, {});
  return planner.reportUnordered(
      planner.plan(allocation.at(&function).extents));
}

FailureOr<Allocation> smem::placeAll(const ModuleAnalysis &module,
                                     const AllocationOptions &options,
                                     Goals getGoal) {
  Allocation allocation;
  CallOrderings orderings;
  for (ArrayRef<Function *> component : module.getFunctions().getComponents()) {
    for (const Function *function : component) {
      if (failed(placeFunction(module, *function, options, getGoal(*function),
                               allocation, orderings)))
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
      if (failed(checkSharedFrame(module, *function, allocation, orderings)))
        return failure();
  }
  return allocation;
}

FailureOr<Allocation> smem::placeLeast(const ModuleAnalysis &module,
                                       const AllocationOptions &options) {
  return placeAll(module, options,
                  [](const Function &) { return PlacementGoal(); });
}

namespace {

/// A root, with the memory that it takes beside its arena.
struct Root {
  SmallVector<UnplannedMemory, 0> unplanned;
  int64_t bytesBeside = 0;
};
using Roots = llvm::MapVector<const Function *, Root>;

} // namespace

static Roots findRoots(const ModuleAnalysis &module) {
  Roots roots;
  for (const Function *function : module.getFunctions().getRoots()) {
    Root &root = roots[function];
    root.unplanned = findUnplannedMemory(module.get(*function).model,
                                         getReachedFunctions(*function));
    for (const UnplannedMemory &memory : root.unplanned)
      root.bytesBeside += memory.bytes;
  }
  return roots;
}

/// Gives a diagnostic the numbers that `DoesNotFit::read` looks for.
static void attachNumbers(Diagnostic &diagnostic, ArrayRef<int64_t> numbers) {
  Builder builder(diagnostic.getLocation().getContext());
  diagnostic.getMetadata().emplace_back(
      builder.getDictionaryAttr(builder.getNamedAttr(
          kNumbersKey, builder.getDenseI64ArrayAttr(numbers))));
}

static ArrayRef<int64_t> getNumbers(Diagnostic &diagnostic) {
  for (const DiagnosticArgument &argument : diagnostic.getMetadata())
    if (argument.getKind() ==
        DiagnosticArgument::DiagnosticArgumentKind::Attribute)
      if (auto entry = dyn_cast<DictionaryAttr>(argument.getAsAttribute()))
        if (auto numbers = entry.getAs<DenseI64ArrayAttr>(kNumbersKey))
          return numbers;
  return {};
}

std::optional<DoesNotFit> DoesNotFit::read(Diagnostic &diagnostic) {
  ArrayRef<int64_t> numbers = getNumbers(diagnostic);
  if (numbers.size() != 3)
    return std::nullopt;
  DoesNotFit result{numbers[0], numbers[1], numbers[2]};
  for (Diagnostic &note : diagnostic.getNotes())
    for (int64_t size : getNumbers(note))
      result.peak.emplace_back(note.getLocation(), size);
  return result;
}

StringRef smem::getDoubt(const Buffer &buffer) {
  if (buffer.isExposed)
    return "other blocks can reach this buffer, so it lives for the whole "
           "kernel";
  if (buffer.escapes)
    return "this buffer's address escapes, so it lives to the end";
  if (!buffer.flights.empty())
    return "no wait is known to end an asynchronous access to this buffer, so "
           "it lives to the end";
  return "";
}

static void notePeak(InFlightDiagnostic &error, const ModuleAnalysis &module,
                     const Allocation &allocation, const Function &root) {
  llvm::SetVector<const Function *> functions;
  functions.insert(&root);
  for (size_t next = 0; next < functions.size(); ++next) {
    const FunctionAllocation &own = allocation.at(functions[next]);
    for (unsigned index : own.peak) {
      const Buffer &buffer = module.get(*functions[next]).uses.buffers[index];
      Diagnostic &note = error.attachNote(buffer.site->loc);
      int64_t size = own.extents[index].end - own.extents[index].begin;
      note << size << " bytes are live at the peak";
      // A frame is accounted for by its own buffers.
      if (!buffer.callee)
        attachNumbers(note, size);
      if (buffer.callee) {
        note << ", as the frame of this call";
        functions.insert(buffer.callee);
      } else if (StringRef why = getDoubt(buffer); !why.empty()) {
        note << "; " << why;
      }
    }
  }
}

static void explainAlternatives(InFlightDiagnostic &error,
                                const ModuleAnalysis &module,
                                const AllocationOptions &options,
                                const Function &function,
                                FunctionAllocation best, int64_t beside) {
  int64_t room = *options.getLimit() - beside;
  if (best.lowerBound <= room && options.solver.strategy != "auto") {
    AllocationOptions other = options;
    other.solver.strategy = "auto";
    if (FailureOr<Allocation> all = placeLeast(module, other); succeeded(all))
      best = all->at(&function);
  }
  if (best.lowerBound > room)
    error << "no placement fits, since the lower bound is "
          << best.lowerBound + beside;
  else if (best.size <= room)
    error << "a placement fits: strategy=auto needs " << best.size + beside;
  else
    error << "a placement may fit, since the lower bound is "
          << best.lowerBound + beside << "; try a higher effort";
}

static LogicalResult checkFit(const ModuleAnalysis &module,
                              const AllocationOptions &options,
                              const Allocation &allocation,
                              const Function &function, const Root &root) {
  const FunctionAllocation &own = allocation.at(&function);
  int64_t limit = options.getLimit().value_or(kMaxBytes);
  if (own.size + root.bytesBeside <= limit)
    return success();
  InFlightDiagnostic error = emitError(function.op->getLoc());
  attachNumbers(
      *error.getUnderlyingDiagnostic(),
      {own.size + root.bytesBeside, limit, own.lowerBound + root.bytesBeside});
  error << "kernel does not fit: it needs " << own.size + root.bytesBeside
        << " bytes, and the limit ";
  if (!options.capacity)
    error << "of " << StringRef(options.target->name) << " ";
  error << "is " << limit << "; ";
  explainAlternatives(error, module, options, function, own, root.bytesBeside);
  if (options.suggestsSpill && function.hasThreads &&
      module.getModel().isKernel(function.op))
    error << "; spill=true would move buffers to global memory";
  notePeak(error, module, allocation, function);
  for (const UnplannedMemory &memory : root.unplanned)
    error.attachNote(memory.op->getLoc())
        << memory.bytes << " bytes lie beside the arena";
  return error;
}

/// The largest arena that has as many resident blocks as one of `size` bytes.
static int64_t getRoom(const AllocationOptions &options,
                       const Function &function, const Root &root,
                       int64_t size) {
  int64_t room = options.getLimit().value_or(kMaxBytes);
  if (options.target) {
    BlockResources resources{function.getThreads(), options.registersPerThread};
    int64_t blocks =
        getResidentBlocks(*options.target, size + root.bytesBeside, resources);
    if (blocks != 0)
      room = std::min(room, getMaxBytes(*options.target, blocks));
  }
  return std::max(size, room - root.bytesBeside);
}

static FailureOr<Allocation> placeForOccupancy(const ModuleAnalysis &module,
                                               const AllocationOptions &options,
                                               const Roots &roots,
                                               const Allocation &least) {
  DenseMap<const Function *, int64_t> rooms;
  for (const auto &[function, root] : roots)
    rooms[function] =
        getRoom(options, *function, root, least.at(function).size);
  auto placeWith = [&](PlacementGoal forCallees) {
    return placeAll(module, options, [&](const Function &function) {
      return function.isRoot ? PlacementGoal{rooms.at(&function)} : forCallees;
    });
  };
  // Callees share nothing, if every root can afford that.
  FailureOr<Allocation> loose = placeWith({options.getLimit()});
  if (failed(loose) || llvm::all_of(rooms, [&](const auto &room) {
        return loose->at(room.first).size <= room.second;
      }))
    return loose;
  return placeWith({});
}

FailureOr<Allocation> smem::allocate(const ModuleAnalysis &module,
                                     const AllocationOptions &options) {
  FailureOr<Allocation> least = placeLeast(module, options);
  if (failed(least) || !options.getLimit())
    return least;
  Roots roots = findRoots(module);
  bool fits = true;
  for (const auto &[function, root] : roots)
    fits &= !options.enforcesLimit ||
            succeeded(checkFit(module, options, *least, *function, root));
  if (!fits)
    return failure();
  return options.objective == Objective::Bytes
             ? least
             : placeForOccupancy(module, options, roots, *least);
}
