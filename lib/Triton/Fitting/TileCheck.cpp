//===- TileCheck.cpp - Validate a rewrite of tiles ------------------------===//
//
// A value keeps its elements when it passes through a tile or a conversion of
// its layout, and when it is widened. With those ops left out, both modules
// must have the same ops in the same order, on the same values. So all other
// uses of shared memory are as they were, and Triton orders the tiles' own.
//
// This shares no code with the rewrites.
//
//===----------------------------------------------------------------------===//

#include "../Ops.h"

#include "smem/Triton/Fitting.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

static bool isOnlyLoaded(Operation *descriptor) {
  return llvm::all_of(descriptor->getUsers(), [](Operation *user) {
    return isNamed(user, "ttg.memdesc_trans")
               ? isOnlyLoaded(user)
               : isNamed(user, "ttg.local_load") && user->getNumOperands() == 1;
  });
}

/// Whether the result of `op` has the elements of its operand.
static bool passesOn(Operation *op) {
  if (!op || op->getNumOperands() != 1)
    return false;
  if (isNamed(op, "ttg.local_load", "ttg.memdesc_trans")) {
    Operation *source = op->getOperand(0).getDefiningOp();
    return isNamed(source, "ttg.local_alloc", "ttg.memdesc_trans") &&
           passesOn(source);
  }
  return isNamed(op, "ttg.convert_layout", "arith.extf") ||
         (isNamed(op, "ttg.local_alloc") && isOnlyLoaded(op));
}

/// Where the elements of `value` come from, and how they have been transposed.
static std::pair<Value, SmallVector<Attribute>> traceElements(Value value) {
  SmallVector<Attribute> orders;
  for (Operation *op; passesOn(op = value.getDefiningOp());) {
    if (isNamed(op, "ttg.memdesc_trans"))
      orders.push_back(op->getAttr("order"));
    value = op->getOperand(0);
  }
  return {value, orders};
}

static SmallVector<Operation *> listOtherOps(ModuleOp module) {
  SmallVector<Operation *> ops;
  module->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!passesOn(op))
      ops.push_back(op);
  });
  return ops;
}

/// Adds what `old` defines to `mapping`, if `op` is its equal.
static bool matchOp(Operation *old, Operation *op, IRMapping &mapping) {
  if (old->getName() != op->getName() ||
      old->getAttrDictionary() != op->getAttrDictionary() ||
      old->getPropertiesAsAttribute() != op->getPropertiesAsAttribute() ||
      old->getOperandTypes() != op->getOperandTypes() ||
      old->getResultTypes() != op->getResultTypes() ||
      old->getNumRegions() != op->getNumRegions() ||
      mapping.lookupOrNull(old->getBlock()) != op->getBlock())
    return false;
  mapping.map(old->getResults(), op->getResults());
  for (auto [was, is] : llvm::zip(old->getRegions(), op->getRegions())) {
    for (auto [oldBlock, block] : llvm::zip(was, is)) {
      mapping.map(&oldBlock, &block);
      mapping.map(oldBlock.getArguments(), block.getArguments());
    }
  }
  return true;
}

static bool haveSameOperands(Operation *old, Operation *op,
                             const IRMapping &mapping) {
  return llvm::equal(old->getOperands(), op->getOperands(),
                     [&](Value was, Value is) {
                       auto [source, orders] = traceElements(was);
                       return std::pair(mapping.lookupOrNull(source), orders) ==
                              traceElements(is);
                     }) &&
         llvm::equal(old->getSuccessors(), op->getSuccessors(),
                     [&](Block *was, Block *is) {
                       return mapping.lookupOrNull(was) == is;
                     });
}

LogicalResult triton::checkSameButForTiles(ModuleOp before, ModuleOp after) {
  SmallVector<Operation *> oldOps = listOtherOps(before);
  SmallVector<Operation *> ops = listOtherOps(after);
  auto differ = [](Operation *op, StringRef how) {
    return emitError(op->getLoc())
           << "after the rewrite, '" << op->getName() << "' " << how;
  };
  IRMapping mapping;
  for (auto [old, op] : llvm::zip_longest(oldOps, ops)) {
    if (!old || !op || !matchOp(*old, *op, mapping))
      return differ(op.value_or(after), "is new, changed or out of order");
    if (getKind(*op) == OpKind::ConditionalBarrier)
      return differ(*op, "may have other barriers to keep in step");
  }
  for (auto [old, op] : llvm::zip(oldOps, ops))
    if (!haveSameOperands(old, op, mapping))
      return differ(op, "takes other values");
  return success();
}
