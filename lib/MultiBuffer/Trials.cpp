//===- Trials.cpp - Let the planner measure a rewritten kernel ------------===//

#include "Trials.h"

#include "smem/Dialect/Silence.h"
#include "smem/Models/Spaces.h"
#include "smem/Planner/Planner.h"
#include "smem/Planner/Request.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

Trials::Trials(Operation *kernel, Operation *scope, AllocationOptions options,
               Rewrite rewrite)
    : kernel(kernel), scope(scope), options(std::move(options)),
      rewrite(std::move(rewrite)) {
  this->options.enforcesLimit = false;
}

std::optional<Measurement> Trials::plan() {
  Model model(getWorkgroupSpace(kernel->getContext()));
  std::unique_ptr<ModuleAnalysis> module = ModuleAnalysis::build(
      model, scope,
      scope == kernel ? AnalysisScope::Kernel : AnalysisScope::Module);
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
  return Measurement{layout,
                     layout.bytes - layout.padding - own.size + own.lowerBound};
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
