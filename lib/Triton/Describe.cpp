//===- Describe.cpp - The report of a Triton module -----------------------===//

#include "ColumnPlanner.h"
#include "Hardware.h"

#include "smem/Describe/Description.h"
#include "smem/Dialect/Attributes.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

namespace {

struct TritonSource : DescriptionSource {
  TritonSource(const WorkingCopy &copy, Hardware hardware)
      : copy(copy), hardware(std::move(hardware)) {}

  AllocationOptions getOptions(const Function &) const override {
    return hardware.options;
  }
  Operation *getOrigin(Operation *op) const override {
    return copy.sources.at(op);
  }
  StringRef getName(const Site &site) const override {
    return nameContents(getOrigin(site.op));
  }
  std::string getPurpose(const Site &site) const override {
    if (!site.pinnedOffset)
      return describeBuffer(getOrigin(site.op));
    return site.size == 0 ? "alignment of the frame"
                          : "address of tensor memory";
  }
  BlockResources getResources(const Function &) const override {
    return {hardware.threads, hardware.options.registersPerThread,
            copy.columns};
  }

  const WorkingCopy &copy;
  Hardware hardware;
};

} // namespace

/// Puts the module's own offsets in place of those of the smallest plan.
static void readOffsets(const FunctionAnalysis &analysis, int64_t kernelBytes,
                        FunctionAllocation &allocation) {
  allocation.size = analysis.function.isRoot ? kernelBytes : 0;
  for (auto [buffer, extent] :
       llvm::zip(analysis.uses.buffers, allocation.extents)) {
    if (!buffer.isLocal)
      continue;
    Operation *op = buffer.site->op;
    extent.begin = getInteger(op, kAllocationOffset).value_or(0);
    extent.end = extent.begin + getInteger(op, kAllocationSize).value_or(0);
    allocation.size = std::max(allocation.size, extent.end);
  }
  allocation.leastSize = std::min(allocation.leastSize, allocation.size);
}

/// The module cannot be replanned, so the report mentions no other placement.
static void noteObstacles(const WorkingCopy &copy, report::Arena &arena) {
  arena.leastBytes = arena.bytes;
  arena.conservativeBytes = 0;
  arena.doubts.clear();
  arena.savings.clear();
  arena.hasAllSavings = false;
  for (const Reason &obstacle : copy.obstacles)
    arena.notes.push_back("the module keeps Triton's placement: " +
                          obstacle.message);
}

/// Only the columns are known if the buffers must stay where they are, and
/// `notes` then gets the reason.
static FailureOr<report::Arena>
describeTensorMemory(const WorkingCopy &copy, TritonSource source,
                     std::vector<std::string> &notes) {
  report::Arena arena;
  int64_t limit = source.hardware.columnLimit;
  int64_t least = copy.columns;
  source.hardware.options = {};
  ColumnPlanner planner(copy, source.hardware.options);
  if (std::optional<Reason> obstacle = planner.findObstacle()) {
    if (copy.obstacles.empty())
      notes.push_back("tensor memory keeps Triton's placement: " +
                      obstacle->message);
  } else {
    if (failed(planner.analyze()))
      return failure();
    FailureOr<Allocation> allocation = planner.place();
    if (failed(allocation))
      return failure();
    least = std::min(least, roundColumns(planner.getEnd(*allocation), limit));
    for (auto &[function, own] : *allocation)
      own.extents = readTensorExtents(planner.getAnalysis().get(*function));
    report::Report report;
    smem::describePlan(planner.getAnalysis(), *allocation, {}, source, report);
    for (report::Arena &kernel : report.kernels)
      if (!kernel.buffers.empty())
        arena = std::move(kernel);
  }
  arena.bytes = copy.columns;
  arena.leastBytes = least;
  arena.limit = limit;
  return arena;
}

FailureOr<WorkingCopy> triton::copyWithSizes(ModuleOp module) {
  FailureOr<WorkingCopy> copy = WorkingCopy::create(module);
  if (succeeded(copy) && !copy->hasSizes)
    return emitError(copy->obstacles.front().loc)
           << "cannot describe this module: "
           << copy->obstacles.front().message;
  return copy;
}

FailureOr<report::Report>
triton::describePlan(ModuleOp module, const AllocationOptions &options) {
  FailureOr<WorkingCopy> copy = copyWithSizes(module);
  if (failed(copy))
    return failure();
  TritonModel model(*copy->module);
  auto analysis = ModuleAnalysis::build(
      model, *copy->module, AnalysisScope::Module, /*addsWaits=*/false);
  if (!analysis)
    return failure();
  TritonSource source(*copy, Hardware::read(module, options));
  source.hardware.options.keepsProblems = true;
  FailureOr<Allocation> allocation =
      placeSmallest(*analysis, source.hardware.options, /*isSizeOnly=*/true);
  if (failed(allocation))
    return failure();
  for (auto &[function, own] : *allocation)
    readOffsets(analysis->get(*function), copy->bytes, own);

  std::vector<Insertion> added;
  copy->module->walk([&](Operation *op) {
    if (op->hasAttr(kInsertedAttr) && getKind(op) != OpKind::TensorWait)
      added.push_back({op, model.getEffects(op).sync});
  });
  report::Report report;
  smem::describePlan(*analysis, *allocation, added, source, report);
  for (report::Arena &arena :
       llvm::concat<report::Arena>(report.kernels, report.callees)) {
    arena.space = "workgroup";
    if (!copy->obstacles.empty())
      noteObstacles(*copy, arena);
  }
  if (copy->tensorBuffers.empty() || report.kernels.empty())
    return report;
  report::Arena &kernel = report.kernels.front();
  FailureOr<report::Arena> tensor =
      describeTensorMemory(*copy, source, kernel.notes);
  if (failed(tensor))
    return failure();
  kernel.tensorMemory.push_back(std::move(*tensor));
  return report;
}
