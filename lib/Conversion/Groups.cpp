//===- Groups.cpp - Concurrent regions as branches ------------------------===//

#include "smem/Conversion/Groups.h"

#include "smem/Conversion/Arena.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Scratch.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <map>

using namespace mlir;
using namespace smem;

/// PTX has 16 barriers, and 0 is the block's.
static constexpr int64_t kLastBarrier = 15;

namespace smem {

/// Nothing orders one concurrent op after another, so only groups of the very
/// same threads may use the same barrier.
class BarrierNumbering {
public:
  explicit BarrierNumbering(GroupLowering &lowering) : lowering(&lowering) {}

  /// Keeps clear of the barriers that the author has named in `function`.
  void reserve(Operation *function) {
    function->walk([&](NVVM::BarrierOp op) {
      if (!op.getBarrierId())
        return;
      if (std::optional<int64_t> id = getConstantIntValue(op.getBarrierId()))
        taken.insert(*id);
      else
        taken.insert_range(llvm::seq_inclusive<int64_t>(1, kLastBarrier));
    });
  }

  LogicalResult add(const FunctionAnalysis &analysis, bool isAmd) {
    for (const Node &node : analysis.graph) {
      if (node.kind == Node::Kind::Join && isa<ConcurrentOp>(node.op) &&
          failed(addOp(cast<ConcurrentOp>(node.op), analysis.function)))
        return failure();
      if (!node.group || !isa<ConcurrentOp>(node.group->getParentOp()) ||
          !node.facts)
        continue;
      bool makesBarriers =
          isa<BlockOpInterface>(node.op) && !getScratch(node.op).empty();
      if (!makesBarriers && node.facts->sync != Sync::Barrier)
        continue;
      if (isAmd)
        return emitError(
            node.op->getLoc(),
            "a group's barrier needs named barriers, which are only "
            "lowered for NVIDIA targets");
      if (failed(addBarrier(node.op, *node.group, makesBarriers)))
        return failure();
    }
    return success();
  }

private:
  LogicalResult addOp(ConcurrentOp op, const Function &function) {
    lowering->ops.push_back(op);
    int64_t needed = llvm::sum_of(op.getThreads());
    auto size = function.blockSize;
    if (int64_t has = size ? llvm::product_of(*size) : needed; has < needed)
      return op.emitOpError()
             << "needs " << needed << " threads, but the block has " << has;
    return success();
  }

  LogicalResult addBarrier(Operation *op, Region &group, bool makesBarriers) {
    if (!makesBarriers &&
        (op->getNumOperands() != 0 || op->getNumResults() != 0))
      return op->emitOpError("cannot be made the barrier of one group");
    ArrayRef<int64_t> threads =
        cast<ConcurrentOp>(group.getParentOp()).getThreads();
    unsigned index = group.getRegionNumber();
    int64_t &id =
        ids[{llvm::sum_of(threads.take_front(index)), threads[index]}];
    for (int64_t next = 1; id == 0 && next <= kLastBarrier; ++next)
      if (taken.insert(next).second)
        id = next;
    if (id == 0)
      return emitError(op->getLoc())
             << "all " << kLastBarrier << " named barriers are in use, so this "
             << "group can have none";
    GroupLowering::Group &named = lowering->groups[&group];
    named.barrier = id;
    named.threads = threads[index];
    if (!makesBarriers)
      named.ops.insert(op);
    return success();
  }

  GroupLowering *lowering;
  DenseSet<int64_t> taken;
  /// By first thread and count.
  std::map<std::pair<int64_t, int64_t>, int64_t> ids;
};

} // namespace smem

FailureOr<GroupLowering> GroupLowering::prepare(const ModuleAnalysis &module) {
  GroupLowering lowering;
  SmallVector<const Function *> roots = module.getFunctions().getRoots();
  bool isAmd = llvm::any_of(roots, [](const Function *root) {
    const Target *target = getRecordedTarget(root->op);
    return target && target->vendor == Vendor::Amd;
  });
  // A callee has the same numbers under every root.
  BarrierNumbering common(lowering);
  for (ArrayRef<Function *> component : module.getFunctions().getComponents())
    for (const Function *function : component)
      common.reserve(function->op);
  for (ArrayRef<Function *> component : module.getFunctions().getComponents())
    for (const Function *function : component)
      if (!function->incomingCalls.empty() &&
          failed(common.add(module.get(*function), isAmd)))
        return failure();
  for (const Function *root : roots)
    if (root->incomingCalls.empty() &&
        failed(BarrierNumbering(common).add(module.get(*root), isAmd)))
      return failure();
  return lowering;
}

static Value createLinearThreadId(ImplicitLocOpBuilder &builder) {
  Value id = gpu::ThreadIdOp::create(builder, gpu::Dimension::z);
  for (gpu::Dimension axis : {gpu::Dimension::y, gpu::Dimension::x}) {
    id = arith::MulIOp::create(builder, id,
                               gpu::BlockDimOp::create(builder, axis));
    id = arith::AddIOp::create(builder, id,
                               gpu::ThreadIdOp::create(builder, axis));
  }
  return id;
}

static void lowerConcurrent(ConcurrentOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value id = createLinearThreadId(builder);
  int64_t first = 0;
  for (auto [threads, group] : llvm::zip(op.getThreads(), op.getGroups())) {
    // For the threads of earlier groups, this wraps around to a large number.
    Value index = arith::SubIOp::create(
        builder, id, arith::ConstantIndexOp::create(builder, first));
    Value isMember =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, index,
                              arith::ConstantIndexOp::create(builder, threads));
    Block *arm = scf::IfOp::create(builder, isMember, /*withElseRegion=*/false)
                     .thenBlock();
    Block &body = group.front();
    for (BlockArgument argument : body.getArguments())
      argument.replaceAllUsesWith(index);
    body.getTerminator()->erase();
    arm->getOperations().splice(arm->begin(), body.getOperations());
    first += threads;
  }
  op.erase();
}

void GroupLowering::apply() const {
  for (const auto &[region, group] : groups) {
    // The ops of a whole block have left more barriers.
    llvm::SetVector<Operation *> barriers = group.ops;
    region->walk([&](gpu::BarrierOp op) { barriers.insert(op); });
    for (Operation *op : barriers) {
      ImplicitLocOpBuilder builder(op->getLoc(), op);
      Value number = arith::ConstantIntOp::create(builder, group.barrier, 32);
      Value count = arith::ConstantIntOp::create(builder, group.threads, 32);
      // It keeps no attribute: upstream would parse one back as a reduction.
      NVVM::BarrierOp::create(builder, TypeRange(), number, count, nullptr,
                              Value());
      op->erase();
    }
  }
  for (Operation *op : ops)
    lowerConcurrent(cast<ConcurrentOp>(op));
}
