//===- Extract.cpp - Copy a kernel into a module of its own ---------------===//

#include "Compiler/Compiler.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Spaces.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

namespace {

/// What a kernel needs from outside its body.
struct Inputs {
  SmallVector<Value> parameters;
  /// Host ops that each thread repeats, definitions first.
  SmallVector<Operation *> hostOps;
  /// By the name that calls use.
  llvm::MapVector<StringAttr, func::FuncOp> callees;
};

} // namespace

/// Repeating such an op keeps constants constant, and views of one argument
/// aliases. Stock promotion puts a launch's workgroup buffers in the host code.
static bool isRepeatable(Operation *op) {
  if (!op || op->getNumRegions() != 0)
    return false;
  if (hasSingleEffect<MemoryEffects::Allocate>(op) && op->getNumResults() == 1)
    return isWorkgroupSpace(getSpaceOf(op->getResult(0).getType()));
  return isMemoryEffectFree(op);
}

namespace {
/// How the host computes some values.
struct Slice {
  SetVector<Operation *> ops;
  /// The values that it starts from, in the order in which they were met.
  SmallVector<Value> sources;
};
} // namespace

/// Goes back through repeatable ops, but not beyond a known value.
static Slice findSlice(SetVector<Value> values,
                       const DenseSet<Value> &known = {}) {
  Slice slice;
  for (size_t i = 0; i < values.size(); ++i) {
    Operation *source = values[i].getDefiningOp();
    if (known.contains(values[i]) || !isRepeatable(source))
      slice.sources.push_back(values[i]);
    else if (slice.ops.insert(source))
      values.insert_range(source->getOperands());
  }
  return slice;
}

/// The parameters are the arguments of the host function, at their own
/// positions, and then the other host values in the order of their use.
static void findCaptures(gpu::LaunchOp launch, Inputs &inputs) {
  SetVector<Value> values, parameters;
  if (auto host = launch->getParentOfType<FunctionOpInterface>())
    parameters.insert_range(host.getArguments());
  getUsedValuesDefinedAbove(launch.getBody(), values);
  Slice slice = findSlice(std::move(values));
  parameters.insert_range(slice.sources);
  inputs.parameters = parameters.takeVector();
  // A workspace comes last, so that it changes no other's position.
  auto *workspace = llvm::find_if(inputs.parameters, [](Value value) {
    return getBufferAttr(value, kWorkspaceAttr);
  });
  if (workspace != inputs.parameters.end())
    std::rotate(workspace, workspace + 1, inputs.parameters.end());
  inputs.hostOps = topologicalSort(slice.ops).takeVector();
}

/// The ops that compute `value` from the known ones, if there are such ops and
/// they start from one of the known memrefs.
static SetVector<Operation *> findViewOps(Value value,
                                          const DenseSet<Value> &known) {
  Slice slice = findSlice(SetVector<Value>(&value, &value + 1), known);
  auto isKnown = [&](Value source) { return known.contains(source); };
  auto isMemRef = [](Value source) {
    return isa<BaseMemRefType>(source.getType());
  };
  if (!llvm::all_of(slice.sources, isKnown) ||
      llvm::none_of(slice.sources, isMemRef))
    return {};
  return slice.ops;
}

/// A tensor map of a view reaches the memory that the kernel has anyway.
static void addMappedViews(const Launch &launch, Inputs &inputs) {
  SmallVector<Value> passed;
  for (auto [position, parameter] : llvm::enumerate(inputs.parameters))
    passed.push_back(getPassed(launch, parameter, position));
  DenseSet<Value> known(llvm::from_range, passed);
  for (Operation *op : inputs.hostOps)
    known.insert_range(op->getResults());
  for (Value value : passed) {
    if (Value tensor = findMappedTensor(value)) {
      for (Operation *op : topologicalSort(findViewOps(tensor, known))) {
        inputs.hostOps.push_back(op);
        known.insert_range(op->getResults());
      }
    }
  }
}

/// Checks every op that may run, and collects the callees on the way.
static LogicalResult checkReachable(Operation *kernel, Inputs &inputs) {
  SymbolTableCollection symbols;
  auto visit = [&](Operation *op) -> WalkResult {
    auto call = dyn_cast<func::CallOp>(op);
    if (!call)
      return checkSupported(op);
    StringAttr name = call.getCalleeAttr().getAttr();
    auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(op, name);
    if (!callee || callee.isExternal())
      return emitCannotRun(op) << ": " << name << " has no body";
    inputs.callees.insert({name, callee});
    return checkSupported(op);
  };
  auto check = [&](Operation *function) {
    return !function->getRegion(0)
                .walk<WalkOrder::PreOrder>(visit)
                .wasInterrupted();
  };
  for (Operation *op : inputs.hostOps)
    if (failed(checkSupported(op)))
      return failure();
  if (!check(kernel))
    return failure();
  // The list grows meanwhile.
  for (size_t done = 0; done != inputs.callees.size();)
    if (!check(inputs.callees.begin()[done++].second))
      return failure();
  return success();
}

