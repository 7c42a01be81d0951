//===- MultiBuffer.cpp - Choose the depths of each kernel's rings ---------===//

#include "smem/MultiBuffer/MultiBuffer.h"

#include "Depths.h"
#include "Fills.h"
#include "Trials.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Spaces.h"
#include "smem/Models/Targets.h"
#include "smem/Planner/Request.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

/// Every target gives a block this much.
static constexpr int64_t kBytesWithoutTarget = 48 << 10;

static constexpr int64_t kMBarrierBytes = 8;

/// Whether `kernel` is also for a vendor that the table of targets lacks.
static bool hasForeignTarget(Operation *kernel) {
  auto module = kernel->getParentOfType<gpu::GPUModuleOp>();
  ArrayAttr attached = module ? module.getTargetsAttr() : nullptr;
  bool isForSpirv = false;
  for (Operation *op = kernel; op; op = op->getParentOp())
    isForSpirv |= op->hasAttr("spirv.target_env");
  return isForSpirv ||
         (attached && attached.size() > getAllTargets(kernel).size());
}

/// What all targets of `kernel` have. With none, its ops show the vendor.
static CopyEngine getEngine(const Function &function, const Target *given) {
  Operation *kernel = function.op;
  SmallVector<const Target *, 2> targets = getAllTargets(kernel, given);
  if (!given && hasForeignTarget(kernel))
    return {};
  if (targets.empty()) {
    bool isAmd = containsOp(kernel, [](Operation *op) {
      return isa_and_present<amdgpu::AMDGPUDialect, ROCDL::ROCDLDialect>(
          op->getDialect());
    });
    targets.push_back(lookupTarget(isAmd ? "gfx942" : "sm_80"));
  }
  CopyEngine engine{true, INT64_MAX,
                    function.blockSize ? *function.getThreads() : 0};
  for (const Target *target : targets) {
    engine.hasCpAsync &= target->hasCpAsync;
    engine.ldsLoadBytes = std::min(engine.ldsLoadBytes, target->ldsLoadBytes);
  }
  return engine;
}

namespace {

class KernelPipeliner {
public:
  KernelPipeliner(const FunctionAnalysis &analysis, Operation *top,
                  const AllocationOptions &given, const Options &options);

  /// Leaves the IR as it is.
  LogicalResult choose();
  void apply();

private:
  bool fits(const Depths &tried, int64_t bytes) {
    const Measurement *result = trials.measure(tried);
    return result && result->layout.fits(bytes);
  }
  bool isAmd() const { return engine.ldsLoadBytes != 0; }
  Operation *findRolledLoop(ArrayRef<int64_t> tried) const;
  void keepSlotsApart();
  void addRanges();
  void warnOfLaunchSize();
  StringRef findLimit(size_t ring, const FilledLoop &loop, const Fill &fill);
  DictionaryAttr describe(size_t ring, const FilledLoop &loop,
                          const Fill &fill);

  Operation *kernel;
  const Options &options;
  AllocationOptions planning;
  CopyEngine engine;
  FoundLoops found;
  Trials trials;
  /// The most bytes for one block, and for each of `minBlocks`.
  int64_t limit, budget;
  SmallVector<DepthRange> ranges;
  Depths depths;
  SmallVector<Attribute> records;
};

} // namespace

KernelPipeliner::KernelPipeliner(const FunctionAnalysis &analysis,
                                 Operation *top, const AllocationOptions &given,
                                 const Options &options)
    : kernel(analysis.function.op), options(options),
      planning(getOptionsFor(kernel, analysis.model.getSpace(), given)),
      engine(getEngine(analysis.function, given.target)),
      found(findLoops(analysis, engine, planning.overwrites, planning.target)),
      trials(kernel, top, !analysis.function.callees.empty(), given,
             [this](const Depths &tried, const IRMapping &mapping) {
               rewriteKernel(kernel, found.loops, tried, engine, mapping);
             }),
      limit(planning.getLimit().value_or(kBytesWithoutTarget)),
      budget(planning.target ? planning.getRoom(options.minBlocks) : limit) {
  remarkOnOtherBuffers(analysis, found);
  if (!found.loops.empty() && !given.capacity &&
      Surroundings(analysis.model).hasUnboundedDynamicMemory(kernel))
    for (const FilledLoop &loop : std::exchange(found.loops, {}))
      for (const Fill &fill : loop.fills)
        found.refusals.push_back(
            {loop.op, fill.loc,
             "the kernel's dynamic shared memory has no known size, so no "
             "bytes are known to be spare; give a capacity for the rest"});
}

