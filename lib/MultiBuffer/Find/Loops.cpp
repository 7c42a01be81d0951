//===- Loops.cpp - Find the loops that fill buffers -----------------------===//

#include "Find/Find.h"
#include "Transfers.h"
#include "smem/Analysis/Interference.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Linkage.h"

#include "mlir/Dialect/Affine/Analysis/LoopAnalysis.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IntegerSet.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

/// Whether what `write` stores may come from global memory. This only decides
/// which loops are looked at.
static bool bringsGlobalData(Dependences &dependences, Operation *write) {
  constexpr size_t kMaxSources = 32;
  llvm::SetVector<Operation *> sources;
  sources.insert(write);
  for (size_t next = 0; next < std::min(sources.size(), kMaxSources); ++next) {
    Operation *op = sources[next];
    if (isa<nvgpu::TmaAsyncLoadOp>(op))
      return true;
    for (const MemoryAccess &access : dependences.getAccesses(op))
      if (access.reads && (!access.value || !isInWorkgroup(access.value)))
        return true;
    SmallVector<Value> inputs(op->getOperands());
    if (op != write && llvm::any_of(inputs, isInWorkgroup))
      continue;
    if (isa<scf::IfOp, affine::AffineIfOp, vector::MaskOp>(op))
      for (Region &arm : op->getRegions())
        if (!arm.empty())
          llvm::append_range(inputs, arm.front().back().getOperands());
    for (Value input : inputs)
      if (input.getDefiningOp() && (!input.getType().isIndex() ||
                                    (op == write && input == inputs.front())))
        sources.insert(input.getDefiningOp());
  }
  return false;
}

static bool isSequentialLoop(Operation *op) {
  return isa<LoopLikeOpInterface>(op) &&
         !isa<affine::AffineParallelOp, scf::ForallOp, scf::ParallelOp>(op);
}

/// For each loop, the buffers that it fills and reads, unless a loop within it
/// does both. Memory that is no buffer is refused at once.
static DenseMap<Operation *, llvm::SetVector<unsigned>>
findCandidates(const FunctionAnalysis &analysis, Dependences &dependences,
               SmallVectorImpl<Refusal> &refusals) {
  const BufferUses &uses = analysis.uses;
  Operation *function = analysis.function.op;
  DenseSet<std::pair<Operation *, unsigned>> isReadIn;
  for (const Access &access : uses.accesses)
    for (Operation *op = analysis.graph[access.node].op;
         access.reads && op != function; op = op->getParentOp())
      for (unsigned buffer : uses.getBuffers(access.alias))
        isReadIn.insert({op, buffer});

  DenseMap<Operation *, llvm::SetVector<unsigned>> candidates;
  DenseSet<Operation *> refused;
  walkOwnOps(analysis.model, function, [&](Operation *op) {
    auto findLoop = [&](function_ref<bool(Operation *)> matches) {
      Operation *loop = op->getParentOp();
      while (loop != function && !(isSequentialLoop(loop) && matches(loop)))
        loop = loop->getParentOp();
      return loop == function ? nullptr : loop;
    };
    if (op == function || isArithmetic(op) || isa<CallOpInterface>(op))
      return;
    for (const MemoryAccess &access : dependences.getAccesses(op)) {
      if (!access.writes || !access.value ||
          !isInWorkgroup(stripViews(access.value)) ||
          !isa<BaseMemRefType>(access.value.getType()) ||
          !bringsGlobalData(dependences, op))
        continue;
      ArrayRef<unsigned> aliases = uses.aliases.lookup(access.value);
      for (unsigned alias : aliases)
        for (unsigned buffer : uses.getBuffers(alias))
          if (Operation *loop = findLoop([&](Operation *around) {
                return isReadIn.contains({around, buffer});
              }))
            candidates[loop].insert(buffer);
      Operation *loop = !aliases.empty() ? nullptr : findLoop([](auto *around) {
        return containsOp(around, isPlainBarrier);
      });
      if (loop && refused.insert(loop).second)
        refusals.push_back(
            {loop, stripViews(access.value).getLoc(),
             "the buffer is no allocation that smem can plan; give it a "
             "memref.alloc of its own, or carve it at a constant offset in a "
             "kernel that this module launches"});
    }
  });
  return candidates;
}

/// An op within `top`, or within what it calls, that `matches`.
static Operation *findReached(Model &model, Operation *top,
                              function_ref<bool(Operation *)> matches) {
  Operation *found = nullptr;
  Linkage linkage(model);
  containsOp(top, [&](Operation *op) {
    std::optional<Call> call = model.getCall(op);
    auto hasMatch = [&](Operation *callee) {
      return containsOp(callee, matches);
    };
    if (matches(op) ||
        (call && llvm::any_of(linkage.getReached(call->callee), hasMatch)))
      found = op;
    return found != nullptr;
  });
  return found;
}

