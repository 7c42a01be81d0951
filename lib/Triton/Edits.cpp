//===- Edits.cpp - Write a plan into Triton's IR --------------------------===//

#include "Edits.h"

#include "Ops.h"

#include "smem/Dialect/Attributes.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

Edits::~Edits() {
  for (auto [op, attributes] : llvm::reverse(earlier))
    op->setDiscardableAttrs(attributes);
  for (Operation *op : added)
    op->erase();
}

void Edits::set(Operation *op, StringRef name, Attribute value) {
  earlier.emplace_back(op, op->getDiscardableAttrDictionary());
  op->setDiscardableAttr(name, value);
}

void Edits::setI32(Operation *op, StringRef name, int64_t value) {
  set(op, name, Builder(op).getI32IntegerAttr(static_cast<int32_t>(value)));
}

void Edits::add(Operation *op) {
  op->setDiscardableAttr(kInsertedAttr, UnitAttr::get(op->getContext()));
  added.push_back(op);
}

void Edits::insert(Operation *before, Sync kind) {
  OpBuilder builder(before);
  auto create = [&](StringRef name, ArrayRef<NamedAttribute> properties) {
    add(createOp(builder, before->getLoc(), name, {}, {}, properties));
  };
  ++(kind == Sync::ProxyFence ? fences : barriers);
  if (kind == Sync::ProxyFence)
    create("ttng.fence_async_shared",
           {{"bCluster", builder.getBoolAttr(false)}});
  else if (options.barrier == BarrierOp::Gpu)
    create("gpu.barrier", {});
  else
    create("ttg.barrier",
           {{"addrSpace", builder.getI32IntegerAttr(kLocalAddressSpace)}});
}

/// What must follow the waits of `module`, which is Triton's own IR, once its
/// barriers or its fences are disturbed. In the order of insertion.
///
/// Triton's passes for barriers and fences note an asynchronous access where it
/// starts, and forget all that they have noted at any barrier or fence:
///
///     wgmma b; BARRIER; wait; store b     gets no barrier before the store.
///
/// That BARRIER may be ours, or one of Triton's that ours has displaced. So if
/// those passes are yet to run, every wait is followed by what we add anywhere.
static std::vector<Insertion> findWaitSyncs(Operation *module, bool forBarriers,
                                            bool forFences) {
  bool hasUnknownAccess = false;
  bool hasCopy = false;
  bool hasAsyncProxy = false;
  module->walk([&](Operation *op) {
    OpKind kind = getKind(op);
    hasUnknownAccess |= kind == OpKind::Unknown &&
                        llvm::any_of(op->getOperandTypes(), isMemDesc);
    hasCopy |= kind == OpKind::Copy;
    hasAsyncProxy |=
        llvm::is_contained({OpKind::Wgmma, OpKind::TmaLoad, OpKind::TmaStore,
                            OpKind::Tcgen05Mma, OpKind::Tcgen05Copy},
                           kind);
  });

  std::vector<Insertion> syncs;
  module->walk([&](Operation *op) {
    Operation *next = op->getBlock() ? op->getNextNode() : nullptr;
    if (!next || op == module || op->getParentOp() == module)
      return;
    OpKind kind = getKind(op);
    bool isUnknownWait = kind == OpKind::Unknown && hasUnknownAccess;
    // A wait for an mbarrier needs none: it tells each thread about all of the
    // access, and not just about that thread's part.
    bool needsBarrier =
        isUnknownWait ||
        llvm::is_contained(
            {OpKind::CopyWait, OpKind::WgmmaWait, OpKind::TmaStoreWait}, kind);
    if (forBarriers && needsBarrier && !isSharedBarrier(next))
      syncs.push_back({next, Sync::Barrier});
    // Only a copy is asynchronous and yet of the generic proxy.
    if (forFences && hasCopy && hasAsyncProxy &&
        (kind == OpKind::CopyWait || kind == OpKind::MbarrierWait))
      syncs.push_back({next, Sync::ProxyFence});
  });
  return syncs;
}

void Edits::synchronize(const WorkingCopy &copy,
                        ArrayRef<Insertion> insertions) {
  for (const Insertion &insertion : insertions)
    for (Operation *place : copy.getPlacesBefore(insertion.before))
      insert(place, insertion.kind);
  if (options.keepsTritonOrdering)
    return;
  // From 3.9, new offsets in shared memory change where Triton puts its fences.
  bool movesShared = llvm::any_of(earlier, [&](auto edit) {
    return edit.first == module &&
           edit.second.get(kSharedAttr) != module->getAttr(kSharedAttr);
  });
  bool forFences =
      fences != 0 || (movesShared && options.barrier == BarrierOp::Ttg);
  for (const Insertion &insertion :
       findWaitSyncs(module, barriers != 0, forFences))
    insert(insertion.before, insertion.kind);
}

LogicalResult Edits::keep(Outcome &outcome) {
  if (options.barrier != BarrierOp::None && failed(verifyPlan(module)))
    return failure();
  outcome.barriersAdded += barriers;
  outcome.fencesAdded += fences;
  if (outcome.tensorMemory)
    outcome.tensorMemory->waitsAdded += added.size() - barriers - fences;
  earlier.clear();
  added.clear();
  return success();
}
