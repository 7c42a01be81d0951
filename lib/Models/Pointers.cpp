//===- Pointers.cpp - What a kernel may do through raw pointers -----------===//
//
// An escaped address is not followed. Instead it is taken to reach every op of
// its kernel that accepts one.
//
//===----------------------------------------------------------------------===//

#include "Pointers.h"

#include "smem/Models/Linkage.h"
#include "smem/Models/Model.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"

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
  std::optional<StringRef> text = getAssemblyOrIntrinsic(op);
  return text && llvm::any_of(words, [&](StringRef word) {
           return text->contains(word);
         });
}

/// Blocks cannot use each other's memory without synchronising at a cluster
/// barrier, so such a barrier also reveals an access in inline assembly.
bool smem::reachesOtherBlocks(Operation *op) {
  constexpr unsigned kClusterSpace = 7;
  StringRef name = op->getName().getStringRef();
  return name == "nvvm.mapa" || name.starts_with("nvvm.cluster") ||
         name.starts_with("rocdl.cluster.load") ||
         mentions(op, {"mapa", "barrier.cluster", "multicast"}) ||
         (name.starts_with("nvvm.") && takesPointerTo(op, kClusterSpace));
}

bool smem::givesAddressToProxy(Operation *op) {
  if (mentions(op, {"async.bulk", "tcgen05", "wgmma"}))
    return true;
  StringRef name = op->getName().getStringRef();
  return name.consume_front("nvvm.") && op->getNumOperands() != 0 &&
         (name.starts_with("cp.async.bulk.") || name.starts_with("tcgen05.") ||
          name == "wgmma.mma_async");
}

void Model::addEscapeEffects(Operation *op, OpEffects &effects) {
  SmallVector<Value, 1> escaping;
  for (const BufferEffect &effect : effects.effects)
    if (effect.kind == BufferEffect::Kind::Escape)
      escaping.push_back(effect.value);
  for (Value value : escaping) {
    const KernelFacts &facts = getKernelFacts(op);
    if (facts.hasRemoteAddresses)
      effects.effects.push_back({BufferEffect::Kind::Expose, value});
    if (facts.hasProxyAddresses) {
      effects.async.push_back({AsyncEvent::Kind::Write, kEscapedQueue, value});
      effects.async.back().asyncProxy = true;
    }
  }
}
