//===- Search.cpp - Choose the rewrites that give the smallest slabs ------===//

#include "Rewrites.h"

#include "smem/Dialect/Silence.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Sizes.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace smem;
using namespace smem::host;

void host::simplify(ModuleOp module, RewritePatternSet patterns) {
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(
      GreedySimplifyRegionLevel::Disabled);
  // What has not converged is still right.
  (void)applyPatternsGreedily(module, std::move(patterns), config);
}

namespace {

struct Choice {
  bool rematerializes = true, fuses = true, isInPlace = true,
       writesIntoConsumers = true;
  /// 0 for no tiling.
  int64_t tileBytes = 0;
};

class Search {
public:
  Search(ModuleOp source, Options options)
      : source(source), options(std::move(options)) {}

  /// Null if nothing is better than the source.
  OwningOpRef<ModuleOp> run() {
    std::optional<int64_t> original = measure(source);
    if (original.value_or(0) == 0)
      return nullptr;
    tryChoice({});
    for (bool Choice::*rewrite :
         {&Choice::fuses, &Choice::writesIntoConsumers, &Choice::isInPlace,
          &Choice::rematerializes}) {
      Choice without = chosen;
      without.*rewrite = false;
      tryChoice(without);
    }
    // A smaller tile costs time and code, so it must save 3%. It may take a few
    // steps to reach the ops that make the peak.
    constexpr int64_t kMinTileBytes = 1024;
    constexpr int kMaxMisses = 3;
    Choice tiled;
    tiled.tileBytes = std::min(least, *original);
    for (int misses = 0;
         misses < kMaxMisses && (tiled.tileBytes /= 2) >= kMinTileBytes;)
      misses = tryChoice(tiled, /*gain=*/least / 32) ? 0 : misses + 1;
    return least < *original ? std::move(best) : nullptr;
  }

private:
  /// The bytes of all slabs, and of the buffers that stay out of them.
  std::optional<int64_t> measure(ModuleOp module) const {
    OwningOpRef<ModuleOp> copy = module.clone();
    if (failed(runBufferization(*copy)))
      return std::nullopt;
    FailureOr<std::vector<FunctionPlan>> plans = plan(*copy, options);
    if (failed(plans))
      return std::nullopt;
    int64_t bytes = 0;
    for (const FunctionPlan &function : *plans)
      for (const Slab &slab : function.slabs)
        bytes += slab.solution.peak;
    copy->walk([&](memref::AllocOp alloc) {
      if (alloc.getType().hasStaticShape())
        bytes += getSpanInBytes(alloc.getType(), {}, {}, alloc, alloc.getLoc())
                     .value_or(0);
    });
    return bytes;
  }

  /// Keeps `choice` if it saves more than `gain` bytes.
  bool tryChoice(Choice choice, int64_t gain = 0) {
    OwningOpRef<ModuleOp> module = source.clone();
    if (choice.rematerializes)
      rematerializeFills(*module);
    if (choice.fuses)
      fuseElementwiseOps(*module);
    if (choice.tileBytes != 0) {
      int64_t count = tileAndFuse(*module, choice.tileBytes);
      // Smaller tiles only add to their number, so these were tried before.
      if (count == std::exchange(numTiles, count))
        return false;
    }
    if (choice.isInPlace)
      computeInPlace(*module);
    if (choice.writesIntoConsumers)
      writeIntoConsumers(*module);
    std::optional<int64_t> bytes = measure(*module);
    if (!bytes || *bytes >= least - gain)
      return false;
    least = *bytes;
    chosen = choice;
    best = std::move(module);
    return true;
  }

  ModuleOp source;
  Options options;
  OwningOpRef<ModuleOp> best;
  Choice chosen;
  int64_t numTiles = 0;
  int64_t least = std::numeric_limits<int64_t>::max();
};

} // namespace

void host::reducePeak(ModuleOp module, Options options) {
  if (!containsOp(module, [](Operation *op) {
        return isRewritable(op) || isa<tensor::ConcatOp>(op);
      }))
    return;
  options.effort = std::min(options.effort, 1U);
  // What is wrong with the source is reported when it is planned in earnest.
  SilencedDiagnostics silence(module.getContext());
  if (OwningOpRef<ModuleOp> best = Search(module, std::move(options)).run())
    module.getBodyRegion().takeBody(best->getBodyRegion());
}
