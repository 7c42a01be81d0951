//===- Slices.cpp - What moves with a fill --------------------------------===//

#include "Find/Addresses.h"
#include "Find/Find.h"
#include "Transfers.h"
#include "smem/Models/Linkage.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

namespace {

/// The ops of a loop that some values depend on. MLIR's backward slices follow
/// neither the regions around an op nor the values that a loop carries.
class Slicer {
public:
  explicit Slicer(const LoopContext &context) : context(context) {}

  void add(Value value) {
    if (!context.isInside(value)) {
      inputs.insert(value);
      return;
    }
    auto argument = dyn_cast<BlockArgument>(value);
    if (!argument || argument.getOwner() != context.getBody())
      return add(argument ? argument.getOwner()->getParentOp()
                          : value.getDefiningOp());
    isVariant = true;
    if (argument.getArgNumber() != 0 &&
        carried.insert(argument.getArgNumber() - 1))
      pending.push_back(context.getBody()->getTerminator()->getOperand(
          argument.getArgNumber() - 1));
  }

  void add(Operation *op) { add(op, op->getOperands()); }

  /// Adds `op` as if it had only these operands.
  void add(Operation *op, ValueRange operands) {
    if (op == context.loop || !ops.insert(op))
      return;
    if (!ignored.contains(op))
      llvm::append_range(pending, operands);
    add(op->getParentOp());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        if (block.mightHaveTerminator())
          add(&block.back());
  }

  void ignoreOperands(Operation *op) { ignored.insert(op); }

  void close() {
    while (!pending.empty())
      add(pending.pop_back_val());
  }

  llvm::SetVector<Operation *> ops;
  llvm::SetVector<unsigned> carried;
  /// The values from before the loop.
  llvm::SetVector<Value> inputs;
  /// Whether they depend on an argument of the loop's body.
  bool isVariant = false;

private:
  const LoopContext &context;
  SmallVector<Value> pending;
  DenseSet<Operation *> ignored;
};

} // namespace

static bool isWriteOf(const Fill &fill, Operation *op) {
  return llvm::any_of(fill.writes,
                      [&](const FillWrite &write) { return write.op == op; });
}

static bool makesBuffer(const Fill &fill, Operation *op) {
  return op->getNumResults() == 1 && fill.root.holds(op->getResult(0));
}

/// Whether `op` itself does no more than compute, and read named memory.
static bool onlyReads(Operation *op) {
  auto declared = dyn_cast<MemoryEffectOpInterface>(op);
  if (!declared)
    return op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
           op->hasTrait<OpTrait::IsTerminator>();
  SmallVector<MemoryEffects::EffectInstance> effects;
  declared.getEffects(effects);
  return llvm::all_of(effects, [](const auto &effect) {
    return isa<MemoryEffects::Read>(effect.getEffect()) && effect.getValue();
  });
}

/// The tensor that a TMA load reads, if the IR shows it.
static Value getTensor(nvgpu::TmaAsyncLoadOp load) {
  auto map = load.getTensorMapDescriptor()
                 .getDefiningOp<nvgpu::TmaCreateDescriptorOp>();
  return map ? map.getTensor() : Value();
}

/// Whether `op`, which is outside the loop, may run before it.
static bool mayPrecede(Operation *op, Operation *loop) {
  Operation *around = loop;
  while (!around->getBlock()->findAncestorOpInBlock(*op))
    if (!(around = around->getParentOp())->getBlock() ||
        !around->getParentRegion()->hasOneBlock())
      return true;
  return around->getParentOfType<LoopLikeOpInterface>() ||
         !around->getParentRegion()->hasOneBlock() ||
         !around->isBeforeInBlock(
             around->getBlock()->findAncestorOpInBlock(*op));
}

static MaybeObjection checkSource(const LoopContext &context, Value source,
                                  Fill &fill) {
  Dependences &dependences = context.dependences;
  if (Operation *write = dependences.findWrite(context.loop, source)) {
    bool mayBeApart =
        (!source || isInGlobalMemory(source)) &&
        llvm::none_of(write->getOperands(), [&](Value operand) {
          return source && stripViews(operand) == stripViews(source);
        });
    return Objection{
        std::string("an op may write what the fill reads") +
            (mayBeApart
                 ? "; if it cannot, mark the kernel's arguments llvm.noalias"
                 : ""),
        write};
  }
  Operation *kernel = context.analysis.function.op;
  auto isAsync = llvm::IsaPred<AsyncOpInterface>;
  if (Operation *copy = source && isInWorkgroup(source)
                            ? dependences.findWrite(kernel, source, isAsync)
                            : nullptr;
      copy && containsOp(context.loop, isAsync))
    return Objection{"an op may still be writing what the fill reads", copy};
  auto precedes = [&](Operation *op) {
    return !context.getStatement(op) && mayPrecede(op, context.loop);
  };
  fill.isSourceWrittenBefore |=
      dependences.findWrite(kernel, source, precedes) ||
      containsOp(kernel, [&](Operation *op) {
        return (context.analysis.model.mayWaitForOtherBlocks(op) ||
                context.analysis.model.getCall(op)) &&
               precedes(op);
      });
  fill.isSourceWrittenAfter |= dependences.findWrite(kernel, source) != nullptr;
  return std::nullopt;
}

