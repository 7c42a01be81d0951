//===- Prepare.cpp - Make more buffers manageable -------------------------===//

#include "Origins.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/Inliner.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/SCCIterator.h"

using namespace mlir;
using namespace smem;
using namespace smem::host;

namespace {

/// The `async` dialect does not say that it may be inlined.
struct TaskInliner : InlinerInterface {
  using InlinerInterface::InlinerInterface;
  using InlinerInterface::isLegalToInline;

  bool isLegalToInline(Operation *op, Region *to, bool clones,
                       IRMapping &mapping) const override {
    return isa_and_present<async::AsyncDialect>(op->getDialect()) ||
           InlinerInterface::isLegalToInline(op, to, clones, mapping);
  }
};

} // namespace

/// Gives `call` a region of its own, which admits any number of blocks.
static void isolate(func::CallOp call) {
  IRRewriter rewriter(call);
  auto wrapper = scf::ExecuteRegionOp::create(rewriter, call.getLoc(),
                                              call.getResultTypes());
  call->replaceAllUsesWith(wrapper);
  rewriter.createBlock(&wrapper.getRegion());
  call->moveBefore(
      scf::YieldOp::create(rewriter, call.getLoc(), call.getResults()));
}

void host::moveStackToHeap(func::FuncOp function,
                           function_ref<bool(memref::AllocaOp)> selects) {
  function.walk([&](memref::AllocaOp stack) {
    if (!selects(stack))
      return;
    auto alloc = IRRewriter(stack).replaceOpWithNewOp<memref::AllocOp>(
        stack, stack.getType(), stack.getDynamicSizes(),
        stack.getSymbolOperands(), stack.getAlignmentAttr());
    // It ends with the call, even if its address escapes.
    if (alloc->getBlock() == &function.front())
      for (auto end : function.getOps<func::ReturnOp>())
        addFree(OpBuilder(end), alloc.getLoc(), alloc);
  });
}

void host::dropDistinctObjects(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>())
    function.walk([](memref::DistinctObjectsOp op) {
      IRRewriter(op).replaceOp(op, op.getOperands());
    });
}

static LogicalResult inlineOne(func::CallOp call, func::FuncOp callee,
                               bool isCallerPlanned) {
  if (call.getNoInline() || callee.getNoInline())
    return failure();
  OwningOpRef<func::FuncOp> copy = callee.clone();
  // With no return to release it, the callee's stack would grow in a loop.
  if (isCallerPlanned)
    moveStackToHeap(*copy, [](memref::AllocaOp) { return true; });
  Operation *parent = call->getParentOp();
  if (isa<async::ExecuteOp>(parent) ||
      (!callee.getBody().hasOneBlock() &&
       !isa<func::FuncOp, scf::ExecuteRegionOp>(parent)))
    isolate(call);
  TaskInliner inliner(call.getContext());
  return inlineCall(inliner, InlinerConfig().getCloneCallback(), call, callee,
                    &copy->getBody());
}

/// Each call then has buffers of its own, which its caller's plan places.
LogicalResult host::inlineCalls(ModuleOp module) {
  constexpr size_t kMaxOps = 1'000'000;
  const CallGraph graph(module);
  SymbolTable symbols(module);
  DenseMap<Operation *, size_t> sizes;
  llvm::SetVector<func::FuncOp> inlined;
  size_t added = 0;
  // Callees come first, and only those that are not recursive get a size.
  for (auto component = llvm::scc_begin(&graph); !component.isAtEnd();
       ++component) {
    for (const CallGraphNode *node : *component) {
      Operation *function = node->isExternal()
                                ? nullptr
                                : node->getCallableRegion()->getParentOp();
      if (!function || function->getParentOp() != module)
        continue;
      SmallVector<func::CallOp> calls;
      function->walk([&](func::CallOp call) { calls.push_back(call); });
      for (func::CallOp call : calls) {
        auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
        if (!sizes.contains(callee))
          continue;
        if ((added += sizes.at(callee)) > kMaxOps)
          return call.emitError()
                 << "inlining goes past the limit of " << kMaxOps << " ops";
        if (failed(inlineOne(call, callee, !component.hasCycle())))
          continue;
        call.erase();
        inlined.insert(callee);
      }
      if (!component.hasCycle())
        function->walk([&, &size = sizes[function]](Operation *) { ++size; });
    }
  }
  for (func::FuncOp callee : llvm::reverse(inlined))
    if (callee.isPrivate() && SymbolTable::symbolKnownUseEmpty(callee, module))
      callee.erase();
  return success();
}

