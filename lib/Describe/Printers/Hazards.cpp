//===- Hazards.cpp - Print the accesses that nothing orders ---------------===//

#include "Labels.h"

#include "smem/Analysis/RecordedPlan.h"

#include <set>

using namespace mlir;
using namespace smem;

static StringRef getNoun(Hazard::Side side) {
  return side.mode == Mode::Write ? "write" : "read";
}

static void printHazard(const Labels &labels, ArrayRef<Extent> extents,
                        const Hazard &hazard, Sync kind) {
  auto [earlier, later, isReuse] = hazard;
  InFlightDiagnostic remark = emitRemark(labels.getNodeLoc(later.node));
  remark << getNoun(later) << " after " << getNoun(earlier) << " with no "
         << (kind == Sync::Barrier ? "barrier" : "proxy fence") << ": ";
  Extent a = extents[earlier.buffer], b = extents[later.buffer];
  if (!isReuse)
    remark << "both are of " << labels[later.buffer];
  else if (earlier.buffer == later.buffer)
    remark << labels[later.buffer] << " reuses the bytes of its last instance";
  else
    remark << labels[later.buffer] << " reuses bytes ["
           << std::max(a.begin, b.begin) << ", " << std::min(a.end, b.end)
           << ") of " << labels[earlier.buffer];
  remark.attachNote(labels.getNodeLoc(earlier.node))
      << "the earlier " << getNoun(earlier);
}

/// Those that are there before any fence or barrier is added.
static SmallVector<Hazard> findHazards(const FunctionAnalysis &analysis,
                                       ArrayRef<NodeAccesses> accesses,
                                       OrderingOptions options) {
  SmallVector<Hazard> found;
  if (accesses.empty())
    return found;
  HazardAnalysis hazards(analysis, accesses, options.withinBuffers);
  for (Region *scope : analysis.graph.getGroups()) {
    found.append(hazards.findOrderable(scope));
    found.append(hazards.findUnorderable(scope));
  }
  return found;
}

LogicalResult smem::printHazards(const PrintRequest &request,
                                 OrderingOptions options) {
  auto print = [&](const FunctionAnalysis &analysis, ArrayRef<Extent> extents,
                   RangeAccesses &ranges) {
    if (analysis.uses.buffers.empty())
      return;
    Labels labels(analysis, request.buffers);
    // Only the first hazard of a kind between two buffers is printed.
    std::set<std::tuple<Sync, unsigned, unsigned, Mode, Mode>> printed;
    for (auto [index, kind] : llvm::enumerate(kSyncKinds))
      for (const Hazard &hazard : findHazards(
               analysis, ranges.getNodeAccesses(extents, index), options))
        if (auto [earlier, later, isReuse] = hazard;
            labels.isSelected(earlier.buffer, later.buffer) &&
            printed
                .emplace(kind, earlier.buffer, later.buffer, earlier.mode,
                         later.mode)
                .second)
          printHazard(labels, extents, hazard, kind);
    if (printed.empty())
      emitRemark(analysis.function.op->getLoc(), "no hazards");
  };
  std::vector<Insertion> insertions;
  if (failed(findInsertions(request.module, readExtents, options, insertions,
                            print)))
    return failure();
  for (const Insertion &insertion : insertions)
    if (request.buffers.empty())
      emitRemark(insertion.before->getLoc())
          << "smem-insert-barriers would add a "
          << (insertion.kind == Sync::ProxyFence ? "proxy fence"
              : insertion.kind == Sync::Wait     ? "wait"
                                                 : "barrier")
          << " before this op";
  return success();
}
