//===- Trials.cpp - Let the planner measure a rewritten kernel ------------===//

#include "Trials.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/Silence.h"
#include "smem/Models/Spaces.h"
#include "smem/Planner/Planner.h"
#include "smem/Planner/Request.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

Trials::Trials(Operation *kernel, Operation *top, bool hasCallees,
               AllocationOptions options, Rewrite rewrite)
    : kernel(kernel), top(top), hasCallees(hasCallees),
      options(std::move(options)), rewrite(std::move(rewrite)) {
  this->options.enforcesLimit = false;
}

/// Only the allocations of rings are marked as conservative by this pass.
static bool joinsSlots(const BufferUses &uses, ArrayRef<Extent> extents) {
  // (begin, end, is a slot)
  SmallVector<std::tuple<int64_t, int64_t, bool>> placed;
  for (auto [buffer, extent] : llvm::zip(uses.buffers, extents))
    if (buffer.isLocal)
      placed.emplace_back(extent.begin, extent.end,
                          buffer.site->op->hasAttr(kConservativeAttr) &&
                              buffer.site->kind == Site::Kind::Allocation);
  llvm::sort(placed);
  int64_t partEnd = 0, slotEnd = 0;
  for (auto [begin, end, isSlot] : placed) {
    if (begin >= partEnd)
      slotEnd = 0;
    if (isSlot && slotEnd != 0 && begin >= slotEnd)
      return true;
    if (isSlot && (slotEnd == 0 || end < slotEnd))
      slotEnd = end;
    partEnd = std::max(partEnd, end);
  }
  return false;
}

/// Lowering refuses this if the callee has other callers too.
static LogicalResult checkCallees(Surroundings &surroundings,
                                  Operation *kernel) {
  SmallVector<Operation *> reached =
      surroundings.getLinkage().getReached(kernel);
  for (Operation *callee : llvm::drop_begin(reached))
    if (containsOp(callee, [&](Operation *op) {
          return surroundings.takesDynamicMemory(op);
        }))
      return emitError(callee->getLoc(), "a callee takes the dynamic shared "
                                         "memory, which the arena would move");
  return success();
}

std::optional<Measurement> Trials::plan() {
  Model model(getWorkgroupSpace(kernel->getContext()));
  std::unique_ptr<ModuleAnalysis> module =
      hasCallees ? ModuleAnalysis::build(model, top)
                 : ModuleAnalysis::build(model, kernel, AnalysisScope::Kernel);
  if (!module)
    return std::nullopt;
  FailureOr<Allocation> allocation = allocate(*module, options);
  if (failed(allocation))
    return std::nullopt;
  const FunctionAllocation &own =
      allocation->at(module->getFunctions().lookup(kernel));
  const Target *target =
      getOptionsFor(kernel, model.getSpace(), options).target;
  Surroundings surroundings(model);
  MemoryLayout layout = surroundings.layOut(kernel, own.size, target);
  if (layout.isDynamic &&
      (failed(surroundings.checkDynamicArena(kernel, top)) ||
       failed(checkCallees(surroundings, kernel))))
    return std::nullopt;
  return Measurement{layout,
                     layout.bytes - layout.padding - own.size + own.lowerBound,
                     joinsSlots(module->get(kernel).uses, own.extents)};
}

const Measurement *Trials::measure(const Depths &depths) {
  auto [entry, isNew] = results.try_emplace(depths);
  Result &result = entry->second;
  if (isNew) {
    SilencedDiagnostics silence(kernel->getContext());
    DictionaryAttr attributes = kernel->getAttrDictionary();
    Region &body = kernel->getRegion(0);
    Region original;
    original.takeBody(body);
    IRMapping mapping;
    original.cloneInto(&body, mapping);
    rewrite(depths, mapping);
    result.measurement = plan();
    body.takeBody(original);
    kernel->setAttrs(attributes);
    if (silence.first)
      result.error = silence.first->second;
  }
  return result.measurement ? &*result.measurement : nullptr;
}
