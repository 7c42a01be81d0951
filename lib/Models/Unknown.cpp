//===- Unknown.cpp - Ops that nothing describes ---------------------------===//
//
// An unknown op may start a transfer that a later op waits for:
//
//     call @start_store(%a)     %a is in use from here
//     store %x, %b
//     call @finish_store()      to here, the last op that could end that
//     store %x, %c              so %c may have its bytes, and %b may not
//
//===----------------------------------------------------------------------===//

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Scratch.h"
#include "smem/Models/Targets.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "llvm/IR/Attributes.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/Support/ModRef.h"

using namespace mlir;
using namespace smem;

static constexpr llvm::StringLiteral kUnknownQueue = "unknown";

/// Those ops of these dialects that wait, signal or outlast their return have
/// models, or take only addresses that have escaped.
static bool isOfModelledDialect(Operation *op) {
  static constexpr llvm::StringLiteral kDialects[] = {
      "affine", "amdgpu", "arith", "async",  "bufferization", "builtin",
      "cf",     "func",   "gpu",   "linalg", "llvm",          "memref",
      "nvgpu",  "nvvm",   "rocdl", "scf",    "smem",          "vector"};
  return op->isRegistered() &&
         llvm::is_contained(kDialects, op->getName().getDialectNamespace());
}

/// The names are those of NVIDIA's and AMD's mathematics, printing and asserts.
static bool isSynchronousFunction(Operation *function) {
  auto symbol = dyn_cast<SymbolOpInterface>(function);
  StringRef name = symbol ? symbol.getName() : "";
  return function->hasAttr(kSynchronousAttr) ||
         function->hasAttr("llvm.readnone") || name.starts_with("__nv_") ||
         name.starts_with("__ocml_") || name.starts_with("__ockl_printf") ||
         name == "vprintf" || name == "__assertfail";
}

/// Whether assembly has an instruction of NVIDIA's or AMD's that may wait,
/// signal, start a transfer, or go to other code.
static bool maySynchronize(StringRef assembly) {
  static constexpr llvm::StringLiteral kWords[] = {
      "acq",     "atom",     "bar",  "bra",     "call",     "exit",
      "glc",     "lds",      "red.", "relaxed", "release",  "s_endpgm",
      "s_setpc", "s_swappc", "sc0",  "sync",    "volatile", "wait"};
  return llvm::any_of(kWords,
                      [&](StringRef word) { return assembly.contains(word); });
}

static bool isPureIntrinsic(StringRef name) {
  llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(name);
  if (id == llvm::Intrinsic::not_intrinsic)
    return false;
  thread_local llvm::LLVMContext context;
  llvm::AttributeSet attributes = llvm::Intrinsic::getFnAttributes(context, id);
  return attributes.getMemoryEffects().doesNotAccessMemory() &&
         !attributes.hasAttribute(llvm::Attribute::Convergent);
}

Model::OpTraits Model::addTraits(Operation *op) const {
  return traits[op->getName()] = {
             isa<CallOpInterface>(op),
             isa<gpu::LaunchOp, FunctionOpInterface>(op),
             !isa<MemoryEffectOpInterface>(op) && !isOfModelledDialect(op) &&
                 !op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() &&
                 !op->hasTrait<OpTrait::IsTerminator>()};
}

bool Model::isUnknown(Operation *op) {
  bool isOpaque = false;
  OpTraits own = getTraits(op);
  if (own.isCall) {
    Operation *callee =
        cast<CallOpInterface>(op).resolveCallableInTable(&symbols);
    isOpaque =
        !callee || !(isFunction(callee) || isSynchronousFunction(callee));
  } else if (std::optional<StringRef> assembly = getInlineAssembly(op)) {
    isOpaque = maySynchronize(*assembly);
  } else if (auto intrinsic = dyn_cast<LLVM::CallIntrinsicOp>(op)) {
    isOpaque = !isPureIntrinsic(intrinsic.getIntrin());
  } else {
    isOpaque = own.isUndescribed && !isFunction(op);
  }
  return isOpaque && !op->hasAttr(kSynchronousAttr) &&
         !isa<AsyncOpInterface, BufferEffectsOpInterface, ConcurrentOpInterface,
              SyncOpInterface>(op) &&
         getScratch(op).empty();
}

Value smem::stripViews(Value value) {
  while (auto view = value.getDefiningOp<ViewLikeOpInterface>())
    value = view.getViewSource();
  return value;
}

namespace {

/// Finds the first ops of a function after which nothing can end an access.
class UnknownEndFinder {
public:
  UnknownEndFinder(Model &model, function_ref<bool(Operation *)> isPoll,
                   DenseSet<Operation *> &ends)
      : model(model), isPoll(isPoll), ends(ends) {}

