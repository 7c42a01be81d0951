//===- SplitPools.cpp - Make buffers of hand-carved memory ----------------===//
//
// Each piece of a pool becomes an allocation, and its views move there. The
// planner judges that on a copy of the module, and a pool stays as its author
// carved it unless its function gets smaller.
//
//===----------------------------------------------------------------------===//

#include "Allocate.h"
#include "RaisePointers.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/Silence.h"
#include "smem/Models/Attributions.h"
#include "smem/Models/Pools.h"
#include "smem/Models/Spaces.h"
#include "smem/Planner/BlockShapes.h"
#include "smem/Planner/Request.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace smem;

/// The most that ptxas pads static memory to, if a module has dynamic memory.
static constexpr int64_t kMaxStaticPadding = 1024;

//===--- The rewrite ------------------------------------------------------===//

/// An allocation stays where it is. Any other pool lasts for the whole kernel.
static Value allocatePiece(const Pool &pool, const PoolPiece &piece,
                           int64_t number) {
  Operation *first = piece.views.front();
  OpBuilder builder(first->getContext());
  auto type =
      MemRefType::get({piece.end - piece.begin}, builder.getI8Type(),
                      AffineMap(), getSpaceOf(first->getOperand(0).getType()));
  Operation *old = pool.names.front().getDefiningOp();
  Operation *allocation = nullptr;
  if (old && hasEffect<MemoryEffects::Allocate>(old)) {
    builder.setInsertionPoint(old);
    allocation = builder.clone(*old);
    allocation->setLoc(first->getLoc());
    allocation->getResult(0).setType(type);
    for (Operation *user : old->getUsers()) {
      if (!hasEffect<MemoryEffects::Free>(user))
        continue;
      builder.setInsertionPoint(user);
      builder.clone(*user)->setOperand(0, allocation->getResult(0));
    }
  } else {
    builder.setInsertionPointToStart(&pool.function->getRegion(0).front());
    allocation = memref::AllocOp::create(builder, first->getLoc(), type);
  }
  // All kinds of allocation have it under this name.
  allocation->setAttr("alignment", builder.getI64IntegerAttr(piece.alignment));
  allocation->setAttr(kCarvedAttr,
                      builder.getDenseI64ArrayAttr({number, piece.begin}));
  return allocation->getResult(0);
}

static void moveView(Operation *op, Value bytes, int64_t begin) {
  OpBuilder builder(op);
  Location loc = op->getLoc();
  auto source = cast<MemRefType>(op->getOperand(0).getType());
  auto own = cast<MemRefType>(bytes.getType());
  MemRefType spelled =
      MemRefType::Builder(own).setMemorySpace(source.getMemorySpace());
  if (own != spelled)
    bytes = memref::MemorySpaceCastOp::create(builder, loc, spelled, bytes);
  auto view = dyn_cast<memref::ViewOp>(op);
  if (!view) {
    // A cast starts at byte 0 of the pool, and keeps the type of the elements.
    auto flat = MemRefType::get(
        {own.getNumElements() /
         getElementLayout(source.getElementType(), op)->size},
        source.getElementType(), AffineMap(), source.getMemorySpace());
    Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
    return op->setOperand(0, memref::ViewOp::create(builder, loc, flat, bytes,
                                                    zero, ValueRange()));
  }
  view.getSourceMutable().set(bytes);
  if (begin == 0)
    return;
  std::optional<int64_t> constant = getConstantIntValue(view.getByteShift());
  Value shift = arith::ConstantIndexOp::create(
      builder, loc, constant ? *constant - begin : begin);
  if (!constant)
    shift = arith::SubIOp::create(builder, loc, view.getByteShift(), shift);
  view.getByteShiftMutable().set(shift);
}

