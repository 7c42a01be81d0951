//===- Tiles.cpp - Shorten the time that a value is in shared memory ------===//
//
// Only synchronous accesses to bytes that never change are moved, and Triton
// places buffers and barriers afterwards.
//
//===----------------------------------------------------------------------===//

#include "../Ops.h"

#include "smem/Triton/Fitting.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

namespace {

class Tile {
public:
  static std::optional<Tile> match(Operation *allocation) {
    Tile tile(allocation);
    if (allocation->getNumOperands() != 1 || !tile.addUsers(allocation) ||
        tile.loads.empty())
      return std::nullopt;
    return tile;
  }

  bool apply(TileRewrite rewrite) {
    switch (rewrite) {
    case TileRewrite::WidenLate:
      return widenLate();
    case TileRewrite::Sink:
      return sink();
    case TileRewrite::HoistLoads:
      return hoistLoads();
    case TileRewrite::StoreForEachLoad:
      return storeForEachLoad();
    case TileRewrite::Convert:
      return convert();
    }
    return false;
  }

private:
  explicit Tile(Operation *allocation) : allocation(allocation) {}

  bool addUsers(Operation *op) {
    return llvm::all_of(op->getUsers(), [&](Operation *user) {
      if (isNamed(user, "ttg.memdesc_trans"))
        return addUsers(views.emplace_back(user));
      loads.push_back(user);
      return isNamed(user, "ttg.local_load") && user->getNumOperands() == 1 &&
             allocation->getBlock()->findAncestorOpInBlock(*user);
    });
  }

  /// Whether nothing but views and loads comes before `op`, or before the op
  /// around it, since the store.
  bool followsStore(Operation *op) const {
    do
      op = op->getPrevNode();
    while (op &&
           (llvm::is_contained(views, op) || llvm::is_contained(loads, op)));
    return op == allocation;
  }

  bool widenLate() {
    Operation *widening = allocation->getOperand(0).getDefiningOp();
    // Other layouts depend on the width of an element.
    if (!isNamed(widening, "arith.extf") ||
        getLayoutName(allocation->getResult(0).getType()) != "swizzled_shared")
      return false;
    Value narrow = widening->getOperand(0);
    Type element = cast<ShapedType>(narrow.getType()).getElementType();
    allocation->setOperand(0, narrow);
    for (Operation *load : loads) {
      OpBuilder builder(load->getContext());
      builder.setInsertionPointAfter(load);
      Value loaded = load->getResult(0);
      Operation *late = builder.clone(*widening);
      late->getResult(0).setType(loaded.getType());
      loaded.replaceAllUsesWith(late->getResult(0));
      loaded.setType(cast<ShapedType>(loaded.getType()).clone(element));
      late->setOperand(0, loaded);
    }
    for (Operation *op : llvm::concat<Operation *>(MutableArrayRef(allocation),
                                                   MutableArrayRef(views)))
      op->getResult(0).setType(
          replaceElementType(op->getResult(0).getType(), element));
    if (widening->use_empty())
      widening->erase();
    return true;
  }

  bool sink() {
    Operation *first = nullptr;
    for (Operation *load : loads) {
      Operation *op = allocation->getBlock()->findAncestorOpInBlock(*load);
      if (!first || op->isBeforeInBlock(first))
        first = op;
    }
    if (followsStore(first))
      return false;
    allocation->moveBefore(first);
    for (Operation *view : views)
      view->moveBefore(first);
    return true;
  }

  bool hoistLoads() {
    if (llvm::all_of(loads, [&](Operation *op) { return followsStore(op); }))
      return false;
    Operation *last = allocation;
    for (Operation *op : llvm::concat<Operation *>(views, loads))
      op->moveAfter(std::exchange(last, op));
    return true;
  }

  bool storeForEachLoad() {
    if (loads.size() == 1 && loads[0]->getBlock() == allocation->getBlock())
      return false;
    for (Operation *load : loads) {
      Operation *user = load;
      do {
        Operation *copy =
            OpBuilder(user).clone(*user->getOperand(0).getDefiningOp());
        std::exchange(user, copy)->setOperand(0, copy->getResult(0));
      } while (getKind(user) != OpKind::Allocate);
    }
    for (Operation *view : llvm::reverse(views))
      view->erase();
    allocation->erase();
    return true;
  }

  bool convert() {
    if (!views.empty())
      return false;
    for (Operation *load : loads) {
      OpBuilder builder(load);
      load->replaceAllUsesWith(
          createOp(builder, allocation->getLoc(), "ttg.convert_layout",
                   allocation->getOperand(0), load->getResultTypes()));
      load->erase();
    }
    allocation->erase();
    return true;
  }

  Operation *allocation;
  /// Each comes after the one that it views.
  SmallVector<Operation *> views;
  SmallVector<Operation *> loads;
};

} // namespace

SmallVector<Operation *> triton::findAllocations(ModuleOp module) {
  SmallVector<Operation *> allocations;
  module.walk([&](Operation *op) {
    if (getKind(op) == OpKind::Allocate)
      allocations.push_back(op);
  });
  return allocations;
}

std::string triton::identifyTile(Operation *allocation) {
  std::string key;
  llvm::raw_string_ostream(key)
      << nameContents(allocation) << " "
      << getShapeText(allocation->getResult(0).getType()).rsplit('x').first
      << " " << allocation->getLoc();
  return llvm::toHex(key);
}

bool triton::rewriteTiles(ModuleOp module, StringRef key, TileRewrite rewrite) {
  // A ping-pong schedule counts on the barriers that it has.
  if (contains(module, OpKind::ConditionalBarrier))
    return false;
  bool hasChanged = false;
  for (Operation *allocation : findAllocations(module))
    if (std::optional<Tile> tile = Tile::match(allocation);
        tile && (key.empty() || identifyTile(allocation) == key))
      hasChanged |= tile->apply(rewrite);
  return hasChanged;
}