void KernelPipeliner::addRanges() {
  Operation *outermost = nullptr;
  unsigned nest = 0;
  for (const FilledLoop &loop : found.loops) {
    if (!outermost || !outermost->isAncestor(loop.op)) {
      outermost = loop.op;
      ++nest;
    }
    int64_t most = std::clamp<int64_t>(loop.tripCount.value_or(INT64_MAX), 1,
                                       options.maxStages);
    for (const Fill &fill : loop.fills)
      ranges.push_back(
          {fill.fixedStages.value_or(1), fill.fixedStages.value_or(most),
           fill.bytes,
           fill.getSlotBytes() + (fill.expectation ? kMBarrierBytes : 0),
           nest});
  }
}

/// Why a ring is no deeper, as docs/plan-format.md names it.
StringRef KernelPipeliner::findLimit(size_t ring, const FilledLoop &loop,
                                     const Fill &fill) {
  Depths deeper = depths;
  ++deeper[ring];
  if (fill.fixedStages)
    return "smem.stages";
  if (loop.tripCount && *loop.tripCount <= depths[ring])
    return "iterations";
  if (depths[ring] == options.maxStages)
    return "max-stages";
  if (!trials.measure(deeper))
    return "planner";
  if (fits(deeper, budget) && findRolledLoop(deeper))
    return "unrolling";
  return fits(deeper, limit) && budget < limit ? "min-blocks" : "capacity";
}

/// Also says why, if the buffer keeps one stage.
DictionaryAttr KernelPipeliner::describe(size_t ring, const FilledLoop &loop,
                                         const Fill &fill) {
  Builder builder(kernel);
  StringRef limitedBy = findLimit(ring, loop, fill);
  SmallVector<NamedAttribute> entries = {
      {"at", fill.loc},
      {"stages", builder.getI64IntegerAttr(depths[ring])},
      {"stage_bytes", builder.getI64IntegerAttr(fill.getSlotBytes())},
      {"limited_by", builder.getStringAttr(limitedBy)}};
  Depths deeper = depths;
  ++deeper[ring];
  const Measurement *now = trials.measure(depths);
  const Measurement *next = trials.measure(deeper);
  if (now && next)
    entries.emplace_back(
        "next_stage_bytes",
        builder.getI64IntegerAttr(next->layout.bytes - now->layout.bytes));
  if (depths[ring] > 1)
    return builder.getDictionaryAttr(entries);

  std::string reason = llvm::formatv("{0} allows no second stage", limitedBy);
  if (limitedBy == "iterations")
    reason = "the loop has no second iteration";
  else if (limitedBy == "planner")
    reason = "the planner refuses the kernel with a second stage: " +
             trials.getError(deeper).str();
  else if (limitedBy == "capacity" || limitedBy == "min-blocks")
    reason = llvm::formatv(
        "with a second stage the kernel needs {0} bytes, and {1} is {2}",
        next->layout.compareWith(budget).first,
        budget < limit ? "the room that min-blocks leaves" : "the limit",
        next->layout.compareWith(budget).second);
  found.refusals.push_back({loop.op, fill.loc, reason});
  return builder.getDictionaryAttr(entries);
}

/// A loop that would have to be unrolled too far, for LLVM to tell its slots
/// apart.
Operation *KernelPipeliner::findRolledLoop(ArrayRef<int64_t> tried) const {
  for (const FilledLoop &loop : found.loops) {
    int64_t period = 1;
    for (size_t count = loop.fills.size(); count != 0; --count)
      period =
          std::min(std::lcm(period, tried.consume_front()), int64_t{INT32_MAX});
    if (isAmd() &&
        std::min(period, loop.tripCount.value_or(period)) > kMaxUnrolled)
      return loop.op;
  }
  return nullptr;
}

/// On AMD, that is worth the bytes if the chosen depths still fit.
void KernelPipeliner::keepSlotsApart() {
  auto areJoined = [&] { return trials.measure(depths)->joinsSlots; };
  if (areJoined()) {
    engine.keepsSlotsApart = true;
    trials.forget();
    engine.keepsSlotsApart = fits(depths, budget) && !areJoined();
    trials.forget();
  }
  if (Operation *loop = findRolledLoop(depths))
    emitWarning(loop->getLoc())
        << "LLVM will wait for all loads in each iteration, since the least "
           "common multiple of the depths is above "
        << kMaxUnrolled;
  else if (areJoined())
    emitRemark(kernel->getLoc(),
               "another buffer reuses several slots, so LLVM cannot tell those "
               "apart, and will wait for some loads early; a lower max-stages "
               "may leave room to avoid that");
}