/// Only deallocs still use `name`.
static void erasePoolName(Value name) {
  for (Operation *user : llvm::to_vector(name.getUsers()))
    user->erase();
  Operation *op = name.getDefiningOp();
  if (!op)
    return eraseAttribution(cast<BlockArgument>(name));
  auto use = dyn_cast<memref::GetGlobalOp>(op);
  auto global = use ? SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
                          op, use.getNameAttr())
                    : nullptr;
  op->erase();
  // Assembly may name a global of size 0 without a use of its symbol.
  if (global && global.isPrivate() && global.getType().getNumElements() != 0 &&
      SymbolTable::symbolKnownUseEmpty(global, global->getParentOp()))
    global.erase();
}

namespace {

/// A pool that can be split, and the launches that size it. An LLVM global
/// counts as a pool with no pieces, whose names are pointers.
struct Candidate {
  Pool pool;
  SmallVector<Operation *, 1> launches;
  /// Its key in `smem.carved`.
  int64_t number;
};

/// What a function takes under one plan.
struct Demand {
  MemoryLayout layout;
  const Target *target = nullptr;
  bool fits = true;
};

/// By the functions of the module itself, and not of a copy.
using Demands = DenseMap<Operation *, Demand>;

} // namespace

/// Splits the pool, or its image under `mapping`.
static void splitPool(Candidate candidate, const IRMapping &mapping) {
  Pool &pool = candidate.pool;
  pool.function = mapping.lookupOrDefault(pool.function);
  for (Value &name : pool.names)
    name = mapping.lookupOrDefault(name);
  if (pool.pieces.empty())
    return raisePointers(pool.function, pool.names);
  for (PoolPiece &piece : pool.pieces) {
    for (Operation *&view : piece.views)
      view = mapping.lookupOrDefault(view);
    Value bytes = allocatePiece(pool, piece, candidate.number);
    for (Operation *view : piece.views)
      moveView(view, bytes, piece.begin);
  }
  llvm::for_each(llvm::reverse(pool.names), erasePoolName);
  for (Operation *launch : candidate.launches)
    getDynamicBytes(mapping.lookupOrDefault(launch)).clear();
}

//===--- The choice -------------------------------------------------------===//

static std::vector<Candidate> findCandidates(Operation *top) {
  Model model(getWorkgroupSpace(top->getContext()));
  Surroundings surroundings(model);
  // A function that has been split is left alone, so that planning a planned
  // module gives the same plan.
  llvm::SetVector<Operation *> functions;
  DenseSet<Operation *> done;
  top->walk([&](Operation *op) {
    bool isView = isa<memref::ViewOp, memref::ReinterpretCastOp>(op) &&
                  model.isPlanned(op->getResult(0).getType());
    if (!isView && !isa<LLVM::AddressOfOp>(op))
      return;
    Operation *function = model.getFunctionOf(op);
    if (!function)
      return;
    functions.insert(function);
    Operation *source = isView ? op->getOperand(0).getDefiningOp() : nullptr;
    if (function->hasAttr(kLoweredAttr) ||
        (source && source->hasAttr(kCarvedAttr)))
      done.insert(function);
  });

  std::vector<Candidate> candidates;
  for (Operation *function : functions) {
    if (done.contains(function))
      continue;
    SmallVector<Operation *, 1> launches = model.getLaunches(function);
    if (!llvm::all_of(launches,
                      [&](Operation *op) { return top->isAncestor(op); }))
      continue;
    int64_t number = 0;
    for (Pool &pool : findStaticPools(model, function))
      if (!pool.obstacle && pool.pieces.size() > 1 &&
          !getBufferAttr(pool.names.front(), kConservativeAttr))
        candidates.push_back({std::move(pool), {}, ++number});
    if (model.isKernel(function))
      for (auto &addresses :
           findRaisableGlobals(surroundings.getLinkage(), function))
        candidates.push_back(
            {Pool{function, /*isDynamic=*/false, addresses}, {}, ++number});
    std::optional<Pool> pool = findDynamicPool(model, surroundings, function);
    if (pool && !pool->obstacle && !pool->pieces.empty())
      candidates.push_back({std::move(*pool), launches, kDynamicPool});
  }
  return candidates;
}

