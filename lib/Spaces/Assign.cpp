//===- Assign.cpp - Choose between a fast and a slow memory ---------------===//

#include "Functions.h"
#include "Rewrite/Rewrite.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/OpForms.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Spaces.h"
#include "smem/Models/Unplanned.h"
#include "smem/Planner/Planner.h"
#include "smem/Planner/Request.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

void spaces::record(Operation *function, Attribute fast, ArrayAttr buffers,
                    Time time, std::optional<Time> before) {
  constexpr double kPicoseconds = 1000;
  Builder builder(function);
  NamedAttrList fields;
  fields.append("space", fast);
  fields.append("buffers", buffers);
  fields.append("ns", builder.getF64FloatAttr(time / kPicoseconds));
  if (before)
    fields.append("ns_before", builder.getF64FloatAttr(*before / kPicoseconds));
  function->setAttr(kAssignmentAttr,
                    fields.getDictionary(builder.getContext()));
}

static LogicalResult spill(Attribute fast, Operation *kernel,
                           const Options &options, int64_t capacity,
                           bool checksPins) {
  Model before(fast);
  for (Operation *op : before.getLaunches(kernel))
    if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op);
        launch && launch.getAsyncObject())
      return emitError(
          op->getLoc(),
          "a launch on a stream of its own cannot be given a workspace");
  for (Operation *function : Linkage(before).getReached({kernel}))
    if (function
            ->walk([](Operation *op) -> WalkResult {
              if (!waitsInUnknownForm(op))
                return WalkResult::advance();
              return emitError(op->getLoc())
                     << "'" << op->getName()
                     << "' has an attribute that smem does not know, so it may "
                        "not order accesses to buffers that are spilled";
            })
            .wasInterrupted())
      return failure();
  makeAllocations(before, kernel);
  Model model(fast);
  std::optional<Program> program =
      readProgram(model, kernel, options.machine, capacity);
  if (!program)
    return failure();
  bool hasPins =
      llvm::any_of(program->buffers, [](const spaces::Buffer &buffer) {
        return buffer.mustBeWhole && !buffer.isFixed;
      });
  if (hasPins && checksPins && failed(checkPins(*program)))
    return failure();
  Placement placement = planWithOffsets(*program, options);
  ArrayAttr buffers =
      describeBuffers(*program, options, placement.assignments, capacity);
  rewrite(model, *program, placement);
  record(kernel, model.getSpace(), buffers,
         simulate(model, kernel, options.machine), std::nullopt);
  return success();
}

/// The functions to assign, in the order of the text.
static SmallVector<Operation *> findRoots(Attribute fast, Operation *top) {
  Model model(fast);
  SmallVector<Operation *> roots;
  DenseSet<Operation *> called;
  top->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (std::optional<Call> call = model.getCall(op))
      called.insert(call->callee);
    if (!model.isFunction(op) || op->hasAttr(kAssignmentAttr) ||
        op->hasAttr(kLoweredAttr))
      return;
    bool takesMemrefs = isa<gpu::GPUFuncOp, gpu::LaunchOp, func::FuncOp>(op);
    if (takesMemrefs &&
        (isWorkgroupSpace(fast) ? model.isKernel(op) : !model.hasThreads(op)))
      roots.push_back(op);
  });
  llvm::erase_if(roots, [&](Operation *op) { return called.contains(op); });
  return roots;
}

/// The fast memory that the caller's arguments take.
static FailureOr<int64_t> getArgumentBytes(Attribute fast,
                                           Operation *function) {
  Model model(fast);
  double bytes = 0;
  for (Value argument : model.getParameters(function)) {
    auto type = dyn_cast<BaseMemRefType>(argument.getType());
    if (!type || model.hasThreads(function) ||
        canonicalizeSpace(fast.getContext(), type.getMemorySpace()) != fast)
      continue;
    if (!type.hasStaticShape())
      return emitError(argument.getLoc(),
                       "an argument in fast memory needs a static shape");
    bytes += getBytes(type, function);
  }
  return static_cast<int64_t>(std::min<double>(bytes, kMaxBytes));
}

/// Finds the pins on buffers that the planner does not move.
static LogicalResult checkPinsHold(Attribute fast, Operation *top) {
  auto check = [&](Operation *op) -> WalkResult {
    auto pin = op->getAttrOfType<StringAttr>(kMemoryAttr);
    if (!pin)
      return WalkResult::advance();
    auto global = dyn_cast<memref::GlobalOp>(op);
    Type type = global                     ? global.getType()
                : op->getNumResults() == 1 ? op->getResultTypes()[0]
                                           : Type();
    if (type && (canonicalizeSpace(op->getContext(), getSpaceOf(type)) ==
                 fast) == (pin == "fast"))
      return WalkResult::advance();
    return emitError(op->getLoc())
           << "this cannot be pinned to " << pin.strref()
           << " memory: only buffers of a function that nothing calls move, "
              "outside parallel loops";
  };
  return failure(top->walk(check).wasInterrupted());
}

