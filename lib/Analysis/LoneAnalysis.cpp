//===- LoneAnalysis.cpp - One function, without a plan in view ------------===//

#include "smem/Analysis/LoneAnalysis.h"

#include "smem/Analysis/InFlight.h"
#include "smem/Analysis/Liveness.h"

using namespace mlir;
using namespace smem;

LoneAnalysis::LoneAnalysis(Model &model, Operation *op, FunctionGraph graph)
    : functions(std::move(graph)), divergence(model, functions),
      analysis{model, *functions.lookup(op), functions.lookup(op)->graph,
               divergence, Zones(functions.lookup(op)->graph, divergence)} {}

std::unique_ptr<LoneAnalysis> LoneAnalysis::build(Model &model,
                                                  Operation *functionOp) {
  FailureOr<FunctionGraph> graph = FunctionGraph::buildAlone(model, functionOp);
  if (failed(graph))
    return nullptr;
  std::unique_ptr<LoneAnalysis> result(
      new LoneAnalysis(model, functionOp, std::move(*graph)));
  auto getGlobalSite = [&](Operation *global) {
    std::unique_ptr<Site> &site = result->globals[global];
    if (SmallVector<Site, 1> sites;
        !site && succeeded(model.getSites(global, sites)))
      site = std::make_unique<Site>(sites.front());
    return site.get();
  };
  ModuleContext context{model, result->functions, /*getUses=*/nullptr,
                        getGlobalSite};
  const Function &function = result->analysis.function;
  FailureOr<BufferUses> uses = collectBufferUses(context, function);
  if (failed(uses) || failed(traceFlights(context, function, *uses)))
    return nullptr;
  for (Buffer &buffer : uses->buffers)
    buffer.isLocal = true;
  result->analysis.uses = std::move(*uses);
  return result;
}

llvm::BitVector smem::findDoubledBuffers(const FunctionAnalysis &analysis) {
  Liveness references = Liveness::ofReferences(analysis);
  const BufferUses &uses = analysis.uses;
  llvm::BitVector doubled(uses.buffers.size());
  for (auto [index, name] : llvm::enumerate(uses.aliases.getNames())) {
    for (unsigned buffer : name.buffers) {
      if (uses.buffers[buffer].isRenewedInFlight)
        doubled.set(buffer);
      for (unsigned node : uses.buffers[buffer].renewals)
        if (uses.mayBeOld(index, buffer) && node != name.definition &&
            references.isLive(index, node))
          doubled.set(buffer);
    }
  }
  return doubled;
}

bool smem::isInParallelRegion(const Model &model, Operation *op) {
  for (op = op->getParentOp(); op && !model.isFunction(op);
       op = op->getParentOp())
    if (model.getRegionFlow(op) == RegionFlow::Parallel)
      return true;
  return false;
}
