//===- Launch.cpp - Which kernel runs, and at what sizes ------------------===//

#include "Launch.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Spaces.h"
#include "smem/Models/Targets.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

static constexpr int64_t kMaxThreads = 1024;
static constexpr int64_t kMaxBlocks = 1 << 20;
static constexpr int64_t kMaxClusterBlocks = 8;
static constexpr int64_t kWideWarp = 64;

static std::string getName(Operation *kernel) {
  auto symbol = dyn_cast<SymbolOpInterface>(kernel);
  if (!symbol)
    symbol = kernel->getParentOfType<FunctionOpInterface>();
  return symbol ? symbol.getName().str() : "launch";
}

/// The name that `--kernel` takes for each of `kernels`.
static SmallVector<std::string> getChoices(ArrayRef<Operation *> kernels) {
  llvm::StringMap<unsigned> total, seen;
  SmallVector<std::string> names = llvm::map_to_vector(kernels, getName);
  for (const std::string &name : names)
    ++total[name];
  for (std::string &name : names)
    if (total[name] > 1)
      name += ":" + std::to_string(seen[name]++);
  return names;
}

static FailureOr<Operation *> findKernel(ModuleOp module, Model &model,
                                         StringRef wanted) {
  SmallVector<Operation *> kernels;
  module.walk([&](Operation *op) {
    if (model.isFunction(op) && model.isKernel(op))
      kernels.push_back(op);
  });
  if (kernels.empty())
    return emitError(module.getLoc(), "there is no kernel to run");
  if (wanted.empty() && kernels.size() == 1)
    return kernels.front();
  SmallVector<std::string> choices = getChoices(kernels);
  for (auto [kernel, name] : llvm::zip(kernels, choices))
    if (name == wanted)
      return kernel;
  return emitError(module.getLoc()) << "choose a kernel with --kernel, from: "
                                    << llvm::join(choices, ", ");
}

static std::optional<Extents>
getConstant(std::optional<gpu::KernelDim3> sizes) {
  auto values = sizes ? getConstantIntValues(
                            getAsOpFoldResult({sizes->x, sizes->y, sizes->z}))
                      : std::nullopt;
  if (!values)
    return std::nullopt;
  return Extents{(*values)[0], (*values)[1], (*values)[2]};
}

static std::optional<Extents> getKnown(Operation *kernel,
                                       const std::string &name) {
  auto known = kernel->getAttrOfType<DenseI32ArrayAttr>(name);
  if (!known)
    known = kernel->getAttrOfType<DenseI32ArrayAttr>("gpu." + name);
  if (!known || known.size() != 3)
    return std::nullopt;
  return Extents{known[0], known[1], known[2]};
}

/// Fills in what `launch` gives as constants and `options` leave open.
template <typename Op>
static void readSizes(Op launch, RunOptions &options) {
  if (!options.block)
    options.block = getConstant(launch.getBlockSizeOperandValues());
  if (!options.grid)
    options.grid = getConstant(launch.getGridSizeOperandValues());
  if (!options.cluster && launch.hasClusterSize())
    options.cluster = getConstant(launch.getClusterSizeOperandValues());
  Value bytes = launch.getDynamicSharedMemorySize();
  if (!options.dynamicSharedBytes)
    options.dynamicSharedBytes = bytes ? getConstantIntValue(bytes) : 0;
}

SmallVector<Operation *> runner::collectReachedOps(Operation *kernel) {
  SymbolTableCollection symbols;
  llvm::SetVector<Operation *> functions;
  functions.insert(kernel);
  SmallVector<Operation *> ops;
  for (size_t done = 0; done != functions.size(); ++done) {
    functions[done]->walk([&](Operation *op) {
      ops.push_back(op);
      if (auto call = dyn_cast<func::CallOp>(op))
        if (Operation *callee =
                symbols.lookupNearestSymbolFrom(op, call.getCalleeAttr()))
          functions.insert(callee);
    });
  }
  return ops;
}

/// Fills in what is still open from the layouts and shuffles among `ops`.
static void readNeeds(Operation *kernel, ArrayRef<Operation *> ops,
                      RunOptions &options) {
  BlockShape declared = getDeclaredShape(kernel);
  for (Operation *op : ops) {
    if (auto shuffle = dyn_cast<gpu::ShuffleOp>(op))
      if (!options.warpSize &&
          getConstantIntValue(shuffle.getWidth()) == kWideWarp)
        options.warpSize = kWideWarp;
    auto described = dyn_cast<BlockOpInterface>(op);
    BlockShape needs = described ? described.getBlockShape() : BlockShape();
    if (!options.warpSize)
      options.warpSize = needs.lanes;
    if (needs.threads && !options.block && !declared.threads &&
        !getThreadGroup(op))
      options.block = {*needs.threads, 1, 1};
    if (needs.blocks && !options.cluster && !declared.blocks)
      options.cluster = {*needs.blocks, 1, 1};
  }
}

