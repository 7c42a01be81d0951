//===- Tiles.cpp - TMA and wgmma ------------------------------------------===//

#include "Runtime/Tiles.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

static constexpr int64_t kGroupThreads = 4 * kWarpThreads;

/// The place of the element with this row-major rank. A swizzle flips the bits
/// that choose a 16-byte piece of the row by those from bit 7 up.
static int64_t getPlaceInTile(const Tile &tile, int64_t element) {
  int64_t place = element * tile.elementSize;
  return tile.swizzle ? place ^ ((place >> 3) & (tile.swizzle - 16)) : place;
}

Tiles::Tiles(Monitor &monitor, Memory &memory, Shadow &shadow,
             Transfers &transfers, MBarriers &mbarriers)
    : monitor(monitor), memory(memory), shadow(shadow), transfers(transfers),
      mbarriers(mbarriers) {}

FailureOr<Tiles::Bytes> Tiles::makeRoom(Actor actor, const Tile &tile,
                                        Address address) {
  int64_t size = computeProduct(tile.shape) * tile.elementSize;
  if (failed(memory.checkBounds(actor, address, size)))
    return failure();
  return Bytes(size);
}

/// A warp reads as one, so its lanes share the checking out between them.
FailureOr<Tiles::Bytes> Tiles::readOperand(Actor actor, const Tile &tile,
                                           Address address) {
  FailureOr<Bytes> bytes = makeRoom(actor, tile, address);
  if (failed(bytes))
    return failure();
  size_t piece = monitor.getPoint(actor).alignment;
  for (size_t at = monitor.getLocalId(actor.thread) % kWarpThreads * piece;
       at < bytes->size(); at += kWarpThreads * piece) {
    auto share = MutableArrayRef(*bytes).drop_front(at).take_front(piece);
    if (failed(transfers.startRead(actor, address + at, share,
                                   transfers.getOpenGroup(actor))))
      return failure();
  }
  std::optional<Shadow::Range> range = memory.getShared(address, bytes->size());
  if (!range)
    return monitor.reportFinding(actor, "out of bounds")
           << "multiplies a tile that is not in shared memory";
  if (failed(shadow.peek(actor, *range, bytes->data())))
    return failure();
  return bytes;
}

void Tiles::pushDimension(int64_t extent, int64_t stride) {
  nextTensor.shape.push_back(extent);
  nextTensor.strides.push_back(stride);
}

void Tiles::defineTensorMap(Actor actor, uint64_t map, Address start) {
  nextTensor.start = start;
  nextTensor.elementSize = monitor.getPoint(actor).size;
  tensors[map] = std::exchange(nextTensor, {});
}

LogicalResult Tiles::forEachElement(Actor actor, uint64_t map,
                                    function_ref<void(char *, int64_t)> visit) {
  const Tile &tile = monitor.getPoint(actor).tiles.front();
  SmallVector<int64_t> start(llvm::reverse(std::exchange(coordinates, {})));
  auto found = tensors.find(map);
  const Tensor *tensor = found == tensors.end() ? nullptr : &found->second;
  uint64_t object = tensor ? getObject(tensor->start) : 0;
  std::vector<Program::Global> &arrays = monitor.program.arrays;
  if (!tensor || object - 1 >= arrays.size() ||
      tensor->shape.size() != start.size() ||
      tensor->elementSize != tile.elementSize)
    return monitor.reportBadInput(monitor.getLoc(actor))
           << "the tensor map is not of an argument with the rank and the "
              "elements of this tile";

  SmallVector<int64_t> strides = computeSuffixProduct(tile.shape);
  for (int64_t element : llvm::seq(computeProduct(tile.shape))) {
    SmallVector<int64_t> at = delinearize(element, strides);
    for (auto [coordinate, first] : llvm::zip(at, start))
      coordinate += first;
    if (!llvm::equal(at, tensor->shape, [](int64_t coordinate, int64_t extent) {
          return coordinate >= 0 && coordinate < extent;
        }))
      continue;
    Address address =
        tensor->start + linearize(at, tensor->strides) * tile.elementSize;
    if (getObject(address) != object)
      address = 0;
    if (failed(memory.checkBounds(actor, address, tile.elementSize)))
      return failure();
    visit(&arrays[object - 1].array.bytes[getObjectOffset(address)],
          getPlaceInTile(tile, element));
  }
  return success();
}

