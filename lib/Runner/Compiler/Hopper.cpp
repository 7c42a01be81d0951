//===- Hopper.cpp - Hand mbarriers, TMA and wgmma to the runtime ----------===//

#include "Compiler/Compiler.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::nvgpu;
using namespace smem;
using namespace smem::runner;

/// The limits of TMA: a box has up to 5 dimensions of up to 256 elements.
static constexpr int64_t kMaxRank = 5;
static constexpr int64_t kMaxExtent = 256;
static constexpr int64_t kTileAlignment = 128;

//===--- Tiles that can run -----------------------------------------------===//

static std::optional<Tile> getTile(MemRefType type) {
  Type element = type.getElementType();
  if (!element.isIntOrFloat() ||
      !llvm::is_contained({8u, 16u, 32u, 64u},
                          element.getIntOrFloatBitWidth()) ||
      type.getRank() < 1 || type.getRank() > kMaxRank ||
      llvm::any_of(type.getShape(),
                   [](int64_t n) { return n < 1 || n > kMaxExtent; }))
    return std::nullopt;
  return Tile{SmallVector<int64_t, 2>(type.getShape()), element,
              element.getIntOrFloatBitWidth() / 8};
}

static int64_t getRowBytes(const Tile &tile) {
  return tile.shape.back() * tile.elementSize;
}

static int64_t getSwizzle(TensorMapDescriptorType map) {
  // By `TensorMapSwizzleKind`.
  static constexpr std::array kBytes = {0, 32, 64, 128};
  return kBytes[static_cast<size_t>(map.getSwizzle())];
}

static std::optional<Tile> getBox(TensorMapDescriptorType map) {
  std::optional<Tile> tile = getTile(map.getTensor());
  if (!tile || map.getOob() != TensorMapOOBKind::OOB_ZERO ||
      map.getInterleave() != TensorMapInterleaveKind::INTERLEAVE_NONE)
    return std::nullopt;
  tile->swizzle = getSwizzle(map);
  if (tile->swizzle && tile->swizzle != getRowBytes(*tile))
    return std::nullopt;
  return tile;
}

/// The type of a descriptor does not tell its swizzle, so only the one as wide
/// as a row is taken. Nor does it tell how an oblong transpose is laid out.
static std::optional<Tile> getOperand(Value descriptor, bool isTransposed) {
  std::optional<Tile> tile = getTile(
      cast<WarpgroupMatrixDescriptorType>(descriptor.getType()).getTensor());
  if (!tile || tile->shape.size() != 2 ||
      !isa<Float16Type, BFloat16Type>(tile->elementType) ||
      !llvm::is_contained<int64_t>({32, 64, 128}, getRowBytes(*tile)) ||
      (isTransposed && tile->shape[0] != tile->shape[1]))
    return std::nullopt;
  tile->swizzle = getRowBytes(*tile);
  tile->isTransposed = isTransposed;
  return tile;
}

static std::optional<Tile> getAccumulator(Value value) {
  VectorType type =
      cast<WarpgroupAccumulatorType>(value.getType()).getFragmented();
  std::optional<Tile> tile =
      getTile(MemRefType::get(type.getShape(), type.getElementType()));
  if (!tile || tile->shape.size() != 2 || !tile->elementType.isF32() ||
      tile->shape[0] % 64 != 0 || tile->shape[1] % 8 != 0)
    return std::nullopt;
  return tile;
}

/// A swizzle repeats every eight rows.
static int64_t getAlignment(const Tile &tile) {
  return std::max(kTileAlignment, 8 * tile.swizzle);
}

//===--- Rewrites ---------------------------------------------------------===//

/// Goes on building where only threads that meet `predicate` come.
static void guard(Emitter &emitter, Value predicate) {
  if (predicate)
    emitter.setInsertionPointToStart(
        scf::IfOp::create(emitter, predicate).thenBlock());
}

template <typename Op>
static Value getMBarrier(Emitter &emitter, Op op) {
  Value offset = LLVM::MulOp::create(emitter, emitter.toWord(op.getMbarId()),
                                     emitter.getWord(kMBarrierBytes));
  return LLVM::AddOp::create(emitter, emitter.toWord(op.getBarriers()), offset);
}

// Each returns the word that the op's result becomes: null if it has none, and
// failure if the op is of a form that cannot run.
using Result = FailureOr<Value>;