namespace {

/// A copy of a module in which some pools are split.
struct SplitCopy {
  SplitCopy(Operation *original, ArrayRef<Candidate> chosen)
      : holder(ModuleOp::create(original->getLoc())),
        top(original->clone(mapping)) {
    holder->push_back(top);
    Model model(getWorkgroupSpace(top->getContext()));
    for (auto [op, image] : mapping.getOperationMap())
      if (model.isFunction(op))
        originals[image] = op;
    for (const Candidate &candidate : chosen)
      splitPool(candidate, mapping);
  }

  IRMapping mapping;
  /// The data layout of a `gpu.module` is looked up through a module around it.
  OwningOpRef<ModuleOp> holder;
  Operation *top;
  /// For each function.
  DenseMap<Operation *, Operation *> originals;
};

} // namespace

/// Plans a copy of `top` in which `chosen` are split.
static FailureOr<Demands> planCopy(Operation *top, ArrayRef<Candidate> chosen,
                                   const AllocationOptions &options) {
  SplitCopy copy(top, chosen);
  Attribute space = getWorkgroupSpace(top->getContext());
  AnalysisCache cache(copy.top);
  const ModuleAnalysis *module = cache.getForPlanning(space);
  if (!module || failed(checkBlockShapes(*module, options.target)))
    return failure();
  FailureOr<Allocation> allocation = allocate(*module, options);
  if (failed(allocation))
    return failure();
  Surroundings surroundings(module->getModel());
  Demands demands;
  for (const auto &[function, own] : *allocation) {
    Demand &demand = demands[copy.originals.at(function->op)];
    demand.layout.bytes = own.size;
    if (!function->isRoot)
      continue;
    AllocationOptions applied = getOptionsFor(function->op, space, options);
    demand.target = applied.target;
    demand.layout = surroundings.layOut(function->op, own.size, applied.target);
    demand.fits =
        !applied.getLimit() || demand.layout.fits(*applied.getLimit());
  }
  return demands;
}

/// Whether the kernel still runs if a launcher outside the module passes the
/// dynamic size that it passed before. `dynamic` is null unless that memory has
/// been split.
static bool suitsOldLauncher(const Demand &before, const Demand &after,
                             const Candidate *dynamic) {
  // With such an arena, the launcher passes whatever size the plan records.
  bool followsPlan = before.layout.isDynamic;
  if (!dynamic)
    return followsPlan || !after.layout.isDynamic;

  int64_t least = 0;
  int64_t most = dynamic->pool.getReach();
  for (auto [index, launch] : llvm::enumerate(dynamic->launches)) {
    MutableOperandRange size = getDynamicBytes(launch);
    int64_t bytes =
        size.empty() ? 0 : getConstantIntValue(size[0].get()).value_or(0);
    least = index == 0 ? bytes : std::min(least, bytes);
    if (!size.empty())
      most = std::max(
          most, std::min(getUpperBound(size[0].get()).value_or(0), kMaxBytes));
  }
  if (after.layout.isDynamic && !followsPlan)
    return after.layout.arenaBytes <= std::max(least, dynamic->pool.leastBytes);

  // A launcher that stayed within the static limit has not asked for more.
  int64_t limit = kMaxBytes;
  for (const Target &target : getTargets())
    limit = std::min(limit, target.staticBytesPerBlock);
  limit = before.layout.staticLimit.value_or(limit);
  if (before.layout.bytes > limit && before.target)
    limit = before.target->bytesPerBlock;
  return static_cast<int64_t>(
             llvm::alignTo(after.layout.bytes, kMaxStaticPadding)) +
             most <=
         limit;
}

