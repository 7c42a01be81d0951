//===- Monitor.cpp - The verdict and the limits of a run ------------------===//

#include "Runtime/Monitor.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace smem;
using namespace smem::execution;

static constexpr uint64_t kMaxBlockBytes = uint64_t(1) << 30;

static std::string getCoordinates(int64_t id, const Extents &extents) {
  return llvm::formatv("({0}, {1}, {2})", id % extents[0],
                       id / extents[0] % extents[1],
                       id / extents[0] / extents[1]);
}

void Monitor::startBlock(int64_t linearId) {
  block = linearId;
  bytes = 0;
}

std::string Monitor::describe(uint32_t thread) const {
  if (thread >= launch.getNumThreads())
    return "a transfer";
  return "thread " + getCoordinates(thread, launch.block);
}

InFlightDiagnostic Monitor::reportFinding(Actor actor, StringRef kind) {
  verdict = Verdict::Finding;
  return emitError(getLoc(actor))
         << kind << ": " << describe(actor.thread) << " of block "
         << getCoordinates(block, launch.grid) << " ";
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
         << "the buffers of one block, with their shadow, are over the limit "
            "of 1 GiB";
}