/// Whether `op` is valid, and stock MLIR still fails to lower it.
static bool resistsLowering(Operation *op) {
  if (!isa_and_present<affine::AffineDialect>(op->getDialect()))
    return false;
  auto checkDivisor = [](AffineExpr expr) {
    auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
    auto divisor =
        binary ? dyn_cast<AffineConstantExpr>(binary.getRHS()) : nullptr;
    return WalkResult(success(!divisor || divisor.getValue() > 0 ||
                              expr.getKind() == AffineExprKind::Add ||
                              expr.getKind() == AffineExprKind::Mul));
  };
  SmallVector<AffineExpr> exprs;
  bool assigns = false;
  op->getAttrDictionary().walk(
      [&](AffineMapAttr map) {
        llvm::append_range(exprs, map.getValue().getResults());
      },
      [&](IntegerSetAttr set) {
        llvm::append_range(exprs, set.getValue().getConstraints());
      },
      [&](arith::AtomicRMWKindAttr kind) {
        assigns |= kind.getValue() == arith::AtomicRMWKind::assign;
      });
  return (assigns && isa<affine::AffineParallelOp>(op)) ||
         llvm::any_of(exprs, [&](AffineExpr expr) {
           return expr.walk(checkDivisor).wasInterrupted();
         });
}

static MaybeObjection checkLoop(const FunctionAnalysis &analysis,
                                Operation *loop) {
  Model &model = analysis.model;
  Operation *function = analysis.function.op;
  if (!model.isKernel(function) || !analysis.function.hasThreads)
    return Objection{"it is not in a kernel; inline its function first"};
  if (function->hasAttr(kRingsAttr))
    return Objection{"the pass has already run on this kernel"};
  if (function->hasAttr(kArenaSizeAttr))
    return Objection{"the kernel already has a plan; multi-buffer it before "
                     "smem-allocate"};
  if (!isa<scf::ForOp, affine::AffineForOp>(loop))
    return Objection{"it is no scf.for or affine.for, so the number of its "
                     "iterations is not known in advance"};
  Block *body = &loop->getRegion(0).front();
  if (!analysis.uniformity.isUniform(body) ||
      analysis.graph[analysis.graph.getStart(body)].group)
    return Objection{"not all threads of the block are proven to run it "
                     "together"};
  auto [first, last] = analysis.graph.getSpan(loop);
  if (analysis.divergent.contains(first) || analysis.divergent.contains(last) ||
      analysis.divergent.contains(analysis.graph.getStart(body)))
    return Objection{"threads may be waiting for each other around it, so no "
                     "barrier can go there"};
  if (llvm::none_of(llvm::make_pointer_range(*body), isPlainBarrier))
    return Objection{"its body has no gpu.barrier that every iteration passes"};
  if (Operation *odd = findReached(model, function, resistsLowering))
    return Objection{"stock MLIR cannot lower an affine op of the kernel", odd};
  // It would read the tiles of iterations that never come.
  if (Operation *exit = findReached(model, loop, [](Operation *op) {
        auto sync = dyn_cast<SyncOpInterface>(op);
        return sync && sync.getSync() == Sync::Exit;
      }))
    return Objection{"an op may end it early", exit};
  if (Operation *wait = findReached(model, loop, [&](Operation *op) {
        return model.mayWaitForOtherBlocks(op) && !waitsForOwnLoads(op);
      }))
    return Objection{"an op may wait for another block to write the source",
                     wait};
  return std::nullopt;
}

static std::optional<int64_t> getTripCount(Operation *op) {
  if (auto loop = dyn_cast<affine::AffineForOp>(op))
    return affine::getConstantTripCount(loop);
  // `getStaticTripCount` overflows if the bounds lie far apart in their type.
  auto loop = cast<scf::ForOp>(op);
  std::optional<int64_t> lower = getConstantIntValue(loop.getLowerBound()),
                         upper = getConstantIntValue(loop.getUpperBound()),
                         step = getConstantIntValue(loop.getStep());
  if (!lower || !upper || !step || *step <= 0 || !llvm::isInt<62>(*lower) ||
      !llvm::isInt<62>(*upper) ||
      (loop.getUnsignedCmp() && std::min(*lower, *upper) < 0))
    return std::nullopt;
  return llvm::divideCeilSigned(std::max<int64_t>(*upper - *lower, 0), *step);
}

FoundLoops multibuffer::findLoops(const FunctionAnalysis &analysis,
                                  CopyEngine engine, bool provesOverwrites,
                                  const Target *target) {
  FoundLoops found;
  Operation *function = analysis.function.op;
  Dependences dependences(analysis.model, function);
  auto candidates = findCandidates(analysis, dependences, found.refusals);
  if (candidates.empty())
    return found;
  Interference interference(analysis, provesOverwrites,
                            /*hasGroupBarriers=*/true, target);
  function->walk<WalkOrder::PreOrder>([&](LoopLikeOpInterface loop) {
    auto own = candidates.find(loop);
    if (own == candidates.end())
      return;
    MaybeObjection general = checkLoop(analysis, loop);
    LoopContext context{analysis, interference.liveness, dependences, engine,
                        loop};
    FilledLoop filled{loop};
    for (unsigned buffer : own->second) {
      std::optional<Fill> fill;
      MaybeObjection objection = general;
      if (!objection && llvm::any_of(candidates, [&](const auto &other) {
            return loop->isProperAncestor(other.first) &&
                   other.second.contains(buffer);
          }))
        objection = Objection{"a loop within it fills the buffer again"};
      if (!objection && !(objection = readFill(context, buffer, fill))) {
        filled.fills.push_back(std::move(*fill));
        continue;
      }
      const Site *site = analysis.uses.buffers[buffer].site;
      found.refusals.push_back(
          {loop, site ? site->loc : function->getLoc(), objection->reason});
      if (objection->culprit)
        found.refusals.back().culprit = objection->culprit->getLoc();
    }
    if (filled.fills.empty())
      return;
    filled.tripCount = getTripCount(loop);
    found.loops.push_back(std::move(filled));
  });
  return found;
}