/// Tensors take memory that no plan counts. The host code beside kernels takes
/// none of theirs.
static LogicalResult checkBufferized(Attribute fast, Operation *top) {
  Model model(fast);
  bool skipsHost = isWorkgroupSpace(fast) && !findRoots(fast, top).empty();
  auto check = [&](Operation *op) -> WalkResult {
    Operation *function = model.getFunctionOf(op);
    if (!function ||
        (skipsHost && !model.isKernel(function) &&
         !function->getParentOfType<gpu::GPUModuleOp>()) ||
        llvm::none_of(
            llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()),
            llvm::IsaPred<TensorType>))
      return WalkResult::advance();
    return emitError(op->getLoc())
           << "'" << op->getName()
           << "' still has tensors, which are in neither memory; bufferize "
              "first, as with "
              "--one-shot-bufferize=bufferize-function-boundaries";
  };
  return failure(top->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

static bool hasSlowPin(Operation *kernel) {
  auto isPin = [](DictionaryAttr attributes) {
    auto memory = attributes.getAs<StringAttr>(kMemoryAttr);
    return WalkResult(success((!memory || memory != "slow") &&
                              !attributes.contains(kSlowOperandsAttr)));
  };
  return kernel
      ->walk([&](Operation *op) { return op->getAttrDictionary().walk(isPin); })
      .wasInterrupted();
}

namespace {

/// The planner counts the buffers of one function. The allocator also knows
/// frames, divergent code and what lies beside the arena. So a function that it
/// finds too large is planned again, for less.
class ModuleAssigner {
public:
  ModuleAssigner(Operation *top, Attribute fast,
                 const AllocationOptions &allocation, const Options &options)
      : top(top), fast(fast), allocation(allocation), options(options) {
    for (Operation *root : findRoots(fast, top))
      roots.push_back({!isWorkgroupSpace(fast) || hasSlowPin(root),
                       *getOptionsFor(root, fast, allocation).getLimit()});
  }

  OwningOpRef<Operation *> run() {
    constexpr unsigned kMaxRounds = 8;
    for (unsigned round = 0;; ++round) {
      OwningOpRef<Operation *> copy = top->clone();
      SmallVector<Operation *> functions = findRoots(fast, copy.get());
      FailureOr<bool> fits = succeeded(assign(functions))
                                 ? measure(copy.get(), functions, round)
                                 : FailureOr<bool>();
      if (failed(fits))
        return nullptr;
      if (*fits || round == kMaxRounds)
        return succeeded(checkPinsHold(fast, copy.get())) ? std::move(copy)
                                                          : nullptr;
      for (Root &root : roots)
        if (round + 1 == kMaxRounds && root.reserve != 0)
          root.reserve = root.limit;
    }
  }

private:
  struct Root {
    bool changes;
    int64_t limit;
    /// The bytes that the planner must leave free.
    int64_t reserve = 0;
    /// What its arguments and the kept weights take.
    int64_t beside = 0;
  };

  /// Only the first function keeps weights, so that all others know of them.
  LogicalResult assign(ArrayRef<Operation *> functions) {
    Options own = options;
    int64_t kept = 0;
    for (auto [function, root] : llvm::zip(functions, roots)) {
      FailureOr<int64_t> given = getArgumentBytes(fast, function);
      if (failed(given))
        return failure();
      root.beside = kept + *given;
      if (!root.changes)
        continue;
      if (root.beside > root.limit)
        return emitError(function->getLoc())
               << "the arguments in fast memory take more than its "
               << root.limit << " bytes";
      int64_t capacity =
          std::max<int64_t>(root.limit - root.beside - root.reserve, 0);
      if (isWorkgroupSpace(fast)) {
        if (failed(spill(fast, function, own, capacity, root.reserve == 0)))
          return failure();
        continue;
      }
      Model model(fast);
      FailureOr<int64_t> keeps =
          assignFunction(model, function, own, capacity, root.reserve == 0);
      if (failed(keeps))
        return failure();
      kept += *keeps;
      root.beside += *keeps;
      own.keepsWeights = false;
    }
    return success();
  }

  FailureOr<bool> measure(Operation *copy, ArrayRef<Operation *> functions,
                          unsigned round) {
    AuthorsModel model(fast);
    std::unique_ptr<ModuleAnalysis> module = ModuleAnalysis::build(model, copy);
    FailureOr<Allocation> smallest =
        module ? placeSmallest(*module, allocation, /*isSizeOnly=*/true)
               : FailureOr<Allocation>();
    if (failed(smallest))
      return failure();
    bool fits = true;
    Surroundings surroundings(model);
    for (auto [op, root] : llvm::zip(functions, roots)) {
      const Function *function = module->getFunctions().lookup(op);
      auto own = smallest->find(function);
      if (own == smallest->end())
        continue;
      MemoryLayout layout =
          surroundings.layOut(op, own->second.size, allocation.target);
      auto [needed, limit] = layout.compareWith(root.limit);
      int64_t unplanned = layout.bytes - own->second.size + root.limit - limit;
      int64_t excess = needed + root.beside - limit;
      if (excess <= 0 || root.reserve >= root.limit)
        continue;
      fits = false;
      root.reserve += root.changes ? excess << (round / 2) : unplanned;
      root.changes = true;
    }
    return fits;
  }

  Operation *top;
  Attribute fast;
  const AllocationOptions &allocation;
  const Options &options;
  SmallVector<Root> roots;
};

} // namespace

OwningOpRef<Operation *>
spaces::assignSpaces(Operation *top, Attribute fast,
                     const AllocationOptions &allocation,
                     const Options &options) {
  SmallVector<Operation *> roots = findRoots(fast, top);
  auto hasLimit = [&](Operation *op) {
    return getOptionsFor(op, fast, allocation).getLimit().has_value();
  };
  if (roots.empty() ? !hasLimit(top) : !llvm::all_of(roots, hasLimit)) {
    emitError(top->getLoc(), "the fast memory needs a target or a capacity");
    return nullptr;
  }
  if (failed(checkBufferized(fast, top)))
    return nullptr;
  Model model(fast);
  for (Operation *root : roots) {
    for (Operation *launch : model.getLaunches(root)) {
      if (!top->isAncestor(launch)) {
        emitError(launch->getLoc(),
                  "this launch may have to pass a workspace, so "
                  "run the pass on the module that holds it");
        return nullptr;
      }
    }
  }
  return ModuleAssigner(top, fast, allocation, options).run();
}
