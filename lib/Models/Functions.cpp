//===- Functions.cpp - Functions, calls and launches ----------------------===//

#include "smem/Models/Linkage.h"
#include "smem/Models/Mappings.h"
#include "smem/Models/Sizes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace smem;

bool Model::isFunction(Operation *op) const {
  return op->getNumRegions() != 0 && !op->getRegion(0).empty() &&
         getTraits(op).isFunction;
}

bool Model::isKernel(Operation *function) const {
  if (isa<gpu::LaunchOp>(function) || gpu::GPUDialect::isKernel(function) ||
      function->hasAttr("nvvm.kernel") || function->hasAttr("rocdl.kernel"))
    return true;
  auto [entry, isNew] = dispatches.try_emplace(function);
  if (isNew)
    entry->second = isDispatch(*this, function);
  return entry->second;
}

bool Model::isLaunch(Operation *op) const {
  return isa<gpu::LaunchOp, gpu::LaunchFuncOp>(op);
}

Operation *Model::getFunctionOf(Operation *op) const {
  do
    op = op->getParentOp();
  while (op && !isFunction(op));
  return op;
}

ValueRange Model::getParameters(Operation *function) const {
  auto callable = dyn_cast<FunctionOpInterface>(function);
  if (!callable)
    return {};
  return function->getRegion(0).getArguments().take_front(
      callable.getArgumentTypes().size());
}

std::optional<Call> Model::getCall(Operation *op) {
  if (!getTraits(op).isCall)
    return std::nullopt;
  auto call = cast<CallOpInterface>(op);
  Operation *callee = call.resolveCallableInTable(&symbols);
  if (!callee || !isFunction(callee) ||
      getParameters(callee).size() != call.getArgOperands().size())
    return std::nullopt;
  return Call{callee, call.getArgOperands()};
}

bool Model::isReturn(Operation *op) const {
  return !op->getNextNode() && op->getNumSuccessors() == 0 &&
         op->mightHaveTrait<OpTrait::IsTerminator>() && op->getParentOp() &&
         isFunction(op->getParentOp());
}

/// Launches are matched by name, and no `gpu.module` is entered, since another
/// thread may be running a pass on it.
SmallVector<Operation *, 1> Model::getLaunches(Operation *kernel) {
  if (isa<gpu::LaunchOp>(kernel))
    return {kernel};
  auto module = dyn_cast_if_present<gpu::GPUModuleOp>(kernel->getParentOp());
  Operation *host = module ? module->getParentOp() : nullptr;
  if (!host)
    return {};
  auto [entry, isNew] = launches.try_emplace(host);
  if (isNew)
    walkSymbolTable(host, [&, &byName = entry->second](Operation *op) {
      if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
        byName[launch.getKernel()].push_back(op);
    });
  return entry->second.lookup(SymbolRefAttr::get(
      module.getSymNameAttr(), FlatSymbolRefAttr::get(kernel)));
}

/// No GPU has larger blocks, and the product of the extents cannot overflow.
static BlockSize keepIfPossible(std::array<int64_t, 3> size) {
  constexpr int64_t kMaxExtent = 1 << 16;
  auto isPossible = [](int64_t n) { return n > 0 && n <= kMaxExtent; };
  return llvm::all_of(size, isPossible) ? BlockSize(size) : std::nullopt;
}

static BlockSize getLaunchedBlockSize(Operation *op) {
  auto launch = dyn_cast<gpu::LaunchOp>(op);
  gpu::KernelDim3 sizes =
      launch ? launch.getBlockSizeOperandValues()
             : cast<gpu::LaunchFuncOp>(op).getBlockSizeOperandValues();
  return keepIfPossible({getConstantIntValue(sizes.x).value_or(0),
                         getConstantIntValue(sizes.y).value_or(0),
                         getConstantIntValue(sizes.z).value_or(0)});
}

BlockSize Model::getBlockSize(Operation *kernel) {
  if (isa<gpu::LaunchOp>(kernel))
    return getLaunchedBlockSize(kernel);
  auto function = dyn_cast<gpu::GPUFuncOp>(kernel);
  DenseI32ArrayAttr known =
      function ? function.getKnownBlockSizeAttr() : nullptr;
  if (!known)
    known = kernel->getAttrOfType<DenseI32ArrayAttr>("gpu.known_block_size");
  if (!known || known.size() != 3)
    return std::nullopt;
  return keepIfPossible({known[0], known[1], known[2]});
}

std::optional<int64_t> Model::getLaunchedThreads(Operation *kernel) {
  BlockSize size = getBlockSize(kernel);
  if (auto ops = getLaunches(kernel); !size && !ops.empty()) {
    size = getLaunchedBlockSize(ops.front());
    if (llvm::any_of(ops, [&](Operation *op) {
          return getLaunchedBlockSize(op) != size;
        }))
      return std::nullopt;
  }
  return size ? std::optional(llvm::product_of(*size)) : std::nullopt;
}
