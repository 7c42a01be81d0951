//===- Workspace.cpp - The slow memory of a kernel ------------------------===//

#include "Rewrite/Rewrite.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/Compatibility.h"
#include "smem/Dialect/Copies.h"
#include "smem/Dialect/OpForms.h"
#include "smem/Dialect/SmemDialect.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

static Value makeAllocation(OpBuilder &builder, const Site &site, Type type,
                            Attribute memory) {
  IntegerAttr pin = site.pinnedOffset
                        ? builder.getI64IntegerAttr(*site.pinnedOffset)
                        : nullptr;
  auto alloc =
      smem::AllocOp::create(builder, site.loc, type, ValueRange(),
                            builder.getI64IntegerAttr(site.alignment), pin);
  if (memory)
    alloc->setAttr(kMemoryAttr, memory);
  return alloc;
}

static void replaceAttributions(OpBuilder &builder, Model &model,
                                Operation *kernel) {
  SmallVector<Site> sites;
  // The caller has planned the kernel before.
  (void)model.getSites(kernel, sites);
  llvm::erase_if(sites, [](const Site &site) {
    return site.kind != Site::Kind::Attribution;
  });
  auto function = dyn_cast<gpu::GPUFuncOp>(kernel);
  for (const Site &site : sites) {
    Value value = site.value;
    Attribute memory =
        function ? function.getWorkgroupAttributionAttr(site.index, kMemoryAttr)
                 : nullptr;
    value.replaceAllUsesWith(
        makeAllocation(builder, site, value.getType(), memory));
  }
  for (const Site &site : llvm::reverse(sites))
    builder.getBlock()->eraseArgument(
        cast<BlockArgument>(site.value).getArgNumber());
  if (function)
    function.removeWorkgroupAttribAttrsAttr();
  for (StringRef name : {kOffsetsAttr, kSizesAttr})
    kernel->removeAttr(name);
  kernel->setAttr(kNumAttributionsAttr, builder.getI64IntegerAttr(0));
}

static void replaceGlobals(OpBuilder &builder, Model &model,
                           Operation *kernel) {
  llvm::MapVector<Operation *, SmallVector<Operation *, 1>> usersOf;
  kernel->walk([&](Operation *op) {
    if (Operation *global = model.getReferencedGlobal(op))
      usersOf[global].push_back(op);
  });
  for (auto &[global, users] : usersOf) {
    auto all = SymbolTable::getSymbolUses(global, global->getParentOp());
    SmallVector<Site, 1> sites;
    if (!all || llvm::range_size(*all) != users.size() ||
        failed(model.getSites(global, sites)))
      continue;
    Value alloc =
        makeAllocation(builder, sites[0], users[0]->getResultTypes()[0],
                       global->getAttr(kMemoryAttr));
    for (Operation *user : users) {
      user->replaceAllUsesWith(ValueRange(alloc));
      user->erase();
    }
    builder.setInsertionPointAfterValue(alloc);
    global->erase();
  }
}

void spaces::makeAllocations(Model &model, Operation *kernel) {
  auto builder = OpBuilder::atBlockBegin(&kernel->getRegion(0).front());
  replaceAttributions(builder, model, kernel);
  replaceGlobals(builder, model, kernel);
}

static MemRefType getWorkspaceType(MLIRContext *context) {
  return MemRefType::get({ShapedType::kDynamic}, IntegerType::get(context, 8));
}

/// Stock lowering takes `gpu.alloc` and `gpu.dealloc` only with tokens.
static Value allocateFor(Operation *launch, int64_t bytesPerBlock) {
  ImplicitLocOpBuilder builder(launch->getLoc(), launch);
  auto call = dyn_cast<gpu::LaunchFuncOp>(launch);
  gpu::KernelDim3 grid =
      call ? call.getGridSizeOperandValues()
           : cast<gpu::LaunchOp>(launch).getGridSizeOperandValues();
  Value bytes = arith::ConstantIndexOp::create(builder, bytesPerBlock);
  for (Value blocks : {grid.x, grid.y, grid.z}) {
    if (!blocks.getType().isIndex())
      blocks =
          arith::IndexCastUIOp::create(builder, builder.getIndexType(), blocks);
    bytes = builder.createOrFold<arith::MulIOp>(bytes, blocks);
  }
  Type token = gpu::AsyncTokenType::get(builder.getContext());
  auto getToken = [&] {
    return gpu::WaitOp::create(builder, token, ValueRange()).getAsyncToken();
  };
  auto alloc =
      gpu::AllocOp::create(builder, getWorkspaceType(builder.getContext()),
                           token, getToken(), bytes, ValueRange());
  alloc->setAttr(kWorkspaceAttr, builder.getI64IntegerAttr(bytesPerBlock));
  gpu::WaitOp::create(builder, Type(), alloc.getAsyncToken());

  builder.setInsertionPointAfter(launch);
  Value done = cast<gpu::AsyncOpInterface>(launch).getAsyncToken();
  auto free = gpu::DeallocOp::create(builder, token, done ? done : getToken(),
                                     alloc.getMemref());
  if (done)
    done.replaceAllUsesExcept(free.getAsyncToken(), free);
  else
    gpu::WaitOp::create(builder, Type(), free.getAsyncToken());
  return alloc.getMemref();
}