void Tiles::load(Actor actor, uint64_t map, Address target, Address mbarrier) {
  const Tile &tile = monitor.getPoint(actor).tiles.front();
  FailureOr<Bytes> bytes = makeRoom(actor, tile, target);
  auto fetch = [&](char *element, int64_t place) {
    std::copy_n(element, tile.elementSize, &(*bytes)[place]);
  };
  Transfers::PendingAccesses accesses;
  if (succeeded(bytes) && succeeded(forEachElement(actor, map, fetch)) &&
      succeeded(transfers.startWrite(actor, target, *bytes, accesses)))
    mbarriers.deliver(actor, mbarrier, bytes->size(), accesses);
}

void Tiles::store(Actor actor, uint64_t map, Address source) {
  const Tile &tile = monitor.getPoint(actor).tiles.front();
  FailureOr<Bytes> bytes = makeRoom(actor, tile, source);
  if (succeeded(bytes) &&
      succeeded(transfers.startRead(actor, source, *bytes,
                                    transfers.getOpenGroup(actor))))
    (void)forEachElement(actor, map, [&](char *element, int64_t place) {
      std::copy_n(&(*bytes)[place], tile.elementSize, element);
    });
}

/// The row and column of element `index` of a thread's share. Each warp has 16
/// of every 64 rows, and each thread two pairs from every 8 columns of those.
static std::pair<int64_t, int64_t> locate(uint32_t thread, int64_t index,
                                          int64_t columns) {
  int64_t warp = thread % kGroupThreads / kWarpThreads;
  int64_t lane = thread % kWarpThreads;
  int64_t band = index / (columns / 2);
  index %= columns / 2;
  return {64 * band + 16 * warp + 8 * (index / 2 % 2) + lane / 4,
          8 * (index / 4) + 2 * (lane % 4) + index % 2};
}

static float getElement(const Tile &tile, ArrayRef<char> bytes, int64_t row,
                        int64_t column) {
  if (tile.isTransposed)
    std::swap(row, column);
  uint16_t bits = 0;
  memcpy(&bits, &bytes[getPlaceInTile(tile, row * tile.shape[1] + column)],
         sizeof(bits));
  return APFloat(cast<FloatType>(tile.elementType).getFloatSemantics(),
                 APInt(16, bits))
      .convertToFloat();
}

std::vector<float> Tiles::getFragment(uint64_t accumulator, size_t size) const {
  std::vector<float> fragment;
  if (accumulator < fragments.size())
    fragment = fragments[accumulator];
  fragment.resize(size);
  return fragment;
}

uint64_t Tiles::multiply(Actor actor, Address left, Address right,
                         uint64_t accumulator) {
  const std::vector<Tile> &tiles = monitor.getPoint(actor).tiles;
  FailureOr<Bytes> a = readOperand(actor, tiles[0], left);
  if (failed(a))
    return 0;
  FailureOr<Bytes> b = readOperand(actor, tiles[1], right);
  int64_t depth = tiles[0].shape[1];
  int64_t columns = tiles[1].shape[1];
  int64_t size = tiles[0].shape[0] * columns / kGroupThreads;
  if (failed(b) || failed(monitor.spendSteps(actor, size * depth * 8)) ||
      failed(monitor.spendBytes(actor, size * sizeof(float))))
    return 0;

  std::vector<float> sums = getFragment(accumulator, size);
  for (auto [index, sum] : llvm::enumerate(sums)) {
    auto [row, column] =
        locate(monitor.getLocalId(actor.thread), index, columns);
    for (int64_t k = 0; k < depth; ++k)
      sum += getElement(tiles[0], *a, row, k) *
             getElement(tiles[1], *b, k, column);
  }
  fragments.push_back(std::move(sums));
  return fragments.size() - 1;
}

void Tiles::storeAccumulator(Actor actor, uint64_t accumulator, Address target,
                             uint64_t rowBytes) {
  ArrayRef<int64_t> shape = monitor.getPoint(actor).tiles.front().shape;
  std::vector<float> sums =
      getFragment(accumulator, computeProduct(shape) / kGroupThreads);
  for (auto [index, sum] : llvm::enumerate(sums)) {
    auto [row, column] =
        locate(monitor.getLocalId(actor.thread), index, shape[1]);
    if (failed(memory.write(actor, Shadow::Kind::Write,
                            target + row * rowBytes + column * sizeof(float),
                            sizeof(float), reinterpret_cast<char *>(&sum))))
      return;
  }
}