static Result rewrite(Emitter &emitter, UnrealizedConversionCastOp op) {
  Value source = op.getOperand(0);
  return isa<MemRefType>(source.getType()) ? emitter.getAddress(source)
                                           : emitter.toWord(source);
}

static Result rewrite(Emitter &emitter, MBarrierGetOp op) {
  // An address needs all 64 bits, whatever the type of the result.
  Value address = getMBarrier(emitter, op);
  for (Operation *user : llvm::to_vector(op->getUsers()))
    if (isa<LLVM::IntToPtrOp>(user))
      user->setOperand(0, address);
  return address;
}

static Result rewrite(Emitter &emitter, MBarrierInitOp op) {
  guard(emitter, op.getPredicate());
  emitter.call(
      emitter.add({Hook::InitMBarrier, op.getLoc(), 0, kMBarrierBytes}),
      {getMBarrier(emitter, op), op.getCount()});
  return Value();
}

static Result rewrite(Emitter &emitter, NVVM::MBarrierInvalOp op) {
  emitter.call(Hook::InvalidateMBarrier, Value(op.getAddr()));
  return Value();
}

static Result rewrite(Emitter &emitter, MBarrierArriveOp op) {
  return emitter.call(Hook::Arrive,
                      {getMBarrier(emitter, op), emitter.getWord(0)});
}

static Result rewrite(Emitter &emitter, MBarrierArriveExpectTxOp op) {
  guard(emitter, op.getPredicate());
  emitter.call(Hook::Arrive, {getMBarrier(emitter, op), op.getTxcount()});
  return Value();
}

static Result rewrite(Emitter &emitter, MBarrierTestWaitOp op) {
  return emitter.call(Hook::TestPhase,
                      {getMBarrier(emitter, op), op.getToken()});
}

static Result rewrite(Emitter &emitter, MBarrierTryWaitParityOp op) {
  emitter.call(Hook::WaitForParity,
               {getMBarrier(emitter, op), op.getPhaseParity()});
  return Value();
}

template <typename Op>
static Result transferTile(Emitter &emitter, Op op, Hook hook, Value buffer,
                           Value mbarrier) {
  std::optional<Tile> box = getBox(op.getTensorMapDescriptor().getType());
  if (!box || box->shape.size() != op.getCoordinates().size())
    return failure();
  guard(emitter, op.getPredicate());
  for (Value coordinate : op.getCoordinates())
    emitter.call(Hook::PushCoordinate, coordinate);
  Point point{hook, op.getLoc(), 0, getAlignment(*box)};
  point.queue = Queue::TileStores;
  point.tiles = {*box};
  emitter.call(emitter.add(point), {op.getTensorMapDescriptor(),
                                    emitter.getAddress(buffer), mbarrier});
  return Value();
}

static Result rewrite(Emitter &emitter, TmaAsyncLoadOp op) {
  if (op.getMulticastMask())
    return failure();
  return transferTile(emitter, op, Hook::LoadTile, op.getDst(),
                      getMBarrier(emitter, op));
}

static Result rewrite(Emitter &emitter, TmaAsyncStoreOp op) {
  return transferTile(emitter, op, Hook::StoreTile, op.getSrc(),
                      emitter.getWord(0));
}

static Result rewrite(Emitter &emitter, WarpgroupGenerateDescriptorOp op) {
  std::optional<Tile> tile = getOperand(op.getDescriptor(), false);
  if (!tile || tile->swizzle != getSwizzle(op.getTensorMap().getType()))
    return failure();
  return emitter.getAddress(op.getTensor());
}

static Result rewrite(Emitter &emitter, WarpgroupMmaInitAccumulatorOp) {
  return emitter.getWord(0);
}

static Result rewrite(Emitter &emitter, WarpgroupMmaOp op) {
  // To wgmma, a right operand whose rows run along N is the transposed one.
  std::optional<Tile> a =
      getOperand(op.getDescriptorA(), op.getTransposeAAttr() != nullptr);
  std::optional<Tile> b =
      getOperand(op.getDescriptorB(), !op.getTransposeBAttr());
  if (!a || !b || !getAccumulator(op.getMatrixC()) ||
      a->shape[1] != b->shape[0])
    return failure();
  Point point{Hook::Multiply, op.getLoc(), 0,
              std::min(getAlignment(*a), getAlignment(*b))};
  point.queue = Queue::Multiplies;
  point.tiles = {*a, *b};
  Value sum =
      emitter.call(emitter.add(point),
                   {op.getDescriptorA(), op.getDescriptorB(), op.getMatrixC()});
  emitter.commit(Queue::Multiplies);
  emitter.wait(Queue::Multiplies, op.getWaitGroup());
  return sum;
}