MaybeObjection multibuffer::addSlice(const LoopContext &context, Fill &fill) {
  Slicer slicer(context);
  for (const FillWrite &write : fill.writes)
    slicer.add(write.op);
  slicer.close();
  fill.slice = std::move(slicer.ops);
  fill.carried.assign(slicer.carried.begin(), slicer.carried.end());

  llvm::SetVector<Value> sources;
  for (Operation *op : fill.slice) {
    bool isWrite = isWriteOf(fill, op);
    if (makesBuffer(fill, op))
      continue;
    if (!isWrite && !onlyReads(op))
      return Objection{"the fill depends on an op, which cannot run in an "
                       "earlier iteration",
                       op};
    if (auto load = dyn_cast<nvgpu::TmaAsyncLoadOp>(op)) {
      sources.insert(getTensor(load));
      continue;
    }
    for (const MemoryAccess &access : context.dependences.getAccesses(op)) {
      if (access.writes && (!access.value || !fill.root.holds(access.value)))
        return Objection{"an op of the fill may also write other memory", op};
      if (access.reads)
        sources.insert(access.value);
    }
  }
  for (Value source : sources)
    if (MaybeObjection objection = checkSource(context, source, fill))
      return objection;
  return std::nullopt;
}

/// Whether `op` runs at most once in each run of a block of `scope`.
static bool runsOnceIn(Operation *scope, Operation *op) {
  for (; scope->isProperAncestor(op); op = op->getParentOp())
    if (!op->getParentRegion()->hasOneBlock() ||
        (op->getParentOp() != scope &&
         !isa<gpu::LaunchOp, scf::IfOp>(op->getParentOp())))
      return false;
  return true;
}

/// Whether `value` is the same each time that it is made in such a run.
static bool isFixedIn(Operation *scope, Value value, unsigned depth = 16) {
  if (runsOnceIn(scope, &value.getParentBlock()->front()))
    return true;
  Operation *op = value.getDefiningOp();
  return op && depth != 0 && op->getNumRegions() == 0 &&
         isMemoryEffectFree(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isFixedIn(scope, operand, depth - 1);
         });
}

/// The operands of `write` that decide which bytes it writes.
static std::optional<SmallVector<Value>>
getPlaceOperands(const FillWrite &write) {
  SmallVector<Value> place = {write.target};
  if (std::optional<BoxAccess> store = matchStore(write.op)) {
    llvm::append_range(place, store->operands);
    if (store->mask)
      place.push_back(store->mask);
  } else if (auto copy = dyn_cast<nvgpu::DeviceAsyncCopyOp>(write.op)) {
    llvm::append_range(place, copy.getDstIndices());
  } else if (auto gather = dyn_cast<amdgpu::GatherToLDSOp>(write.op)) {
    llvm::append_range(place, gather.getDstIndices());
  } else if (!matchViewCopy(write.op) &&
             !isa<nvgpu::TmaAsyncLoadOp>(write.op)) {
    return std::nullopt;
  }
  return place;
}

bool multibuffer::writesSameBytes(const LoopContext &context,
                                  const Fill &fill) {
  FillAddresses addresses(context.analysis, context.getBody(), fill.root);
  // Whether a write of a block that `matches` has all the bytes of `write`.
  auto hasTwin = [&](const FillWrite &write,
                     function_ref<bool(Block *)> matches) {
    return llvm::any_of(fill.writes, [&](const FillWrite &other) {
      return other.op->getBlock() != write.op->getBlock() &&
             matches(other.op->getBlock()) &&
             context.analysis.model.getFootprint(other.op, other.target) &&
             addresses.areAlike(write, other);
    });
  };
  Slicer slicer(context);
  // It does not matter which arm is taken if both write the same bytes.
  for (Operation *op : fill.slice) {
    auto isInBothArms = [&](const FillWrite &write) {
      return !op->isAncestor(write.op) ||
             (write.op->getParentOp() == op && hasTwin(write, [&](Block *arm) {
                return arm->getParentOp() == op;
              }));
    };
    if (isa<scf::IfOp>(op) && op->getNumResults() == 0 &&
        llvm::all_of(fill.writes, isInBothArms))
      slicer.ignoreOperands(op);
  }
  for (const FillWrite &write : fill.writes) {
    std::optional<SmallVector<Value>> place = getPlaceOperands(write);
    if (!place)
      return false;
    if (!hasTwin(write, [&](Block *around) {
          return around->findAncestorOpInBlock(*write.op) != nullptr;
        }))
      slicer.add(write.op, *place);
  }
  slicer.close();
  // A loop around this one may also have filled the same instance.
  Operation *scope =
      fill.root.value ? Value(fill.root.value).getParentBlock()->getParentOp()
                      : context.analysis.function.op;
  auto readsMemory = [&](Operation *op) {
    return !isWriteOf(fill, op) && !context.dependences.getAccesses(op).empty();
  };
  return !slicer.isVariant && (runsOnceIn(scope, context.loop) ||
                               (llvm::none_of(slicer.ops, readsMemory) &&
                                llvm::all_of(slicer.inputs, [&](Value input) {
                                  return isFixedIn(scope, input);
                                })));
}