static Value addWorkspace(Model &model, Operation *kernel,
                          int64_t bytesPerBlock) {
  if (isa<gpu::LaunchOp>(kernel))
    return allocateFor(kernel, bytesPerBlock);
  for (Operation *launch : model.getLaunches(kernel))
    cast<gpu::LaunchFuncOp>(launch).getKernelOperandsMutable().append(
        allocateFor(launch, bytesPerBlock));
  auto function = cast<FunctionOpInterface>(kernel);
  unsigned position = function.getNumArguments();
  Builder builder(kernel);
  NamedAttribute size(kWorkspaceAttr, builder.getI64IntegerAttr(bytesPerBlock));
  // The driver has checked that the function takes memrefs.
  (void)function.insertArgument(
      position, getWorkspaceType(kernel->getContext()),
      builder.getDictionaryAttr(size), kernel->getLoc());
  return function.getArgument(position);
}

static Value getBlockNumber(ImplicitLocOpBuilder &builder, Operation *kernel) {
  auto function = dyn_cast<gpu::GPUFuncOp>(kernel);
  DenseI32ArrayAttr known =
      function ? function.getKnownGridSizeAttr() : nullptr;
  Value number = gpu::BlockIdOp::create(builder, gpu::Dimension::z);
  for (gpu::Dimension axis : {gpu::Dimension::y, gpu::Dimension::x}) {
    Value extent = known ? arith::ConstantIndexOp::create(
                               builder, known[static_cast<size_t>(axis)])
                               .getResult()
                         : gpu::GridDimOp::create(builder, axis).getResult();
    number = arith::AddIOp::create(
        builder, arith::MulIOp::create(builder, number, extent),
        gpu::BlockIdOp::create(builder, axis));
  }
  return number;
}

/// A barrier that is split, or spelt in assembly, cannot be replaced by
/// another.
static void addFences(Operation *op) {
  auto assembly = dyn_cast<LLVM::InlineAsmOp>(op);
  bool isBoth = assembly && assembly.getAsmString().contains("s_barrier");
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  if (isBoth || isa<ROCDL::BarrierSignalIsfirstOp, ROCDL::BarrierSignalOp,
                    ROCDL::BarrierSignalVarOp>(op))
    LLVM::FenceOp::create(builder, LLVM::AtomicOrdering::release, "workgroup");
  builder.setInsertionPointAfter(op);
  if (isBoth || isa<ROCDL::BarrierWaitOp>(op))
    LLVM::FenceOp::create(builder, LLVM::AtomicOrdering::acquire, "workgroup");
}

/// AMD's own barriers order no access to global memory, and nor does one that
/// fences shared memory alone.
static void strengthenBarriers(Model &model, Operation *kernel) {
  llvm::SetVector<Operation *> functions;
  functions.insert(kernel);
  for (size_t next = 0; next < functions.size(); ++next) {
    functions[next]->walk([&](Operation *op) {
      if (std::optional<Call> call = model.getCall(op))
        functions.insert(call->callee);
      OpBuilder builder(op);
      if (isa<amdgpu::LDSBarrierOp, ROCDL::SBarrierOp>(op) ||
          (isGpuBarrierFor(op, "workgroup") && !isGpuBarrierFor(op, "global")))
        gpu::BarrierOp::create(builder, op->getLoc());
      addFences(op);
    });
  }
}

/// No two buffers share bytes of the workspace, so only a buffer's next
/// instance needs a barrier.
void spaces::moveToWorkspace(Model &model, Operation *kernel,
                             ArrayRef<Spilled> spilled) {
  int64_t size = 0;
  int64_t alignment = 1;
  SmallVector<int64_t> offsets;
  for (const Spilled &one : spilled) {
    offsets.push_back(static_cast<int64_t>(llvm::alignTo(size, one.alignment)));
    size =
        offsets.back() +
        static_cast<int64_t>(getBytes(one.alloc->getResultTypes()[0], kernel));
    alignment = std::max(alignment, one.alignment);
  }
  size = static_cast<int64_t>(llvm::alignTo(size, alignment));
  Value workspace = addWorkspace(model, kernel, size);
  auto builder = ImplicitLocOpBuilder::atBlockBegin(
      kernel->getLoc(), &kernel->getRegion(0).front());
  Value base =
      arith::MulIOp::create(builder, getBlockNumber(builder, kernel),
                            arith::ConstantIndexOp::create(builder, size));
  for (auto [one, offset] : llvm::zip(spilled, offsets)) {
    builder.setInsertionPoint(one.alloc);
    builder.setLoc(one.alloc->getLoc());
    if (one.reallocates)
      gpu::BarrierOp::create(builder);
    Value start = arith::AddIOp::create(
        builder, base, arith::ConstantIndexOp::create(builder, offset));
    auto view = memref::ViewOp::create(builder, one.alloc->getResultTypes()[0],
                                       workspace, start, ValueRange());
    if (Attribute home = one.alloc->getAttr(kHomeAttr))
      view->setAttr(kHomeAttr, home);
    one.alloc->replaceAllUsesWith(view);
    one.alloc->erase();
  }
  strengthenBarriers(model, kernel);
}
