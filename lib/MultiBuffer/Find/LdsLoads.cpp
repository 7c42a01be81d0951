//===- LdsLoads.cpp - Prove that AMD's waves can load a fill to LDS -------===//

#include "Find/Addresses.h"
#include "Find/Find.h"
#include "Transfers.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

/// Shuffles give a lane the offset of another, so all need the same base.
static bool hasOneBase(const LoopContext &context, Value memref) {
  while (!context.analysis.uniformity.isUniform(memref)) {
    auto view = memref.getDefiningOp<ViewLikeOpInterface>();
    if (!view || isa<amdgpu::FatRawBufferCastOp, memref::ViewOp>(view))
      return false;
    memref = view.getViewSource();
  }
  return true;
}

/// How many loads to LDS each wave makes at least for `write`.
static std::optional<int64_t> countLdsLoads(const LoopContext &context,
                                            FillAddresses &addresses,
                                            const FillWrite &write) {
  if (isa<amdgpu::GatherToLDSOp>(write.op))
    return addresses.countWaveRuns(write, std::nullopt).value_or(0);
  int64_t element = getElementBytes(write.target);
  int64_t widest = context.engine.ldsLoadBytes;
  if (write.isCooperative) {
    ViewCopy copy = getCopied(write);
    int64_t width = getLdsLoadBytes(copy, write.alignment, widest);
    std::optional<int64_t> runs = addresses.countWaveRuns(write, std::nullopt);
    if (!runs || width == 0)
      return std::nullopt;
    int64_t bytes = getMemRefType(copy.target).getNumElements() * element;
    return *runs * (bytes / width / context.engine.threads);
  }
  std::optional<RunCopy> copy = matchRunCopy(write.op);
  int64_t width = copy ? getLdsLoadBytes(*copy, write.alignment, widest) : 0;
  if (width == 0 || !hasOneBase(context, copy->source.memref))
    return std::nullopt;
  int64_t bytes = copy->getNumElements() * element;
  std::optional<int64_t> runs = addresses.countWaveRuns(write, bytes);
  return runs ? std::optional(*runs * bytes / width) : std::nullopt;
}

/// A test at run time would leave the number of loads unknown.
static bool readsAlignedWords(const FillWrite &write) {
  if (write.isCooperative)
    return getCopied(write).getSourceAlignment() >= kMinCopyBytes;
  std::optional<RunCopy> copy = matchRunCopy(write.op);
  return !copy || copy->source.alignment >= kMinCopyBytes;
}

MaybeObjection multibuffer::planLdsLoads(const LoopContext &context,
                                         FillAddresses &addresses, Fill &fill) {
  context.getBody()->walk([&](scf::ForOp loop) {
    auto isWithin = [&](const FillWrite &write) {
      return loop->isAncestor(write.op);
    };
    if (llvm::any_of(fill.writes, isWithin))
      if (std::optional<int64_t> count = addresses.getFixedTripCount(loop))
        fill.tripCounts.emplace_back(loop, *count);
  });
  for (const FillWrite &write : fill.writes) {
    std::optional<int64_t> loads = countLdsLoads(context, addresses, write);
    fill.loadsPerWave += loads.value_or(0);
    if (loads && !readsAlignedWords(write))
      return Objection{"a load to LDS reads aligned words, and an op is not "
                       "proven to; promise that with memref.assume_alignment",
                       write.op};
    if (loads)
      continue;
    if (llvm::all_of(fill.writes, [](const FillWrite &other) {
          return getWidestCopy(other) == 0;
        }))
      return objectToNoCopy(write.op);
    if (!context.analysis.function.blockSize)
      return Objection{"loads to LDS are counted for each wave, so the kernel "
                       "must declare known_block_size"};
    return Objection{"loads to LDS need all 64 lanes of a wave to copy to "
                     "adjacent words, with no padding, mask, guard or other "
                     "write, and an op is not proven to do so",
                     write.op};
  }
  return std::nullopt;
}