/// A loop that makes a new buffer from that of the previous iteration is
/// double-buffered:
///
///                              %a, %b = alloc
///     for (%old = %first)      for (%old = %first, %new = %a, %next = %b)
///       %new = alloc             ...
///       ...                      yield %new, %next, %new
///       yield %new
static bool mayDoubleBuffer(const Origins &origins, const Origin &origin) {
  memref::AllocOp alloc = origin.alloc;
  auto loop = dyn_cast<scf::ForOp>(alloc->getParentOp());
  auto isInside = [&](Value size) {
    return !loop.isDefinedOutsideOfLoop(size);
  };
  if (!loop || !origin.isOnlyDoubled || origin.isFreed ||
      llvm::any_of(alloc.getOperands(), isInside))
    return false;
  auto carries = [&](Value value) {
    return llvm::is_contained(origins.getAllocations(value), &origin);
  };
  return llvm::count_if(loop.getYieldedValues(), carries) == 1 &&
         llvm::is_contained(loop.getYieldedValues(), alloc.getResult());
}

static void doubleBuffer(memref::AllocOp alloc) {
  auto loop = cast<scf::ForOp>(alloc->getParentOp());
  IRRewriter rewriter(loop);
  // Without an iteration, the sizes need not be valid.
  for (OpOperand &size : alloc.getDynamicSizesMutable()) {
    ImplicitLocOpBuilder builder(alloc.getLoc(), loop);
    Value hasIterations = builder.createOrFold<arith::CmpIOp>(
        loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                              : arith::CmpIPredicate::slt,
        loop.getLowerBound(), loop.getUpperBound());
    size.set(builder.createOrFold<arith::SelectOp>(
        hasIterations, size.get(), arith::ConstantIndexOp::create(builder, 0)));
  }
  SmallVector<Value> both = {rewriter.clone(*alloc)->getResult(0),
                             rewriter.clone(*alloc)->getResult(0)};
  // That cannot fail for an `scf.for`.
  (void)loop.replaceWithAdditionalYields(
      rewriter, both, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument> pair) {
        alloc.replaceAllUsesWith(Value(pair[0]));
        return SmallVector<Value>{pair[1], pair[0]};
      });
  alloc.erase();
}

static MemRefType getPacked(MemRefType type) {
  return MemRefType::get(type.getShape(), type.getElementType());
}

/// Whether a packed buffer has this type, whatever its dynamic sizes are.
static bool admitsPacked(MemRefType type) {
  MemRefType packed = getPacked(type);
  return memref::CastOp::areCastCompatible(packed, type) &&
         (type == packed ||
          llvm::all_of_zip(type.getStridesAndOffset().first,
                           packed.getStridesAndOffset().first,
                           [](int64_t wanted, int64_t stride) {
                             return ShapedType::isDynamic(wanted) ||
                                    wanted == stride;
                           }));
}

/// Copying `result` lets the buffers that it may be go to the slab, or be
/// freed.
static bool isWorthCopying(const Origins &origins, Value result,
                           bool managesOutputs) {
  auto type = dyn_cast<MemRefType>(result.getType());
  SmallVector<const Origin *, 2> own = origins.getAllocations(result);
  auto wouldLeak = [&](const Origin *origin) {
    return origin->category == Category::Heap &&
           !origins.unfreed.contains(origin->alloc->getResult(0));
  };
  if (!type || own.empty() || !admitsPacked(type) ||
      llvm::any_of(own, wouldLeak))
    return false;
  return origins.getBuffers(result).size() > 1 ||
         (own[0]->isRepeated &&
          managesOutputs == (own[0]->category == Category::Heap));
}

static void copy(OpOperand &result) {
  Value value = result.get();
  ImplicitLocOpBuilder builder(result.getOwner()->getLoc(), result.getOwner());
  auto type = cast<MemRefType>(value.getType());
  SmallVector<Value> sizes;
  for (int64_t dim = 0; dim < type.getRank(); ++dim)
    if (type.isDynamicDim(dim))
      sizes.push_back(memref::DimOp::create(builder, value, dim));
  Value output = memref::AllocOp::create(builder, getPacked(type), sizes);
  memref::CopyOp::create(builder, value, output);
  result.set(builder.createOrFold<memref::CastOp>(type, output));
}

LogicalResult host::makeManageable(func::FuncOp function,
                                   const Borrowers &borrowers,
                                   const Options &options) {
  FailureOr<Origins> origins =
      Origins::find(function, borrowers, options.managesOutputs);
  if (failed(origins))
    return failure();
  SmallVector<memref::AllocOp> doubled;
  for (const Origin &origin : origins->allocations)
    if (mayDoubleBuffer(*origins, origin))
      doubled.push_back(origin.alloc);
  llvm::for_each(doubled, doubleBuffer);
  if (!options.copiesResults)
    return success();

  if (!doubled.empty() &&
      failed(origins =
                 Origins::find(function, borrowers, options.managesOutputs)))
    return failure();
  for (auto end : function.getOps<func::ReturnOp>())
    for (OpOperand &result : end->getOpOperands())
      if (isWorthCopying(*origins, result.get(), options.managesOutputs))
        copy(result);
  return success();
}
