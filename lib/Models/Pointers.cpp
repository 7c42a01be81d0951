//===- Pointers.cpp - What a module may do through raw pointers -----------===//
//
// An escaped address is not followed. Instead it is taken to reach every op of
// its module that accepts one.
//
//===----------------------------------------------------------------------===//

#include "smem/Models/Linkage.h"
#include "smem/Models/Model.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace smem;

/// Nothing waits on this queue.
static constexpr llvm::StringLiteral kEscapedQueue = "escaped";

static bool takesPointerTo(Operation *op, unsigned space) {
  return llvm::any_of(op->getOperandTypes(), [&](Type type) {
    auto pointer = dyn_cast<LLVM::LLVMPointerType>(type);
    return pointer && pointer.getAddressSpace() == space;
  });
}

/// Whether `op` is inline assembly or an intrinsic that holds one of `words`.
static bool mentions(Operation *op, ArrayRef<StringRef> words) {
  StringRef text = getAssemblyOrIntrinsic(op).value_or("");
  return llvm::any_of(words,
                      [&](StringRef word) { return text.contains(word); });
}

/// Blocks cannot use each other's memory without synchronising at a cluster
/// barrier, so such a barrier also reveals an access in inline assembly.
static bool reachesOtherBlocks(Operation *op) {
  constexpr unsigned kClusterSpace = 7;
  StringRef name = op->getName().getStringRef();
  return name == "nvvm.mapa" || name.starts_with("nvvm.cluster") ||
         name.starts_with("rocdl.cluster.load") ||
         mentions(op, {"mapa", "barrier.cluster", "multicast"}) ||
         (name.starts_with("nvvm.") && takesPointerTo(op, kClusterSpace));
}

static bool givesAddressToProxy(Operation *op) {
  if (mentions(op, {"async.bulk", "tcgen05", "wgmma"}))
    return true;
  StringRef name = op->getName().getStringRef();
  return name.consume_front("nvvm.") && op->getNumOperands() != 0 &&
         (name.starts_with("cp.async.bulk.") || name.starts_with("tcgen05.") ||
          name == "wgmma.mma_async");
}

const Model::ModuleFacts &Model::getModuleFacts(Operation *op) {
  Operation *function = getFunctionOf(op);
  Operation *scope = function ? function : op;
  if (Operation *module = SymbolTable::getNearestSymbolTable(scope))
    scope = module;
  auto [entry, isNew] = moduleFacts.try_emplace(scope);
  ModuleFacts &facts = entry->second;
  if (!isNew)
    return facts;
  scope->walk([&](Operation *nested) {
    facts.hasRemoteAddresses |= reachesOtherBlocks(nested);
    facts.hasProxyAddresses |= givesAddressToProxy(nested);
    facts.hasArrivals |= isa<NVVM::BarrierArriveOp>(nested);
    facts.hasWaits = facts.hasWaits || ordersWarps(nested);
    if (isUnknown(nested)) {
      facts.hasUnknownOps = true;
      facts.hasUnknownAccesses |= !getReferences(nested->getOperands()).empty();
    }
    if (std::optional<Call> call = Model::getCall(nested))
      facts.callees.insert(call->callee);
    if (auto global = dyn_cast<memref::GetGlobalOp>(nested))
      facts.globalValues[global.getNameAttr()].push_back(global);
  });
  // Not all values of these are here.
  for (Attribute name : findLinkedGlobals(*this, scope))
    facts.globalValues.erase(name);
  return facts;
}

void Model::addEscapeEffects(Operation *op, OpEffects &effects) {
  SmallVector<Value, 1> escaping;
  for (const BufferEffect &effect : effects.effects)
    if (effect.kind == BufferEffect::Kind::Escape)
      escaping.push_back(effect.value);
  for (Value value : escaping) {
    const ModuleFacts &facts = getModuleFacts(op);
    if (facts.hasRemoteAddresses)
      effects.effects.push_back({BufferEffect::Kind::Expose, value});
    if (facts.hasProxyAddresses) {
      effects.async.push_back({AsyncEvent::Kind::Write, kEscapedQueue, value});
      effects.async.back().asyncProxy = true;
    }
  }
}
