//===- Remarks.cpp - Say which buffers get no ring ------------------------===//

#include "Fills.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Plan.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

/// Buffers of one loop with the same reason share a remark.
void multibuffer::remarkOnRefusals(ArrayRef<Refusal> refusals,
                                   const DenseSet<Operation *> &changed) {
  llvm::MapVector<std::pair<Operation *, StringRef>,
                  SmallVector<const Refusal *>>
      groups;
  for (const Refusal &refusal : refusals)
    groups[{refusal.loop, refusal.reason}].push_back(&refusal);
  for (const auto &[key, group] : groups) {
    InFlightDiagnostic remark = emitRemark(key.first->getLoc());
    remark << (changed.contains(key.first)
                   ? "a buffer of this loop keeps one stage: "
                   : "this loop is not multi-buffered: ")
           << key.second;
    DenseSet<Location> named;
    for (const Refusal *refusal : group) {
      if (refusal->culprit && named.insert(*refusal->culprit).second)
        remark.attachNote(refusal->culprit) << "this is the op";
      remark.attachNote(refusal->buffer) << "this is the buffer";
    }
  }
}

void multibuffer::remarkOnOtherBuffers(const FunctionAnalysis &analysis,
                                       const FoundLoops &found) {
  Operation *kernel = analysis.function.op;
  DenseSet<Location> seen;
  for (const Refusal &refusal : found.refusals)
    seen.insert(refusal.buffer);
  for (const FilledLoop &loop : found.loops)
    for (const Fill &fill : loop.fills)
      seen.insert(fill.loc);
  bool hasBuffers = false;
  for (const Buffer &buffer : analysis.uses.buffers) {
    if (!buffer.site || !buffer.isLocal ||
        buffer.site->kind == Site::Kind::Frame ||
        buffer.site->kind == Site::Kind::Scratch)
      continue;
    hasBuffers = true;
    if (getFixedStages(*buffer.site).value_or(1) > 1 &&
        !seen.contains(buffer.site->loc))
      emitWarning(buffer.site->loc)
          << "'" << kStagesAttr << "' has no effect, since no loop fills this "
          << "buffer from global memory and reads it";
  }
  if (hasBuffers && seen.empty() && analysis.model.isKernel(kernel))
    emitRemark(kernel->getLoc(),
               "no structured loop of this kernel fills a buffer from global "
               "memory and reads it, so nothing is multi-buffered");
}
