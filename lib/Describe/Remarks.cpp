//===- Remarks.cpp - What the passes tell about their work ----------------===//

#include "smem/Describe/Remarks.h"

#include "smem/Describe/Description.h"

#include <mutex>

using namespace mlir;
using namespace smem;

static std::mutex engineMutex;

static auto getStart(RemarkKind kind) {
  return kind == RemarkKind::RemarkPassed   ? remark::passed
         : kind == RemarkKind::RemarkMissed ? remark::missed
                                            : remark::analysis;
}

/// The engine shows its filters only by starting a remark, which is dropped.
bool smem::isRemarkWanted(RemarkKind kind, Location loc) {
  if (!loc.getContext()->getRemarkEngine())
    return false;
  std::scoped_lock lock(engineMutex);
  auto trial =
      getStart(kind)(loc, remark::RemarkOpts::name("Trial").category("smem"));
  bool isWanted = static_cast<bool>(trial);
  trial = {};
  return isWanted;
}

void smem::addRemark(RemarkKind kind, const char *name, Location loc,
                     Operation *function, StringRef message,
                     ArrayRef<Metric> metrics) {
  if (!loc.getContext()->getRemarkEngine())
    return;
  std::scoped_lock lock(engineMutex);
  auto remark = getStart(kind)(
      loc, remark::RemarkOpts::name(name).category("smem").function(
               getFunctionName(function)));
  remark << message;
  for (auto [key, value] : metrics)
    remark << remark::metric(key, value);
}

namespace smem::statistics {

Counter kernels("smem-allocate", "kernels", "Kernels planned");
Counter kernelsProvenLeast("smem-allocate", "kernels-proven-least",
                           "Kernels whose arena is at its lower bound");
Counter buffers("smem-allocate", "buffers", "Buffers placed");
Counter bufferBytes("smem-allocate", "buffer-bytes", "Bytes of those buffers");
Counter arenaBytes("smem-allocate", "arena-bytes", "Bytes of the arenas");
Counter barriers("smem-insert-barriers", "barriers", "Barriers added");
Counter fences("smem-insert-barriers", "fences", "Proxy fences added");
Counter modulesVerified("smem-verify", "modules", "Modules accepted");
Counter functionsLowered("smem-lower", "functions", "Functions lowered");
Counter tritonModules("smem-triton-replan", "modules", "Modules changed");
Counter tritonBytesSaved("smem-triton-replan", "bytes-saved", "Bytes saved");
Counter tritonBarriers("smem-triton-replan", "barriers", "Barriers added");

ArrayRef<const Counter *> getAll() {
  static const std::vector<const Counter *> all = {
      &kernels,       &kernelsProvenLeast, &buffers,
      &bufferBytes,   &arenaBytes,         &barriers,
      &fences,        &modulesVerified,    &functionsLowered,
      &tritonModules, &tritonBytesSaved,   &tritonBarriers};
  return all;
}

} // namespace smem::statistics
