//===- BlockOps.cpp - Lower the ops of a whole block ----------------------===//

#include "Compiler/Compiler.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/Copies.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Scratch.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

/// Without a plan, a `gpu.all_reduce` needs no memory here.
static bool isExpanded(Operation *op) {
  if (isa<gpu::AllReduceOp>(op))
    return op->hasAttr(kOffsetAttr) && !getScratch(op).empty();
  return isa<BlockOpInterface, CopyStartOp, CopyWaitOp>(op) &&
         isa<SmemDialect>(op->getDialect());
}

static void expand(Operation *op, ArrayRef<Scratch> scratch) {
  OpBuilder builder(op);
  SmallVector<Value, 1> buffers;
  for (const Scratch &one : scratch) {
    auto type = MemRefType::get({one.size}, builder.getI8Type(), AffineMap(),
                                getWorkgroupSpace(op->getContext()));
    auto alloc =
        smem::AllocOp::create(builder, op->getLoc(), type, ValueRange(),
                              /*alignment=*/nullptr, /*pinned=*/nullptr);
    // None of these ops has more than one buffer.
    if (Attribute offset = op->getAttr(kOffsetAttr))
      alloc->setAttr(kOffsetAttr, offset);
    buffers.push_back(alloc);
  }
  attachScratch(builder, op, buffers);
}

LogicalResult runner::expandBlockOps(ModuleOp module, Launch &launch,
                                     OwningOpRef<ModuleOp> &copy) {
  SmallVector<Operation *> ops = collectReachedOps(launch.kernel);
  llvm::erase_if(ops, [](Operation *op) { return !isExpanded(op); });
  if (ops.empty())
    return success();
  IRMapping mapping;
  copy = cast<ModuleOp>(module->clone(mapping));
  launch.kernel = mapping.lookup(launch.kernel);
  launch.launcher = mapping.lookupOrNull(launch.launcher);
  SmallVector<Operation *> copies;
  for (Operation *op : ops) {
    if (isCopyOrJoin(op)) {
      copies.push_back(mapping.lookup(op));
      continue;
    }
    SmallVector<Scratch, 1> scratch = getScratch(op);
    // It would read the results of warps that its scratch has no room for.
    if (auto reduction = dyn_cast<gpu::AllReduceOp>(op);
        reduction && launch.getNumThreads() >
                         scratch[0].size / scratch[0].alignment * kWarpThreads)
      return emitCannotRun(op) << " in a larger block than it was planned for";
    expand(mapping.lookup(op), scratch);
  }
  auto name = launch.kernel->getAttrOfType<StringAttr>(kTargetAttr);
  const Target *target = name ? lookupTarget(name.strref()) : nullptr;
  lowerCopies(copies, HostCopies::AtWait, target && target->hasCpAsync);
  return success();
}