/// That of the kernel's plan, else that of its module, else null.
static const Target *findKernelTarget(Operation *kernel) {
  auto name = kernel->getAttrOfType<StringAttr>(kTargetAttr);
  const Target *planned = name ? lookupTarget(name.getValue()) : nullptr;
  return planned ? planned : getStrictestTarget(kernel);
}

static bool isNvidiaOp(Operation *op) {
  StringRef dialect = op->getName().getDialectNamespace();
  return dialect == "nvgpu" || dialect == "nvvm";
}

/// `what` is "block", "cluster" or "grid".
static FailureOr<Extents> chooseExtents(Operation *kernel,
                                        const std::string &what,
                                        std::optional<Extents> given,
                                        int64_t limit,
                                        Extents fallback = {1, 1, 1}) {
  std::optional<Extents> known = getKnown(kernel, "known_" + what + "_size");
  if (known && given && known != given)
    return emitError(kernel->getLoc())
           << "the " << what << " size contradicts known_" << what << "_size";
  if (!known && !given && what == "block")
    return emitError(kernel->getLoc(),
                     "the block size is not known: give it with --block");
  Extents extents = known.value_or(given.value_or(fallback));
  if (llvm::any_of(extents, [&](int64_t n) { return n < 1 || n > limit; }) ||
      extents[0] * extents[1] * extents[2] > limit)
    return emitError(kernel->getLoc())
           << "the " << what << " size must be from 1 to " << limit
           << " in all, but is " << ArrayRef(extents);
  return extents;
}

static LogicalResult checkShape(const Launch &launch,
                                ArrayRef<Operation *> ops) {
  Location loc = launch.kernel->getLoc();
  if (launch.warpSize != kWarpThreads && launch.warpSize != kWideWarp)
    return emitError(loc) << "a warp has 32 or 64 threads, and not "
                          << launch.warpSize;
  for (auto [blocks, together] : llvm::zip(launch.grid, launch.cluster))
    if (blocks % together != 0)
      return emitError(loc) << "a grid of " << ArrayRef(launch.grid)
                            << " does not divide into clusters of "
                            << ArrayRef(launch.cluster);
  BlockShape given{launch.warpSize, launch.getNumThreads(),
                   launch.getClusterBlocks()};
  for (Operation *op : ops)
    if (auto described = dyn_cast<BlockOpInterface>(op))
      if (failed(checkBlockShape(op, described.getBlockShape(), given)))
        return failure();
  return success();
}

FailureOr<Launch> runner::findLaunch(ModuleOp module,
                                     const RunOptions &options) {
  module.getContext()->loadDialect<gpu::GPUDialect>();
  Model model(getWorkgroupSpace(module.getContext()));
  FailureOr<Operation *> found = findKernel(module, model, options.kernel);
  if (failed(found))
    return failure();
  Operation *kernel = *found;

  RunOptions sizes = options;
  SmallVector<Operation *, 1> launchers = model.getLaunches(kernel);
  Operation *launcher = launchers.empty() ? nullptr : launchers.front();
  if (auto launch = dyn_cast_if_present<gpu::LaunchOp>(launcher))
    readSizes(launch, sizes);
  else if (launcher)
    readSizes(cast<gpu::LaunchFuncOp>(launcher), sizes);
  SmallVector<Operation *> ops = collectReachedOps(kernel);
  readNeeds(kernel, ops, sizes);
  const Target *target = findKernelTarget(kernel);
  if (target && !sizes.warpSize)
    sizes.warpSize = target->warpSize;
  FailureOr<Extents> block =
      chooseExtents(kernel, "block", sizes.block, kMaxThreads);
  FailureOr<Extents> cluster =
      chooseExtents(kernel, "cluster", sizes.cluster, kMaxClusterBlocks);
  FailureOr<Extents> grid =
      chooseExtents(kernel, "grid", sizes.grid, kMaxBlocks,
                    cluster.value_or(Extents{1, 1, 1}));
  if (failed(block) || failed(cluster) || failed(grid))
    return failure();

  Launch launch{kernel,
                launcher,
                *block,
                *grid,
                *cluster,
                sizes.warpSize.value_or(kWarpThreads),
                sizes.dynamicSharedBytes};
  launch.isOptimized = options.optimize;
  launch.isForNvidia =
      target ? target->vendor == Vendor::Nvidia : llvm::any_of(ops, isNvidiaOp);
  if (failed(checkShape(launch, ops)))
    return failure();
  auto size = kernel->getAttrOfType<IntegerAttr>(kArenaSizeAttr);
  if (size && getPlannedSpace(kernel) == model.getSpace())
    launch.arenaSize = size.getValue().getLimitedValue(kMaxBytes);
  return launch;
}