  void run(Operation *function) {
    bool mayReturnBuffer = false;
    function->walk([&](Operation *op) {
      if (op == function || !mayEnd(op))
        return;
      // What one op was given, another may hand back.
      mayReturnBuffer |=
          (model.isUnknown(op) || model.Model::getCall(op)) &&
          llvm::any_of(op->getResultTypes(), [&](Type type) {
            return model.isReference(type) ||
                   isa<LLVM::LLVMPointerType, LLVM::LLVMStructType>(type);
          });
      while (op != function && holders.insert(op).second)
        op = op->getParentOp();
    });
    if (!mayReturnBuffer && !holders.empty())
      visit(function->getRegion(0));
  }

private:
  /// Any wait may serve, and so may a loop that polls, or any callee. The
  /// waits of `rocdl` have no interface to tell them by.
  bool mayEnd(Operation *op) {
    SmallVector<AsyncEvent> events;
    if (auto async = dyn_cast<AsyncOpInterface>(op))
      async.getAsyncEvents(events);
    auto sync = dyn_cast<SyncOpInterface>(op);
    return model.isUnknown(op) || model.Model::getCall(op) || isPoll(op) ||
           (sync && isWait(sync.getSync())) ||
           op->getName().getStringRef().starts_with("rocdl.s.wait") ||
           op->getName().getStringRef().starts_with("amdgpu.memory_counter") ||
           llvm::any_of(events, [](const AsyncEvent &event) {
             return event.kind == AsyncEvent::Kind::WaitGroups ||
                    event.kind == AsyncEvent::Kind::WaitKey;
           });
  }

  /// Nothing after the op of `region` can end an access.
  void visit(Region &region) {
    DenseSet<Block *> leadToEnd;
    SmallVector<Block *> stack;
    for (Block &block : region)
      if (llvm::any_of(block,
                       [&](Operation &op) { return holders.contains(&op); }))
        llvm::append_range(stack, block.getPredecessors());
    while (!stack.empty())
      if (Block *block = stack.pop_back_val(); leadToEnd.insert(block).second)
        llvm::append_range(stack, block->getPredecessors());
    for (Block &block : region)
      if (!block.empty() && !leadToEnd.contains(&block))
        visit(block);
  }

  void visit(Block &block) {
    auto ops = llvm::reverse(block);
    auto last = llvm::find_if(
        ops, [&](Operation &op) { return holders.contains(&op); });
    if (last == ops.end())
      return addEnd(&block.front());
    // The events of a call are its callee's.
    addEnd(model.Model::getCall(&*last) ? last->getNextNode() : &*last);
    if (isa<scf::IfOp, scf::IndexSwitchOp>(*last))
      for (Region &arm : last->getRegions())
        visit(arm);
  }

  /// The events of an op with regions would come before its regions.
  void addEnd(Operation *op) {
    while (op && op->getNumRegions() != 0)
      op = op->getNextNode();
    ends.insert(op);
  }

  Model &model;
  function_ref<bool(Operation *)> isPoll;
  DenseSet<Operation *> &ends;
  /// The ops that may end an access, and those around them.
  DenseSet<Operation *> holders;
};

} // namespace

void Model::findUnknownEnds(Operation *function) {
  auto [entry, isNew] = unknownEnds.try_emplace(function);
  auto polls = [&](Operation *op) { return isPoll(op); };
  // In any other function, a caller may end the access.
  if (isNew && !hasUnknownCallers(function) &&
      !getModuleFacts(function).callees.contains(function))
    UnknownEndFinder(*this, polls, entry->second).run(function);
}

/// The memory that ends with `function`, whatever its callers do.
static SmallVector<Value> getAutomaticMemory(const Model &model,
                                             Operation *function) {
  SmallVector<Value> memory(function->getRegion(0).getArguments().drop_front(
      model.getParameters(function).size()));
  function->walk([&](memref::AllocaOp op) { memory.push_back(op); });
  return memory;
}

/// TMA and wgmma came with clusters, in sm_90.
static bool hasAsyncProxy(const Model &model, Operation *function) {
  auto name = function->getAttrOfType<StringAttr>(kTargetAttr);
  // A callee without buffers has no plan to record the target in.
  if (!name && !model.isKernel(function) && function->getBlock())
    for (Operation &other : *function->getBlock())
      name = name ? name : other.getAttrOfType<StringAttr>(kTargetAttr);
  auto targets =
      getAllTargets(function, name ? lookupTarget(name.getValue()) : nullptr);
  return !targets.empty() && llvm::all_of(targets, [](const Target *target) {
    return target->vendor == Vendor::Nvidia && target->hasClusters;
  });
}

void Model::addUnknownEffects(Operation *op, OpEffects &effects) {
  using Event = AsyncEvent::Kind;
  Operation *function = getFunctionOf(op);
  if (isUnknown(op)) {
    effects.sync = Sync::SignalAndWait;
    for (Value operand : getReferences(op->getOperands())) {
      effects.async.push_back(
          {Event::Write, kUnknownQueue, operand, {stripViews(operand)}});
      effects.async.back().asyncProxy =
          function && hasAsyncProxy(*this, function);
      effects.async.push_back({Event::Commit, kUnknownQueue});
      if (function && (getKernelFacts(op).hasRemoteAddresses ||
                       getKernelFacts(op).hasCluster))
        effects.effects.push_back({BufferEffect::Kind::Expose, operand});
    }
  }
  if (!function || !getKernelFacts(op).hasUnknownAccesses)
    return;
  // A correct program has waited before it frees the memory.
  SmallVector<Value> freed;
  if (isReturn(op))
    freed = getAutomaticMemory(*this, function);
  for (const BufferEffect &effect : effects.effects)
    if (effect.kind == BufferEffect::Kind::Free)
      freed.push_back(stripViews(effect.value));
  for (Value value : getReferences(freed))
    effects.async.push_back({Event::WaitKey, kUnknownQueue, nullptr, {value}});
  findUnknownEnds(function);
  if (unknownEnds[function].contains(op))
    effects.async.push_back({Event::WaitGroups, kUnknownQueue});
}
