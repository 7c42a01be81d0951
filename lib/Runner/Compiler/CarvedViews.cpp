//===- CarvedViews.cpp - Move the views that a plan has placed ------------===//
//
// A `memref.view` with an offset has left the byte buffer that it was carved
// from, its *pool*. The offset is the new place of the lowest byte that the
// view can reach, which for a ring is the start of slot 0. Views of one pool
// that move by the same distance still see each other's data, so they are one
// buffer.
//
//===----------------------------------------------------------------------===//

#include "Compiler/Compiler.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Plan.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

static constexpr unsigned kMaxShiftDepth = 8;

namespace {

/// Views that stay together, and the bytes of the arena that they cover.
struct MovedViews {
  SmallVector<memref::ViewOp> views;
  int64_t start = kMaxBytes;
  int64_t end = 0;
};

} // namespace

static uint64_t getShiftOfSlotZero(Value shift, unsigned depth);

static uint64_t getShiftOfSlotZero(AffineExpr shift, affine::AffineApplyOp op,
                                   unsigned depth) {
  if (auto constant = dyn_cast<AffineConstantExpr>(shift))
    return constant.getValue();
  if (auto dimension = dyn_cast<AffineDimExpr>(shift))
    return getShiftOfSlotZero(op.getOperand(dimension.getPosition()), depth);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(shift))
    return getShiftOfSlotZero(op.getSymbolOperands()[symbol.getPosition()],
                              depth);
  if (shift.getKind() != AffineExprKind::Add &&
      shift.getKind() != AffineExprKind::Mul)
    return 0;
  auto binary = cast<AffineBinaryOpExpr>(shift);
  uint64_t lhs = getShiftOfSlotZero(binary.getLHS(), op, depth);
  uint64_t rhs = getShiftOfSlotZero(binary.getRHS(), op, depth);
  return shift.getKind() == AffineExprKind::Add ? lhs + rhs : lhs * rhs;
}

/// The value of a sum of products, with 0 for each part that is not constant.
static uint64_t getShiftOfSlotZero(Value shift, unsigned depth) {
  if (std::optional<int64_t> constant = getConstantIntValue(shift))
    return *constant;
  Operation *op = shift.getDefiningOp();
  if (!op || depth == kMaxShiftDepth)
    return 0;
  auto get = [&](unsigned operand) {
    return getShiftOfSlotZero(op->getOperand(operand), depth + 1);
  };
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return getShiftOfSlotZero(apply.getMap().getResult(0), apply, depth + 1);
  if (isa<arith::AddIOp>(op))
    return get(0) + get(1);
  if (isa<arith::MulIOp>(op))
    return get(0) * get(1);
  if (isa<arith::SelectOp>(op))
    return std::min(get(1), get(2));
  return isa<arith::IndexCastOp, arith::IndexCastUIOp>(op) ? get(0) : 0;
}

/// Equal for all names of one pool, and null for dynamic memory.
static const void *identifyPool(TypedValue<MemRefType> pool) {
  if (auto global = pool.getDefiningOp<memref::GetGlobalOp>())
    return pool.getType().getNumElements() == 0
               ? nullptr
               : global.getNameAttr().getAsOpaquePointer();
  return pool.getDefiningOp<gpu::DynamicSharedMemoryOp>()
             ? nullptr
             : pool.getAsOpaquePointer();
}

/// Gives the views a pool that starts `distance` bytes into the arena.
static void moveViews(Emitter &emitter, const MovedViews &moved,
                      uint64_t distance, SetVector<Value> &oldPools) {
  memref::ViewOp first = moved.views.front();
  Operation *source = first.getSource().getDefiningOp();
  Point point{Hook::AllocateShared, first.getLoc(), moved.end - moved.start};
  point.offset = moved.start;
  point.reallocates = source && hasEffect<MemoryEffects::Allocate>(source);
  point.placement = point.reallocates ? Placement::InFrame : Placement::InArena;
  int64_t number = emitter.add(point);

  DenseMap<Value, Value> newPools;
  for (memref::ViewOp view : moved.views) {
    TypedValue<MemRefType> oldPool = view.getSource();
    Value &pool = newPools[oldPool];
    if (!pool) {
      emitter.setInsertionPointAfterValue(oldPool);
      Value zero = emitter.getWord(0);
      Value address = LLVM::AddOp::create(
          emitter, emitter.call(number, zero),
          emitter.getWord(static_cast<int64_t>(distance - moved.start)));
      pool = emitter.makeMemRef(oldPool.getType(), address, zero, zero,
                                emitter.getWord(1));
    }
    view.getSourceMutable().set(pool);
    oldPools.insert(oldPool);
  }
}

void runner::moveCarvedViews(Emitter &emitter, ModuleOp module) {
  llvm::MapVector<std::pair<const void *, uint64_t>, MovedViews> groups;
  module.walk([&](memref::ViewOp view) {
    Site site{Site::Kind::Allocation, view, view.getLoc(), view};
    std::optional<int64_t> offset = getOffset(site);
    std::optional<int64_t> size = getRecordedSize(site);
    if (!offset || !size)
      return;
    uint64_t distance = *offset - getShiftOfSlotZero(view.getByteShift(), 0);
    MovedViews &moved = groups[{identifyPool(view.getSource()), distance}];
    moved.views.push_back(view);
    moved.start = std::min(moved.start, *offset);
    moved.end = std::max(moved.end, *offset + *size);
  });
  SetVector<Value> oldPools;
  for (auto &[key, moved] : groups)
    moveViews(emitter, moved, key.second, oldPools);

  // A pool that all views have left needs no place.
  for (Value pool : oldPools) {
    Operation *source = pool.getDefiningOp();
    if (!source || source->getNumResults() != 1 ||
        !wouldOpBeTriviallyDead(source) ||
        !llvm::all_of(pool.getUsers(), [](Operation *user) {
          return hasSingleEffect<MemoryEffects::Free>(user);
        }))
      continue;
    for (Operation *user : llvm::to_vector(pool.getUsers()))
      user->erase();
    source->erase();
  }
}
