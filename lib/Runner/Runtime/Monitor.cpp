//===- Monitor.cpp - The verdict and the limits of a run ------------------===//

#include "Runtime/Monitor.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

static constexpr uint64_t kMaxBlockBytes = uint64_t(1) << 30;

static std::string getCoordinates(int64_t id, const Extents &extents) {
  return llvm::formatv("({0}, {1}, {2})", id % extents[0],
                       id / extents[0] % extents[1],
                       id / extents[0] / extents[1]);
}

void Monitor::startCluster(int64_t linearId) {
  cluster = linearId;
  bytes = 0;
}

int64_t Monitor::getBlock(uint32_t thread) const {
  int64_t rank = getRank(thread) % launch.getClusterBlocks();
  int64_t outer = cluster;
  int64_t block = 0;
  int64_t stride = 1;
  for (auto [blocks, together] : llvm::zip(launch.grid, launch.cluster)) {
    int64_t clusters = blocks / together;
    block += (outer % clusters * together + rank % together) * stride;
    outer /= clusters;
    rank /= together;
    stride *= blocks;
  }
  return block;
}

std::string Monitor::describeBlock(uint32_t thread) const {
  return " of block " + getCoordinates(getBlock(thread), launch.grid);
}

std::string Monitor::describe(uint32_t thread) const {
  if (thread >= launch.getClusterThreads())
    return "a transfer";
  return "thread " + getCoordinates(thread % blockThreads, launch.block) +
         (launch.getClusterBlocks() > 1 ? describeBlock(thread) : "");
}

InFlightDiagnostic Monitor::reportFinding(Actor actor, StringRef kind) {
  verdict = Verdict::Finding;
  return emitError(getLoc(actor))
         << kind << ": " << describe(actor.thread)
         << (launch.getClusterBlocks() > 1 ? "" : describeBlock(actor.thread))
         << " ";
}

InFlightDiagnostic Monitor::reportBadInput(Location loc) {
  verdict = Verdict::BadInput;
  return emitError(loc);
}

LogicalResult Monitor::checkSteps(Actor actor) {
  constexpr uint64_t kStepsPerCheck = 1 << 16;
  if (options.shouldStop && options.shouldStop())
    return reportBadInput(getLoc(actor)) << "the run was stopped";
  nextCheck = std::min(options.maxSteps, steps + kStepsPerCheck);
  if (steps <= options.maxSteps)
    return success();
  return reportBadInput(getLoc(actor))
         << "the kernel is still running at the limit of " << options.maxSteps
         << " steps; --max-steps raises it";
}

LogicalResult Monitor::spendBytes(Actor actor, uint64_t count) {
  bytes = llvm::SaturatingAdd(bytes, count);
  if (bytes <= kMaxBlockBytes)
    return success();
  return reportBadInput(getLoc(actor))
         << "the buffers of one block or cluster, with their shadow, are over "
            "the limit of 1 GiB";
}