static Result rewrite(Emitter &emitter, WarpgroupMmaStoreOp op) {
  std::optional<Tile> tile = getAccumulator(op.getMatrixD());
  Value target = op.getDstMemref();
  auto type = cast<MemRefType>(target.getType());
  if (!tile || type.getRank() != 2 || !type.getElementType().isF32() ||
      !type.isLastDimUnitStride())
    return failure();
  Point point{Hook::StoreAccumulator, op.getLoc(), 0, tile->elementSize};
  point.tiles = {*tile};
  Value first = emitter.getAddress(target);
  Value second =
      emitter.getAddress(target, {emitter.getWord(1), emitter.getWord(0)});
  emitter.call(
      emitter.add(point),
      {op.getMatrixD(), first, LLVM::SubOp::create(emitter, second, first)});
  return Value();
}

static Result rewrite(Emitter &emitter, NVVM::CpAsyncBulkCommitGroupOp) {
  emitter.commit(Queue::TileStores);
  return Value();
}

static Result rewrite(Emitter &emitter, NVVM::CpAsyncBulkWaitGroupOp op) {
  emitter.wait(Queue::TileStores, op.getGroup());
  return Value();
}

static Result rewrite(Emitter &emitter, NVVM::WgmmaGroupSyncAlignedOp) {
  emitter.commit(Queue::Multiplies);
  return Value();
}

static Result rewrite(Emitter &emitter, NVVM::WgmmaWaitGroupSyncOp op) {
  emitter.wait(Queue::Multiplies, op.getGroup());
  return Value();
}

/// Calls `visit` with `op` as its own class, if it has a rewrite above.
template <typename Visitor>
static bool dispatch(Operation *op, Visitor visit) {
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case<UnrealizedConversionCastOp, MBarrierGetOp, MBarrierInitOp,
            NVVM::MBarrierInvalOp, MBarrierArriveOp, MBarrierArriveExpectTxOp,
            MBarrierTestWaitOp, MBarrierTryWaitParityOp, TmaAsyncLoadOp,
            TmaAsyncStoreOp, WarpgroupGenerateDescriptorOp,
            WarpgroupMmaInitAccumulatorOp, WarpgroupMmaOp, WarpgroupMmaStoreOp,
            NVVM::CpAsyncBulkCommitGroupOp, NVVM::CpAsyncBulkWaitGroupOp,
            NVVM::WgmmaGroupSyncAlignedOp, NVVM::WgmmaWaitGroupSyncOp>(
          [&](auto known) {
            visit(known);
            return true;
          })
      .Default(false);
}

/// Proxies and caches are not told apart.
static bool hasNoEffect(Operation *op) {
  return isa<TmaFenceOp, TmaPrefetchOp, NVVM::WgmmaFenceAlignedOp,
             NVVM::FenceMbarrierInitOp>(op);
}

/// Lowered code makes mbarriers of views, and kernels take tensor maps by
/// address.
static bool makesHandle(UnrealizedConversionCastOp op) {
  if (op.getNumOperands() != 1 || op.getNumResults() != 1)
    return false;
  Type from = op.getOperand(0).getType();
  Type to = op.getResult(0).getType();
  return (isa<MemRefType>(from) && isa<MBarrierGroupType>(to)) ||
         (isa<LLVM::LLVMPointerType>(from) && isa<TensorMapDescriptorType>(to));
}

bool runner::isSupportedHopperOp(Operation *op) {
  if (auto cast = dyn_cast<UnrealizedConversionCastOp>(op))
    return makesHandle(cast);
  return isa<MBarrierCreateOp>(op) || hasNoEffect(op) ||
         dispatch(op, [](auto) {});
}

LogicalResult runner::rewriteHopper(Emitter &emitter, ModuleOp module) {
  for (Operation *op : collectOps(module)) {
    // By now there are casts that the emitter has made.
    if (!isSupportedHopperOp(op))
      continue;
    emitter.moveTo(op);
    Result word = Value();
    dispatch(op, [&](auto known) { word = rewrite(emitter, known); });
    if (failed(word))
      return emitCannotRun(op) << " with such a tile, or as a multicast";
    if (*word)
      replace(op, emitter.fromWord(*word, op->getResult(0).getType()));
    else
      op->erase();
  }
  return success();
}