LogicalResult KernelPipeliner::choose() {
  if (found.loops.empty())
    return success();
  if (options.minBlocks > 1 && !planning.target)
    return emitError(kernel->getLoc(), "min-blocks needs a target");
  if (planning.target &&
      options.minBlocks > planning.target->blocksPerProcessor)
    return emitError(kernel->getLoc())
           << "min-blocks is " << options.minBlocks << ", but a processor of "
           << StringRef(planning.target->name) << " holds at most "
           << planning.target->blocksPerProcessor << " blocks";
  addRanges();
  depths = chooseDepths(ranges, [&](const Depths &tried) {
    if (findRolledLoop(tried))
      return Trial{false, 0};
    const Measurement *result = trials.measure(tried);
    return Trial{fits(tried, budget), result ? result->leastBytes - budget : 0};
  });
  if (*llvm::max_element(depths) > 1) {
    const Measurement *result = trials.measure(depths);
    if (!result)
      return emitError(kernel->getLoc())
             << "the planner refuses the depths that '" << kStagesAttr
             << "' asks for: " << trials.getError(depths);
    if (auto [needed, allowed] = result->layout.compareWith(limit);
        needed > allowed && planning.getLimit() && !options.isPlannedNext)
      return emitError(kernel->getLoc())
             << "kernel does not fit: it needs " << needed << " bytes with the "
             << "depths that '" << kStagesAttr
             << "' asks for, and the limit is " << allowed;
  }
  for (const FilledLoop &loop : found.loops)
    for (const Fill &fill : loop.fills)
      records.push_back(describe(records.size(), loop, fill));
  if (isAmd() && *llvm::max_element(depths) > 1)
    keepSlotsApart();
  return success();
}

/// The launches in the module get their size from smem-lower.
void KernelPipeliner::warnOfLaunchSize() {
  const MemoryLayout &layout = trials.measure(depths)->layout;
  const Measurement *before = trials.measure(Depths(depths.size(), 1));
  bool wasDynamic = before && before->layout.isDynamic;
  if (!layout.needsLauncher ||
      (wasDynamic && before->layout.arenaBytes == layout.arenaBytes))
    return;
  InFlightDiagnostic warning = emitWarning(kernel->getLoc());
  warning << "whoever launches this kernel must now pass " << layout.arenaBytes
          << " bytes of dynamic shared memory, besides any that the kernel "
             "takes itself";
  if (!wasDynamic)
    warning << "; capacity=" << layout.staticLimit.value_or(kBytesWithoutTarget)
            << " keeps the arena static";
}

void KernelPipeliner::apply() {
  DenseSet<Operation *> changed;
  const int64_t *depth = depths.begin();
  for (const FilledLoop &loop : found.loops)
    for (size_t count = loop.fills.size(); count != 0; --count)
      if (*depth++ > 1)
        changed.insert(loop.op);
  remarkOnRefusals(found.refusals, changed);
  if (changed.empty())
    return;
  warnOfLaunchSize();
  rewriteKernel(kernel, found.loops, depths, engine, IRMapping());
  kernel->setAttr(kRingsAttr, ArrayAttr::get(kernel->getContext(), records));
}

LogicalResult multibuffer::multiBuffer(Operation *top,
                                       const AllocationOptions &planning,
                                       const Options &options) {
  if (options.maxStages < 1 || options.maxStages > kMaxStages)
    return emitError(top->getLoc())
           << "max-stages must be from 1 to " << kMaxStages << ", but is "
           << options.maxStages;
  if (options.minBlocks < 1)
    return emitError(top->getLoc(), "min-blocks must be at least 1");
  std::deque<KernelPipeliner> kernels;
  {
    Model model(getWorkgroupSpace(top->getContext()));
    std::unique_ptr<ModuleAnalysis> module = ModuleAnalysis::build(model, top);
    if (!module)
      return failure();
    for (const Function *function : module->getFunctions().getInTextOrder())
      kernels.emplace_back(module->get(*function), top, planning, options);
  }
  for (KernelPipeliner &kernel : kernels)
    if (failed(kernel.choose()))
      return failure();
  for (KernelPipeliner &kernel : kernels)
    kernel.apply();
  return success();
}

void multibuffer::insertDialects(DialectRegistry &registry) {
  insertBlockOpDialects(registry);
  registry.insert<amdgpu::AMDGPUDialect, ROCDL::ROCDLDialect>();
}
