//===- Groups.cpp - Concurrent regions as branches ------------------------===//

#include "Rewrites.h"

#include "smem/Dialect/Compatibility.h"
#include "smem/Dialect/OpForms.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Scratch.h"
#include "smem/Models/Sizes.h"
#include "smem/Models/Targets.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <map>

using namespace mlir;
using namespace smem;

/// PTX has 16 barriers, and 0 is the block's.
static constexpr int64_t kLastBarrier = 15;

/// The operand that names the barrier of `op`, if there is one.
static Value getBarrierId(Operation *op) {
  if (auto barrier = dyn_cast<NVVM::BarrierOp>(op))
    return barrier.getBarrierId();
  if (auto arrival = dyn_cast<NVVM::BarrierArriveOp>(op))
    return arrival.getBarrierId();
  if (isReducingBarrier(op) && op->getNumOperands() == 2)
    return op->getOperand(0);
  auto call = dyn_cast<LLVM::CallIntrinsicOp>(op);
  return call && call.getIntrin().starts_with("llvm.nvvm.barrier.cta") &&
                 !call.getArgs().empty()
             ? call.getArgs().front()
             : nullptr;
}

/// Calls `take` with the first and the last barrier that each instruction of
/// `ptx` may name.
static void findBarriersInPtx(StringRef ptx,
                              function_ref<void(int64_t, int64_t)> take) {
  static const llvm::Regex instruction(
      "(^|[^[:alnum:]_.])bar(rier)?(\\.cta)?\\.(sync|arrive|red)[^ \t]*"
      "[ \t]*([^,;]*)");
  for (SmallVector<StringRef> parts; instruction.match(ptx, &parts);) {
    int64_t id = 0;
    if (parts[4] != "red" && llvm::to_integer(parts[5].trim(), id))
      take(id, id);
    else
      take(0, kLastBarrier);
    ptx = ptx.drop_front(parts[0].end() - ptx.begin());
  }
}

namespace smem {

/// Nothing orders one concurrent op after another, so only groups of the very
/// same threads may use the same barrier.
class BarrierNumbering {
public:
  explicit BarrierNumbering(GroupLowering &lowering) : lowering(&lowering) {}

  /// Keeps clear of the barriers that the author may name in `roots`, or in any
  /// code that they run.
  void reserve(const Model &model, Linkage &linkage,
               ArrayRef<Operation *> roots) {
    reserved.clear();
    namesAny = nullptr;
    for (Operation *function : linkage.getReached(roots)) {
      walkOwnOps(model, function, [&](Operation *op) {
        auto take = [&](int64_t first, int64_t last) {
          for (int64_t id = first; id <= std::min(last, kLastBarrier); ++id)
            reserved.insert(id);
          if (first <= 1 && last >= kLastBarrier)
            namesAny = op;
        };
        if (op == linkage.get(function).outsideCall) {
          take(0, kLastBarrier);
        } else if (std::optional<StringRef> ptx = getInlineAssembly(op)) {
          findBarriersInPtx(*ptx, take);
        } else if (Value id = getBarrierId(op)) {
          take(std::max<int64_t>(getConstantIntValue(id).value_or(0), 0),
               getUpperBound(id).value_or(kLastBarrier));
        }
      });
    }
  }

  LogicalResult add(const FunctionAnalysis &analysis, const Target *given) {
    bool isAmd = llvm::any_of(
        getAllTargets(analysis.function.op, given),
        [](const Target *target) { return target->vendor == Vendor::Amd; });
    for (const Node &node : analysis.graph) {
      if (node.kind == Node::Kind::Join && isa<ConcurrentOp>(node.op) &&
          failed(addOp(cast<ConcurrentOp>(node.op), analysis.function)))
        return failure();
      if (!node.group || !isa<ConcurrentOp>(node.group->getParentOp()) ||
          !node.facts)
        continue;
      bool makesBarriers =
          isa<BlockOpInterface>(node.op) && !getScratch(node.op).empty();
      if (!makesBarriers && node.facts->sync != Sync::Barrier &&
          !isBlockBarrierByName(node.op))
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
    if (int64_t has = function.getThreads().value_or(needed); has < needed)
      return op.emitOpError()
             << "needs " << needed << " threads, but the block has " << has;
    return success();
  }

  LogicalResult addBarrier(Operation *op, Region &group, bool makesBarriers) {
    if (!makesBarriers && (op->getNumOperands() != 0 ||
                           op->getNumResults() != 0 || waitsInUnknownForm(op)))
      return op->emitOpError("cannot be made the barrier of one group");
    ArrayRef<int64_t> threads =
        cast<ConcurrentOp>(group.getParentOp()).getThreads();
    unsigned index = group.getRegionNumber();
    int64_t &id =
        ids[{llvm::sum_of(threads.take_front(index)), threads[index]}];
    for (int64_t next = 1; id == 0 && next <= kLastBarrier; ++next)
      if (!reserved.contains(next) && taken.insert(next).second)
        id = next;
    if (id == 0) {
      InFlightDiagnostic error = emitError(op->getLoc());
      error << "all " << kLastBarrier << " named barriers are in use, so this "
            << "group can have none";
      if (namesAny)
        error.attachNote(namesAny->getLoc()) << "this may name any of them";
      return error;
    }
    GroupLowering::Group &named = lowering->groups[&group];
    named.barrier = id;
    named.threads = threads[index];
    if (!makesBarriers)
      named.ops.insert(op);
    return success();
  }

  GroupLowering *lowering;
  /// The author's barriers, and ours.
  DenseSet<int64_t> reserved, taken;
  Operation *namesAny = nullptr;
  /// By first thread and count.
  std::map<std::pair<int64_t, int64_t>, int64_t> ids;
};

} // namespace smem

FailureOr<GroupLowering> GroupLowering::prepare(const ModuleAnalysis &module,
                                                Linkage &linkage) {
  GroupLowering lowering;
  SmallVector<const Function *> functions, kernels;
  SmallVector<Operation *> roots;
  for (const Function *function : module.getFunctions().getCalleesFirst()) {
    if (function->isRoot)
      roots.push_back(function->op);
    if (containsOp(function->op, llvm::IsaPred<ConcurrentOp>))
      (module.getModel().isKernel(function->op) ? kernels : functions)
          .push_back(function);
  }
  // A callee has the same numbers under every root, and functions that nothing
  // here calls may all end up in one kernel.
  BarrierNumbering common(lowering);
  if (!functions.empty())
    common.reserve(module.getModel(), linkage, roots);
  // A callee without buffers has no plan that could name its target.
  DenseMap<Operation *, const Target *> amdTargets;
  for (Operation *root : roots)
    if (const Target *target = getRecordedTarget(root);
        !functions.empty() && target && target->vendor == Vendor::Amd)
      for (Operation *function : linkage.getReached(root))
        amdTargets[function] = target;
  for (const Function *function : functions)
    if (failed(
            common.add(module.get(*function), amdTargets.lookup(function->op))))
      return failure();
  for (const Function *kernel : kernels) {
    BarrierNumbering own(common);
    own.reserve(module.getModel(), linkage, kernel->op);
    if (failed(own.add(module.get(*kernel), getRecordedTarget(kernel->op))))
      return failure();
  }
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
      createNamedBarrier(builder, op->getLoc(), number, count);
      op->erase();
    }
  }
  for (Operation *op : ops)
    lowerConcurrent(cast<ConcurrentOp>(op));
}