static FailureOr<Inputs> findInputs(const Launch &run) {
  Operation *kernel = run.kernel;
  Inputs inputs;
  if (auto launch = dyn_cast<gpu::LaunchOp>(kernel)) {
    findCaptures(launch, inputs);
  } else {
    auto function = cast<FunctionOpInterface>(kernel);
    llvm::append_range(
        inputs.parameters,
        function.getArguments().take_front(function.getArgumentTypes().size()));
  }
  addMappedViews(run, inputs);
  if (failed(checkReachable(kernel, inputs)))
    return failure();
  for (BlockArgument argument : kernel->getRegion(0).getArguments())
    if (isa<BaseMemRefType>(argument.getType()) &&
        !isSupportedType(argument.getType(), kernel))
      return emitCannotRun(kernel) << " on " << argument.getType();
  return inputs;
}

template <typename Op>
static void mapIds(Emitter &emitter, gpu::KernelDim3 ids, IRMapping &mapping) {
  mapping.map(ids.x, Op::create(emitter, gpu::Dimension::x));
  mapping.map(ids.y, Op::create(emitter, gpu::Dimension::y));
  mapping.map(ids.z, Op::create(emitter, gpu::Dimension::z));
}

static LogicalResult copyKernel(Emitter &emitter, const Inputs &inputs,
                                const RunOptions &options) {
  Operation *kernel = emitter.launch.kernel;
  auto function = func::FuncOp::create(emitter, kKernelSymbol,
                                       emitter.getFunctionType({}, {}));
  emitter.setInsertionPointToStart(function.addEntryBlock());
  IRMapping mapping;
  if (failed(makeArguments(emitter, inputs.parameters, inputs.hostOps, options,
                           mapping)))
    return failure();
  makeAttributions(emitter, mapping);
  if (auto launch = dyn_cast<gpu::LaunchOp>(kernel)) {
    mapIds<gpu::ThreadIdOp>(emitter, launch.getThreadIds(), mapping);
    mapIds<gpu::BlockIdOp>(emitter, launch.getBlockIds(), mapping);
    mapIds<gpu::BlockDimOp>(emitter, launch.getBlockSize(), mapping);
    mapIds<gpu::GridDimOp>(emitter, launch.getGridSize(), mapping);
    // These mean what stock outlining makes of them.
    if (std::optional<gpu::KernelDim3> ids = launch.getClusterIds())
      mapIds<gpu::ClusterIdOp>(emitter, *ids, mapping);
    if (std::optional<gpu::KernelDim3> sizes = launch.getClusterSize())
      mapIds<gpu::ClusterDimOp>(emitter, *sizes, mapping);
  }

  Region &body = kernel->getRegion(0);
  body.cloneInto(&function.getBody(), mapping);
  cf::BranchOp::create(emitter, mapping.lookup(&body.front()));
  for (Block &block : function.getBody()) {
    Operation *end = &block.back();
    if (!isa<gpu::ReturnOp, gpu::TerminatorOp, func::ReturnOp>(end))
      continue;
    emitter.moveTo(end);
    func::ReturnOp::create(emitter);
    end->erase();
  }
  return success();
}

/// The new names are none that generated code might take from a library.
static void copyCallees(Emitter &emitter, ModuleOp module,
                        const Inputs &inputs) {
  emitter.setInsertionPointToEnd(module.getBody());
  DenseMap<StringAttr, std::string> names;
  for (auto [name, callee] : inputs.callees) {
    std::string fresh = "smem.callee." + std::to_string(names.size());
    auto copy = func::FuncOp::create(emitter, callee.getLoc(), fresh,
                                     callee.getFunctionType());
    IRMapping mapping;
    callee.getBody().cloneInto(&copy.getBody(), mapping);
    names[name] = fresh;
  }
  module.walk([&](func::CallOp call) {
    call.setCallee(names[call.getCalleeAttr().getAttr()]);
  });
}

OwningOpRef<ModuleOp> runner::extractKernel(Emitter &emitter,
                                            const RunOptions &options) {
  FailureOr<Inputs> inputs = findInputs(emitter.launch);
  if (failed(inputs))
    return nullptr;
  OwningOpRef<ModuleOp> module = ModuleOp::create(emitter.getLoc());
  emitter.setInsertionPointToStart(module->getBody());
  emitter.declareRuntime();
  if (failed(copyKernel(emitter, *inputs, options)))
    return nullptr;
  copyCallees(emitter, *module, *inputs);
  distributeLoops(emitter, *module);
  rewriteRegisters(emitter, *module);
  rewriteMatrices(emitter, *module);
  if (failed(rewriteBuffers(emitter, *module)) ||
      failed(rewriteHopper(emitter, *module)))
    return nullptr;
  rewriteThreads(emitter, *module);
  return module;
}
