//===- Fit.cpp - Say why a kernel does not fit ----------------------------===//

#include "Obstacles.h"
#include "Placement.h"

using namespace mlir;
using namespace smem;

static constexpr llvm::StringLiteral kNumbersKey = "smem.does_not_fit";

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

/// `immovable` is empty, or says why each buffer of `root` cannot be spilled.
static void notePeak(InFlightDiagnostic &error, const ModuleAnalysis &module,
                     const Allocation &allocation, const Function &root,
                     ArrayRef<std::string> immovable) {
  for (auto [function, index] : getBuffersAtPeak(module, allocation, &root)) {
    const Buffer &buffer = module.get(*function).uses.buffers[index];
    Extent extent = allocation.at(function).extents[index];
    Diagnostic &note = error.attachNote(buffer.site->loc);
    note << extent.end - extent.begin << " bytes are live at the peak";
    // A frame is accounted for by its own buffers.
    if (buffer.callee) {
      note << ", as the frame of this call";
      continue;
    }
    attachNumbers(note, extent.end - extent.begin);
    if (StringRef why = explainAssumption(buffer); !why.empty())
      note << "; " << why;
    if (function == &root && !immovable.empty() && !immovable[index].empty())
      note << "; it cannot be spilled, because " << immovable[index];
  }
}

static void explainPacking(InFlightDiagnostic &error,
                           const ModuleAnalysis &module,
                           const Allocation &allocation, const Function &root) {
  for (auto [function, index] : getBuffersAtPeak(module, allocation, &root)) {
    if (Type element = getUnpackedElement(
            *module.get(*function).uses.buffers[index].site)) {
      error << "; each element of type " << element
            << " is counted as a byte, so packing such elements has to come "
               "before planning";
      return;
    }
  }
}

/// Returns why each buffer cannot be spilled, if that stands in the way.
static std::vector<std::string> explainSpill(InFlightDiagnostic &error,
                                             const FunctionAnalysis &analysis,
                                             const FunctionAllocation &own,
                                             const LimitedRoot &root) {
  const AllocationOptions &options = root.options;
  if ((!options.suggestsSpill && !options.hasSpilled) ||
      !analysis.function.hasThreads ||
      !analysis.model.isKernel(analysis.function.op))
    return {};
  std::vector<std::string> reasons = explainImmovable(analysis);
  int64_t bytes = getImmovableBytes(analysis, own, options, reasons);
  if (!root.fits(bytes)) {
    error << "; spilling cannot help, since " << root.layOut(bytes).bytes
          << " bytes must stay in shared memory";
  } else if (options.hasSpilled) {
    error << "; no more buffers could be spilled";
  } else {
    error << "; spill=true would move buffers to global memory";
    return {};
  }
  return reasons;
}

/// What an arena of `size` bytes needs of the limit that `layout` exceeds.
static int64_t getNeededBytes(const LimitedRoot &root,
                              const MemoryLayout &layout, int64_t size) {
  MemoryLayout other = root.layOut(size);
  return layout.bytes > *root.options.getLimit() ? other.bytes
                                                 : other.staticBytes;
}

static void explainAlternatives(InFlightDiagnostic &error,
                                const ModuleAnalysis &module,
                                const AllocationOptions &options,
                                const LimitedRoot &root,
                                FunctionAllocation best) {
  MemoryLayout layout = root.layOut(best.size);
  if (root.fits(best.lowerBound) && options.solver.strategy != "auto") {
    AllocationOptions other = options;
    other.solver.strategy = "auto";
    if (FailureOr<Allocation> all = placeSmallest(module, other);
        succeeded(all))
      best = all->at(&root.function);
  }
  int64_t bound = getNeededBytes(root, layout, best.lowerBound);
  if (!root.fits(best.lowerBound))
    error << "no placement fits, since the lower bound is " << bound;
  else if (root.fits(best.size))
    error << "a placement fits: strategy=auto needs "
          << getNeededBytes(root, layout, best.size);
  else
    error << "a placement may fit, since the lower bound is " << bound
          << "; try a higher effort";
}

LogicalResult smem::checkFit(const ModuleAnalysis &module,
                             const AllocationOptions &options,
                             const Allocation &allocation,
                             const LimitedRoot &root) {
  const Function &function = root.function;
  const FunctionAllocation &own = allocation.at(&function);
  MemoryLayout layout = root.layOut(own.size);
  auto [needed, limit] = layout.compareWith(*root.options.getLimit());
  if (needed <= limit)
    return success();
  bool isStatic = limit != root.options.getLimit();
  InFlightDiagnostic error = emitError(function.op->getLoc());
  attachNumbers(*error.getUnderlyingDiagnostic(),
                {needed, limit, getNeededBytes(root, layout, own.lowerBound)});
  error << "kernel does not fit: it needs " << needed
        << " bytes, and the limit ";
  if (isStatic)
    error << "of static memory ";
  else if (!root.options.capacity)
    error << "of " << StringRef(root.options.target->name) << " ";
  error << "is " << limit << "; ";
  explainAlternatives(error, module, options, root, own);
  explainPacking(error, module, allocation, function);
  std::vector<std::string> immovable =
      explainSpill(error, module.get(function), own, root);
  if (isStatic && !layout.whyStatic.empty())
    error.attachNote() << layout.whyStatic;
  if (!root.options.capacity && !lookupTarget(root.options.target->name))
    error.attachNote() << "every chip of its vendor has that much; if this one "
                          "has more, give a capacity";
  notePeak(error, module, allocation, function, immovable);
  for (const UnplannedMemory &memory : layout.unplanned)
    error.attachNote(memory.op->getLoc())
        << memory.bytes << " bytes lie beside the arena";
  if (layout.padding != 0)
    error.attachNote() << layout.padding << " bytes may be lost to alignment";
  return error;
}