/// Removes from `chosen` the pools that do harm, or that must gain bytes and do
/// not. Says if there were any. A function's static pools get another try
/// without its dynamic memory.
static bool dropUnsuitable(std::vector<Candidate> &chosen,
                           const Demands &before, const Demands &after,
                           bool mustGain) {
  DenseMap<Operation *, const Candidate *> dynamicOf;
  for (const Candidate &candidate : chosen)
    dynamicOf[candidate.pool.function] =
        candidate.pool.isDynamic ? &candidate : nullptr;
  DenseSet<Operation *> dropped;
  for (auto [function, dynamic] : dynamicOf) {
    Demand old = before.lookup(function);
    Demand split = after.lookup(function);
    // No launcher has started a kernel that did not fit.
    bool hasLauncher = old.fits && !isa<gpu::LaunchOp>(function);
    // Mere padding is not worth a change to a launcher.
    int64_t toBeat = old.layout.bytes;
    if (hasLauncher && dynamic && dynamic->launches.empty())
      toBeat -= old.layout.padding;
    if ((mustGain && split.layout.bytes >= toBeat) ||
        (old.fits && !split.fits) ||
        (hasLauncher && !suitsOldLauncher(old, split, dynamic)))
      dropped.insert(function);
  }
  llvm::erase_if(chosen, [&](const Candidate &candidate) {
    Operation *function = candidate.pool.function;
    return dropped.contains(function) &&
           (candidate.pool.isDynamic || !dynamicOf.lookup(function));
  });
  return !dropped.empty();
}

/// Leaves in `chosen` the pools to split. Says whether all kernels then fit.
static bool choosePools(Operation *top, std::vector<Candidate> &chosen,
                        AllocationOptions options, bool mustGain) {
  if (chosen.empty())
    return true;
  options.enforcesLimit = false;
  FailureOr<Demands> before = planCopy(top, {}, options);
  while (succeeded(before) && !chosen.empty()) {
    FailureOr<Demands> after = planCopy(top, chosen, options);
    if (failed(after)) {
      size_t count = chosen.size();
      llvm::erase_if(chosen, [&](const Candidate &candidate) {
        return failed(planCopy(top, candidate, options));
      });
      if (chosen.size() == count)
        break;
    } else if (!dropUnsuitable(chosen, *before, *after, mustGain)) {
      return llvm::all_of(llvm::make_second_range(*after),
                          std::mem_fn(&Demand::fits));
    }
  }
  chosen.clear();
  return true;
}

FailureOr<bool> smem::splitPools(Operation *top,
                                 const AllocationOptions &options,
                                 bool spills) {
  std::vector<Candidate> chosen;
  bool fits = true;
  {
    // Faults of the input are reported when the module itself is planned.
    SilencedDiagnostics silence(top->getContext());
    chosen = findCandidates(top);
    // All strategies and objectives place the same buffers, where they can.
    AllocationOptions least = options;
    least.solver.strategy = "auto";
    least.objective = Objective::Bytes;
    fits = choosePools(top, chosen, least, /*mustGain=*/true);
    if (options.solver.strategy != "auto" ||
        options.objective != Objective::Bytes)
      fits = choosePools(top, chosen, options, /*mustGain=*/false);
  }
  if (!fits && options.enforcesLimit) {
    if (!spills && failed(planCopy(top, chosen, options)))
      return failure();
    return false;
  }
  for (const Candidate &candidate : chosen)
    splitPool(candidate, IRMapping());
  return !chosen.empty();
}

void smem::splitPoolsIf(Operation *top, function_ref<void(Operation *)> tryOut,
                        function_ref<bool(Operation *)> isWorthIt) {
  SilencedDiagnostics silence(top->getContext());
  std::vector<Candidate> chosen = findCandidates(top);
  // A launcher outside the module would go on passing the pool's bytes.
  llvm::erase_if(chosen, [](const Candidate &candidate) {
    return candidate.pool.isDynamic && candidate.launches.empty();
  });
  if (chosen.empty())
    return;
  SplitCopy copy(top, chosen);
  tryOut(copy.top);
  for (const Candidate &candidate : chosen)
    if (isWorthIt(copy.mapping.lookup(candidate.pool.function)))
      splitPool(candidate, IRMapping());
}
